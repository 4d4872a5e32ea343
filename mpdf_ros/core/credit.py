"""What each agent did for a decision (Yang and Thomason, arXiv 2509.03817).

    own  = right after its actions − right before them
    team = group right − group right without this agent

An agent that conceded is taken to have adopted the group's answer.
"""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.case import Grade
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.record import Record
from mpdf_ros.twins import compiled


@dataclass(frozen=True, eq=False)
class Credit:
    parts: Floats
    """(3, N) Whether each agent was heard, then its `own` and `team` credit: −1, 0 or 1."""

    @property
    def own(self) -> Floats:
        return np.asarray(self.parts[1])

    @property
    def team(self) -> Floats:
        return np.asarray(self.parts[2])


@dataclass(frozen=True, eq=False)
class Graded:
    """A decision that has met an outcome."""

    record: Record
    grade: Grade
    credit: Credit | None
    """None where the outcome left several labels possible."""


def assign_credit(record: Record, truth: int, costs: Costs) -> Credit:
    return Credit(_earned(record, truth, costs))


@compiled
def _earned(record: Record, truth: int, costs: Costs) -> Floats:
    count = len(record.without)
    heard, stayed, refined = record.case.heard[:count], record.voting[:count], record.voting[count:]
    right = record.case.opinions.argmax(1) == truth
    group = float(costs.choose(np.array(record.decision.probabilities)) == truth)
    after = np.where(stayed, np.where(refined, right[count:], right[:count]), group)
    without = np.array([costs.choose(vote) == truth for vote in record.without])
    return np.array([heard, (after - right[:count]) * heard, (group - without) * stayed])
