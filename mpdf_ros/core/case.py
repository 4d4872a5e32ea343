"""A case, and what an outcome says of it.

With `N` sources and `C` labels, both in the config's order, there are `2N` channels: channel `i`
is the first opinion of source `i`, and channel `N + i` its refined one.
"""

from dataclasses import dataclass, field

from mpdf_ros.core.arrays import Flags, Floats, Integers


@dataclass(frozen=True, eq=False)
class Case:
    """The question at one instant, with the opinions gathered for it."""

    stamp_ns: int
    opinions: Floats
    """(2N, C). A row sums to 1 where the channel is `heard`, and is all zero elsewhere."""
    heard: Flags
    """(2N,)"""
    stamps: Integers
    """(N,) The stamp of each source's opinion. A held opinion has the same in several cases."""

    def with_opinion(self, channel: int, probabilities: Floats) -> "Case":
        opinions, heard = self.opinions.copy(), self.heard.copy()
        opinions[channel], heard[channel] = probabilities, True
        return Case(self.stamp_ns, opinions, heard, self.stamps)


@dataclass(frozen=True, eq=False)
class Grade:
    """What one outcome says of one decided case."""

    possible: Flags
    """(C,) The labels that may have been true: one, or several after "that was wrong"."""
    reportable: Flags
    """(C,) The labels that the outcome's origin can report. Unless all, it is selective."""
    fresh: Flags
    """(2N,) The heard channels whose opinion no earlier grade has covered."""
    truth: int | None = field(init=False)
    """The one label that is possible, if there is just one."""
    selective: bool = field(init=False)

    def __post_init__(self) -> None:
        possible = self.possible.tolist()
        truth = possible.index(True) if possible.count(True) == 1 else None
        vars(self).update(truth=truth, selective=not all(self.reportable.tolist()))

    @property
    def tells_apart(self) -> bool:
        """Whether it ruled out any label that it could have reported."""
        return True in (self.reportable > self.possible).tolist()
