"""A robot that drives, with cameras ahead and behind, and its detectors' messages in many types.

A message is its time of receipt, its topic, its type and its fields. Times count from `START`.
"""

import json
import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mpdf_ros.core.events import StaticTransform
from mpdf_ros.objects.outputs import AUTOWARE
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.replay.bags import open_bag
from support.bags import planted_robot
from support.street import (
    CAMERA,
    CAR,
    HEIGHT_M,
    LABELS,
    MS,
    SIZES,
    START,
    detections,
    message,
    tf_message,
)

REGIONS = "tier4_perception_msgs/msg/DetectedObjectsWithFeature"
ZED, OAK = "zed_msgs/msg/ObjectsStamped", "depthai_ros_msgs/msg/SpatialDetectionArray"
NO_TURN, UP = (0.0, 0.0, 0.0, 1.0), (0.0, 0.0, HEIGHT_M)
MOUNTS = (
    StaticTransform("base_link", "front_optical", UP, (-0.5, 0.5, -0.5, 0.5)),
    StaticTransform("base_link", "rear_optical", UP, (-0.5, -0.5, 0.5, 0.5)),
    StaticTransform("base_link", "front_body", UP, NO_TURN),
    StaticTransform("base_link", "lidar", (0.0, 0.0, 0.0), NO_TURN),
)
OWN_TYPES = {
    "my_msgs/msg/Blob": (
        "uint8 kind\nfloat32 sure\nint32 left\nint32 top\nint32 right\nint32 bottom\n"
        "geometry_msgs/Point at\nfloat32 yaw\nfloat32[3] sides\ngeometry_msgs/Vector3 speed"
    ),
    "my_msgs/msg/Blobs": "std_msgs/Header header\nBlob[] blobs",
}


def xyz(*numbers):
    return dict(zip("xyzw", map(float, numbers), strict=False))


def yawed(yaw):
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)


@dataclass(frozen=True)
class Drive:
    """It goes along the odometry's x, and turns as it goes. Both are per second."""

    metres: float = 0.0
    radians: float = 0.0

    def sees(self, thing, ms):
        """From the odometry's frame to its own."""
        x, yaw = thing.x - self.metres * ms / 1000, self.radians * ms / 1000
        cos, sin = math.cos(yaw), math.sin(yaw)
        return replace(thing, x=cos * x + sin * thing.y, y=cos * thing.y - sin * x)

    def odometry(self, until_ms):
        return [self.transform(ms) for ms in range(0, until_ms, 20)]

    def transform(self, ms, parent="odom", child="base_link"):
        place = (self.metres * ms / 1000, 0.0, 0.0), yawed(self.radians * ms / 1000)
        kind, fields = tf_message([StaticTransform(parent, child, *place)])
        fields["transforms"][0]["header"]["stamp"] = START + ms * MS
        return ms + 1, "/tf", kind, fields


def rig(*cameras):
    """The mounts, and the model of each of these: `front` or `rear`."""
    models = {name: replace(CAMERA, frame=f"{name}_optical") for name in cameras}
    infos = [(0, f"/{name}/camera_info", *message(model)) for name, model in models.items()]
    return [(0, "/tf_static", *tf_message(MOUNTS)), *infos]


def stamped(topic, kind, ms, frame, **fields):
    header = {"stamp": START + ms * MS, "frame_id": frame}
    return ms + 20, topic, kind, {"header": header, **fields}


def camera(name, ms, things):
    """What the `front` or the `rear` one has in view of these, in vision_msgs."""
    turned = [replace(t, x=-t.x, y=-t.y) if name == "rear" else t for t in things]
    shown = [t for t in turned if t.x > 1 and t.box[2] > 1 and t.box[0] < CAMERA.width - 1]
    event, limits = detections("any", 0, shown), (CAMERA.width, CAMERA.height) * 2
    boxes = tuple(np.clip(box, 0, limits).tolist() for box in event.boxes)
    kind, fields = message(replace(event, boxes=boxes))
    return stamped(f"/{name}/boxes", kind, ms, f"{name}_optical", detections=fields["detections"])


def autoware_object(thing, yaw=0.0, speed=None, shape=0, outline=()):
    sides = (0, 0, 1) if outline else SIZES[thing.label]
    return {
        "existence_probability": thing.score,
        "classification": [{"label": 1 if thing.label == CAR else 7, "probability": 1.0}],
        "kinematics": {
            "pose_with_covariance": {
                "pose": {"position": xyz(*thing.solid[:3]), "orientation": xyz(*yawed(yaw))}
            },
            "orientation_availability": 2,
            "twist_with_covariance": {"twist": {"linear": xyz(speed or 0)}},
            "has_twist": speed is not None,
        },
        "shape": {
            "type": 2 if outline else shape,
            "footprint": {"points": [xyz(*corner) for corner in outline]},
            "dimensions": xyz(*sides),
        },
    }


def autoware(topic, ms, objects, frame="lidar"):
    """Of things, or of what `autoware_object` gives."""
    objects = [each if isinstance(each, dict) else autoware_object(each) for each in objects]
    return stamped(topic, AUTOWARE, ms, frame, objects=objects)


def regions(name, ms, things):
    def region(thing):
        x1, y1, x2, y2 = map(round, thing.box)
        roi = {"x_offset": x1, "y_offset": y1, "width": x2 - x1, "height": y2 - y1}
        return {"object": autoware_object(thing), "feature": {"roi": roi}}

    found = [region(thing) for thing in things]
    return stamped(f"/{name}/rois", REGIONS, ms, f"{name}_optical", feature_objects=found)


def zed(ms, things, has_depth=True):
    """Its header has the camera's frame with x ahead, and its scores are percentages."""

    def found(thing):
        x1, y1, x2, y2 = map(round, thing.box)
        at = (thing.x, thing.y, thing.solid[2] - HEIGHT_M) if has_depth else (math.nan,) * 3
        ends = [(c - side / 2, c + side / 2) for c, side in zip(at, thing.solid[3:6], strict=True)]
        corners = (x1, y1), (x2, y1), (x2, y2), (x1, y2)
        return {
            "label": "Vehicle" if thing.label == CAR else "Person",
            "confidence": 100 * thing.score,
            "position": at,
            "velocity": (0.0, 1.5, 0.0) if has_depth else at,
            "bounding_box_2d": {"corners": [{"kp": corner} for corner in corners]},
            "bounding_box_3d": {"corners": [{"kp": corner} for corner in product(*ends)]},
        }

    return stamped("/zed/objects", ZED, ms, "front_body", objects=[found(t) for t in things])


def oak(ms, things):
    """Its classes are numbers, and its y points up in the optical frame."""
    boxes = message(detections("any", 0, things))[1]["detections"]
    found = [
        {
            "results": [{"class_id": str(thing.label), "score": thing.score}],
            "bbox": box["bbox"],
            "position": xyz(-thing.y, thing.solid[2] - HEIGHT_M, thing.x),
        }
        for thing, box in zip(things, boxes, strict=True)
    ]
    return stamped("/oak/spatial", OAK, ms, "front_optical", detections=found)


def blobs(ms, things):
    found = [
        dict(zip(("left", "top", "right", "bottom"), map(round, thing.box), strict=True))
        | {"kind": thing.label, "sure": thing.score, "at": xyz(*thing.solid[:3]), "yaw": 0.0}
        | {"sides": thing.solid[3:6], "speed": xyz(2, 1)}
        for thing in things
    ]
    return stamped("/blobs", "my_msgs/msg/Blobs", ms, "lidar", blobs=found)


def mpdf(*arguments):
    return " ".join(planted_robot.mpdf(*arguments).output.split())


def record(folder, messages):
    with write_bag(folder / "bag", OWN_TYPES) as bag:
        for ms, topic, kind, fields in sorted(messages, key=lambda each: each[0]):
            bag.write(topic, kind, START + ms * MS, fields)
    return folder / "bag"


class Replay:
    """`mpdf replay` of these messages. With no settings, on the config that `mpdf init` writes."""

    def __init__(self, folder, messages, settings=None):
        self.bag, self.config = record(folder, messages), folder / "config.yaml"
        self._out = folder / "out"
        if settings is None:
            mpdf("init", self.bag, "--out", self.config)
        else:
            parameters = {"objects.labels": LABELS, **settings}
            self.config.write_text(json.dumps({"/**": {"ros__parameters": parameters}}))
        outputs = "--out", folder / "log", "--out-bag", self._out
        self.said = mpdf("replay", self.bag, "--config", self.config, *outputs)
        self.lines = [json.loads(line) for line in (folder / "log").read_text().splitlines()]

    def at(self, ms):
        """The log's line on that instant, or else the next."""
        return next(line for line in self.lines if line["stamp_ns"] >= START + ms * MS)

    def objects(self, ms):
        return self.at(ms)["objects"] + self.at(ms)["off_image"]

    def published(self, topic):
        return [each.content for each in open_bag(self._out).messages([topic])]
