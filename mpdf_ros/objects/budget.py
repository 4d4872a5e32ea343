"""The refine budget for frames, whose worth comes in scenes that last for many seconds."""

import math

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.budget import LEAST_BID, Budget

SAVINGS = 1200
"""The most that is kept, in frames' worth of income."""
THRIFT = 0.9
"""The share of its income that it aims to spend with no savings. With full ones: 2 − THRIFT."""
SLOWEST_STEP = 0.002
RESERVE = 50
"""Below so many frames' income the price rises, to leave something for a run of high bids."""
SCARCITY = 2.0
"""The log of that rise, when nothing is left."""


class FrameBudget(Budget):
    """The same hard limit, with a price that moves over minutes: quiet scenes pay for busy ones.

    Its base tracks the quantile of the bids that the income can pay for (Robbins and Monro).
    """

    def __init__(self, share: float, refiners: int) -> None:
        super().__init__(share, refiners)
        self._earners = refiners
        self._base = super().arrays()["log_price"].values
        """The log of the price when nothing is scarce."""
        self._frames = np.zeros(1)

    @property
    def price(self) -> float:
        if not (0 < self.share < 1 and self._earners):
            return LEAST_BID
        lack = max(1 - self.balance / (RESERVE * self.share * self._earners), 0)
        return math.exp(self._base.item() + SCARCITY * lack)

    def earn(self, opinions: int) -> None:
        if 0 < self.share < 1 and opinions:
            income, most = self.share * opinions, max(SAVINGS * self.share * self._earners, 2)
            self.balance = min(self.balance + income, most)
            self._frames += 1
            self._move(-income * (THRIFT + 2 * (1 - THRIFT) * self.balance / most))

    def grant(self, bids: Floats, able: Flags, most: int) -> list[int]:
        demand = min(int((able & (bids > math.exp(self._base.item()))).sum()), most)
        granted = super().grant(bids, able, most)
        if 0 < self.share < 1:
            self._move(demand)
        return granted

    def arrays(self) -> dict[str, Learned]:
        return {**super().arrays(), "frames": Learned(self._frames, ("other",))}

    def _move(self, refinements: float) -> None:
        step = max(4 / (self._frames[0] + 20), SLOWEST_STEP) / (2 * self.share * self._earners)
        self._base[0] = max(self._base.item() + step * refinements, math.log(LEAST_BID))
