"""The `brake` node: lets the robot move only while a valid decision allows it.

It is a process of its own, so a dead or frozen arbiter cannot keep it from sending the stop. If it
dies itself, no velocity passes it, and its heartbeat on `~/lock` ends.
"""

from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.clock import Clock, ClockType
from std_msgs.msg import Bool

from mpdf_msgs.msg import Decision
from mpdf_ros.config import Config
from mpdf_ros.config.section import check_label
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.discovery import check_name, import_type
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.qos import NEWEST
from mpdf_ros.nodes.stamps import to_ns

BEAT_S = 0.05
BEATS_PER_LIMIT = 20


class BrakeNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("brake")
        self._beats = 0

    def configure(self) -> None:
        config = self.load(Config)
        self._settings = settings = config.node.brake
        _check_speeds(config)
        if (topic := self.resolve_topic_name("cmd_vel")) == self.resolve_topic_name("cmd_vel_in"):
            raise InputError(
                f"cmd_vel_in and cmd_vel are both {topic}, so nothing can be held back"
            )
        self._kind = TwistStamped if settings.stamped else Twist
        self._velocity = self.create_publisher(self._kind, "cmd_vel", 1)
        self._lock = self.create_publisher(Bool, "~/lock", 1)
        self._limits: Any = None
        if any(0 < percent < 100 for percent in settings.speed_percent.values()):
            check_name(self, "node.brake.speed_limit_topic", settings.speed_limit_topic)
            try:
                kind = import_type("nav2_msgs/msg/SpeedLimit")
            except InputError as error:
                raise InputError(f"node.brake.speed_percent needs a speed limit: {error}") from None
            self._limits = self.create_publisher(kind, settings.speed_limit_topic, 10)

    def activate(self) -> None:
        self._label, self._valid_ns, self._percent = "", range(0), 0.0
        self.create_subscription(Decision, "arbiter/decision", self._hear, 1)
        self.create_subscription(self._kind, "cmd_vel_in", self._pass, NEWEST)
        self.create_timer(BEAT_S, self._beat, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info("stopped until a decision lets the robot move")

    def deactivate(self) -> None:
        self._valid_ns = range(0)
        self._beat()

    def _hear(self, decision: Decision) -> None:
        """Whichever clock is behind, a decision lasts no longer than it was meant to."""
        now_ns, until_ns = self.now_ns(), to_ns(decision.valid_until)
        lifetime_ns = until_ns - to_ns(decision.decided_at)
        self._label = decision.label
        self._valid_ns = range(now_ns, min(until_ns, now_ns + lifetime_ns) if now_ns else 0)
        self._update()

    def _pass(self, velocity: Any) -> None:
        self._update()
        if self._percent:
            self._velocity.publish(velocity)

    def _beat(self) -> None:
        self._beats += 1
        self._update()
        self._signal(with_limit=self._beats % BEATS_PER_LIMIT == 0)

    def _update(self) -> None:
        valid = self.now_ns() in self._valid_ns
        percent = self._settings.speed_percent.get(self._label, 0.0) if valid else 0.0
        if percent != self._percent:
            self._percent = percent
            self._signal(with_limit=True)
            if not valid:
                self.warn("stopping: the last decision has expired")

    def _signal(self, with_limit: bool) -> None:
        """A stop is a zero velocity: Nav2 reads a zero limit as none, and a lock sends nothing."""
        now = self.get_clock().now().to_msg()
        if not self._percent:
            stop = self._kind()
            if self._settings.stamped:
                stop.header.stamp = now
            self._velocity.publish(stop)
        elif with_limit and self._limits:
            limit = self._limits.msg_type(percentage=True, speed_limit=float(self._percent))
            limit.header.stamp = now
            self._limits.publish(limit)
        self._lock.publish(Bool(data=not self._percent))


def _check_speeds(config: Config) -> None:
    speeds = config.node.brake.speed_percent
    for label in speeds:
        check_label(label, config.labels, "node.brake.speed_percent")
    if not any(speeds.values()):
        raise InputError("node.brake.speed_percent lets no label move; set it like {clear: 100}")


def create_node() -> BrakeNode:
    return BrakeNode()
