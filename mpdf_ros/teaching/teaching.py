"""From the digest of some recordings to a taught arbiter."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Floats, copy_into
from mpdf_ros.core.model.constants import MOST_TAUGHT, MOST_VERIFIED, SAME_WARNING, VERIFIED_BY
from mpdf_ros.core.model.learned import LearnedVote
from mpdf_ros.errors import InputError
from mpdf_ros.kernels.voting import softmax
from mpdf_ros.policy import load_policy
from mpdf_ros.teaching.digest import BLOCK, LONG_LIVED, Digest, questions
from mpdf_ros.teaching.discriminant import Sums, discriminant
from mpdf_ros.teaching.judging import best_tuning, rightness
from mpdf_ros.teaching.mixing import Unseen, mix_of
from mpdf_ros.teaching.rehearsing import rehearse

FEWEST_ANSWERS = VERIFIED_BY
PROOF, DISPROOF = 0.5, 2.0
"""In standard errors. Where labels are short-lived, a fit must show a gain to be taken. Where they
last, it is taken unless it shows a loss: the fits that are judged lack a large share of each
label's few stretches, and so understate it."""
RAREST = 0.1
"""Of an even share: what is added to each label's."""
STRETCHES_FOR_COMMONNESS = 20
"""For each label. With fewer, how common it was says little of the next drive."""


@dataclass(frozen=True)
class Verdict:
    """On one vote, by blocks of time that it was not fitted on. In shares of the instants."""

    untaught: float
    taught: float
    error: float
    """The standard error of their difference."""
    is_used: bool


class Findings(NamedTuple):
    verdicts: list[Verdict | None]
    """For each vote, or None where the answers cover only one of its sides."""
    gains: dict[int, float]
    """What each source's refinement adds to the accuracy."""


def teach(config: Config, digest: Digest) -> tuple[Arbiter, Findings]:
    _check(config, digest)
    arbiter = Arbiter(config, load_policy("cascade"))
    copy_into(arbiter.arrays(), digest.unaided)
    model = arbiter.agents.model
    conduct = np.asarray(digest.conduct)
    model.drift.taught[:] = conduct / np.maximum(conduct[0] / MOST_TAUGHT, 1)
    stay = model.setting.stay if model.remembers else 0.0
    verdicts = [
        _teach_vote(vote, split, sums, digest, stay)
        for vote, split, sums in zip(model.votes, questions(config), digest.sums, strict=True)
    ]
    model.stretches[0] = min(digest.stretches, MOST_VERIFIED)
    return arbiter, Findings(verdicts, rehearse(arbiter.agents, digest.blocks))


def _check(config: Config, digest: Digest) -> None:
    answers = np.atleast_1d(digest.answers)
    if answers.sum() < FEWEST_ANSWERS:
        found = f"only {answers.sum():.0f}" if answers.any() else "none"
        raise InputError(
            f"teaching needs answers for at least {FEWEST_ANSWERS} instants, and has them for "
            f"{found}; give --truth the answers to 'mpdf label', on the same recording and config"
        )
    if np.count_nonzero(answers) < 2:
        only = config.labels[answers.argmax()]
        raise InputError(f"every answer is '{only}'; teaching needs at least two different labels")


def _teach_vote(
    vote: LearnedVote, split: Floats, folds: list[Sums], digest: Digest, stay: float
) -> Verdict | None:
    for number, (opinions, truth) in enumerate(digest.examples if vote.warnings else ()):
        said, first = opinions @ split, opinions.max(1) > 0
        first[len(first) // 2 :] = False
        untaught = softmax(vote.pool.shares(first[None]) @ vote.pool.evidence(said))
        assert vote.warnings
        vote.warnings.learn(said, untaught, int(split[truth].argmax()), number * SAME_WARNING)
    if np.count_nonzero(np.asarray(digest.answers) @ split) < 2:
        return None
    whole = reduce(Sums.plus, folds)
    weights, biases = discriminant(whole)
    taught = np.abs(weights).max((1, 2)) > 0
    usual = np.asarray(digest.labels) @ split / np.sum(digest.labels)
    enough = (digest.stretches / (STRETCHES_FOR_COMMONNESS * len(usual))) ** 2
    # Where the untaught vote's warnings are upheld, a rare hazard may be taken for rare.
    backed = 1 if vote.warnings else enough / (1 + enough)
    commonness = np.log(usual + RAREST / len(usual)) * (1 - stay / 2) * backed
    unseen = _unseen(vote, split, [whole.plus(fold, -1) for fold in folds], digest, commonness)
    mix = mix_of(unseen, digest.stretches, taught)
    tuning = best_tuning(unseen, mix, stay)
    lasts = digest.lifetimes >= LONG_LIVED * digest.stretches
    verdict = _judge(rightness(unseen, mix, tuning, stay, vote.warnings), unseen.weights, lasts)
    if verdict.is_used:
        fitted = vote.fitted
        fitted.weights[:] = weights * mix.weights[0, :, None, None]
        fitted.bias[:], fitted.kept[:] = biases * mix.weights[0, :, None], mix.weights[1]
        fitted.knots[:], fitted.curves[:], fitted.discounts[:] = unseen.knots, *mix[1:]
        fitted.commonness[:], fitted.taught[:], vote.memory.tuning[:] = (
            commonness,
            taught,
            np.log(tuning),
        )
    return verdict


def _unseen(
    vote: LearnedVote, split: Floats, others: list[Sums], digest: Digest, commonness: Floats
) -> Unseen:
    def padded(arrays: list[Floats]) -> Floats:
        return np.array(
            [np.concatenate([a, np.zeros((BLOCK - len(a), *a.shape[1:]))]) for a in arrays]
        )

    blocks, fits = digest.blocks, [discriminant(sums) for sums in others]
    opinions = padded([block.opinions for block in blocks]) @ split
    folds, fitted = (
        padded([block.folds.astype(np.float64) for block in blocks]),
        np.zeros_like(opinions),
    )
    for fold, (weights, biases) in enumerate(fits):
        roots = np.sqrt(opinions[folds == fold])
        fitted[folds == fold] = np.einsum("tic,icd->tid", roots, weights) + biases
    evidence = np.array([fitted, vote.pool.evidence(opinions)])
    labels = padded([block.labels for block in blocks]) @ split
    return Unseen(
        opinions,
        evidence,
        labels,
        padded([b.weights for b in blocks]),
        vote.pool,
        commonness,
    )


def _judge(right: Floats, weights: Floats, lasts: bool) -> Verdict:
    """Neighbouring instants are nearly copies, so the error is by blocks."""
    untaught, taught = (right * weights).sum(2) / weights.sum()
    shares = weights.sum(1) / weights.sum()
    gain = (taught - untaught).sum()
    error = float(np.sqrt(((taught - untaught - gain * shares) ** 2).sum()))
    return Verdict(
        untaught.sum(), taught.sum(), error, bool(gain > (-DISPROOF if lasts else PROOF) * error)
    )
