"""From a stated confidence to what it is worth."""

import numpy as np

from mpdf_ros.core.arrays import Floats


def calibrated(confidence: Floats, factors: Floats) -> Floats:
    """Of (..., channels) confidences, by each channel's factor for each of some equal bands."""
    channels, bands = factors.shape
    band = np.minimum((confidence * bands).astype(np.int64), bands - 1)
    worth: Floats = np.minimum(factors[np.arange(channels), band] * confidence, 1.0)
    return worth
