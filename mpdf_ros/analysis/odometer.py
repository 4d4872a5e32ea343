"""Time into a run, from its decisions' stamps. It never goes back.

Where a bag loops, it goes on from where it was. A small step back is no loop: the decisions on
several subjects need not come in the order of their stamps.
"""

import numpy as np

from mpdf_ros.core.arrays import Integers
from mpdf_ros.core.timeline import SKEW_NS


def unlooped(stamps: Integers) -> Integers:
    steps = np.diff(stamps, prepend=stamps[:1])
    return np.asarray(stamps - np.cumsum(steps * (steps < -SKEW_NS)))


def elapsed(stamps: Integers) -> Integers:
    return np.asarray(np.maximum.accumulate(unlooped(stamps)) - stamps[:1])


class Odometer:
    """`elapsed`, for stamps that stream by."""

    def __init__(self) -> None:
        self.elapsed_ns = 0
        self._stamp_ns: int | None = None
        self._unlooped_ns = 0

    def advance(self, stamp_ns: int) -> None:
        self._unlooped_ns, self._stamp_ns = self.reading(stamp_ns), stamp_ns
        self.elapsed_ns = max(self.elapsed_ns, self._unlooped_ns)

    def reading(self, stamp_ns: int) -> int:
        """How long after the first decision one with this stamp would be, if it came next."""
        step_ns = 0 if self._stamp_ns is None else stamp_ns - self._stamp_ns
        return self._unlooped_ns + step_ns * (step_ns >= -SKEW_NS)
