"""Array types, and the named arrays in which everything learned is kept."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

Axis = Literal["source", "channel", "label", "other"]


@dataclass(frozen=True)
class Learned:
    """A live array of learned values, and what each of its axes runs over.

    Saving copies `values`; loading writes into it. The axes let a saved array be matched by source
    and label name to a config that has changed.
    """

    values: "NDArray[Any]"
    axes: tuple[Axis, ...]
    lasts: bool = True
    """If not, it is about the present run: a checkpoint keeps it, and a saved state does not."""

    def without_labels(self) -> "Learned":
        """For an array whose labels are not the config's, and so cannot be matched by name."""
        return replace(self, axes=tuple("other" if a == "label" else a for a in self.axes))


def prefixed(prefix: str, arrays: Mapping[str, Learned]) -> dict[str, Learned]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def passing(**arrays: "NDArray[Any]") -> dict[str, Learned]:
    """Arrays that do not last."""
    other: tuple[Axis, ...] = ("other",)
    return {name: Learned(a, other * a.ndim, lasts=False) for name, a in arrays.items()}


def lasting(arrays: Mapping[str, Learned]) -> dict[str, Learned]:
    return {name: array for name, array in arrays.items() if array.lasts}


def copy_into(arrays: Mapping[str, Learned], others: Mapping[str, Learned]) -> None:
    for name, array in arrays.items():
        array.values[...] = others[name].values
