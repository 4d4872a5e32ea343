"""How long the world stays the same, found without outcomes."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Learned
from mpdf_ros.core.model.constants import (
    CERTAIN_RATIO,
    EARLY_COUNT,
    EARLY_NOISE,
    FORGET_PERSISTENCE,
    MOST_PERSISTENCE,
    NOISE_RATIO,
    PERSISTENCE_PRIOR,
    SELF_COVARIANCE,
)
from mpdf_ros.core.model.stretch import Stretch


class Persistence:
    """The covariance of one source with another a case earlier, over their covariance at one time.

    A source's repeated errors and held opinions would overstate it, so its covariance with itself
    matters only where there is no other source.
    """

    def __init__(self, sources: int, labels: int) -> None:
        self._pairs = 1 - (1 - SELF_COVARIANCE) * np.eye(sources)
        self._pairs /= self._pairs.mean()
        self._sums = np.zeros((sources, labels))
        self._counts = np.zeros((sources, 1))
        self._covariances = np.zeros(2)
        self._value: float | None = None

    @property
    def value(self) -> float:
        """The chance that a case is carried over from the one before, not drawn afresh."""
        if self._value is None:
            self._value = self._estimate()
        return self._value

    def _estimate(self) -> float:
        lagged, together = self._covariances.tolist()
        ratio = lagged / (max(together, 0) + PERSISTENCE_PRIOR)
        noise = NOISE_RATIO + EARLY_NOISE / (float(self._counts.max()) + EARLY_COUNT) ** 0.5
        return MOST_PERSISTENCE * float(min(max((ratio - noise) / (CERTAIN_RATIO - noise), 0), 1))

    def observe(self, stretch: Stretch, sound: Flags) -> None:
        self._value = None
        counted = (stretch.heard & sound)[..., None]
        kept = 1 - FORGET_PERSISTENCE * len(counted)
        self._sums[:] = kept * self._sums + (stretch.opinions * counted).sum(0)
        self._counts[:] = kept * self._counts + counted.sum(0)
        centred = (stretch.opinions - self._sums / (self._counts + 1e-9)) * counted
        peers = self._pairs @ centred[1:]
        self._covariances *= kept
        self._covariances += np.vdot(peers, centred[:-1]), np.vdot(peers, centred[1:])

    def arrays(self) -> dict[str, Learned]:
        self._value = None  # the caller may write into them
        return {
            "sums": Learned(self._sums, ("source", "label")),
            "counts": Learned(self._counts, ("source", "other")),
            "covariances": Learned(self._covariances, ("other",)),
        }
