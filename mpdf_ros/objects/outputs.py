"""A frame's objects as the fields of a message, in nested dicts. Stamps are nanoseconds."""

from typing import Any

from mpdf_ros.config import Config
from mpdf_ros.objects.kinds import AUTOWARE_CLASSES, AUTOWARE_HEADINGS, AUTOWARE_SHAPES, turn_of
from mpdf_ros.objects.results import FrameDecision, FusedObject

Fields = dict[str, Any]

FLAT = "vision_msgs/msg/Detection2DArray"
SOLID = "vision_msgs/msg/Detection3DArray"
YOLO = "yolo_msgs/msg/DetectionArray"
AUTOWARE = "autoware_perception_msgs/msg/DetectedObjects"
LAYOUTS = FLAT, SOLID, YOLO, AUTOWARE
OPTIONAL = {"id", "header", "pose", "bbox3d"}
"""The fields that a user's own type may lack."""


def can_fill(decision: FrameDecision, layout: str) -> bool:
    """Whether a source could have filled the array. An empty one says that nothing is there."""
    return bool(decision.heard) and (decision.has_poses or layout not in (SOLID, AUTOWARE))


def detection_array(decision: FrameDecision, layout: str, config: Config) -> Fields:
    """The probable objects that this layout can hold: those with a box, or for 3D with a pose."""
    least = config.objects.min_confidence if config.objects else 0
    found = [o for o in decision.objects + decision.off_image if o.confidence >= least]
    on_ground = layout in (SOLID, AUTOWARE) or not decision.image_frame
    frame = decision.pose_frame if on_ground else decision.image_frame
    header = {"stamp": decision.stamp_ns, "frame_id": frame}
    return _array(found, layout, header, decision.pose_frame, config)


def example(layout: str, config: Config) -> Fields:
    """An array with every field that is ever filled."""
    places = (0.0,) * 4, (0.0,) * 10
    found = FusedObject(
        config.learned_labels[0], 1.0, *places, 0, "decided", (), (), outline=(0.0,) * 2
    )
    return _array([found], layout, {"stamp": 0, "frame_id": ""}, "", config)


def fused_objects(decision: FrameDecision) -> Fields:
    """`mpdf_msgs/FusedObjects`."""
    return {
        "header": {"stamp": decision.stamp_ns, "frame_id": decision.image_frame},
        "pose_frame": decision.pose_frame,
        "objects": [_fused(found) for found in decision.objects + decision.off_image],
    }


def _fused(found: FusedObject) -> Fields:
    same = ("label", "confidence", "status", "seen_by", "missed_by")
    pose = found.pose or ()
    return {
        **{name: getattr(found, name) for name in same},
        "id": found.id % 2**32,
        "box": () if found.image_frame else found.box or (),
        "position": pose[:3],
        "size": pose[3:6],
        "orientation": pose[6:],
    }


def _array(
    found: list[FusedObject], layout: str, header: Fields, pose_frame: str, config: Config
) -> Fields:
    if layout == AUTOWARE:
        numbers = _autoware_numbers(config)
        objects = [_autoware(o, o.pose, numbers.get(o.label, 0)) for o in found if o.pose]
        return {"header": header, "objects": objects}
    if layout == SOLID:
        detections = [_vision(o, header, _solid(o.pose)) for o in found if o.pose]
    elif layout == FLAT:
        detections = [
            _vision(o, {**header, "frame_id": o.image_frame or header["frame_id"]}, _flat(o.box))
            for o in found
            if o.box
        ]
    else:  # it has no header for each, to say which camera a box is in
        in_first = (o for o in found if not o.image_frame)
        detections = [_yolo(o, o.box, pose_frame, config) for o in in_first if o.box]
    return {"header": header, "detections": detections}


def _vision(found: FusedObject, header: Fields, bbox: Fields) -> Fields:
    result: Fields = {"hypothesis": {"class_id": found.label, "score": found.confidence}}
    if found.pose and "size" in bbox:
        result["pose"] = {"pose": bbox["center"]}
    return {"header": header, "results": [result], "bbox": bbox, "id": str(found.id)}


def _yolo(found: FusedObject, box: tuple[float, ...], pose_frame: str, config: Config) -> Fields:
    flat = _flat(box)
    return {
        "class_id": config.learned_labels.index(found.label),
        "class_name": found.label,
        "score": found.confidence,
        "id": str(found.id),
        "bbox": {"center": flat["center"], "size": {"x": flat["size_x"], "y": flat["size_y"]}},
        "bbox3d": {**_solid(found.pose), "frame_id": pose_frame} if found.pose else {},
    }


def _autoware_numbers(config: Config) -> dict[str, int]:
    """A label is the class of that name, or else the first that some source maps to it."""
    numbers: dict[str, int] = {}
    for number, name in reversed([*enumerate(AUTOWARE_CLASSES)]):
        for _, section in config.inputs():
            meant = section.label_map.get(name, ()) + section.label_map.get(str(number), ())
            numbers |= dict.fromkeys(meant if number else (), number)
    return numbers | {name: number for number, name in enumerate(AUTOWARE_CLASSES)}


def _autoware(found: FusedObject, pose: tuple[float, ...], number: int) -> Fields:
    solid, outline = _solid(pose), found.outline
    own = (turn_of(pose[6:]).T @ found.velocity).tolist() if found.velocity else ()
    corners = [{"x": x, "y": y} for x, y in zip(outline[::2], outline[1::2], strict=True)]
    return {
        "existence_probability": found.confidence,
        "classification": [{"label": number, "probability": 1.0}],
        "kinematics": {
            "pose_with_covariance": {"pose": solid["center"]},
            "orientation_availability": AUTOWARE_HEADINGS.index(found.heading),
            "twist_with_covariance": {"twist": {"linear": dict(zip("xyz", own, strict=False))}},
            "has_twist": bool(own),
        },
        "shape": {
            "type": AUTOWARE_SHAPES.index(found.shape),
            "footprint": {"points": corners},
            "dimensions": {"z": pose[5]} if outline else solid["size"],
        },
    }


def _flat(box: tuple[float, ...]) -> Fields:
    x1, y1, x2, y2 = box
    centre = {"position": {"x": (x1 + x2) / 2, "y": (y1 + y2) / 2}}
    return {"center": centre, "size_x": x2 - x1, "size_y": y2 - y1}


def _solid(pose: tuple[float, ...]) -> Fields:
    position, size, turn = (
        dict(zip("xyzw", p, strict=False)) for p in (pose[:3], pose[3:6], pose[6:])
    )
    return {"center": {"position": position, "orientation": turn}, "size": size}
