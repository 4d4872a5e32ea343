"""The arithmetic of boxes in the image and solids in space.

A box is `x1, y1, x2, y2`. A solid is its centre, its size and a unit quaternion `x, y, z, w`.
Whatever has a place is a row with the columns below, all zero where there is nothing.
"""

from itertools import product

import numpy as np

from mpdf_ros.kernels import kernel
from mpdf_ros.kernels.voting import Flags, Floats

SCORE, LABEL, BOXED, POSED = range(4)
"""`BOXED` is 1 if it has a box in the image, and `POSED` if it has a solid."""
BOX = slice(4, 8)
SOLID = slice(8, 18)
DRAWN = slice(18, 22)
"""The box as its source drew it, before its usual error was taken off."""
IMAGE, NUMBER = 22, 23
"""The camera that its box is in, and a detection's place in its message."""
WIDTH = 24
CENTRE, SIZE, TURN = slice(0, 3), slice(3, 6), slice(6, 10)
"""Within a solid."""

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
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


@kernel
def overlaps(boxes: Floats, others: Floats) -> Floats:
    """(n, m) Intersection over union."""
    return _overlap(boxes[:, None], others)


def _overlap(each: Floats, others: Floats) -> Floats:
    shared = np.minimum(each[..., 2:], others[:, 2:]) - np.maximum(each[..., :2], others[:, :2])
    np.maximum(shared, 0, out=shared)
    both = shared[..., 0] * shared[..., 1]
    mine, theirs = sides(each), sides(others)
    either = mine[..., 0] * mine[..., 1] + (theirs[:, 0] * theirs[:, 1] + 1e-9) - both
    ratio: Floats = both / either
    return ratio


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


@kernel
def affinities(rows: Floats, others: Floats, other_label: float, reach: float) -> Floats:
    """(n, m) Nearness on the ground where both have a solid, and else overlap in the image.

    Nearness falls from 1 to 0 at half their length plus `reach`. Where the labels differ, either
    is scaled by `other_label`.
    """
    posed = rows[:, POSED, None] * others[:, POSED] > 0
    shared = overlaps(rows[:, BOX], others[:, BOX]) * (rows[:, IMAGE, None] == others[:, IMAGE])
    found = np.where(posed, _nearness(rows, others, reach), shared)
    return np.where(rows[:, LABEL, None] == others[:, LABEL], found, found * other_label)


@kernel
def continuity(
    rows: Floats, others: Floats, leeway: Floats, other_label: float, least: float
) -> Floats:
    """(n, m) 1 - (1 - overlap)(1 - nearness), scaled as in `affinities`, or 0 if under `least`.

    The (m, 2) leeway is the share of its sides by which both boxes grow, and the reach.
    """
    pads = sides(others[:, BOX]) * leeway[:, :1] * (-0.5, -0.5, 0.5, 0.5)
    shared = _overlap(rows[:, None, BOX] + pads, others[:, BOX] + pads)
    shared *= rows[:, BOXED, None] * others[:, BOXED] * (rows[:, IMAGE, None] == others[:, IMAGE])
    near = _nearness(rows, others, leeway[:, 1]) * rows[:, POSED, None] * others[:, POSED]
    found = 1 - (1 - shared) * (1 - near)
    found *= np.where(rows[:, LABEL, None] == others[:, LABEL], 1, other_label)
    return np.asarray(found * (found >= least))


def _nearness(rows: Floats, others: Floats, reach: Floats | float) -> Floats:
    mine, theirs = rows[:, None, SOLID], others[:, SOLID]
    apart = np.hypot(mine[..., 0] - theirs[:, 0], mine[..., 1] - theirs[:, 1])
    far = reach + (mine[..., 3:5].max(2) + theirs[:, 3:5].max(1)) / 4
    return np.asarray(np.maximum(1 - apart / far, 0))


@kernel
def project(
    solids: Floats, transform: Floats, projection: Floats, limits: Floats, nearest: float
) -> tuple[Floats, Flags]:
    """(n, 4) Each solid's box in the image, or zeros, and (n,) whether it is behind the camera.

    `transform` leads to the camera's optical frame, where no corner is drawn from less than
    `nearest`. No edge goes beyond its one of `limits`.
    """
    points = moved(corners(solids), transform)
    behind = points[:, 0, 2] + points[:, 7, 2] <= 0  # opposite corners
    pixels = moved(np.maximum(points, (-np.inf, -np.inf, nearest)), projection)
    pixels = pixels[..., :2] / pixels[..., 2:]
    boxes = np.concatenate((pixels.min(1), pixels.max(1)), 1).clip(0, limits)
    shown = (sides(boxes).min(1) >= 1) & ~behind
    return boxes * shown[:, None], behind


@kernel
def fuse(table: Floats, variance: Floats, projected: float) -> Floats:
    """(K, WIDTH) One row for each object, from (K, channels, WIDTH).

    Edges are weighted by score over their (channels, labels, 4) variance, and by `projected` for
    the box around a solid. A solid is the best-scoring one's, moved to the weighted mean of all.
    """
    objects, weights, posed = np.arange(len(table)), table[..., SCORE].copy(), table[..., POSED]
    places: Floats = table[objects, weights.argmax(1)]
    edges = (weights * table[..., BOXED] * (1 - (1 - projected) * posed))[..., None]
    edges = edges / variance[np.arange(len(variance)), table[..., LABEL].astype(np.int64)]
    total = edges.sum(1)
    places[:, BOX] = (edges * table[..., BOX]).sum(1) / (total + 1e-300)
    places[:, BOXED] = total[:, 0] > 0
    weights *= posed
    best = table[objects, weights.argmax(1)]
    places[:, POSED], places[:, SOLID] = best[:, POSED], best[:, SOLID]
    shares = weights / (weights.sum(1, keepdims=True) + 1e-300)
    places[:, SOLID][:, : TURN.start] = (shares[:, None] @ table[..., SOLID])[:, 0, : TURN.start]
    return places
