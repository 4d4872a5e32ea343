"""What each channel's opinion says of the truth: a linear discriminant on its square roots.

It needs only sums, so any number of recordings fit in the same memory, and a block of time is left
out by a subtraction. A source's scale cancels, as the spread of its opinions is divided out.
"""

from dataclasses import astuple, dataclass

import numpy as np

from mpdf_ros.core.arrays import Floats, Integers

PRIOR_STRETCHES = 0.7
"""Imagined stretches of each label, in which a channel confused it with no label in particular."""
SHRINK = 0.2
"""The share of the covariance that is replaced with an even one."""
LEAST_SPREAD = 0.02
"""Of the variance between labels. No channel is taken to be perfect."""


@dataclass(frozen=True, eq=False)
class Sums:
    counts: Floats
    """(2N, C) The weight of each true label among the instants at which a channel was heard."""
    roots: Floats
    """(2N, C, C) For each true label, the sum of the roots."""
    squares: Floats
    """(2N, C, C)"""
    stretches: Floats
    """(C,)"""

    def plus(self, other: "Sums", factor: float = 1) -> "Sums":
        return Sums(*(a + factor * b for a, b in zip(astuple(self), astuple(other), strict=True)))


def sums_of(opinions: Floats, labels: Floats, weights: Floats, stretches: Integers) -> Sums:
    roots = np.sqrt(opinions).transpose(1, 0, 2)
    heard = (roots.max(2) > 0) * weights
    weighted = roots * heard[..., None]
    starts = np.flatnonzero(np.diff(stretches, prepend=-1))
    each = np.maximum.reduceat(weights, starts) if len(starts) else weights
    seen = np.bincount(labels.argmax(1)[starts], each, labels.shape[1]).astype(np.float64)
    return Sums(heard @ labels, labels.T @ weighted, roots.swapaxes(1, 2) @ weighted, seen)


def discriminant(sums: Sums) -> tuple[Floats, Floats]:
    """(2N, C, C) weights and (2N, C) biases: zero for a channel that saw under two labels."""
    channels, labels = sums.counts.shape
    weights, biases = np.zeros((channels, labels, labels)), np.zeros((channels, labels))
    own = np.eye(labels) - 1 / labels
    for i in np.flatnonzero((sums.counts >= 1).sum(1) >= 2):
        counts = np.maximum(sums.counts[i], 1e-9)
        means = sums.roots[i] / counts[:, None]
        within = (sums.squares[i] - (means.T * counts) @ means) / counts.sum()
        known = np.minimum(sums.stretches, counts).clip(0)
        sure = known / (known + PRIOR_STRETCHES)
        # With no answers, a label's mean is the usual one, raised on that label alone.
        spread, shape = means - sure @ means / sure.sum(), own - sure @ own / sure.sum()
        skill = sure @ (spread * shape).sum(1) / (sure @ (shape**2).sum(1) + 1e-9)
        usual = sure @ (means - skill * own) / sure.sum()
        means = sure[:, None] * (means - usual) + (1 - sure[:, None]) * skill * own
        even = SHRINK * np.trace(within) / labels + LEAST_SPREAD * (means**2).mean() + 1e-9
        weights[i] = np.linalg.solve((1 - SHRINK) * within + even * np.eye(labels), means.T)
        biases[i] = -usual @ weights[i] - (means.T * weights[i]).sum(0) / 2
    return weights, biases
