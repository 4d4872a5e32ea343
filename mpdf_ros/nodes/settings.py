"""A node's settings: the file that its `config` parameter names, and then its other parameters."""

import sys
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

from rclpy.node import Node

from mpdf_ros.config.loader import Model, read_parameters, validate
from mpdf_ros.errors import InputError

NOT_SETTINGS = (
    "autostart",
    "config",
    "qos_overrides",
    "start_type_description_service",
    "use_sim_time",
)


def load_settings(node: Node, model: type[Model], path: str, own: Iterable[str]) -> Model:
    name, skipped = node.get_fully_qualified_name(), {*NOT_SETTINGS, *own}
    written, complaints = _read_params_files(name)
    overrides = {
        key: _as_meant(parameter.value, written.get(key))
        for key, parameter in node.get_parameters_by_prefix("").items()
        if key.partition(".")[0] not in skipped
    }
    if path:
        settings = read_parameters(Path(path).expanduser(), name)
        return validate(model, {**settings, **overrides}, path)
    if not overrides:
        advice = f"{name} has no settings; give it a file with `-p config:=FILE`"
        raise InputError(next(iter(complaints), advice))
    return validate(model, overrides, f"the parameters of {name}")


def _read_params_files(node: str) -> tuple[dict[str, Any], list[str]]:
    """What our loader makes of each `--params-file`. rcl is silent if one names another node."""
    written, complaints = {}, []
    for flag, file in pairwise(sys.argv):
        if flag == "--params-file":
            try:
                written.update(read_parameters(Path(file), node))
            except InputError as error:
                complaints.append(str(error))
    return written, complaints


def _as_meant(value: Any, written: Any) -> Any:
    """rcl reads the words `on` and `no` as flags, and gives numbers in an `array.array`."""
    first = value[0] if isinstance(value, list) and value else value
    first_written = written[0] if isinstance(written, list) and written else written
    if isinstance(first, bool) and isinstance(first_written, str):
        return written
    return value.tolist() if hasattr(value, "tolist") else value
