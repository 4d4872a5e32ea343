"""From the bytes of a message to its fields, by a plan of nested steps."""

import functools
import struct
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from mpdf_ros.kernels import kernel

MESSAGE, STRING, WIDE_STRING, NUMBER, NUMBERS, LIST = range(6)
"""What a step reads. It is a tuple of this, and the arguments of that method of `_Readers`."""
COUNTED = -1
"""In place of the length of an array that starts with it."""
MISFIT = "the bytes do not fit"

Step = tuple[Any, ...]
Read = Callable[[bytes, int], tuple[Any, int]]
"""The value at an offset, and the offset after it."""


@kernel
def decode(plan: Step, body: bytes, little_endian: bool, widest: int) -> tuple[Any, int]:
    """The message, and how many bytes follow it. No field is aligned to more than `widest`."""
    try:
        message, end = _reader(plan, little_endian, widest)(body, 0)
    except struct.error:
        raise ValueError(MISFIT) from None
    return message, len(body) - end


@functools.lru_cache(maxsize=256)
def _reader(plan: Step, little_endian: bool, widest: int) -> Read:
    return _Readers("<" if little_endian else ">", widest).of(plan)


class _Readers:
    """Makes a plan into nested functions, for one byte order and alignment."""

    def __init__(self, order: Literal["<", ">"], widest: int) -> None:
        self._order, self._widest = order, widest
        self._length = self._number(ord("I"))
        self._units = self._numbers(np.dtype(np.uint32), COUNTED)

    def of(self, step: Step) -> Read:
        kind, *details = step
        makers: dict[int, Callable[..., Read]] = {
            MESSAGE: self._message,
            STRING: lambda: self._string,
            WIDE_STRING: lambda: self._wide_string,
            NUMBER: self._number,
            NUMBERS: self._numbers,
            LIST: self._list,
        }
        return makers[kind](*details)

    def _message(self, made: Any, fields: tuple[tuple[str, Step], ...]) -> Read:
        readers = [self.of(step) for _, step in fields]

        def read(data: bytes, at: int) -> tuple[Any, int]:
            values = []
            for read_field in readers:
                value, at = read_field(data, at)
                values.append(value)
            return made(*values), at

        return read

    def _string(self, data: bytes, at: int) -> tuple[str, int]:
        """Up to its first zero, if it has one."""
        length, at = self._count(data, at, COUNTED)
        return data[at : at + length].partition(b"\0")[0].decode("utf-8", "replace"), at + length

    def _wide_string(self, data: bytes, at: int) -> tuple[str, int]:
        """UTF-16, with each unit sent as a uint32."""
        units, at = self._units(data, at)
        if (units > 0xFFFF).any():
            raise ValueError(MISFIT)
        return units.astype("<u2").tobytes().decode("utf-16-le", "replace"), at

    def _number(self, code: int) -> Read:
        layout = struct.Struct(self._order + chr(code))
        unpack, width, mask = layout.unpack_from, layout.size, min(layout.size, self._widest) - 1

        def read(data: bytes, at: int) -> tuple[Any, int]:
            at += -at & mask
            return unpack(data, at)[0], at + width

        return read

    def _numbers(self, native: "np.dtype[Any]", fixed: int) -> Read:
        sent, mask = native.newbyteorder(self._order), min(native.itemsize, self._widest) - 1

        def read(data: bytes, at: int) -> tuple[Any, int]:
            length, at = self._count(data, at, fixed)
            at += -at & mask if length else 0
            array = np.frombuffer(data, sent, length, at)
            return array.astype(native, copy=False), at + array.nbytes

        return read

    def _list(self, element: Step, fixed: int, spare: int) -> Read:
        read_element = self.of(element)

        def read(data: bytes, at: int) -> tuple[Any, int]:
            length, at = self._count(data, at, fixed, spare)
            values = [None] * length
            for place in range(length):
                values[place], at = read_element(data, at)
            return values, at

        return read

    def _count(self, data: bytes, at: int, length: int, spare: int = 0) -> tuple[int, int]:
        """The length of an array. A damaged one must not become a huge allocation."""
        if length == COUNTED:
            length, at = self._length(data, at)
        if not 0 <= length <= len(data) - at + spare:
            raise ValueError(MISFIT)
        return length, at
