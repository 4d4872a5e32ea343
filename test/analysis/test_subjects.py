"""Each tool, on a junction with three lights."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from mpdf_ros.analysis import odometer
from mpdf_ros.analysis.compare import Comparison
from mpdf_ros.config import load_config
from mpdf_ros.errors import InputError
from mpdf_ros.storage.journal import JournalWriter
from support.bags.planted_robot import MS, mpdf
from support.bags.planted_site import COLOURS, LIGHTS
from support.journals import journalled


@pytest.fixture(scope="module")
def run(junction):
    return junction.playback().history()


def test_changes_and_new_opinions_are_counted_within_a_subject(run):
    for light in LIGHTS:
        own = run.by_subject[light]
        assert run.changed[own].sum() == np.count_nonzero(np.diff(run.rows["label"][own]))
    assert run.changed[run.by_subject["north"]].sum() == 19
    assert run.rows["new"][:, 0].all()


def test_time_does_not_run_fast_where_subjects_come_out_of_order():
    stamps = np.array([0, 100, 70, 200, 170, 9000, 0, 100]) * MS
    expected = [0, 100, 100, 200, 200, 9000, 9000, 9100]
    assert (odometer.elapsed(stamps) // MS).tolist() == expected
    streaming = odometer.Odometer()
    for stamp_ns, elapsed_ms in zip(stamps.tolist(), expected, strict=True):
        streaming.advance(stamp_ns)
        assert streaming.elapsed_ns == elapsed_ms * MS


def test_audit_grades_each_subject_and_names_the_one_that_a_source_failed_on(junction, run):
    told = junction.mpdf("audit", "--set", "outcomes.topic=").stdout
    assert told.startswith("camera disagreed with the others on 'east' from 0:06 to 0:16, stuck")
    grades = json.loads(junction.mpdf("audit", "--json").stdout)["subjects"]
    for grade in grades:
        labels = run.about(grade["subject"]).rows["label"]
        truth = junction.truth[:, LIGHTS.index(grade["subject"])]
        assert grade["accuracy"] == (labels == truth).mean()
    assert (grades[0]["subject"], grades[0]["odd_one_out"], len(grades)) == ("east", "camera", 3)
    north = json.loads(junction.mpdf("audit", "--json", "--subject", "north").stdout)
    assert (north["decisions"], north["failures"]) == (200, [])


def test_explain_tells_the_subject_that_is_asked_for(junction, run):
    told = junction.mpdf("explain", "--at", "7.2", "--subject", "east").stdout
    assert told.startswith("At 0:07.200, on 'east', the arbiter decided red")
    assert "camera said green" in told and "The truth was red" in told
    unasked = junction.mpdf("explain", "--at", "7.2").stdout
    assert "on 'east'" in unasked and "--subject: '<b>west's</b>' and 'north'." in unasked
    row = run.rows[np.where(run.wrong, run.rows["confidence"], 0).argmax()]
    notable = junction.mpdf("explain").stdout
    assert f"on '{run.subjects[row['subject']]}'" in notable and "decision was wrong" in notable


def test_explain_repeats_a_journal_for_one_subject(junction, tmp_path):
    playback = junction.playback()
    arbiter, journal = playback.new_arbiter(), JournalWriter(tmp_path, 10**8, pytest.fail)
    for now_ns, event in list(playback.events())[:40]:
        journalled(journal, arbiter, now_ns, event)
    journal.close()
    told = mpdf("explain", tmp_path, "--at", "0.5", "--subject", "east").stdout
    assert "on 'east', the arbiter decided amber" in told and "exactly what the node" in told


@pytest.mark.parametrize("command", [["audit"], ["explain", "--at", "1"]])
def test_an_unknown_subject_is_refused_with_the_nearest(junction, command):
    with pytest.raises(InputError, match="no decision is about 'eest'; did you mean 'east'"):
        junction.mpdf(*command, "--subject", "eest")


def test_compare_sets_each_subject_beside_itself(junction, run, tmp_path):
    out = tmp_path / "differences.csv"
    junction.mpdf("compare", "--new-set", "abstention.min_confidence=0.7", "--out", out)
    listed = csv.DictReader(out.read_text().splitlines())
    unsure = run.rows[run.rows["confidence"] < 0.7]
    expected = [(row["stamp_ns"], run.subjects[row["subject"]]) for row in unsure]
    assert sorted((int(x["stamp_ns"]), x["subject"]) for x in listed) == sorted(expected) != []
    shuffled = replace(run, rows=run.rows.reshape(-1, 3)[:, ::-1].ravel())
    assert Comparison(run, shuffled).differences == []
    lacking = Comparison(run, run.where(run.rows["subject"] > 0)).differences
    assert {(d.subject, str(d.new)) for d in lacking} == {("north", "no decision")}


def test_against_reads_a_list_as_the_sources_do_and_a_flag_needs_its_subject(junction, run):
    differs = (run.rows["label"] != junction.said[:, :, 1].ravel()).sum()
    assert f"differ in {differs} of 600" in junction.mpdf("compare", "--against", "/old").stdout
    told = junction.mpdf("compare", "--against", "/stop", "--subject", "north").stdout
    assert "differ in 0 of 200" in told and re.search(rf"not {COLOURS[2]} +6 ", told)
    with pytest.raises(InputError, match="say which --subject"):
        junction.mpdf("compare", "--against", "/stop")


def test_tune_holds_out_the_end_of_every_subject(junction, tmp_path):
    pytest.importorskip("optuna")
    out, aim = tmp_path / "tuned.yaml", "error under 2%"
    result = junction.mpdf("tune", "--aim", aim, "--trials", 1, "--jobs", 1, "--out", out)
    assert "Judged on 180 decisions held out" in result.stdout
    assert load_config(out).abstention.min_confidence > 0
