"""The fused objects of the labelled frames as one table, which can be cut at any time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.kernels.boxes import SCORE
from mpdf_ros.objects import GradedFrame
from mpdf_ros.objects.sightings import labels_of
from mpdf_ros.replay.calibration import calibration_error
from mpdf_ros.replay.object_scores import average_precision, hits, judgeable

Hits = NDArray[Any]

HIT = np.dtype(
    [
        ("decided_ns", "i8"),
        ("label", "i2"),
        ("confidence", "f8"),
        ("found", "?"),  # the arbiter has it
        ("true", "?"),  # the labels have it
    ]
)
NO_HITS: Hits = np.zeros(0, HIT)


def hits_of(graded: GradedFrame) -> Hits:
    """A row for each fused object that the labels can judge, and for each true one it missed."""
    rows, truth = judgeable(graded.record.fused, graded), graded.truth
    matched = hits(rows, truth).astype(np.int64)
    missed = np.delete(truth.rows, matched[matched >= 0], 0)
    table = np.zeros(len(rows) + len(missed), HIT)
    table["decided_ns"], table["true"] = graded.record.decision.decided_ns, True
    table["label"] = np.concatenate((labels_of(rows), labels_of(missed)))
    fused = table[: len(rows)]
    fused["confidence"], fused["found"], fused["true"] = rows[:, SCORE], True, matched >= 0
    return table


def mean_average_precision(table: Hits) -> float:
    """Over the labels that have a true object."""
    figures = []
    for label in np.unique(table["label"][table["true"]]):
        own = table[table["label"] == label]
        found = own[own["found"]]
        figures.append(average_precision(found["confidence"], found["true"], own["true"].sum()))
    return float(np.mean(figures)) if figures else 0.0


def expected_calibration_error(table: Hits) -> float:
    found = table[table["found"]]
    return calibration_error(found["confidence"], found["true"]) if len(found) else 0.0
