"""Boxes in the image, solids in space, and polygons on either.

A box is `x1, y1, x2, y2`. A solid is its centre, its size and a unit quaternion `x, y, z, w`.
"""

import functools

import numpy as np
from scipy.spatial.transform import Rotation

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.kernels.boxes import CENTRE, SIZE, TURN, corners, moved

NEAREST_M = 0.1
"""A corner nearer to the camera's plane than this, or behind it, is drawn as if it were here."""
REACH_M = 1.0
"""Two solids are near while they are less than half their length plus this apart."""
TIPPED = 0.15
"""A quaternion's x² + y² when it tilts by 45°."""

_FLOOR = [0, 2, 6, 4]


def turned(turns: Floats, by: Floats) -> Floats:
    """(n, 4) quaternions, each followed by the rotation `by`: the product `by · turn`."""
    x, y, z, w = by.tolist()
    terms = np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]])
    return np.asarray(turns @ terms)


def move_solids(solids: Floats, transform: Floats) -> Floats:
    """(n, 10) solids through a 4 by 4 transform."""
    turns = turned(solids[:, TURN], _quaternion(transform[:3, :3].tobytes()))
    return np.hstack((moved(solids[:, CENTRE], transform), solids[:, SIZE], turns))


@functools.lru_cache(64)
def _quaternion(rotation: bytes) -> Floats:
    return np.asarray(Rotation.from_matrix(np.frombuffer(rotation).reshape(3, 3).copy()).as_quat())


def upright(solids: Floats) -> Floats:
    """One that lies on its side, as boxes from an optical frame do, becomes the box around it."""
    tipped = (solids[:, TURN][:, :2] ** 2).sum(1) > TIPPED
    if tipped.any():
        solids[tipped, SIZE] = np.ptp(corners(solids[tipped]), axis=1)
        solids[tipped, TURN] = 0, 0, 0, 1
    return solids


def touch_region(boxes: Floats, region: tuple[float, ...]) -> Flags:
    return np.asarray(((boxes[:, 2:] >= region[:2]) & (boxes[:, :2] <= region[2:])).all(1))


def footprints(solids: Floats) -> Floats:
    """(n, 4, 2) The outline of each solid on the ground."""
    return corners(solids)[:, _FLOOR, :2]


def outlines(boxes: Floats) -> Floats:
    """(n, 4, 2) The corners of each box, in order around it."""
    return boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)


def touch(shapes: Floats, polygon: Floats) -> Flags:
    """(n,) Whether each (n, k, 2) outline shares any point with the (m, 2) polygon."""
    start, end = shapes[:, :, None], np.roll(shapes, -1, 1)[:, :, None]
    other_end = np.roll(polygon, -1, 0)
    crossing = (_side(start, end, polygon) != _side(start, end, other_end)) & (
        _side(polygon, other_end, start) != _side(polygon, other_end, end)
    )
    within = _encloses(polygon, shapes[:, :1]) | _encloses(shapes, polygon[:1])
    touching: Flags = crossing.any((1, 2)) | within
    return touching


def _side(start: Floats, end: Floats, points: Floats) -> Floats:
    along, to = end - start, points - start
    side: Floats = np.sign(along[..., 0] * to[..., 1] - along[..., 1] * to[..., 0])
    return side


def _encloses(polygons: Floats, points: Floats) -> Flags:
    """By the number of edges that a ray from the point crosses."""
    ends = np.roll(polygons, -1, -2)
    rises = ends[..., 1] > points[..., 1]
    spans = (polygons[..., 1] > points[..., 1]) != rises
    odd: Flags = (spans & ((_side(polygons, ends, points) > 0) == rises)).sum(-1) % 2 == 1
    return odd
