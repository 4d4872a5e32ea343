"""What would have changed the answer: the same vote, with one thing different.

The agents are not asked again, so each holds with everything else as it was.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from mpdf_ros.analysis.explain.incident import Incident
from mpdf_ros.analysis.text import listed, percent
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.case import Case
from mpdf_ros.core.costs import Costs

MOST_OF_A_KIND = 4


class WhatIf:
    def __init__(self, incident: Incident) -> None:
        self._incident, self._record = incident, incident.record
        self._names, self._labels = list(incident.config.sources), incident.config.labels
        self._costs = Costs(incident.config)
        self._vote = np.array(self._record.decision.probabilities)
        self._winner = self._costs.choose(self._vote)
        self._count = len(self._names)
        voting = self._record.voting.reshape(2, -1).any(0)
        self._voters: list[int] = np.flatnonzero(voting).tolist()

    def sentences(self) -> list[str]:
        rules = list(self._rules())
        if not self._voters:
            return rules
        votes = [*self._withdrawals(), *self._deliberation(), *self._changes_of_mind()]
        firm = f"No source alone could have moved the vote from {self._labels[self._winner]}."
        return rules + (votes or [firm])

    def _rules(self) -> Iterator[str]:
        decision = self._record.decision
        kind, _, detail = decision.reason.partition(": ")
        vote = f"the vote's answer, {self._answer(self._vote)}" if self._voters else "no answer"
        if kind == "veto":
            yield f"Without the veto of {detail}: {vote}."
        elif kind == "late_warning":
            yield f"Without the late answer of {detail}: {vote}."
        elif kind == "operator":
            yield f"Without the operator: {vote}."
        elif kind == "missing":
            yield f"An opinion from {detail} in time would have let the vote count."
        elif kind == "no_opinion":
            yield "An opinion from any source would have opened a case."
        elif kind == "unsure":
            yield f"With a threshold below {decision.confidence:.3f}: {vote}."
        elif kind == "alone":
            yield f"With a second source that is sure of it: {vote}."
        elif decision.status == "decided" and decision.confidence < 0.99:
            yield f"With a threshold above {decision.confidence:.3f}, it would have abstained."

    def _withdrawals(self) -> Iterator[str]:
        if len(self._voters) < 2:
            return
        votes: dict[tuple[int, ...], Floats]
        votes = {(i,): self._record.without[i] for i in self._voters}
        if len(self._voters) > 2 and not any(map(self._differs, votes.values())):
            pairs = combinations(self._voters, 2)
            votes = {pair: self._revote(self._record.case, self._without(pair)) for pair in pairs}
        changed = [group for group, vote in votes.items() if self._differs(vote)]
        for group in changed[:MOST_OF_A_KIND]:
            names = listed([self._names[i] for i in group])
            yield f"Without {'both ' * (len(group) > 1)}{names}: {self._answer(votes[group])}."

    def _deliberation(self) -> Iterator[str]:
        case, voting, count = self._record.case, self._record.voting, self._count
        unrefined = voting & (np.arange(2 * count) < count)
        if voting[count:].any() and self._differs(vote := self._revote(case, unrefined)):
            yield f"With no refining: {self._answer(vote)}."
        conceded = self._record.decision.conceded
        if conceded and self._differs(vote := self._revote(case, case.heard)):
            yield f"Had {listed(conceded)} not conceded: {self._answer(vote)}."
        for source, opinion in self._incident.refinements.items():
            channel = count + source
            if (voting[source] or source in self._incident.config.on_call) and not voting[channel]:
                heard = voting | (np.arange(2 * count) == channel)
                vote = self._revote(case.with_opinion(channel, opinion), heard)
                if self._differs(vote):
                    yield (
                        f"With the refinement of {self._names[source]}, which is in the recording "
                        f"and says {self._labels[opinion.argmax()]}: {self._answer(vote)}."
                    )

    def _changes_of_mind(self) -> Iterator[str]:
        """Each source in turn names the rival label, as surely as it named its own."""
        rival, found = self._rival(), 0
        for source in self._voters:
            case = self._record.case
            for channel in (source, self._count + source):
                if case.heard[channel]:
                    opinion, top = case.opinions[channel].copy(), case.opinions[channel].argmax()
                    opinion[[top, rival]] = opinion[[rival, top]]
                    case = case.with_opinion(channel, opinion)
            vote = self._revote(case, self._record.voting)
            if self._differs(vote) and (found := found + 1) <= MOST_OF_A_KIND:
                yield f"Had {self._names[source]} said {self._labels[rival]}: {self._answer(vote)}."

    def _rival(self) -> int:
        """The truth where the vote missed it, or else the runner-up."""
        truth = self._incident.graded.grade.truth if self._incident.graded else None
        if truth is not None and truth != self._winner:
            return truth
        return int(np.where(np.arange(len(self._vote)) == self._winner, -1, self._vote).argmax())

    def _without(self, sources: tuple[int, ...]) -> Flags:
        return self._record.voting & ~np.tile(np.isin(np.arange(self._count), sources), 2)

    def _revote(self, case: Case, voting: Flags) -> Floats:
        vote: Floats = self._incident.model.vote(case, voting[None])[0]
        return vote

    def _differs(self, vote: Floats) -> bool:
        return self._costs.choose(vote) != self._winner

    def _answer(self, vote: Floats) -> str:
        choice = self._costs.choose(vote)
        return f"{self._labels[choice]} at {percent(vote[choice], 0)}"
