"""Which sightings are of the same object."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.objects.geometry import nearness, overlaps
from mpdf_ros.objects.sightings import BOX, LABEL, POSED, SOLID, WIDTH, Sightings
from mpdf_ros.twins import compiled

LEAST_AFFINITY = 0.3
OTHER_LABEL = 0.5
"""The affinity of two sightings that differ in label is scaled by this."""


@compiled
def affinities(rows: Floats, others: Floats, other_label: float) -> Floats:
    """(n, m) Nearness on the ground where both have a solid, and else overlap in the image."""
    found = overlaps(rows[:, BOX], others[:, BOX])
    if np.count_nonzero(others[:, POSED]) and np.count_nonzero(rows[:, POSED]):
        posed = rows[:, POSED, None] * others[:, POSED] > 0
        found = np.where(posed, nearness(rows[:, SOLID], others[:, SOLID]), found)
    found[rows[:, LABEL, None] != others[:, LABEL]] *= other_label
    return found


def least_hit(truth: Sightings) -> float:
    """The affinity with a true object that makes a detection right. Projected boxes are loose."""
    return LEAST_AFFINITY if truth.solid else 0.5


def assign(merits: Floats) -> tuple[Integers, Integers]:
    """The rows and columns of the pairs with the highest total, none of them worth zero."""
    rows, columns = linear_sum_assignment(merits, maximize=True)
    paired = merits[rows, columns] > 0
    return rows[paired], columns[paired]


@compiled
def match(seen: Sequence[tuple[int, Floats]], channels: int) -> tuple[Floats, Integers]:
    """Assign each channel's rows in turn to the objects so far, and make objects of the rest.

    Gives (K, channels, WIDTH) what each channel saw of each object, and (K, channels) which of its
    rows that was, or -1. Adding a channel at the end leaves the objects in their places.
    """
    first, found = np.empty((0, WIDTH)), []
    for _, rows in seen:
        merits = affinities(rows, first, OTHER_LABEL)
        paired, objects = assign(merits * (merits >= LEAST_AFFINITY))
        places = np.full(len(rows), -1)
        places[paired] = objects
        new = np.flatnonzero(places < 0)
        places[new] = len(first) + np.arange(len(new))
        first = np.concatenate((first, rows[new]))
        found.append(places)
    table, numbers = np.zeros((len(first), channels, WIDTH)), np.full((len(first), channels), -1)
    for (channel, rows), places in zip(seen, found, strict=True):
        table[places, channel], numbers[places, channel] = rows, np.arange(len(rows))
    return table, numbers
