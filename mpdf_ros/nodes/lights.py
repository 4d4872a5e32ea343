"""Publishes every traffic light on `~/lights`, as Autoware's planner reads them."""

from typing import Any

from mpdf_ros.config.lights import LIST
from mpdf_ros.core.effects import Lights, Shown
from mpdf_ros.errors import located
from mpdf_ros.lights.lamps import FALLBACK
from mpdf_ros.lights.outputs import TYPE, group, has_id
from mpdf_ros.nodes.discovery import import_type
from mpdf_ros.nodes.object_messages import to_message
from mpdf_ros.nodes.stamps import to_time
from mpdf_ros.nodes.wiring import Wiring

DEPTH = 10


def light_types() -> tuple[Any, Any]:
    """That of the array, and that of one light."""
    with located("lights"):
        return import_type(TYPE), import_type(TYPE.removesuffix("Array"))


class LightOutputs:
    def __init__(self, node: Wiring) -> None:
        self._node = node
        self._array, self._group = light_types()
        self._predicts = "predictions" in self._group.get_fields_and_field_types()
        self._publisher = node.create_publisher(self._array, "~/lights", DEPTH)
        self._groups: dict[Shown, Any] = {}
        """Those of the last message. To make them takes most of the time."""

    def publish(self, lights: Lights) -> None:
        if self._node.active:
            self._send(lights.stamp_ns, lights.shown)

    def withdraw(self, now_ns: int) -> None:
        """Or the planner would act on the last green until its own timeout."""
        self._send(now_ns, tuple(Shown(s.subject, FALLBACK, 0.0, ()) for s in self._groups))

    def _send(self, stamp_ns: int, lights: tuple[Shown, ...]) -> None:
        self._groups = {
            shown: self._groups.get(shown) or to_message(self._group, group(shown, self._predicts))
            for shown in lights
            if has_id(shown)
        }
        groups = {LIST: list(self._groups.values())}
        self._publisher.publish(self._array(stamp=to_time(stamp_ns), **groups))
