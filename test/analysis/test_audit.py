import json
from dataclasses import replace

import numpy as np
import pytest

from mpdf_ros.analysis.audit import audit
from mpdf_ros.analysis.audit_text import advice, verdict


def test_it_finds_the_planted_faults(robot, history):
    found = audit(history)
    honest, braggart, _ = found.sources
    assert honest.accuracy.value == (robot.said[:, 0] == robot.truth).mean()
    assert "confident" not in verdict(honest, found)
    assert "clearly the better" in verdict(honest, found)
    assert verdict(braggart, found).startswith("Overconfident: it claims 95% and is right 5")
    assert "does not tell right from wrong" in verdict(braggart, found)
    assert braggart.calibration_error_after.high < braggart.calibration_error.low
    assert found.best_source == "honest"
    assert found.surer_is_right_after.low > found.surer_is_right.high

    points = advice(found)
    assert [p for p in points if "wrong together" in p] == [points[2]]
    assert points[2].startswith("braggart and echo are wrong together")
    assert points[3].startswith("Refining honest pays")


def test_the_surer_of_two_sources_is_counted_pair_by_pair(history):
    wins = [
        row["stated"][a] > row["stated"][b]
        for row in history.rows
        for a in range(3)
        for b in range(3)
        if row["said"][a] == row["truth"] != row["said"][b] >= 0
    ]
    assert audit(history).surer_is_right.value == pytest.approx(np.mean(wins))


def test_a_confidence_that_runs_backwards_is_named(history):
    rows = history.rows.copy()
    rows["stated"][:, 0] = 1.4 - rows["stated"][:, 0]
    found = audit(replace(history, rows=rows))
    assert verdict(found.sources[0], found).startswith("Miscalibrated")
    assert "runs backwards" in verdict(found.sources[0], found)


def test_a_missed_safe_label_and_selective_outcomes_are_named(history):
    rows = history.rows.copy()
    rows["said"][rows["truth"] == 2, 0], rows["selective"][:7] = 1, True
    config = history.config.model_copy(update={"safe_label": "mud"})
    found = audit(replace(history, config=config, rows=rows))
    missed = "misses the safe label 'mud' 100% of the time, mostly saying 'gravel'"
    assert missed in verdict(found.sources[0], found)
    assert advice(found)[-1].startswith("7 of the outcomes")


def test_too_few_outcomes_give_no_verdict(brief_robot):
    output = brief_robot.mpdf("audit").stdout
    assert "honest: Too few outcomes: 40 of the 50 needed." in output
    assert "%" not in output.partition("Does confidence track accuracy?")[2]
    assert "give --truth" in brief_robot.mpdf("audit", "--set", "outcomes.topic=").stdout


def test_truth_may_come_from_a_csv(brief_robot, tmp_path):
    truth = tmp_path / "truth.csv"
    truth.write_text("start,end,label\n1700000000.0,1700000001.05,mud\n")
    found = json.loads(brief_robot.mpdf("audit", "--truth", truth, "--json").stdout)
    assert (found["version"], found["decisions"], found["outcomes"]) == (1, 40, 11)
