"""Average precision and calibration error of detections, counted as labelled frames stream by."""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.kernels.boxes import BOXED, IMAGE, LABEL, SCORE
from mpdf_ros.objects import GradedFrame
from mpdf_ros.objects.matching import affinities, least_hit
from mpdf_ros.objects.scoring import heights
from mpdf_ros.objects.sightings import Sightings, as_drawn, labels_of
from mpdf_ros.replay.calibration import calibration_error

RECALL_POINTS = np.arange(1, 41) / 40
SIZES = ("small", "medium", "large")
SIZE_LIMITS = (32, 96)
"""Heights in pixels. With no image, that is beyond 31 m, and within 10 m."""


@dataclass(frozen=True)
class Score:
    """Fractions are None where there is nothing to count."""

    objects: int
    detections: int
    average_precision: float | None
    precision: float | None
    recall: float | None
    calibration_error: float | None


def judgeable(rows: Floats, graded: GradedFrame) -> Floats:
    """Those with a label that the truth can report, in the image that it is about."""
    truth = graded.truth
    shown = truth.solid or (rows[:, BOXED] > 0) & (rows[:, IMAGE] == truth.images[0])
    return np.asarray(rows[graded.known[labels_of(rows)] & shown])


def hits(rows: Floats, truth: Sightings) -> Floats:
    """The true row that each found, or -1. The most confident chooses first."""
    found = np.full(len(rows), -1.0)
    if len(rows) and len(truth.rows):
        near = affinities(rows, truth.rows, 0.0)
        for row in np.argsort(-rows[:, SCORE], kind="stable").tolist():
            if near[row, best := near[row].argmax()] >= least_hit(truth):
                found[row], near[:, best] = best, 0
    return found


def average_precision(confidences: Floats, right: Flags, objects: int) -> float:
    """The mean, over 40 recalls, of the best precision at that recall or above."""
    found = np.cumsum(right[np.argsort(-confidences, kind="stable")])
    precision = found / np.arange(1, len(found) + 1)
    return float(np.mean([precision[found >= r * objects].max(initial=0) for r in RECALL_POINTS]))


class Tally:
    """Each source is scored on the frames in which it spoke. The fused objects are `None`."""

    def __init__(self) -> None:
        self.frames = 0
        self._found: dict[str | None, array[float]] = defaultdict(lambda: array("f"))
        self._objects: Counter[tuple[str | None, int, int]] = Counter()

    @property
    def sources(self) -> list[str]:
        return [name for name in self._found if name is not None]

    def add(self, graded: GradedFrame) -> None:
        self.frames += 1
        record, truth = graded.record, graded.truth
        true_sizes = np.searchsorted(SIZE_LIMITS, heights(truth.rows))
        kinds = list(zip(labels_of(truth.rows).tolist(), true_sizes.tolist(), strict=True))
        speakers = [(name, as_drawn(rows)) for name, rows in record.sightings.items()]
        for name, rows in (*speakers, (None, record.fused)):
            rows = judgeable(rows, graded)
            found = hits(rows, truth)
            right, sizes = found >= 0, np.searchsorted(SIZE_LIMITS, heights(rows))
            sizes[right] = true_sizes[found[right].astype(np.int64)]
            self._found[name].extend(np.array((*rows.T[[SCORE, LABEL]], right, sizes)).T.flat)
            self._objects.update((name, *kind) for kind in kinds)

    def commonest(self, labels: int, most: int) -> list[int]:
        """The `most` labels that have the most true objects, in their own order."""
        return sorted(sorted(range(labels), key=lambda i: -self.score(None, i).objects)[:most])

    def score(self, source: str | None, label: int | None = None, size: int | None = None) -> Score:
        confidences, labels, found, sizes = np.array(self._found.get(source, ())).reshape(-1, 4).T
        chosen = ((label is None) | (labels == label)) & ((size is None) | (sizes == size))
        confidences, right = confidences[chosen].astype(np.float64), found[chosen] > 0
        objects = sum(
            count
            for (name, its_label, its_size), count in self._objects.items()
            if name == source and label in (None, its_label) and size in (None, its_size)
        )
        sure = right[confidences >= 0.5]
        return Score(
            objects,
            len(right),
            average_precision(confidences, right, objects) if objects and len(right) else None,
            float(sure.mean()) if len(sure) else None,
            float(sure.sum() / objects) if objects and len(right) else None,
            calibration_error(confidences, right) if len(right) else None,
        )
