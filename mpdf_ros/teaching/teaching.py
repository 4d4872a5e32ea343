"""From the digest of some recordings to a taught arbiter."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Floats, copy_into
from mpdf_ros.core.case import Case
from mpdf_ros.core.model.constants import MOST_TAUGHT, MOST_VERIFIED, SAME_WARNING, VERIFIED_BY
from mpdf_ros.core.model.learned import LearnedVote
from mpdf_ros.core.record import Step
from mpdf_ros.errors import InputError
from mpdf_ros.kernels.voting import softmax
from mpdf_ros.policy import load_policy
from mpdf_ros.teaching.digest import BLOCK, LONG_LIVED, Digest, questions
from mpdf_ros.teaching.discriminant import Sums, discriminant
from mpdf_ros.teaching.judging import Unseen, best_tuning, mix_of, rightness

FEWEST_ANSWERS = VERIFIED_BY
PROOF, DISPROOF = 0.5, 2.0
"""In standard errors. Where labels are short-lived, a fit must show a gain to be taken. Where they
last, it is taken unless it shows a loss: the fits that are judged lack a large share of each
label's few stretches, and so understate it."""
RAREST = 0.05
REHEARSALS = 300
"""Instants on which the worth of each refinement is measured."""


@dataclass(frozen=True)
class Verdict:
    """On one vote, by blocks of time that it was not fitted on. In shares of the instants."""

    untaught: float
    taught: float
    error: float
    """The standard error of their difference."""
    is_used: bool


def teach(config: Config, digest: Digest) -> tuple[Arbiter, list[Verdict | None]]:
    """Also gives a verdict for each vote, or None where the answers cover only one of its sides."""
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
    _rehearse(arbiter, digest)
    return arbiter, verdicts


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
    # Where the untaught vote's warnings are upheld, a rare hazard may be taken for rare.
    usual = np.log(np.asarray(digest.labels) @ split / np.sum(digest.labels) + RAREST)
    commonness = usual * (1 - stay / 2) * bool(vote.warnings)
    unseen = _unseen(vote, split, [whole.plus(fold, -1) for fold in folds], digest, commonness)
    mix = np.where(taught, mix_of(unseen, digest.stretches), [[0], [1]])
    tuning = best_tuning(unseen, mix, stay)
    lasts = digest.lifetimes >= LONG_LIVED * digest.stretches
    verdict = _judge(rightness(unseen, mix, tuning, stay, vote.warnings), unseen.weights, lasts)
    if verdict.is_used:
        fitted = vote.fitted
        fitted.weights[:], fitted.bias[:] = (
            weights * mix[0, :, None, None],
            biases * mix[0, :, None],
        )
        fitted.commonness[:] = commonness
        fitted.kept[:], fitted.taught[:], vote.memory.tuning[:] = mix[1], taught, np.log(tuning)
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


def _rehearse(arbiter: Arbiter, digest: Digest) -> None:
    """Try each refinement on some instants, so that the agents know which are worth asking for."""
    agents, count = arbiter.agents, len(arbiter.config.sources)
    opinions = np.concatenate([block.opinions for block in digest.blocks])
    truths = np.concatenate([block.labels.argmax(1) for block in digest.blocks])
    weights = np.concatenate([block.weights for block in digest.blocks])
    masks = np.hstack([np.ones((count + 1, count)), np.eye(count + 1, count, -1)]) > 0
    for place in np.random.default_rng(0).choice(
        len(truths), REHEARSALS, p=weights / weights.sum()
    ):
        said, heard = opinions[place], opinions[place].max(1) > 0
        votes = agents.model.vote(Case(0, said, heard, ()), masks & heard)
        for source in np.flatnonzero(heard[count:]).tolist():
            step = Step(source, said[source], said[count + source], votes[0], votes[1 + source])
            agents.track.note(step)
            agents.track.grade(step, truths.item(place))
