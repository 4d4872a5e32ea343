"""Which clock the stamps are on, when the sources do not agree.

Stamps need not be on the receiver's clock: a bag played without simulated time is years behind it.
They must be on one clock, or a single source stamped in the future would make all others late. So
the timeline is the offset from the receiver's clock that most live sources share.
"""

from dataclasses import dataclass
from typing import Literal

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds

SKEW_NS = 2_000_000_000

Place = Literal["on", "off", "rewound"]
"""A stamp is on the timeline, is left out, or starts the timeline again from an earlier time."""


@dataclass
class Clock:
    """A source's last message."""

    stamp_ns: int
    heard_ns: int
    offset_ns: int


@dataclass(init=False)
class Timeline:
    offset_ns: int | None
    """Arrival minus stamp of the last opinion that was on the timeline."""
    deadline_ns: int
    skew_ns: int
    max_ages_ns: list[int]
    """A source may trail the others by its greatest age, and still be on their clock."""
    clocks: dict[int, Clock]
    taken_ns: dict[int, int]
    """Each source's last stamp that was not left out."""

    def __init__(self, config: Config) -> None:
        self.offset_ns, self.clocks, self.taken_ns = None, {}, {}
        self.deadline_ns = nanoseconds(config.deadline_ms)
        self.skew_ns = max(SKEW_NS, 2 * self.deadline_ns)
        self.max_ages_ns = [nanoseconds(s.max_age_ms or 0) for s in config.sources.values()]

    def place(self, source: int, stamp_ns: int, now_ns: int, latest_ns: int | None) -> Place:
        """Where this stamp stands. The timeline moves to it if the sources have."""
        clock, before = Clock(stamp_ns, now_ns, now_ns - stamp_ns), self.clocks.get(source)
        ahead = clock.offset_ns < -self.deadline_ns and self._is_ahead(clock)
        self.clocks[source] = clock
        if ahead:
            return "off"
        behind = self._is_behind(clock, latest_ns)
        lag_ns = 0 if self.offset_ns is None else clock.offset_ns - self.offset_ns
        jumps = abs(lag_ns) > self.skew_ns
        if behind or jumps:
            onward = stamp_ns >= self.taken_ns.get(source, stamp_ns)
            if onward and 0 < lag_ns <= self.max_ages_ns[source]:
                self.taken_ns[source] = stamp_ns
                return "on"
            if behind and not self._starts_over(source, before, latest_ns):
                return "off"
            if jumps and self._support(clock.offset_ns, now_ns) < self._support(
                clock.offset_ns - lag_ns, now_ns
            ):
                return "off"
        self.offset_ns, self.taken_ns[source] = clock.offset_ns, stamp_ns
        return "rewound" if behind else "on"

    def _is_behind(self, clock: Clock, latest_ns: int | None) -> bool:
        return latest_ns is not None and clock.stamp_ns < latest_ns - self.skew_ns

    def _starts_over(self, source: int, before: Clock | None, latest_ns: int | None) -> bool:
        """Whether time went backwards, as against a stray message, a slow source or a backlog."""
        clock = self.clocks[source]
        if not (
            before
            and self._is_behind(before, latest_ns)
            and before.stamp_ns < clock.stamp_ns
            and abs(before.offset_ns - clock.offset_ns) <= self.skew_ns
        ):
            return False
        if abs(clock.offset_ns) < abs(self.offset_ns or 0) - self.skew_ns:
            return True  # the timeline had followed a wrong clock; the support decides
        behind = [self._is_behind(other, latest_ns) for other in self._live(clock.heard_ns)]
        backlog = source in self.taken_ns and before.stamp_ns > self.taken_ns[source]
        return 2 * sum(behind) > len(behind) and not backlog

    def _live(self, now_ns: int) -> list[Clock]:
        return [c for c in self.clocks.values() if now_ns - c.heard_ns <= self.skew_ns]

    def _support(self, offset_ns: int, now_ns: int) -> tuple[int, int]:
        """How many live sources share an offset. A tie goes to the one nearer our own clock."""
        near = [abs(other.offset_ns - offset_ns) <= self.skew_ns for other in self._live(now_ns)]
        return sum(near), -abs(offset_ns)

    def _is_ahead(self, clock: Clock) -> bool:
        """Of a stamp in the future: whether the last stamp of any source is in the present."""
        least_ns = max(clock.offset_ns + self.deadline_ns, -self.deadline_ns)
        return any(least_ns <= c.offset_ns <= self.skew_ns for c in self._live(clock.heard_ns))
