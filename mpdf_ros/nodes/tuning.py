"""The settings that `ros2 param set` can change while the arbiter runs."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from mpdf_ros.config import with_changes
from mpdf_ros.core.events import TUNABLE, Retune
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.driver import Driver

UNSET = ""
"""A ROS parameter cannot be null."""


class Tuning:
    def __init__(self, node: Node, driver: Driver) -> None:
        self._node, self._driver = node, driver
        self._given = {k: node.get_parameter(k).value for k in TUNABLE if node.has_parameter(k)}
        self._declare({key: attrgetter(key)(driver.core.config) for key in TUNABLE})
        self._callback: Callable[[list[Any]], SetParametersResult] = self._set
        node.add_on_set_parameters_callback(self._callback)

    def follow(self, driver: Driver) -> None:
        """Another config has taken over: show its values."""
        before, self._driver = self._driver.core.config, driver
        values = {key: attrgetter(key)(driver.core.config) for key in TUNABLE}
        if changed := [key for key in TUNABLE if values[key] != attrgetter(key)(before)]:
            self._node.remove_on_set_parameters_callback(self._callback)  # the core has them
            self._node.set_parameters_atomically(
                [Parameter(k, value=UNSET if values[k] is None else values[k]) for k in changed]
            )
            self._node.add_on_set_parameters_callback(self._callback)

    def close(self) -> None:
        """Leave only the parameters that the node was given, so the file counts again."""
        self._node.remove_on_set_parameters_callback(self._callback)
        self._declare(self._given)

    def _declare(self, values: dict[str, Any]) -> None:
        for key in filter(self._node.has_parameter, TUNABLE):
            self._node.undeclare_parameter(key)
        for key, value in values.items():
            descriptor = ParameterDescriptor(dynamic_typing=True)  # so that 1 passes for 1.0
            self._node.declare_parameter(key, UNSET if value is None else value, descriptor, True)

    def _set(self, parameters: list[Any]) -> SetParametersResult:
        try:
            changes = self._changes(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if changes:
            self._driver.feed(Retune(changes))
        return SetParametersResult(successful=True)

    def _changes(self, parameters: list[Any]) -> dict[str, Any]:
        changes = {}
        for parameter in parameters:
            key, value = parameter.name, parameter.value
            if key in TUNABLE:
                changes[key] = None if value == UNSET else value
            elif value != self._node.get_parameter_or(key).value:
                raise InputError(
                    f"{key} is fixed once configured; only {', '.join(TUNABLE)} change"
                )
        if "deliberation.cost_budget" in changes:  # the other limit stays what it is shown to be
            shown = self._driver.core.config.deliberation.refine_budget
            changes.setdefault("deliberation.refine_budget", shown)
        changed = with_changes(self._driver.core.config, changes)
        if not self._driver.now_ns():
            raise InputError("use_sim_time is set, and nothing has come on /clock")
        return {key: attrgetter(key)(changed) for key in changes}
