import io
import random
import time
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from mpdf_ros.config import Config, config_hash, load_config
from mpdf_ros.core import events
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.errors import InputError
from mpdf_ros.objects import make_arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.events import bag_events
from mpdf_ros.storage.journal import (
    JournalWriter,
    checkpoint,
    frames,
    is_journal,
    open_journal,
    writer,
)
from mpdf_ros.training.simulator import Run, with_fault
from support.bags import lights
from support.journals import journalled
from support.opinions import world
from support.paths import ROOT
from support.scenario import Scene

SAMPLE = Path(__file__).parents[1] / "samples" / "version_1.journal"
POLICY = load_policy("cascade")
LABELS = ("grass", "gravel", "mud")
CONFIG = Config(
    labels=LABELS,
    sources={name: {"topic": name, "refine": {"topic": f"{name}_2"}} for name in ("a", "b", "c")},
    outcomes={"max_pending": 30},
    deliberation={"policy": "cascade"},
)
MS = 1_000_000


def stream(instants):
    """Noisy opinions with refinements, late outcomes, a dead spell and a change of parameters."""
    rng = np.random.default_rng(0)
    truths = rng.integers(3, size=instants)
    for i, truth in enumerate(truths):
        stamp = (i + 1) * 100 * MS
        for kind, delay, skill in ((events.Opinion, 5, 1), (events.Refinement, 20, 6)):
            for source in "abc" if i % 17 else "ab":
                opinion = rng.dirichlet(1 + skill * np.eye(3)[truth])
                yield stamp + delay * MS, kind(source, stamp, opinion)
        if i >= 5:
            yield stamp + 30 * MS, events.Outcome(stamp - 500 * MS, (LABELS[truths[i - 5]],))
        if i == instants // 3:
            yield stamp + 40 * MS, events.Retune({"abstention.min_confidence": 0.6})
            yield stamp + 41 * MS, events.Malformed("sources.a", "a score is NaN")
        yield stamp + 60 * MS, events.Tick()


def write(folder, instants, max_bytes=10**9, warn=pytest.fail):
    """The decisions of a run that is journalled as the node does it."""
    arbiter, journal = Arbiter(CONFIG, POLICY), JournalWriter(folder, max_bytes, warn)
    decisions = []
    for count, (now, event) in enumerate(stream(instants)):
        decisions += journalled(journal, arbiter, now, event)
        while count % 37 == 0 and journal._queue:  # a robot is slower than its disk
            time.sleep(0.001)
    journal.close()
    return decisions


def replayed(segment):
    happenings = drive(segment.restore(POLICY), segment.events(), live=True)
    return [happening for happening in happenings if isinstance(happening, Decision)]


@pytest.fixture(autouse=True)
def quick_flushes_and_small_segments(monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_S", 0.001)
    monkeypatch.setattr(writer, "MAX_SEGMENT_BYTES", 30_000)


@pytest.fixture
def segment_file(tmp_path):
    write(tmp_path / "journal", 15)
    return tmp_path / "journal" / "00000001.journal"


def test_a_journal_holds_what_was_published_and_names_its_config_and_policy(tmp_path):
    published = write(tmp_path, 30)
    (segment,) = open_journal(tmp_path, pytest.fail)
    assert list(segment.decisions()) == replayed(segment) == published
    assert any(decision.refined for decision in published)
    assert segment.header.config_hash == config_hash(CONFIG) == config_hash(segment.header.config)
    assert segment.header.policy_digest == POLICY.digest
    assert is_journal(tmp_path)
    assert is_journal(segment.path)
    assert not is_journal(tmp_path.parent)


def test_it_stays_within_its_bound_and_each_slice_replays_exactly_alone(tmp_path):
    (tmp_path / "notes.journal").write_text("not ours")
    published = write(tmp_path, 800, max_bytes=500_000)
    segments = open_journal(tmp_path, pytest.fail)
    assert sum(segment.path.stat().st_size for segment in segments) < 520_000
    assert len(segments) > 1
    assert segments[0].path.name != "00000001.journal"
    assert segments[-1].header.config.abstention.min_confidence == 0.6
    again = [d for segment in segments for d in replayed(open_journal(segment.path)[0])]
    assert len(again) > 20
    assert again == published[-len(again) :]
    assert (tmp_path / "notes.journal").read_text() == "not ours"


def stored(arbiter):
    return frames.unpack(io.BytesIO(checkpoint.Checkpoint(arbiter).packed()))


def decisions_after_checkpoints(config, timed, places):
    """Checks that a copy from each of these places goes on exactly, and gives the copies."""
    arbiter, copies, expected = make_arbiter(config, POLICY), {}, []
    for place, (now, event) in enumerate(timed):
        if place in places and not arbiter.deliberating:
            copies[place] = make_arbiter(arbiter.config, POLICY)
            assert checkpoint.restore(stored(arbiter), copies[place])
        expected.append([e for e in arbiter.handle(event, now) if isinstance(e, Decision)])
        arbiter.reflect()
    busy = [copy.busy for copy in copies.values()]
    for place, copy in copies.items():
        found = [d for d in drive(copy, timed[place:], live=True) if isinstance(d, Decision)]
        assert found == [decision for step in expected[place:] for decision in step]
        for name, array in arbiter.arrays(everything=True).items():
            np.testing.assert_array_equal(copy.arrays(everything=True)[name].values, array.values)
    return busy


def test_a_checkpoint_between_any_rounds_continues_exactly():
    busy = decisions_after_checkpoints(CONFIG, list(stream(60)), range(240, 256))
    assert any(busy) and not all(busy)


@pytest.mark.parametrize("fault", ["frozen", "copy", "lagging", "wrong"])
def test_a_checkpoint_keeps_memory_health_and_caution(fault):
    rng = np.random.default_rng(1)
    truth, first = world(0, 500, sources=4, labels=3, stay=25)
    run = Run(truth, first, world(1, 500, 4, 3)[1][None], np.arange(500) % 3 == 0)
    run = with_fault(run, rng, fault, [0], slice(250, None))
    config = run.config(order=["label_0", "label_1", "label_2"], outcomes={"max_pending": 30})
    timed = list(run.events(config))
    assert decisions_after_checkpoints(config, timed, [int(0.8 * len(timed))])


def test_a_checkpoint_keeps_objects_with_their_tracks_and_labels(data):
    config = load_config(data / "kitti" / "config.yaml")
    timed = list(islice(bag_events(data / "kitti" / "bag", config), 700))
    assert len(decisions_after_checkpoints(config, timed, range(500, 503))) == 3


def test_a_checkpoint_keeps_the_lamps_behind_an_arrow(tmp_path):
    stamps = [lights.START_NS + frame * 100 * MS for frame in range(30)]
    heard = [(at, lights.INTERNAL) for at in stamps[:20]]
    heard += [(at + 30 * MS, lights.EXTERNAL) for at in stamps]
    messages = [(at + MS, topic, lights.array(at, {7: (lights.LEFT,)})) for at, topic in heard]
    config = load_config(ROOT / "config" / "autoware_lights.yaml")
    timed = list(bag_events(lights.write_lights(tmp_path / "bag", messages), config))
    assert len(decisions_after_checkpoints(config, timed, range(38, 46))) == 8


def test_rounds_that_never_pause_are_hurried_for_a_checkpoint(tmp_path):
    scene = Scene({"sources.camera.refine.topic": "/r", "deliberation.refine_budget": 1})
    scene.say(0, camera=(0.6, 0.4), lidar=(0.4, 0.6), sonar=(0.5, 0.5))
    journal = JournalWriter(tmp_path, 10**6, pytest.fail)
    asked = [journal.keep_up(scene.arbiter, 0) for _ in range(writer.MOST_WAITS + 1)]
    assert asked.index(True) == writer.MOST_WAITS
    scene.send(1, events.Tick(hurry=True))
    assert not journal.keep_up(scene.arbiter, MS) and scene.at(0).decided_ns == MS
    journal.close()
    assert len(open_journal(tmp_path, pytest.fail)) == 1


def test_a_restart_adds_a_segment_and_overwrites_nothing(tmp_path):
    first, second = write(tmp_path, 8), write(tmp_path, 4)
    assert [list(segment.decisions()) for segment in open_journal(tmp_path)] == [first, second]


def test_a_failing_disk_is_reported_once_and_stops_no_decision(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "SUFFIX", ".gone/journal")
    warnings = []
    assert len(write(tmp_path, 20, warn=warnings.append)) == 20
    assert len(warnings) == 1
    assert "is losing entries: No such file or directory" in warnings[0]


def test_past_its_queue_the_journal_says_so_and_leaves_no_hole(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_QUEUED", 20)
    monkeypatch.setattr(writer, "FLUSH_S", 600)  # a disk that stalls until the end
    warnings, timed = [], list(stream(5))
    journal = JournalWriter(tmp_path, 10**6, warnings.append)
    journal.keep_up(Arbiter(CONFIG, POLICY), 0)
    for now, event in timed:
        journal.record(now, event)
    journal.close()
    assert ["the disk does not keep up" in warning for warning in warnings] == [True]
    assert [now for now, _ in open_journal(tmp_path)[0].events()] == [now for now, _ in timed[:19]]


def test_a_file_in_place_of_the_folder_is_refused_and_kept(tmp_path):
    (tmp_path / "mine").write_text("mine")
    with pytest.raises(InputError, match="cannot use the folder"):
        JournalWriter(tmp_path / "mine", 10**6, pytest.fail)
    assert (tmp_path / "mine").read_text() == "mine"


def test_a_segment_cut_anywhere_gives_what_came_before_and_says_so(segment_file):
    content = segment_file.read_bytes()
    whole = list(open_journal(segment_file)[0].decisions())
    counts, silent = set(), 0
    for end in [*range(200), *range(200, len(content), 23)]:
        segment_file.write_bytes(content[:end])
        warnings = []
        try:
            found = list(open_journal(segment_file, warnings.append)[0].decisions())
        except InputError as error:
            warnings, found = [str(error)], []
        assert found == whole[: len(found)]
        assert all("cut off" in warning for warning in warnings)
        silent += not warnings
        counts.add(len(found))
    assert len(counts) > 2
    assert silent <= len(counts) + 1  # only a cut between two frames looks like an end


def frames_of(path):
    found = []
    with path.open("rb") as file:
        file.seek(len(frames.MAGIC) + 1)
        while file.peek(1):
            found.append(frames.unpack(file))
    return found


def with_frames(values):
    return frames.MAGIC + bytes([frames.VERSION]) + b"".join(map(frames.pack, values))


def mutated(value, rng):
    if isinstance(value, list | dict) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        value[key] = mutated(value[key], rng)
        return value
    return rng.choice([None, -1, 2**70, float("nan"), "x", b"x", [], {}, [[]], ["again", 99], True])


def test_fuzzed_segments_give_a_warning_or_one_clear_error(segment_file):
    rng, content, values = random.Random(0), segment_file.read_bytes(), frames_of(segment_file)
    complaints = []
    for _ in range(100):
        damaged = bytearray(content)
        damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
        altered, place = values.copy(), rng.randrange(len(values))
        altered[place] = mutated(values[place], rng)
        for variant in (damaged, with_frames(altered)):
            segment_file.write_bytes(variant)
            try:
                (segment,) = open_journal(segment_file, complaints.append)
                segment.restore(POLICY)
                list(drive(Arbiter(CONFIG, POLICY), segment.events(), live=True))
            except InputError as error:
                complaints.append(str(error))
    assert len(complaints) > 130
    assert all(str(segment_file) in complaint for complaint in complaints)


@pytest.mark.parametrize("changes", [{"labels": ["a", "b"]}, {"deliberation.rounds": "x"}])
def test_a_change_that_no_node_would_take_ends_the_segment(segment_file, changes):
    values, warnings = frames_of(segment_file), []
    segment_file.write_bytes(with_frames([*values, [[1, "Retune", {"changes": changes}]]]))
    assert len(replayed(open_journal(segment_file, warnings.append)[0])) == 15
    assert "an entry is not valid" in warnings[0]


def test_other_arithmetic_goes_on_from_the_checkpoint_and_says_so(segment_file):
    (header, *rest), warnings = frames_of(segment_file), []
    segment_file.write_bytes(with_frames([{**header, "arithmetic": "other"}, *rest]))
    (segment,) = open_journal(segment_file, warnings.append)
    assert replayed(segment) == list(segment.decisions())
    assert ["the last digits may differ" in warning for warning in warnings] == [True]


def test_another_build_starts_from_what_was_learned_and_says_so(tmp_path):
    write(tmp_path, 120)
    path = open_journal(tmp_path)[-1].path
    learned = open_journal(path)[0].restore(POLICY).arrays()
    header, (head, *_), *rest = frames_of(path)
    path.write_bytes(with_frames([header, [{**head, "version": 99}], *rest]))
    warnings = []
    arrays = open_journal(path, warnings.append)[0].restore(POLICY).arrays()
    assert "decisions may differ" in warnings[0]
    assert arrays["credit"].values.any()
    for name, array in learned.items():
        np.testing.assert_array_equal(arrays[name].values, array.values)


def test_another_build_is_named_once_for_a_whole_journal(tmp_path, monkeypatch):
    for _ in range(2):
        write(tmp_path, 2)
    monkeypatch.setattr(checkpoint, "VERSION", 99)
    warnings = []
    assert [len(replayed(segment)) for segment in open_journal(tmp_path, warnings.append)] == [2, 2]
    assert len(warnings) == 1


def test_a_newer_version_is_refused(segment_file):
    segment_file.write_bytes(frames.MAGIC + b"\3")
    with pytest.raises(InputError, match=r"version 3.*upgrade"):
        open_journal(segment_file)


def test_the_sample_of_version_1_still_opens():
    (segment,) = open_journal(SAMPLE)
    assert segment.header.config.labels == LABELS
    assert [d.stamp_ns for d in segment.decisions()] == [i * 100 * MS for i in range(1, 7)]
    assert [d.stamp_ns for d in replayed(segment)] == [i * 100 * MS for i in range(1, 7)]


def test_the_sample_of_version_2_resumes_from_its_checkpoint():
    (segment,) = open_journal(SAMPLE.with_name("version_2.journal"), pytest.fail)
    assert segment.restore(POLICY).status()[0].graded > 10
    stamps = [i * 100 * MS for i in range(19, 37)]
    assert [d.stamp_ns for d in segment.decisions()] == stamps
    assert [d.stamp_ns for d in replayed(segment)] == stamps
