"""The refine budget: a hard limit on spending, and the price that keeps it for the best bids."""

import math

import numpy as np

from mpdf_ros.core.arrays import Learned

LEAST_BID = 0.002
"""Nothing is bought for less, even with no limit. It is about a tenth of a point of accuracy."""
HIGHEST_PRICE = 10.0
ANY_PRICE = 100 * HIGHEST_PRICE
"""A bid that is granted whenever the balance allows."""
RESERVE, SAVINGS = 25, 300
"""The balance that the price steers for, and the most that is kept, in cases' worth of income."""
DRIFT = 0.004
FOR_SCENES = 4
"""The patience for objects, whose doubtful cases come in scenes that last for many seconds."""


class Budget:
    """Each new opinion earns `share` of a refinement, and only what was earned is spent.

    The price rises as the balance falls below its reserve, and its base drifts the same way, so in
    the long run the income goes to the highest bids, whatever their scale.
    """

    def __init__(self, share: float, refiners: int, patience: float = 1) -> None:
        """With more `patience`, it saves for longer and its price moves more slowly."""
        self.share = share
        self.balance = 0.0
        self._refiners, self._patience = refiners, patience
        self._log_base = np.full(1, math.log(0.05))

    @property
    def price(self) -> float:
        if self.share >= 1:
            return LEAST_BID
        return max(math.exp(self._log_base.item() - self._surplus()), LEAST_BID)

    def earn(self, opinions: int) -> None:
        """Call once for each case, with the number of new opinions that could be refined."""
        if 0 < self.share < 1:
            most = SAVINGS / RESERVE * self._reserve()
            self.balance = min(self.balance + self.share * opinions, most)
            base = self._log_base.item() - DRIFT * min(self._surplus(), 2)
            self._log_base[0] = min(max(base, math.log(LEAST_BID)), math.log(HIGHEST_PRICE))

    def grant(self, bids: list[float], able: list[int], most: int) -> list[int]:
        """Pay for the highest bids above the price, at most `most` of them."""
        if self.share < 1:
            most = min(most, int(self.balance)) if self.share else 0
        price = self.price
        bidders = [i for i in able if bids[i] > price]
        granted = sorted(bidders, key=bids.__getitem__, reverse=True)[:most]
        if self.share < 1:
            self.balance -= len(granted)
        return granted

    def arrays(self) -> dict[str, Learned]:
        return {"log_price": Learned(self._log_base, ("other",))}

    def _reserve(self) -> float:
        return max(self._patience * RESERVE * self.share * self._refiners, 2 * self._refiners, 10)

    def _surplus(self) -> float:
        return self.balance / self._reserve() - 1
