"""What is kept about each subject: the way ahead, one traffic light, one door.

What is learned is shared by all subjects, and is not here.
"""

from dataclasses import dataclass, field

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.backing import Backing
from mpdf_ros.core.case import Case
from mpdf_ros.core.stream import Stream

MOST_SUBJECTS = 256
LONGEST_KEY = 100
NEVER_NS = 2**63 - 1
EXPIRY_NS = 3_000_000_000
"""A subject is forgotten once no source has named it for this long, and no opinion of it holds."""


@dataclass(frozen=True)
class Instant:
    stamp_ns: int
    opened_ns: int
    due_ns: int


@dataclass(frozen=True)
class Veto:
    label: int
    stamp_ns: int
    until_ns: int


@dataclass(frozen=True, eq=False)
class Decided:
    case: Case
    voting: Flags
    vote: Floats


@dataclass(eq=False)
class Subject:
    key: str
    """Empty for the one subject of a plain question."""
    streams: list[Stream]
    """The opinions that are held, by source."""
    quiet_ns: int
    """When the fallback goes out, unless a case opens first."""
    wake_ns: int = 0
    """Nothing can happen to it before then, unless a message names it."""

    # The gatherer's
    open: list[Instant] = field(default_factory=list)
    latest_ns: int | None = None
    """The stamp of the newest case. Nothing opens at or before it."""
    started_ns: int | None = None
    next_beat_ns: int | None = None
    waits_until_ns: int = 0
    unprompted_ns: int = -1
    """The stamp of the last decision that had no case."""
    deliberating: int = 0
    """How many of its cases have been gathered, and not yet decided."""

    # The guard's
    vetoes: dict[int, Veto] = field(default_factory=dict)
    """By source."""
    operator: tuple[str, int] | None = None
    """The operator's label, and until when it applies."""
    acting_on: str | None = None
    """The label of the last decision."""
    backing: Backing | None = None
    """Only a traffic light has one."""

    # Its memory
    last_vote: Floats | None = None
    news: Floats | None = None
    """What late refinements have added to that since the last case was gathered, as a factor."""
    asked_about: list[Decided] = field(default_factory=list)
    """The cases whose refinements are still to come."""

    @property
    def is_idle(self) -> bool:
        return not (self.open or self.deliberating) and self.next_beat_ns is None

    def plan(self) -> None:
        """Set `wake_ns`. While its cases are deliberated, it is they that wake."""
        if self.open:
            self.wake_ns = self.waits_until_ns
        elif self.next_beat_ns is not None:
            self.wake_ns = self.next_beat_ns
        else:
            self.wake_ns = NEVER_NS if self.deliberating else self.quiet_ns

    def release(self) -> None:
        """Drop the opinions, the vetoes and the operator's answer: they were of something else."""
        self.vetoes, self.operator, self.backing = {}, None, None
        for stream in self.streams:
            stream.drop_opinions()

    def recall(self) -> Floats | None:
        """The memory for a new case."""
        if self.news is None or self.last_vote is None:
            return self.last_vote
        corrected, self.news = self.last_vote * self.news, None
        return np.asarray(corrected / corrected.sum())

    def forget(self) -> None:
        self.last_vote, self.news, self.asked_about = None, None, []
