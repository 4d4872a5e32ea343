"""Which sightings are of the same object."""

from collections.abc import Sequence
from typing import NamedTuple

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


class Matched(NamedTuple):
    tables: Floats
    """(cameras, K, channels, WIDTH) What each channel saw of each object."""
    firsts: Floats
    """(cameras, K, WIDTH) The sighting that began each."""

    @classmethod
    def unseen(cls, views: Floats, channels: int) -> "Matched":
        """Objects that no channel has seen yet."""
        return cls(np.zeros((*views.shape[:2], channels, WIDTH)), views)


def match(seen: Sequence[tuple[int, Floats]], earlier: Matched) -> Matched:
    """Assign each channel's views in turn to the objects so far, and add the rest at the end."""
    every = np.concatenate([earlier.firsts, *(views for _, views in seen)], 1)
    count = start = earlier.firsts.shape[1]
    firsts = list(range(count))
    """The place in `every` that began each object."""
    objects: list[int] = []
    columns: list[int] = []
    for channel, views in seen:
        places, rows = {}, views.shape[1]
        if firsts and rows:
            others = every.take(firsts, 1)
            merits = affinities(views[0], others[0], OTHER_LABEL)
            for image in range(1, len(views)):
                merits = np.maximum(merits, affinities(views[image], others[image], OTHER_LABEL))
            merits[merits < LEAST_AFFINITY] = 0
            pairs = zip(*map(np.ndarray.tolist, linear_sum_assignment(merits, True)), strict=True)
            places = {row: place for row, place in pairs if merits.item(row, place)}
        for row in range(rows):
            if row not in places:
                places[row] = len(firsts)
                firsts.append(start + row)
            objects.append(places[row])
        columns += [channel] * rows
        start += rows
    tables = np.zeros((len(every), len(firsts), *earlier.tables.shape[2:]))
    tables[:, :count] = earlier.tables
    tables[:, objects, columns] = every[:, count:]
    return Matched(tables, every.take(firsts, 1))
