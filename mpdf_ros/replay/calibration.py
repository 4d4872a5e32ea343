"""How far stated confidences lie from how often they were right."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers

BINS = 10


def bins_of(confidence: Floats) -> Integers:
    return np.minimum((confidence * BINS).astype(np.int64), BINS - 1)


def calibration_error(confidence: Floats, right: Flags) -> float:
    """ECE = Σ over ten bins of |Σ (confidence − right)| / count."""
    gaps = np.bincount(bins_of(confidence), confidence - right, BINS)
    return float(np.abs(gaps).sum() / len(right))
