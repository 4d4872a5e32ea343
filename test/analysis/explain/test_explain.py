import io
import time
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from mpdf_ros.analysis.explain import Moment, find_incident, parse_moment, tell
from mpdf_ros.analysis.explain.what_if import WhatIf
from mpdf_ros.config import config_hash, with_changes
from mpdf_ros.core import events
from mpdf_ros.errors import InputError
from mpdf_ros.storage.journal import JournalWriter, open_journal, writer
from support.bags.planted_robot import LABELS, MS, START_NS, mpdf
from support.journals import journalled

RETUNE = {"abstention.min_confidence": 0.6}


def at(row):
    return Moment(int(row) * 100 * MS, is_stamp=False)


def first(flags):
    """The first such decision, once something has been learned."""
    return 10 + int(flags[10:].nonzero()[0][0])


def test_it_tells_who_said_what_and_who_refined(robot, history):
    rows = history.rows
    row = first(
        rows["asked"][:, 0] & (rows["round_leading"][:, 0] != rows["label"]) & history.right
    )
    told = robot.mpdf("explain", "--stamp", rows["stamp_ns"][row]).stdout
    truth, before = LABELS[robot.truth[row]], LABELS[rows["round_leading"][row, 0]]
    assert f"the arbiter decided {truth}, at" in told
    for i, name in enumerate(history.config.sources):
        stated, worth = rows["stated"][row, i], rows["worth"][row, i]
        said = f"{name} said {LABELS[robot.said[row, i]]} at {stated:.0%}"
        said += f", which was worth {worth:.0%}" * (f"{worth:.0%}" != f"{stated:.0%}")
        assert said in told
    assert f"Refined, it said {truth} at 98%" in told
    assert "honest refined; braggart and echo persisted" in told
    assert f"With no refining: {before} at" in told
    assert f"The truth was {truth}, so the decision was right." in told
    assert f"Config {config_hash(history.config)}, policy cascade." in told


def test_what_ifs_use_the_beliefs_from_before_the_decision(brief_robot):
    playback = brief_robot.playback({"vote.method": "learned", "deliberation.refine_budget": 0})
    for row in (0, 1, 25, 39):
        incident = find_incident(playback, at(row))
        record = incident.record
        assert record.decision.stamp_ns == START_NS + row * 100 * MS
        again = incident.model.vote(record.case, record.voting[None])[0]
        assert again == pytest.approx(record.decision.probabilities, abs=1e-5)


def test_a_what_if_comes_true_when_it_is_tried(brief_robot):
    playback = brief_robot.playback({"deliberation.refine_budget": 0})
    rows = playback.history().rows
    row = first(rows["without"][:, 1] != rows["label"])
    sentences = WhatIf(find_incident(playback, at(row))).sentences()
    silenced = [
        (now, events.Opinion(e.source, e.stamp_ns, None))
        if isinstance(e, events.Opinion)
        and (e.source, e.stamp_ns) == ("braggart", rows["stamp_ns"][row])
        else (now, e)
        for now, e in playback.events()
    ]
    tried = playback.history(silenced).rows[row]
    assert f"Without braggart: {LABELS[tried['label']]} at {tried['confidence']:.0%}." in sentences


def test_it_names_a_recorded_refinement_that_nobody_asked_for(robot):
    said, truth = robot.said, robot.truth
    row = first((said[:, 1] == truth) & (said[:, 0] != truth) & (said[:, 0] == said[:, 2]))
    settings = "--set", "deliberation.refine_budget=0", "--set", "vote.method=majority"
    told = robot.mpdf("explain", "--at", row / 10, *settings).stdout
    assert f"refinement of honest, which is in the recording and says {LABELS[truth[row]]}" in told


def test_with_no_time_it_tells_the_most_confident_mistake(brief_robot):
    history = brief_robot.playback().history()
    mistakes = history.rows[history.wrong]
    told = brief_robot.mpdf("explain").stdout
    assert f"Stamp {mistakes['stamp_ns'][mistakes['confidence'].argmax()]} " in told
    assert "the decision was wrong" in told


def test_it_explains_an_abstention_and_a_veto(brief_robot):
    safe = "--set", "safe_label=mud"
    said = brief_robot.said
    split = first((said[:, 0] != said[:, 1]) & (said[:, 1] != 2))
    unsure = brief_robot.mpdf(
        "explain",
        "--at",
        split / 10,
        *safe,
        "--set",
        "abstention.min_confidence=1",
        "--set",
        "deliberation.rounds=0",
    )
    assert "abstained: its confidence of 0." in unsure.stdout
    assert "The label to act on was mud." in unsure.stdout
    row = first((said[:, 2] == 2) & (np.roll(said[:, 2], 1) != 2))
    vetoed = brief_robot.mpdf("explain", "--at", row / 10, *safe, "--set", "sources.echo.veto=true")
    assert "decided mud, on a veto from echo" in vetoed.stdout
    assert "Without the veto of echo" in vetoed.stdout


@pytest.fixture
def journal(robot, tmp_path, monkeypatch):
    """The middle of a run, as a node leaves it once the journal has outgrown its bound."""
    monkeypatch.setattr(writer, "FLUSH_S", 0.001)
    playback = robot.playback({"outcomes.max_pending": 10})
    arbiter, journal = playback.new_arbiter(), JournalWriter(tmp_path, 120_000, pytest.fail)
    for count, (now, event) in enumerate(list(playback.events())[:1500]):
        for entry in [events.Retune(RETUNE)] * (count == 1450) + [event]:
            journalled(journal, arbiter, now, entry)
        if count % 10 == 0:
            time.sleep(0.003)  # a robot is slower than its disk
    journal.close()
    return tmp_path


def test_an_incident_replays_exactly_from_the_middle_of_a_journal(journal):
    segments = open_journal(journal)
    published = [decision for segment in segments for decision in segment.decisions()]
    assert len(segments) > 1
    assert published[0].stamp_ns > START_NS
    for decision in (published[0], published[len(published) // 2], published[-1]):
        told = mpdf("explain", journal, "--stamp", decision.stamp_ns).stdout
        assert f"Stamp {decision.stamp_ns} " in told
        assert "exactly what the node published" in told
    retuned = with_changes(segments[0].header.config, RETUNE)
    assert f"Config {config_hash(retuned)}" in told
    assert "parameters had changed: abstention.min_confidence to 0.6." in told

    what_if = mpdf("explain", journal, "--at", "1", "--set", "vote.method=majority").stdout
    assert f"Stamp {published[10].stamp_ns} " in what_if
    assert "published" not in what_if
    assert f"\n{len(published)} decisions" in mpdf("audit", journal).stdout


@pytest.mark.parametrize(("off", "verdict"), [(1e-6, "but for rounding"), (0.01, "differs")])
def test_a_replay_that_only_rounds_otherwise_is_told_apart(brief_robot, off, verdict):
    incident = find_incident(brief_robot.playback(), at(5))
    decision = incident.record.decision
    moved = tuple(probability + off for probability in decision.probabilities)
    incident.published = replace(decision, probabilities=moved)
    console = Console(file=io.StringIO())
    tell(console, incident)
    assert verdict in console.file.getvalue()


def test_a_time_outside_the_recording_is_refused_with_the_nearest(brief_robot):
    with pytest.raises(InputError, match=r"no decision near that time; the nearest is --at 0:03.9"):
        brief_robot.mpdf("explain", "--at", "10:00")
    with pytest.raises(InputError, match=f"--stamp {START_NS}"):
        brief_robot.mpdf("explain", "--stamp", "5.0")


def test_times_are_read_as_people_write_them():
    assert parse_moment("1:35.5", None) == parse_moment("95.5s", None) == Moment(95_500 * MS, False)
    stamp = Moment(START_NS + 100 * MS, True)
    assert parse_moment(None, "1700000000.1") == parse_moment(None, str(stamp.ns)) == stamp
    assert parse_moment("2023-11-14T22:13:20.100Z", None) == stamp
    for wrong in (
        ("noon", None),
        ("0001-01-01T00:00", None),
        ("-1", None),
        (None, "1e9"),
        ("1", "1"),
    ):
        with pytest.raises(InputError):
            parse_moment(*wrong)
