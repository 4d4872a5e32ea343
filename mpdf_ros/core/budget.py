"""The refine budget: a hard limit on spending, and the price that keeps it for the best bids."""

import math

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned

LEAST_BID = 0.002
"""Nothing is bought for less, even with no limit. It is about a tenth of a point of accuracy."""
HIGHEST_PRICE = 10.0
RESERVE, SAVINGS = 25, 300
"""The balance that the price steers for, and the most that is kept, in cases' worth of income."""
DRIFT = 0.004


class Budget:
    """Each new opinion earns `share` of a refinement, and only what was earned is spent.

    The price rises as the balance falls below its reserve, and its base drifts the same way, so in
    the long run the income goes to the highest bids, whatever their scale.
    """

    def __init__(self, share: float, refiners: int) -> None:
        self.share = share
        self.balance = 0.0
        self._refiners = refiners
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

    def grant(self, bids: Floats, able: Flags, most: int) -> list[int]:
        """Pay for the highest bids above the price, at most `most` of them."""
        if self.share < 1:
            most = min(most, int(self.balance)) if self.share else 0
        offers, price = bids.tolist(), self.price
        bidders = [i for i in able.nonzero()[0].tolist() if offers[i] > price]
        granted = sorted(bidders, key=offers.__getitem__, reverse=True)[:most]
        if self.share < 1:
            self.balance -= len(granted)
        return granted

    def arrays(self) -> dict[str, Learned]:
        return {"log_price": Learned(self._log_base, ("other",))}

    def _reserve(self) -> float:
        return max(RESERVE * self.share * self._refiners, 2.0 * self._refiners, 10.0)

    def _surplus(self) -> float:
        return self.balance / self._reserve() - 1
