"""How each channel's boxes err, and the box that its sightings give together."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers, Learned
from mpdf_ros.kernels.boxes import BOX, BOXED, DRAWN, LABEL, POSED, SCORE, SOLID, fuse, sides
from mpdf_ros.kernels.sightings import corrected
from mpdf_ros.objects.sightings import labels_of

PRIOR_COUNT = 20.0
MOST_COUNT = 2000.0
PRIOR_SPREAD = 0.07
"""The error of an edge, as a share of the box, until outcomes say otherwise."""
LARGEST_ERROR = 0.5
PROJECTED = 0.5
"""The weight of the box around a projected solid, beside one that was drawn in the image."""
USUAL_HEIGHT_M = 1.6


class Shapes:
    """For each channel, label and edge: the mean and the variance of its error."""

    def __init__(self, channels: int, labels: int) -> None:
        self.heights_m = np.full(labels, USUAL_HEIGHT_M)
        """Of each label, as 3D detectors measure it."""
        self._bias = np.zeros((channels, labels, 4))
        self._variance = np.full((channels, labels, 4), PRIOR_SPREAD**2)
        self._counts = np.full((channels, labels, 2), PRIOR_COUNT)
        self._channels = np.arange(channels)

    def correct(self, channel: int, views: Floats) -> None:
        """Take the channel's usual error off its boxes."""
        for image in range(len(views)):
            views[image] = corrected(views[image], self._bias[channel])

    def fuse(self, tables: Floats, limits: Floats) -> Floats:
        """(cameras, K, WIDTH) One place for each object, cut to the `limits` of each image."""
        views = np.array([fuse(table, self._variance, PROJECTED) for table in tables])
        self.cut(views, limits)
        return views

    @staticmethod
    def cut(views: Floats, limits: Floats) -> None:
        boxes = views[..., BOX]
        np.minimum(np.maximum(boxes, limits[:, :1]), limits[:, 1:], out=boxes)

    def learn(self, table: Floats, boxes: Floats, teaching: Flags) -> None:
        """Take in the true (K, 4) boxes, for the (K, channels) sightings that they are about."""
        cells, errors = self._errors(table, boxes, teaching)
        self._approach(self._variance, 1, cells, (errors - self._bias[cells]) ** 2 + 1e-4)
        self._approach(self._bias, 0, cells, errors)

    def compare(self, table: Floats, drawn: Floats, solid: list[int]) -> None:
        """With no outcome: teach the `solid` channels by each object's best row `drawn` in 2D."""
        teaching = (drawn[:, LABEL, None] == table[..., LABEL]) & (drawn[:, SCORE, None] > 0.5)
        teaching &= np.isin(self._channels, solid)
        self._approach(self._bias, 0, *self._errors(table, drawn[:, BOX], teaching))

    def measure(self, places: Floats) -> None:
        """Take in the heights of objects that are probably there."""
        posed = places[places[:, POSED] > 0]
        labels = labels_of(posed)
        self.heights_m[labels] *= (posed[:, SOLID][:, 5] / self.heights_m[labels]) ** 0.02

    def arrays(self) -> dict[str, Learned]:
        return {
            "bias": Learned(self._bias, ("channel", "label", "other")),
            "variance": Learned(self._variance, ("channel", "label", "other")),
            "counts": Learned(self._counts, ("channel", "label", "other")),
            "heights": Learned(self.heights_m, ("label",)),
        }

    def _errors(
        self, table: Floats, boxes: Floats, teaching: Flags
    ) -> tuple[tuple[Integers, Integers], Floats]:
        objects, channels = np.nonzero(teaching & (table[..., BOXED] > 0))
        rows = table[objects, channels]
        errors = (boxes[objects] - rows[:, DRAWN]) / sides(rows[:, DRAWN])
        # Short of a half, so that no corrected box can turn inside out.
        return (channels, labels_of(rows)), errors.clip(-0.9 * LARGEST_ERROR, 0.9 * LARGEST_ERROR)

    def _approach(
        self, means: Floats, kind: int, cells: tuple[Integers, Integers], values: Floats
    ) -> None:
        """A running mean, which forgets once it has `MOST_COUNT` behind it."""
        counts = self._counts[..., kind]
        np.add.at(counts, cells, 1)
        np.add.at(means, cells, (values - means[cells]) / counts[cells][:, None])
        np.minimum(counts, MOST_COUNT, out=counts)
