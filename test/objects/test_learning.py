"""What outcomes teach about each detector, and what the vote is worth without them."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mpdf_ros.objects import make_arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.storage import state
from support.street import CAR, PERSON, Run, Thing, configure, detections, street, timed

SAMPLE = Path(__file__).parents[1] / "samples" / "version_1_objects.state.gz"
NEAR_M, FAR_M = 9, 36
ALONE = {
    ("lidar", CAR, 18): True,
    ("lidar", PERSON, 18): False,
    ("small", CAR, FAR_M): True,
    ("small", CAR, NEAR_M): False,
}
"""Whether a thing is there when only this detector reports it, always with the same score."""


def quirky_street(frames):
    rng, events = np.random.default_rng(0), []
    for frame in range(frames):
        said = {name: [] for name in ("small", "large", "lidar", "outcomes")}
        lanes = rng.permutation([-0.6, -0.3, 0, 0.3, 0.6]).tolist()
        for ((name, label, x), real), lane in zip(ALONE.items(), lanes, strict=False):
            for key in (name, "outcomes")[: 1 + real]:
                said[key].append(Thing(label, x, x * lane, 0.8))
        for things in said.values():
            things.append(Thing(frame % 2, 14, 14 * lanes[-1]))
        events += [detections(name, frame, things) for name, things in said.items()]
    return events


def restarted(saved, changes=None):
    config = configure(changes)
    arbiter = make_arbiter(config, load_policy("cascade"))
    return arbiter, state.restore(saved, config, arbiter.arrays()) if saved else []


def confidence(arbiter, thing, *seen_by):
    """In a thing that has just come into view."""
    events = [
        detections(name, frame, [thing] * (frame and name in seen_by))
        for frame in (0, 1)
        for name in ("small", "large", "lidar")
    ]
    (found,) = Run(timed(events), arbiter=arbiter).frames[-1].objects
    return found.confidence


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("learning") / "state"
    arbiter = Run(timed(quirky_street(150))).arbiter
    state.save_state(path, state.snapshot(configure(), arbiter.arrays()))
    return state.read_state(path)


@pytest.mark.parametrize(("case", "real"), ALONE.items(), ids=str)
def test_a_detectors_worth_is_learned_by_label_and_distance_and_survives_a_restart(
    saved, case, real
):
    name, label, x = case
    grown = {"labels": ["car", "person", "dog"], "sources.sonar.topic": "/sonar"}
    thing = Thing(label, x, 0, 0.8)
    assert 0.1 < confidence(restarted(None)[0], thing, name) < 0.3
    taught = confidence(restarted(saved, grown)[0], thing, name)
    assert taught > 0.7 if real else taught < 0.2


def test_the_state_of_the_first_release_opens_whole(tmp_path):
    (tmp_path / "state").write_bytes(gzip.decompress(SAMPLE.read_bytes()))
    old = state.read_state(tmp_path / "state")
    arbiter, notes = restarted(old)
    assert notes == []
    for name, array in old.arrays.items():
        assert np.array_equal(arbiter.arrays()[name].values, array.values), name
    assert confidence(arbiter, Thing(CAR, 12, 0, 0.8), "large", "lidar") == pytest.approx(
        0.95, abs=0.02
    )


def test_labels_that_come_after_their_frame_was_dropped_are_remarked_on_once():
    run = Run(timed(street(12)), {"outcomes.max_pending": 2})
    assert ["came too late" in notice for notice in run.notices] == [True]
    assert run.tally().frames < 5


def test_repeated_labels_grade_nothing_more():
    events = street(8)
    repeated = events + [event for event in events if event.key == "outcomes"]
    assert Run(timed(repeated), {"outcomes.tolerance_ms": 500}).tally().frames == 8


def test_with_no_outcomes_the_vote_is_not_needlessly_unsure():
    arbiter, _ = restarted(None)
    arbiter.learner.objects.learns = False
    assert Run(timed(street(100)), arbiter=arbiter).tally().score(None).calibration_error < 0.12


def test_objects_that_no_label_can_grade_take_no_lesson_from_the_others():
    """These are beside the image, as all of a lidar's are once it is misaligned."""
    beside = [Thing(PERSON, 2, y, 0.7).solid for y in range(8, 20, 2)]

    def crowded(event):
        more = {"labels": (PERSON,) * 6, "scores": (0.7,) * 6, "solids": tuple(beside)}
        return replace(event, **{name: getattr(event, name) + more[name] for name in more})

    events = street(60)
    plain = Run(timed(events))
    events[40:] = [crowded(e) if e.key == "sources.lidar" else e for e in events[40:]]
    run = Run(timed(events))
    assert len(run.frames[-1].off_image) >= 6
    assert run.status["large"].graded == plain.status["large"].graded
