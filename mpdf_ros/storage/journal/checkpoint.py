"""A whole arbiter as plain values, and back, with nothing executable in between.

Plain values stand for themselves. Anything else is a list that starts with a tag, and when it is
met again, `["again", n]` names it by the order of first meeting. So what was shared stays shared,
views of an array too. Only classes of the core and the config can be named, and loading calls no
constructor of theirs.
"""

import functools
import hashlib
import importlib
from collections import Counter, OrderedDict, deque
from enum import Enum
from pathlib import Path
from types import MethodType
from typing import Any

import numpy as np
from pydantic import BaseModel

import mpdf_ros
from mpdf_ros import twins
from mpdf_ros.twins import sources

PACKAGES = ("core", "config", "objects")
_PLAIN = (type(None), bool, int, float, str, bytes)
_MAPS = {kind.__name__: kind for kind in (dict, OrderedDict, Counter)}
_COLLECTIONS = {kind.__name__: kind for kind in (list, set, tuple, frozenset)}


@functools.cache
def layout_digest() -> str:
    """Names the code whose objects a checkpoint holds. Other code cannot load them."""
    root = Path(mpdf_ros.__file__).parent
    files = sorted(file for folder in ("core", "objects") for file in (root / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def arithmetic() -> str:
    """Names what does the sums. The compiled core and numpy differ in the last digits."""
    return "numpy" if twins.WHY_NOT else f"compiled ({sources.digest()})"


def dump(root: object, policy: object) -> Any:
    return _Dumper(policy).dump(root)


def load(stored: Any, policy: object) -> Any:
    return _Loader(policy).load(stored)


class _Dumper:
    def __init__(self, policy: object) -> None:
        self._met: dict[int, tuple[int, object]] = {id(policy): (0, policy)}

    def dump(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return value
        if id(value) in self._met:
            return ["again", self._met[id(value)][0]]
        self._met[id(value)] = len(self._met), value  # held, so that its id is not used again
        return self._describe(value)

    def _describe(self, value: Any) -> list[Any]:
        kind = type(value)
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, np.generic):
            return ["scalar", value.dtype.str, value.tobytes()]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, *map(self.dump, value)]
        if kind in _MAPS.values():
            return [kind.__name__, *([self.dump(k), self.dump(v)] for k, v in value.items())]
        if kind is deque:
            return ["deque", value.maxlen, *map(self.dump, value)]
        if kind in (range, slice):
            return [kind.__name__, value.start, value.stop, value.step]
        if kind is MethodType:
            return ["method", self.dump(value.__self__), value.__name__]
        if isinstance(value, Enum):
            return ["enum", _name(kind), value.name]
        if isinstance(value, BaseModel):
            return ["section", _name(kind), value.model_dump(mode="json", exclude_unset=True)]
        if isinstance(value, tuple):
            return ["named", _name(kind), *map(self.dump, value)]
        return ["object", _name(kind), {k: self.dump(v) for k, v in _attributes(value).items()}]

    def _array(self, array: Any) -> list[Any]:
        base = array.base
        if isinstance(base, np.ndarray) and base.flags.forc:
            offset = array.ctypes.data - base.ctypes.data if array.size else 0
            return ["view", array.dtype.str, array.shape, array.strides, offset, self.dump(base)]
        order = "F" if array.flags.fnc else "C"
        return ["array", array.dtype.str, array.shape, order, array.tobytes(order)]


class _Loader:
    def __init__(self, policy: object) -> None:
        self._met: list[Any] = [policy]

    def load(self, stored: Any) -> Any:
        if type(stored) in _PLAIN:
            return stored
        tag, *parts = stored
        if tag == "again":
            return self._met[parts[0]]
        index = len(self._met)
        self._met.append(None)
        if tag == "object":  # made before its attributes, which may lead back to it
            made = self._met[index] = object.__new__(_class(parts[0]))
            for name, value in parts[1].items():
                object.__setattr__(made, name, self.load(value))
        else:
            self._met[index] = self._make(tag, parts)
        return self._met[index]

    def _make(self, tag: str, parts: list[Any]) -> Any:
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](map(self.load, parts))
        if tag in _MAPS:
            return _MAPS[tag]({self.load(key): self.load(value) for key, value in parts})
        form: Any = tag, *parts
        match form:
            case "array", dtype, shape, order, content:
                flat = np.frombuffer(content, _numeric(dtype))
                return flat.reshape(shape, order=order).copy(order)
            case "view", dtype, shape, strides, offset, base:
                return np.ndarray(shape, _numeric(dtype), self.load(base), offset, strides)
            case "scalar", dtype, content:
                return np.frombuffer(content, _numeric(dtype))[0]
            case "deque", longest, *items:
                return deque(map(self.load, items), longest)
            case "range", *bounds:
                return range(*bounds)
            case "slice", *bounds:
                return slice(*bounds)
            case "method", owner, name if not hasattr(BaseModel, name):  # none from a library
                owner = self.load(owner)
                return MethodType(getattr(_class(_name(type(owner))), name), owner)
            case "enum", name, member:
                return _class(name)[member]
            case "section", name, fields:
                return _class(name).model_validate(fields)
            case "named", name, *items:
                return _class(name)._make(map(self.load, items))
        raise ValueError(f"unknown tag {tag!r:.40}")


def _attributes(value: object) -> dict[str, Any]:
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()))
    filled = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return {**getattr(value, "__dict__", {}), **filled}


def _is_ours(module: str) -> bool:
    return module.split(".")[:2] in [["mpdf_ros", package] for package in PACKAGES]


def _name(kind: type) -> str:
    if not _is_ours(kind.__module__):
        raise TypeError(f"a checkpoint cannot hold a {kind.__module__}.{kind.__name__}")
    return f"{kind.__module__}:{kind.__name__}"


@functools.lru_cache
def _class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    kind = getattr(importlib.import_module(module), attribute) if _is_ours(module) else None
    if not isinstance(kind, type) or kind.__module__ != module:
        raise TypeError(f"{name!r:.80} is no class of the core")
    return kind


def _numeric(name: str) -> "np.dtype[Any]":
    dtype = np.dtype(name)
    if dtype.kind not in "biuf":
        raise TypeError("a checkpoint holds only arrays of numbers")
    return dtype
