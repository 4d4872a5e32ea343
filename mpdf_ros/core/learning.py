"""Learning from the decisions on one question, and from their outcomes."""

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.abstention import Threshold
from mpdf_ros.core.agents import Agents
from mpdf_ros.core.arrays import Learned, prefixed
from mpdf_ros.core.case import Grade
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.credit import Graded, assign_credit
from mpdf_ros.core.events import Outcome
from mpdf_ros.core.grading import Entry, Grader
from mpdf_ros.core.record import Record


class Learner:
    def __init__(self, config: Config, threshold: Threshold, agents: Agents | None) -> None:
        """A question that is a reduction of others has no `agents`: only its threshold learns."""
        self.grader = Grader(config)
        self.learns = True
        """If not, outcomes only grade the decisions."""
        self.credit = np.zeros((len(config.sources), 3))
        """For each agent: its graded decisions, and its sums of own and of team credit."""
        self._places: dict[str | None, int] = {x: i for i, x in enumerate(config.labels)}
        self._agents, self._costs, self._threshold = agents, Costs(config), threshold

    def observe(self, records: list[Record]) -> list[Graded]:
        """Take in the decisions of one batch. Gives those whose outcome had come early."""
        records, serial = [record for record in records if record.decision.heard], 0
        if self._agents and records:
            self._agents.track.observe(records)
            serial = self._agents.model.observe(records)
        return [self._learn(*met) for record in records for met in self.grader.add(record, serial)]

    def grade(self, outcome: Outcome) -> list[Graded]:
        return [self._learn(entry, grade) for entry, grade in self.grader.grade(outcome)]

    def arrays(self) -> dict[str, Learned]:
        arrays = prefixed("threshold", self._threshold.arrays())
        if self._agents:
            arrays |= prefixed("beliefs", self._agents.model.arrays())
            arrays |= prefixed("refining", self._agents.track.arrays())
            arrays |= prefixed("budget", self._agents.budget.arrays())
            arrays["credit"] = Learned(self.credit, ("source", "other"))
        return arrays

    def _learn(self, entry: Entry, grade: Grade) -> Graded:
        record, truth, costs = entry.record, grade.truth, self._costs
        stretches = 1.0
        if self._agents and self.learns:
            stretches = self._agents.model.learn(record, entry.serial, grade)
            self._agents.track.learn(record, grade)
        if truth is None:
            return Graded(record, grade, None)
        credit = assign_credit(record, truth, costs)
        if self.learns:
            self.credit += credit.parts.T
        if self.learns and not grade.selective:  # a selective sample says nothing of the error rate
            choice, vote = self._places[record.decision.leading], record.vote
            right = truth in costs.covered(choice, vote)
            self._threshold.learn(costs.assurance(choice, vote), right, stretches)
        return Graded(record, grade, credit)
