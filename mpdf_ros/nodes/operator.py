"""Puts abstentions to a person, seldom, and takes their answers while they are still of use."""

from rclpy.node import Node

from mpdf_msgs.msg import Decision, Hypothesis, OperatorRequest
from mpdf_msgs.srv import AnswerOperator
from mpdf_ros.config.section import check_label, nanoseconds
from mpdf_ros.core.events import NewSubject, OperatorAnswer
from mpdf_ros.core.record import Record
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.decisions import fill
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.qos import LATCHED
from mpdf_ros.nodes.stamps import to_ns, to_time

MOST_OPEN = 100


class Operator:
    def __init__(self, node: Node, driver: Driver) -> None:
        self._driver, self._config = driver, driver.core.config
        self._settings = self._config.node.operator
        self._publisher = node.create_publisher(OperatorRequest, "~/operator_request", LATCHED)
        self._open: dict[int, int] = {}
        """When each unanswered request was made, by the stamp of its decision."""
        self._asked_ns: int | None = None
        self._has_heard = False
        driver.on(Record, self._consider)
        driver.on(NewSubject, lambda _: self._open.clear())
        node.create_service(AnswerOperator, "~/answer", self._answer)

    def _consider(self, record: Record) -> None:
        decision, now_ns = record.decision, record.decision.decided_ns
        self._has_heard |= bool(decision.heard)  # the silence at start-up is no question
        if decision.status != "abstained" or not self._has_heard:
            return
        gap_ns = nanoseconds(self._settings.min_gap_ms)
        if self._asked_ns is not None and 0 <= now_ns - self._asked_ns < gap_ns:
            return
        self._asked_ns = self._open[decision.stamp_ns] = now_ns
        if len(self._open) > MOST_OPEN:
            del self._open[next(iter(self._open))]
        self._publisher.publish(
            OperatorRequest(
                decision=fill(Decision(labels=self._config.labels), decision),
                expires=to_time(now_ns + nanoseconds(self._settings.expires_ms)),
                evidence=[self._said(record, source) for source in decision.heard],
            )
        )

    def _said(self, record: Record, source: str) -> Hypothesis:
        first = list(self._config.sources).index(source)
        refined = first + len(self._config.sources)
        channel = refined if record.case.heard[refined] else first
        label = self._config.labels[record.case.opinions[channel].argmax()]
        return Hypothesis(class_id=label, score=float(record.worth[channel]))

    def _answer(self, request: AnswerOperator.Request, _: object) -> AnswerOperator.Response:
        try:
            check_label(request.label, self._config.labels)
            hold_ms = self._hold_ms(request.hold_s)
            stamp_ns = self._close_request(to_ns(request.stamp))
        except InputError as error:
            return AnswerOperator.Response(message=str(error))
        self._driver.feed(OperatorAnswer(stamp_ns, request.label, nanoseconds(hold_ms)))
        message = f"{request.label} applies for {hold_ms / 1000:g} s, but never against a veto"
        return AnswerOperator.Response(success=True, message=message)

    def _hold_ms(self, hold_s: float) -> float:
        if not 0 <= hold_s * 1000 <= self._settings.max_hold_ms:
            raise InputError(
                f"an answer may apply for up to {self._settings.max_hold_ms / 1000:g} s"
            )
        return hold_s * 1000 or self._settings.hold_ms

    def _close_request(self, stamp_ns: int) -> int:
        stamp_ns = stamp_ns or next(reversed(self._open), 0)
        if (asked_ns := self._open.pop(stamp_ns, None)) is None:
            raise InputError("no such request is open; it may have been answered already")
        if not 0 <= self._driver.now_ns() - asked_ns <= nanoseconds(self._settings.expires_ms):
            raise InputError("that request has expired")
        return stamp_ns
