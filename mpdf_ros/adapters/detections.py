"""Detection arrays and classifications, in the layouts of each vision_msgs release and of YOLO."""

import math
from typing import Any

import numpy as np

from mpdf_ros.adapters.classes import ClassMap, Meaning, probability
from mpdf_ros.adapters.reading import BadMessage, Reading, Signal, refuse_too_many
from mpdf_ros.config.inputs import InputConfig


def hypotheses(holder: Any) -> tuple[list[Any], list[float]]:
    """The class ids and the scores of a classification, or of one detection."""
    if not hasattr(holder, "results"):  # yolo_msgs
        return [holder.class_name or holder.class_id], [holder.score]
    results = holder.results
    refuse_too_many(len(results))
    if len(results) and hasattr(results[0], "hypothesis"):
        results = [result.hypothesis for result in results]
    if len(results) and not hasattr(results[0], "class_id"):  # before Galactic
        return [result.id for result in results], [result.score for result in results]
    return [result.class_id for result in results], [result.score for result in results]


def known_hypotheses(detection: Any, classes: ClassMap) -> list[tuple[Any, float]]:
    """Each class with its score. A YOLO class goes by its number if the config knows only that."""
    name = getattr(detection, "class_name", None)
    if name and not classes.knows(name) and classes.knows(detection.class_id):
        return [(detection.class_id, detection.score)]
    return list(zip(*hypotheses(detection), strict=True))


def corners(bbox: Any) -> tuple[float, float, float, float]:
    """`x1, y1, x2, y2`: in the image, or on the ground for 3D. Rotation is left out."""
    centre = getattr(bbox.center, "position", bbox.center)
    width, height = (
        (bbox.size.x, bbox.size.y) if hasattr(bbox, "size") else (bbox.size_x, bbox.size_y)
    )
    return centre.x - width / 2, centre.y - height / 2, centre.x + width / 2, centre.y + height / 2


class Presence:
    """Is it there? Each label is as probable as its best detection; the rest is "nothing there"."""

    def __init__(self, section: InputConfig, classes: ClassMap, safe_index: int | None) -> None:
        self._section = section
        self._classes = classes
        self._safe_index = safe_index
        self._nothing: Meaning = classes.nothing_there(safe_index)

    def read(self, message: Any, _stamp_ns: int) -> Reading:
        detections = getattr(message, "detections", [message])
        refuse_too_many(len(detections))
        refuse_too_many(sum(len(getattr(detection, "results", ())) for detection in detections))
        best: dict[int, float] = {}
        problem, blind = None, False
        for detection in detections:
            try:
                blind |= self._add(detection, best)
            except BadMessage as error:
                problem = str(error)
        if problem is not None:  # one bad detection hides no good one, and proves no absence
            raise BadMessage(problem, self._found(best) if best else Signal.IGNORE)
        if best:
            return self._found(best)
        return Signal.CANNOT_SEE if blind else self._classes.bare(self._nothing)

    def _add(self, detection: Any, best: dict[int, float]) -> bool:
        """Keep the best score of each label. Returns whether the detection means `cannot_see`."""
        if region := self._section.region:
            x1, y1, x2, y2 = corners(detection.bbox)
            if not (math.isfinite(x1 + y1 + x2 + y2) and x1 <= x2 and y1 <= y2):
                raise BadMessage("a box is not finite, or has a negative size")
            if x2 < region[0] or y2 < region[1] or x1 > region[2] or y1 > region[3]:
                return False
        blind = False
        for class_id, score in known_hypotheses(detection, self._classes):
            value = probability(score, self._section.score)
            if value < self._section.min_score:
                continue
            meaning = self._classes.meaning(class_id)
            if isinstance(meaning, Signal):
                blind |= meaning is Signal.CANNOT_SEE
            elif meaning != self._nothing:
                best.update({i: max(best.get(i, 0.0), value / len(meaning)) for i in meaning})
        return blind

    def _found(self, best: dict[int, float]) -> Reading:
        values = np.zeros(len(self._classes.labels))
        values[list(best)] = list(best.values())
        top = float(values.max())
        if top > 0:
            values *= top / values.sum()
        if self._safe_index in best:  # a person is no less there because a car is there too
            safe = best[self._safe_index]
            values[self._safe_index] = 0
            values *= (top - safe) / (values.sum() or 1)
            values[self._safe_index] = safe
        rest = [] if isinstance(self._nothing, Signal) else list(self._nothing)
        rest = rest or [i for i in range(len(values)) if i not in best] or list(best)
        values[rest] += (1 - top) / len(rest)
        return values
