"""Conflict and failures, with the truth and without it."""

import json
import shlex
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from mpdf_ros.analysis.audit import audit
from mpdf_ros.analysis.audit_text import headline
from mpdf_ros.analysis.conflict import Dissent
from mpdf_ros.analysis.conflict_text import tables
from mpdf_ros.analysis.history import NONE
from mpdf_ros.analysis.stretches import stretches
from support.bags.planted_robot import mpdf

NO_TRUTH = "--set", "outcomes.topic="


@pytest.fixture(scope="module")
def run(patrol):
    return patrol.playback().history()


def changed(history, truth=True):
    rows = history.rows.copy()
    if not truth:
        rows["truth"], rows["fresh"] = NONE, False
    return replace(history, rows=rows)


def mended(history, truth):
    history = changed(history, truth)
    history.rows["said"][120:240, 0] = history.rows["said"][120:240, 1]
    return history


def test_the_first_sentence_names_the_source_that_failed_and_when(patrol):
    when = "from 0:14 to 0:24, stuck on 'clear'.\n"
    assert patrol.mpdf("audit").stdout.startswith(f"camera failed {when}")
    untaught = patrol.mpdf("audit", *NO_TRUTH).stdout
    assert untaught.startswith(f"camera disagreed with the others {when}")


def test_with_no_truth_it_shows_the_conflict_and_a_label_command_that_works(
    patrol, tmp_path, monkeypatch
):
    lines = patrol.mpdf("audit", *NO_TRUTH).stdout.splitlines()
    strip = next(line for line in lines if line.startswith("   camera")).split("|")[1]
    assert "#" in strip[20:36] and "#" not in strip[:20] + strip[37:]
    assert {"The worst stretches", "Who parts from whom"} <= set(lines)
    assert not any("Too few outcomes" in line for line in lines)
    monkeypatch.chdir(tmp_path)
    assert mpdf(*shlex.split(lines[-1])[1:], "--ask", 3).exit_code == 0
    assert (tmp_path / "ask.html").exists()


def test_the_json_has_the_conflict_as_counted_by_hand(patrol, run):
    conflict = json.loads(patrol.mpdf("audit", *NO_TRUTH, "--json").stdout)["conflict"]
    camera, lidar, radar = patrol.said.T
    alone = (camera != lidar) & (lidar == radar)
    assert conflict["odd_one_out"]["camera"] == pytest.approx(alone.mean(), abs=0.002)
    assert conflict["share"] == pytest.approx((np.ptp(patrol.said, axis=1) > 0).mean(), abs=0.002)
    assert conflict["partings"][-1]["sources"] == ["lidar", "radar"]
    assert conflict["partings"][-1]["share"] == pytest.approx((lidar != radar).mean(), abs=0.002)
    worst = conflict["worst"][0]
    assert worst["odd_one_out"] == "camera" and 12e9 <= worst["start_ns"] < worst["end_ns"] <= 25e9


def test_the_majority_of_the_others_is_that_of_a_naive_count(history):
    history = changed(history)
    history.rows["said"][:, :3] = np.random.default_rng(0).integers(-1, 3, (len(history), 3))
    dissent = Dissent(history)
    for said, majorities in zip(dissent.said.tolist(), dissent.others.tolist(), strict=True):
        for source, found in enumerate(majorities):
            others = [label for i, label in enumerate(said) if i != source and label != NONE]
            winners = [label for label, n in Counter(others).items() if 2 * n > len(others)]
            assert found == (winners[0] if winners and said[source] != NONE else NONE)


@pytest.mark.parametrize("truth", [True, False])
def test_sources_that_only_make_their_usual_mistakes_have_not_failed(run, history, truth):
    for healthy in (mended(run, truth), changed(history, truth)):
        found = audit(healthy)
        assert [failure for failure in found.failures if failure.usual is not None] == []
    assert headline(audit(mended(run, truth))).startswith("No source was seen to fail; they disag")


def test_of_two_sources_the_one_that_is_stuck_is_named(run):
    pair = changed(run, truth=False)
    pair.rows["said"][:, 2] = NONE
    assert [(f.source, f.stuck_on) for f in audit(pair).failures] == [("camera", "clear")]


def test_with_the_truth_a_source_that_is_outvoted_and_right_is_not_blamed(run):
    both = changed(run)
    both.rows["said"][120:240, 2] = 0
    assert {failure.source for failure in audit(both).failures} == {"camera", "radar"}


@pytest.mark.parametrize(
    ("rows", "told"), [(slice(300, 400), "radar failed from 0:3"), (slice(400), "throughout.")]
)
def test_a_source_that_guesses_is_named(run, rows, told):
    history = mended(run, truth=True)
    said = history.rows["said"][rows, 2]
    said[:] = np.random.default_rng(0).integers(2, size=len(said))
    assert told in headline(audit(history))


def test_a_source_that_falls_silent_is_named(patrol):
    playback = patrol.playback({"outcomes.topic": ""})
    events = list(playback.events())
    end_ns = events[0][0] + 6 * 10**9
    kept = [(now, e) for now, e in events[:330] if e.source != "radar" or now < end_ns]
    assert headline(audit(playback.history(kept))).startswith("radar was dead from 0:06.")


def test_stretches_are_split_only_by_enough_evidence_against():
    evidence = np.array([-9, 4, 4, -2, 4, -1, -6, 5, 1, -9, 3.0])
    assert sorted((s.start, s.stop) for s in stretches(evidence, 6)) == [(1, 5), (7, 9)]


def test_of_two_sources_neither_is_called_outvoted_or_the_odd_one_out(run):
    history = changed(run, truth=False)
    history.rows["said"][:, [2, 5]] = NONE
    found = audit(history)
    failures, worst, _ = tables(found.failures, found.conflict)
    assert failures.rows[0][1] == "camera"
    assert failures.rows[0][2].startswith("At odds with the others")
    assert worst.headings == ("When", "In conflict")
    assert "odd one out" not in failures.note
