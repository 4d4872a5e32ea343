"""Compiled twins of the few functions in which a decision spends its time.

On arrays of a few dozen numbers numpy spends far longer on each call than on the arithmetic. A
function marked `@compiled` keeps its numpy body, which is its definition and runs wherever the
install found no compiler. Otherwise its twin of the same name in this folder runs, on the same
arrays and with the same constants. Change the two together: test/twins compares them.
"""

import importlib
import os
from collections.abc import Callable
from typing import Any, TypeVar

from mpdf_ros.twins.sources import digest

Function = TypeVar("Function", bound=Callable[..., Any])


def _load() -> tuple[dict[str, Any], str]:
    if os.environ.get("MPDF_NUMPY_ONLY"):
        return {}, "MPDF_NUMPY_ONLY is set"
    try:
        built = importlib.import_module("mpdf_ros.twins._built")
    except ModuleNotFoundError:
        return {}, "it was not compiled at install"
    except ImportError:
        return {}, "it was compiled for another numpy"
    if built.digest != digest():  # a checkout that is installed in place has moved on
        return {}, "it was compiled from other sources"
    return built.twins, ""


TWINS, WHY_NOT = _load()
"""By the qualified names of their definitions. If there are none, `WHY_NOT` gives the cause."""


def compiled(definition: Function) -> Function:
    """A twin takes its arguments by position, and all of them."""
    return TWINS[definition.__qualname__] if TWINS else definition
