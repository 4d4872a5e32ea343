"""One pass over a recording of detections."""

from collections.abc import Iterator
from dataclasses import dataclass

from mpdf_ros.analysis.explain.moment import Odometer
from mpdf_ros.analysis.history import Chronicle, History
from mpdf_ros.analysis.playback import HEALTH_EVERY, Playback
from mpdf_ros.core.driving import Happening
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.errors import InputError
from mpdf_ros.objects import FrameDecision, FrameRecord, GradedFrame
from mpdf_ros.objects.arbiter import ObjectArbiter
from mpdf_ros.objects.fusion import object_question
from mpdf_ros.replay.object_scores import Tally


@dataclass
class Scene:
    """One frame, with all that is known of it."""

    record: FrameRecord
    elapsed_ns: int
    sources: tuple[SourceStatus, ...]
    graded: GradedFrame | None = None


@dataclass(frozen=True)
class Survey:
    history: History
    """With a row for each object that the vote learned from."""
    tally: Tally
    contested: Scene


def contention(decision: FrameDecision) -> float:
    """The doubt about the three most doubtful objects on which sources disagree."""
    found = decision.objects + decision.off_image
    doubts = [min(o.confidence, 1 - o.confidence) for o in found if o.seen_by and o.missed_by]
    return sum(sorted(doubts)[-3:])


def play(playback: Playback) -> Iterator[tuple[ObjectArbiter, Happening]]:
    for arbiter, events in playback.runs():
        assert isinstance(arbiter, ObjectArbiter)
        for happening in playback.drive(arbiter, events, playback.exact):
            yield arbiter, happening


def survey(playback: Playback) -> Survey:
    chronicle, tally, odometer = Chronicle(object_question(playback.config)), Tally(), Odometer()
    scene, most, frames = None, -1.0, 0
    for arbiter, happening in play(playback):
        if isinstance(happening, FrameRecord):
            odometer.advance(happening.decision.stamp_ns)
            if frames % HEALTH_EVERY == 0:
                _note_health(chronicle, arbiter)
            frames += 1
            for record in happening.records.values():
                chronicle.add(record)
            if happening.ids and (doubt := contention(happening.decision)) > most:
                scene, most = Scene(happening, odometer.elapsed_ns, arbiter.status()), doubt
        elif isinstance(happening, GradedFrame):
            tally.add(happening)
            for graded in happening.graded:
                chronicle.add(graded)
            if scene and happening.record is scene.record:
                scene.graded = happening
    if scene is None:
        raise InputError(f"{playback.recording.path} has no frame with a detection")
    return Survey(chronicle.history(), tally, scene)


def _note_health(chronicle: Chronicle, arbiter: ObjectArbiter) -> None:
    memory = SourceStatus("", "ok", "", 0, 0, 0, 0, 0, 0, 0, 0, 0)
    chronicle.note_health((*arbiter.status(), memory))
