"""The likeliest label of every instant, from the opinions before and after it, and any answers."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.core.model.constants import FAR_LAG
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.kernels.voting import softmax
from mpdf_ros.teaching.takes import UNANSWERED, Take

LEAST_FAR_RATIO, MOST_STAY = 0.15, 0.99
REDUNDANT = 0.5
"""In a world that stays the same, so much of each instant's evidence only repeats the last."""
SPREAD = 1.2
"""How far an answer reaches within its stretch, in lifetimes of a label."""
PULL, CERTAINTY = 3.0, 12.0
"""In log odds: what an answer adds to its nearest neighbours, and to its own instant."""


@dataclass(frozen=True, eq=False)
class Hindsight:
    lifetime: float
    """How many instants a label usually lasts."""
    pooled: Floats
    """(T, C) Of each instant's opinions alone."""
    labels: Floats
    """(T, C) Of all instants, and the answers."""
    stretches: Integers
    """(T,) A number that grows wherever the likeliest label changes."""
    reach: Floats
    """(T,) How much of its label is owed to an answer, from 0 to 1."""


def in_hindsight(take: Take, pool: Pool) -> Hindsight:
    shares = pool.shares(take.opinions.max(2) > 0)
    logits = (shares[:, None] @ pool.evidence(take.opinions))[:, 0]
    stay = _stay(take.opinions[:, : take.fresh.shape[1]])
    pooled, lifetime = softmax(logits), 1 / (1 - stay)
    logits *= 1 - REDUNDANT * stay
    labels, reach = _smoothed(logits, stay), np.zeros(len(logits))
    if len(answered := np.flatnonzero(take.answers != UNANSWERED)):
        pulls = _pulls(take.answers, _stretches(labels), SPREAD * lifetime * stay, labels.shape[1])
        reach = pulls.max(1)
        logits += PULL * pulls
        logits[answered, take.answers[answered]] += CERTAINTY + np.ptp(logits[answered], axis=1)
        labels = _smoothed(logits, stay)
    return Hindsight(lifetime, pooled, labels, _stretches(labels), reach)


def _stay(opinions: Floats) -> float:
    """The chance that a label stays, from how long different sources vary together."""
    heard = opinions.max(2, keepdims=True) > 0
    centred = (opinions - opinions.sum(0) / np.maximum(heard.sum(0), 1)) * heard
    peers = centred.sum(1, keepdims=True) - centred * (heard.max(0).sum() > 1)
    count = len(opinions)
    if count <= 2 * FAR_LAG or (together := np.vdot(peers, centred)) <= 0:
        return 0.0
    near, far = (np.vdot(peers[lag:], centred[:-lag]) / together for lag in (1, FAR_LAG))
    return float(np.clip(far ** (1 / FAR_LAG) if far > LEAST_FAR_RATIO else near, 0, MOST_STAY))


def _smoothed(logits: Floats, stay: float) -> Floats:
    """The forward-backward algorithm, where a label stays or else is drawn afresh."""
    evidence, afresh = softmax(logits) + 1e-12, (1 - stay) / logits.shape[1]
    both = np.stack([evidence, evidence[::-1]], 1)
    priors, prior = np.empty_like(both), np.ones_like(both[0])
    for instant, said in enumerate(both):
        priors[instant] = prior
        belief = prior * said
        prior = stay * belief / belief.sum(1, keepdims=True) + afresh
    labels = evidence * priors[:, 0] * priors[::-1, 1]
    return np.asarray(labels / labels.sum(1, keepdims=True))


def _stretches(labels: Floats) -> Integers:
    return np.asarray((np.diff(labels.argmax(1), prepend=0) != 0).cumsum())


def _pulls(answers: Integers, stretches: Integers, spread: float, count: int) -> Floats:
    """(T, C) The pull of the nearest answer on either side, if it is in the same stretch."""
    instants, given = np.arange(len(answers)), np.flatnonzero(answers != UNANSWERED)
    pulls = np.zeros((len(answers), count))
    for side in given.searchsorted(instants, "right") - 1, given.searchsorted(instants):
        nearest = given[side.clip(0, len(given) - 1)]
        pull = np.exp(-abs(instants - nearest) / (spread + 1e-3)) * (
            stretches[nearest] == stretches
        )
        pulls[instants, answers[nearest]] = np.maximum(pulls[instants, answers[nearest]], pull)
    return pulls
