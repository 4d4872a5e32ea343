"""The fusion that a user would try first, to set ours beside.

It is weighted boxes fusion (Solovyev, Wang and Gabruseva, arXiv 1910.13302), but that a box joins
the group whose surest box it overlaps. A group's box is the mean of its boxes, by their scores, and
its score is their mean times the share of the detectors that it has.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.kernels.boxes import BOX, BOXED, DRAWN, POSED, SCORE
from mpdf_ros.objects import GradedFrame
from mpdf_ros.objects.matching import affinities
from mpdf_ros.objects.sightings import as_drawn

SIMPLE_FUSION = "weighted boxes fusion"
LEAST_OVERLAP = 0.55


def with_simple_fusion(graded: GradedFrame) -> GradedFrame:
    """As one more detector, for a `Tally`. Like the simple votes, it gets no refinements."""
    sightings = graded.record.sightings
    first = [as_drawn(rows) for name, rows in sightings.items() if not name.endswith(".refine")]
    if not first:
        return graded
    record = replace(graded.record, sightings={**sightings, SIMPLE_FUSION: fuse(first)})
    return replace(graded, record=record)


def fuse(detectors: Sequence[Floats]) -> Floats:
    rows = np.concatenate(detectors)
    rows = rows[np.argsort(-rows[:, SCORE], kind="stable")]
    if not len(rows):
        return rows
    flat = rows.copy()
    flat[:, POSED] *= 1 - rows[:, BOXED]  # solids are compared only where they have no box
    near, leaders, groups = affinities(flat, flat, 0.0), [0], [0]
    for row in range(1, len(rows)):
        overlaps = near[row, leaders]
        if overlaps.max() <= LEAST_OVERLAP:
            leaders.append(row)
        groups.append(len(leaders) - 1 if leaders[-1] == row else int(overlaps.argmax()))
    members = np.arange(len(leaders))[:, None] == groups
    fused, weights = rows[leaders], members * (rows[:, SCORE] + 1e-9) * rows[:, BOXED]
    fused[:, SCORE] = members @ rows[:, SCORE] / np.maximum(members.sum(1), len(detectors))
    boxes = weights @ rows[:, BOX] / np.maximum(weights.sum(1, keepdims=True), 1e-12)
    fused[:, BOX], fused[:, DRAWN], fused[:, BOXED] = boxes, boxes, weights.any(1)
    return fused
