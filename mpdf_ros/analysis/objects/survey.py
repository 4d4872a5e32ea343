"""One pass over a recording of detections."""

from collections.abc import Callable
from dataclasses import dataclass

from mpdf_ros.analysis.history import Chronicle, History
from mpdf_ros.analysis.objects.simple_fusion import with_simple_fusion
from mpdf_ros.analysis.odometer import Odometer
from mpdf_ros.analysis.playback import HEALTH_EVERY, Playback, Stream
from mpdf_ros.core.driving import Driven, Happening
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.errors import InputError
from mpdf_ros.objects import FrameDecision, FrameRecord, GradedFrame
from mpdf_ros.objects.fusion import object_question
from mpdf_ros.replay.object_scores import Tally

_MEMORY = SourceStatus("", "ok", "", 0, 0, 0, 0, 0, 0, 0, 0, 0)


@dataclass
class Scene:
    """One frame, with all that is known of it."""

    record: FrameRecord
    elapsed_ns: int
    sources: tuple[SourceStatus, ...]
    graded: GradedFrame | None = None


@dataclass(frozen=True)
class Survey:
    frames: History
    """With a row for each frame, which is the zone's decision."""
    sample: History
    """With a row for each object that the vote learned from. Its subject is its id."""
    tally: Tally
    contested: Scene


def contention(decision: FrameDecision) -> float:
    """The doubt about the three most doubtful objects on which sources disagree."""
    found = decision.objects + decision.off_image
    doubts = [min(o.confidence, 1 - o.confidence) for o in found if o.seen_by and o.missed_by]
    return sum(sorted(doubts)[-3:])


def survey(
    playback: Playback, stream: Stream | None = None, also: Callable[[object], None] | None = None
) -> Survey:
    """`stream` is as for `Playback.history`. `also` is shown all that happens."""
    surveyor = _Surveyor(playback, also)
    frames = playback.history(stream, surveyor.watch)
    if surveyor.scene is None:
        raise InputError(f"{playback.recording.path} has no frame with a detection")
    sample = surveyor.chronicle.history()
    sample.rows["elapsed_ns"] = surveyor.elapsed  # since the first frame, not the first object
    return Survey(frames, sample, surveyor.tally, surveyor.scene)


class _Surveyor:
    def __init__(self, playback: Playback, also: Callable[[object], None] | None) -> None:
        self.chronicle, self.tally = Chronicle(object_question(playback.config)), Tally()
        self.scene: Scene | None = None
        self.elapsed: list[int] = []
        self._also, self._odometer = also, Odometer()
        self._frames, self._most = 0, -1.0

    def watch(self, arbiter: Driven, happening: Happening) -> None:
        if isinstance(happening, FrameRecord):
            self._add_frame(arbiter, happening)
        elif isinstance(happening, GradedFrame):
            self.tally.add(with_simple_fusion(happening))
            for graded in happening.graded:
                self.chronicle.add(graded)
            if self.scene and happening.record is self.scene.record:
                self.scene.graded = happening
        if self._also:
            self._also(happening)

    def _add_frame(self, arbiter: Driven, frame: FrameRecord) -> None:
        self._odometer.advance(frame.decision.stamp_ns)
        if self._frames % HEALTH_EVERY == 0:
            self.chronicle.note_health((*arbiter.status(), _MEMORY))
        self._frames += 1
        for record in frame.records.values():
            self.chronicle.add(record)
            self.elapsed.append(self._odometer.elapsed_ns)
        if frame.ids and (doubt := contention(frame.decision)) > self._most:
            self.scene = Scene(frame, self._odometer.elapsed_ns, arbiter.status())
            self._most = doubt
