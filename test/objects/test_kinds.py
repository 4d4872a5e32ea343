"""Objects in the types of Autoware, the ZED and the OAK, and in a type of the user's own."""

import math

import pytest

from mpdf_ros.objects.outputs import AUTOWARE, YOLO
from support.bags.rigs import (
    Replay,
    autoware,
    autoware_object,
    blobs,
    camera,
    oak,
    regions,
    rig,
    stamped,
    xyz,
    zed,
)
from support.street import CAR, PERSON, Thing

CAR_LEFT, PERSON_AHEAD = Thing(CAR, 20, 5), Thing(PERSON, 8, 0)
TIMES = range(0, 300, 100)
FRONT = {"objects.camera_info": "/front/camera_info"}
ZONE = {"objects.zone": {"frame": "base_link", "polygon": [0, -1, 10, -1, 10, 1, 0, 1]}}
LIDAR = {"sources.lidar": {"topic": "/lidar", "label_map": {"pedestrian": "person"}}}
OUTLINE = (1, 0), (0, 0.5), (-2, -0.5)
PATHS = {"topic": "/blobs", "list_field": "blobs", "field": "kind", "score_field": "sure"}
PATHS |= {"classes": ["car", "person"]}
BOX = {"box_field": ["left", "top", "right", "bottom"]}
POSE = {"pose_field": ["at.x", "at.y", "at.z", "yaw"], "size_field": "sides"}


def numbers(point):
    return point.x, point.y, point.z


def test_autowares_objects_come_out_in_their_type_with_velocity_and_shape(tmp_path):
    seen = [
        autoware_object(CAR_LEFT, yaw=math.pi / 2),
        autoware_object(PERSON_AHEAD, shape=1),
        autoware_object(Thing(CAR, -10, 3), outline=OUTLINE),
    ]
    # The radar's frame looks backwards, and it is less sure.
    echo = autoware_object(Thing(CAR, -20, -5, 0.6), yaw=-math.pi / 2, speed=3.0)
    messages = [autoware("/lidar", ms, seen, "base_link") for ms in TIMES]
    messages += [autoware("/radar", ms, [echo], "radar") for ms in TIMES]
    radar = {"topic": "/radar", "view": {"min_range_m": 15}}
    mount = {"objects.transforms.radar": {"parent": "base_link", "rpy_deg": [0, 0, 180]}}
    replay = Replay(tmp_path, messages, LIDAR | mount | {"sources.radar": radar})
    assert replay.objects(200)[0]["seen_by"] == ["lidar", "radar"]
    assert replay.objects(200)[0]["velocity"] == pytest.approx([0, 3, 0], abs=1e-6)
    last = replay.published("/arbiter/objects")[-1]
    car, person, heap = sorted(last.objects, key=lambda found: found.shape.type)
    assert last.header.frame_id == "base_link"
    assert [found.classification[0].label for found in (car, person, heap)] == [1, 7, 1]
    assert car.existence_probability == pytest.approx(replay.objects(200)[0]["confidence"])
    motion = car.kinematics
    assert numbers(motion.pose_with_covariance.pose.position) == pytest.approx((20, 5, 0.75))
    assert numbers(motion.twist_with_covariance.twist.linear) == pytest.approx((3, 0, 0), abs=1e-6)
    assert (motion.has_twist, motion.orientation_availability) == (True, 2)
    assert numbers(car.shape.dimensions) == pytest.approx((4, 1.8, 1.5))
    assert (person.shape.type, person.kinematics.has_twist) == (1, False)
    assert tuple((corner.x, corner.y) for corner in heap.shape.footprint.points) == OUTLINE


def test_autowares_regions_meet_its_objects_in_the_image(tmp_path):
    things = [CAR_LEFT, PERSON_AHEAD]
    messages = [
        m for ms in TIMES for m in (regions("front", ms, things), autoware("/lidar", ms, things))
    ]
    rois = {"sources.rois": LIDAR["sources.lidar"] | {"topic": "/front/rois"}}
    replay = Replay(tmp_path, rig("front") + messages, FRONT | rois | LIDAR)
    found = {each["label"]: each for each in replay.objects(200)}
    assert [each["seen_by"] for each in found.values()] == [["rois", "lidar"]] * 2
    assert found["person"]["box"] == pytest.approx(PERSON_AHEAD.box, abs=1)
    assert len(replay.published("/arbiter/objects")[-1].objects) == 2


@pytest.mark.parametrize(
    ("exists", "share", "score"), [(0.7, 1, 0.7), (0, 0.6, 0.6), (0.7, 0, 0.7), (0, 1, 0.8)]
)
def test_either_of_autowares_probabilities_may_be_left_unset(tmp_path, exists, share, score):
    said = autoware_object(CAR_LEFT) | {"existence_probability": exists}
    said["classification"][0]["probability"] = share
    messages = [autoware("/lidar", 0, [said, Thing(CAR, 40, -5, score)])]
    one, other = Replay(tmp_path, messages, LIDAR).objects(0)
    assert one["confidence"] == pytest.approx(other["confidence"])


@pytest.mark.parametrize(
    ("bad", "word"),
    [
        (autoware_object(PERSON_AHEAD, shape=9), "unknown kind"),
        (autoware_object(PERSON_AHEAD, shape=2), "polygon"),
        (autoware_object(PERSON_AHEAD, outline=((1, 1), (math.nan, 0), (0, 1))), "polygon"),
        (autoware_object(Thing(PERSON, math.nan, 0)), "NaN"),
        (autoware_object(PERSON_AHEAD) | {"classification": []}, "'unknown' is no label"),
    ],
)
def test_a_bad_object_is_named_and_its_message_is_not_clear(tmp_path, bad, word):
    messages = [autoware("/lidar", 0, []), autoware("/lidar", 100, [bad, CAR_LEFT])]
    replay = Replay(tmp_path, rig() + messages, LIDAR | ZONE)
    assert (replay.at(0)["label"], replay.at(100)["label"]) == ("clear", "occupied")
    assert word in replay.said


@pytest.mark.parametrize("has_depth", [True, False])
def test_the_zeds_objects_have_a_box_and_with_depth_a_pose_and_a_velocity(tmp_path, has_depth):
    messages = [zed(ms, [PERSON_AHEAD], has_depth) for ms in TIMES]
    messages += [camera("front", ms, [PERSON_AHEAD]) for ms in TIMES]
    sources = {"sources.zed": {"topic": "/zed/objects", "label_map": {"Person": "person"}}}
    sources |= {"sources.yolo.topic": "/front/boxes"}
    replay = Replay(tmp_path, rig("front") + messages, FRONT | ZONE | sources)
    (found,) = replay.objects(200)
    assert (found["seen_by"], replay.at(200)["label"]) == (["zed", "yolo"], "occupied")
    assert found["box"] == pytest.approx(PERSON_AHEAD.box, abs=1)
    assert found["pose"] == (pytest.approx(PERSON_AHEAD.solid, abs=1e-5) if has_depth else None)
    assert found["velocity"] == ([0, 1.5, 0] if has_depth else None)
    assert "sources.zed" not in replay.said


def test_the_oaks_objects_stand_upright_in_the_robots_frame(tmp_path):
    messages = [m for ms in TIMES for m in (oak(ms, [PERSON_AHEAD]), autoware("/lidar", ms, []))]
    source = {"sources.oak": {"topic": "/oak/spatial", "classes": ["car", "person"]}}
    settings = FRONT | source | LIDAR | {"objects.output": AUTOWARE}
    replay = Replay(tmp_path, rig("front") + messages, settings)
    (found,) = replay.objects(200)
    assert (found["label"], found["missed_by"]) == ("person", ["lidar"])
    assert found["pose"] == pytest.approx((8, 0, 0.9, 0.5, 0.5, 0.5, 0, 0, 0, 1))
    last = replay.published("/arbiter/objects")[-1]
    assert last.header.frame_id == "base_link"
    assert last.objects[0].kinematics.orientation_availability == 0


@pytest.mark.parametrize("paths", [BOX, POSE, BOX | POSE], ids=["box", "pose", "both"])
def test_paths_read_a_type_of_the_users_own(tmp_path, paths):
    paths = paths | ({"velocity_field": "speed"} if "pose_field" in paths else {})
    messages = [m for ms in TIMES for m in (blobs(ms, [CAR_LEFT]), camera("front", ms, [CAR_LEFT]))]
    sources = {"sources.own": PATHS | paths, "sources.yolo.topic": "/front/boxes"}
    (found,) = Replay(tmp_path, rig("front") + messages, FRONT | sources).objects(200)
    assert (found["label"], found["seen_by"]) == ("car", ["own", "yolo"])
    assert found["box"] == pytest.approx(CAR_LEFT.box, abs=1)
    assert found["pose"] == (pytest.approx(CAR_LEFT.solid) if "pose_field" in paths else None)
    assert found["velocity"] == ([2, 1, 0] if "pose_field" in paths else None)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"list_field": "blob"}, "finds no field 'blob'"),
        ({"field": "kinds"}, "finds no field 'kinds'"),
        ({"field": ""}, "set 'field'"),
        ({"score_field": "sides"}, "differ in number"),
        ({"pose_field": "yaw"}, "'pose_field' must lead to"),
        ({"size_field": "yaw"}, "'size_field' must lead to"),
        ({"velocity_field": "yaw"}, "'velocity_field' must lead to"),
        ({"box_field": "left"}, "'box_field' must lead to"),
    ],
)
def test_a_wrong_path_is_named_and_is_not_clear(tmp_path, wrong, words):
    messages = [m for ms in TIMES for m in (blobs(ms, [PERSON_AHEAD]), autoware("/lidar", ms, []))]
    sources = LIDAR | {"sources.own": PATHS | POSE | wrong | {"required": True}}
    replay = Replay(tmp_path, rig() + messages, ZONE | sources)
    assert words in replay.said and replay.at(200)["label"] == "occupied"


def test_3d_arrays_stop_when_only_a_camera_is_left_as_an_empty_one_would_say_clear(tmp_path):
    messages = [camera("front", ms, [PERSON_AHEAD]) for ms in range(0, 2000, 100)]
    messages += [autoware("/lidar", ms, [PERSON_AHEAD]) for ms in TIMES]
    settings = FRONT | LIDAR | {"sources.yolo.topic": "/front/boxes"}
    replay = Replay(tmp_path, rig("front") + messages, settings)
    arrays = replay.published("/arbiter/objects")
    assert 3 <= len(arrays) < 10 and all(array.objects for array in arrays)
    assert len(replay.published("/arbiter/objects_3d")) == len(arrays)
    assert len(replay.published("/arbiter/objects_2d")) == 20


def test_a_stereo_camera_that_sees_nothing_still_fills_them(tmp_path):
    source = {"sources.zed.topic": "/zed/objects", "objects.output": AUTOWARE}
    replay = Replay(tmp_path, [zed(ms, []) for ms in TIMES], source)
    arrays = replay.published("/arbiter/objects")
    assert [(array.header.frame_id, array.objects) for array in arrays] == [("front_body", [])] * 3


def test_yolos_3d_boxes_keep_a_3d_array_going_when_it_sees_nothing(tmp_path):
    flat = {"center": {"position": xyz(480, 250)}, "size": xyz(30, 110)}
    solid = {"center": {"position": xyz(8, 0, 1)}, "size": xyz(1, 1, 2), "frame_id": "base_link"}
    found = [{"class_name": "person", "score": 0.9, "bbox": flat, "bbox3d": solid}]
    messages = [stamped("/yolo", YOLO, ms, "optical", detections=found * (not ms)) for ms in TIMES]
    replay = Replay(tmp_path, messages, {"sources.yolo.topic": "/yolo"})
    arrays = replay.published("/arbiter/objects_3d")
    assert (len(arrays), len(arrays[0].detections), arrays[-1].detections) == (3, 1, [])
