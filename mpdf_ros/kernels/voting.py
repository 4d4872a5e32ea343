"""The arithmetic of the vote. `K` cases have `M` masks each, over channels with `C` labels."""

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.kernels import kernel

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]


@kernel
def softmax(logits: Floats) -> Floats:
    """Over the last axis."""
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares


@kernel
def blend(untaught: Floats, taught: Floats, trust: Floats) -> Floats:
    """From two sets of (..., C) logits. The taught share out the trusted part of each label."""
    base = softmax(untaught)
    trusted = base * trust
    moved = softmax(taught + np.log(trust + 1e-99)) * trusted.sum(-1, keepdims=True)
    return np.asarray(base - trusted + moved)


@kernel
def tally(heard: Singles, labels: Integers, weights: Singles, count: int) -> Floats:
    """(channels + 1, count) Each label's weight among those that heard each channel, and all."""
    return np.array([np.bincount(labels, row, count) for row in (*heard * weights, weights)])


@kernel
def support(
    opinions: Floats,
    masks: Flags,
    roots: Singles,
    heard: Singles,
    labels: Integers,
    weights: Singles,
    mass: Floats,
    sharpness: Floats,
    prior: float,
) -> tuple[Floats, Floats]:
    """What `P` weighted precedents say of each label: its log kernel density over that of all.

    Two opinions are as alike as `Σ √(p q)`, and `roots` is (channels, C, P). Gives (K, channels, C)
    for each channel of a mask alone, by the first `sharpness`, and (K, M, kernels, C) for each
    mask's channels together, by the others.
    """

    def log_ratio(near: Singles, mass: Floats) -> Floats:
        near = (near.reshape(-1, len(table)) @ table).reshape(*near.shape[:-1], table.shape[1])
        total = near.sum(-1, np.float64, keepdims=True) + 1e-20
        scaled = near * ((mass.sum(-1, keepdims=True) + 1e-6) / total)
        return np.asarray(np.log((scaled + prior) / (mass + prior)))

    table = np.zeros((len(labels), opinions.shape[2]), np.float32)
    table[np.arange(len(labels)), labels] = weights
    likeness = (np.sqrt(opinions, dtype=np.float32).swapaxes(0, 1) @ roots).swapaxes(0, 1)
    alone = np.exp(np.float32(sharpness[0]) * (likeness - 1)) * heard
    # Where a precedent lacks a channel, it is as alike as the average one.
    usual = likeness.sum(2, keepdims=True) / (heard.sum(1, keepdims=True) + np.float32(1e-6))
    shares = (masks / np.maximum(masks.sum(2, keepdims=True), 1)).astype(np.float32)
    together = shares @ (likeness + (1 - heard) * usual) * (weights > 0)
    nearest = together.max(2, keepdims=True)
    apart = sharpness[1:, None].astype(np.float32) * (together - nearest)[:, :, None]
    # The floor keeps clear of subnormal numbers, which are a hundred times slower.
    jointly = log_ratio(np.exp(np.maximum(apart, -30)), mass[-1])
    used = masks.max(1)[..., None]
    return log_ratio(alone, mass[:-1]) * used, jointly


@kernel
def weigh(
    weights: Floats, own: Floats, alone: Floats, shares: Floats, jointly: Floats, bias: Floats
) -> Floats:
    """(K, M, C) Σ_i share_i (u_i own_i + v_i alone_i) + Σ_k w_k jointly_k + z bias.

    `weights` is `u`, `v`, `w` and `z` in a row.
    """
    split = 2 * own.shape[1]
    u, v = weights[:split].reshape(2, -1, 1)
    logits = shares @ (u * own + v * alone) + weights[split:-1] @ jointly + weights[-1] * bias
    return np.asarray(logits)


@kernel
def newton(
    features: Floats, predicted: Floats, target: Floats, precision: Floats, pull: Floats
) -> tuple[Floats, Floats]:
    """One Newton step of a multinomial regression on (R, F, C) features.

    Gives the (F, F) curvature of the log loss at the (R, C) `predicted` probabilities, and the
    step towards `target`, given the `precision` so far and any other `pull` on the weights.
    """
    centred = features - features @ predicted[..., None]
    curvature = ((centred * predicted[:, None]) @ centred.transpose(0, 2, 1)).sum(0)
    slope = (centred @ target[..., None]).sum(0)[:, 0] + pull
    return curvature, np.linalg.solve(precision + curvature, slope).astype(np.float64)


@kernel
def margin(
    table: Floats, confidence: Floats, right: Flags, graded: Flags, rate: float, prior: float
) -> Floats:
    """MARGIN's (channels, 4, bands) table after one outcome: `a`, `c`, `n` and the factor."""
    table, bands = table.copy(), table.shape[2]
    a, c, n, factor = table.swapaxes(0, 1)
    cells = graded.nonzero()[0], np.minimum(confidence[graded] * bands, bands - 1).astype(int)
    a[cells] += rate * (right[graded] - a[cells])
    c[cells] += rate * (confidence[graded] - c[cells])
    n[cells] += 1
    overall = (n * a).sum(1, keepdims=True) / np.maximum((n * c).sum(1, keepdims=True), 1e-12)
    factor[graded] = ((n * a / np.maximum(c, 1e-12) + prior * overall) / (n + prior))[graded]
    return table
