"""Frames that wait for their labels, and labels that wait for their frame."""

from collections import deque
from dataclasses import dataclass, field

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Flags
from mpdf_ros.core.ledger import Entry, nearest
from mpdf_ros.objects.frame import Frame
from mpdf_ros.objects.results import FrameRecord
from mpdf_ros.objects.sightings import Sightings

MOST_BYTES = 32 * 2**20
MOST_EARLY = 64


@dataclass(frozen=True, eq=False)
class Labels:
    """A labelled frame, or what a trusted source saw."""

    key: str
    stamp_ns: int
    seen: Sightings


@dataclass(eq=False)
class Waiting:
    frame: Frame
    record: FrameRecord
    entries: dict[int, Entry]
    ungraded: Flags
    """(K,) The objects that no labels have covered."""
    graded_by: set[str] = field(default_factory=set)


class Backlog:
    def __init__(self, config: Config) -> None:
        self._tolerance_ns = nanoseconds(config.outcomes.tolerance_ms)
        self._same_ns = min(self._tolerance_ns, nanoseconds(config.gather.tolerance_ms))
        self._most_frames = config.outcomes.max_pending
        self._graders = 1 + len(config.outcomes.hindsight)
        self._stamps: deque[int] = deque()
        """Of the last frames, graded or not, so that repeated labels do not go to a neighbour."""
        self._waiting: dict[int, Waiting] = {}
        self._bytes = 0
        self._has_overflowed = False
        self._early: deque[Labels] = deque(maxlen=MOST_EARLY)

    def add(self, waiting: Waiting) -> list[Labels]:
        """Keep a frame, newer than all before it. Gives the labels that came early."""
        self._stamps.append(waiting.frame.stamp_ns)
        self._waiting[waiting.frame.stamp_ns] = waiting
        self._bytes += waiting.frame.size
        while len(self._stamps) > self._most_frames or self._bytes > MOST_BYTES:
            self._release(self._stamps.popleft())
            self._has_overflowed = True
        early = list(self._early)
        self._early.clear()
        return early

    def take(self, labels: Labels) -> Waiting | None:
        """The frame nearest to the labels, unless their origin has graded it already."""
        stamp_ns, stamps = labels.stamp_ns, self._stamps
        if not stamps or stamps[-1] < stamp_ns - self._same_ns:
            self._early.append(labels)  # a nearer frame may yet come
            return None
        if (place := nearest(stamps, stamp_ns, self._tolerance_ns)) is None:
            return None
        waiting = self._waiting.get(stamps[place])
        if waiting is None or labels.key in waiting.graded_by:
            return None
        waiting.graded_by.add(labels.key)
        if len(waiting.graded_by) == self._graders:
            self._release(stamps[place])
        return waiting

    def is_too_late(self, stamp_ns: int) -> bool:
        """Whether the frame with this stamp has had to make room for newer ones."""
        oldest_ns = self._stamps[0] if self._stamps else stamp_ns
        return self._has_overflowed and stamp_ns < oldest_ns - self._tolerance_ns

    def _release(self, stamp_ns: int) -> None:
        if waiting := self._waiting.pop(stamp_ns, None):
            self._bytes -= waiting.frame.size
