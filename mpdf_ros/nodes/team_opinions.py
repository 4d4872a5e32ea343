"""A team member's opinions, from the decisions of its robot's arbiters."""

import time

from std_msgs.msg import String

from mpdf_msgs.msg import Decision
from mpdf_ros.agreement.roster import Roster
from mpdf_ros.agreement.views import Views, has_labels, view_of
from mpdf_ros.config.team import OpinionConfig
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.qos import LATCHED, NEWEST
from mpdf_ros.nodes.stamps import to_ns


class ArbiterFeed:
    def __init__(
        self, node: ManagedNode, config: OpinionConfig, roster: Roster, views: Views
    ) -> None:
        self.topic = config.topic
        self._fault = ""
        self._valid_until_ns: int | None = None
        self._node, self._roster, self._views = node, roster, views
        self._key = config.key or ""
        self._key_since_ns: int | None = None
        node.create_subscription(Decision, self.topic, self._hear, NEWEST)
        if config.key_topic:
            for qos in (NEWEST, LATCHED):  # any publisher, and a key from before we started
                node.create_subscription(String, config.key_topic, self._look_at, qos)

    @property
    def problem(self) -> str:
        """Why it gives no opinions; empty if it does."""
        if self._valid_until_ns is None:
            return "no decision has come"
        silent = self._valid_until_ns < self._node.now_ns()
        return self._fault or ("its last decision has expired" if silent else "")

    def _look_at(self, message: String) -> None:
        if message.data != self._key:
            self._key, self._key_since_ns = message.data, self._node.now_ns()

    def _hear(self, decision: Decision) -> None:
        self._valid_until_ns = to_ns(decision.valid_until)
        left_ns = self._valid_until_ns - self._node.now_ns()
        self._check(decision, left_ns)
        since_ns = self._key_since_ns
        # A decision about an instant before the robot turned is not about the new key.
        if self._key and (since_ns is None or to_ns(decision.header.stamp) >= since_ns):
            now = time.monotonic_ns()
            self._views.set(self._key, view_of(self._roster, decision, now + left_ns), now)

    def _check(self, decision: Decision, left_ns: int) -> None:
        problem = ""
        if not has_labels(self._roster, decision):
            problem = f"its labels are not the roster's ({', '.join(self._roster.labels)})"
        elif left_ns < 0:
            problem = "its decisions have expired when they arrive; check use_sim_time on both"
        if problem and problem != self._fault:
            self._node.get_logger().warning(
                f"no opinion from {self.topic}: {problem}", throttle_duration_sec=10
            )
        self._fault = problem
