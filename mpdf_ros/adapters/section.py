"""One section of the config, and how it reads each message type."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from mpdf_ros.adapters.classes import ClassMap
from mpdf_ros.adapters.detections import Presence, hypotheses
from mpdf_ros.adapters.numbers import Threshold, range_distance, scan_distance
from mpdf_ros.adapters.paths import FieldPath, NoSuchElement
from mpdf_ros.adapters.reading import BadMessage, Reader, Reading, Signal
from mpdf_ros.config import Config
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.errors import InputError

_INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]

KINDS = {
    **{f"vision_msgs/Classification{d}": "classification" for d in ("", "2D", "3D")},
    **{f"vision_msgs/Detection{d}{a}": "detections" for d in ("2D", "3D") for a in ("", "Array")},
    **{f"{package}/DetectionArray": "detections" for package in ("yolo_msgs", "yolov8_msgs")},
    **{f"std_msgs/{name}": "class" for name in ("String", "Bool", "Byte", "Char", *_INTEGERS)},
    **{f"std_msgs/Float{bits}": "number" for bits in (32, 64)},
    **{f"std_msgs/Float{bits}MultiArray": "scores" for bits in (32, 64)},
    **{f"mpdf_msgs/{name}": "classification" for name in ("Opinion", "Refine")},
    "sensor_msgs/Range": "range",
    "sensor_msgs/LaserScan": "scan",
    "std_srvs/Trigger": "trigger",
}
"""The types that need no field path."""


def kind_of(type_name: str, fields: Collection[str] = ()) -> str | None:
    """By its name, with or without `msg` in the middle, or else by the names of its fields."""
    parts = type_name.removesuffix("_Response").split("/")
    by_fields = "classification" if "results" in fields else None
    by_fields = "detections" if "detections" in fields else by_fields
    return KINDS.get(f"{parts[0]}/{parts[-1]}", by_fields)


class SectionReader:
    """Makes the readers of one section. They share its threshold and its key."""

    def __init__(self, section: InputConfig, config: Config) -> None:
        self._section = section
        self._safe_index = config.safe_index
        self._classes = ClassMap(section, config.labels)
        self._nothing = self._classes.nothing_there(config.safe_index)
        self._field = FieldPath(section.field) if section.field else None
        self._score_field = FieldPath(section.score_field) if section.score_field else None
        self._threshold = section.threshold and Threshold(
            section.threshold, self._classes, len(section.all_topics), config.safe_index
        )
        self._key: str | None = None

    def set_key(self, key: str) -> bool:
        """Returns whether the key replaced another one."""
        changed, self._key = self._key not in (None, key), key
        if changed and self._threshold:
            self._threshold.forget()
        return changed

    def reader(self, topic: str, type_name: str, fields: Collection[str]) -> Reader:
        """Raises `InputError` if the section does not say enough to read the type."""
        kind = "path" if self._field or self._score_field else kind_of(type_name, fields)
        self._refuse_idle_keys(kind)
        if self._threshold:
            threshold, number = self._threshold, self._number_reader(kind)
            return lambda message, stamp_ns: threshold.read(topic, number(message), stamp_ns)
        if kind == "detections":
            return Presence(self._section, self._classes, self._safe_index).read
        if kind == "classification":
            return self._classification
        if kind == "trigger":
            return self._trigger
        if kind == "path":
            return self._path_reader(self._field, self._score_field)
        if kind == "class":
            if type_name.endswith("/Bool") and not self._knows_flags():
                raise InputError("say what it means, as in 'label_map: {true: A, false: B}'")
            return self._path_reader(FieldPath("data"), None)
        if kind == "scores" or (kind == "number" and self._section.classes):
            return self._path_reader(None, FieldPath("data"))
        if kind is None:
            raise InputError("set 'field' to the path of its class or number")
        raise InputError("it needs a 'threshold', as in 'threshold: {at: 1.0, labels: [A, B]}'")

    def _knows_flags(self) -> bool:
        return self._classes.knows(True) or self._classes.knows(False)

    def _refuse_idle_keys(self, kind: str | None) -> None:
        if self._section.region and kind != "detections":
            raise InputError("'region' applies only to detections that are read without 'field'")
        if self._section.scan.model_dump(exclude_defaults=True) and kind != "scan":
            raise InputError("'scan' applies only to a LaserScan that is read without 'field'")

    def _number_reader(self, kind: str | None) -> Callable[[Any], float]:
        scan, threshold = self._section.scan, self._section.threshold
        if kind == "range":
            return range_distance
        if kind == "scan" and threshold:
            return lambda message: scan_distance(message, scan, threshold)
        if not self._field and kind not in ("class", "number", "scores"):
            raise InputError("set 'field' to the path of the number that 'threshold' applies to")
        path = self._field or FieldPath("data")

        def least(message: Any) -> float:
            try:
                numbers = _numbers(path.values(message, self._key))
            except NoSuchElement:
                return math.nan
            if not numbers:
                return math.inf
            return min((number for number in numbers if not math.isnan(number)), default=math.nan)

        return least

    def _classification(self, message: Any, _stamp_ns: int) -> Reading:
        class_ids, scores = hypotheses(message)
        if not scores:
            return self._classes.bare(self._nothing)
        return self._classes.scored(class_ids, scores)

    def _trigger(self, reply: Any, _stamp_ns: int) -> Reading:
        if not reply.success:
            return Signal.CANNOT_SEE
        return self._classes.bare(self._classes.meaning(reply.message))

    def _path_reader(self, class_path: FieldPath | None, score_path: FieldPath | None) -> Reader:
        def read(message: Any, _stamp_ns: int) -> Reading:
            try:
                class_ids = class_path.values(message, self._key) if class_path else None
                scores = _numbers(score_path.values(message, self._key)) if score_path else None
            except NoSuchElement:
                return Signal.CANNOT_SEE
            return self._from_lists(class_ids, scores)

        return read

    def _from_lists(self, class_ids: Sequence[Any] | None, scores: list[float] | None) -> Reading:
        if not class_ids and not scores:
            return self._classes.bare(self._nothing)
        if scores is None:
            return self._classes.unscored(class_ids or [])
        if class_ids is None:
            class_ids = self._classes.in_order(len(scores))
        if len(class_ids) != len(scores):
            raise BadMessage("the classes and the scores differ in number")
        return self._classes.scored(class_ids, scores)


def _numbers(values: list[Any]) -> list[float]:
    if values and not isinstance(values[0], int | float | np.number | np.bool_):
        raise BadMessage("expected a number, but the path leads to something else")
    return [float(value) for value in values]
