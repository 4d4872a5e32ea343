"""The `simulator` node: publishes the demo's world as it happens, and scores the arbiter."""

from collections import deque

import numpy as np
from std_msgs.msg import Header

from mpdf_msgs.msg import Decision, Hypothesis, Opinion
from mpdf_ros.demo.world import LABELS, World
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.stamps import to_ns, to_time

STEP_S = 0.004
TELL_S = 2.0


class SimulatorNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("simulator")

    def configure(self) -> None:
        seconds = self.parameter("seconds", 60)
        if not (isinstance(seconds, int | float) and 10 <= seconds <= 3600):
            raise InputError(f"'seconds' must be from 10 to 3600, not {seconds!r}")
        self._world = World(seconds)
        self._drive = self._world.messages()
        topics = {message.topic for message in self._drive}
        self._outputs = {topic: self.create_publisher(Opinion, topic, 10) for topic in topics}

    def activate(self) -> None:
        self._start_again()
        self._decisions: list[Decision] = []
        self.create_subscription(Decision, "arbiter/decision", self._hear, 100)
        self.create_timer(STEP_S, self._step)
        self.create_timer(TELL_S, self._tell)

    def _start_again(self) -> None:
        self._start_ns = self.now_ns()
        self._unsent = deque(m for m in self._drive if m.received_ns < self._world.seconds * 1e9)

    def _step(self) -> None:
        elapsed_ns = self.now_ns() - self._start_ns
        while self._unsent and self._unsent[0].received_ns <= elapsed_ns:
            message = self._unsent.popleft()
            header = Header(stamp=to_time(self._start_ns + message.stamp_ns))
            results = [Hypothesis(class_id=k, score=float(v)) for k, v in message.scores.items()]
            self._outputs[message.topic].publish(Opinion(header=header, results=results))
        if not self._unsent:
            self._start_again()

    def _hear(self, decision: Decision) -> None:
        self._decisions.append(decision)

    def _tell(self) -> None:
        decisions = [d for d in self._decisions if to_ns(d.header.stamp) >= self._start_ns]
        self._decisions.clear()
        if not decisions:
            return
        times_s = np.array([to_ns(d.header.stamp) - self._start_ns for d in decisions]) / 1e9
        truths = [LABELS[int(blocked)] for blocked in self._world.blocked(times_s)]
        right = sum(d.label == truth for d, truth in zip(decisions, truths, strict=True))
        last, glare = decisions[-1], self._world.glare(times_s)[-1]
        self.get_logger().info(
            f"truth {truths[-1]:<7}  decision {last.label:<7} {last.confidence:.2f}  "
            f"{right} of the last {len(decisions)} right{'  (camera in glare)' if glare else ''}"
        )


def create_node() -> SimulatorNode:
    return SimulatorNode()
