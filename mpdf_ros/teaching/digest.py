"""All that teaching keeps of a recording. Its size does not depend on the recording's length."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats, Integers, Learned
from mpdf_ros.core.events import Event
from mpdf_ros.core.model.constants import SAME_WARNING, WARNINGS_KEPT, WINDOW
from mpdf_ros.core.model.drift import Drift
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.core.model.window import Window
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.teaching.discriminant import Sums, sums_of
from mpdf_ros.teaching.hindsight import Hindsight, in_hindsight
from mpdf_ros.teaching.takes import UNANSWERED, Answers, Take, Taker

FOLDS = 4
LONG_LIVED = 20
BLOCK = 200
MOST_BLOCKS, MOST_CELLS = 60, 2**22
"""Of the instants that are kept whole, for judging."""


@dataclass(frozen=True, eq=False)
class Block:
    """Up to `BLOCK` instants in a row."""

    folds: Integers
    opinions: Floats
    labels: Floats
    """(T, C) In hindsight."""
    weights: Floats
    """(T,) 1 at an answer, and less for a label that is only guessed."""
    answered: float
    """The sum of the answers' reach."""


@dataclass(eq=False)
class Digest:
    sums: list[list[Sums]] = field(default_factory=list)
    """By question, then by fold."""
    blocks: list[Block] = field(default_factory=list)
    examples: list[tuple[Floats, int]] = field(default_factory=list)
    """Some answered instants that lie apart: their opinions, and the truth."""
    conduct: Floats | float = 0.0
    """What `Drift` is taught."""
    unaided: dict[str, Learned] = field(default_factory=dict)
    """What the arbiter learns of the sources with no outcomes."""
    answers: Floats | float = 0.0
    """(C,) How many instants have each."""
    labels: Floats | float = 0.0
    """(C,) How many have each in hindsight."""
    stretches: int = 0
    """Those that have an answer."""
    instants: int = 0
    lifetimes: float = 0.0
    """The sum over those stretches of how long a label lasts."""
    used: set[Path | None] = field(default_factory=set)
    """The truth files that matched an instant."""

    def absorb(self, other: "Digest") -> None:
        if self.sums and other.sums:
            pairs = zip(self.sums, other.sums, strict=True)
            self.sums = [list(map(Sums.plus, mine, theirs)) for mine, theirs in pairs]
        self.sums = self.sums or other.sums
        blocks = self.blocks + other.blocks
        most = min(MOST_CELLS // (BLOCK * blocks[0].opinions[0].size), MOST_BLOCKS) if blocks else 0
        self.blocks = heapq.nlargest(max(most, FOLDS), blocks, key=lambda block: block.answered)
        self.examples += other.examples
        if len(self.examples) > 20 * WARNINGS_KEPT:
            del self.examples[::2]
        self.unaided = other.unaided if other.instants > self.instants else self.unaided
        self.conduct, self.answers = self.conduct + other.conduct, self.answers + other.answers
        self.labels = self.labels + other.labels
        self.used |= other.used
        self.lifetimes += other.lifetimes
        self.stretches += other.stretches
        self.instants += other.instants


def questions(config: Config) -> list[Floats]:
    """What takes probabilities of the labels to those of each vote: one, or one for each step."""
    return list(Ranking(config).splits) or [np.eye(len(config.labels))]


def digest_of(config: Config, events: Iterable[tuple[int, Event]], answers: Answers) -> Digest:
    taker, digest = Taker(config, answers), Digest()
    for take in taker.takes(events):
        # A subject may be in view for only a stretch or two, so each goes on in the next fold.
        digest.absorb(_digest_take(take, config, digest.stretches if take.subject else 0))
    digest.unaided, digest.used = taker.arbiter.arrays(), taker.used
    return digest


def _digest_take(take: Take, config: Config, first_fold: int) -> Digest:
    count, answered = len(take.stamps), np.flatnonzero(take.answers != UNANSWERED)
    digest = Digest(conduct=_conduct(take), instants=count)
    if not len(answered):  # hindsight alone is as often harmful as helpful
        return digest
    seen = in_hindsight(take, Pool(config))
    weights = _weights(seen)
    folds = (_folds(seen) + first_fold) % FOLDS
    digest.sums = [
        [
            sums_of(take.opinions[f] @ split, seen.labels[f] @ split, weights[f], seen.stretches[f])
            for f in folds == np.arange(FOLDS)[:, None]
        ]
        for split in questions(config)
    ]
    for rows in np.array_split(np.arange(count), max(-(-count // BLOCK), min(FOLDS, count))):
        arrays = folds[rows], take.opinions[rows], seen.labels[rows], weights[rows]
        digest.blocks.append(Block(*arrays, seen.reach[rows].sum()))
    last = dict.fromkeys(range(len(config.labels)), -SAME_WARNING)
    for place, truth in zip(answered.tolist(), take.answers[answered].tolist(), strict=True):
        if place - last[truth] >= SAME_WARNING:
            last[truth] = place
            digest.examples.append((take.opinions[place].copy(), truth))
    digest.answers = np.bincount(take.answers[answered], None, len(config.labels)).astype(float)
    digest.labels = seen.labels.sum(0)
    digest.stretches = len(set(seen.stretches[answered].tolist()))
    digest.lifetimes = digest.stretches * seen.lifetime
    return digest


def _folds(seen: Hindsight) -> Integers:
    """Neighbouring instants are nearly copies, so a stretch is never split between folds.

    Where stretches are long, those of each label take the folds in turn, so that every fit has seen
    every label that it can.
    """
    count = len(seen.stretches)
    if seen.lifetime < LONG_LIVED:
        return np.arange(count) * FOLDS // count
    starts = np.flatnonzero(np.diff(seen.stretches, prepend=-1))
    lengths, labels = np.diff(starts, append=count), seen.labels[starts].argmax(1)
    turns = np.lexsort((-lengths, labels)).argsort()
    return np.asarray((turns % FOLDS).repeat(lengths))


def _weights(seen: Hindsight) -> Floats:
    """All the guessed labels together weigh no more than those that answers reach."""
    guessed = 1 - seen.reach
    return np.asarray(seen.reach + guessed * min(seen.reach.sum() / (guessed.sum() + 1e-9), 1))


def _conduct(take: Take) -> Floats:
    drift = Drift(count := take.fresh.shape[1])
    for start in range(0, len(take.stamps) - WINDOW + 1, WINDOW):
        rows = slice(start, start + WINDOW)
        said = take.opinions[rows, :count]
        drift.observe(Window(said, said.max(2) > 0, take.fresh[rows], said.argmax(2)), True)
    return drift.taught
