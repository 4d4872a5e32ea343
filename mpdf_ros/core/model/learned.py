"""The default vote, from its parts.

opinions ─ pool ─ fitted ─┬───────────────────────┬─ blend ─ memory ─ warnings ─ probabilities
                          └─ precedents ─ online ─┘

`mpdf teach` makes the fitted part, and outcomes the online one. With neither, it is the pool.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Learned, prefixed
from mpdf_ros.core.case import Grade
from mpdf_ros.core.model.constants import FIT_EVERY, FORESEEN, LONGEST_DELAY, MOST_LEAD
from mpdf_ros.core.model.fitted import Fitted
from mpdf_ros.core.model.memory import Memory
from mpdf_ros.core.model.online import OnlineVote
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.core.model.trust import Trust
from mpdf_ros.core.model.warnings import Warnings
from mpdf_ros.core.model.window import Window
from mpdf_ros.kernels.voting import blend, softmax

_UNTAUGHT_MEMORY = Memory()


class Setting(NamedTuple):
    """What the rest of the model has found out about the world and the sources."""

    persistence: float
    stay: float
    unchanged: Flags
    """(N,) The sources to which what was fitted still applies."""
    powers: Floats | None
    """(2N, 1) What brings each channel's opinions to a usual scale, if any needs it."""


@dataclass(eq=False)
class Lesson:
    """A decided case."""

    serial: int
    age: int
    """How many instants have been decided since."""
    stretches: float
    """What its outcome counts for: 1, or less if it only repeats a recent one."""
    opinions: Floats
    voting: Flags
    last_vote: Floats | None
    vote: Floats


class LearnedVote:
    def __init__(self, config: Config) -> None:
        sources, labels = len(config.sources), len(config.labels)
        self.pool, self.fitted, self.memory = Pool(config), Fitted(sources, labels), Memory()
        self._safe = config.safe_index
        self.warnings = None if self._safe is None else Warnings(config, self._safe)
        self._trust = Trust(labels)
        self._online = OnlineVote(sources, labels)
        self._sources = sources

    @property
    def trusted(self) -> float:
        """How far answers or outcomes back it."""
        taught = self.fitted.exists and not self.fitted.contradicted
        return 1.0 if taught else self._trust.overall

    @property
    def contradicted(self) -> bool:
        return self.fitted.contradicted and self._trust.overall < 0.5

    def vote(self, opinions: Floats, masks: Flags, last: Floats | None, now: Setting) -> Floats:
        """(K, M, C) from (K, 2N, C) opinions, (K, M, 2N) masks and the (K, C) last votes."""
        own, shares = self.pool.evidence(opinions), self.pool.shares(masks)
        base = self.fitted.evidence(opinions, own, now.unchanged)
        logits = self.fitted.logits(shares, base)
        if self._trust.taught:
            evidence = self._online.evidence(*self._scaled(opinions, own, base, now), masks, shares)
            votes = blend(logits, self._online.logits(evidence), self._trust.each)
        else:
            votes = softmax(logits)
        untaught = [softmax(shares @ own)] if self.warnings else []
        if last is not None and now.stay:
            recalled = masks[..., self._sources :].max(2), last, now.stay
            votes = self.memory.recall(votes, *recalled, self._trust.overall)
            if untaught and (base is not own or self._trust.taught):
                untaught.append(_UNTAUGHT_MEMORY.recall(untaught[0], *recalled, 0))
        return self.warnings.uphold(votes, untaught, opinions) if self.warnings else votes

    def observe(self) -> None:
        """A case has been decided."""
        self._trust.age()

    def take_stock(self, window: Window, standing: Floats, serial: int, now: Setting) -> None:
        precedents, first = self._online.precedents, slice(self._sources)
        said = _raised(window.opinions[::3], None if now.powers is None else now.powers[first])
        if distance := precedents.distance(said, precedents.within(serial, LONGEST_DELAY)):
            self._trust.meet(distance)
        self.pool.standing[first] = standing
        if self.pool.misses:
            self.pool.misses.observe(window)

    def learn(self, lesson: Lesson, grade: Grade, now: Setting) -> None:
        if not grade.tells_apart:
            # An outcome that could have said nothing else does not show what tells labels apart.
            if self.pool.misses and grade.truth == self._safe != lesson.vote.argmax():
                first = slice(self._sources)
                self.pool.misses.learn(lesson.opinions[first], grade.fresh[first])
            return
        if self._is_news(lesson, grade):
            self._fit(lesson, grade, now)
        self._trust.renew(grade.reportable, lesson.stretches)
        if grade.truth is None:
            return
        if not grade.selective:
            # A long stay on one label is one sighting, or the vote would parrot it.
            self._online.count(grade.truth, 1 - now.persistence)
        scaled = _raised(lesson.opinions, now.powers)
        self._online.precedents.add(scaled, lesson.voting, grade.truth, lesson.serial)

    def arrays(self) -> dict[str, Learned]:
        return {
            "standing": Learned(self.pool.standing[: self._sources], ("source",)),
            **prefixed("fitted", self.fitted.arrays()),
            **prefixed("taught", self._online.arrays()),
            **prefixed("trust", self._trust.arrays()),
            **prefixed("memory", self.memory.arrays()),
            **prefixed("warnings", self.warnings.arrays() if self.warnings else {}),
            **prefixed("misses", self.pool.misses.arrays() if self.pool.misses else {}),
        }

    def _scaled(
        self, opinions: Floats, own: Floats, base: Floats, now: Setting
    ) -> tuple[Floats, Floats]:
        """The opinions and their evidence for the online vote. A fitted one has its own scale."""
        scaled = _raised(opinions, now.powers)
        is_changed = base is own and scaled is not opinions
        return scaled, self.pool.evidence(scaled) if is_changed else base

    def _is_news(self, lesson: Lesson, grade: Grade) -> bool:
        """An outcome that a trusted vote was sure of hardly moves its weights."""
        if grade.truth is None or self.warnings or lesson.serial % FIT_EVERY == 0:
            return True
        return min(lesson.vote.item(grade.truth), self._trust.overall) < FORESEEN

    def _fit(self, lesson: Lesson, grade: Grade, now: Setting) -> None:
        """Fit p(possible | reportable), which is the same however selective the outcome is."""
        masks = lesson.voting[None, None]
        # Cases graded since this one was decided are its close neighbours, and would give it away.
        unseen = self._online.precedents.within(lesson.serial, min(lesson.age, LONGEST_DELAY))
        opinions = lesson.opinions[None]
        own, shares = self.pool.evidence(opinions), self.pool.shares(masks)
        base = self.fitted.evidence(opinions, own, now.unchanged)
        scaled = self._scaled(opinions, own, base, now)
        evidence = self._online.evidence(*scaled, masks, shares, unseen)
        (logits,) = self._online.logits(evidence)
        allowed = [[grade.reportable], [grade.possible]]
        predicted, target = softmax(np.where(allowed, logits, -np.inf))
        self._online.learn(evidence, predicted, target)
        if (truth := grade.truth) is None:
            return
        if self.warnings:
            self.warnings.learn(lesson.opinions, softmax(shares @ own), truth, lesson.serial)
        if grade.selective:
            return
        fitted = self.fitted.logits(shares, base)
        if base is not own:
            ours, theirs = (softmax(x).item(truth) + 1e-9 for x in (fitted, shares @ own))
            lead = min(max(np.log(ours / theirs), -MOST_LEAD), MOST_LEAD)
            self.fitted.judge(lesson.stretches * lead)
        if lesson.last_vote is not None and now.stay:
            present = blend(fitted[0, 0], logits[0], self._trust.each)
            refined = lesson.voting[self._sources :].max()
            self.memory.learn(present, refined, lesson.last_vote, now.stay, target[0])


def _raised(opinions: Floats, powers: Floats | None) -> Floats:
    if powers is None:
        return opinions
    raised = (opinions / (opinions.max(-1, keepdims=True) + 1e-300)) ** powers
    return np.asarray(raised / (raised.sum(-1, keepdims=True) + 1e-300))
