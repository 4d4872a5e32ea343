"""The services that teach the arbiter and make it forget."""

from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from mpdf_msgs.srv import GiveOutcome, GiveSubjectOutcome
from mpdf_ros.config.section import check_label
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Outcome, Reset
from mpdf_ros.core.subject import LONGEST_KEY, MOST_SUBJECTS
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.stamps import to_ns

MOST_KEPT = 16 * MOST_SUBJECTS


class OutcomeServices:
    def __init__(self, node: Node, driver: Driver) -> None:
        self._driver = driver
        self._latest_ns: dict[str, int] = {}
        """By subject, from the least recent."""
        self._graded = 0
        driver.on(Decision, self._note)
        driver.on(Graded, self._count)
        node.create_service(GiveOutcome, "~/give_outcome", self._give)
        if driver.core.config.has_subjects:
            node.create_service(GiveSubjectOutcome, "~/give_subject_outcome", self._give)
        node.create_service(Trigger, "~/reset", self._reset)

    def _note(self, decision: Decision) -> None:
        if decision.heard:
            latest_ns = self._latest_ns
            latest_ns.pop(decision.subject, None)
            latest_ns[decision.subject] = decision.stamp_ns
            if len(latest_ns) > MOST_KEPT:
                del latest_ns[next(iter(latest_ns))]

    def _count(self, _: Graded) -> None:
        self._graded += 1

    def _give(self, request: Any, response: Any) -> Any:
        before = self._graded
        try:
            self._driver.feed(self._outcome(request))
        except InputError as error:
            response.message = str(error)
        else:
            response.success, response.message = True, f"graded: {self._graded - before}"
        return response

    def _outcome(self, request: Any) -> Outcome:
        config, subject = self._driver.core.config, getattr(request, "subject", "").strip()
        for label in request.labels:
            check_label(label, config.labels)
        if config.has_subjects and not subject:
            raise InputError("this arbiter has many subjects; name one, to ~/give_subject_outcome")
        if subject and subject not in self._latest_ns:
            raise InputError(f"nothing has been decided about {subject[:LONGEST_KEY]!r}")
        start_ns = to_ns(request.stamp) or self._latest_ns.get(subject)
        if start_ns is None:
            raise InputError("nothing has been decided yet")
        end_ns = to_ns(request.end) or None
        if end_ns is not None and end_ns < start_ns:
            raise InputError("'end' is before 'stamp'")
        return Outcome(start_ns, tuple(request.labels), end_ns, "service", subject)

    def _reset(self, *_: object) -> Trigger.Response:
        if not self._driver.now_ns():
            return Trigger.Response(message="use_sim_time is set, and nothing has come on /clock")
        self._driver.feed(Reset())
        return Trigger.Response(success=True, message="all that was learned is forgotten")
