"""Statuses on `/diagnostics`, for any of our nodes."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Statuses:
    """Each is named `NODE: SUBJECT`."""

    def __init__(self, node: Node) -> None:
        self.node_name = node.get_fully_qualified_name().lstrip("/")
        self._clock = node.get_clock()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def make(
        self, subject: str, level: bytes, message: str, hardware: str, values: Mapping[str, object]
    ) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=level,
            name=f"{self.node_name}: {subject}",
            message=message or "ok",
            hardware_id=hardware,
            values=[KeyValue(key=key, value=_text(value)) for key, value in values.items()],
        )

    def publish(self, *statuses: DiagnosticStatus) -> None:
        header = Header(stamp=self._clock.now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=statuses))


def _text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
