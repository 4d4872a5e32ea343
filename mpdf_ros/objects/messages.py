"""Detection arrays, camera models and transforms as events, read by field name."""

from collections import Counter
from typing import Any

from mpdf_ros.adapters.classes import ClassMap, probability
from mpdf_ros.adapters.detections import corners, known_hypotheses
from mpdf_ros.adapters.reading import BadMessage, Signal, refuse_too_many
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.core.events import CameraModel, Detections, StaticTransform
from mpdf_ros.objects.screening import FAINTEST


class DetectionReader:
    """Reads the messages of one section of the config."""

    def __init__(self, key: str, section: InputConfig, labels: tuple[str, ...]) -> None:
        self._key = key
        self._section = section
        self._classes = ClassMap(section, labels)
        self._known = {labels.index(label) for label in section.labels or labels}
        self._is_truth = key.startswith("outcomes")
        self._solid: dict[str, bool] = {}
        """Whether each type has had 3D boxes."""

    def read(self, type_name: str, message: Any, stamp_ns: int) -> Detections | None:
        """None if the detector says that it cannot see."""
        refuse_too_many(len(message.detections))
        refuse_too_many(sum(len(getattr(d, "results", ())) for d in message.detections))
        kept, labels, scores = [], [], []
        skipped: Counter[str] = Counter()
        for detection in message.detections:
            try:
                found = self._label(detection)
            except BadMessage as error:
                skipped[str(error)] += 1
                continue
            if found is Signal.CANNOT_SEE:
                return None
            if not isinstance(found, Signal):
                kept.append(detection)
                labels.append(found[1])
                scores.append(max(found[0], FAINTEST))
        frame = _frame(message) or next(filter(None, map(_frame, kept)), "")
        if len(message.detections):  # an empty message has only its type's name to go by
            self._solid[type_name] = hasattr(message.detections[0].bbox.center, "orientation")
        boxes, solids, solid_frame = None, None, ""
        if self._solid.get(type_name, "3D" in type_name):
            solids = tuple(_solid(detection.bbox) for detection in kept)
        else:
            boxes = tuple(corners(detection.bbox) for detection in kept)
            frames = (d.bbox3d.frame_id.lstrip("/") for d in kept if hasattr(d, "bbox3d"))
            if solid_frame := next(filter(None, frames), ""):
                solids = tuple(_solid(detection.bbox3d) for detection in kept)
        columns = tuple(labels), tuple(scores), boxes, solids
        return Detections(self._key, stamp_ns, *columns, frame, tuple(skipped.items()), solid_frame)

    def _label(self, detection: Any) -> tuple[float, int] | Signal:
        """The score and the label of its best hypothesis."""
        rivals = known_hypotheses(detection, self._classes)
        if not rivals:
            raise BadMessage("a detection has no class")
        class_id, score = max(rivals, key=lambda rival: rival[1])
        meaning = self._classes.meaning(class_id)
        if isinstance(meaning, Signal):
            return meaning
        # Labelling tools often leave the score unset.
        value = 1.0 if self._is_truth and not score else probability(score, self._section.score)
        known = [label for label in meaning if label in self._known]
        if value < self._section.min_score or not known:
            return Signal.IGNORE
        return value / len(known), known[0]


def camera_model(info: Any) -> CameraModel:
    """Of the rectified image, after any cropping and binning."""
    matrix = [float(number) for number in (info.p if hasattr(info, "p") else info.P)]
    if not any(matrix):
        k = [float(number) for number in (info.k if hasattr(info, "k") else info.K)]
        matrix = [*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0]
    roi, bins = info.roi, (info.binning_x or 1, info.binning_y or 1)
    for row, offset in enumerate((roi.x_offset, roi.y_offset)):
        for column in range(4):
            shifted = matrix[4 * row + column] - offset * matrix[8 + column]
            matrix[4 * row + column] = shifted / bins[row]
    width, height = (roi.width or info.width) // bins[0], (roi.height or info.height) // bins[1]
    return CameraModel(_frame(info), int(width), int(height), tuple(matrix))


def static_transforms(message: Any) -> list[StaticTransform]:
    refuse_too_many(len(message.transforms))
    found = []
    for stamped in message.transforms:
        move, turn = stamped.transform.translation, stamped.transform.rotation
        child = stamped.child_frame_id.lstrip("/")
        rotation = turn.x, turn.y, turn.z, turn.w
        found.append(StaticTransform(_frame(stamped), child, (move.x, move.y, move.z), rotation))
    return found


def _frame(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/") if hasattr(message, "header") else ""


def _solid(bbox: Any) -> tuple[float, ...]:
    at, size, turn = bbox.center.position, bbox.size, bbox.center.orientation
    return at.x, at.y, at.z, size.x, size.y, size.z, turn.x, turn.y, turn.z, turn.w
