"""A few consecutive cases. Slow statistics take them together, at a fraction of the cost."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.case import Case


@dataclass(frozen=True, eq=False)
class Window:
    """The first opinions of `T` cases."""

    opinions: Floats
    """(T, N, C)"""
    heard: Flags
    """(T, N)"""
    fresh: Flags
    """(T, N) Heard, and not held over from the case before."""
    labels: Integers

    def said_by_others(self, trusted: Flags) -> Integers:
        """(T, N) The label that each source's `trusted` peers name together, or −1."""
        counted = self.opinions * trusted[:, None]
        rest = counted.sum(1, keepdims=True) - counted
        return np.where(rest.any(2), rest.argmax(2), -1)


def stack(cases: list[Case], stamps: tuple[int, ...]) -> Window:
    """`stamps` are those of the case before the first."""
    count = len(stamps)
    opinions = np.array([case.opinions[:count] for case in cases])
    heard = np.array([case.heard[:count] for case in cases])
    every = np.array([stamps, *(case.stamps for case in cases)])
    fresh = heard & (every[1:] != every[:-1])
    return Window(opinions, heard, fresh, opinions.argmax(2))
