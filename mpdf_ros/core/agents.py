"""An arbiter's agents: the model, policy and budget that they share, and their rules.

Cases and masks here are those of a batch, with a first axis over its `K` subjects.
"""

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.budget import FOR_SCENES, Budget
from mpdf_ros.core.case import Case
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.model import Model
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.core.refinements import Refinements
from mpdf_ros.core.track_record import TrackRecord
from mpdf_ros.core.views import FEATURES, Policy, planning_features, present_features

LIKELY, SURE_IF_AGREED, CERTAIN = 0.8, 0.98, 0.998
LATE_VETO = 0.5
SUSPECT, FAILING = 0.15, 0.5
"""Above these suspicions a source may concede, and counts as failing."""


class Agents:
    def __init__(self, config: Config, policy: Policy, existence: bool = False) -> None:
        """With `existence`, the question is what is there, and the last label means nothing."""
        count, sources = len(config.sources), config.sources.values()
        self.names = tuple(config.sources)
        self.remote = [i for i, source in enumerate(sources) if source.remote]
        self.on_call = config.on_call
        self.safe = config.safe_index
        self.settings = config.deliberation
        self.policy = policy
        self.costs = Costs(config)
        self.model = Model(config, existence)
        self.track = TrackRecord(count, len(config.labels))
        self.refinements = Refinements(config)
        self.budget = Budget(self.settings, config.prices, FOR_SCENES if existence else 1)
        self._least_reach = [LATE_VETO * source.veto for source in sources]
        self._warns = np.array(Ranking(config).ranks) > 0
        self._leave_one_out = ~np.tile(np.eye(count + 1, count, -1, dtype=bool), 2)

    def votes(self, cases: Case, voting: Flags, rows: slice) -> Floats:
        """Some rows of (K, 1 + N, C): the vote, then the vote without each agent."""
        return self.model.vote(cases, self._leave_one_out[rows] & voting[:, None])

    def views(
        self,
        cases: Case,
        voting: Flags,
        votes: Floats,
        without: Floats,
        reach: Floats,
        keys: list[str],
    ) -> Floats:
        """(K, N, F). `keys` names the subjects, where a refinement speaks of them."""
        stakes = self.costs.stakes(votes), self.costs.stakes(without)
        now = present_features(cases, voting, *stakes, reach > 0, self.model, self.track)
        ahead = planning_features(
            cases,
            voting,
            stakes[0],
            reach,
            keys,
            self.model,
            self.track,
            self.refinements,
            self.budget,
        )
        views = np.empty((len(FEATURES), *reach.shape))
        for place, column in enumerate((*now, *ahead)):
            views[place] = column
        return views.transpose(1, 2, 0)

    def contested(self, cases: Case, voting: Flags, votes: Floats) -> list[int]:
        """The cases that are worth a round.

        One is not if no source is failing, and either the vote is certain, or all agree and the
        vote or each of them is sure. Nor is one with no opinion, or a stop that no refinement may
        lift.
        """
        stakes, found = self.costs.stakes(votes), []
        failing = (self.model.suspicion > FAILING).nonzero()[0].tolist()
        rows = zip(stakes.argmax(1).tolist(), stakes.tolist(), voting.tolist(), strict=True)
        for place, (lead, vote, voters) in enumerate(rows):
            if any(voters) and (
                self.policy.eager
                or any(voters[source] for source in failing)
                or not self._is_settled(cases, place, voters, votes[place], lead, vote[lead])
            ):
                found.append(place)
        return found

    @property
    def has_suspects(self) -> bool:
        return self.settings.concede and max(self.model.suspicion.tolist()) > SUSPECT

    def may_concede(self, cases: Case, voting: Flags) -> Flags:
        """(K, N) Disagreement alone is no ground: it takes some sign that the source has changed.

        A warning, first or refined, is never withdrawn.
        """
        count = len(self.names)
        if not self.has_suspects:
            return np.zeros((len(voting), count), bool)
        warned = cases.heard & self._warns[cases.opinions.argmax(2)]
        able = voting[:, :count] & (self.model.suspicion > SUSPECT)
        able &= ~(warned[:, :count] | warned[:, count:])
        return able

    def reach(self, sources: list[int], time_left_ns: int) -> Floats:
        """(N,) How much of each one's refinement would count: 1 in time, and 0 if it is not asked.

        A late one counts as far as the world persists, or for its warning if it has a veto. A
        collection run asks whoever is free.
        """
        reach, collects = np.zeros(len(self.names)), self.policy.eager and self.budget.share >= 1
        for source in sources if self.budget.share else ():
            refiner = self.refinements.of[source]
            if not refiner.is_free or (refiner.is_resting and not collects):
                continue
            if collects or refiner.latency_ns < time_left_ns:
                reach[source] = 1
            elif refiner.lag >= 1 and not refiner.next_frame:
                reach[source] = max(self.model.carried(refiner.lag), self._least_reach[source])
        return reach

    def buy(self, bids: Floats, able: list[int], last: bool) -> list[int]:
        """Pay for the refinements of those who bid most for their price."""
        count = len(self.names)
        most = count if last or not self.policy.stepwise else max(count // 4, 1)
        return self.budget.grant(bids.tolist(), able, most)

    def _is_settled(
        self, cases: Case, place: int, voters: list[bool], vote: Floats, lead: int, sure: float
    ) -> bool:
        if sure >= CERTAIN or (
            lead == self.safe and self.model.trust == 0 and self.costs.choose(vote) == lead
        ):
            return True
        if sure < LIKELY or set(cases.opinions[place, voters].argmax(1).tolist()) != {lead}:
            return False
        return sure >= SURE_IF_AGREED or bool(
            self.model.worth(cases[place])[voters].min() >= SURE_IF_AGREED
        )
