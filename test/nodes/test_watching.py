"""`~/markers` and `~/opinions`."""

from dataclasses import replace

import numpy as np
import pytest
from ruamel.yaml import YAML
from sensor_msgs.msg import Image, LaserScan, Range
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from mpdf_msgs.msg import SourceOpinions
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.nodes.markers import GREEN, RED, Scene
from mpdf_ros.nodes.recent import Received
from mpdf_ros.policy import load_policy
from support.paths import ROOT
from support.ros.detectors import Detectors
from support.ros.graphs import wait_until
from support.ros.robots import opinion
from support.scenario import obstacle_config
from support.street import CAMERA, CAR, MOUNTS, Thing, detections

NEAR = {"at": 2.0, "labels": ["blocked", "clear"]}


def named(picture, name):
    return [marker for marker in picture.markers if marker.ns == name]


def corners(marker):
    return np.round([(p.x, p.y, p.z) for p in marker.points[:-1]], 6).tolist()


def colour(marker):
    return pytest.approx((marker.color.r, marker.color.g, marker.color.b))


def test_the_decision_the_opinions_and_the_health_show_once_somebody_looks(graph, robot):
    robot.say(a=opinion("clear", 0.75), b="blocked")
    robot.start({"sources.c.topic": "c"})
    robot.decides(heard=["a", "b"])
    displays = YAML().load(ROOT / "config" / "arbiter.rviz")["Visualization Manager"]["Displays"]
    pictures = graph.listen(MarkerArray, displays[-1]["Topic"]["Value"])
    plots = graph.listen(SourceOpinions, "/arbiter/opinions")
    lines = {"a: clear 75%", "b: blocked 90%", "c: no opinion [dead]"}
    picture = wait_until(
        lambda: next((p for p in pictures if {m.text for m in named(p, "sources")} == lines), None)
    )
    (decision,) = named(picture, "decision")
    assert decision.text.startswith("blocked") and colour(decision) == RED
    assert picture.markers[0].action == Marker.DELETEALL
    assert len({(marker.ns, marker.id) for marker in picture.markers}) == len(picture.markers)
    plot = wait_until(
        lambda: next((p for p in plots if p.sources[0].heard and p.sources[1].heard), None)
    )
    assert [(s.name, s.label, s.heard) for s in plot.sources] == [
        ("a", "clear", True),
        ("b", "blocked", True),
        ("c", "", False),
    ]
    assert list(plot.sources[0].probabilities) == [0.75, 0.25]
    assert plot.sources[0].worth == pytest.approx(0.75, abs=0.01)
    wait_until(lambda: plot.header.stamp in [d.header.stamp for d in robot.decisions])


@pytest.mark.parametrize(
    ("message", "scan", "frame", "outline"),
    [
        (
            LaserScan(),
            {"corridor_m": 1},
            "own",
            [[0, -0.5, 0], [2, -0.5, 0], [2, 0.5, 0], [0, 0.5, 0]],
        ),
        (
            LaserScan(),
            {"corridor_m": 1, "direction_deg": 90, "frame": "base"},
            "base",
            [[0.5, 0, 0], [0.5, 2, 0], [-0.5, 2, 0], [-0.5, 0, 0]],
        ),
        (Image(), {"corridor_m": 1}, "own", [[0.5, 0, 0], [0.5, 0, 2], [-0.5, 0, 2], [-0.5, 0, 0]]),
        (
            Range(field_of_view=0.1),
            {},
            "own",
            [[1.997501, -0.099958, 0], [1.997501, 0.099958, 0], [0, 0, 0]],
        ),
    ],
)
def test_a_sensors_space_is_drawn_where_it_lies(message, scan, frame, outline):
    config = obstacle_config(
        {"sources.lidar": {"topic": "/lidar", "threshold": NEAR, "scan": scan}}
    )
    message.header = Header(frame_id="own")
    latest = [Received("/lidar", f"sensor_msgs/msg/{type(message).__name__}", message, 1)]
    picture = Scene(config, latest, None).draw([], Arbiter(config, load_policy()).status())
    (space,) = named(picture, "space")
    assert (space.header.frame_id, corners(space)) == (frame, outline)


def test_the_zone_and_the_fused_objects_are_drawn(graph, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    topics = {f"sources.{name}": f"/{name}/detections" for name in ("camera", "lidar")}
    mounts = [replace(mount, parent="base_footprint") for mount in MOUNTS]
    detectors = Detectors(graph, topics | {"camera_info": "/camera/camera_info"}, CAMERA, mounts)
    pictures = graph.listen(MarkerArray, "/arbiter/markers")
    graph.launch("arbiter.launch.xml", config=ROOT / "config" / "objects.yaml")
    frame = detectors.prepare(
        detections(name, 0, [Thing(CAR, 20.0, 5.0)]) for name in ("camera", "lidar")
    )

    def drawn():
        return next(
            (p for p in pictures if named(p, "objects") and colour(named(p, "zone")[0]) == GREEN),
            None,
        )

    picture = detectors.repeat_until(frame, drawn)
    box, caption = named(picture, "objects")
    assert (box.type, box.pose.position.x, box.pose.position.y) == (Marker.CUBE, 20, 5)
    assert caption.text.startswith("vehicle")
    assert box.header.frame_id == named(picture, "zone")[0].header.frame_id == "base_footprint"
