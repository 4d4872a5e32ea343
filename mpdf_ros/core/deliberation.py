"""Settling a batch of cases: rounds of persist, refine and concede, by one deadline.

    vote ─ settled? ─ no → ask the agents → allot actions → wait for refinements ─┐
      ↑                                                                           │
      └───────────────────────────────────────────────────────────────────────────┘

It ends when a round changes nothing, or rounds or time run out. No answer means persist. An agent
concedes case by case, and then stays out. It refines at most once, for all cases together.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mpdf_ros.core.agents import SURE_IF_AGREED, Agents
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.batch import Associate, Batch
from mpdf_ros.core.budget import ANY_PRICE
from mpdf_ros.core.case import Case
from mpdf_ros.core.effects import AskAgent, AskRefinement, Decision, Effect
from mpdf_ros.core.record import Action, Record, Round
from mpdf_ros.core.refinements import Request
from mpdf_ros.core.subject import MOST_SUBJECTS, Subject
from mpdf_ros.core.views import FEATURES

_PERSIST, _REFINE, _CONCEDE = map(int, Action)  # numpy is slow to index by an enum


@dataclass(eq=False)
class _Poll:
    """One round. `voting` and `votes` are of all cases, and the other arrays of the contested."""

    voting: Flags
    votes: Floats
    contested: list[int]
    """The least sure comes first."""
    views: Floats
    scores: Floats
    able: list[int]
    may_refine: Flags
    may_concede: Flags
    awaited: set[int]
    """The remote agents that have not answered."""
    refining: list[int] = field(default_factory=list)
    leaving: Flags | None = None


class Deliberation:
    def __init__(
        self,
        agents: Agents,
        subjects: list[Subject],
        gathered: Case,
        due_ns: int,
        associate: Associate | None = None,
    ) -> None:
        self.subjects, self.gathered = subjects, gathered
        self.batch: Batch | None = None
        """What was found in the gathered case. Without it, the gathered cases are the `cases`."""
        self.conceded: dict[int, list[int]] = {}
        """The agents that have left each case."""
        self.asked: list[int] = []
        self.done = False
        self.wake_ns = self.due_ns = due_ns
        self._agents, self._associate = agents, associate
        self._rounds: list[_Poll] = []
        self._poll: _Poll | None = None
        self._round_ends_ns = 0
        self.speakers: list[bool] = [any(c) for c in zip(*gathered.heard.tolist(), strict=True)]
        self.offers = [
            source
            for source in agents.refinements.offering
            if self.speakers[source] or (source in agents.on_call and any(self.speakers))
        ]
        """The sources that have something to refine."""
        paid = [agents.refinements.paid_for(i, gathered.stamps[i]) for i in self.offers]
        self.pending: list[Request] = [request for request in paid if request]
        self._untried = [i for i, request in zip(self.offers, paid, strict=True) if not request]
        if self.pending:
            self._collect()
        self._associate_and_vote()
        self.first_votes = self.votes

    def answer(self, source: int, round_number: int, scores: Floats) -> None:
        """A remote agent is asked about the least sure case, and persists in the others."""
        if self._poll and round_number == len(self._rounds) and source in self._poll.awaited:
            self._poll.awaited.remove(source)
            self._poll.scores[0, source] = scores

    def advance(self, now_ns: int, is_urgent: Callable[["Deliberation"], bool]) -> list[Effect]:
        """Go on as far as is possible now. It ends at once if its answers are urgent."""
        effects: list[Effect] = []
        while not self.done:
            for request in self.pending:
                self._agents.refinements.expire(request, now_ns)
            self.take_refinements()
            if now_ns >= self.due_ns or not self._has_work() or is_urgent(self):
                self.done = True
            elif now_ns < self._round_ends_ns and (
                self._poll.awaited if self._poll else self._awaited
            ):
                self.wake_ns = self._round_ends_ns
                break
            elif self._poll:
                effects += self._act(self._poll, now_ns)
            elif not (contested := self._contested()) and not self._has_prospects():
                self.done = True
            elif poll := self._begin_round(contested, now_ns):
                effects += self._ask_agents(poll)
            elif awaited := self._awaited:
                self.wake_ns = min(self.due_ns, *(request.until_ns for request in awaited))
                break
            else:
                self.done = True
        return effects

    def take_refinements(self) -> None:
        if self.pending and self._collect():
            self._associate_and_vote()

    def conceded_in(self, place: int) -> list[int]:
        """The agents that left the case of this subject, or any that was found in it."""
        cases = self.conceded.values() if self.batch else [self.conceded.get(place, [])]
        return sorted({source for sources in cases for source in sources})

    def rounds_of(self, place: int) -> int:
        return sum([place in poll.contested or self.batch is not None for poll in self._rounds])

    def records(self, decisions: dict[int, Decision]) -> list[Record]:
        """By their places. Unless they are a `batch`, it takes the decisions on all cases."""
        cases, voting, votes = self.cases, self.voting, self.votes
        factors = self._agents.model.factors()
        without = self._without(np.array(list(decisions))) if self.batch else self._rows[:, 1:]
        return [
            Record(cases[k], self._history(k), voting[k], decision, votes[k], factors, without[row])
            for row, (k, decision) in enumerate(decisions.items())
        ]

    def whole_record(self, decision: Decision) -> Record:
        """Of the case that the batch was found in. No agent has any credit for that."""
        case = self.gathered[0]
        without = self.answers.repeat(len(case.stamps), 0)
        factors = np.ones((len(case.heard), 1))
        return Record(case, (), case.heard, decision, self.answers[0], factors, without)

    @property
    def _awaited(self) -> list[Request]:
        return [request for request in self.pending if request.is_awaited]

    def _without(self, places: Integers) -> Floats:
        """The vote without each agent, on these cases."""
        if self.batch:
            return self._agents.votes(self.cases[places], self.voting[places], slice(1, None))
        return self._rows[places, 1:]

    def _collect(self) -> bool:
        """Put the refinements that have come into the cases, and say if there were any."""
        arrived = [request for request in self.pending if request.look]
        nothing = np.zeros(self.gathered.opinions.shape[2])
        for request in arrived:
            said = np.array([(request.look or {}).get(s.key, nothing) for s in self.subjects])
            channel = len(self.gathered.stamps) + request.source
            self.gathered = self.gathered.with_opinion(channel, said)
        self.pending = [r for r in self.pending if r.look is None]
        return bool(arrived)

    def _associate_and_vote(self) -> None:
        if self._associate:
            self.batch = self._associate(self.gathered[0], self.batch)
        self.cases = self.batch.cases if self.batch else self.gathered
        self._vote()

    def _vote(self) -> None:
        self.voting = self.cases.heard.copy() if self.conceded else self.cases.heard
        for place, sources in self.conceded.items():
            self.voting[place].reshape(2, -1)[:, sources] = False
        # One call is quicker than two, but most of what association finds never needs the rest.
        self._rows = self._agents.votes(self.cases, self.voting, slice(1 if self.batch else None))
        self.votes = self._rows[:, 0]
        """(K, C) Of the `cases`."""
        self.answers = self.batch.reduce(self.votes) if self.batch else self.votes
        """The vote on each of the `subjects`."""
        self._changed = True
        """Whether there is news since the agents last looked, which is worth another round."""

    def _has_work(self) -> bool:
        may_buy = self._untried and self._agents.budget.share > 0
        return bool(self._poll or self._awaited or may_buy or self._agents.has_suspects)

    def _has_prospects(self) -> bool:
        """Whether a refinement could find subjects of which there is no sign yet."""
        if not self.batch:
            return False
        promising = (self.batch.extra_bids[self._untried] > 1 - SURE_IF_AGREED).any()
        return bool(self._awaited or promising or self._agents.policy.eager)

    def _contested(self) -> list[int]:
        places = self._agents.contested(self.cases, self.voting, self.votes)
        if self.batch:
            places = [place for place in places if self.batch.stakes[place]]
        if len(places) > 1:
            places.sort(key=self.votes.max(1).item)
        return places[:MOST_SUBJECTS]

    def _begin_round(self, contested: list[int], now_ns: int) -> _Poll | None:
        """None if there is no news, no round left, or nothing that an agent could do."""
        agents, time_left_ns = self._agents, self.due_ns - now_ns
        if not self._changed or len(self._rounds) >= agents.settings.rounds:
            return None
        self._changed = False
        reach = agents.reach(self._untried, time_left_ns)
        able = reach.nonzero()[0].tolist()
        may_concede = agents.may_concede(self.cases, self.voting)
        may_refine = np.zeros(may_concede.shape, bool)
        may_refine[:, able] = True
        for place, sources in self.conceded.items():
            may_refine[place, sources] = False
        if self.batch:
            may_concede &= self.batch.may_concede
            may_refine &= self.batch.may_refine
        has_choice = [any(row) for row in (may_refine | may_concede).tolist()]
        contested = [place for place in contested if has_choice[place]]
        if not (contested or (able and self.batch)):
            return None
        places = np.array(contested, np.int64)
        views, scores = self._consult(places, may_refine[places] * reach)
        present = self.voting[:, : len(agents.names)] | may_refine
        remote = {i for i in agents.remote if contested and present[contested[0], i]}
        choices = able, may_refine[places], may_concede[places]
        self._poll = _Poll(self.voting, self.votes, contested, views, scores, *choices, remote)
        self._round_ends_ns = now_ns + time_left_ns // 4
        return self._poll

    def _consult(self, places: Integers, reach: Floats) -> tuple[Floats, Floats]:
        """What the agents see of these cases, and the scores of those in this process."""
        agents = self._agents
        if not len(places):
            return np.zeros((*reach.shape, len(FEATURES))), np.zeros((*reach.shape, 3))
        cases, voting = self.cases[places], self.voting[places]
        keys = [] if self.batch else [self.subjects[place].key for place in places.tolist()]
        views = agents.views(cases, voting, self.votes[places], self._without(places), reach, keys)
        scores = agents.policy.scores(views)
        for source in agents.remote:
            scores[:, source] = 0
        return views, scores

    def _ask_agents(self, poll: _Poll) -> list[Effect]:
        names, stamp_ns, number = self._agents.names, self.cases.stamp_ns, len(self._rounds)
        return [
            AskAgent(names[i], stamp_ns, number, poll.views[0], i) for i in sorted(poll.awaited)
        ]

    def _act(self, poll: _Poll, now_ns: int) -> list[Effect]:
        """Turn what the agents want into what they do."""
        agents, time_left_ns = self._agents, self.due_ns - now_ns
        refinements, self._poll = agents.refinements, None
        self._rounds.append(poll)
        bids = np.maximum(poll.scores[..., _REFINE] - poll.scores[..., _PERSIST], 0)
        bids *= poll.may_refine
        leaving = self._leaving(poll, bids) if poll.may_concede.any() else None
        if batch := self.batch:
            total = (batch.stakes[poll.contested] @ bids + batch.extra_bids) * batch.urgency
            total += ANY_PRICE * agents.policy.eager
        else:
            total = bids.sum(0)
        last = len(self._rounds) == agents.settings.rounds
        prompt = refinements.within(poll.able, time_left_ns)
        last |= bool(prompt) and not refinements.within(prompt, time_left_ns // 2)
        poll.refining = sorted(agents.buy(total, poll.able, last))
        if leaving is not None:
            self._concede(poll, leaving)

        effects: list[Effect] = []
        for source in poll.refining:
            stamp_ns = self.gathered.stamps[source]
            self._untried.remove(source)
            if not (request := refinements.paid_for(source, stamp_ns)):
                request = refinements.ask(source, stamp_ns, now_ns, self.due_ns)
                self.asked.append(source)
                effects.append(AskRefinement(agents.names[source], stamp_ns, self.due_ns))
            self.pending.append(request)
            self._changed |= request.is_awaited
        # A refinement that is overdue may still join, but the next round does not wait for it.
        expected_ns = max((refinements.of[r.source].latency_ns for r in self._awaited), default=0)
        waits_ns = max(time_left_ns // 2, int(2 * expected_ns))
        self._round_ends_ns = min(now_ns + waits_ns, self.due_ns)
        return effects

    def _leaving(self, poll: _Poll, bids: Floats) -> Flags:
        """Who would concede. Those who gain more by that than by refining take back their bids."""
        relief = poll.scores[..., _CONCEDE] - poll.scores[..., _PERSIST]
        leaving: Flags = poll.may_concede & (relief > 0)
        bids[leaving & (relief >= bids)] = 0
        staying = poll.voting[poll.contested, : bids.shape[1]] & ~leaving
        rows = np.flatnonzero(~staying.any(1))  # the last opinion stays
        leaving[rows, np.where(leaving, relief, np.inf)[rows].argmin(1)] = False
        return leaving

    def _concede(self, poll: _Poll, leaving: Flags) -> None:
        leaving[:, poll.refining] = False
        poll.leaving = leaving
        for row, source in np.argwhere(leaving).tolist():
            self.conceded.setdefault(poll.contested[row], []).append(source)
        if leaving.any():
            self._vote()

    def _history(self, place: int) -> tuple[Round, ...]:
        """A refinement counts as a case's own, even if it was asked for another's sake."""
        count, rounds = len(self._agents.names), []
        for poll in self._rounds:
            actions = np.zeros(count, np.int64)
            if place in poll.contested:
                row = poll.contested.index(place)
                views, scores = poll.views[row], poll.scores[row]
                if poll.leaving is not None:
                    actions[poll.leaving[row]] = _CONCEDE
            elif poll.refining and place < len(poll.votes):
                views, scores = np.zeros((count, len(FEATURES))), np.zeros((count, len(Action)))
            else:
                continue
            actions[poll.refining] = _REFINE
            bids = scores[:, _REFINE] - scores[:, _PERSIST]
            rounds.append(Round(poll.voting[place], poll.votes[place], views, bids, actions))
        return tuple(rounds)
