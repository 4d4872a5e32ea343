"""How to weigh each channel's evidence: fitted on instants that its discriminant did not see."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.model.constants import KNOTS
from mpdf_ros.core.model.fitted import discounted, leading, rungs, sureness
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.kernels.voting import softmax

MEANS = np.array([[0.18, 0.25], [0.36, 0.0]])
"""The prior weight of the discriminant, then of the untaught evidence: first, and refined."""
SPREADS = np.array([[0.02, 0.07], [0.05, 0.08]])
"""Of each of those: what its channels share. Each one's own is as much again."""
CURVE_SPREAD, DISCOUNT_SPREAD = 0.4, 0.5


class Mix(NamedTuple):
    """The last two are as in `Fitted`."""

    weights: Floats
    """(2, 2N) Of the discriminant, and of the untaught evidence."""
    curves: Floats
    discounts: Floats

    @staticmethod
    def untaught(channels: int) -> "Mix":
        weights = np.array([[0.0], [1.0]]).repeat(channels, 1)
        return Mix(weights, np.zeros((channels, KNOTS)), np.zeros((channels // 2, channels)))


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

    @cached_property
    def knots(self) -> Floats:
        """(2N, KNOTS) Even quantiles of how sure each channel is."""
        channels = zip(sureness(self.opinions).T, self.heard.T, strict=True)
        at = np.linspace(0.02, 0.98, KNOTS)
        return np.array(
            [np.quantile(s[heard] if heard.any() else [0], at) for s, heard in channels]
        )

    @cached_property
    def rungs(self) -> Floats:
        return rungs(self.opinions, self.knots)

    @cached_property
    def leading(self) -> Floats:
        return leading(self.opinions)

    def masks(self, refined: Flags | bool) -> Flags:
        """With the refined channels where `refined` says."""
        masks = self.heard.copy()
        masks[..., masks.shape[2] // 2 :] &= refined
        return masks

    def mixed(self, mix: Mix) -> Floats:
        """(B, T, 2N, C)"""
        weighed = (mix.weights[:, None, None, :, None] * self.evidence).sum(0)
        return np.asarray(weighed + self.leading * (self.rungs * mix.curves).sum(3, keepdims=True))

    def logits(self, mix: Mix, masks: Flags) -> Floats:
        """(B, T, C)"""
        shares = discounted(self.pool.shares(masks), mix.discounts)
        logits = (shares[:, :, None] @ self.mixed(mix))[:, :, 0]
        return np.asarray(logits + self.commonness * mix.weights[0].any())


def mix_of(unseen: Unseen, stretches: int, taught: Flags) -> Mix:
    """With which the evidence best foretells each instant alone, whoever has refined.

    A channel that is not `taught` keeps its untaught evidence.
    """
    count = len(taught)
    draws = np.random.default_rng(0).random((*unseen.heard.shape[:2], count // 2))
    masks = np.array([unseen.masks(m) for m in (False, draws < 0.3, draws > 0.5, True)])
    shares, refined = unseen.pool.shares(masks), masks[..., count // 2 :].reshape(-1, count // 2)
    # Each label is as common as it was only while fitting, so the vote favours none.
    total = (unseen.labels * unseen.weights[..., None]).sum((0, 1))
    commonness = np.log(total / total.sum() + 0.02 / len(total))
    weights = unseen.weights * max(stretches, 1) / (len(shares) * unseen.weights.sum())
    kin = np.kron(np.eye(2), np.ones((count // 2,) * 2)) + np.eye(count)
    roots = SPREADS.repeat(count // 2, 1)[..., None] * np.linalg.cholesky(kin) * taught[:, None]
    start = Mix.untaught(count)
    means, ends = (
        np.where(taught, MEANS.repeat(count // 2, 1), start.weights),
        np.cumsum([a.size for a in start]),
    )

    def unpacked(flat: Floats) -> Mix:
        """From units in which the prior is a standard normal."""
        own, curves, discounts = (
            x.reshape(a.shape) for x, a in zip(np.split(flat, ends[:-1]), start, strict=True)
        )
        own = (means + (roots @ own[..., None])[..., 0]).clip(0)
        return Mix(own, CURVE_SPREAD * curves * taught[:, None], DISCOUNT_SPREAD * discounts)

    def loss(flat: Floats) -> tuple[float, Floats]:
        mix = unpacked(flat)
        each, parts = unseen.mixed(mix), discounted(shares, mix.discounts)
        votes = softmax((parts[..., None, :] @ each)[..., 0, :] + commonness)
        errors = (votes - unseen.labels) * weights[..., None]
        blame = np.moveaxis(parts, 0, -1) @ np.moveaxis(errors, 0, -2)
        own = np.einsum("btic,ebtic->ei", blame, unseen.evidence) * (mix.weights > 0)
        curves = np.einsum("bti,btik->ik", (blame * unseen.leading).sum(3), unseen.rungs)
        discounts = -refined.T.astype(np.float64) @ (
            parts * (each @ errors[..., None])[..., 0]
        ).reshape(-1, count)
        slopes = (
            own[:, None] @ roots,
            CURVE_SPREAD * curves * taught[:, None],
            DISCOUNT_SPREAD * discounts,
        )
        misfit = -((unseen.labels * np.log(votes + 1e-12)).sum(3) * weights).sum()
        return misfit + flat @ flat / 2, np.concatenate([s.ravel() for s in slopes]) + flat

    return unpacked(
        minimize(
            loss,
            np.zeros(ends[-1]),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 40, "ftol": 1e-5},
        ).x
    )
