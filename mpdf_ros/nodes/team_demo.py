"""The `team_demo` node: it plays four robots' arbiters to their real members, and narrates."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from mpdf_msgs.msg import Decision, TeamDecision, TeamWitness
from mpdf_msgs.srv import AskTeam
from mpdf_ros.agreement import demo as story
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.stamps import to_time

PATIENCE_S = 120
SETTLE_S = 1.5
VALID_NS = 10**9
ROBOTS = story.ROSTER.members


class TeamDemo(ManagedNode):
    def __init__(self) -> None:
        super().__init__("team_demo")
        self._scene = story.SCENES[0]
        self._heard: dict[str, list[Any]] = {robot: [] for robot in ROBOTS}
        self._arbiters = [
            self.create_publisher(Decision, f"/{robot}/arbiter/decision", 1) for robot in ROBOTS
        ]
        for robot in ROBOTS:
            for kind, topic in ((TeamDecision, "decision"), (TeamWitness, "unconfirmed")):
                self.create_subscription(kind, f"/{robot}/team_member/{topic}", self._ear(robot), 9)
        self._ask = self.create_client(AskTeam, f"/{ROBOTS[0]}/team_member/ask")
        self._switches = [
            self.create_client(ChangeState, f"/{robot}/team_member/change_state")
            for robot in ROBOTS
        ]

    def activate(self) -> None:
        self._script = self._play()
        self.create_timer(0.1, self._step)

    def _ear(self, robot: str) -> Callable[[Any], None]:
        return lambda message: self._heard[robot].append(message)

    def _step(self) -> None:
        now_ns = self.now_ns()
        for arbiter, blocked in zip(self._arbiters, self._scene.blocked, strict=True):
            decision = Decision(status=Decision.ABSTAINED, labels=list(story.LABELS))
            if blocked is not None:
                decision.status, decision.label = Decision.DECIDED, story.LABELS[blocked > 0.5]
                decision.probabilities = [1 - blocked, blocked]
            decision.header.stamp = to_time(now_ns)
            decision.valid_until = to_time(now_ns + VALID_NS)
            arbiter.publish(decision)
        next(self._script, None)

    def _play(self) -> Iterator[None]:
        """Each `yield` lets the node spin for a moment."""
        yield from self._wait(self._is_connected, "robot1 to robot4; are their members running?")
        for scene in story.SCENES:
            self._scene = scene
            if scene.off is not None:
                off = ChangeState.Request(
                    transition=Transition(id=Transition.TRANSITION_DEACTIVATE)
                )
                yield from self._wait(self._switches[scene.off].call_async(off).done, "the switch")
            yield from self._pause()
            answer = self._ask.call_async(AskTeam.Request(key=story.KEY, deadline_ms=10_000.0))
            yield from self._wait(answer.done, "an answer")
            yield from self._pause()
            self.get_logger().info("\n".join([scene.opening(), *self._tell(scene)]))
        self.get_logger().info("That is the demo. Three members still run; Ctrl-C ends them.")
        self.request_stop()

    def _tell(self, scene: story.Scene) -> Iterator[str]:
        for number, robot in enumerate(ROBOTS):
            heard, self._heard[robot] = self._heard[robot], []
            if number == scene.liar:
                continue
            for said in sorted(heard, key=lambda message: isinstance(message, TeamWitness)):
                if isinstance(said, TeamDecision):
                    yield story.decision_line(robot, said.status, said.label, tuple(said.scores))
                elif said.report.member != robot:
                    yield story.witness_line(robot, said.report.member, said.report.label)

    def _is_connected(self) -> bool:
        listening = all(arbiter.get_subscription_count() for arbiter in self._arbiters)
        return listening and all(c.service_is_ready() for c in (self._ask, *self._switches))

    def _pause(self) -> Iterator[None]:
        end = time.monotonic() + SETTLE_S
        while time.monotonic() < end:
            yield

    def _wait(self, condition: Callable[[], bool], what: str) -> Iterator[None]:
        end = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > end:
                raise InputError(f"waited {PATIENCE_S} s for {what}")
            yield


def create_node() -> TeamDemo:
    return TeamDemo()
