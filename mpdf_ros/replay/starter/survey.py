"""What each topic of a bag says, how often, how late, and on which clock."""

import math
from array import array
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mpdf_ros.adapters.classes import ROUNDING, ClassMap
from mpdf_ros.adapters.detections import hypotheses
from mpdf_ros.adapters.mounts import frame_of
from mpdf_ros.adapters.paths import as_text
from mpdf_ros.adapters.reading import BadMessage, Signal, TooMany
from mpdf_ros.adapters.section import kind_of
from mpdf_ros.adapters.stamps import clock_fault, header_stamp_ns
from mpdf_ros.config.inputs import MAX_PARTS, TOO_LARGE
from mpdf_ros.config.lights import LIST
from mpdf_ros.config.objects import SeeingConfig
from mpdf_ros.config.schema import MAX_LABELS
from mpdf_ros.errors import InputError
from mpdf_ros.objects.kinds import Kind, has_preset, kind_for
from mpdf_ros.replay.bags import MAX_UNDECODED, Bag, Message, Topic

NAMING = ("classification", "detections", "class")
"""The kinds that name classes. All their messages are read, since a class may appear late."""
DISTANCES = ("range", "scan", "cloud", "depth")
LIGHTS = "lights"
SAMPLE = 500
KEPT = {"scan": 40, "cloud": 4, "depth": 4}
"""How many messages are kept whole. Of clouds and images, no more are read than `FEW`."""
FEW = 20
CLASS_FIELDS = ("label", "class_name", "class_id", "category")
SCORE_FIELDS = ("score", "confidence", "probability")
STRAYS = 0.02
"""So small a share of odd scores is malformed messages, not another scale."""


@dataclass(eq=False)
class Survey:
    topic: Topic
    kind: str
    class_field: str = ""
    score_field: str = ""
    preset: Kind | None = None
    frame: str = ""
    """That of its first message that names one."""
    classes: Counter[str] = field(default_factory=Counter)
    faults: Counter[str | None] = field(default_factory=Counter)
    max_range: float = math.inf
    ranges: dict[str, list[float]] = field(default_factory=dict)
    """The frames of a topic with distances, each with its readings if it is a `Range`."""
    samples: list[Any] = field(default_factory=list)
    _scores: Counter[str] = field(default_factory=Counter)
    _received: "array[float]" = field(default_factory=lambda: array("d"))
    _delays: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def name(self) -> str:
        return self.topic.name

    @property
    def has_boxes(self) -> bool:
        """Of a detector: whether it speaks of an image."""
        return self.preset.has_boxes if self.preset else "3D" not in self.topic.type_name

    @property
    def has_poses(self) -> bool:
        return not self.has_boxes or bool(self.preset and self.preset.header_is_the_solids)

    @property
    def rate_hz(self) -> float:
        seconds = self._received[-1] - self._received[0] if self._received else 0
        return (len(self._received) - 1) / seconds if seconds else 0.0

    @property
    def stamped(self) -> bool:
        return bool(self._delays)

    def delay_ms(self, percentile: float = 50) -> float:
        return float(np.percentile(self._delays, percentile)) if self._delays else 0.0

    @property
    def fault(self) -> str | None:
        """What is wrong with most of its stamps."""
        return self.faults.most_common(1)[0][0] if self.faults else None

    @property
    def scale(self) -> str:
        strays = STRAYS * self._scores.total()
        if self._scores["negative"] + self._scores["large"] + self._scores["over"] <= strays:
            return "probability"
        small = self._scores["large"] <= strays  # a percentage is seldom below 20 all the time
        return "logit" if self._scores["negative"] > strays or small else "percent"

    @property
    def certain(self) -> bool:
        """Whether it has scores, and none that is in doubt."""
        return 0 < self._scores["certain"] == self._scores.total()

    def add(self, message: Message) -> None:
        content = message.content
        self.frame = self.frame or frame_of(content)
        self._received.append(message.received_ns / 1e9)
        if (stamp_ns := header_stamp_ns(content)) is not None:
            self.faults[clock_fault(stamp_ns, message.received_ns)] += 1
            self._delays.append((message.received_ns - stamp_ns) / 1e6)
        if self.kind in DISTANCES:
            self.max_range = getattr(content, "max_range", getattr(content, "range_max", 0))
            if (frame := frame_of(content)) in self.ranges or len(self.ranges) < MAX_PARTS:
                self.ranges.setdefault(frame, []).append(getattr(content, "range", math.nan))
            if len(self.samples) < KEPT.get(self.kind, 0):
                self.samples.append(content)
        for class_id, score in self._said(content) if self.kind in NAMING else ():
            name = as_text(class_id)
            has_room = name in self.classes or len(self.classes) <= MAX_LABELS
            if has_room and name not in ("", Signal.CANNOT_SEE.value):
                self.classes[name] += 1
            if score is not None and not math.isnan(score):
                self._scores[_size(score)] += 1

    def _said(self, content: Any) -> list[tuple[Any, float | None]]:
        if self.kind == "class":
            score = getattr(content, self.score_field) if self.score_field else None
            return [(getattr(content, self.class_field or "data"), score)]
        if preset := self.preset:
            names, classes = dict(enumerate(preset.section.classes)), ClassMap(preset.section, ())
            said = (preset.hypotheses(found, classes) for found in preset.objects(content))
            return [(names.get(name, name), score) for pairs in said for name, score in pairs]
        holders = getattr(content, "detections", [content])
        return [pair for holder in holders for pair in zip(*hypotheses(holder), strict=True)]


def _size(score: float) -> str:
    if score in (0, 1):
        return "certain"
    if score < 0:
        return "negative"
    return "unit" if score <= 1 + ROUNDING else "over" if score < 20 else "large"


def survey_bag(bag: Bag, named: Collection[str] = ()) -> tuple[list[Survey], dict[str, str]]:
    """The topics that could give opinions, and why each of the others cannot."""
    surveys: dict[str, Survey] = {}
    unreadable: dict[str, str] = {}
    for topic in bag.topics.values():
        try:
            if not topic.count:
                unreadable[topic.name] = "it has no messages"
            elif _is_our_output(bag, topic):
                unreadable[topic.name] = "an arbiter's own output"
            elif survey := _try(bag, topic):
                surveys[topic.name] = survey
            else:
                unreadable[topic.name] = f"a {topic.type_name}; if it has an opinion, set 'field'"
        except InputError as error:
            if topic.name in named:
                raise
            unreadable[topic.name] = str(error)
    naming = [name for name, survey in surveys.items() if survey.kind in NAMING]
    large = [name for name, survey in surveys.items() if survey.kind in ("cloud", "depth")]
    others = [name for name in surveys if name not in naming + large]
    for messages in (bag.messages(naming), bag.messages(others, SAMPLE), bag.messages(large, FEW)):
        for message in messages:
            if message.problem or message.topic in unreadable:
                continue
            try:
                surveys[message.topic].add(message)
            except TooMany:
                continue  # as a replay would skip it
            except (AttributeError, TypeError, ValueError, BadMessage):
                unreadable[message.topic] = "its layout is unusual; read it with 'field'"
    for name, survey in surveys.items():
        if survey.kind in DISTANCES and not survey.ranges:
            unreadable.setdefault(name, "none of its first messages can be read")
    return [survey for name, survey in surveys.items() if name not in unreadable], unreadable


def _is_our_output(bag: Bag, topic: Topic) -> bool:
    """A bag from a running robot has the arbiter's own answers too."""
    if topic.type_name.startswith("mpdf_msgs/"):
        return kind_of(topic.type_name) is None
    node, _, name = topic.name.rpartition("/")
    beside = bag.find(f"{node}/decision")
    return name.startswith(("label", "objects", "lights")) and bool(
        beside and beside.type_name.startswith("mpdf_msgs/")
    )


def _try(bag: Bag, topic: Topic) -> Survey | None:
    fields = bag.fields(topic)
    survey = None
    if has_preset(topic.type_name):
        survey = Survey(topic, "detections", preset=kind_for(SeeingConfig(), topic.type_name))
    elif kind := LIGHTS if LIST in fields else kind_of(topic.type_name, fields):
        survey = Survey(topic, kind)
    elif class_field := next((name for name in CLASS_FIELDS if name in fields), None):
        score_field = next((name for name in SCORE_FIELDS if name in fields), "")
        survey = Survey(topic, "class", class_field, score_field)
    if survey:  # one topic of another layout must not end the reading of the rest
        problems = {message.problem for message in bag.messages([topic.name], MAX_UNDECODED)}
        if problems == {TOO_LARGE}:
            raise InputError(f"{topic.name} cannot be read: {TOO_LARGE}")
    return survey
