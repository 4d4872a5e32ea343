"""`mpdf init` on bags of detectors. Each config is replayed as it was written."""

from mpdf_ros.config import load_config
from mpdf_ros.objects.outputs import AUTOWARE, SOLID
from support.bags.rigs import (
    Drive,
    Replay,
    autoware,
    autoware_object,
    camera,
    oak,
    regions,
    rig,
    zed,
)
from support.street import CAR, PERSON, Thing

AHEAD, BEHIND = Thing(PERSON, 8, 0), Thing(CAR, -12, 0)
TIMES = range(0, 500, 100)
DETECTION = "/perception/object_recognition/detection"


def seen(replay):
    return {found["label"]: found["seen_by"] for found in replay.objects(400)}


def test_autowares_detectors_are_the_sources_and_its_merger_is_left_out(tmp_path):
    cluster = autoware_object(Thing(CAR, 5, 9, 0), outline=((1, 0), (0, 1), (0, 0)))
    cluster["classification"][0]["label"] = 0
    said = {"/centerpoint/objects": [AHEAD, BEHIND], "/clustering/objects": [cluster]}
    said["/objects"] = [AHEAD, BEHIND, cluster]
    messages = rig("rear", "front") + Drive().odometry(500)
    for ms in TIMES:
        messages += [autoware(DETECTION + t, ms, found, "base_link") for t, found in said.items()]
        messages.append(regions("front", ms, [AHEAD]))
    replay = Replay(tmp_path, messages)
    config, text = load_config(replay.config), replay.config.read_text()
    assert seen(replay) == {
        "pedestrian": ["front_rois", "centerpoint"],
        "car": ["centerpoint"],
        "unknown": ["clustering"],
    }
    assert (config.objects.output, config.objects.frame) == (AUTOWARE, "base_link")
    assert f"{DETECTION}/objects: a merger's output" in text and "/tf" not in text
    published = replay.published("/arbiter/objects")[-1].objects
    assert {found.classification[0].label for found in published} == {0, 1, 7}
    assert "warning" not in replay.said


def test_each_detector_gets_the_camera_of_its_frame(tmp_path):
    names = {"/front/camera_info": "/b/info", "/rear/camera_info": "/a/info"}
    names |= {"/tf_static": "/robot/tf_static", "/tf": "/robot/tf"}
    messages = rig("rear", "front") + Drive().odometry(500)
    messages = [(ms, names[topic], *rest) for ms, topic, *rest in messages]
    for ms in TIMES:
        messages += [camera(name, ms, [AHEAD, BEHIND]) for name in ("front", "rear")]
        messages.append(autoware("/lidar", ms, [BEHIND]))
        messages.append(camera("front", ms, [Thing(CAR, 30, 9), AHEAD]))
        messages[-1] = (messages[-1][0], "/large/boxes", *messages[-1][2:])
    replay = Replay(tmp_path, messages)
    config = load_config(replay.config)
    assert (config.camera_topics, config.objects.tf) == (("/b/info", "/a/info"), "/robot/tf")
    assert {tuple(found["seen_by"]) for found in replay.objects(400)} == {
        ("front_boxes", "large_boxes"),
        ("large_boxes",),
        ("lidar", "rear_boxes"),
    }
    assert "warning" not in replay.said


def test_a_zed_is_fused_with_a_detector_of_its_image(tmp_path):
    messages = [m for ms in TIMES for m in (zed(ms, [AHEAD]), camera("front", ms, [AHEAD]))]
    messages += [camera("rear", ms, []) for ms in TIMES]
    replay = Replay(tmp_path, rig("rear", "front") + messages)
    assert seen(replay) == {"person": ["front_boxes", "zed"]}
    assert load_config(replay.config).objects.output == SOLID
    assert "/rear/boxes: it detects nothing" in replay.config.read_text()


def test_an_oaks_numbers_are_its_labels(tmp_path):
    replay = Replay(tmp_path, rig("front") + [oak(ms, [AHEAD]) for ms in TIMES])
    assert seen(replay) == {str(PERSON): ["oak_spatial"]}
    assert replay.at(400)["pose_frame"] == "base_link"


def test_a_camera_with_no_detector_hides_nothing_behind_it(tmp_path):
    replay = Replay(tmp_path, rig("front") + [autoware("/lidar", ms, [BEHIND]) for ms in TIMES])
    assert seen(replay) == {"car": ["lidar"]}
