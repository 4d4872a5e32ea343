"""An instant that a person is asked about."""

from dataclasses import dataclass

from mpdf_ros.core.arrays import Floats, Integers

AROUND_NS = 3_000_000_000


@dataclass(frozen=True, eq=False)
class Moment:
    stamp_ns: int
    """As in the decision log."""
    stamps: Integers
    """(T,) The instants within `AROUND_NS` of it, itself too."""
    opinions: Floats
    """(T, 2N, C) The first opinion of each source, then the refined ones. All zero is none."""
    subject: str = ""
