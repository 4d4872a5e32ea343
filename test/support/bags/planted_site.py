"""Bags of a world that persists, with a planted failure and the user's old logic beside it.

On the `patrol`, the camera says "clear" from 12 s to 24 s, whatever is ahead. The old logic is
always right, but 300 ms late, and it stops for nothing once. At the `junction` there are three
lights, and the camera says that the east one is green from 6 s to 16 s.
"""

import json

import numpy as np

from mpdf_ros.replay.bag_writer import write_bag
from support.bags.planted_robot import MS, START_NS, Robot

SOURCES = ("camera", "lidar", "radar")
LIGHTS = ("north", "east", "<b>west's</b>")
COLOURS = ("green", "amber", "red")
FLAG, TEXT, LIST = "std_msgs/msg/Bool", "std_msgs/msg/String", "mpdf_msgs/msg/SubjectOpinions"
QUICK = {"vote.method": "margin", "deliberation.policy": "cascade", "outcomes.topic": "/truth"}
FALSE_STOP = range(306, 311)


def patrol(folder, sources=SOURCES, instants=400):
    """The way is blocked in every second stretch of 1.5 s."""
    truth = np.arange(instants) // 15 % 2
    said = _with_slips(truth, 2, len(sources))
    said[120:240, 0] = 0
    with write_bag(folder / "bag") as bag:
        for i in range(instants):
            stamp_ns = START_NS + i * 100 * MS
            for source, label in enumerate((*said[i], truth[i])):
                topic = f"/s{source}" if source < len(sources) else "/truth"
                fields = {"header": {"stamp": stamp_ns}, **_results(("clear", "blocked")[label])}
                bag.write(topic, "vision_msgs/msg/Classification", stamp_ns + 5 * MS, fields)
            stop = bool(truth[max(i - 3, 0)] or i in FALSE_STOP)
            bag.write("/stop", FLAG, stamp_ns + 5 * MS, {"data": stop})
            bag.write("/state", TEXT, stamp_ns + 5 * MS, {"data": "HALT" if stop else "clear"})
            decision = {"label": "blocked" if stop else "clear" if i else ""}
            bag.write("/decision", "mpdf_msgs/msg/Decision", stamp_ns + 5 * MS, decision)
    topics = {name: {"topic": f"/s{i}"} for i, name in enumerate(sources)}
    settings = {"labels": ["clear", "blocked"], "safe_label": "blocked", "sources": topics}
    return Robot(folder / "bag", _config(folder, settings), truth, said)


def junction(folder, instants=200):
    """Each light changes every second, and no two show one colour. The old logic is the lidar."""
    truth = (np.arange(instants)[:, None] // 10 + np.arange(3)) % 3
    said = _with_slips(truth, 3, len(SOURCES))
    said[60:160, 1, 0] = 0
    with write_bag(folder / "bag") as bag:
        for i in range(instants):
            stamp_ns = START_NS + i * 100 * MS
            lists = dict(zip(("/s0", "/s1", "/s2"), said[i].T, strict=True))
            for topic, labels in {**lists, "/old": said[i, :, 1], "/truth": truth[i]}.items():
                opinions = [
                    {"subject": light, **_results(COLOURS[label])}
                    for light, label in zip(LIGHTS, labels, strict=True)
                ]
                fields = {"header": {"stamp": stamp_ns}, "opinions": opinions}
                bag.write(topic, LIST, stamp_ns + 5 * MS, fields)
            bag.write("/stop", FLAG, stamp_ns + 5 * MS, {"data": bool(truth[i, 0] == 2)})
    listed = {"subject_field": "opinions[].subject"}
    topics = {name: {"topic": f"/s{i}", **listed} for i, name in enumerate(SOURCES)}
    settings = {"labels": COLOURS, "safe_label": "red", "sources": topics, "outcomes": listed}
    return Robot(folder / "bag", _config(folder, settings), truth, said)


def _with_slips(truth, labels, sources):
    slips = np.random.default_rng(0).random((*truth.shape, sources)) < 0.03
    return (truth[..., None] + slips) % labels


def _results(label):
    return {"results": [{"class_id": label, "score": 0.9}]}


def _config(folder, settings):
    path = folder / "config.yaml"
    path.write_text(json.dumps({"/**": {"ros__parameters": settings | QUICK}}))
    return path
