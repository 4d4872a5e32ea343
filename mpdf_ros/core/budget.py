"""The budgets: hard limits on spending, and the price that keeps it for the best bids."""

import math

import numpy as np

from mpdf_ros.config.schema import DeliberationConfig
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


class Limit:
    """Each chance to refine earns `share` of a refinement, and only what was earned is spent.

    The price rises as the balance falls below its reserve, and its base drifts the same way, so in
    the long run the income goes to the highest bids, whatever their scale.
    """

    def __init__(self, charges: list[float], refiners: int, patience: float) -> None:
        """With more `patience`, it saves for longer and its price moves more slowly."""
        self.share, self.balance = 1.0, 0.0
        self.charges = charges
        """What each source's refinement takes from the balance."""
        self.log_base = np.full(1, math.log(0.05))
        self._refiners, self._patience = refiners, patience

    @property
    def price(self) -> float:
        return math.exp(self.log_base.item() - self._surplus())

    def earn(self, chances: int) -> None:
        most = SAVINGS / RESERVE * self._reserve()
        self.balance = min(self.balance + self.share * chances, most)
        base = self.log_base.item() - DRIFT * min(self._surplus(), 2)
        self.log_base[0] = min(max(base, math.log(LEAST_BID)), math.log(HIGHEST_PRICE))

    def _reserve(self) -> float:
        return max(self._patience * RESERVE * self.share * self._refiners, 2 * self._refiners, 10)

    def _surplus(self) -> float:
        return self.balance / self._reserve() - 1


class Budget:
    """One limit on how many refinements there are, and one on what they cost."""

    def __init__(self, settings: DeliberationConfig, costs: list[float], patience: float) -> None:
        """`costs` has 0 for a source that cannot refine."""
        self._refiners = len(costs) - costs.count(0)
        self._usual_cost = sum(costs) / self._refiners if self._refiners else 1.0
        self.costs = [cost / self._usual_cost or 1.0 for cost in costs]
        """Beside the mean of those that can."""
        self._count = Limit([1.0] * len(costs), self._refiners, patience)
        self._cost = Limit(self.costs, self._refiners, patience)
        self.tune(settings)

    def tune(self, settings: DeliberationConfig) -> None:
        most, whole = settings.cost_budget, self._usual_cost * max(self._refiners, 1)
        self._count.share = settings.refine_budget
        self._cost.share = 1.0 if most is None else most / whole
        self.share = min(self._count.share, self._cost.share)
        """Roughly, of all the refinements that there could be."""
        self._binding = [limit for limit in (self._count, self._cost) if limit.share < 1]

    @property
    def price(self) -> float:
        """The least bid for a refinement of the usual cost."""
        return max([LEAST_BID, *(limit.price for limit in self._binding)])

    @property
    def balances(self) -> tuple[float, float]:
        return self._count.balance, self._cost.balance

    @balances.setter
    def balances(self, balances: tuple[float, float]) -> None:
        self._count.balance, self._cost.balance = balances

    def earn(self, opinions: int) -> None:
        """Call once for each case, with the number of new opinions that could be refined."""
        for limit in self._binding if self.share else ():
            limit.earn(opinions if limit is self._count else self._refiners)

    def grant(self, bids: list[float], able: list[int], most: int) -> list[int]:
        """Pay for the highest bids for their cost that are above the price, `most` at most.

        One that cannot yet be afforded is saved for, and not passed over.
        """
        price, worth = self.price, [bid / cost for bid, cost in zip(bids, self.costs, strict=True)]
        bidders = sorted((i for i in able if worth[i] > price), key=worth.__getitem__, reverse=True)
        granted: list[int] = []
        for source in bidders[: most if self.share else 0]:
            if any(limit.balance < limit.charges[source] for limit in self._binding):
                break
            for limit in self._binding:
                limit.balance -= limit.charges[source]
            granted.append(source)
        return granted

    def arrays(self) -> dict[str, Learned]:
        return {
            "log_price": Learned(self._count.log_base, ("other",)),
            "log_cost_price": Learned(self._cost.log_base, ("other",)),
        }
