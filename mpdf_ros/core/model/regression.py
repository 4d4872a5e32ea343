"""A few weights that follow the log loss online, with no rate to tune."""

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.model.constants import FORGET_WEIGHTS
from mpdf_ros.kernels.voting import newton


class Regression:
    """Multinomial logistic regression by one Newton step an outcome, from a Gaussian prior.

    With `g` and `H` the outcome's gradient and Hessian of the log likelihood, `P₀` the
    prior's precision, and `f` the share that is forgotten:

        P ← (1 − f) P + f P₀ − H        w ← w + P⁻¹ (g + f P₀ (w₀ − w))
    """

    def __init__(self, mean: Floats, covariance: Floats) -> None:
        self.weights = mean.copy()
        self.information = np.zeros_like(covariance)
        """What outcomes have added to the prior's precision."""
        self._mean = mean
        self._precision = np.linalg.inv(covariance)

    def learn(self, features: Floats, predicted: Floats, target: Floats) -> None:
        """Move the (R, C) `predicted` probabilities, of (R, F, C) features, towards `target`."""
        self.information *= 1 - FORGET_WEIGHTS
        pull = self._precision @ (FORGET_WEIGHTS * (self._mean - self.weights))
        known = self._precision + self.information
        curvature, step = newton(features, predicted, target, known, pull)
        self.information += curvature
        self.weights += step
