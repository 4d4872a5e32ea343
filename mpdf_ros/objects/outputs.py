"""A frame's objects as the fields of a message, in nested dicts. Stamps are nanoseconds."""

from typing import Any

from mpdf_ros.config.objects import ObjectsConfig
from mpdf_ros.objects.results import FrameDecision, FusedObject

Fields = dict[str, Any]

FLAT = "vision_msgs/msg/Detection2DArray"
SOLID = "vision_msgs/msg/Detection3DArray"
YOLO = "yolo_msgs/msg/DetectionArray"
LAYOUTS = FLAT, SOLID, YOLO
OPTIONAL = {"id", "header", "pose", "bbox3d"}
"""The fields that a user's own type may lack."""


def detection_array(decision: FrameDecision, layout: str, config: ObjectsConfig) -> Fields:
    """The probable objects that this layout can hold: those with a box, or for 3D with a pose."""
    found = [
        o for o in decision.objects + decision.off_image if o.confidence >= config.min_confidence
    ]
    on_ground = layout == SOLID or not decision.image_frame
    frame = decision.pose_frame if on_ground else decision.image_frame
    header = {"stamp": decision.stamp_ns, "frame_id": frame}
    return _array(found, layout, header, decision.pose_frame, config)


def example(layout: str, config: ObjectsConfig) -> Fields:
    """An array with every field that is ever filled."""
    found = FusedObject(config.labels[0], 1.0, (0.0,) * 4, (0.0,) * 10, 0, "decided", (), ())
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
        "box": found.box or (),
        "position": pose[:3],
        "size": pose[3:6],
        "orientation": pose[6:],
    }


def _array(
    found: list[FusedObject], layout: str, header: Fields, pose_frame: str, config: ObjectsConfig
) -> Fields:
    if layout == SOLID:
        detections = [_vision(o, header, _solid(o.pose)) for o in found if o.pose]
    elif layout == FLAT:
        detections = [_vision(o, header, _flat(o.box)) for o in found if o.box]
    else:
        detections = [_yolo(o, o.box, pose_frame, config) for o in found if o.box]
    return {"header": header, "detections": detections}


def _vision(found: FusedObject, header: Fields, bbox: Fields) -> Fields:
    result: Fields = {"hypothesis": {"class_id": found.label, "score": found.confidence}}
    if found.pose and "size" in bbox:
        result["pose"] = {"pose": bbox["center"]}
    return {"header": header, "results": [result], "bbox": bbox, "id": str(found.id)}


def _yolo(
    found: FusedObject, box: tuple[float, ...], pose_frame: str, config: ObjectsConfig
) -> Fields:
    flat = _flat(box)
    return {
        "class_id": config.labels.index(found.label),
        "class_name": found.label,
        "score": found.confidence,
        "id": str(found.id),
        "bbox": {"center": flat["center"], "size": {"x": flat["size_x"], "y": flat["size_y"]}},
        "bbox3d": {**_solid(found.pose), "frame_id": pose_frame} if found.pose else {},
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
