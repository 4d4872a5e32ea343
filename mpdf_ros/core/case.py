"""A case, and what an outcome says of it.

With `N` sources and `C` labels, both in the config's order, there are `2N` channels: channel `i`
is the first opinion of source `i`, and channel `N + i` its refined one.
"""

from dataclasses import dataclass, field

from mpdf_ros.core.arrays import Flags, Floats, Integers


@dataclass(eq=False)
class Case:
    """One subject at one instant, with the opinions gathered for it. Nothing changes it.

    The cases of a batch are one `Case`, whose arrays have a first axis over the subjects.
    """

    stamp_ns: int
    opinions: Floats
    """(2N, C). A row sums to 1 where the channel is `heard`, and is all zero elsewhere."""
    heard: Flags
    """(2N,)"""
    stamps: tuple[int, ...]
    """The stamp of each source's opinion. A held opinion has the same in several cases."""
    last_vote: Floats | None = None
    """(C,) The subject's memory. None, or all zero, if it has none."""

    def __getitem__(self, places: int | Integers | None) -> "Case":
        """One case of a batch, or several. As in numpy, None makes a batch of this one."""
        last = None if self.last_vote is None else self.last_vote[places]
        return Case(self.stamp_ns, self.opinions[places], self.heard[places], self.stamps, last)

    def with_opinion(self, channel: int, probabilities: Floats) -> "Case":
        """In a batch, a row of zeros leaves that subject without it."""
        opinions, heard = self.opinions.copy(), self.heard.copy()
        opinions[..., channel, :], heard[..., channel] = probabilities, probabilities.any(-1)
        return Case(self.stamp_ns, opinions, heard, self.stamps, self.last_vote)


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
