"""Learning, refining and faults, on a simulated street."""

from dataclasses import replace

import pytest

from mpdf_ros.core.effects import AskRefinement
from mpdf_ros.objects.results import FrameRecord
from support.street import CAR, MS, PERSON, START, Run, Thing, detections, knocked, street, timed

FRAMES = 150
ON_CALL = {"sources.large.topic": None, "sources.large.refine.topic": "/large"}


@pytest.fixture(scope="module")
def events():
    return street(FRAMES)


@pytest.fixture(scope="module")
def taught(events):
    return Run(timed(events))


def precision(run, source=None, start=0):
    return run.tally(start).score(source).average_precision


def refining(events):
    return [replace(e, key=f"{e.key}.refine") if e.key == "sources.large" else e for e in events]


def test_fusion_beats_every_detector_and_is_calibrated(taught):
    assert precision(taught) > max(precision(taught, name) for name in taught.status) + 0.05
    assert taught.tally(50).score(None).calibration_error < 0.05
    assert {source.state for source in taught.status.values()} == {"ok"}


def test_a_trusted_3d_source_teaches_as_labels_do(events):
    trusted = [
        replace(e, key="outcomes") if e.key == "sources.lidar" else e
        for e in events[: 4 * 60]
        if e.key != "outcomes"
    ]
    run = Run(timed(trusted), {"sources.lidar.topic": None})
    assert run.tally().frames == 60
    assert run.status["large"].graded > 60
    assert run.tally().score("large").precision > 0.6


def test_a_biased_detectors_boxes_are_corrected():
    car = Thing(CAR, 15, 0)
    drawn = replace(car, y=0.3)
    events = [
        detections(name, frame, [thing])
        for frame in range(80)
        for name, thing in (("small", drawn), ("outcomes", car))
    ]
    frames = Run(timed(events)).frames
    first, last = (abs(frames[i].objects[0].box[0] - car.box[0]) for i in (0, -1))
    assert last < first / 3


def test_a_costly_detector_runs_within_its_budget_and_helps(events):
    runs = {
        budget: Run(timed(refining(events)), {**ON_CALL, "deliberation.refine_budget": budget})
        for budget in (0, 0.5)
    }
    asked = [frame for frame in runs[0.5].frames if frame.refined]
    assert FRAMES / 4 < len(asked) <= FRAMES / 2
    assert precision(runs[0.5]) > precision(runs[0])
    for frame in runs[0.5].frames + runs[0].frames:
        used = any("large.refine" in o.seen_by + o.missed_by for o in frame.objects)
        assert used == bool(frame.refined)
    assert runs[0.5].status["large"].state == "ok"


@pytest.mark.parametrize("first", [60, 61, 62])
def test_what_only_the_costly_detector_sees_is_found_and_followed(first):
    """A doubtful car contests every frame alike, and no cheap source gives a sign of the person."""
    parked, person = Thing(CAR, 25, 8, 0.7), Thing(PERSON, 12, 0)
    events = [
        detections(name, frame, things)
        for frame in range(first + 15)
        for name, things in {
            "small": [parked],
            "large.refine": [person] * (frame >= first),
            "lidar": [],
        }.items()
    ]
    frames = Run(timed(events), {**ON_CALL, "deliberation.refine_budget": 0.5}).frames
    refined = [bool(frame.refined) for frame in frames]
    assert sum(refined) <= len(frames) / 2
    found = refined.index(True, first)
    assert found - first <= 6  # three usual gaps, since refining has never changed the car
    assert all(refined[found : found + 8])


def test_a_misplaced_costly_detector_is_reported(events):
    said = [
        replace(e, key="sources.lidar.refine", frame="elsewhere") if "lidar" in e.key else e
        for e in events[:40]
    ]
    changes = {"sources.lidar.topic": None, "sources.lidar.refine.topic": "/lidar"}
    status = Run(timed(said), changes).status["lidar"]
    assert status.state == "unplaced" and "'elsewhere'" in status.reason


def test_a_frame_with_nothing_contested_is_not_refined():
    events = [detections(name, frame, []) for frame in range(20) for name in ("small", "lidar")]
    run = Run(timed(events), {**ON_CALL, "deliberation.refine_budget": 1})
    assert len(run.frames) == 20
    assert not any(isinstance(happening, AskRefinement) for happening in run.happened)


def test_a_refinement_that_never_comes_does_not_hold_the_frame(events):
    said = [e for e in events[:80] if e.key != "sources.large"]
    impatient = {"deliberation.refine_budget": 1, "sources.large.refine.timeout_ms": 200}
    run = Run(timed(said), ON_CALL | impatient)
    assert run.status["large"].refinements_failed
    assert max(frame.decided_ns - frame.stamp_ns for frame in run.frames) <= 120 * MS


def test_a_dead_lidar_is_named_and_not_waited_for(events):
    run = Run(timed([e for i, e in enumerate(events[:160]) if i < 80 or "lidar" not in e.key]))
    assert run.status["lidar"].state == "dead"
    assert run.frames[-1].decided_ns - run.frames[-1].stamp_ns == 20 * MS
    assert not any("lidar" in o.missed_by for o in run.frames[-1].objects)


@pytest.mark.parametrize(("axis", "name"), [("z", "yaw"), ("y", "pitch"), ("x", "roll")])
def test_a_knocked_lidar_is_named_and_left_out_until_it_is_mended(events, axis, name):
    said = [e for e in events if e.key != "outcomes"]
    knocks = [(START + 2000 * MS, knocked(axis, 5)), (START + 9000 * MS, knocked(axis, 0))]
    run = Run(sorted(timed(said) + knocks, key=lambda entry: entry[0]))
    (notice,) = run.notices
    assert notice.startswith("sources.lidar") and f"5° in {name}" in notice
    assert not any("lidar" in o.seen_by + o.missed_by for o in run.frames[85].objects)
    assert run.frames[85].off_image
    assert run.status["lidar"].state == "ok"


def test_a_detector_that_turns_to_nonsense_concedes_and_is_named():
    sound, nonsense = street(260), street(260, seed=1)
    events = [
        other if place > 400 and event.key == "sources.small" else event
        for place, (event, other) in enumerate(zip(sound, nonsense, strict=True))
    ]
    run = Run(timed(events))
    assert run.status["small"].conceded and run.status["small"].state == "wrong"
    assert any("small" in frame.conceded for frame in run.frames[-20:])


@pytest.mark.parametrize("later", [1, 70])
def test_a_frame_keeps_its_detections_while_it_waits_for_a_refinement(later):
    """The source says its stamp again with fewer objects, or floods until that message is gone."""
    quiet = [detections(name, frame, []) for frame in range(30) for name in ("small", "lidar")]
    cars, stamp_ns = [Thing(CAR, 20, y, 0.7) for y in (-6, 0, 6)], START + 3000 * MS
    fewer = detections("small", 30, cars[:1])
    said = [detections("small", 30, cars), detections("lidar", 30, [])]
    said += [replace(fewer, stamp_ns=stamp_ns + number * MS) for number in range(later)]
    said += [detections("large.refine", 30, cars[:1])]
    stream = timed(quiet) + [(stamp_ns + (20 + n) * MS, event) for n, event in enumerate(said)]
    changes = {"deliberation.refine_budget": 1, "deadline_ms": 500, "outcomes.topic": None}
    lead = {"gather.trigger": "lead", "gather.lead": "lidar"}
    (frame,) = (f for f in Run(stream, ON_CALL | changes | lead).frames if f.stamp_ns == stamp_ns)
    assert frame.refined == ("large",)
    assert sorted(o.seen_by for o in frame.objects) == [("small",)] * 2 + [
        ("small", "large.refine")
    ]


def test_a_detection_with_a_score_of_zero_is_still_one():
    faint = detections("lidar", 1, [Thing(CAR, 20, 0, 0.0)])
    run = Run(timed([detections("lidar", 0, []), faint]))
    *_, record = (h for h in run.happened if isinstance(h, FrameRecord) and h.decision.heard)
    assert len(record.fused) == 1
    assert run.status["lidar"].malformed == 0
