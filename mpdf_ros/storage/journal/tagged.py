"""The checkpoints of a journal of version 1: Python's objects as lists that start with a tag.

`["again", n]` names an earlier one, by the order in which they were met.
"""

from typing import Any

import numpy as np

from mpdf_ros.storage.journal import frames


class Untagged:
    """Their plain values. No class is looked up, and an object becomes a dict of its fields."""

    def __init__(self, stored: Any) -> None:
        self._met: list[Any] = [None]
        self.objects: dict[str, dict[str, Any]] = {}
        """The last of each class, by the name of that."""
        self.value = self._load(stored)

    def _load(self, stored: Any) -> Any:
        if not isinstance(stored, list):
            return stored
        if stored[0] == "again":
            return self._met[stored[1]]
        number = len(self._met)
        self._met.append(None)
        self._met[number] = self._made(stored)
        return self._met[number]

    def _made(self, stored: list[Any]) -> Any:
        match stored:
            case ["object", name, fields]:
                self.objects[name] = {field: self._load(value) for field, value in fields.items()}
                return self.objects[name]
            case ["dict" | "OrderedDict" | "Counter", *items]:
                pairs = [(self._load(key), self._load(value)) for key, value in items]
                return {key: value for key, value in pairs if isinstance(key, str)}
            case ["array", dtype, shape, order, content]:
                return frames.array_of(dtype, shape, content, order)
            case ["view", _, shape, strides, offset, base]:
                whole = self._load(base)
                return np.ndarray(shape, whole.dtype, whole, offset, strides)
        return tuple(map(self._load, stored[1:]))
