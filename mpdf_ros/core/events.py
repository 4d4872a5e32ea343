"""What goes into `Arbiter.handle`. Sources and labels are named as in the config."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from mpdf_ros.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Opinion:
    source: str
    stamp_ns: int
    probabilities: Floats | None
    """One for each label, summing to 1. None says that the source cannot see."""
    why: str = ""
    """Why it cannot see, and what would mend that."""
    period_ns: int | None = None
    """For a source of several parts, how often each speaks. Their messages may come in bursts."""


@dataclass(frozen=True, eq=False)
class Refinement:
    """A better look at the opinion with this stamp. It is used only if it is asked for."""

    source: str
    stamp_ns: int
    probabilities: Floats | None
    """None says that the refinement failed, so that nothing waits for it."""


class Lamp(NamedTuple):
    """In Autoware's numbers."""

    color: int
    shape: int
    status: int


Lamps = tuple[Lamp, ...]


class Prediction(NamedTuple):
    """What a source expects a traffic light to show later. It is only passed on."""

    stamp_ns: int
    lamps: Lamps
    confidence: float
    reliability: float
    origin: str


class Light(NamedTuple):
    lamps: Lamps = ()
    predictions: tuple[Prediction, ...] = ()


@dataclass(frozen=True, eq=False)
class Opinions:
    """One message about several subjects. It leaves the others as they were."""

    source: str
    stamp_ns: int
    subjects: tuple[str, ...]
    probabilities: Floats
    """A row for each subject. All zero says that the source cannot see that one."""
    refined: bool = False
    """Whether it is a `Refinement` of each, and not an `Opinion`."""
    lights: tuple[Light, ...] = ()
    """For traffic lights, what it reported of each."""
    why: ClassVar[str] = ""
    period_ns: ClassVar[None] = None


@dataclass(frozen=True)
class Outcome:
    """The truth about the instant nearest to `start_ns`, or about all from then to `end_ns`."""

    start_ns: int
    labels: tuple[str, ...]
    """The labels still possible. Empty says only that the decision was wrong."""
    end_ns: int | None = None
    origin: str = ""
    """The name of a hindsight topic, or of another giver. Empty means `outcomes.topic`."""
    subject: str = ""


class Detail(NamedTuple):
    """What a 3D detection has beside its box, to pass on."""

    velocity: tuple[float, ...] = ()
    """Along the axes of the frame that its box is in."""
    shape: str = "box"
    """Or `cylinder`, or `polygon`."""
    outline: tuple[float, ...] = ()
    """A polygon's `x1, y1, x2, y2, ...`, from the box's centre along its own axes."""
    heading: str = "axis"
    """What its orientation tells: its `front`, only its `axis`, or `nothing`."""


@dataclass(frozen=True)
class Detections:
    """One message of a detector, or a labelled frame. Only an arbiter of objects reads it."""

    key: str
    """Its section of the config, like `sources.lidar`, `sources.camera.refine` or `outcomes`."""
    stamp_ns: int
    labels: tuple[int, ...]
    """Places in `objects.labels`."""
    scores: tuple[float, ...]
    boxes: tuple[tuple[float, ...], ...] | None
    """`x1, y1, x2, y2` in the image. None from a 3D detector."""
    solids: tuple[tuple[float, ...], ...] | None = None
    """3D boxes: the centre, the size, and a quaternion `x, y, z, w`. A size of 0 means none."""
    frame: str = ""
    """That of the message."""
    skipped: tuple[tuple[str, int], ...] = ()
    """What was wrong with the detections that were left out, and with how many."""
    solid_frame: str = ""
    """The frame of `solids`, if it is another."""
    stale: str = ""
    """Why it is too old to show that nothing is there, if it is."""
    details: tuple[Detail, ...] = ()
    """One for each of `solids`, or none."""


@dataclass(frozen=True)
class CameraModel:
    frame: str
    width: int
    height: int
    projection: tuple[float, ...]
    """The 3 by 4 matrix from the camera's optical frame to pixels, row by row."""
    distortion: float = 0.0
    """How far the lens moves the side of the raw image, as a share of its width."""
    topic: str = ""
    """Which of the config's cameras it is. Empty means the first."""


@dataclass(frozen=True)
class StaticTransform:
    """Where `child` stands in `parent`."""

    parent: str
    child: str
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float]


@dataclass(frozen=True)
class MovingTransform(StaticTransform):
    """Where it stood at one instant."""

    stamp_ns: int


@dataclass(frozen=True)
class Answer:
    """A remote agent's reply to `AskAgent`: its row of what the policy returned."""

    source: str
    stamp_ns: int
    round: int
    scores: tuple[float, float, float]


@dataclass(frozen=True)
class OperatorAnswer:
    """A person's label for the decision at `stamp_ns`. It applies until `hold_ns` has passed."""

    stamp_ns: int
    label: str
    hold_ns: int
    subject: str = ""


@dataclass(frozen=True)
class Malformed:
    """A message that made no event. `key` is its section of the config, like `sources.lidar`."""

    key: str
    problem: str
    count: int = 1
    """Of a list, how many elements it is about."""


@dataclass(frozen=True)
class Retune:
    """New values, by dotted key, for settings in `TUNABLE`."""

    changes: Mapping[str, Any]


@dataclass(frozen=True)
class NewSubject:
    """The question is now about something else: drop held opinions and memory, keep learning."""


@dataclass(frozen=True)
class Reset:
    """Forget all that was learned."""


@dataclass(frozen=True)
class Tick:
    """Time has passed. The driver sends one at `Arbiter.wake_ns`."""

    hurry: bool = False
    """End the rounds that are going on, as a checkpoint can be taken only between them."""


Event = (
    Opinion
    | Refinement
    | Opinions
    | Outcome
    | Detections
    | CameraModel
    | StaticTransform
    | MovingTransform
    | Answer
    | OperatorAnswer
    | Malformed
    | Retune
    | NewSubject
    | Reset
    | Tick
)

TUNABLE = (
    "abstention.max_error",
    "abstention.min_confidence",
    "abstention.fallback",
    "deliberation.refine_budget",
    "deliberation.cost_budget",
    "deliberation.concede",
    "deliberation.rounds",
)
