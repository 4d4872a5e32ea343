"""Detection arrays and classifications, in the layouts of each vision_msgs release and of YOLO."""

import math
from typing import Any

import numpy as np

from mpdf_ros.adapters.classes import ClassMap, probability
from mpdf_ros.adapters.reading import BadMessage, Reading, Signal, refuse_too_many
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.ranking import Ranking

FLAT_REACH = 0.05
"""As a share of `max_size_m`."""
NOMINAL_SIZE_M = 0.5
FRACTIONS = 1.5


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


def solid(detection: Any, section: InputConfig) -> tuple[float, ...]:
    """A 3D detection's centre, size and quaternion. Raises `BadMessage` if it is implausible."""
    pose = getattr(next(iter(getattr(detection, "results", ())), None), "pose", None)
    at = pose.pose.position if pose else None
    if at and section.position == "result":
        if not (at.x or at.y or at.z):
            raise BadMessage("a detection has no position in its 'results'")
        return at.x, at.y, at.z, *[NOMINAL_SIZE_M] * 3, 0, 0, 0, 1
    box = box_solid(detection.bbox)
    stated = (at.x, at.y, at.z) if at and (at.x or at.y or at.z) else box[:3]
    # A box in an image has no z. Its numbers may be small, so its pose must then be close by.
    in_pixels = math.dist(stated, box[:3]) > section.max_size_m * (1 if box[2] else FLAT_REACH)
    if in_pixels or section.max_size_m < max(box[3:6]) < math.inf:
        raise BadMessage(
            "a 3D box is too large, or far from its pose; if it is in pixels, set "
            "'position: result', or else raise 'max_size_m'"
        )
    return box


def box_solid(bbox: Any) -> tuple[float, ...]:
    at, size, turn = bbox.center.position, bbox.size, bbox.center.orientation
    return at.x, at.y, at.z, size.x, size.y, size.z, turn.x, turn.y, turn.z, turn.w


def is_solid(detection: Any) -> bool:
    return hasattr(detection.bbox.center, "orientation")


def is_in_fractions(box: tuple[float, ...]) -> bool:
    """Whether a box that should be in pixels is given as shares of the image."""
    return max(box) <= FRACTIONS and box[0] < box[2]


def scored(
    found: list[tuple[Any, float]], classes: ClassMap, section: InputConfig
) -> list[tuple[Any, float]]:
    """Each class with its probability. Left at 0, that is the section's `confidence`."""
    if classes.lacks_scores([score for _, score in found]):
        return [(class_id, max(section.confidence, section.min_score)) for class_id, _ in found]
    return [(class_id, probability(score, section.score)) for class_id, score in found]


class Presence:
    """Is it there? Each label is as probable as its best detection; the rest is "nothing there"."""

    def __init__(self, section: InputConfig, classes: ClassMap, ranking: Ranking) -> None:
        self._section = section
        self._classes = classes
        self._ranks = ranking.ranks
        self._nothing = classes.nothing_there

    def read(self, message: Any) -> Reading:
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
        reading = self._found(best) if best else self._classes.nothing()
        # One bad detection hides no good one, and proves no absence.
        if (problem or blind) and not (best and int(self._found(best).argmax()) in best):
            reading = Signal.IGNORE if problem else Signal.CANNOT_SEE
        if problem is not None:
            raise BadMessage(problem, reading)
        return reading

    def _add(self, detection: Any, best: dict[int, float]) -> bool:
        """Keep the best score of each label. Returns whether the detection means `cannot_see`."""
        if self._section.region and not self._touches(detection, self._section.region):
            return False
        blind = False
        found = known_hypotheses(detection, self._classes)
        for class_id, value in scored(found, self._classes, self._section):
            if value < self._section.min_score:
                continue
            meaning = self._classes.meaning(class_id)
            if isinstance(meaning, Signal):
                blind |= meaning is Signal.CANNOT_SEE
            elif meaning != self._nothing:
                best.update({i: max(best.get(i, 0.0), value / len(meaning)) for i in meaning})
        return blind

    def _touches(self, detection: Any, region: tuple[float, ...]) -> bool:
        x1, y1, x2, y2 = box = corners(detection.bbox)
        if is_solid(detection):
            x, y, _, length, width, *_ = solid(detection, self._section)
            x1, y1, x2, y2 = x - length / 2, y - width / 2, x + length / 2, y + width / 2
        elif is_in_fractions(box) and not is_in_fractions(region):
            raise BadMessage("a box is in fractions of the image; give 'region' in fractions too")
        if not (math.isfinite(x1 + y1 + x2 + y2) and x1 <= x2 and y1 <= y2):
            raise BadMessage("a box is not finite, or has a negative size")
        return not (x2 < region[0] or y2 < region[1] or x1 > region[2] or y1 > region[3])

    def _found(self, best: dict[int, float]) -> Floats:
        """More cautious labels take their share first: a person is no less there beside a car."""
        values, taken = np.zeros(len(self._ranks)), 0.0
        for rank in sorted({self._ranks[label] for label in best}, reverse=True):
            labels = [label for label in best if self._ranks[label] == rank]
            scores = np.array([best[label] for label in labels])
            share = max(float(scores.max()) - taken, 0.0)
            values[labels], taken = share * (scores / (scores.sum() or 1)), taken + share
        rest = [] if isinstance(self._nothing, Signal) else list(self._nothing)
        rest = rest or [i for i in range(len(values)) if i not in best] or list(best)
        values[rest] += max(1 - taken, 0) / len(rest)
        return values
