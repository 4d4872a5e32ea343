"""Which sightings are of the same object."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.kernels import boxes
from mpdf_ros.kernels.boxes import WIDTH
from mpdf_ros.objects.geometry import REACH_M
from mpdf_ros.objects.sightings import Sightings

LEAST_AFFINITY = 0.3
OTHER_LABEL = 0.5
"""The affinity of two sightings that differ in label is scaled by this."""


def affinities(rows: Floats, others: Floats, other_label: float) -> Floats:
    return boxes.affinities(rows, others, other_label, REACH_M)


def least_hit(truth: Sightings) -> float:
    """The affinity with a true object that makes a detection right. Projected boxes are loose."""
    return LEAST_AFFINITY if truth.solid else 0.5


def assign(merits: Floats) -> tuple[Integers, Integers]:
    """The rows and columns of the pairs with the highest total, none of them worth zero."""
    rows, columns = linear_sum_assignment(merits, maximize=True)
    paired = merits[rows, columns] > 0
    return rows[paired], columns[paired]


def match(seen: Sequence[tuple[int, Floats]], channels: int) -> tuple[Floats, Integers]:
    """Assign each channel's rows in turn to the objects so far, and make objects of the rest.

    Gives (K, channels, WIDTH) what each channel saw of each object, and (K, channels) which of its
    rows that was, or -1. Adding a channel at the end leaves the objects in their places.
    """
    every = np.concatenate([np.empty((0, WIDTH)), *(rows for _, rows in seen)])
    firsts: list[int] = []
    """The row in `every` that began each object."""
    cells: list[tuple[int, int, int]] = []
    for channel, rows in seen:
        places = {}
        if firsts and len(rows):
            merits = affinities(rows, every[firsts], OTHER_LABEL)
            merits[merits < LEAST_AFFINITY] = 0
            pairs = zip(*map(np.ndarray.tolist, linear_sum_assignment(merits, True)), strict=True)
            places = {row: place for row, place in pairs if merits.item(row, place)}
        for row in range(len(rows)):
            if row not in places:
                places[row] = len(firsts)
                firsts.append(len(cells))
            cells.append((places[row], channel, row))
    shape = len(firsts), channels
    table, numbers = np.zeros((*shape, WIDTH)), np.full(shape, -1)
    objects, columns, own = np.array(cells, np.int64).reshape(-1, 3).T
    table[objects, columns], numbers[objects, columns] = every, own
    return table, numbers
