"""`mpdf compare --against`."""

import csv
import re

import numpy as np
import pytest

from mpdf_ros.analysis.against.contest import Contest
from mpdf_ros.analysis.against.reading import OldLogic, Signal
from mpdf_ros.errors import InputError
from support.bags.planted_robot import MS
from support.bags.planted_site import FALSE_STOP


@pytest.fixture(scope="module")
def run(patrol):
    return patrol.playback().history()


def echo(history, delay_ms):
    """Old logic that says just what the arbiter does, that much later, and only when it changes."""
    rows = history.rows[history.changed | (np.arange(len(history)) == 0)]
    signal = Signal(rows["decided_ns"] + delay_ms * MS, rows["label"].astype(int))
    return Contest(history, OldLogic("/old", history.config.labels, {"": signal}))


def test_it_tells_where_they_differ_who_was_earlier_and_who_was_right(patrol, run, tmp_path):
    result = patrol.mpdf("compare", "--against", "stop", "--out", tmp_path / "out.csv")
    flag = np.concatenate(([0] * 3, patrol.truth[:-3]))
    flag[FALSE_STOP] = 1
    differs = run.rows["label"] != flag
    ours, theirs = ((differs & (side == patrol.truth)).sum() for side in (run.rows["label"], flag))
    assert result.exit_code == 0
    assert result.stdout.startswith(f"mpdf and /stop differ in {differs.sum()} of 400 decisions")
    assert "to 'blocked' 13 times; at the median, mpdf was earlier by 300 ms." in result.stdout
    assert f"mpdf was right in {ours} and /stop in {theirs}." in result.stdout
    assert re.search(r"0:30.6 to 0:31.0 +5 +clear +blocked +mpdf 5", result.stdout)
    assert re.search(r"blocked +13 +13 +0 +\d+ +1 ", result.stdout)
    listed = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [int(line["stamp_ns"]) for line in listed] == run.rows["stamp_ns"][differs].tolist()
    assert [line["against"] == "blocked" for line in listed] == flag[differs].tolist()


def test_with_no_truth_nobody_is_called_right_and_exact_fails(patrol):
    result = patrol.mpdf("compare", "--against", "/stop", "--set", "outcomes.topic=", "--exact")
    assert result.exit_code == 1
    assert "No outcome says who was right" in result.stdout and "Who was right" not in result.stdout


def test_a_label_in_the_users_own_words_is_mapped(patrol):
    flag = patrol.mpdf("compare", "--against", "/stop").stdout
    text = patrol.mpdf("compare", "--against", "/state", "--against-set", "label_map.HALT=blocked")
    assert text.stdout.replace("/state", "/stop").split() == flag.split()


def test_another_arbiters_decisions_are_read_but_for_one_with_no_label(patrol):
    flag, told = (patrol.mpdf("compare", "--against", t).stdout for t in ("/stop", "/decision"))
    assert told.startswith(f"mpdf and /decision differ in {flag.split()[5]} of 399 decisions")


def test_a_classifier_is_read_as_a_source_is(patrol, run):
    differs = (run.rows["label"] != patrol.said[:, 1]).sum()
    assert f"differ in {differs} of 400" in patrol.mpdf("compare", "--against", "/s1").stdout


@pytest.mark.parametrize("delay_ms", [-30, 30])
def test_a_small_delay_either_way_is_a_lead_and_no_difference(run, delay_ms):
    contest = echo(run, delay_ms)
    assert not contest.differs.any()
    assert {(c.ours, c.theirs, c.lead_ns) for c in contest.changes} == {(True, True, delay_ms * MS)}
    assert len(contest.changes) == run.changed.sum()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--against", "/stpo"], "did you mean '/stop'"),
        (["--against", "/state"], "'HALT' is no label.*--against-set"),
        (["--against", "/stop", "--against-set", "feild=data"], "did you mean 'field'"),
        (["--against", "/stop", "--set", "safe_label=null"], "has no 'safe_label'"),
        (["--against", "/stop", "--new-set", "deadline_ms=50"], "not both"),
        (["--against-set", "field=data"], "needs --against"),
        (["--against", "/stop", "--subject", "east"], "subject_field"),
    ],
)
def test_a_mistake_names_its_cause(patrol, arguments, cause):
    with pytest.raises(InputError, match=cause):
        patrol.mpdf("compare", *arguments)
