"""Decoding the bytes of a message as rclpy does. rosbags refuses some that a robot would act on.

ROS 2 writes CDR: a header of four bytes, then the fields, each aligned to its width. ROS 1 writes
the same fields in little-endian, with no header and no alignment.
"""

import dataclasses
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from mpdf_ros.kernels import cdr

EMPTY_ELEMENTS = 256
"""A list may be this much longer than its bytes, as a ROS 1 type without fields takes none."""

_ENCODINGS = {
    bytes([0, kind]): (bool(kind % 2), 8 if kind < 4 else 4)
    for kind in (0, 1, 2, 3, 6, 7, 8, 9, 10, 11)
}
"""Whether it is little-endian, and the widest alignment, by the header. From 6 on it is XCDR2."""
_STRINGS = {"string": cdr.STRING, "wstring": cdr.WIDE_STRING}
_PLACEHOLDER = "structure_needs_at_least_one_member"
"""The one byte that ROS 2 sends for a type without fields."""
_STRUCT_CODES = {np.dtype(code): ord(code) for code in "?bBhHiIqQfd"}


class CdrLayout:
    def __init__(self, store: Typestore, type_name: str, ros1: bool = False) -> None:
        self._store, self._ros1 = store, ros1
        self._plan = self._step((Nodetype.NAME, type_name))

    def decode(self, data: bytes) -> tuple[Any, int]:
        """The message, and how many bytes follow it. Raises `ValueError` if they do not fit."""
        if self._ros1:
            return cdr.decode(self._plan, data, True, 1)
        if len(data) < 4 or (encoding := _ENCODINGS.get(data[:2])) is None:
            raise ValueError(cdr.MISFIT)
        return cdr.decode(self._plan, data[4:], *encoding)

    def _step(self, description: Any) -> cdr.Step:
        kind, detail = description
        if kind == Nodetype.NAME:
            made: Any = self._store.types[detail]
            steps = [self._step(inner) for _, inner in self._store.fielddefs[detail][1]]
            names = [field.name for field in dataclasses.fields(made)]  # then come its constants
            empty = self._ros1 and names[0] == _PLACEHOLDER
            return cdr.MESSAGE, made, () if empty else tuple(zip(names, steps, strict=False))
        if kind == Nodetype.BASE:
            name = detail[0]
            if name in _STRINGS:
                return (_STRINGS[name],)
            aliases = {"byte": "int8" if self._ros1 else "uint8", "char": "uint8"}
            return cdr.NUMBER, _STRUCT_CODES[np.dtype(aliases.get(name, name))]
        element = self._step(detail[0])
        length = detail[1] if kind == Nodetype.ARRAY else cdr.COUNTED
        if element[0] == cdr.NUMBER:
            return cdr.NUMBERS, np.dtype(chr(element[1])), length
        return cdr.LIST, element, length, EMPTY_ELEMENTS
