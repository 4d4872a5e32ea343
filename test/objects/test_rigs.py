"""Several cameras, and transforms that move."""

import math
from dataclasses import replace

import pytest

from mpdf_ros.config import load_config
from mpdf_ros.core.driving import drive
from mpdf_ros.core.events import Detections, MovingTransform
from mpdf_ros.objects import FrameDecision, make_arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.events import bag_events
from mpdf_ros.storage.journal import JournalWriter, open_journal
from support.bags.rigs import (
    MOUNTS,
    Drive,
    Replay,
    autoware,
    autoware_object,
    camera,
    mpdf,
    oak,
    rig,
    zed,
)
from support.journals import journalled
from support.street import CAR, PERSON, Thing, tf_message

AHEAD, BEHIND, BESIDE = Thing(PERSON, 8, 0), Thing(PERSON, -8, 0), Thing(CAR, 0, 10)
FRONT = {"objects.camera_info": "/front/camera_info", "sources.front.topic": "/front/boxes"}
REAR = {"sources.rear": {"topic": "/rear/boxes", "camera_info": "/rear/camera_info"}}
LIDAR = {"sources.lidar": {"topic": "/lidar", "label_map": {"pedestrian": "person"}}}
SLOW_LIDAR = {"sources.lidar": LIDAR["sources.lidar"] | {"max_age_ms": 600}}


def zone(back, ahead, frame="base_link"):
    return {"objects.zone": {"frame": frame, "polygon": [back, -1, ahead, -1, ahead, 1, back, 1]}}


def cameras(times, things, names=("front", "rear")):
    return [camera(name, ms, things) for ms in times for name in names]


def test_each_camera_meets_the_lidar_in_its_own_image_and_has_no_say_elsewhere(tmp_path):
    things, times = [AHEAD, BEHIND, BESIDE], range(0, 500, 100)
    messages = cameras(times, things) + [autoware("/lidar", ms, things) for ms in times]
    settings = FRONT | REAR | LIDAR | {"objects.all_around": True}
    replay = Replay(tmp_path, rig("front", "rear") + messages, settings)
    behind, beside, ahead = sorted(replay.objects(400), key=lambda found: found["pose"][0])
    assert (ahead["seen_by"], ahead["image_frame"]) == (["front", "lidar"], "")
    assert (behind["seen_by"], behind["image_frame"]) == (["rear", "lidar"], "rear_optical")
    assert (beside["seen_by"], beside["box"]) == (["lidar"], None)
    assert behind["box"] == pytest.approx(AHEAD.box)
    assert not any(found["missed_by"] for found in replay.objects(400))
    assert {found["id"] for ms in times for found in replay.objects(ms)} == {1, 2, 3}
    boxes = replay.published("/arbiter/objects_2d")[-1].detections
    assert {box.header.frame_id for box in boxes} == {"front_optical", "rear_optical"}
    assert "rear" in mpdf("explain", replay.bag, "--config", replay.config)


def test_the_same_pixels_in_two_cameras_are_two_objects(tmp_path):
    messages = rig("front", "rear") + cameras(range(0, 300, 100), [AHEAD, BEHIND])
    found = Replay(tmp_path, messages, FRONT | REAR).objects(200)
    assert {(*each["seen_by"], *each["missed_by"], each["id"]) for each in found} == {
        ("front", 1),
        ("rear", 2),
    }


@pytest.mark.parametrize(("back", "without_rear"), [(-10, "occupied"), (3, "clear")])
def test_a_zone_needs_each_camera_that_looks_at_a_part_of_it(tmp_path, back, without_rear):
    messages = cameras(range(0, 2000, 100), [], ["front"]) + cameras(
        range(0, 500, 100), [], ["rear"]
    )
    messages += cameras([500], [BEHIND], ["rear"])
    replay = Replay(tmp_path, rig("front", "rear") + messages, FRONT | REAR | zone(back, 10))
    assert [replay.at(ms)["label"] for ms in (400, 500, 1900)] == ["clear", *[without_rear] * 2]
    assert ("watches all of the zone" in replay.at(1900)["reason"]) == (back < 0)


def turning(robot, things, until_ms, **details):
    """The camera speaks at 10 Hz, and the lidar at 2 Hz."""
    messages = rig("front") + robot.odometry(until_ms)
    for ms in range(0, until_ms, 100):
        seen = [robot.sees(thing, ms) for thing in things]
        messages.append(camera("front", ms, seen))
        if ms % 500 == 0:
            yaw = -robot.radians * ms / 1000
            objects = [autoware_object(thing, yaw, **details) for thing in seen]
            messages.append(autoware("/lidar", ms, objects))
    return messages


def test_held_detections_follow_the_robots_motion(tmp_path):
    robot, person = Drive(2, 0.4), Thing(PERSON, 15, 4)
    replay = Replay(tmp_path, turning(robot, [person], 1000, speed=1.0), FRONT | SLOW_LIDAR)
    (found,) = replay.objects(900)
    assert (found["seen_by"], found["id"]) == (["front", "lidar"], 1)
    assert found["pose"][:3] == pytest.approx(robot.sees(person, 900).solid[:3], abs=0.01)
    assert found["box"] == pytest.approx(robot.sees(person, 900).box, abs=3)
    assert found["velocity"] == pytest.approx([math.cos(0.36), -math.sin(0.36), 0], abs=0.01)


def test_without_tf_they_lag(tmp_path):
    messages = turning(Drive(2, 0.4), [Thing(PERSON, 15, 4)], 1000)
    replay = Replay(tmp_path, messages, FRONT | SLOW_LIDAR | {"objects.tf": ""})
    assert ["front", "lidar"] not in [found["seen_by"] for found in replay.objects(900)]


def test_a_long_turn_is_not_taken_for_a_fault_of_the_slower_source(tmp_path):
    people = [Thing(PERSON, 12 * math.cos(n / 2), 12 * math.sin(n / 2)) for n in range(12)]
    messages = turning(Drive(0, 0.4), people, 8000)
    replay = Replay(tmp_path, messages, FRONT | SLOW_LIDAR | zone(0, 5))
    assert "misaligned" not in replay.said and "do not land" not in replay.said
    believed = [found for ms in range(0, 8000, 100) for found in replay.objects(ms)]
    assert all(found["seen_by"] == ["front", "lidar"] for found in believed if found["box"])
    assert len({found["id"] for found in believed}) == len(people)


def test_a_held_box_that_leaves_the_image_leaves_no_object_without_a_place(tmp_path):
    robot = Drive(0, 1)
    messages = rig("front") + robot.odometry(600) + [camera("front", 0, [Thing(PERSON, 10, -8)])]
    messages += [autoware("/lidar", ms, []) for ms in range(0, 600, 100)]
    settings = FRONT | LIDAR | {"sources.front.max_age_ms": 600}
    replay = Replay(tmp_path, messages, settings)
    assert replay.objects(0) and replay.at(400)["heard"] == ["front", "lidar"]
    assert replay.objects(400) == []


@pytest.mark.parametrize("sensor", ["front", "lidar"])
@pytest.mark.parametrize(("tf", "is_kept"), [("/tf", True), ("", False)])
def test_an_id_outlasts_an_occlusion_in_which_the_robot_turns(tmp_path, sensor, tf, is_kept):
    person, messages = Thing(PERSON, 20, 5), rig("front")
    for ms in range(0, 1600, 100):
        turned_ms = min(max(ms - 500, 0), 800)
        seen = [] if 500 < ms < 1400 else [Drive(0, 0.8).sees(person, turned_ms)]
        _, *transform = Drive(0, 0.8 * turned_ms / max(ms, 1)).transform(ms)
        messages += [(ms, *transform), camera("front", ms, seen), autoware("/lidar", ms, seen)]
    settings = (FRONT if sensor == "front" else LIDAR) | {"objects.tf": tf}
    replay = Replay(tmp_path, messages, settings)
    assert replay.objects(1200) == []
    assert (replay.objects(1500)[0]["id"] == replay.objects(500)[0]["id"]) == is_kept


@pytest.mark.parametrize(
    "settings",
    [FRONT, LIDAR, FRONT | LIDAR, {"sources.zed.topic": "/zed/objects"}],
    ids=["2d", "3d", "both", "stereo"],
)
def test_a_zone_is_not_clear_while_its_transform_is_missing_or_stale(tmp_path, settings):
    times, robot = range(0, 4000, 100), Drive(1)
    messages = cameras(times, [], ["front"]) + [autoware("/lidar", ms, []) for ms in times]
    messages += [zed(ms, []) for ms in times]
    messages += [m for m in robot.odometry(4000) if 300 < m[0] < 1000 or m[0] > 3000]
    replay = Replay(tmp_path, rig("front") + messages, settings | zone(6, 10, "odom"))
    labels = [replay.at(ms)["label"] for ms in (100, 900, 1500, 2500, 3500)]
    assert labels == ["occupied", "clear", "occupied", "occupied", "clear"]
    assert "cannot see" in replay.at(2500)["reason"]
    assert "the transform of 'base_link' on /tf is stale" in replay.said


def test_a_camera_on_a_turning_head_meets_the_lidar_until_its_joint_falls_silent(tmp_path):
    head, person = Drive(0, 0.5), Thing(PERSON, 10, 5)
    joint = [head.transform(ms, "base_link", "head") for ms in range(0, 1000, 20)]
    mounts = tf_message([replace(MOUNTS[0], parent="head"), MOUNTS[3]])
    messages = [(0, "/tf_static", *mounts), rig("front")[1], *joint]
    for ms in range(0, 2000, 100):
        messages += [camera("front", ms, [head.sees(person, ms)]), autoware("/lidar", ms, [person])]
    replay = Replay(tmp_path, messages, FRONT | LIDAR)
    assert [found["seen_by"] for found in replay.objects(900)] == [["front", "lidar"]]
    apart = {(*found["seen_by"], *found["missed_by"]) for found in replay.objects(1900)}
    assert apart == {("front",), ("lidar",)} and "'head' on /tf is stale" in replay.said


def test_a_zone_on_the_map_is_reached_through_the_odometry(tmp_path):
    robot, times = Drive(4), range(0, 2000, 100)
    things = {ms: [robot.sees(Thing(PERSON, 12, 3 - ms / 500), ms)] for ms in times}
    messages = rig() + robot.odometry(2000) + [autoware("/lidar", *each) for each in things.items()]
    replay = Replay(tmp_path, messages, LIDAR | zone(11, 13, "odom"))
    assert [replay.at(ms)["label"] for ms in (500, 1500)] == ["clear", "occupied"]
    assert replay.objects(1500)[0]["pose"][:2] == pytest.approx([12, 0])
    assert {found["id"] for ms in times for found in replay.objects(ms)} == {1}


@pytest.mark.parametrize("key", ["required", "veto"])
def test_a_vital_source_whose_held_detections_cannot_follow_is_missed(tmp_path, key):
    messages = [m for m in turning(Drive(1), [], 3000) if m[1] != "/tf" or m[0] < 1000]
    vital = {"sources.lidar": SLOW_LIDAR["sources.lidar"] | {key: True}}
    replay = Replay(tmp_path, messages, FRONT | vital | zone(3, 10))
    assert [replay.at(ms)["label"] for ms in (900, 2000, 2200)] == ["clear", "clear", "occupied"]
    assert "cannot follow the robot's motion" in replay.said


def test_a_source_is_in_its_place_again_once_it_needs_no_following(tmp_path):
    messages = [m for m in turning(Drive(1), [], 3000) if m[1] != "/tf" or m[0] < 1000]
    messages += [autoware("/lidar", ms, []) for ms in range(2600, 3000, 100)]
    assert "lidar is unplaced" not in Replay(tmp_path, messages, FRONT | SLOW_LIDAR).said


def test_a_bad_transform_is_named_and_does_no_harm(tmp_path):
    messages = turning(Drive(2, 0.4), [Thing(PERSON, 15, 4)], 1000)
    replay = Replay(tmp_path, [*messages, Drive(math.nan).transform(810)], FRONT | SLOW_LIDAR)
    assert "objects.tf" in replay.said and "not finite" in replay.said
    assert replay.objects(800)[0]["seen_by"] == ["front", "lidar"]


def test_poses_leave_an_optical_frame_once_its_mount_is_known(tmp_path):
    mounts, info = rig("front")
    messages = [info, (250, *mounts[1:]), *(oak(ms, [AHEAD]) for ms in range(0, 600, 100))]
    source = {"sources.oak": {"topic": "/oak/spatial", "classes": ["car", "person"]}}
    replay = Replay(tmp_path, messages, source | {"objects.camera_info": info[1]})
    assert replay.at(500)["pose_frame"] == "base_link"
    assert replay.objects(500)[0]["pose"][:3] == pytest.approx(AHEAD.solid[:3])


def test_a_journal_that_begins_in_mid_drive_repeats_its_frames(tmp_path):
    things = [Thing(PERSON, 15, 4), replace(BEHIND, y=1)]
    messages = turning(Drive(2, 0.4), things, 2000, speed=1.0, outline=((0.3, 0), (0, 0.3), (0, 0)))
    messages += rig("rear")[1:] + cameras(range(0, 2000, 100), things, ["rear"])
    answers = cameras(range(0, 2000, 100), [*things, Thing(CAR, 20, 0)], ["front"])
    messages += [(ms + 250, "/large", *rest) for ms, _, *rest in answers]
    costly = {"sources.large.refine.topic": "/large", "deliberation.refine_budget": 1}
    costly |= {"deliberation.policy": "always"}
    replay = Replay(tmp_path, messages, FRONT | REAR | SLOW_LIDAR | costly)
    config = load_config(replay.config)
    policy, stream = load_policy(config.policy), list(bag_events(replay.bag, config))
    arbiter, cut = make_arbiter(config, policy), len(stream) // 3
    list(drive(arbiter, stream[:cut], live=True))
    assert arbiter.fusion.scenery.asked_about
    journal = JournalWriter(tmp_path / "journal", 10**8, pytest.fail)
    for now_ns, event in stream[cut:]:
        journalled(journal, arbiter, now_ns, event)
    journal.close()
    (segment,) = open_journal(tmp_path / "journal", pytest.fail)
    moving = [e for _, e in stream[cut:] if isinstance(e, MovingTransform | Detections)]
    assert [e for _, e in segment.events() if isinstance(e, MovingTransform | Detections)] == moving
    published = list(segment.decisions())
    assert any(found.velocity and found.outline for found in published[0].objects)
    again = drive(segment.restore(policy), segment.events(), live=True)
    assert [h for h in again if isinstance(h, FrameDecision)] == published
