"""Graded cases, and what they say of a case that resembles them.

This is where the vote learns which labels a source confuses and which sources err together, at a
cost that is linear in sources and labels.
"""

from typing import NamedTuple

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers, Learned, passing
from mpdf_ros.core.model.constants import (
    FEWEST_PRECEDENTS,
    MOST_CELLS,
    MOST_PRECEDENTS,
    PRECEDENT_FADE,
    PRECEDENT_PRIOR_COUNT,
    SHARPNESS_ALONE,
    SHARPNESS_JOINT,
)
from mpdf_ros.kernels import voting

_SHARPNESS = np.array([SHARPNESS_ALONE, *SHARPNESS_JOINT])


class Support(NamedTuple):
    alone: Floats
    """(K, channels, C) The evidence of each channel's opinion by itself."""
    jointly: Floats
    """(K, M, kernels, C) The evidence of all opinions in each mask together."""


class Precedents:
    def __init__(self, channels: int, labels: int) -> None:
        capacity = min(MOST_PRECEDENTS, max(MOST_CELLS // (channels * labels), FEWEST_PRECEDENTS))
        self._roots = np.zeros((channels, labels, capacity), np.float32)
        self._heard = np.zeros((channels, capacity), np.float32)
        self._table = np.zeros((capacity, labels), np.float32)
        """The weights under their labels, as they are saved."""
        self._serials = np.full(capacity, -np.inf)
        self._labels = np.zeros(capacity, np.int64)
        self._weights = np.zeros(capacity, np.float32)
        self._mass: Floats | None = None
        """The weight of each label among precedents that heard each channel; last, among all.
        None while the table may have been written to."""

    def support(self, opinions: Floats, masks: Flags, unseen: Integers | None = None) -> Support:
        """Leaving out the precedents at the `unseen` places."""
        mass, weights = self._index(), self._weights
        if unseen is not None and len(unseen):
            weights = weights.copy()
            weights[unseen] = 0
            mass = self._tally(weights)
        known = self._roots, self._heard, self._labels, weights, mass
        return Support(*voting.support(opinions, masks, *known, _SHARPNESS, PRECEDENT_PRIOR_COUNT))

    def distance(self, first: Floats, unseen: Integers) -> float | None:
        """From 0 to 1: how far these (T, N, C) first opinions lie from their nearest precedents."""
        self._index()
        known, heard = self._weights > 0, (first.max(2) > 0).sum(1)
        known[unseen] = False
        if not (known.any() and heard.any()):
            return None
        roots = np.sqrt(first[heard > 0].reshape(-1, first[0].size), dtype=np.float32)
        likeness = roots @ self._roots[: first.shape[1]].reshape(first[0].size, -1)
        return float(1 - ((likeness * known).max(1) / heard[heard > 0]).mean())

    def within(self, serial: int, span: int) -> Integers:
        """The places of the precedents that were decided at most `span` cases from this one."""
        places: Integers = (np.abs(self._serials - serial) <= span).nonzero()[0]
        return places

    def add(self, opinions: Floats, heard: Flags, truth: int, serial: int) -> None:
        """It takes the place of the lightest precedent, so a rare label keeps its few."""
        self._index()
        slot, weights = self._weights.argmin(), self._weights
        kin = (self._labels == truth).nonzero()[0]
        weights[kin] /= 1 + PRECEDENT_FADE * weights[kin]
        weights[slot], self._labels[slot], self._serials[slot] = 1, truth, serial
        self._roots[..., slot] = np.sqrt(opinions) * heard[:, None]
        self._heard[:, slot] = heard
        self._mass = self._tally(weights)

    def arrays(self) -> dict[str, Learned]:
        if self._mass is not None:
            self._table[:], self._mass = 0, None
            self._table[np.arange(len(self._table)), self._labels] = self._weights
        return {
            "roots": Learned(self._roots, ("channel", "label", "other")),
            "heard": Learned(self._heard, ("channel", "other")),
            "weights": Learned(self._table, ("other", "label")),
            **passing(serials=self._serials),
        }

    def _index(self) -> Floats:
        if self._mass is None:
            self._labels[:], self._weights[:] = self._table.argmax(1), self._table.max(1)
            self._mass = self._tally(self._weights)
        return self._mass

    def _tally(self, weights: voting.Singles) -> Floats:
        return voting.tally(self._heard, self._labels, weights, self._table.shape[1])
