"""Whether a source says now what the others said a while ago."""

import numpy as np

from mpdf_ros.core.arrays import Integers, Learned, passing
from mpdf_ros.core.model.constants import ECHO_PRIOR_VARIANCE, FORGET_ECHOES, LAGS, SIGNIFICANT
from mpdf_ros.core.model.window import Window


class Echoes:
    """Do the others name a source's label more often at some lag than at none, or at any other?"""

    def __init__(self, sources: int) -> None:
        self._history = np.full((LAGS, sources), -1)
        self._gains = np.zeros((LAGS, sources))
        self._squares = np.zeros((LAGS, sources))

    def observe(self, window: Window, others: Integers) -> None:
        """`others` (T, N) is the label that each source's peers name, or −1."""
        history = np.concatenate([self._history, others])
        earlier = history[LAGS + np.arange(len(others))[:, None] - np.arange(LAGS)]
        self._history[:] = history[-LAGS:]
        compared = window.fresh & (others >= 0)
        hits = ((earlier == window.labels[:, None]) & compared[:, None]).sum(0)
        gains = hits - hits[0]
        self._gains += gains - FORGET_ECHOES * self._gains
        self._squares += gains**2 - 2 * FORGET_ECHOES * self._squares

    def arrays(self) -> dict[str, Learned]:
        return passing(history=self._history, gains=self._gains, squares=self._squares)

    def lag(self, source: int, suspected: bool) -> int:
        """In cases, or 0. For a source that is `suspected` anyway, less proof will do."""
        gains = self._gains[:, source]
        lag = int(gains.argmax())
        typical = np.median(gains)  # above 0 for a source that is worse than chance
        if gains[lag] - max(typical, 0) > SIGNIFICANT * np.sqrt(
            self._squares[lag, source] + ECHO_PRIOR_VARIANCE
        ):
            return lag
        if not suspected:
            return 0
        scatter = np.sort(gains[1:])[:-1].std() + 1
        lag = int(gains[1:].argmax()) + 1
        return lag if gains[lag] > typical + SIGNIFICANT * scatter else 0
