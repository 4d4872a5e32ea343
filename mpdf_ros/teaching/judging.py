"""What the blocks that a fit did not see say of it: how to weigh it, and what it gains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.model.memory import terms
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.core.model.warnings import Warnings
from mpdf_ros.kernels.voting import softmax

MEANS = np.array([[0.18, 0.25], [0.36, 0.0]])
"""The prior weight of the discriminant, then of the untaught evidence: first, and refined."""
SPREADS = np.array([[0.02, 0.07], [0.05, 0.08]])
"""Of each of those: what its channels share. Each one's own is as much again."""
STICKINESS, SHARPNESSES = 1 / 3, (1, 0.8, 1.25, 0.64, 1.6, 2)
"""A taught vote flickers less, so it needs less hysteresis. Of the others, the best is taken."""
REFINED_EVERY = 4


@dataclass(frozen=True, eq=False)
class Unseen:
    """`B` blocks of `T` instants. Past a block's end the weights are zero."""

    opinions: Floats
    """(B, T, 2N, C)"""
    evidence: Floats
    """(2, B, T, 2N, C) Of a discriminant that did not see the block, and of the untaught vote."""
    labels: Floats
    weights: Floats
    pool: Pool
    commonness: Floats
    """(C,) What a taught vote adds to its logits."""

    @cached_property
    def heard(self) -> Flags:
        return np.asarray(self.opinions.max(3) > 0)

    @property
    def refinings(self) -> tuple[bool, Flags]:
        """A robot that never refines, and one that does now and then."""
        return False, np.arange(self.heard.shape[1])[:, None] % REFINED_EVERY == 0

    def masks(self, refined: Flags | bool) -> Flags:
        """With the refined channels where `refined` says."""
        masks = self.heard.copy()
        masks[..., masks.shape[2] // 2 :] &= refined
        return masks

    def logits(self, mix: Floats, masks: Flags) -> Floats:
        """(B, T, C), with (2, 2N) weights on the evidence."""
        shares = self.pool.shares(masks)
        return np.asarray(
            np.einsum("ei,bti,ebtic->btc", mix, shares, self.evidence)
            + self.commonness * mix[0].any()
        )


def mix_of(unseen: Unseen, stretches: int) -> Floats:
    """(2, 2N) The weights with which the evidence best foretells each instant alone."""
    count = unseen.heard.shape[2]
    some = np.random.default_rng(0).random((*unseen.heard.shape[:2], count // 2)) < 0.35
    shares = np.array([unseen.pool.shares(unseen.masks(m)) for m in (False, some, True)])
    # Each label is as common as it was only while fitting, so the vote favours none.
    total = (unseen.labels * unseen.weights[..., None]).sum((0, 1))
    commonness = np.log(total / total.sum() + 0.02 / len(total))
    weights = unseen.weights * max(stretches, 1) / (len(shares) * unseen.weights.sum())
    kin = np.kron(np.eye(2), np.ones((count // 2,) * 2))
    precision = np.linalg.inv(SPREADS.repeat(count // 2, 1)[..., None] ** 2 * (kin + np.eye(count)))

    means = MEANS.repeat(count // 2, 1)

    def loss(flat: Floats) -> tuple[float, Floats]:
        mix = flat.reshape(2, count)
        each = (mix[:, None, None, :, None] * unseen.evidence).sum(0)
        votes = softmax((shares[..., None, :] @ each)[..., 0, :] + commonness)
        errors = np.einsum("mbti,mbtc->btic", shares, (votes - unseen.labels) * weights[..., None])
        pull = (precision @ (mix - means)[..., None])[..., 0]
        misfit = -((unseen.labels * np.log(votes + 1e-12)).sum(3) * weights).sum()
        slope = np.einsum("btic,ebtic->ei", errors, unseen.evidence) + pull
        return misfit + (pull * (mix - means)).sum() / 2, slope.ravel()

    start, bounds = means.ravel(), [(0, None)] * 2 * count
    found = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 30})
    return np.asarray(found.x.reshape(2, count))


def best_tuning(unseen: Unseen, mix: Floats, stay: float) -> Floats:
    """The factors on memory with which the vote is best calibrated, with and without refining."""
    tunings = np.array([(STICKINESS, sharpness) for sharpness in SHARPNESSES])
    losses = sum(
        -np.einsum("btc,btgc,bt->g", unseen.labels, np.log(votes + 1e-3), unseen.weights)
        for refined in unseen.refinings
        for votes in [remembered(unseen, mix, refined, stay, tunings)]
    )
    return np.asarray(tunings[np.argmin(losses)])


def rightness(
    unseen: Unseen, mix: Floats, tuning: Floats, stay: float, warnings: Warnings | None
) -> Floats:
    """(2, B, T) The chance that the untaught vote is right, and that the taught one is."""
    count, plain = unseen.weights.size, np.array([0 * mix[0], 1 + 0 * mix[1]])
    opinions = unseen.opinions.reshape(count, *unseen.opinions.shape[2:])

    def votes(mix: Floats, refined: Flags | bool, stay: float, tuning: Floats) -> Floats:
        return remembered(unseen, mix, refined, stay, tuning[None]).reshape(count, 1, -1)

    chosen, untuned = [], np.ones(2)
    for refined in unseen.refinings:
        untaught, taught = votes(plain, refined, stay, untuned), votes(mix, refined, stay, tuning)
        if warnings:  # only on a taught robot may a refinement silence one
            first, alone = votes(plain, False, 0, untuned), votes(plain, refined, 0, untuned)
            taught = warnings.uphold(taught, [alone, untaught], opinions)
            untaught = warnings.uphold(untaught, [first, alone], opinions)
        chosen.append([untaught.argmax(2), taught.argmax(2)])
    right = np.take_along_axis(unseen.labels.reshape(1, 1, count, -1), np.array(chosen), 3)
    return np.asarray(right.mean(0).reshape(2, *unseen.weights.shape))


def remembered(
    unseen: Unseen, mix: Floats, refined: Flags | bool, stay: float, tunings: Floats
) -> Floats:
    """(B, T, G, C) The votes as a robot would cast them, for each of (G, 2) factors on memory."""
    masks = unseen.masks(refined)
    present = softmax(unseen.logits(mix, masks))[:, :, None].repeat(len(tunings), 2)
    is_refined = masks[..., masks.shape[2] // 2 :].max(2)[..., None, None]
    for t in range(1, present.shape[1] if stay else 0):
        now, past, sharpness = terms(
            is_refined[:, t], present[:, t - 1], stay, *tunings.T[..., None]
        )
        present[:, t] = softmax(sharpness * (now * np.log(present[:, t] + 1e-12) + past))
    return present
