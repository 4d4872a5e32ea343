"""The demo's robot as files: a bag of its drive, and what was really ahead."""

import heapq
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mpdf_ros.demo.world import LABELS, TRUTH_TOPIC, World
from mpdf_ros.replay.bag_writer import write_bag

START_NS = 1_700_000_000 * 10**9
PICTURE_NS = 100_000_000

_Entry = tuple[str, str, int, dict[str, Any]]
"""A topic, its type, the time of receipt and the fields."""


def record(world: World, path: Path, outcomes: bool = True) -> None:
    """With no `outcomes` the bag has the camera's pictures instead, for a person to label."""
    entries = heapq.merge(
        (entry for entry in _opinions(world) if outcomes or entry[0] != TRUTH_TOPIC),
        () if outcomes else _pictures(world),
        key=lambda entry: entry[2],
    )
    with write_bag(path) as bag:
        for entry in entries:
            bag.write(*entry)


def write_truth(world: World, stamps: Iterable[int], path: Path) -> None:
    rows = (
        f"{at},{LABELS[int(world.blocked(np.array((at - START_NS) / 1e9)))]}\n" for at in stamps
    )
    path.write_text("stamp_ns,label\n" + "".join(rows))


def _opinions(world: World) -> Iterator[_Entry]:
    for message in world.messages():
        fields = {
            "header": {"stamp": START_NS + message.stamp_ns},
            "results": [{"class_id": k, "score": v} for k, v in message.scores.items()],
        }
        yield (
            message.topic,
            "vision_msgs/msg/Classification",
            START_NS + message.received_ns,
            fields,
        )


def _pictures(world: World) -> Iterator[_Entry]:
    for stamp_ns in range(START_NS, START_NS + int(world.seconds * 1e9), PICTURE_NS):
        picture = world.picture((stamp_ns - START_NS) / 1e9)
        height, width = picture.shape
        fields = {"header": {"stamp": stamp_ns}, "height": height, "width": width, "step": width}
        fields |= {"encoding": "mono8", "data": picture.ravel()}
        yield "/camera/image_raw", "sensor_msgs/msg/Image", stamp_ns, fields
