"""The one door to calibration, the votes, memory and health."""

from dataclasses import dataclass, field, replace

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Integers, Learned, prefixed
from mpdf_ros.core.case import Case, Grade
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.model import existence
from mpdf_ros.core.model.constants import (
    FOLLOWED_FOR,
    MOST_GRADED,
    MOST_VERIFIED,
    SAME_STRETCH,
    SCALE_RATE,
    THE_SAME,
    TIMID,
    TRACKED,
    VERIFIED_BY,
    VERIFIED_TRUST,
    WINDOW,
)
from mpdf_ros.core.model.drift import Drift
from mpdf_ros.core.model.health import Health, Monitor
from mpdf_ros.core.model.learned import LearnedVote, Lesson, Setting
from mpdf_ros.core.model.margin import Margin
from mpdf_ros.core.model.ordered import OrderedVote
from mpdf_ros.core.model.persistence import Persistence
from mpdf_ros.core.model.simple import SimpleVote
from mpdf_ros.core.model.window import stack
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.core.record import Record

_CONTRADICTED = "outcomes contradict what it was taught; run 'mpdf teach' on a new recording"


@dataclass
class Recent:
    """What the model has taken in, and not yet taken stock of."""

    stamps: tuple[int, ...]
    """Of the case before `cases`."""
    serial: int = 0
    """A count of the instants."""
    followed: str = ""
    """Health and persistence compare each case with the last, so they watch one subject."""
    followed_at: int = 0
    outcome: tuple[int, int] = (-1, 0)
    """The truth of the last graded case, and its serial number."""
    cases: list[Case] = field(default_factory=list)
    graded: list[tuple[Floats, int, Flags]] = field(default_factory=list)
    """The opinions, the truth and the fresh channels of each graded case."""


class Model:
    def __init__(self, config: Config, existence: bool = False) -> None:
        """With `existence`, the question is what is there, and the last label means nothing."""
        self._sources = len(config.sources)
        self.recent = Recent((-1,) * self._sources)
        self._existence, self._has_memory = existence, config.vote.memory and not existence
        self._is_tracked = config.vote.memory and existence
        """Objects have their tracks for a memory."""
        self._margin = Margin(2 * self._sources)
        self._monitor = Monitor(config, in_sequence=not existence)
        self._persistence = Persistence(self._sources, len(config.labels), config.on_call)
        self.drift = Drift(self._sources)
        self.stretches = np.zeros(1)
        """How many separate stretches have had an answer or an outcome, up to a few dozen."""
        self._log_powers = np.zeros((2 * self._sources, 1))
        self._setting: Setting | None = None
        method = config.vote.method
        ranking, self._costs = Ranking(config), Costs(config)
        self._ranks, self._has_warnings = np.array(ranking.ranks), ranking.safe is not None
        self._vote: LearnedVote | OrderedVote | SimpleVote
        if method == "learned":
            self._vote = OrderedVote(config) if ranking.order else LearnedVote(config)
        else:
            self._vote = SimpleVote(method, list(config.sources))
        sources = config.sources.values()
        self._one_sided = np.array([source.one_sided for source in sources])
        self._next_frame = np.array([bool(s.refine and s.refine.next_frame) for s in sources])

    def vote(self, case: Case, masks: Flags) -> Floats:
        """(..., M, C) probabilities, a row for each of (..., M, 2N) masks of heard channels."""
        if masks.ndim == 2:
            return np.asarray(self.vote(case[None], masks[None])[0])
        if not self._existence:
            return self._vote_on(case, masks)
        shown, orders = existence.swap(case.opinions)
        votes = self._vote_on(replace(case, opinions=shown), masks)
        return existence.restore(votes, masks, shown, orders, self.trust)

    def worth(self, case: Case) -> Floats:
        """(..., 2N) The calibrated confidence of each channel; 0 where it is unheard."""
        return self._margin.worth(case.opinions)

    def factors(self) -> Floats:
        """A copy of MARGIN's."""
        return self._margin.factors.copy()

    def observe(self, records: list[Record]) -> int:
        """Take in the decided cases of one batch. Gives the serial number of their instant."""
        for record in records if self._existence else self._followed(records):
            case = self._shown(record)[0]
            self.recent.serial += 1
            if not isinstance(self._vote, SimpleVote):
                self._vote.observe()
            self.recent.cases.append(case)
            if len(self.recent.cases) == WINDOW:
                self._take_stock()
        return self.recent.serial

    def learn(self, record: Record, serial: int, grade: Grade) -> float:
        """Take in what an outcome says of an observed case. Gives the stretches that it counts for.

        One that repeats the last outcome counts only by the time between the two.
        """
        told, told_at = self.recent.outcome
        stretches = min(abs(serial - told_at) / SAME_STRETCH, 1) if grade.truth == told else 1
        stretches = 1 if self._existence else stretches
        self.recent.outcome = -1 if grade.truth is None else grade.truth, serial
        case, order = self._shown(record)
        vote = record.vote
        if order is not None:
            vote, grade = vote[order], replace(grade, possible=grade.possible[order])
        if not isinstance(self._vote, SimpleVote) and any(grade.fresh.tolist()):
            (voting,) = self._monitor.unmuted(case.opinions, record.voting[None])
            age = self.recent.serial - serial
            lesson = Lesson(serial, age, stretches, case.opinions, voting, case.last_vote, vote)
            self._vote.learn(lesson, grade, self.setting)
        if grade.truth is None or grade.selective:
            return stretches
        self._margin.grade(case.opinions, grade.truth, grade.fresh)
        self.recent.graded.append((case.opinions, grade.truth, grade.fresh))
        del self.recent.graded[:-MOST_GRADED]
        self.stretches[0] = min(self.stretches.item() + stretches, MOST_VERIFIED)
        return stretches

    def health(self) -> tuple[Health, ...]:
        found = list(self._monitor.health())
        contradicted = not isinstance(self._vote, SimpleVote) and self._vote.contradicted
        for source, health in enumerate(found):
            if health.state == "ok" and (self.drift.changed[source] or contradicted):
                reason = _CONTRADICTED if contradicted else self.drift.reason(source)
                found[source] = Health("changed", reason)
        return tuple(found)

    @property
    def votes(self) -> list[LearnedVote]:
        """The learned ones: one, or one for each step of an order."""
        if isinstance(self._vote, OrderedVote):
            return self._vote.cuts
        return [] if isinstance(self._vote, SimpleVote) else [self._vote]

    @property
    def setting(self) -> Setting:
        if self._setting is None:
            powers = np.exp(self._log_powers) if self._log_powers.max() > 0.01 else None
            found = self._persistence.value, self._persistence.stay
            self._setting = Setting(*found, self.drift.unchanged, powers)
        return self._setting

    @property
    def suspicion(self) -> Floats:
        """(N,) How likely it is that withdrawing each source helps. Above 0.5 it is failing."""
        return self._monitor.suspicion

    @property
    def trust(self) -> float:
        """How far what outcomes taught has taken over from the untaught vote, from 0 to 1."""
        return 1.0 if isinstance(self._vote, SimpleVote) else self._vote.trusted

    @property
    def verified(self) -> bool:
        """Whether answers or outcomes back the confidence, and the sources are as they were."""
        backed = self.stretches.item() >= VERIFIED_BY and self.trust > VERIFIED_TRUST
        return backed and (self._existence or self.drift.confirmed)

    @property
    def remembers(self) -> bool:
        """Whether a subject's last vote counts in its next."""
        learned = not isinstance(self._vote, SimpleVote)
        return learned and self._has_memory and self.setting.stay > 0

    def carried(self, cases: float) -> float:
        """How much of what was true so many cases ago still is, as far as memory goes."""
        if self._is_tracked:
            return float(TRACKED**cases)
        return self._persistence.carried(cases) if self.remembers else 0.0

    def arrays(self) -> dict[str, Learned]:
        self._setting = None  # the caller may write into them
        arrays = {
            "outcomes": Learned(self.stretches, ("other",)),
            "scales": Learned(self._log_powers, ("channel", "other")),
            **prefixed("drift", self.drift.arrays()),
            **prefixed("margin", self._margin.arrays()),
            **prefixed("persistence", self._persistence.arrays()),
            **prefixed("health", self._monitor.arrays()),
            **prefixed("vote", {} if isinstance(self._vote, SimpleVote) else self._vote.arrays()),
        }
        if self._existence:  # no place stands for any one label, so none is matched by name
            return {name: array.without_labels() for name, array in arrays.items()}
        return arrays

    def _vote_on(self, cases: Case, masks: Flags) -> Floats:
        vote, opinions, last = self._vote, cases.opinions, cases.last_vote
        if isinstance(vote, SimpleVote):
            return vote.vote(opinions, self.worth(cases), masks)
        masks, now = self._monitor.unmuted(opinions, masks), self.setting
        if not (self._has_warnings and masks[..., self._sources :].any()):
            return vote.vote(opinions, masks, last, now)
        votes = [vote.vote(opinions, masks & m, last, now) for m in self._counted(cases)]
        raised, lowered = (self._ranks[self._costs.choose_each(v)] for v in votes)
        return np.where((lowered > raised)[..., None], votes[1], votes[0])

    def _counted(self, cases: Case) -> tuple[Flags, Flags]:
        """(K, 1, 2N) The channels that can raise a warning, and those that can silence one.

        A next frame that says the same again does neither. To silence one, it takes outcomes that
        show a refinement to know better, from a source that is not one-sided and says more.
        """
        first, refined = np.split(cases.opinions[:, None], 2, 2)
        agrees = first.argmax(3) == refined.argmax(3)
        near = agrees & (np.abs(first - refined).max(3) < THE_SAME)
        news = ~(self._next_frame & near)
        evidence = ~(near | (self._next_frame & agrees) | self._one_sided) & self.verified
        firsts = np.ones_like(agrees)
        return np.concatenate([firsts, news], 2), np.concatenate([firsts, evidence], 2)

    def _shown(self, record: Record) -> tuple[Case, Integers | None]:
        """The case as the model's parts see it, and the order of its labels if that is another."""
        if not self._existence:
            return record.case, None
        (opinions,), (order,) = existence.swap(record.case.opinions[None])
        # No two subjects share an opinion, so none is taken for held.
        stamps = (self.recent.serial,) * self._sources
        return Case(record.case.stamp_ns, opinions, record.case.heard, stamps), order

    def _followed(self, records: list[Record]) -> list[Record]:
        """It turns to another subject once the followed one has been away for a while."""
        recent = self.recent
        if found := [record for record in records if record.decision.subject == recent.followed]:
            recent.followed_at = records[0].case.stamp_ns
        elif abs(records[0].case.stamp_ns - recent.followed_at) > FOLLOWED_FOR:
            found, recent.followed, recent.cases = records[:1], records[0].decision.subject, []
            recent.followed_at = records[0].case.stamp_ns
        return found

    def _take_stock(self) -> None:
        recent = self.recent
        window, graded = stack(recent.cases, recent.stamps), recent.graded
        recent.stamps, recent.cases, recent.graded = recent.cases[-1].stamps, [], []
        self._persistence.observe(window, self._monitor.sound)
        self._monitor.observe(window, graded, self._persistence.value)
        if not isinstance(self._vote, SimpleVote):
            self._vote.take_stock(window, self._monitor.standing, recent.serial, self.setting)
        if not self._existence:
            self.drift.observe(window, bool(graded))
        if graded:
            timidity = self._margin.timidity(window.opinions.shape[2])[:, None]
            wanted = np.log(np.where(timidity > TIMID, timidity, 1))
            self._log_powers += SCALE_RATE * (wanted - self._log_powers)
        self._setting = None
