"""Puts abstentions to a person, seldom, and takes their answers while they are still of use."""

from typing import Any

from rclpy.node import Node

from mpdf_msgs.msg import Decision, Hypothesis, OperatorRequest, SubjectOperatorRequest
from mpdf_msgs.srv import AnswerOperator, AnswerSubject
from mpdf_ros.config.section import check_label, nanoseconds
from mpdf_ros.core.events import NewSubject, OperatorAnswer
from mpdf_ros.core.guard import SILENCE
from mpdf_ros.core.record import Record
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.decisions import fill
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.qos import LATCHED
from mpdf_ros.nodes.stamps import to_ns, to_time

MOST_OPEN = 100
PLAIN = OperatorRequest, "operator_request", AnswerOperator, "answer"
BY_SUBJECT = SubjectOperatorRequest, "subject_operator_request", AnswerSubject, "answer_subject"
"""The type and the name of the requests' topic, and of the service."""


class Operator:
    def __init__(self, node: Node, driver: Driver) -> None:
        self._driver, self._config = driver, driver.core.config
        self._settings, self._by_subject = self._config.node.operator, self._config.has_subjects
        request, topic, answer, service = BY_SUBJECT if self._by_subject else PLAIN
        self._publisher = node.create_publisher(request, f"~/{topic}", LATCHED)
        self._open: dict[tuple[str, int], int] = {}
        """When each unanswered request was made, by the subject and stamp of its decision."""
        self._asked_ns: int | None = None
        self._has_heard = False
        driver.on(Record, self._consider)
        driver.on(NewSubject, lambda _: self._open.clear())
        node.create_service(answer, f"~/{service}", self._answer)

    def _consider(self, record: Record) -> None:
        decision, now_ns = record.decision, record.decision.decided_ns
        self._has_heard |= bool(decision.heard)  # the silence at start-up is no question
        if decision.status != "abstained" or not self._has_heard:
            return
        gap_ns = nanoseconds(self._settings.min_gap_ms)
        if self._asked_ns is not None and 0 <= now_ns - self._asked_ns < gap_ns:
            return
        # One that is out of view is no question, and one that has been asked gives way to others.
        if self._by_subject and (decision.reason == SILENCE or self._waits(decision.subject)):
            return
        self._asked_ns = self._open[decision.subject, decision.stamp_ns] = now_ns
        if len(self._open) > MOST_OPEN:
            del self._open[next(iter(self._open))]
        request = OperatorRequest(
            decision=fill(Decision(labels=self._config.labels), decision),
            expires=to_time(now_ns + nanoseconds(self._settings.expires_ms)),
            evidence=[self._said(record, source) for source in decision.heard],
        )
        if self._by_subject:
            request = SubjectOperatorRequest(subject=decision.subject, request=request)
        self._publisher.publish(request)

    def _waits(self, subject: str) -> bool:
        return any(
            key == subject and self._is_open(at_ns) for (key, _), at_ns in self._open.items()
        )

    def _is_open(self, asked_ns: int) -> bool:
        return 0 <= self._driver.now_ns() - asked_ns <= nanoseconds(self._settings.expires_ms)

    def _said(self, record: Record, source: str) -> Hypothesis:
        channel = record.channel_of(list(self._config.sources).index(source))
        label = self._config.labels[record.case.opinions[channel].argmax()]
        return Hypothesis(class_id=label, score=float(record.worth[channel]))

    def _answer(self, request: Any, response: Any) -> Any:
        subject = request.subject.strip() if self._by_subject else ""
        try:
            check_label(request.label, self._config.labels)
            hold_ms = self._hold_ms(request.hold_s)
            stamp_ns = self._close_request(subject, to_ns(request.stamp))
        except InputError as error:
            response.message = str(error)
            return response
        self._driver.feed(OperatorAnswer(stamp_ns, request.label, nanoseconds(hold_ms), subject))
        applies = f"{request.label} applies{subject and ' to '}{subject} for {hold_ms / 1000:g} s"
        response.success, response.message = True, f"{applies}, but never against a veto"
        return response

    def _hold_ms(self, hold_s: float) -> float:
        if not 0 <= hold_s * 1000 <= self._settings.max_hold_ms:
            raise InputError(
                f"an answer may apply for up to {self._settings.max_hold_ms / 1000:g} s"
            )
        return hold_s * 1000 or self._settings.hold_ms

    def _close_request(self, subject: str, stamp_ns: int) -> int:
        if self._by_subject and not subject:
            raise InputError("this arbiter has many subjects; name the one that the answer is for")
        stamp_ns = stamp_ns or next((at for key, at in reversed(self._open) if key == subject), 0)
        if (asked_ns := self._open.pop((subject, stamp_ns), None)) is None:
            raise InputError("no such request is open; it may have been answered already")
        if not self._is_open(asked_ns):
            raise InputError("that request has expired")
        return stamp_ns
