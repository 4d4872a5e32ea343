"""Everything that a trained policy depends on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    robots: int = 480
    instants: int = 1000
    """The mean for each robot."""
    epochs: int = 8
    """Of SoftRankPO. Imitation gets half as many."""
    tau: float = 0.8
    beta: float = 0.15
    """The weight of the KL term: the larger, the closer the policy stays to the reference."""
    own_weight: float = 0.0
    """The weight of `own` credit beside `team`. Ranks make any weight above 0 decide every tie."""
