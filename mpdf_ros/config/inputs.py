"""How the messages of a topic become opinions."""

from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from mpdf_ros.config.robot import Subscribed
from mpdf_ros.config.section import Fraction, Label, Milliseconds, Section

MAX_MESSAGE_BYTES = 4 * 2**20
"""Serialised. A larger message is not decoded, since that alone would take many deadlines."""
TOO_LARGE = f"a message may have at most {MAX_MESSAGE_BYTES >> 20} MiB"

Item = TypeVar("Item")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]


class ThresholdConfig(Section):
    """Turns a distance, or any number, into an opinion."""

    at: OneOrMore[float] = Field(min_length=1)
    """The threshold, or several in rising order."""
    labels: tuple[Label, ...]
    """The label of each stretch, from low to high: one more than there are thresholds."""
    width: Annotated[float, Field(ge=0)] | None = None
    """This far from a threshold, the opinion is 73% sure. Unset: 5% of the threshold."""
    hysteresis: float = Field(0, ge=0)
    """How far past a threshold the number must go to change the label. A change towards the safe
    label happens at the threshold itself."""
    hold_ms: Milliseconds = 500
    """With several topics, how long the number from one of them counts."""

    @model_validator(mode="after")
    def _stretches_agree(self) -> "ThresholdConfig":
        if any(low >= high for low, high in pairwise(self.at)):
            raise ValueError("the thresholds in 'at' must rise")
        if len(self.labels) != len(self.at) + 1:
            raise ValueError(f"'labels' must have {len(self.at) + 1} labels, from low to high")
        return self


class ScanConfig(Section):
    """The part of a `LaserScan` that counts, in the scanner's own frame."""

    direction_deg: float = Field(0, ge=-360, le=360)
    """The middle of the sector or corridor, anticlockwise from straight ahead."""
    sector_deg: float = Field(360, gt=0, le=360)
    """The full width of the sector."""
    corridor_m: Annotated[float, Field(gt=0)] | None = None
    """The full width of a straight corridor. Distance is then measured along it."""
    min_points: int = Field(1, ge=1)
    """How many points make an obstacle."""
    max_invalid: Fraction = 1
    """With this share of the beams invalid and nothing near, the scanner cannot see."""


class InputConfig(Subscribed):
    """Shared by sources, their refinements and outcomes."""

    topic: str = ""
    """Where the messages come from. Their type is discovered."""
    topics: tuple[str, ...] = ()
    """Several topics read as one, such as a ring of sonars. The least number counts."""
    labels: tuple[Label, ...] = ()
    """The labels that this topic can report. Empty means all."""
    stamp: Literal["header", "receive"] = "header"
    """Whether a message is about its `header.stamp` or about the time that it was received."""
    score: Literal["probability", "percent", "logit"] = "probability"
    """The scale of the scores."""
    confidence: float = Field(0.8, gt=0.5, le=1)
    """The score of a class that comes without one."""
    min_score: Fraction = 0
    """A detection or an outcome that is less probable than this is left out."""
    classes: tuple[Label, ...] = ()
    """The model's class names in order, for class numbers and for arrays of scores."""
    label_map: dict[Label, OneOrMore[Label]] = {}
    """What each class means: a label, a list of labels, `ignore`, `cannot_see` or `wrong`.
    A class that is named like a label needs no entry."""
    other: Label | None = None
    """What every other class means. Unset, such a class is counted as malformed."""
    empty: Label | None = None
    """What an empty array means. Unset: the one label that no class stands for, or else the one
    label that is not the safe label, or else `cannot_see`."""
    field: str = ""
    """The path to the class or number, such as `results[].class_id`. Known types need none."""
    score_field: str = ""
    """The path to the scores."""
    key_topic: str = ""
    """The topic that gives `$key` in a path such as `lights[id=$key].color`."""
    key_field: str = "data"
    """The path to the key in the messages of `key_topic`."""
    threshold: ThresholdConfig | None = None
    scan: ScanConfig = ScanConfig()
    region: Annotated[tuple[float, ...], Field(min_length=4, max_length=4)] | None = None
    """Only detections whose box touches `[x1, y1, x2, y2]` count: pixels, or metres for 3D."""

    @property
    def all_topics(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.topic, *self.topics)))

    @model_validator(mode="after")
    def _keys_agree(self) -> "InputConfig":
        if len(self.all_topics) > 1 and self.threshold is None:
            raise ValueError("several topics need a 'threshold'; or make each its own source")
        if bool(self.key_topic) != ("$key" in self.field + self.score_field):
            raise ValueError("'key_topic' and a path with [NAME=$key] need each other")
        if self.region and not (
            self.region[0] < self.region[2] and self.region[1] < self.region[3]
        ):
            raise ValueError("'region' is [x1, y1, x2, y2], with x1 < x2 and y1 < y2")
        return self
