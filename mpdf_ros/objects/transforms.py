"""The tree of frames, with the links that move: where one frame stood in another, and when."""

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import MovingTransform
from mpdf_ros.core.frames import MOST_FRAMES, Frames, fault_of, matrix

KEPT_NS = 5_000_000_000
MOST_KEPT = 500
"""Samples of one link."""
MOST_FOUND = 64
ODOMETRY = "odom"
"""REP 105's frame that stands still and never jumps."""

_stamp = itemgetter(0)


def inverse(transform: Floats) -> Floats:
    return np.asarray(np.linalg.inv(transform), float)


@dataclass
class Link:
    """One frame's recent places in its parent."""

    parent: str
    samples: list[tuple[int, tuple[float, ...]]] = field(default_factory=list)
    """Each stamp with its translation and quaternion, in order of time."""

    def add(self, stamp_ns: int, numbers: tuple[float, ...]) -> None:
        samples = self.samples
        if samples and stamp_ns < samples[-1][0] - KEPT_NS:  # time went backwards
            samples.clear()
        insort(samples, (stamp_ns, numbers), key=_stamp)
        old = bisect_left(samples, samples[-1][0] - KEPT_NS, key=_stamp)
        del samples[: max(old, len(samples) - MOST_KEPT)]

    def at(self, stamp_ns: int, max_age_ns: int) -> Floats | None:
        """On the line through the two nearest samples. None if both are too far in time."""
        after = min(max(bisect_left(self.samples, stamp_ns, key=_stamp), 1), len(self.samples) - 1)
        (start_ns, start), (end_ns, end) = self.samples[max(after - 1, 0)], self.samples[after]
        if min(abs(stamp_ns - start_ns), abs(stamp_ns - end_ns)) > max_age_ns:
            return None
        # Two samples that are close in time would make much of their noise further out.
        share = min(max((stamp_ns - start_ns) / max(end_ns - start_ns, 1), 0), 3)
        one, other = np.array(start), np.array(end)
        other[3:] *= np.copysign(1, one[3:] @ other[3:])
        numbers = (one + share * (other - one)).tolist()
        return matrix(numbers[:3], numbers[3:])


class Transforms:
    def __init__(self, max_age_ns: int) -> None:
        self.static = Frames()
        self.moving: dict[str, Link] = {}
        """By child frame."""
        self._max_age_ns = max_age_ns
        self._found: dict[tuple[str, int], dict[str, Floats]] = {}

    def add(self, given: MovingTransform) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        if problem := fault_of(given):
            return problem
        link = self.moving.get(given.child)
        if link is None and len(self.moving) >= MOST_FRAMES:
            return f"there are more than {MOST_FRAMES} frames"
        if link is None or link.parent != given.parent:
            link = self.moving[given.child] = Link(given.parent)
        link.add(given.stamp_ns, (*given.translation, *given.rotation))
        self.changed()
        return ""

    def changed(self) -> None:
        self._found = {}

    def between(self, frame: str, other: str, stamp_ns: int) -> Floats | None:
        """(4, 4) What takes points from `frame` to `other`, if the two are linked at that time."""
        found = self.static.between(frame, other)
        if found is not None or not self.moving:
            return found
        mine, theirs = self._ancestors(frame, stamp_ns), self._ancestors(other, stamp_ns)
        shared = next((name for name in mine if name in theirs), None)
        return None if shared is None else inverse(theirs[shared]) @ mine[shared]

    def world_of(self, frame: str) -> str:
        """The frame above it that stands still: the odometry's, or else the root."""
        chain = self.chain(frame)
        return next((name for name in chain if name.endswith(ODOMETRY)), chain[-1])

    def chain(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        names = [frame]
        while (parent := self._parent(names[-1])) and parent not in names:
            names.append(parent)
        return names

    def stale_link(self, frame: str, other: str, stamp_ns: int) -> str:
        """The child of a link between the two that has no sample near that time, if any."""
        mine, theirs = self.chain(frame), self.chain(other)
        if set(mine).isdisjoint(theirs):
            return ""
        below = [name for name in mine + theirs if (name in mine) != (name in theirs)]
        return next((name for name in below if self._step(name, stamp_ns) is None), "")

    def _parent(self, frame: str) -> str:
        if frame in self.static.parents:
            return self.static.parents[frame][0]
        return self.moving[frame].parent if frame in self.moving else ""

    def _step(self, frame: str, stamp_ns: int) -> Floats | None:
        if frame in self.static.parents:
            return self.static.parents[frame][1]
        return self.moving[frame].at(stamp_ns, self._max_age_ns)

    def _ancestors(self, frame: str, stamp_ns: int) -> dict[str, Floats]:
        """The transform to the frame itself and to each above it, up to a stale link."""
        if (frame, stamp_ns) not in self._found:
            if len(self._found) > MOST_FOUND:
                self.changed()
            found = self._found[frame, stamp_ns] = {frame: np.eye(4)}
            chain = self.chain(frame)
            for child, parent in pairwise(chain):
                if (step := self._step(child, stamp_ns)) is None:
                    break
                found[parent] = step @ found[child]
        return self._found[frame, stamp_ns]
