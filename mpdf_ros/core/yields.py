"""How much accuracy a refinement adds, for the doubt that there was before it."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned

POWER = 1.5
"""The gain goes by the vote's doubt to this power."""
HOPE = 0.6
"""The yield of a source that has not been tried."""
PRIOR, CONTEXT_PRIOR, LABEL_PRIOR = 1.0, 2.0, 10.0
"""Imagined evidence, in units of that power of doubt."""
DECAY = 0.998
"""For each refinement of the source."""


class Yields:
    """By source, and within that by who had refined before it, and by the label that led.

    With no truth, the gain is what the vote after it says that the change of label was worth.
    """

    def __init__(self, sources: int, labels: int) -> None:
        self._by_context = np.zeros((2, sources, sources + 1))
        """The sums of gain and of doubt. The last context is that nobody had refined."""
        self._by_label = np.zeros((2, sources, labels))

    def expected(self, votes: Floats, refined: Flags) -> Floats:
        """(K, N) The yields, for (K, C) votes that have these (K, N) refinements in them."""
        gain, doubt = self._by_context
        first = (gain[:, -1] + PRIOR * HOPE) / (doubt[:, -1] + PRIOR)
        after = (gain + CONTEXT_PRIOR * first[:, None]) / (doubt + CONTEXT_PRIOR)
        least = np.where(refined[:, None], after[:, :-1], np.inf).min(2)
        gain, doubt = self._by_label[..., votes.argmax(1)].swapaxes(1, 2)
        usual = np.maximum(first, 1e-3)
        factor = (gain / usual + LABEL_PRIOR) / (doubt + LABEL_PRIOR)
        return np.asarray(np.minimum(first, least).clip(0) * factor.clip(0.1, 3))

    def note(self, source: int, refined: Flags, before: Floats, gain: float) -> None:
        """`refined` says who had, and `before` is that vote."""
        sums = np.array([gain, stake(before)])
        self._by_context[:, source] *= DECAY
        self._by_label[:, source] *= DECAY
        self._add(source, refined, before.argmax(), sums)

    def teach(self, source: int, refined: Flags, before: Floats, gains: Floats) -> None:
        """The same for many cases, with nothing forgotten."""
        for row, sums in enumerate(np.c_[gains, stake(before)]):
            self._add(source, refined[row], before[row].argmax(), sums)

    def arrays(self) -> dict[str, Learned]:
        return {
            "first": Learned(self._by_context[..., -1], ("other", "source")),
            "after": Learned(self._by_context[..., :-1], ("other", "source", "source")),
            "by_label": Learned(self._by_label, ("other", "source", "label")),
        }

    def _add(self, source: int, refined: Flags, lead: np.intp, sums: Floats) -> None:
        if refined.any():
            self._by_context[:, source, :-1] += sums[:, None] * refined
        else:
            self._by_context[:, source, -1] += sums
            self._by_label[:, source, lead] += sums


def stake(votes: Floats) -> Floats:
    return np.asarray(np.maximum(1 - votes.max(-1), 0) ** POWER)
