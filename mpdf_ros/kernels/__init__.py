"""The few pure functions in which a decision spends its time, each in numpy and in C++.

On arrays of a few dozen numbers numpy spends far longer on each call than on the arithmetic. The
numpy body of a `@kernel` is its definition, and runs wherever the install found no compiler. A
kernel holds no rule and no constant: all that it needs is in its arguments.
"""

import importlib
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from mpdf_ros.kernels.sources import digest

Function = TypeVar("Function", bound=Callable[..., Any])


def _load() -> tuple[ModuleType | None, str]:
    if os.environ.get("MPDF_NUMPY_ONLY"):
        return None, "MPDF_NUMPY_ONLY is set"
    try:
        built = importlib.import_module("mpdf_ros.kernels._built")
    except ImportError:
        return None, "it was not compiled at install"
    if built.digest != digest():  # a checkout that is installed in place has moved on
        return None, "it was compiled from other sources"
    return built, ""


BUILT, WHY_NOT = _load()
DEFINITIONS: dict[str, Callable[..., Any]] = {}


def kernel(definition: Function) -> Function:
    """The compiled one takes its arguments by position."""
    DEFINITIONS[definition.__name__] = definition
    return getattr(BUILT, definition.__name__) if BUILT else definition
