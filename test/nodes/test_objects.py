"""The worked example of objects, on real DDS."""

import math
import time
from dataclasses import replace

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Header

from mpdf_msgs.msg import Decision, FusedObjects
from mpdf_msgs.srv import LoadConfig
from mpdf_ros import decide_recording
from mpdf_ros.nodes.discovery import import_type
from mpdf_ros.nodes.stamps import to_ns
from mpdf_ros.objects.outputs import AUTOWARE
from support.bags import rigs
from support.paths import ROOT
from support.ros import interfaces
from support.ros.detectors import Detectors, ros_message
from support.ros.graphs import wait_until
from support.street import CAMERA, CAR, MOUNTS, PERSON, Thing, detections

TOPICS = {
    "camera_info": "/camera/camera_info",
    "sources.camera": "/camera/detections",
    "sources.lidar": "/lidar/detections",
    "sources.large": "/camera/refined_detections",
}
CONFIG = ROOT / "config" / "objects.yaml"
PERSON_AHEAD, CAR_AHEAD = Thing(PERSON, 5.0, 0.0), Thing(CAR, 20.0, 5.0)


def test_the_objects_example_fuses_refines_and_answers_for_its_zone(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    mounts = [replace(mount, parent="base_footprint") for mount in MOUNTS]
    detectors = Detectors(graph, TOPICS, CAMERA, mounts)
    decisions = graph.listen(Decision, "/arbiter/decision")
    arrays = graph.listen(import_type("vision_msgs/msg/Detection2DArray"), "/arbiter/objects")
    fused = graph.listen(FusedObjects, "/arbiter/fused_objects")
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    arbiter = graph.launch("arbiter.launch.xml", config=CONFIG)["arbiter"]

    def frame(**said):
        return detectors.prepare(detections(name, 0, things) for name, things in said.items())

    def latest(label):
        found = fused[-1].objects if fused else ()
        return next((o for o in found if o.label == label), None)

    def is_fused():
        car = latest("vehicle")
        return car and car.seen_by == ["camera", "lidar"] and arrays and arrays[-1].detections

    (car,) = detectors.repeat_until(frame(camera=[CAR_AHEAD], lidar=[CAR_AHEAD]), is_fused)
    assert car.results[0].hypothesis.class_id == "vehicle"
    assert abs(car.bbox.size_x - (CAR_AHEAD.box[2] - CAR_AHEAD.box[0])) < 1
    assert list(latest("vehicle").position) == [20, 5, 0.75]
    assert (decisions[-1].status, decisions[-1].label) == ("decided", "clear")

    loading = graph.client(LoadConfig, "/arbiter/load_config").call_async(LoadConfig.Request())
    detectors.repeat_until(frame(camera=[CAR_AHEAD], lidar=[CAR_AHEAD]), loading.done)
    assert loading.result().success  # all below needs the transforms and the camera to be kept

    closer_look = frame(large=[PERSON_AHEAD])
    graph.node.create_subscription(
        Header,
        "/camera/refine_request",
        lambda ask: detectors.send(closer_look, to_ns(ask.stamp)),
        10,
    )

    def is_confirmed():
        return any("large_model.refine" in o.seen_by for m in fused[-3:] for o in m.objects)

    detectors.repeat_until(frame(camera=[PERSON_AHEAD], lidar=[]), is_confirmed)
    detectors.repeat_until(frame(camera=[PERSON_AHEAD]), lambda: decisions[-1].label == "occupied")

    def health(source):
        statuses = (s for report in reports[-1:] for s in report.status)
        return next((s for s in statuses if s.name == f"arbiter: source {source}"), None)

    def lidar_is_missed():
        return health("lidar") and "silent" in health("lidar").message

    detectors.repeat_until(frame(camera=[]), lidar_is_missed)
    assert health("large_model").level == health("large_model").OK
    assert arbiter.stop() == 0
    assert (tmp_path / ".ros/mpdf/objects.safetensors").exists()


YOLO, SOLID = "yolo_msgs/msg/DetectionArray", "vision_msgs/msg/Detection3DArray"


def start(graph, **settings):
    topics = {key + ".topic": TOPICS[key] for key in ("sources.camera", "sources.lidar")}
    settings |= {"labels": ["car", "person"], "objects.camera_info": TOPICS["camera_info"]}
    return graph.start("arbiter", {**topics, "objects.frame": "base", **settings})


def yolo_detections(thing, with_pose):
    """Written out as yolo_ros fills it: a class by name and number, and a 3D box in any frame."""
    x1, y1, x2, y2 = thing.box
    sent = import_type(YOLO)(detections=[import_type("yolo_msgs/msg/Detection")()])
    sent.header.frame_id = "optical"
    (found,) = sent.detections
    found.class_id, found.class_name, found.score = 0, "person", thing.score
    found.bbox.center.position.x, found.bbox.center.position.y = (x1 + x2) / 2, (y1 + y2) / 2
    found.bbox.size.x, found.bbox.size.y = x2 - x1, y2 - y1
    if with_pose:
        at, size = found.bbox3d.center.position, found.bbox3d.size
        at.x, at.y, at.z, size.x, size.y, size.z = thing.solid[:6]
        found.bbox3d.frame_id = "base"
    return {"sources.camera": sent}


def test_yolo_in_gives_yolo_out_with_the_pose_of_whoever_had_one(graph):
    interfaces.use("yolo_msgs")
    detectors = Detectors(graph, TOPICS, CAMERA, MOUNTS)
    arrays = graph.listen(import_type(YOLO), "/arbiter/objects")
    start(graph)

    def posed_at(x):
        found = arrays[-1].detections if arrays else ()
        return next((d for d in found if d.bbox3d.center.position.x == x), None)

    lidar = detectors.prepare([detections("lidar", 0, [PERSON_AHEAD])])
    both = yolo_detections(PERSON_AHEAD, with_pose=False) | lidar
    person = detectors.repeat_until(both, lambda: (d := posed_at(5)) and d.score > 0.9 and d)
    assert (person.class_name, person.class_id, person.bbox3d.frame_id) == ("person", 1, "base")
    assert person.bbox.size.y == pytest.approx(PERSON_AHEAD.box[3] - PERSON_AHEAD.box[1], abs=1)
    assert arrays[-1].header.frame_id == "optical"

    alone = yolo_detections(Thing(PERSON, 8.0, 1.0), with_pose=True)
    assert detectors.repeat_until(alone, lambda: posed_at(8)).bbox3d.size.z == 1.8


def test_3d_objects_are_published_in_the_frame_of_the_poses(graph):
    turned = replace(MOUNTS[1], translation=(1.0, 0.0, 0.0), rotation=(0.0, 0.0, 1.0, 0.0))
    detectors = Detectors(graph, TOPICS, CAMERA, [MOUNTS[0], turned])
    arrays = graph.listen(import_type(SOLID), "/arbiter/objects")
    start(graph, **{"objects.output": SOLID})
    backwards = Thing(CAR, 1 - CAR_AHEAD.x, -CAR_AHEAD.y)
    said = {"camera": [CAR_AHEAD, PERSON_AHEAD], "lidar": [backwards]}
    frame = detectors.prepare(detections(name, 0, things) for name, things in said.items())

    def confirmed():
        found = arrays[-1].detections if arrays else ()
        return found and found[0].results[0].hypothesis.score > 0.9 and found

    (car,) = detectors.repeat_until(frame, confirmed)  # the person has no pose
    at, turn = car.bbox.center.position, car.bbox.center.orientation
    assert (arrays[-1].header.frame_id, car.results[0].hypothesis.class_id) == ("base", "car")
    assert (at.x, at.y, at.z, abs(turn.z)) == pytest.approx((20, 5, 0.75, 1))
    assert car.results[0].pose.pose == car.bbox.center


def test_an_output_type_that_cannot_hold_objects_is_refused(graph):
    arbiter = start(graph, **{"objects.output": "vision_msgs/msg/Classification"})
    assert arbiter.wait() == 2
    assert "objects.output: vision_msgs/msg/Classification needs the fields" in arbiter.output


def test_autowares_objects_in_and_out_on_a_driving_robot_with_two_cameras(graph):
    interfaces.use("autoware_perception_msgs")
    arrays = graph.listen(import_type(AUTOWARE), "/arbiter/objects")
    fused = graph.listen(FusedObjects, "/arbiter/fused_objects")
    settings = {
        "labels": ["car", "person"],
        "objects.frame": "odom",
        "objects.camera_info": "/front/camera_info",
        "sources.lidar.topic": "/lidar",
        "sources.lidar.label_map.pedestrian": "person",
        "sources.front.topic": "/front/boxes",
        "sources.rear.topic": "/rear/boxes",
        "sources.rear.camera_info": "/rear/camera_info",
        "node.journal": graph.folder / "journal",
    }
    arbiter, publishers = graph.start("arbiter", settings), {}
    things = [PERSON_AHEAD, Thing(CAR, -12.0, 0.0)]
    objects = [
        rigs.autoware_object(things[0], outline=((0.25, 0.25), (0.0, -0.25), (-0.25, 0.0))),
        rigs.autoware_object(things[1], speed=3.0),
    ]
    always = [*rigs.rig("front", "rear"), rigs.autoware("/lidar", 0, objects)]
    always += [rigs.camera(name, 0, things) for name in ("front", "rear")]
    turned_left = rigs.Drive(100, math.pi / 2).transform(1000)

    def repeat_until(messages, condition):
        def send():
            now = graph.node.get_clock().now().to_msg()
            for _, topic, kind, fields in messages:
                sent = ros_message(kind, fields)
                for part in getattr(sent, "transforms", [sent]):
                    part.header.stamp = now
                if topic not in publishers:
                    publishers[topic] = graph.publisher(type(sent), topic)
                publishers[topic].publish(sent)
            time.sleep(0.1)
            return condition()

        wait_until(send, condition.__name__)

    def all_are_fused():
        seen = {tuple(sorted(o.seen_by)) for m in fused[-1:] for o in m.objects if len(o.position)}
        return seen == {("front", "lidar"), ("lidar", "rear")} and arrays and arrays[-1].objects[1:]

    repeat_until([turned_left, *always], all_are_fused)
    car, person = sorted(arrays[-1].objects, key=lambda found: found.classification[0].label)
    at = car.kinematics.pose_with_covariance.pose.position
    assert (arrays[-1].header.frame_id, at.x, at.y) == ("odom", *map(pytest.approx, (100, -12)))
    assert car.kinematics.twist_with_covariance.twist.linear.x == pytest.approx(3)
    assert (person.classification[0].label, len(person.shape.footprint.points)) == (7, 3)

    repeat_until(always, lambda: "the transform of 'base_link' on /tf is stale" in arbiter.output)
    assert arbiter.stop() == 0
    assert all(array.objects for array in arrays)  # silent, and not empty, without a transform
    again = [o for d in decide_recording(graph.folder / "journal") for o in d.objects if o.velocity]
    assert again[-1].velocity == pytest.approx((0, 3, 0), abs=1e-6)
