"""A costly detector that answers after its frame was decided."""

from dataclasses import replace

import pytest

from support.street import CAR, MS, PERSON, START, Run, Thing, detections, timed

FRAMES, LATE_MS = 80, 250
DOUBTFUL = Thing(CAR, 25, 8, 0.7)
ON_CALL = {"sources.large.topic": "", "sources.large.refine.topic": "/large"}
ON_CALL |= {"deliberation.refine_budget": 1, "deadline_ms": 100}


def run(answer, changes=None, copies=1):
    """The small detector sees a car that the lidar does not. `None` is no answer at all."""
    cheap = [("small", [DOUBTFUL]), ("lidar", [])]
    stream = timed([detections(name, n, things) for n in range(FRAMES) for name, things in cheap])
    for frame in range(FRAMES) if answer is not None else ():
        late = detections("large.refine", frame, answer)
        stream += [(late.stamp_ns + LATE_MS * MS, late)] * copies
    return Run(sorted(stream, key=lambda entry: entry[0]), ON_CALL | (changes or {}))


@pytest.fixture(scope="module")
def confirmed():
    return run([Thing(CAR, 25, 8, 0.95)])


def test_a_late_answer_moves_its_object_in_the_following_frames(confirmed):
    runs = run([]), run(None), confirmed
    before, after = ([each.frames[n].objects[0].confidence for each in runs] for n in (3, 4))
    assert len(set(before)) == 1
    assert after[0] < after[1] < 0.5 < after[2]
    (found,) = confirmed.frames[-1].objects
    assert (found.id, found.seen_by) == (1, ("small",)) and found.confidence > 0.9


def test_an_answer_that_comes_twice_counts_once(confirmed):
    again = run([Thing(CAR, 25, 8, 0.95)], copies=2)
    assert [f.objects for f in again.frames] == [f.objects for f in confirmed.frames]


def test_a_slow_detector_is_not_named_as_useless_and_is_still_asked(confirmed):
    assert confirmed.status["large"].state == "ok" and confirmed.notices == []
    assert sum(bool(frame.refined) for frame in confirmed.frames[-20:]) >= 10


def test_what_it_alone_saw_joins_the_next_frame_and_keeps_one_id():
    frames = run([Thing(PERSON, 12, 0)]).frames
    first = next(f for f in frames if any(o.label == "person" for o in f.objects))
    assert first.stamp_ns == START + 400 * MS
    assert len({o.id for f in frames for o in f.objects if o.label == "person"}) == 1


def test_with_no_memory_a_late_answer_is_of_no_use():
    slow = run([DOUBTFUL], {"vote.memory": False})
    assert slow.frames[-1].objects == run(None, {"vote.memory": False}).frames[-1].objects
    assert not any(frame.refined for frame in slow.frames[-20:])


def test_the_late_answer_of_a_slower_source_has_that_sources_stamp():
    """Its opinions are held into later frames, and the answer comes after its next one."""
    stamps = [START + ms * MS for ms in (40, 540, 1040)]
    held = [replace(detections("small", 0, [DOUBTFUL]), stamp_ns=stamp) for stamp in stamps]
    stream = timed(held + [detections("lidar", n, []) for n in range(12)])
    late = START + 750 * MS, replace(held[0], key="sources.small.refine", scores=(0.99,))
    changes = {"sources.large.topic": None, "sources.small.refine.topic": "/refined"}
    changes |= {"sources.small.max_age_ms": 600, "deliberation.refine_budget": 1}
    changes |= {"gather": {"trigger": "lead", "lead": "lidar"}}
    streams = stream, sorted([*stream, late], key=lambda entry: entry[0])
    without, answered = (Run(each, changes).frames[8].objects[0] for each in streams)
    assert answered.seen_by == ("small",) and answered.confidence > 0.5 > without.confidence
