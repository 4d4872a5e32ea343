"""Which of a bag's topics the page shows."""

import re
from collections.abc import Sequence

from mpdf_ros.config import Config
from mpdf_ros.errors import InputError
from mpdf_ros.replay.bags import Bag, Topic
from mpdf_ros.teaching.page.drawings import SCAN, SHOWABLE

MOST_CHOSEN = 3

_DEPTH = re.compile(r"depth|disparity", re.I)
_GREY = re.compile(r"mono|infra|/ir(/|_|$)", re.I)
_VARIANT = re.compile(r"(/image\w*)?(/compressed\w*)?$")
"""What tells apart the raw, rectified and compressed topics of one camera."""


def require_topics(bag: Bag, names: Sequence[str]) -> list[Topic]:
    topics = list(dict.fromkeys(bag.require(name, "--show") for name in names))
    for topic in topics:
        if topic.type_name not in SHOWABLE:
            raise InputError(
                f"--show: {topic.name} is a {topic.type_name}, which cannot be shown; "
                f"name a topic of {' or '.join(SHOWABLE)}"
            )
    return topics


def choose_topics(bag: Bag, config: Config) -> list[Topic]:
    """Cameras, then scans, with room for one of each. Depth is for a bag with no other camera."""
    read = {bag.find(name) for _, one in config.inputs() for name in (one.topic, *one.topics)}
    showable = [t for t in bag.topics.values() if t.count and t.type_name in SHOWABLE]
    showable.sort(key=lambda topic: (bool(_GREY.search(topic.name)), topic not in read))
    scans = [topic for topic in showable if topic.type_name == SCAN]
    images = [topic for topic in showable if topic.type_name != SCAN]
    cameras: dict[str, Topic] = {}
    for topic in [topic for topic in images if not _DEPTH.search(topic.name)] or images:
        cameras.setdefault(_VARIANT.sub("", topic.name), topic)
    return [*list(cameras.values())[: MOST_CHOSEN - bool(scans)], *scans][:MOST_CHOSEN]
