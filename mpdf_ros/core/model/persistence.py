"""How long the world stays the same, found without outcomes."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Learned
from mpdf_ros.core.model.constants import (
    CARRY_LAG,
    CERTAIN_RATIO,
    EARLY_COUNT,
    EARLY_NOISE,
    FAR_LAG,
    FORGET_PERSISTENCE,
    MOST_PERSISTENCE,
    MOST_STAY,
    NOISE_RATIO,
    PERSISTENCE_PRIOR,
    SELF_COVARIANCE,
    USUAL_COVARIANCE,
)
from mpdf_ros.core.model.window import Window


class Persistence:
    """The covariance of one source with another some cases earlier, over that at one time.

    A source's repeated errors and held opinions would overstate it, so its covariance with itself
    matters only where there is no other source. While nothing happens, nothing is forgotten.
    """

    def __init__(self, sources: int, labels: int, on_call: frozenset[int]) -> None:
        self._pairs = 1 - (1 - SELF_COVARIANCE) * np.eye(sources)
        speaking = [source for source in range(sources) if source not in on_call] or [0]
        self._pairs /= self._pairs[speaking][:, speaking].mean()
        self._sums = np.zeros((sources, labels))
        self._counts = np.zeros((sources, 1))
        self._covariances = np.zeros((2, 2))
        """For a lag of 1 and of `FAR_LAG`: at that lag, and of the same cases at none."""
        self._found: tuple[float, float] | None = None

    @property
    def value(self) -> float:
        """The chance that a case is carried over from the one before, not drawn afresh."""
        return (self._found or self._estimate())[0]

    @property
    def stay(self) -> float:
        """How much of the present is left after half of `FAR_LAG` cases. Memory goes by this."""
        return (self._found or self._estimate())[1]

    def carried(self, cases: float) -> float:
        return float(self.stay ** (cases / CARRY_LAG))

    def observe(self, window: Window, sound: Flags) -> None:
        self._found, counted = None, (window.heard & sound)[..., None]
        kept = 1 - FORGET_PERSISTENCE * len(counted)
        self._sums[:] = kept * self._sums + (window.opinions * counted).sum(0)
        self._counts[:] = kept * self._counts + counted.sum(0)
        centred = (window.opinions - self._sums / (self._counts + 1e-9)) * counted
        peers = self._pairs @ centred
        new = [
            (np.vdot(peers[lag:], centred[:-lag]), np.vdot(peers[lag:], centred[lag:]))
            for lag in (1, FAR_LAG)
        ]
        news = min(max(new[0][1] / (USUAL_COVARIANCE * counted.size), 0), 1)
        self._covariances[:] = (1 - (1 - kept) * news) * self._covariances + new

    def arrays(self) -> dict[str, Learned]:
        self._found = None  # the caller may write into them
        return {
            "sums": Learned(self._sums, ("source", "label")),
            "counts": Learned(self._counts, ("source", "other")),
            "covariances": Learned(self._covariances[0], ("other",)),
            "far_covariances": Learned(self._covariances[1], ("other",)),
        }

    def _estimate(self) -> tuple[float, float]:
        near, far = (
            lagged / (max(together, 0) + PERSISTENCE_PRIOR)
            for lagged, together in self._covariances.tolist()
        )
        noise = NOISE_RATIO + EARLY_NOISE / (float(self._counts.max()) + EARLY_COUNT) ** 0.5
        value = MOST_PERSISTENCE * float(min(max((near - noise) / (CERTAIN_RATIO - noise), 0), 1))
        self._found = value, min(max(max(far, 0) ** 0.5, value / 2), MOST_STAY) if value else 0.0
        return self._found
