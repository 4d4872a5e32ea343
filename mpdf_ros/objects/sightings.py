"""Detections in the spaces that all sources share: the image, and the frame of the poses."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.kernels.boxes import BOX, BOXED, DRAWN, LABEL


@dataclass(frozen=True, eq=False)
class Sightings:
    """What one message saw, as rows of `kernels.boxes`."""

    rows: Floats
    solid: bool
    """Whether it comes from a 3D detector."""
    in_image: bool
    """Whether it can speak of what is in the image. A 3D detector needs the camera for that."""
    frame: str = ""
    """The detector's own."""


def as_drawn(rows: Floats) -> Floats:
    """With each box as its source drew it."""
    drawn = rows.copy()
    drawn[:, BOX] = rows[:, DRAWN] * rows[:, BOXED, None]
    return drawn


def labels_of(rows: Floats) -> Integers:
    return rows[..., LABEL].astype(np.int64)
