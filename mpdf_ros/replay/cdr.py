"""Decoding CDR, the bytes of a ROS 2 message: by rosbags, or by a twin that is much faster."""

import dataclasses
import functools
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from mpdf_ros.twins import compiled

MESSAGE, STRING, NUMBER, NUMBERS, LIST = range(5)
"""What a step of a plan reads."""
COUNTED = -1
"""In place of the length of an array that starts with it."""

_NUMPY_NAMES = {"byte": "int8", "char": "uint8"}


class CdrLayout:
    def __init__(self, store: Typestore, type_name: str) -> None:
        self._store = store
        self._type_name = type_name

    @compiled
    def decode(self, data: bytes) -> Any:
        """Raises `SerdeError` or `ValueError` if the bytes do not fit."""
        return self._store.deserialize_cdr(data, self._type_name)

    @functools.cached_property
    def plan(self) -> tuple[Any, ...]:
        """The type as nested steps, for the twin to follow."""
        return self._step((Nodetype.NAME, self._type_name))

    def _step(self, description: Any) -> tuple[Any, ...]:
        kind, detail = description
        if kind == Nodetype.NAME:
            made: Any = self._store.types[detail]
            steps = [self._step(inner) for _, inner in self._store.fielddefs[detail][1]]
            names = [field.name for field in dataclasses.fields(made)]  # then come its constants
            return MESSAGE, made, tuple(zip(names, steps, strict=False))
        if kind == Nodetype.BASE:
            name = _NUMPY_NAMES.get(detail[0], detail[0])
            return (STRING,) if name == "string" else (NUMBER, np.dtype(name).num)
        element = self._step(detail[0])
        length = detail[1] if kind == Nodetype.ARRAY else COUNTED
        return (NUMBERS, element[1], length) if element[0] == NUMBER else (LIST, element, length)
