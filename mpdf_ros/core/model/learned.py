"""The default vote, from its parts.

opinions ─┬─ pool (untaught) ──────┬─ blend by trust ─ caution ─ memory ─ probabilities
          └─ precedents ─ taught ──┘
"""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Learned, prefixed
from mpdf_ros.core.case import Grade
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.model.caution import Caution
from mpdf_ros.core.model.constants import FAMILIARITY_EVERY, FORESEEN, LONGEST_DELAY
from mpdf_ros.core.model.memory import Memory
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.core.model.stretch import Stretch
from mpdf_ros.core.model.taught import TaughtVote
from mpdf_ros.core.model.trust import Trust
from mpdf_ros.kernels.voting import softmax


@dataclass(eq=False)
class Lesson:
    """A decided case."""

    serial: int
    age: int
    """How many instants have been decided since."""
    opinions: Floats
    voting: Flags
    last_vote: Floats | None
    vote: Floats


class LearnedVote:
    def __init__(self, config: Config) -> None:
        sources, labels = len(config.sources), len(config.labels)
        self._trust = Trust(labels)
        self._memory = Memory()
        self._sources = sources
        self._safe = config.safe_index
        self._pool = Pool(config)
        self._taught = TaughtVote(sources, labels)
        self._caution = None if self._safe is None else Caution(self._safe, Costs(config))
        self._stages = np.arange(2 * sources) < np.array([[sources], [2 * sources]])
        """The first opinions, and all."""

    @property
    def trusted(self) -> float:
        return self._trust.overall

    def vote(
        self, opinions: Floats, masks: Flags, last_vote: Floats | None, persistence: float
    ) -> Floats:
        """(K, M, C) from (K, 2N, C) opinions, (K, M, 2N) masks and the (K, C) last votes."""
        own, shares = self._pool.evidence(opinions), self._pool.shares(masks)
        if not self._trust.taught:
            present = softmax(shares @ own)
        else:
            logits = self._taught.logits(self._taught.evidence(opinions, own, shares))
            present = self._trust.blend(shares @ own, logits)
            if self._caution:
                present = self._caution.bound(present, softmax(shares @ own))
        if last_vote is None or not persistence:
            return present
        remembered = self._memory.recall(present, last_vote, persistence, self._trust.overall)
        return self._caution.no_later(remembered, present) if self._caution else remembered

    def observe(self, opinions: Floats, voting: Flags, serial: int) -> None:
        """Take in a decided case."""
        if serial % FAMILIARITY_EVERY == 0 and self._trust.taught:
            first = self._stages[0] & voting
            masks = (first if first.any() else voting)[None, None]
            nearest = self._taught.precedents.support(opinions[None], masks).nearest
            self._trust.age(FAMILIARITY_EVERY, 1 - nearest.item())

    def take_stock(self, stretch: Stretch, standing: Floats) -> None:
        self._pool.standing[: self._sources] = standing
        if self._pool.misses:
            self._pool.misses.observe(stretch)

    def learn(self, lesson: Lesson, grade: Grade, persistence: float) -> None:
        if grade.tells_apart:
            if self._is_news(lesson, grade):
                self._compare(lesson, grade, persistence)
            if grade.truth is not None:
                if not grade.selective:
                    # A long stay on one label is one sighting, or the vote would parrot it.
                    self._taught.count(grade.truth, 1 - persistence)
                self._taught.precedents.add(
                    lesson.opinions, lesson.voting, grade.truth, lesson.serial
                )
        # An outcome that could have said nothing else does not show what tells labels apart.
        elif self._pool.misses and grade.truth == self._safe != lesson.vote.argmax():
            self._pool.misses.learn(lesson.opinions[: self._sources], grade.fresh[: self._sources])

    def arrays(self) -> dict[str, Learned]:
        return {
            "standing": Learned(self._pool.standing[: self._sources], ("source",)),
            **prefixed("taught", self._taught.arrays()),
            **prefixed("trust", self._trust.arrays()),
            **prefixed("memory", self._memory.arrays()),
            **prefixed("caution", self._caution.arrays() if self._caution else {}),
            **prefixed("misses", self._pool.misses.arrays() if self._pool.misses else {}),
        }

    def _is_news(self, lesson: Lesson, grade: Grade) -> bool:
        """An outcome that a taught vote was sure of hardly moves its weights."""
        if grade.truth in (None, self._safe) or lesson.serial % FAMILIARITY_EVERY == 0:
            return True
        return min(lesson.vote.item(grade.truth or 0), self.trusted) < FORESEEN

    def _compare(self, lesson: Lesson, grade: Grade, persistence: float) -> None:
        """Fit p(possible | reportable), which is the same however selective the outcome is.

        It is fitted to the vote before any refining and, if there was some, after it.
        """
        voters, masks = lesson.voting.tolist(), lesson.voting[None]
        if any(voters[self._sources :]) and any(voters[: self._sources]):
            masks = self._stages & masks
        # Cases graded since this one was decided are its close neighbours, and would give it away.
        unseen = self._taught.precedents.within(lesson.serial, min(lesson.age, LONGEST_DELAY))
        opinions = lesson.opinions[None]
        own, shares = self._pool.evidence(opinions), self._pool.shares(masks[None])
        evidence = self._taught.evidence(opinions, own, shares, unseen)
        (logits,) = self._taught.logits(evidence)
        predicted, target = softmax(
            np.where([[grade.reportable], [grade.possible]], logits, -np.inf)
        )
        self._taught.learn(evidence, predicted, target)
        self._trust.renew(grade.reportable, 1 - evidence.nearest.item(0))
        if (truth := grade.truth) is None:
            return
        remembered = lesson.last_vote is not None and persistence and not grade.selective
        if self._caution or remembered:
            (pooled,) = shares @ own
            present = self._trust.blend(pooled, logits)
            if self._caution:
                self._caution.learn(present, softmax(pooled), truth, lesson.serial)
            if remembered and lesson.last_vote is not None:
                self._memory.learn(present[-1], lesson.last_vote, persistence, target[-1])
