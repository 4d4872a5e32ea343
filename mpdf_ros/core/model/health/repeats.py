"""Sources that repeat themselves, or another source, to the last digit."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers, Learned, passing
from mpdf_ros.core.model.constants import (
    ALL_BUT_CERTAIN,
    COPIED_AT,
    FORGET_STILLNESS,
    FROZEN_AT,
    MOST_SURPRISE,
)
from mpdf_ros.core.model.window import Window


class Freezes:
    """A constant output is right while the world stands still.

    It counts as frozen only if the others keep contradicting it, and this source usually moves
    when they do.
    """

    def __init__(self, sources: int, labels: int) -> None:
        self.frozen = np.zeros(sources, bool)
        self._last = np.zeros((sources, labels))
        self._odds = np.zeros(sources)
        self._habit = np.ones((2, sources))
        """Of the windows in which it was contradicted: those it sat still through, and all."""

    def stuck(self, opinions: Floats) -> Flags:
        """Which of (..., N, C) opinions are frozen ones."""
        stuck: Flags = self.frozen & (opinions == self._last).all(-1)
        return stuck

    def observe(self, window: Window, others: Integers) -> None:
        """`others` (T, N) is the label that each source's peers name, or −1."""
        opposed = (others != window.labels) & (others >= 0)
        still = ((window.opinions == self._last).all(2) | ~window.heard).all(0)
        against = (opposed & window.fresh).sum(0)
        surprise = np.minimum(np.log(self._habit[1] / self._habit[0]) - 1, MOST_SURPRISE)
        odds = self._odds + against * surprise - (window.fresh.sum(0) - against)
        self._odds[:] = np.maximum(odds, 0) * still
        self.frozen[:] = (self.frozen & still) | (self._odds > FROZEN_AT)
        counted = (against > 0) & ~self.frozen
        self._habit += counted * (np.array([still, counted]) + FORGET_STILLNESS * (1 - self._habit))
        newest = len(opposed) - 1 - window.heard[::-1].argmax(0)
        self._last[~still] = window.opinions[newest, np.arange(len(still))][~still]

    def arrays(self) -> dict[str, Learned]:
        running = passing(frozen=self.frozen, last=self._last, odds=self._odds)
        return {"habit": Learned(self._habit, ("other", "source")), **running}


class Copies:
    """Two models do not agree on every digit of one new opinion after another."""

    def __init__(self, sources: int, labels: int) -> None:
        self._originals = np.full(sources, -1)
        self._key = np.sin(np.arange(1.0, labels + 1) ** 2)
        self._matches = np.zeros((sources, sources))
        self._claims = np.zeros((sources, sources))
        """How much better the matching opinions fit the row's habits than the column's."""
        self._earlier = np.tri(sources, k=-1, dtype=bool)

    @property
    def originals(self) -> dict[int, int]:
        """For each source that is a copy, the one that it repeats."""
        return {copy: of for copy, of in enumerate(self._originals.tolist()) if of >= 0}

    def observe(self, window: Window, fit: Floats) -> None:
        """Of two that match, the original is the one whose habits these opinions `fit` better."""
        self._match(window, fit)
        paired = self._matches >= COPIED_AT
        originals = {a: b for a, b in self.originals.items() if paired[max(a, b), min(a, b)]}
        for later, earlier in zip(*paired.nonzero(), strict=True):
            copied = originals.values()
            swap = later in copied or (earlier not in copied and self._claims[later, earlier] > 0)
            copy, original = map(int, (earlier, later) if swap else (later, earlier))
            if not {copy, original} & originals.keys() and copy not in copied:
                originals[copy] = original
        self._originals[:] = [originals.get(source, -1) for source in range(len(paired))]

    def arrays(self) -> dict[str, Learned]:
        return passing(originals=self._originals, matches=self._matches, claims=self._claims)

    def _match(self, window: Window, fit: Floats) -> None:
        prints, confidence = window.opinions @ self._key, window.opinions.max(2)
        same = np.abs(prints[:, None] - prints[..., None]) < 1e-9
        both = window.heard[:, None] & window.heard[..., None]
        # Sources that give only a label, or are all but certain, match without copying.
        telling = (confidence[1:] != confidence[:-1]) & (confidence[1:] < ALL_BUT_CERTAIN)
        self._matches += (both[1:] & telling[:, None]).sum(0)
        matching = (same | ~both).all(0) & self._earlier
        self._matches *= matching
        self._claims[:] = (self._claims + fit[:, None] - fit) * matching
