"""Settling one case: rounds of persist, refine and concede, by a deadline.

    vote ─ settled? ─ no → ask the agents → allot actions → wait for refinements ─┐
      ↑                                                                           │
      └───────────────────────────────────────────────────────────────────────────┘

It ends when a round changes nothing, or rounds or time run out. No answer means persist. An agent
refines at most once and stays out once it has conceded, so none can go back and forth.
"""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.case import Case
from mpdf_ros.core.council import Council
from mpdf_ros.core.effects import AskAgent, AskRefinement, Effect
from mpdf_ros.core.record import Action, Round
from mpdf_ros.core.refinements import Request


@dataclass(eq=False)
class _Poll:
    """A round whose remote agents have not all answered."""

    voting: Flags
    vote: Floats
    views: Floats
    scores: Floats
    may_refine: Flags
    awaited: set[int]


class Deliberation:
    """Another kind overrides `vote`, `is_settled` and `consult`."""

    def __init__(self, council: Council, case: Case, due_ns: int) -> None:
        self.case = case
        self.voting = case.heard.copy()
        self.rounds: list[Round] = []
        self.asked: list[int] = []
        self.done = False
        self.wake_ns = self._due_ns = due_ns
        self.council = council
        self._count = len(council.names)
        self._poll: _Poll | None = None
        self.pending: list[Request] = []
        self.untried = case.heard[: self._count] & council.refinements.offered
        for source in np.flatnonzero(self.untried).tolist():
            if request := council.refinements.paid_for(source, int(case.stamps[source])):
                self.pending.append(request)
                self.untried[source] = False
        self._changed = True
        """Whether there is news since the agents last looked, which is worth another round."""
        self._round_ends_ns = 0
        self._collect()
        self.votes = self.vote()
        """(1 + N, C) The present vote, then the vote without each agent."""

    def answer(self, source: int, round_number: int, scores: Floats) -> None:
        if self._poll and round_number == len(self.rounds) and source in self._poll.awaited:
            self._poll.awaited.remove(source)
            self._poll.scores[source] = scores

    def advance(self, now_ns: int, hurry_to: int | None) -> list[Effect]:
        """Go on as far as is possible now. It ends at once if the vote chooses `hurry_to`."""
        effects: list[Effect] = []
        while not self.done:
            for request in self.pending:
                self.council.refinements.expire(request, now_ns)
            self.take_refinements()
            if now_ns >= self._due_ns or (
                hurry_to is not None and self.council.costs.choose(self.votes[0]) == hurry_to
            ):
                self.done = True
            elif now_ns < self._round_ends_ns and (
                self._poll.awaited if self._poll else self.pending
            ):
                self.wake_ns = self._round_ends_ns
                break
            elif self._poll:
                effects += self._act(self._poll, now_ns)
            elif self.is_settled():
                self.done = True
            elif self._changed and len(self.rounds) < self.council.settings.rounds:
                effects += self._ask_agents(now_ns)
            elif self.pending:
                self.wake_ns = min(self._due_ns, *(request.until_ns for request in self.pending))
                break
            else:
                self.done = True
        return effects

    def take_refinements(self) -> None:
        if self._collect():
            self._vote_again()

    def _collect(self) -> bool:
        """Put the refinements that have come into the case, and say if any joined the vote."""
        joined = False
        for request in self.pending:
            if request.probabilities is not None and self.voting[request.source]:
                channel = self._count + request.source
                self.case = self.case.with_opinion(channel, request.probabilities)
                self.voting = self.voting.copy()
                self.voting[channel] = joined = True
        self.pending = [request for request in self.pending if not request.closed]
        return joined

    def vote(self) -> Floats:
        return self.council.votes(self.case, self.voting)

    def is_settled(self) -> bool:
        return self.council.is_settled(self.case, self.voting, self.votes[0])

    def consult(self, may_refine: Flags) -> tuple[Floats, Floats]:
        """What the agents see, and the scores of those in this process."""
        council = self.council
        views = council.views(self.case, self.voting, self.votes, may_refine)
        return views, np.where(council.remote[:, None], 0.0, council.policy.scores(views))

    def _vote_again(self) -> None:
        self.votes = self.vote()
        self._changed = True

    def _ask_agents(self, now_ns: int) -> list[Effect]:
        council, time_left_ns = self.council, self._due_ns - now_ns
        self._changed = False
        present = self.voting[: self._count]
        may_refine = self.untried & present & council.refinements.within(time_left_ns)
        may_refine &= council.budget.share > 0
        if not (may_refine.any() or council.may_concede(self.case, self.voting).any()):
            return []
        views, scores = self.consult(may_refine)
        remote = np.flatnonzero(council.remote & present).tolist()
        self._poll = _Poll(self.voting, self.votes[0], views, scores, may_refine, set(remote))
        self._round_ends_ns = now_ns + time_left_ns // 4
        stamp_ns, number = self.case.stamp_ns, len(self.rounds)
        return [AskAgent(council.names[i], stamp_ns, number, views, i) for i in remote]

    def _act(self, poll: _Poll, now_ns: int) -> list[Effect]:
        council, time_left_ns = self.council, self._due_ns - now_ns
        self._poll = None
        refinements = council.refinements
        last = len(self.rounds) + 1 == council.settings.rounds
        last |= not (poll.may_refine & refinements.within(time_left_ns // 2)).any()
        may_concede = council.may_concede(self.case, self.voting)
        actions, bids = council.allot(poll.scores, self.voting, poll.may_refine, may_concede, last)
        self.rounds.append(Round(poll.voting, poll.vote, poll.views, bids, actions))
        if (leaving := actions == Action.CONCEDE).any():
            self.voting = self.voting & ~np.tile(leaving, 2)
            self._vote_again()

        effects: list[Effect] = []
        for source in np.flatnonzero(actions == Action.REFINE).tolist():
            stamp_ns = int(self.case.stamps[source])
            self.untried[source] = False
            if not (request := refinements.paid_for(source, stamp_ns)):
                request = refinements.ask(source, stamp_ns, now_ns, self._due_ns)
                self.asked.append(source)
                effects.append(AskRefinement(council.names[source], stamp_ns, self._due_ns))
            self.pending.append(request)
            self._changed = True
        # A refinement that is overdue may still join, but the next round does not wait for it.
        expected_ns = max((refinements.latency_ns[r.source] for r in self.pending), default=0)
        self._round_ends_ns = min(
            now_ns + max(time_left_ns // 2, int(2 * expected_ns)), self._due_ns
        )
        return effects
