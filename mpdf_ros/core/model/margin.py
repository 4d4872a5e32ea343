"""MARGIN, as published (Armstrong, arXiv 2605.22949)."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.calibration import calibrated
from mpdf_ros.core.model.constants import (
    FEWEST_SCORED,
    MARGIN_BANDS,
    MARGIN_BLEND,
    MARGIN_RATE,
    SUREST,
)
from mpdf_ros.kernels.voting import margin


class Margin:
    """Calibrates each channel's stated confidence by how often it was right at that confidence.

    A band `k` keeps running averages of accuracy `a` and stated confidence `c`, and a count `n`:

        g = Σ n_k a_k / Σ n_k c_k        factor_k = (n_k a_k / c_k + 100 g) / (n_k + 100)
    """

    def __init__(self, channels: int) -> None:
        midpoints = (np.arange(MARGIN_BANDS) + 0.5) / MARGIN_BANDS
        self._table = np.zeros((channels, 4, MARGIN_BANDS))
        """For each channel: `a`, `c`, `n` and the factor."""
        self._table[:, :2], self._table[:, 3] = midpoints, 1
        self.factors = self._table[:, 3]

    def worth(self, opinions: Floats) -> Floats:
        """(..., channels) The calibrated confidence of (..., channels, C) opinions."""
        return self.calibrate(opinions.max(-1))

    def grade(self, opinions: Floats, truth: int, graded: Flags) -> None:
        self.learn(opinions.max(1), opinions.argmax(1) == truth, graded)

    def calibrate(self, confidence: Floats) -> Floats:
        return calibrated(confidence, self.factors)

    def learn(self, confidence: Floats, right: Flags, graded: Flags) -> None:
        """Score the `graded` channels, by the confidence that they stated at the time."""
        self._table[:] = margin(self._table, confidence, right, graded, MARGIN_RATE, MARGIN_BLEND)

    def timidity(self, labels: int) -> Floats:
        """(channels,) The log odds of being right, over the stated ones. 1 until known."""
        accuracy, stated, count, _ = self._table.swapaxes(0, 1)
        total = count.sum(1)
        means = np.array([accuracy * count, stated * count]).sum(2) / np.maximum(total, 1)
        means = means.clip(1.01 / labels, SUREST)
        right, claimed = np.log(means * (labels - 1) / (1 - means))
        return np.where(total >= FEWEST_SCORED, right / claimed, 1.0)

    def arrays(self) -> dict[str, Learned]:
        names = enumerate(("accuracy", "stated", "count", "factor"))
        return {name: Learned(self._table[:, i], ("channel", "other")) for i, name in names}
