"""Where each kind of message keeps its objects, and each object its class, score and place."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mpdf_ros.adapters.classes import ClassMap
from mpdf_ros.adapters.detections import (
    NOMINAL_SIZE_M,
    box_solid,
    corners,
    is_solid,
    known_hypotheses,
    solid,
)
from mpdf_ros.adapters.paths import FieldPath, NoSuchElement, as_numbers
from mpdf_ros.adapters.reading import BadMessage, refuse_too_many
from mpdf_ros.config.objects import SeeingConfig
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import Detail
from mpdf_ros.core.frames import matrix

AUTOWARE_CLASSES = (
    *("unknown", "car", "truck", "bus", "trailer", "motorcycle", "bicycle", "pedestrian"),
    *("animal", "hazard", "over_drivable", "under_drivable"),
)
AUTOWARE_SHAPES = "box", "cylinder", "polygon"
AUTOWARE_HEADINGS = "nothing", "axis", "front"
"""Each by its number in Autoware's messages."""
MOST_CORNERS = 1000
NO_TURN = 0.0, 0.0, 0.0, 1.0

Numbers = tuple[float, ...]


class Place(NamedTuple):
    box: Numbers | None = None
    solid: Numbers | None = None
    detail: Detail | None = None
    solid_frame: str = ""


class Kind:
    """vision_msgs and yolo_msgs, in any release. The others replace what they do otherwise."""

    has_boxes = True
    """Whether it speaks of an image. Otherwise it is a 3D detector's."""
    header_is_the_solids = False

    def __init__(self, section: SeeingConfig, type_name: str) -> None:
        self.section = section
        self.has_boxes = self.has_boxes and "3D" not in type_name

    def objects(self, message: Any) -> Sequence[Any]:
        found: Sequence[Any] = message.detections
        refuse_too_many(len(found))
        refuse_too_many(sum(len(getattr(detection, "results", ())) for detection in found))
        if len(found):  # an empty message has only its type's name to go by
            self.has_boxes = not is_solid(found[0])
        return found

    def hypotheses(self, found: Any, classes: ClassMap) -> list[tuple[Any, float]]:
        return known_hypotheses(found, classes)

    def place(self, found: Any) -> Place:
        if not self.has_boxes:
            return Place(solid=solid(found, self.section))
        if frame := getattr(getattr(found, "bbox3d", None), "frame_id", "").lstrip("/"):
            return Place(corners(found.bbox), box_solid(found.bbox3d), None, frame)
        return Place(corners(found.bbox))


class Autoware(Kind):
    """`DetectedObjects` and `TrackedObjects`."""

    has_boxes = False

    def objects(self, message: Any) -> Sequence[Any]:
        return _counted(message.objects, lambda found: found.classification)

    def hypotheses(self, found: Any, classes: ClassMap) -> list[tuple[Any, float]]:
        """A detector may leave either probability at 0. A class of exactly 1 is no score."""
        exists = found.existence_probability
        said = [(each.label, each.probability) for each in found.classification] or [(0, 1)]
        if not any(share for _, share in said):
            return [(label, exists) for label, _ in said]
        return [(label, share * (exists or (share != 1))) for label, share in said]

    def place(self, found: Any) -> Place:
        motion, shape = found.kinematics, found.shape
        pose, size = _pose(motion.pose_with_covariance.pose), _xyz(shape.dimensions)
        outline: Numbers = ()
        if (name := _named(AUTOWARE_SHAPES, shape.type, "shape")) == "polygon":
            if len(points := shape.footprint.points) <= MOST_CORNERS:
                outline = _finite(tuple(x for point in points for x in (point.x, point.y)))
            if not outline:
                raise BadMessage(f"a polygon needs from 1 to {MOST_CORNERS} finite corners")
            size = (*(2 * max(map(abs, outline[axis::2])) for axis in (0, 1)), size[2])
        velocity: Numbers = ()
        if getattr(motion, "has_twist", True):  # it is along the object's own axes
            own = _xyz(motion.twist_with_covariance.twist.linear)
            velocity = tuple((turn_of(pose[3:]) @ np.array(own)).tolist())
        heading = _named(AUTOWARE_HEADINGS, motion.orientation_availability, "orientation")
        detail = Detail(_finite(velocity), name, outline, heading)
        return Place(None, _solid(pose, size, self.section), detail)


class AutowareRegions(Autoware):
    """`DetectedObjectsWithFeature`, from a detector of images."""

    has_boxes = True

    def objects(self, message: Any) -> Sequence[Any]:
        return _counted(message.feature_objects, lambda found: found.object.classification)

    def hypotheses(self, found: Any, classes: ClassMap) -> list[tuple[Any, float]]:
        return super().hypotheses(found.object, classes)

    def place(self, found: Any) -> Place:
        return Place(_box([found.feature.roi]))


class ByPaths(Kind):
    def __init__(self, section: SeeingConfig, type_name: str) -> None:
        super().__init__(section, type_name)
        self.has_boxes, self.header_is_the_solids = (
            bool(section.box_field),
            bool(section.pose_field),
        )
        self._list = FieldPath(section.list_field.removesuffix("[]") + "[]")
        self._class, self._score = _paths([section.field]), _paths([section.score_field])
        self._box, self._pose = _paths(section.box_field), _paths(section.pose_field)
        self._size, self._velocity = _paths(section.size_field), _paths(section.velocity_field)

    def objects(self, message: Any) -> Sequence[Any]:
        return _counted(self._list.values(message), self._class)

    def hypotheses(self, found: Any, classes: ClassMap) -> list[tuple[Any, float]]:
        section = self.section
        names = self._class(found) if section.field else section.labels or classes.labels
        if not section.field and len(names) > 1:
            raise BadMessage(
                "set 'field' to the path of an object's class, or give one in 'labels'"
            )
        scores = as_numbers(self._score(found)) if section.score_field else [0.0] * len(names)
        if len(scores) != len(names):
            raise BadMessage("the classes and the scores differ in number")
        return list(zip(names, scores, strict=True))

    def place(self, found: Any) -> Place:
        box = _box(self._box(found)) if self.has_boxes else None
        if not self.section.pose_field:
            return Place(box)
        given = self._pose(found)
        if len(given) == 1 and hasattr(given[0], "center"):
            pose, size = _pose(given[0].center), _xyz(given[0].size)
        else:
            pose, size = _pose(*given), _size(_numbers(self._size(found)))
        if not (any(pose[:3]) and _finite(pose)):
            if box:  # a stereo camera has no depth for what is too near or too far
                return Place(box)
            raise BadMessage("an object has no position")
        velocity = _finite(_numbers(self._velocity(found)))
        if len(velocity) not in (0, 2, 3):
            raise BadMessage("'velocity_field' must lead to x, y and perhaps z")
        heading = "axis" if any(pose[3:6]) else "nothing"
        detail = Detail(velocity and (*velocity, 0.0)[:3], heading=heading)
        return Place(box, _solid(pose, size, self.section), detail)


_ZED = {
    "list_field": "objects",
    "field": "label",
    "score_field": "confidence",
    "score": "percent",
    "box_field": ("bounding_box_2d.corners[].kp",),
    "pose_field": ("position",),
    "size_field": ("bounding_box_3d.corners[].kp",),
    "velocity_field": ("velocity",),
}
_OAK = {
    "list_field": "detections",
    "field": "results[].class_id",
    "score_field": "results[].score",
    "box_field": ("bbox",),
    "pose_field": ("position",),
}
_AUTOWARE = {"classes": AUTOWARE_CLASSES}
_PRESETS: dict[tuple[str, str], tuple[type[Kind], dict[str, Any]]] = {
    ("autoware", "DetectedObjects"): (Autoware, _AUTOWARE),
    ("autoware", "TrackedObjects"): (Autoware, _AUTOWARE),
    ("tier4", "DetectedObjectsWithFeature"): (AutowareRegions, _AUTOWARE),
    ("zed", "ObjectsStamped"): (ByPaths, _ZED),
    ("depthai", "SpatialDetectionArray"): (ByPaths, _OAK),
}
"""By the first word of the package and the message's name: its kind, and defaults for the keys."""


def kind_for(section: SeeingConfig, type_name: str) -> Kind:
    if section.list_field:
        return ByPaths(section, type_name)
    maker, keys = _PRESETS.get(_preset_key(type_name), (Kind, {}))
    unset = {key: value for key, value in keys.items() if key not in section.model_fields_set}
    return maker(section.model_copy(update=unset), type_name)


def has_preset(type_name: str) -> bool:
    return _preset_key(type_name) in _PRESETS


def turn_of(quaternion: Sequence[float]) -> Floats:
    """Its 3 by 3 matrix. One that was left at zero, or is broken, means none."""
    sound = 1e-6 < math.hypot(*quaternion) < 1e6
    return matrix((0, 0, 0), quaternion if sound else NO_TURN)[:3, :3]


def _preset_key(type_name: str) -> tuple[str, str]:
    return type_name.partition("_")[0], type_name.rpartition("/")[2]


def _counted(objects: Sequence[Any], classes: Callable[[Any], Sequence[Any]]) -> Sequence[Any]:
    refuse_too_many(len(objects))
    refuse_too_many(sum(len(classes(found)) for found in objects))
    return objects


def _paths(texts: Sequence[str]) -> Callable[[Any], list[Any]]:
    paths = [FieldPath(text) for text in texts if text]

    def values(found: Any) -> list[Any]:
        try:
            return [value for path in paths for value in path.values(found)]
        except NoSuchElement:
            return []

    return values


def _named(names: tuple[str, ...], number: int, what: str) -> str:
    if number >= len(names):
        raise BadMessage(f"an object's {what} is of an unknown kind")
    return names[number]


def _xyz(point: Any) -> Numbers:
    return point.x, point.y, point.z


def _numbers(values: list[Any]) -> Numbers:
    """Of plain numbers, or of points."""
    if values and hasattr(values[0], "x"):
        return tuple(getattr(p, axis) for p in values for axis in "xyz" if hasattr(p, axis))
    return tuple(as_numbers(values))


def _finite(numbers: Numbers) -> Numbers:
    return numbers if math.isfinite(sum(numbers)) else ()


def _box(values: list[Any]) -> Numbers:
    if len(values) == 1 and hasattr(values[0], "center"):
        return corners(values[0])
    if len(values) == 1 and hasattr(values[0], "x_offset"):  # sensor_msgs/RegionOfInterest
        x, y = float(values[0].x_offset), float(values[0].y_offset)
        return x, y, x + values[0].width, y + values[0].height
    numbers = _numbers(values)
    if len(numbers) == 4:
        return numbers
    if len(numbers) < 4 or len(numbers) % 2:
        raise BadMessage("'box_field' must lead to a box, a region, or x and y of its corners")
    return min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])


def _pose(*values: Any) -> Numbers:
    """A position and a quaternion."""
    if len(values) == 1 and hasattr(values[0], "orientation"):
        turn = values[0].orientation
        return *_xyz(values[0].position), turn.x, turn.y, turn.z, turn.w
    numbers = _numbers(list(values))
    if len(numbers) == 4:
        return *numbers[:3], 0.0, 0.0, math.sin(numbers[3] / 2), math.cos(numbers[3] / 2)
    if len(numbers) not in (2, 3):
        raise BadMessage("'pose_field' must lead to a 3D box, a pose, or x, y, z and perhaps a yaw")
    return (*numbers, 0.0)[:3] + NO_TURN


def _size(numbers: Numbers) -> Numbers:
    """From three sides, or from corners."""
    if len(numbers) % 3:
        raise BadMessage("'size_field' must lead to three sides, or to corners")
    if len(numbers) > 3:
        numbers = tuple(max(numbers[axis::3]) - min(numbers[axis::3]) for axis in range(3))
    return _finite(numbers) or (0.0,) * 3


def _solid(pose: Numbers, size: Numbers, section: SeeingConfig) -> Numbers:
    """A side that is left at 0, as a radar leaves the height, gets a nominal length."""
    if section.max_size_m < max(size) < math.inf:
        raise BadMessage("a 3D box is too large; if that is real, raise 'max_size_m'")
    return *pose[:3], *(side or NOMINAL_SIZE_M for side in size), *pose[3:]
