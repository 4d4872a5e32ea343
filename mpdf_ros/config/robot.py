"""Settings that only the nodes read."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from mpdf_ros.config.section import DAY_MS, Label, Milliseconds, Section

Direction = Literal["forward", "backward", "sideways", "turn"]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
Speeds = dict[Label, Annotated[float, Field(ge=0, le=100)]]
MAX_ARBITERS = 16


class QosConfig(Section):
    """How the node subscribes."""

    reliability: Literal["auto", "reliable", "best_effort"] = "auto"
    """`auto` is reliable while every publisher is, and best effort otherwise."""
    durability: Literal["volatile", "transient_local"] = "volatile"
    """`transient_local` also takes what a latched topic published before the node started."""
    depth: int = Field(10, ge=1, le=10_000)
    """How many messages may wait. The oldest is dropped."""


class Subscribed(Section):
    """What a section that reads a topic adds on a robot."""

    qos: QosConfig = QosConfig()


class OperatorConfig(Section):
    """Asking a person when the arbiter abstains."""

    enabled: bool = False
    """Whether to ask at all."""
    min_gap_ms: Milliseconds = 10_000
    """Least time between two requests."""
    expires_ms: float = Field(30_000, ge=1, le=DAY_MS)
    """How long a request can be answered."""
    hold_ms: float = Field(5000, ge=1, le=DAY_MS)
    """How long the robot acts on an answer, unless the answer gives a time of its own."""
    max_hold_ms: float = Field(60_000, ge=1, le=DAY_MS)
    """The longest time that an answer may state."""


class ObeyedConfig(Section):
    """An arbiter that the brake obeys."""

    topic: str = Field(min_length=1)
    """Where it publishes `mpdf_msgs/Decision`."""
    guards: tuple[Direction, ...] = Field(DIRECTIONS, min_length=1)
    """The motions that its label can stop or slow: `[backward]` for an arbiter that watches the
    rear. If it falls silent, every motion stops."""
    speed_percent: Speeds = {}
    """The speeds for this arbiter's labels. Unset, `node.brake.speed_percent` applies."""
    publishers: int = Field(1, ge=1, le=MAX_ARBITERS)
    """How many arbiters publish on the topic. The brake stops the robot until it has heard that
    many, and when any that it has heard falls silent."""


class BrakeConfig(Section):
    """What the `brake` node does about each decision."""

    speed_percent: Speeds = {}
    """How fast the robot may go under each label, such as `{clear: 100, slow: 30}`. It stops under
    any other label, and when no decision is valid."""
    arbiters: dict[Label, ObeyedConfig] = Field({}, max_length=MAX_ARBITERS)
    """The arbiters to obey, by name. Unset, it is the one on `arbiter/decision`."""
    speed_limit_topic: str = "speed_limit"
    """Where Nav2 takes its `SpeedLimit`. It is used only if some speed is between 0 and 100.
    Empty text makes the brake scale the commands instead."""
    stamped: bool = False
    """If true, the brake starts with `TwistStamped`, and otherwise with `Twist`. It then changes to
    the type that its neighbours use."""


class NodeConfig(Section):
    """How the arbiter runs on a robot. Replay ignores it."""

    journal: str = ""
    """The folder in which to journal events and decisions. Empty means no journal."""
    journal_mb: float = Field(256, ge=1, le=1e6)
    """About how large the journal may grow. Its oldest segments are deleted."""
    marker_frame: str = Field("base_link", min_length=1)
    """The frame above which `~/markers` shows the decision and the opinions."""
    operator: OperatorConfig = OperatorConfig()
    brake: BrakeConfig = BrakeConfig()
