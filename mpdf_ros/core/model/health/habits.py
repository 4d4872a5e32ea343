"""Whether a source's own behaviour has changed, whatever the others say."""

import numpy as np

from mpdf_ros.core.arrays import Axis, Flags, Floats, Integers, Learned, passing
from mpdf_ros.core.model.constants import (
    CHANGE_LAPSE,
    EVEN_SHARE,
    HABIT_PRIOR_COUNT,
    LATE_HABIT_RATE,
    RAREST_HABIT,
    USUAL_HABIT_RATE,
)


class Habit:
    """How often each source shows each of some symbols, such as its labels: usually, and lately."""

    def __init__(self, sources: int, symbols: int) -> None:
        self.changed = np.zeros(sources)
        """The log odds, never below 0, that the late frequencies fit better than the usual."""
        self.fit = np.zeros(sources)
        """The log likelihood of the last symbols, by the usual frequencies."""
        self._usual = np.full((sources, symbols), HABIT_PRIOR_COUNT / symbols)
        self._recent = np.full((sources, symbols), 1 / symbols)
        self._symbols = np.arange(symbols)

    def observe(self, symbols: Integers, fresh: Flags, sound: Flags, pace: float) -> None:
        """Take in (T, N) symbols. Only `sound` sources form habits."""
        seen = ((symbols[..., None] == self._symbols) & fresh[..., None]).sum(0)
        count = fresh.sum(0)[:, None]
        expected = self._frequencies()
        lately = (1 - EVEN_SHARE) * self._recent + EVEN_SHARE / len(self._symbols)
        surprise = (seen * np.log(0.5 + 0.5 * lately / expected)).sum(1)
        self.changed[:] = np.maximum(
            (1 - CHANGE_LAPSE * count[:, 0]) * self.changed + pace * surprise, 0
        )
        self.fit = (seen * np.log(expected)).sum(1)
        self._recent += LATE_HABIT_RATE * (seen - count * self._recent)
        self._usual += sound[:, None] * (seen - USUAL_HABIT_RATE * count * self._usual)

    def frequency(self, symbols: Integers) -> Floats:
        """How often each source usually shows each of (T, N) symbols."""
        return self._frequencies()[np.arange(symbols.shape[1]), symbols]

    def favourites(self) -> Integers:
        """The symbol that each source has lately shown most."""
        favourites: Integers = self._recent.argmax(1)
        return favourites

    def drift(self, source: int) -> float:
        """How far the source's mean symbol has lately moved."""
        usual = self._usual[source] / self._usual[source].sum()
        return float((self._recent[source] - usual) @ self._symbols)

    def arrays(self, axis: Axis) -> dict[str, Learned]:
        return {
            "usual": Learned(self._usual, ("source", axis)),
            "recent": Learned(self._recent, ("source", axis)),
            **passing(changed=self.changed),
        }

    def _frequencies(self) -> Floats:
        shares: Floats = self._usual / self._usual.sum(1, keepdims=True)
        return shares + RAREST_HABIT / len(self._symbols)
