"""Whether each source still behaves as it did when it was taught."""

import numpy as np

from mpdf_ros.core.arrays import Floats, Learned, passing
from mpdf_ros.core.model.constants import (
    CHANGED_AT,
    CONDUCT_RATE,
    DOUBTED_AT,
    FEWEST_TAUGHT,
    LEAST_CONDUCT_SPREAD,
    MOST_TAUGHT,
    STRANGE,
    UNSEEN_CONDUCT,
)
from mpdf_ros.core.model.window import Window

SIGNS = ("is sure of itself", "changes its mind", "disagrees with the others")


class Drift:
    """Three signs of each source, averaged over the last seconds, against their taught spread.

    Only more wavering and more disagreement count as a change, but any change of confidence does.
    """

    def __init__(self, sources: int) -> None:
        self.taught = np.zeros((3, sources, len(SIGNS)))
        """The count, the sum and the sum of squares of the averages, over the taught windows."""
        self.changed = np.zeros(sources, bool)
        self.unchanged = np.ones(sources, bool)
        """Unless it alone has changed. If most have, it is more likely that the world has."""
        self._lately = np.zeros((2, sources, len(SIGNS)))
        """The running sum of each sign, and of its weights."""
        self._strangeness = np.zeros((sources, len(SIGNS)))
        self._doubt = np.full(sources, 2 * DOUBTED_AT)
        """Page's CUSUM of each source's strangeness. A run starts in doubt: it may be another."""

    @property
    def confirmed(self) -> bool:
        """Whether this run has shown every source to be as it was."""
        return bool(max(self._doubt.tolist()) < DOUBTED_AT)

    def confirm(self) -> None:
        self._doubt[:] = 0

    def observe(self, window: Window, is_graded: bool) -> None:
        """A window that `is_graded` becomes part of what was taught."""
        pairs = window.fresh[1:] & window.heard[:-1]
        others = window.said_by_others(np.ones_like(self.changed))
        compared = window.fresh & (others >= 0)
        sums = (
            (window.opinions.max(2) * window.fresh).sum(0),
            (pairs & (window.labels[1:] != window.labels[:-1])).sum(0),
            (compared & (others != window.labels)).sum(0),
        )
        new = np.array([sums, (window.fresh.sum(0), pairs.sum(0), compared.sum(0))])
        self._lately += CONDUCT_RATE * (new.swapaxes(1, 2) - self._lately)
        seen = self._lately[1] > 1
        lately = self._lately[0] / np.maximum(self._lately[1], 1e-9)
        if is_graded:
            self.taught *= 1 - seen / MOST_TAUGHT
            self.taught += seen * np.array([np.ones_like(lately), lately, lately**2])
        self._judge(lately, seen * (self.taught[0] >= FEWEST_TAUGHT))

    def reason(self, source: int) -> str:
        sign = SIGNS[int(self._strangeness[source].argmax())]
        return f"how often it {sign} is not as it was taught; run 'mpdf teach' on a new recording"

    def arrays(self) -> dict[str, Learned]:
        return {
            "taught": Learned(self.taught, ("other", "source", "other")),
            **passing(changed=self.changed, unchanged=self.unchanged, lately=self._lately),
            **passing(strangeness=self._strangeness, doubt=self._doubt),
        }

    def _judge(self, lately: Floats, known: Floats) -> None:
        count = np.maximum(self.taught[0], 1)
        mean, square = self.taught[1:] / count
        variance = np.maximum(square - mean**2, 0) * (1 + UNSEEN_CONDUCT / count)
        apart = known * (lately - mean) / np.sqrt(variance + LEAST_CONDUCT_SPREAD**2)
        apart[:, 0] = abs(apart[:, 0])
        # When one source changes all disagree more, so that is held against the strangest alone.
        apart[:, 2] *= np.arange(len(apart)) == apart.clip(0).sum(1).argmax()
        self._strangeness[:] = apart
        most = self._strangeness.max(1)
        self._doubt[:] = (self._doubt + most.clip(0, 3 * STRANGE) - STRANGE).clip(0, 2 * CHANGED_AT)
        self.changed[:] = self._doubt > np.where(self.changed, DOUBTED_AT, CHANGED_AT)
        self.unchanged[:] = ~self.changed | (2 * self.changed.sum() > len(most))
