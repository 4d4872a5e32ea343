"""Messages of any type from the nested dicts and lists of `objects.outputs`."""

import functools
import re
from collections.abc import Collection, Iterator
from typing import Any

from builtin_interfaces.msg import Time

from mpdf_ros.nodes.discovery import import_type
from mpdf_ros.nodes.stamps import to_time

Field = tuple[type, str]

_DECLARED = {
    str: "string",
    bool: "boolean",
    float: "float|double",
    int: r"u?int\d+|builtin_interfaces/Time",
    dict: r"\w+/\w+",
    list: r"sequence<\w+/\w+>",
}


def to_message(kind: Any, fields: Any, left_out: Collection[Field] = ()) -> Any:
    if kind is Time:
        return to_time(fields)
    parts, values = _parts(kind), {}
    for name, value in fields.items():
        if (kind, name) in left_out:
            continue
        if name not in parts:
            values[name] = value
        elif isinstance(value, list):
            values[name] = [to_message(parts[name], item, left_out) for item in value]
        else:
            values[name] = to_message(parts[name], value, left_out)
    return kind(**values)


def unfit(kind: Any, fields: dict[str, Any]) -> Iterator[Field]:
    """The fields that the type lacks or declares otherwise. rclpy would abort on publishing one."""
    declared = kind.get_fields_and_field_types()
    for name, value in fields.items():
        if not re.fullmatch(_DECLARED[type(value)], declared.get(name, "")):
            yield kind, name
        elif isinstance(value, dict | list):
            yield from unfit(_parts(kind)[name], value[0] if isinstance(value, list) else value)


@functools.cache
def _parts(kind: Any) -> dict[str, Any]:
    """The class of each field that holds a message, or a sequence of them."""
    found = (
        (n, re.search(r"(\w+)/(\w+)", t)) for n, t in kind.get_fields_and_field_types().items()
    )
    return {name: import_type(f"{part[1]}/msg/{part[2]}") for name, part in found if part}
