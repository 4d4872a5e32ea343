"""How the messages of a topic become opinions."""

from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from mpdf_ros.config.robot import Subscribed
from mpdf_ros.config.section import Fraction, Label, Milliseconds, Section

MAX_MESSAGE_BYTES = 4 * 2**20
"""Serialised. A larger message is not decoded, since that alone would take many deadlines."""
MAX_POINTS_BYTES = 64 * 2**20
"""For a cloud or an image, which is one array and so decodes at once."""
TOO_LARGE = (
    f"a message may have at most {MAX_MESSAGE_BYTES >> 20} MiB, "
    f"or {MAX_POINTS_BYTES >> 20} MiB if it is a cloud or an image"
)
MAX_PARTS = 64
HOLD_MS = 500
FRAME_ID = "header.frame_id"

Item = TypeVar("Item")


def is_points(type_name: str) -> bool:
    return type_name.endswith(("/PointCloud2", "/Image"))


def most_bytes(type_name: str) -> int:
    return MAX_POINTS_BYTES if is_points(type_name) else MAX_MESSAGE_BYTES


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Pair = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=2)]


def check_polygon(polygon: tuple[float, ...]) -> None:
    if len(polygon) % 2:
        raise ValueError("'polygon' needs an x and a y for each corner")
    x, y = polygon[::2], polygon[1::2]
    if not sum(x[i - 1] * y[i] - x[i] * y[i - 1] for i in range(len(x))):
        raise ValueError("'polygon' has no area; list its corners in order around it")


class ThresholdConfig(Section):
    """Turns a distance, or any number, into an opinion."""

    at: OneOrMore[float] = Field(min_length=1)
    """The threshold, or several in rising order."""
    labels: tuple[Label, ...]
    """The label of each stretch, from low to high: one more than there are thresholds."""
    width: Annotated[float, Field(ge=0)] | None = None
    """This far from a threshold, the opinion is 73% sure. Unset: 5% of the threshold."""
    hysteresis: float = Field(0, ge=0)
    """How far past a threshold the number must go to change the label. A change towards more
    caution happens at the threshold itself."""
    hold_ms: Milliseconds = HOLD_MS
    """How long the number from one of several parts counts. Unset, it is longer for slow parts."""

    @model_validator(mode="after")
    def _stretches_agree(self) -> "ThresholdConfig":
        if any(low >= high for low, high in pairwise(self.at)):
            raise ValueError("the thresholds in 'at' must rise")
        if len(self.labels) != len(self.at) + 1:
            raise ValueError(f"'labels' must have {len(self.at) + 1} labels, from low to high")
        return self


class ScanConfig(Section):
    """The space that a scan, a cloud or a depth image watches, and the sensor's conventions."""

    frame: str = ""
    """The frame that the space and its distances are in, such as `base_link`. Empty means the
    sensor's own, with x ahead and z up."""
    tf_static: str = Field("/tf_static", min_length=1)
    """The topic of the transforms to that frame."""
    direction_deg: float = Field(0, ge=-360, le=360)
    """The middle of the sector or corridor, anticlockwise from straight ahead."""
    sector_deg: float = Field(360, gt=0, le=360)
    """The full width of the sector."""
    corridor_m: Annotated[float, Field(gt=0)] | None = None
    """The full width of a straight corridor. Distance is then measured along it."""
    polygon: tuple[Coordinate, ...] = Field((), max_length=128)
    """The corners of the space, as `[x1, y1, x2, y2, ...]`. With no `threshold`, anything in it is
    the safe label."""
    height_m: Pair | None = None
    """Only points from the one height to the other count."""
    min_points: int = Field(1, ge=1)
    """How many points make an obstacle."""
    max_invalid: Fraction = 1
    """With this share of the beams invalid and nothing near, the sensor cannot see."""
    max_gap_m: float = Field(0.06, gt=0)
    """Nor can it where neighbouring invalid beams or pixels could hide something this wide, at the
    first threshold."""
    min_range_m: float = Field(0, ge=0)
    """Points nearer to the sensor than this are the robot's own body."""
    zero: Literal["invalid", "far"] = "invalid"
    """What a range of 0 means. `far` is nothing in range."""
    nan: Literal["invalid", "far"] = "invalid"
    """What NaN means."""
    camera_info: str = ""
    """The `CameraInfo` topic of a depth image."""
    axes: Literal["as_stated", "body"] = "as_stated"
    """`body` is for a camera whose data is optical (z ahead), though its frame has x ahead."""
    filtered: bool = False
    """The cloud holds only obstacles, so where it has no points there are none."""

    @model_validator(mode="after")
    def _is_a_space(self) -> "ScanConfig":
        if self.polygon:
            check_polygon(self.polygon)
        if self.height_m and self.height_m[0] >= self.height_m[1]:
            raise ValueError("'height_m' is [lowest, highest]")
        return self


class InputConfig(Subscribed):
    """Shared by sources, their refinements and outcomes."""

    topic: str = ""
    """Where the messages come from. Their type is discovered."""
    topics: tuple[str, ...] = ()
    """Several topics read as one, such as a ring of sonars. The most cautious counts."""
    part_field: str = FRAME_ID
    """The path that tells a source's sensors apart where they share a topic. Empty means that
    there is one."""
    parts: tuple[Label, ...] = Field((), max_length=MAX_PARTS)
    """Those sensors, by that field. Each must speak, and others are ignored. Empty means those
    that have spoken."""
    elements: Literal["parts", "rivals"] | None = None
    """Whether the array that `field` leads to holds several things, or rival classes of one.
    Unset, its name and its scores tell."""
    max_delay_ms: Milliseconds | None = None
    """How much later than usual a source's message may arrive. Unset: 500, two deadlines or
    `max_age_ms`, whichever is most."""
    labels: tuple[Label, ...] = ()
    """The labels that this topic can report. Empty means all."""
    stamp: Literal["header", "receive"] = "header"
    """Whether a message is about its `header.stamp` or about the time that it was received."""
    score: Literal["probability", "percent", "logit"] = "probability"
    """The scale of the scores."""
    confidence: float = Field(0.8, gt=0.5, le=1)
    """The score of a class that comes without one."""
    zero_score: Literal["unset", "real"] = "unset"
    """Whether a class with a score of exactly 0 came without one."""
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
    subject_field: str = Field("", pattern=r"^$|^.+\[\]\.[^\[\]]+$")
    """The path to a key in each element of a list, such as `lights[].id`. Each key then gets
    decisions of its own, and `field` and `score_field` start at the element."""
    key_topic: str = ""
    """The topic that gives `$key` in a path such as `lights[id=$key].color`."""
    key_field: str = "data"
    """The path to the key in the messages of `key_topic`."""
    threshold: ThresholdConfig | None = None
    scan: ScanConfig = ScanConfig()
    region: Annotated[tuple[float, ...], Field(min_length=4, max_length=4)] | None = None
    """Only detections whose box touches `[x1, y1, x2, y2]` count: pixels, or metres for 3D."""
    max_size_m: float = Field(30, gt=0)
    """A 3D box with a longer side is implausible."""
    position: Literal["bbox", "result"] = "bbox"
    """Where a 3D detection has its position. `result` is its `results[].pose`, with no size."""

    @property
    def all_topics(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.topic, *self.topics)))

    @model_validator(mode="after")
    def _keys_agree(self) -> "InputConfig":
        if self.parts and not self.part_field:
            raise ValueError("'parts' needs a 'part_field'")
        if bool(self.key_topic) != ("$key" in self.field + self.score_field):
            raise ValueError("'key_topic' and a path with [NAME=$key] need each other")
        if self.subject_field and (self.key_topic or self.parts or self.topics):
            raise ValueError("'subject_field' goes with none of 'key_topic', 'parts' and 'topics'")
        if self.region and not (
            self.region[0] < self.region[2] and self.region[1] < self.region[3]
        ):
            raise ValueError("'region' is [x1, y1, x2, y2], with x1 < x2 and y1 < y2")
        return self
