"""Detections in the spaces that all sources share: the images, and the frame of the poses.

An object may show in several cameras. Its *views* are a row of `kernels.boxes` for each, which
differ only in their boxes.
"""

import math
from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.core.events import Detail, Detections
from mpdf_ros.kernels.boxes import (
    BOX,
    BOXED,
    DRAWN,
    IMAGE,
    LABEL,
    NUMBER,
    POSED,
    SCORE,
    SIZE,
    SOLID,
    TURN,
    WIDTH,
)


@dataclass(frozen=True, eq=False)
class Sightings:
    """What one message saw."""

    views: Floats
    """(cameras, n, WIDTH)"""
    solid: bool
    """Whether it comes from a 3D detector."""
    images: tuple[int, ...]
    """Those that it can speak of. A 3D detector needs the camera's model for that."""
    frame: str
    """The detector's own."""
    stamp_ns: int
    details: tuple[Detail, ...] | None = None
    """Empty, or by each row's `NUMBER`, with velocities along the axes of the poses. None if its
    source gives no 3D boxes, or they could not be moved to the frame of the poses."""

    @property
    def rows(self) -> Floats:
        return first_shown(self.views)


def rows_of(event: Detections) -> Floats:
    """In the message's own coordinates."""
    rows = np.zeros((len(event.labels), WIDTH))
    if not event.labels:
        return rows
    rows[:, SCORE], rows[:, LABEL], rows[:, NUMBER] = event.scores, event.labels, range(len(rows))
    if event.boxes:
        rows[:, BOXED] = 1
        rows[:, BOX] = event.boxes
        rows[:, DRAWN] = rows[:, BOX]
    if event.solids:
        rows[:, SOLID] = [_with_unit_turn(*solid) for solid in event.solids]
        rows[:, POSED] = rows[:, SOLID.start + SIZE.start] > 0
    return rows


def _with_unit_turn(*solid: float) -> tuple[float, ...]:
    """An orientation that was left at zero means none."""
    length = math.hypot(*solid[TURN])
    if abs(length - 1) < 1e-6:
        return solid
    turn = [part / length for part in solid[TURN]] if length > 1e-9 else (0, 0, 0, 1)
    return *solid[: TURN.start], *turn


def first_shown(views: Floats) -> Floats:
    """Of (cameras, K, ..., WIDTH), each of the `K` in the first image that has any box of it."""
    if len(views) == 1:
        return np.asarray(views[0])
    boxed = views[..., BOXED].max(tuple(range(2, views.ndim - 1)))
    return np.asarray(views[boxed.argmax(0), np.arange(views.shape[1])])


def views_of(rows: Floats, cameras: int) -> Floats:
    """(cameras, n, WIDTH) Each row has its box only in its own image."""
    if cameras == 1:
        return rows[None]
    views, images = np.repeat(rows[None], cameras, 0), np.arange(cameras)[:, None]
    elsewhere = views[..., IMAGE] != images
    views[elsewhere, BOXED] = views[elsewhere, BOX] = views[elsewhere, DRAWN] = 0
    views[..., IMAGE] = images
    return views


def as_drawn(rows: Floats) -> Floats:
    """With each box as its source drew it."""
    drawn = rows.copy()
    drawn[:, BOX] = rows[:, DRAWN] * rows[:, BOXED, None]
    return drawn


def moved_details(details: tuple[Detail, ...], transform: Floats) -> tuple[Detail, ...]:
    """With their velocities along the axes that a 4 by 4 transform leads to."""
    turn = transform[:3, :3]
    return tuple(
        d._replace(velocity=tuple((turn @ d.velocity).tolist())) if d.velocity else d
        for d in details
    )


def labels_of(rows: Floats) -> Integers:
    return rows[..., LABEL].astype(np.int64)
