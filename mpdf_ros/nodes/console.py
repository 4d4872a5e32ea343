"""The person's end of the operator link."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.node import Node

from mpdf_msgs.msg import OperatorRequest, SubjectOperatorRequest
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.discovery import check_name
from mpdf_ros.nodes.operator import BY_SUBJECT, PLAIN
from mpdf_ros.nodes.qos import LATCHED
from mpdf_ros.nodes.stamps import to_ns

STEP_S = 0.2
"""Python sees Ctrl-C only between two waits."""


class Console:
    def __init__(self, node: Node, arbiter: str, patience_s: float) -> None:
        check_name(node, "--arbiter", arbiter)
        self._node, self._arbiter, self._patience_s = node, arbiter, patience_s
        self._requests: list[SubjectOperatorRequest] = []
        ways = {
            node.create_client(way[2], f"{arbiter}/{way[3]}"): way for way in (PLAIN, BY_SUBJECT)
        }
        end_s = time.monotonic() + patience_s
        while not (ready := [client for client in ways if client.wait_for_service(STEP_S / 2)]):
            if time.monotonic() > end_s:
                raise InputError(
                    f"{arbiter} takes no answers; check that it runs, with "
                    "'node.operator.enabled: true', and that --arbiter is its node's name"
                )
        self._client = ready[0]
        kind, topic, _, _ = ways[self._client]
        node.create_subscription(kind, f"{arbiter}/{topic}", self._hear, LATCHED)

    def next_request(self) -> SubjectOperatorRequest:
        """Its subject is empty if the arbiter has only one."""
        while not self._requests:
            rclpy.spin_once(self._node, timeout_sec=STEP_S)
        return self._requests.pop()

    def answer(
        self, label: str, hold_s: float, subject: str = "", request: OperatorRequest | None = None
    ) -> str:
        """Returns the arbiter's words. With no request, the subject's newest is answered."""
        answer = self._client.srv_type.Request(label=label, hold_s=float(hold_s))
        if subject and not hasattr(answer, "subject"):
            raise InputError(f"--subject: {self._arbiter} has no subjects")
        if subject:
            answer.subject = subject
        if request is not None:
            answer.stamp = request.decision.header.stamp
        call = self._client.call_async(answer)
        rclpy.spin_until_future_complete(self._node, call, timeout_sec=self._patience_s)
        if not call.done():
            raise InputError(f"{self._arbiter} did not reply")
        if not call.result().success:
            raise InputError(call.result().message)
        return str(call.result().message)

    def _hear(self, asked: OperatorRequest | SubjectOperatorRequest) -> None:
        is_plain = isinstance(asked, OperatorRequest)
        self._requests = [SubjectOperatorRequest(request=asked) if is_plain else asked]


@contextmanager
def open_console(arbiter: str, patience_s: float) -> Iterator[Console]:
    node = rclpy.create_node(f"mpdf_operator_{os.getpid()}")
    try:
        yield Console(node, arbiter, patience_s)
    finally:
        node.destroy_node()


def describe(asked: SubjectOperatorRequest) -> str:
    request, decision = asked.request, asked.request.decision
    abstained = f"abstained on {asked.subject}" if asked.subject else "abstained"
    open_s = (to_ns(request.expires) - to_ns(decision.decided_at)) / 1e9
    lines = [
        f"The arbiter {abstained} at {to_ns(decision.decided_at) / 1e9:.1f} ({decision.reason}).",
        *(
            f"  {source} says {said.class_id} ({said.score:.2f})"
            for source, said in zip(decision.heard, request.evidence, strict=False)
        ),
        f"Meanwhile it acts on {decision.label or 'nothing'}. It takes an answer for {open_s:g} s.",
    ]
    return "\n".join(lines)
