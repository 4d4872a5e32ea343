"""Publishes decisions: in full on `~/decision`, and the label alone on `~/label`.

Those on a named subject go to `~/subject_decision` instead, so no brake takes one for the whole.
"""

import uuid
from array import array

from rclpy.node import Node
from std_msgs.msg import String

from mpdf_msgs import msg
from mpdf_ros.config import Config
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.subject import MOST_SUBJECTS
from mpdf_ros.nodes.stamps import set_time

DEPTH = 100


def fill(message: msg.Decision, decision: Decision) -> msg.Decision:
    """All but the labels. rclpy aborts on a numpy scalar, or an `int` in a float field."""
    set_time(message.header.stamp, decision.stamp_ns)
    set_time(message.decided_at, decision.decided_ns)
    set_time(message.valid_until, decision.valid_until_ns)
    message.status, message.reason = decision.status, decision.reason
    message.label, message.leading = decision.label or "", decision.leading or ""
    message.confidence, message.verified = float(decision.confidence), bool(decision.verified)
    message.probabilities = array("d", decision.probabilities)
    message.heard, message.refined = decision.heard, decision.refined
    message.conceded, message.rounds = decision.conceded, int(decision.rounds)
    return message


class DecisionPublisher:
    """It fills one message again and again, which takes half the time of making each."""

    def __init__(self, node: Node, config: Config) -> None:
        self._message = msg.Decision(labels=config.labels)
        # Before Kilted, rclpy cannot tell the brake which of two publishers sent a message.
        self._message.header.frame_id = f"{node.get_name()}_{uuid.uuid4().hex[:8]}"
        self._decisions = node.create_publisher(msg.Decision, "~/decision", DEPTH)
        self._label = node.create_publisher(String, "~/label", DEPTH)
        self._node, self._subjects = node, None
        self.relabel(config)

    def relabel(self, config: Config) -> None:
        self._message.labels = config.labels
        if not self._subjects and config.has_subjects:
            topic, depth = "~/subject_decision", 4 * MOST_SUBJECTS
            self._subjects = self._node.create_publisher(msg.SubjectDecision, topic, depth)

    def publish(self, decision: Decision) -> None:
        if not (decision.subject and self._subjects):
            self._decisions.publish(fill(self._message, decision))
            self._label.publish(String(data=self._message.label))
        elif self._subjects.get_subscription_count():  # a hundred lights take a while
            message = fill(self._message, decision)
            self._subjects.publish(msg.SubjectDecision(subject=decision.subject, decision=message))

    def withdraw(self, config: Config, now_ns: int) -> None:
        """The last word: the fallback, already expired, so that nobody holds the last answer."""
        last_word = Decision(
            stamp_ns=now_ns,
            decided_ns=now_ns,
            valid_until_ns=now_ns,
            status="abstained",
            reason="inactive: the arbiter has stopped",
            label=config.fallback,
            leading=None,
            confidence=0.0,
            verified=False,
            probabilities=(1 / len(config.labels),) * len(config.labels),
            heard=(),
            refined=(),
            conceded=(),
            rounds=0,
        )
        self.publish(last_word)
