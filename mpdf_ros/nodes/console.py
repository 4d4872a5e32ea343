"""The person's end of the operator link."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.node import Node

from mpdf_msgs.msg import OperatorRequest
from mpdf_msgs.srv import AnswerOperator
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.discovery import check_name
from mpdf_ros.nodes.qos import LATCHED
from mpdf_ros.nodes.stamps import to_ns

STEP_S = 0.2
"""Python sees Ctrl-C only between two waits."""


class Console:
    def __init__(self, node: Node, arbiter: str, patience_s: float) -> None:
        check_name(node, "--arbiter", arbiter)
        self._node, self._arbiter, self._patience_s = node, arbiter, patience_s
        self._requests: list[OperatorRequest] = []
        node.create_subscription(
            OperatorRequest, f"{arbiter}/operator_request", self._hear, LATCHED
        )
        self._client = node.create_client(AnswerOperator, f"{arbiter}/answer")
        end_s = time.monotonic() + patience_s
        while not self._client.wait_for_service(STEP_S):
            if time.monotonic() > end_s:
                raise InputError(
                    f"{arbiter} takes no answers; check that it runs, with "
                    "'node.operator.enabled: true', and that --arbiter is its node's name"
                )

    def next_request(self) -> OperatorRequest:
        while not self._requests:
            rclpy.spin_once(self._node, timeout_sec=STEP_S)
        return self._requests.pop()

    def answer(self, label: str, hold_s: float, request: OperatorRequest | None = None) -> str:
        """Returns the arbiter's words. With no request, the newest is answered."""
        answer = AnswerOperator.Request(label=label, hold_s=float(hold_s))
        if request is not None:
            answer.stamp = request.decision.header.stamp
        call = self._client.call_async(answer)
        rclpy.spin_until_future_complete(self._node, call, timeout_sec=self._patience_s)
        if not call.done():
            raise InputError(f"{self._arbiter} did not reply")
        if not call.result().success:
            raise InputError(call.result().message)
        return str(call.result().message)

    def _hear(self, request: OperatorRequest) -> None:
        self._requests = [request]


@contextmanager
def open_console(arbiter: str, patience_s: float) -> Iterator[Console]:
    node = rclpy.create_node(f"mpdf_operator_{os.getpid()}")
    try:
        yield Console(node, arbiter, patience_s)
    finally:
        node.destroy_node()


def describe(request: OperatorRequest) -> str:
    decision = request.decision
    open_s = (to_ns(request.expires) - to_ns(decision.decided_at)) / 1e9
    lines = [
        f"The arbiter abstained at {to_ns(decision.decided_at) / 1e9:.1f} ({decision.reason}).",
        *(
            f"  {source} says {said.class_id} ({said.score:.2f})"
            for source, said in zip(decision.heard, request.evidence, strict=False)
        ),
        f"Meanwhile it acts on {decision.label or 'nothing'}. It takes an answer for {open_s:g} s.",
    ]
    return "\n".join(lines)
