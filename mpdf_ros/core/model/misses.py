"""What a bumper can teach: whose warnings were overruled before the robot hit something."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.model.constants import (
    FORGET_MISSES,
    FORGET_WARNINGS,
    HEED_BY_CHANCE,
    MISS_PRIOR_COUNT,
    MOST_HEED,
)
from mpdf_ros.core.model.window import Window


class Misses:
    """A source's warning gains log(P(it warns | a missed hazard) / P(it warns)) − HEED_BY_CHANCE.

    That needs no outcomes but the misses, and says nothing of how common hazards are. It adds only
    to warnings, so it can neither lose a hazard nor stop the robot when no source warns.
    """

    def __init__(self, sources: int, safe: int) -> None:
        self.heed = np.zeros(sources)
        self._safe = safe
        self._usual = np.zeros((2, sources))
        self._missed = np.zeros((2, sources))
        """Each has a source's warnings, then all its opinions."""

    def observe(self, window: Window) -> None:
        warned = window.fresh & (window.labels == self._safe)
        self._usual *= 1 - FORGET_WARNINGS * len(warned)
        self._usual += warned.sum(0), window.fresh.sum(0)
        if self._missed.any():
            self._missed *= 1 - FORGET_MISSES * len(warned)
            usual = (self._usual[0] + 1) / (self._usual[1] + 2)
            ratio = (self._missed[0] / usual + MISS_PRIOR_COUNT) / (
                self._missed[1] + MISS_PRIOR_COUNT
            )
            self.heed[:] = (np.log(ratio) - HEED_BY_CHANCE).clip(0, MOST_HEED)

    def learn(self, opinions: Floats, fresh: Flags) -> None:
        """Take in the (N, C) first opinions of a hazard that the vote missed."""
        self._missed += fresh & (opinions.argmax(1) == self._safe), fresh

    def arrays(self) -> dict[str, Learned]:
        return {
            "heed": Learned(self.heed, ("source",)),
            "usual": Learned(self._usual, ("other", "source")),
            "missed": Learned(self._missed, ("other", "source")),
        }
