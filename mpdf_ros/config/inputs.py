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
    """The label for each range of the number, from low to high. `at: [0.5, 1.5]` takes three, such
    as `[stop, slow, go]`."""
    width: Annotated[float, Field(ge=0)] | None = None
    """How gradual the change of label is. The opinion is 50% sure at a threshold, and 73% sure this
    far from it. Unset, it is 5% of the threshold."""
    hysteresis: float = Field(0, ge=0)
    """Keeps the label from flickering. With `at: 1.0` and 0.1 here, `blocked` begins below 1.0 m
    and ends only above 1.1 m."""
    hold_ms: Milliseconds = HOLD_MS
    """Where several sensors make one source, how long the last number of each still counts. Unset,
    it is the longest of 500 ms, `max_age_ms` and 1.5 of that sensor's periods."""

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
    """`[lowest, highest]`: only points between these heights count. Set it to leave out the
    floor."""
    min_points: int = Field(1, ge=1)
    """How many points make an obstacle."""
    max_invalid: Fraction = 1
    """The sensor cannot see when this share of its beams is invalid, unless the others show an
    obstacle."""
    max_gap_m: float = Field(0.06, gt=0)
    """The sensor cannot see when invalid beams or pixels side by side could hide something this
    wide, at the distance of the first threshold."""
    min_range_m: float = Field(0, ge=0)
    """Points nearer to the sensor than this are the robot's own body."""
    zero: Literal["invalid", "far"] = "invalid"
    """What a range of 0 means. `far` is nothing in range."""
    nan: Literal["invalid", "far"] = "invalid"
    """What a range of NaN means. `far` is nothing in range."""
    camera_info: str = ""
    """The `CameraInfo` topic of a depth image."""
    axes: Literal["as_stated", "body"] = "as_stated"
    """Set `body` if a camera's data has z ahead, although the frame that it names has x ahead."""
    filtered: bool = False
    """Set it if the cloud holds only obstacles. An empty cloud then means a free way, and not
    "cannot see"."""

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
    """Where several sensors share the topic, as a ring of sonars may, the field that tells them
    apart. Empty means that all messages are of one sensor."""
    parts: tuple[Label, ...] = Field((), max_length=MAX_PARTS)
    """The values of `part_field` to expect, such as `[sonar_left, sonar_right]`. If one is silent
    the source cannot see, and any other is ignored. Empty means those that have spoken so far."""
    elements: Literal["parts", "rivals"] | None = None
    """What the array under `field` holds. `parts` are several things, such as two lit lamps, and
    the most cautious counts. `rivals` are guesses at one thing, which share one probability. Unset,
    the arbiter [goes by its name](inputs.md#field-paths)."""
    max_delay_ms: Milliseconds | None = None
    """A source whose messages arrive this much later than they usually do cannot see, though its
    warnings still count. Unset, it is the longest of 500 ms, twice `deadline_ms` and
    `max_age_ms`."""
    labels: tuple[Label, ...] = ()
    """The labels that this topic can report, such as `[blocked]` for a bumper. Empty means all."""
    stamp: Literal["header", "receive"] = "header"
    """Whether a message is about its `header.stamp` or about the time that it was received."""
    score: Literal["probability", "percent", "logit"] = "probability"
    """The scale of the scores."""
    confidence: float = Field(0.8, gt=0.5, le=1)
    """The score of a class that comes without one."""
    zero_score: Literal["unset", "real"] = "unset"
    """`real` takes a score of exactly 0 at its word. `unset` allows that the sender [never filled
    it in](inputs.md#scores)."""
    min_score: Fraction = 0
    """A detection or an outcome that is less probable than this is left out."""
    classes: tuple[Label, ...] = ()
    """The model's class names in order, for class numbers and for arrays of scores."""
    label_map: dict[Label, OneOrMore[Label]] = {}
    """What each class means: a label, a list of labels, `ignore`, `cannot_see` or `wrong`.
    A class that is named like a label needs no entry."""
    other: Label | None = None
    """What any class means that is neither a label nor in `label_map`, such as `ignore`. Unset, a
    message with such a class is malformed."""
    empty: Label | None = None
    """What an empty array means. Unset, it is the one label that no class is mapped to: `clear`, if
    the labels are `blocked` and `clear` and `label_map` is `{person: blocked}`. Failing that it is
    the one label that is not the safe label, and failing that `cannot_see`."""
    field: str = ""
    """The path to the class or number, such as `results[].class_id`. Known types need none."""
    score_field: str = ""
    """The path to the scores."""
    subject_field: str = Field("", pattern=r"^$|^.+\[\]\.[^\[\]]+$")
    """The path to a key in each element of a list, such as `lights[].id`. Each key then gets
    decisions of its own, and `field` and `score_field` start at the element."""
    key_topic: str = ""
    """To follow one element of a list, the topic that says which. Its latest value takes the place
    of `$key` in a path such as `lights[id=$key].color`."""
    key_field: str = "data"
    """The path to the key in the messages of `key_topic`."""
    threshold: ThresholdConfig | None = None
    scan: ScanConfig = ScanConfig()
    region: Annotated[tuple[float, ...], Field(min_length=4, max_length=4)] | None = None
    """Only detections whose box touches `[x1, y1, x2, y2]` count: pixels, or metres for 3D."""
    max_size_m: float = Field(30, gt=0)
    """If a 3D box has a side longer than this, the source cannot see."""
    position: Literal["bbox", "result"] = "bbox"
    """Where a 3D detection has its position: in its `bbox`, or with `result` in `results[].pose`,
    which gives no size."""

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
