"""The services that teach the arbiter and make it forget."""

from rclpy.node import Node
from std_srvs.srv import Trigger

from mpdf_msgs.srv import GiveOutcome
from mpdf_ros.config.section import check_label
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Outcome, Reset
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.stamps import to_ns


class OutcomeServices:
    def __init__(self, node: Node, driver: Driver) -> None:
        self._driver = driver
        self._latest_ns: int | None = None
        self._graded = 0
        driver.on(Decision, self._note)
        driver.on(Graded, self._count)
        node.create_service(GiveOutcome, "~/give_outcome", self._give)
        node.create_service(Trigger, "~/reset", self._reset)

    def _note(self, decision: Decision) -> None:
        if decision.heard:
            self._latest_ns = decision.stamp_ns

    def _count(self, _: Graded) -> None:
        self._graded += 1

    def _give(self, request: GiveOutcome.Request, _: object) -> GiveOutcome.Response:
        before = self._graded
        try:
            self._driver.feed(self._outcome(request))
        except InputError as error:
            return GiveOutcome.Response(message=str(error))
        return GiveOutcome.Response(success=True, message=f"graded: {self._graded - before}")

    def _outcome(self, request: GiveOutcome.Request) -> Outcome:
        for label in request.labels:
            check_label(label, self._driver.core.config.labels)
        start_ns, end_ns = to_ns(request.stamp) or self._latest_ns, to_ns(request.end) or None
        if start_ns is None:
            raise InputError("nothing has been decided yet")
        if end_ns is not None and end_ns < start_ns:
            raise InputError("'end' is before 'stamp'")
        return Outcome(start_ns, tuple(request.labels), end_ns, origin="service")

    def _reset(self, *_: object) -> Trigger.Response:
        if not self._driver.now_ns():
            return Trigger.Response(message="use_sim_time is set, and nothing has come on /clock")
        self._driver.feed(Reset())
        return Trigger.Response(success=True, message="all that was learned is forgotten")
