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
    count = len(record.without)
    heard, voting = record.case.heard.tolist(), record.voting.tolist()
    right = [said == truth for said in record.case.opinions.argmax(1).tolist()]
    group = costs.choose(record.vote) == truth
    parts = []
    for i, choice in enumerate(costs.choose_each(record.without).tolist()):
        after = right[i + count * voting[count + i]] if voting[i] else group
        own, team = heard[i] * (after - right[i]), voting[i] * (group - (choice == truth))
        parts.append((heard[i], own, team))
    return Credit(np.array(parts, np.float64).T)
