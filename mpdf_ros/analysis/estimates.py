"""Figures with 95% intervals.

A robot's consecutive decisions are alike, so a thousand of them are not a thousand trials. The
intervals come from redrawing whole stretches of the run (a block bootstrap), with a fixed seed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.replay import calibration
from mpdf_ros.replay.calibration import BINS, bins_of

STRETCHES = 40
REDRAWS = 1000
SLOW_REDRAWS = 100
Z = 1.96
RANKS = 512


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    count: int


def share(hits: Flags) -> Estimate | None:
    """How often it happened. Never narrower than Wilson's interval for independent trials."""
    found = mean(hits.astype(np.float64))
    if found is None:
        return None
    low, high = wilson(float(hits.sum()), len(hits), Z)
    return Estimate(found.value, min(low, found.low), max(high, found.high), found.count)


def mean(values: Floats) -> Estimate | None:
    if not len(values):
        return None
    single = np.zeros(len(values), np.int64)
    means = _totals(single, 1, values) / _totals(single, 1, np.ones(len(values)))
    return _estimate(means[:, 0], len(values))


def wilson(hits: float, count: float, z: float) -> tuple[float, float]:
    if not count:
        return 0.0, 1.0
    centre = (hits + z**2 / 2) / (count + z**2)
    half = z * math.sqrt(hits * (count - hits) / count + z**2 / 4) / (count + z**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def calibration_error(confidence: Floats, right: Flags) -> Estimate | None:
    """The expected calibration error.

    Noise only ever adds to it, so redrawn values would sit too high. By the triangle inequality it
    is off by no more than the bins' own errors added up, and that sum is what is redrawn.
    """
    if not len(right):
        return None
    bins = bins_of(confidence)
    counts = _totals(bins, BINS, np.ones(len(right))).sum(1, keepdims=True)
    gaps = _totals(bins, BINS, confidence - right) / counts
    value = calibration.calibration_error(confidence, right)
    noise = float(np.quantile(np.abs(gaps[1:] - gaps[0]).sum(1), 0.95))
    return Estimate(value, max(value - noise, 0.0), min(value + noise, 1.0), len(right))


def resolution(confidence: Floats, right: Flags) -> Estimate | None:
    """How often a right answer is surer than a wrong one, ties counting half (the AUROC)."""
    if right.all() or not right.any():
        return None
    levels = np.unique(confidence)
    if len(levels) > RANKS:
        levels = np.unique(np.quantile(confidence, np.arange(RANKS) / RANKS))
    ranks = np.searchsorted(levels, confidence, side="right") - 1
    rights, wrongs = (_totals(ranks, len(levels), flags.astype(float)) for flags in (right, ~right))
    wins = (rights * (wrongs.cumsum(1) - wrongs / 2)).sum(1)
    pairs = rights.sum(1) * wrongs.sum(1)
    return _estimate(wins[pairs > 0] / pairs[pairs > 0], len(right))


def ratio(above: Floats, below: Floats) -> Estimate | None:
    """Σ above / Σ below."""
    if not below.any():
        return None
    single = np.zeros(len(below), np.int64)
    tops, bottoms = (_totals(single, 1, values)[:, 0] for values in (above, below))
    return _estimate(tops[bottoms > 0] / bottoms[bottoms > 0], int(np.count_nonzero(below)))


def coincidence(first: Flags, second: Flags) -> Estimate | None:
    """P(both) / (P(first) P(second)): 1 if they are independent."""
    if not (first.any() and second.any()):
        return None
    cells = _totals(first + 2 * second.astype(np.int64), 4, np.ones(len(first)))
    chance = (cells[:, 1] + cells[:, 3]) * (cells[:, 2] + cells[:, 3]) / cells.sum(1)
    return _estimate(cells[chance > 0, 3] / chance[chance > 0], len(first))


def statistic(rows: NDArray[Any], figure: Callable[[NDArray[Any]], float]) -> Estimate:
    """Of any figure, worked out anew for each redrawn run."""
    parts = np.array_split(rows, STRETCHES)
    draws = np.random.default_rng(0).integers(STRETCHES, size=(SLOW_REDRAWS, STRETCHES))
    redrawn = (np.concatenate([parts[part] for part in draw]) for draw in draws)
    return _estimate(np.array([figure(rows), *map(figure, redrawn)]), len(rows))


def reliability(confidence: Floats, right: Flags) -> tuple[Floats, Floats, Integers]:
    """The mean confidence, the accuracy and the count of each bin that is not empty."""
    bins = bins_of(confidence)
    counts = np.bincount(bins, minlength=BINS)
    stated, hits = (np.bincount(bins, v, BINS)[counts > 0] for v in (confidence, 1.0 * right))
    counts = counts[counts > 0]
    return stated / counts, hits / counts, counts


def _totals(cells: Integers, size: int, values: Floats) -> Floats:
    """(1 + REDRAWS, size) Σ values in each cell: in the run itself, then in each redrawn one."""
    stretches = min(STRETCHES, len(cells))
    stretch = np.arange(len(cells)) * stretches // len(cells)
    sums = np.bincount(stretch * size + cells, values, stretches * size).reshape(stretches, size)
    drawn = np.random.default_rng(0).multinomial(stretches, [1 / stretches] * stretches, REDRAWS)
    totals: Floats = np.vstack([np.ones(stretches), drawn]) @ sums
    return totals


def _estimate(values: Floats, count: int) -> Estimate:
    low, high = np.quantile(values, (0.025, 0.975)).tolist()
    value = float(values[0])
    return Estimate(value, min(low, value), max(high, value), count)
