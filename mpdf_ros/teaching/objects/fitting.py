"""The weights of `Scoring`, fitted to all examples at once.

Online steps forget, and learn each label apart. Here a channel's labels share a part of their
weights, so that a rare label learns from a common one.
"""

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.model.constants import DOUBT, REFINED, SUPERSEDED
from mpdf_ros.objects.scoring import MOST_EVIDENCE, REPETITION
from mpdf_ros.teaching.objects.examples import Examples

SHARED_PULL, OWN_PULL = 10.0, 10.0
"""Towards zero: of the weights that a channel's labels share, and of what each label adds."""


class Fit:
    def __init__(self, examples: Examples, shape: tuple[int, ...]) -> None:
        """`shape` is that of the weights: channels, labels, saw it or not, and features."""
        self._shape, self._right = shape, examples.right
        self._objects, channels = np.nonzero(voting := examples.voting)
        self._cells = channels, examples.labels[self._objects], examples.saw[voting].astype(int)
        self._features, self._priors = examples.features[voting], examples.priors[voting]
        columns = np.ravel_multi_index(
            (*(c[:, None] for c in self._cells), np.r_[: shape[3]]), shape
        )
        starts = np.arange(len(columns) + 1) * shape[3]
        self._design = sparse.csr_matrix(
            (self._features.ravel(), columns.ravel(), starts), (len(columns), int(np.prod(shape)))
        )
        refined = np.split(voting, 2, 1)[1]
        self._shares = np.hstack((np.where(refined, SUPERSEDED, 1), REFINED * refined))[voting]

    def losses(self, weights: Floats) -> Floats:
        """(K,) The surprise at each example's truth."""
        logits = self._logits(weights)[0]
        return np.asarray(np.logaddexp(0, np.where(self._right, -logits, logits)))

    def best(self) -> Floats:
        """The weights that fit best."""
        channels, labels, *rest = self._shape
        pulls = np.r_[SHARED_PULL, [OWN_PULL] * labels][:, None, None]

        def whole(flat: Floats) -> tuple[Floats, Floats]:
            parts = flat.reshape(channels, labels + 1, *rest)
            return parts, parts[:, :1] + parts[:, 1:]

        def cost(flat: Floats) -> tuple[float, Floats]:
            parts, weights = whole(flat)
            logits, slopes = self._logits(weights)
            errors = (expit(logits) - self._right)[self._objects] * slopes
            own = REPETITION * (errors @ self._design).reshape(self._shape)
            gradient = np.concatenate((own.sum(1, keepdims=True), own), 1) + pulls * parts
            total = REPETITION * self.losses(weights).sum() + (pulls * parts**2).sum() / 2
            return total, gradient.ravel()

        start = np.zeros(channels * (labels + 1) * int(np.prod(rest)))
        return whole(optimize.minimize(cost, start, jac=True, method="L-BFGS-B").x)[1]

    def curvature(self, weights: Floats) -> Floats:
        """How firmly the examples hold these weights, so that a few outcomes do not undo them."""
        chances = expit(self._logits(weights)[0])[self._objects]
        scaled = self._features * (REPETITION * chances * (1 - chances))[:, None]
        curvature = np.zeros((*self._shape, self._shape[3]))
        np.add.at(curvature, self._cells, scaled[:, :, None] * self._features[:, None])
        return np.asarray(curvature / np.maximum(curvature[..., :1, :1] / MOST_EVIDENCE, 1))

    def _logits(self, weights: Floats) -> tuple[Floats, Floats]:
        """(K,) Of the untaught vote on opinions with these weights, and each opinion's slope."""
        evidence, slopes = self._evidence(self._priors + self._design @ weights.ravel())
        return np.asarray(np.bincount(self._objects, evidence, len(self._right)), float), slopes

    def _evidence(self, logits: Floats) -> tuple[Floats, Floats]:
        """What each opinion adds in the `Pool`, and the slope of that."""
        chances, doubt = expit(logits), DOUBT / self._shape[1]
        there, not_there = chances + doubt, 1 - chances + doubt
        slopes = chances * (1 - chances) * (1 / there + 1 / not_there)
        return self._shares * np.log(there / not_there), self._shares * slopes
