"""Hand-written policies: the baselines that the learned one must beat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.agents import FAILING
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.budget import ANY_PRICE
from mpdf_ros.core.record import Action
from mpdf_ros.core.views import COLUMN


@dataclass(frozen=True)
class Rule:
    """Bids by a formula, and concedes when its source is failing."""

    name: str
    bid: Callable[[Floats], Floats]
    stepwise: bool = False
    eager: bool = False

    @property
    def digest(self) -> str:
        return self.name

    def scores(self, views: Floats) -> Floats:
        scores = np.zeros((*views.shape[:-1], len(Action)))
        scores[..., Action.REFINE] = self.bid(views)
        scores[..., Action.CONCEDE] = 2 * (views[..., COLUMN["suspicion"]] > FAILING)
        return scores


def _doubt(views: Floats) -> Floats:
    """One minus the leading label's margin."""
    margin = views[..., COLUMN["lead"]] - views[..., COLUMN["second"]]
    return (1 - margin) * views[..., COLUMN["reach"]]


def _gain(views: Floats) -> Floats:
    return views[..., COLUMN["gain"]] * views[..., COLUMN["reach"]]


def _longest_rested(views: Floats) -> Floats:
    """Whatever its cost, which the budget divides by."""
    price = views[..., COLUMN["price"]]
    return ANY_PRICE * (1 + views[..., COLUMN["rested"]]) * price / (1 - price)


def _any_price(views: Floats) -> Floats:
    return np.full(views.shape[:-1], ANY_PRICE)


RULES = {
    rule.name: rule
    for rule in (
        Rule("gate", _doubt),
        Rule("cascade", _gain, stepwise=True),
        Rule("periodic", _longest_rested, eager=True),
        Rule("always", _any_price, eager=True),
    )
}
