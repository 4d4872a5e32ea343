"""What a detection, or a miss, is worth as an opinion, by channel, label and size.

    logit P(it is there) = prior + w[channel, label, saw it] · [1, logit score, misfit, cover, size]

The prior is the detector's own score, or a fixed one for a miss. `w` starts at zero and takes
online Newton steps, so that a few labelled frames already move it a long way. They follow the
error of the vote, not of the opinion alone: what all sources know is then counted once.
"""

from typing import NamedTuple

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers, Learned
from mpdf_ros.kernels.boxes import BOX, BOXED, SCORE, SOLID
from mpdf_ros.kernels.sightings import described, scored

BANDS = np.arange(4.0, 10.0)
"""log2 of a height in pixels, from 16 to 512. An object between two bands belongs to both."""
PIXELS_AT_1_M = 1000.0
"""An object with no box is sized by its distance instead."""
FEATURES = 4 + len(BANDS)
MOST_COVERS = 50
SCALES = np.array([1 / 3, 1.25, 3])
"""Of the score's logit, the misfit and the cover. So a misfit of 1 is a fifth of the box's size."""
SUREST = 0.999
AFTER_A_MISS = 0.15
"""How probable an object is, to a source that should have seen it and did not."""
IF_NEW = 0.35
"""The same to the tracks: every object is new once."""
REPETITION = 0.3
"""What one outcome counts for, since an object stays in view for many frames."""
MOST_EVIDENCE = 300.0
LARGEST_STEP = 1.0
SHARE = 0.5
"""Of a full step, since all channels correct the same error at once."""


class Evidence(NamedTuple):
    """What the opinions of a frame were made from. Each is (K, channels, ...)."""

    labels: Integers
    """The label that the channel saw, or else the one that it missed."""
    saw: Flags
    priors: Floats
    features: Floats


class Scoring:
    def __init__(self, channels: int, labels: int, tracks: int) -> None:
        self._weights = np.zeros((channels, labels, 2, FEATURES))
        self._curvature = np.zeros((channels, labels, 2, FEATURES, FEATURES))
        self._missed = np.where(np.arange(channels) == tracks, IF_NEW, AFTER_A_MISS)

    def evidence(self, table: Floats, places: Floats) -> Evidence:
        sizes = np.minimum(np.maximum(np.log2(heights(places)), BANDS[0]), BANDS[-1])
        bands = np.maximum(1 - np.abs(sizes[:, None] - BANDS), 0)
        covers = np.arange(len(table))
        if len(covers) > MOST_COVERS:
            covers = np.argsort(-table[..., SCORE].sum(1), kind="stable")[:MOST_COVERS]
        return Evidence(*described(table, places, self._missed, bands, covers, SUREST, SCALES))

    def opinions(self, evidence: Evidence, heard: Flags) -> Floats:
        """(K, channels, C) Each is split between its label and "nothing there", which is last."""
        return scored(self._weights, *evidence, heard)

    def learn(self, evidence: Evidence, votes: Floats, truths: Integers, graded: Flags) -> None:
        """Take in (K, C) votes and (K,) true labels, for the (K, channels) opinions in them."""
        chances = np.take_along_axis(votes, evidence.labels, 1)[graded]
        errors = chances - (evidence.labels == truths[:, None])[graded]
        cells = np.ravel_multi_index(
            (np.nonzero(graded)[1], evidence.labels[graded], evidence.saw[graded].astype(int)),
            self._weights.shape[:3],
        )
        touched, members = np.unique(cells, return_inverse=True)
        each = (members == np.arange(len(touched))[:, None])[..., None] * evidence.features[graded]
        # A confident mistake has little curvature of its own, and would make too long a step.
        bend = REPETITION * np.maximum(chances * (1 - chances), errors**2 / 4)
        cell = np.unravel_index(touched, self._weights.shape[:3])
        curvature = self._curvature[cell] + (each * bend[:, None]).transpose(0, 2, 1) @ each
        slopes = REPETITION * (errors @ each)
        steps = np.linalg.solve(curvature + np.eye(FEATURES), slopes[..., None])[..., 0]
        self._weights[cell] -= steps.clip(-LARGEST_STEP, LARGEST_STEP) * SHARE
        self._curvature[cell] = curvature / np.maximum(curvature[:, :1, :1] / MOST_EVIDENCE, 1)

    def arrays(self) -> dict[str, Learned]:
        return {
            "weights": Learned(self._weights, ("channel", "label", "other", "other")),
            "curvature": Learned(self._curvature, ("channel", "label", "other", "other", "other")),
        }


def heights(places: Floats) -> Floats:
    """(K,) The size of each object, in pixels."""
    boxes, boxed = places[:, BOX], places[:, BOXED]
    found: Floats = boxes[:, 3] - boxes[:, 1] + 1e-3
    if np.count_nonzero(boxed) == len(boxed):
        return found
    distances = np.hypot(*places[:, SOLID][:, :2].T)
    return np.where(boxed > 0, found, PIXELS_AT_1_M / (distances + 1e-3))
