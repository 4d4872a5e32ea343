"""Boxes in the image, solids in space, and polygons on either.

A box is `x1, y1, x2, y2`. A solid is its centre, its size and a unit quaternion `x, y, z, w`.
"""

from itertools import product

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.twins import compiled

CENTRE, SIZE, TURN = slice(0, 3), slice(3, 6), slice(6, 10)
NEAREST_M = 0.1
"""A corner nearer to the camera's plane than this, or behind it, is drawn as if it were here."""
REACH_M = 1.0

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_FLOOR = [0, 2, 6, 4]
_SIDES = np.array([[-1, 0, -1, 0], [0, -1, 0, -1], [1, 0, 1, 0], [0, 1, 0, 1]], float)


def _rotation_terms() -> Floats:
    """(16, 9) A rotation matrix, transposed, is linear in the products of a quaternion's parts."""

    def matrix(q: Floats) -> Floats:
        vector, w = q[:3], q[3]
        spin = np.cross(vector, np.eye(3))
        return np.asarray(
            (w * w - vector @ vector) * np.eye(3) + 2 * np.outer(vector, vector) + 2 * w * spin
        )

    terms = [(matrix(a + b) - matrix(a) - matrix(b)) / 2 for a in np.eye(4) for b in np.eye(4)]
    return np.reshape(terms, (16, 9))


_ROTATION_TERMS = _rotation_terms()


def sides(boxes: Floats) -> Floats:
    """(..., 4) Width, height, width, height: the scale of each of a box's numbers."""
    lengths: Floats = boxes @ _SIDES
    return lengths


def overlaps(boxes: Floats, others: Floats) -> Floats:
    """(n, m) Intersection over union."""
    each = boxes[:, None]
    shared = np.minimum(each[..., 2:], others[:, 2:]) - np.maximum(each[..., :2], others[:, :2])
    np.maximum(shared, 0, out=shared)
    both = shared[..., 0] * shared[..., 1]
    mine, theirs = sides(each), sides(others)
    either = mine[..., 0] * mine[..., 1] + (theirs[:, 0] * theirs[:, 1] + 1e-9) - both
    ratio: Floats = both / either
    return ratio


def nearness(solids: Floats, others: Floats) -> Floats:
    """(n, m) 1 at the same spot on the ground, and 0 from half their length plus `REACH_M` on."""
    apart = solids[:, None, :2] - others[:, :2]
    reach = REACH_M + (solids[:, 3:5].max(1)[:, None] + others[:, 3:5].max(1)) / 4
    near: Floats = np.maximum(1 - np.hypot(apart[..., 0], apart[..., 1]) / reach, 0)
    return near


def corners(solids: Floats) -> Floats:
    """(n, 8, 3)"""
    turn = solids[:, TURN]
    rotations = (turn[:, :, None] * turn[:, None]).reshape(-1, 16) @ _ROTATION_TERMS
    offsets = (_CORNERS * solids[:, None, SIZE]) @ rotations.reshape(-1, 3, 3)
    return np.asarray(offsets + solids[:, None, CENTRE])


def moved(points: Floats, transform: Floats) -> Floats:
    """(..., 3) points through a 4 by 4 transform, or a 3 by 4 projection."""
    found: Floats = points @ transform[:3, :3].T + transform[:3, 3]
    return found


def turned(turns: Floats, by: Floats) -> Floats:
    """(n, 4) quaternions, each followed by the rotation `by`: the product `by · turn`."""
    x, y, z, w = by.tolist()
    terms = np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]])
    return np.asarray(turns @ terms)


@compiled
def project(
    solids: Floats, transform: Floats, projection: Floats, limits: Floats
) -> tuple[Floats, Flags]:
    """(n, 4) Each solid's box in the image, or zeros, and (n,) whether it is behind the camera.

    `transform` leads to the camera's optical frame, and no edge goes beyond its one of `limits`.
    """
    points = moved(corners(solids), transform)
    behind = points[:, 0, 2] + points[:, 7, 2] <= 0  # opposite corners
    pixels = moved(np.maximum(points, (-np.inf, -np.inf, NEAREST_M)), projection)
    pixels = pixels[..., :2] / pixels[..., 2:]
    boxes = np.concatenate((pixels.min(1), pixels.max(1)), 1).clip(0, limits)
    shown = (sides(boxes).min(1) >= 1) & ~behind
    return boxes * shown[:, None], behind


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
