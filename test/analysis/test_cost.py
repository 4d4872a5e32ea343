"""Each tool, on a robot with an expert on call."""

import json
import re

import pytest

from mpdf_ros.analysis import supply
from mpdf_ros.analysis.metrics import METRICS
from mpdf_ros.analysis.report.sweep import sweep_budgets
from mpdf_ros.analysis.tune.aim import parse_aim
from mpdf_ros.config import load_config
from mpdf_ros.errors import InputError
from support.bags import planted_robot


@pytest.fixture(scope="module")
def priced(robot, tmp_path_factory):
    return planted_robot.with_an_expert(robot, tmp_path_factory.mktemp("priced"))


@pytest.fixture(scope="module")
def run(priced):
    return priced.playback().history()


def test_cost_is_the_price_of_what_was_asked_and_only_where_there_are_prices(run, history):
    asked = run.rows["asked"].sum() / 600
    assert 0.2 < asked <= 0.25
    assert METRICS["compute"].value(run) == pytest.approx(asked)
    assert METRICS["cost"].value(run) == pytest.approx(2 * asked)
    assert METRICS["cost"].value(history) is None


def test_replay_audit_and_teach_give_the_cost_and_the_gain(priced, run, tmp_path):
    cost = METRICS["cost"].value(run)
    replayed = priced.mpdf("replay", "--out", tmp_path / "log").stdout
    audited = priced.mpdf("audit").stdout
    for text in replayed, audited:
        assert f"Refinements cost {cost:.3g} for each case" in text
    assert re.search(r"Where expert was asked, it led the vote before it by [2-8]\d", audited)
    assert "gave no opinion" not in audited
    (spending,) = json.loads(priced.mpdf("audit", "--json").stdout)["spending"]
    assert spending == {"source": "expert", "asked": cost / 2, "cost": cost}
    taught = priced.mpdf("teach", "--set", "vote.method=learned", "--out", tmp_path / "state")
    assert re.search(r"Asking expert adds [12]\d\.\d points, at a cost of 2\.", taught.stdout)


def test_explain_says_whether_the_expert_was_asked_and_at_what_cost(priced, run):
    was_asked = run.rows["asked"].any(1)
    asked, unasked = (
        priced.mpdf("explain", "--stamp", run.rows["stamp_ns"][rows][0]).stdout
        for rows in (was_asked, ~was_asked)
    )
    assert re.search(r"expert, on call, said (?s:.*)expert refined(?s:.*)cost 2 for expert", asked)
    assert "expert, on call, was not asked" in unasked


def test_report_sweeps_the_cost_budget(priced, run):
    points = sweep_budgets(priced.playback(), run).points
    assert [point.budget for point in points] == [0, 0.2, 0.5, 2]
    assert all(point.compute <= point.budget for point in points)
    assert points[-1].accuracy.value > points[0].accuracy.value + 0.15


def test_tune_searches_the_cost_budget(priced, tmp_path):
    pytest.importorskip("optuna")
    aim, out = "cost under 0.6, most accuracy", tmp_path / "tuned.yaml"
    result = priced.mpdf("tune", "--aim", aim, "--trials", 3, "--jobs", 1, "--out", out)
    assert re.search(r"cost +[\d.]+ \(.*under 0.6", result.stdout)
    assert load_config(out).deliberation.cost_budget == 0.5


def test_aim_on_cost_needs_prices_and_no_percent(robot, tmp_path):
    pytest.importorskip("optuna")
    with pytest.raises(InputError, match="no %"):
        parse_aim("cost under 5%")
    with pytest.raises(InputError, match="'cost' needs"):
        robot.mpdf("tune", "--aim", "least cost", "--out", tmp_path / "tuned.yaml")


def test_recording_with_few_of_the_answers_is_warned_of(tmp_path):
    sparse = planted_robot.record(tmp_path, 40, refined_every=4)
    playback = planted_robot.with_an_expert(sparse, tmp_path).playback()
    warning = supply.shortage(playback.config, playback.events())
    assert re.search(r"only 25% of expert's.*cost_budget: 2$", warning)
