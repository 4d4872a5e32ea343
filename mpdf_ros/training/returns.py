"""What every action of every agent would have earned, in later rounds and in later cases.

Each action is played on twice, and its return is the mean: once with nothing else bought, and once
with all that was really bought afterwards. A policy that reacts would earn something in between.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from mpdf_ros.core.agents import Agents
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.case import Case
from mpdf_ros.core.record import Action, Record, Round
from mpdf_ros.core.views import COLUMN

HORIZON = 24
"""The later cases that count."""
UNKNOWN = -1

Looks = Callable[[Case], Floats]
"""(D, N, C) What refining each source of a case might give. All zero where that is unknown."""


@dataclass(frozen=True, eq=False)
class State:
    place: int
    """Of its case, among all."""
    views: Floats
    votes: Floats
    """(N, D, 3, 2, C) The case's vote for each draw, `Action` and way of playing on."""
    said: Integers
    """(N, D, 3) The agent's own label."""
    without: Integers
    """(N,) The group's label without each agent."""
    delays: Integers
    """(N,) In cases."""


class Witness:
    """It notes each decided case, and in hindsight gives the returns of its states."""

    def __init__(self, agents: Agents, looks: Looks, truth: Mapping[int, int]) -> None:
        self.states: list[State] = []
        self._agents, self._looks, self._truth_by_stamp = agents, looks, truth
        self._truth: list[int] = []
        self._present: list[Floats] = []
        """Each case's two votes with no memory, and whether a refinement is in them."""
        self._refined: list[Flags] = []

    def note(self, record: Record) -> None:
        count, case = len(self._agents.names), record.case
        masks = np.array([record.voting & (np.arange(2 * count) < count), record.voting])
        self._truth.append(self._truth_by_stamp.get(case.stamp_ns, UNKNOWN))
        self._present.append(self._agents.model.vote(replace(case, last_vote=None), masks))
        self._refined.append(masks[:, count:].max(1))
        for step in record.rounds if self._truth[-1] != UNKNOWN else ():
            looks = self._looks(case)
            if step.views.any() and looks[0].any(1)[step.views[:, COLUMN["may_refine"]] > 0].all():
                self.states.append(self._state(record, step, looks))

    def returns(self) -> tuple[Floats, Floats]:
        """(S, N, D, 3) The two parts of credit: `team`, in decisions, and `own`."""
        truth = np.array(self._truth + [UNKNOWN] * HORIZON)
        places, views, votes, said, without, delays = (
            np.array([getattr(state, name) for state in self.states])
            for name in ("place", "views", "votes", "said", "without", "delays")
        )
        right = truth[places][:, None, None, None]
        is_late = delays[:, :, None, None] * (np.arange(len(Action)) == Action.REFINE) > 0
        decided = np.where(is_late[..., None, None], votes[:, :, :, :1], votes)
        team = (self._labels(decided) == right[..., None]).mean(4)
        team -= without[..., None, None] == right
        if self._agents.model.remembers:
            later = self._later(places, truth, decided, votes, delays, views[..., COLUMN["reach"]])
            team += (later - later[..., :1]) * (views[..., COLUMN["stay"], None, None] > 0)
        own = (said == right).astype(np.float64)
        return team, own - own[..., :1]

    def _state(self, record: Record, step: Round, looks: Floats) -> State:
        agents, case, count = self._agents, record.case, len(record.without)
        able = step.views[:, COLUMN["may_refine"]] > 0
        # An action that the rules forbid comes to the same as persisting.
        leaves = agents.may_concede(case[None], step.voting[None])[0]
        leaves &= step.voting[:count].sum() > 1
        own = np.tile(np.eye(count, dtype=bool), 2)[:, None]
        second = own & np.concatenate([able & False, able])
        persist = np.where(own, step.voting, np.array([step.voting, record.voting]))
        masks = np.stack([persist, persist | second, persist & ~(own & leaves[:, None, None])], 1)
        masks = np.concatenate([masks.reshape(-1, 2 * count), step.voting & ~own[:, 0]])

        opinions = case.opinions[None].repeat(len(looks), 0)
        opinions[:, count:][:, able] = looks[:, able]
        last = None if case.last_vote is None else case.last_vote[None].repeat(len(looks), 0)
        cases = replace(case, opinions=opinions, heard=opinions.max(2) > 0, last_vote=last)
        votes = agents.model.vote(cases, masks[None].repeat(len(looks), 0))
        without = self._labels(votes[0, -count:])
        votes = votes[:, :-count].reshape(len(looks), count, len(Action), 2, -1).swapaxes(0, 1)

        first = case.opinions[np.arange(count) + count * step.voting[count:]].argmax(1)[:, None]
        refined = np.where(able[:, None], looks.argmax(2).T, first)
        conceded = np.where(leaves[:, None], without[:, None], first)
        said = np.stack(np.broadcast_arrays(first, refined, conceded), 2)
        lags = np.array([round(refiner.lag) for refiner in agents.refinements.of])
        delays = lags * (step.views[:, COLUMN["reach"]] < 1) * able
        return State(len(self._truth) - 1, step.views, votes, said, without, delays)

    def _later(
        self,
        places: Integers,
        truth: Integers,
        decided: Floats,
        votes: Floats,
        delays: Integers,
        reach: Floats,
    ) -> Floats:
        """(S, N, D, 3) How many later decisions are right, as memory carries each vote on."""
        model, last, total = self._agents.model, decided, np.zeros(decided.shape[:4])
        present, refined = np.array(self._present), np.array(self._refined)
        reach = reach[..., None, None, None, None]
        news = 1 - reach + reach * (votes + 1e-6) / (decided + 1e-6)
        for ahead in range(1, HORIZON + 1):
            last = np.where((delays == ahead)[..., None, None, None, None], last * news, last)
            last /= last.sum(-1, keepdims=True)
            rows = np.minimum(places + ahead, len(present) - 1)[:, None, None, None]
            last = (
                model.votes[0]
                .memory.recall(
                    np.broadcast_to(present[rows], last.shape).reshape(-1, 1, last.shape[-1]),
                    np.broadcast_to(refined[rows], last.shape[:-1]).reshape(-1, 1),
                    last.reshape(-1, last.shape[-1]),
                    model.setting.stay,
                    trust=0,
                )
                .reshape(last.shape)
            )
            right = truth[places + ahead][:, None, None, None, None]
            total += (self._labels(last) == right).mean(4)
        return total

    def _labels(self, votes: Floats) -> Integers:
        return np.asarray(self._agents.costs.stakes(votes).argmax(-1))
