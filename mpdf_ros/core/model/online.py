"""The online vote: opinions and precedents, each weighed by how well it has foretold outcomes."""

from typing import NamedTuple

import numpy as np

from mpdf_ros.core.arrays import Axis, Flags, Floats, Integers, Learned, prefixed
from mpdf_ros.core.model.constants import (
    ALONE_PRIOR,
    COMMONNESS_PRIOR,
    FORGET_LABELS,
    JOINT_PRIOR,
    LABEL_PRIOR_COUNT,
    OWN_PRIOR,
    SHARPNESS_JOINT,
)
from mpdf_ros.core.model.precedents import Precedents
from mpdf_ros.core.model.regression import Regression
from mpdf_ros.kernels.voting import weigh


class Evidence(NamedTuple):
    own: Floats
    """(K, channels, C) Of each opinion as it stands."""
    shares: Floats
    """(K, M, channels)"""
    alone: Floats
    jointly: Floats
    """These two are the precedents' `Support`."""


class OnlineVote:
    """logits = Σ_i share_i (u_i own_i + v_i alone_i) + Σ_k w_k jointly_k + z log frequency."""

    def __init__(self, sources: int, labels: int) -> None:
        self.precedents = Precedents(2 * sources, labels)
        self._channels = 2 * sources
        self._counts = np.zeros(labels)
        self._regression = Regression(*_prior(sources))

    def evidence(
        self,
        opinions: Floats,
        own: Floats,
        masks: Flags,
        shares: Floats,
        unseen: Integers | None = None,
    ) -> Evidence:
        return Evidence(own, shares, *self.precedents.support(opinions, masks, unseen))

    def logits(self, evidence: Evidence) -> Floats:
        own, shares, alone, jointly = evidence
        return weigh(self._regression.weights, own, alone, shares, jointly, self._commonness())

    def learn(self, evidence: Evidence, predicted: Floats, target: Floats) -> None:
        """From the evidence for one case."""
        shares, size = evidence.shares[0, :, :, None], self._channels
        features = np.empty((len(shares), len(self._regression.weights), len(self._counts)))
        features[:, :size] = shares * evidence.own
        features[:, size : 2 * size] = shares * evidence.alone
        features[:, 2 * size : -1], features[:, -1] = evidence.jointly, self._commonness()
        self._regression.learn(features, predicted, target)

    def count(self, truth: int, weight: float) -> None:
        """Note how common a label is. Only for an outcome that could have named any label."""
        self._counts *= 1 - FORGET_LABELS * weight
        self._counts[truth] += weight

    def arrays(self) -> dict[str, Learned]:
        arrays = prefixed("precedents", self.precedents.arrays())
        arrays["counts"] = Learned(self._counts, ("label",))
        size = self._channels
        blocks = {"own": slice(size), "alone": slice(size, 2 * size), "rest": slice(2 * size, None)}
        for name, rows in blocks.items():
            axis = _axis(name)
            arrays[f"weights.{name}"] = Learned(self._regression.weights[rows], (axis,))
            for other, columns in blocks.items():
                block = self._regression.information[rows, columns]
                arrays[f"information.{name}.{other}"] = Learned(block, (axis, _axis(other)))
        return arrays

    def _commonness(self) -> Floats:
        logs: Floats = np.log1p(self._counts / LABEL_PRIOR_COUNT)
        return logs


def _prior(sources: int) -> tuple[Floats, Floats]:
    """The weights' mean and covariance: own and alone for each channel, kernels, commonness."""
    first = np.arange(2 * sources) < sources
    kin, itself = first[:, None] == first, np.eye(2 * sources)
    means, spreads = np.array([JOINT_PRIOR] * len(SHARPNESS_JOINT) + [COMMONNESS_PRIOR]).T
    mean = np.concatenate([np.repeat([OWN_PRIOR[0], ALONE_PRIOR[0]], 2 * sources), means])
    covariance = np.diag(np.concatenate([np.zeros(4 * sources), spreads**2]))
    for start, (_, shared, spread) in ((0, OWN_PRIOR), (2 * sources, ALONE_PRIOR)):
        block = slice(start, start + 2 * sources)
        covariance[block, block] = shared**2 * kin + spread**2 * itself
    return mean, covariance


def _axis(block: str) -> Axis:
    return "other" if block == "rest" else "channel"
