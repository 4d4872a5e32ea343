"""Which clock the stamps are on, when the sources do not agree.

Stamps need not be on the receiver's clock: a bag played without simulated time is years behind it.
They must be on one clock, or a single source stamped in the future would make all others late. So
the timeline is the offset from the receiver's clock that most live sources share.
"""

from typing import Literal

SKEW_NS = 2_000_000_000

Place = Literal["on", "off", "rewound"]
"""A stamp is on the timeline, is left out, or starts the timeline again from an earlier time."""


class _Clock:
    __slots__ = ("heard_ns", "offset_ns", "stamp_ns")

    def __init__(self, stamp_ns: int, heard_ns: int) -> None:
        self.stamp_ns, self.heard_ns, self.offset_ns = stamp_ns, heard_ns, heard_ns - stamp_ns


class Timeline:
    def __init__(self, deadline_ns: int, max_ages_ns: list[int]) -> None:
        """A source may trail the others by its greatest age, and still be on their clock."""
        self.offset_ns: int | None = None
        """Arrival minus stamp of the last opinion that was on the timeline."""
        self._deadline_ns = deadline_ns
        self._skew_ns = max(SKEW_NS, 2 * deadline_ns)
        self._max_ages_ns = max_ages_ns
        self._clocks: dict[int, _Clock] = {}
        self._taken_ns: dict[int, int] = {}
        """Each source's last stamp that was not left out."""

    def place(self, source: int, stamp_ns: int, now_ns: int, latest_ns: int | None) -> Place:
        """Where this stamp stands. The timeline moves to it if the sources have."""
        clock, before = _Clock(stamp_ns, now_ns), self._clocks.get(source)
        ahead = clock.offset_ns < -self._deadline_ns and self._is_ahead(clock)
        self._clocks[source] = clock
        if ahead:
            return "off"
        behind = self._is_behind(clock, latest_ns)
        lag_ns = 0 if self.offset_ns is None else clock.offset_ns - self.offset_ns
        jumps = abs(lag_ns) > self._skew_ns
        if behind or jumps:
            onward = stamp_ns >= self._taken_ns.get(source, stamp_ns)
            if onward and 0 < lag_ns <= self._max_ages_ns[source]:
                self._taken_ns[source] = stamp_ns
                return "on"
            if behind and not self._starts_over(source, before, latest_ns):
                return "off"
            if jumps and self._support(clock.offset_ns, now_ns) < self._support(
                clock.offset_ns - lag_ns, now_ns
            ):
                return "off"
        self.offset_ns, self._taken_ns[source] = clock.offset_ns, stamp_ns
        return "rewound" if behind else "on"

    def _is_behind(self, clock: _Clock, latest_ns: int | None) -> bool:
        return latest_ns is not None and clock.stamp_ns < latest_ns - self._skew_ns

    def _starts_over(self, source: int, before: _Clock | None, latest_ns: int | None) -> bool:
        """Whether time went backwards, as against a stray message, a slow source or a backlog."""
        clock = self._clocks[source]
        if not (
            before
            and self._is_behind(before, latest_ns)
            and before.stamp_ns < clock.stamp_ns
            and abs(before.offset_ns - clock.offset_ns) <= self._skew_ns
        ):
            return False
        if abs(clock.offset_ns) < abs(self.offset_ns or 0) - self._skew_ns:
            return True  # the timeline had followed a wrong clock; the support decides
        behind = [self._is_behind(other, latest_ns) for other in self._live(clock.heard_ns)]
        backlog = source in self._taken_ns and before.stamp_ns > self._taken_ns[source]
        return 2 * sum(behind) > len(behind) and not backlog

    def _live(self, now_ns: int) -> list[_Clock]:
        return [c for c in self._clocks.values() if now_ns - c.heard_ns <= self._skew_ns]

    def _support(self, offset_ns: int, now_ns: int) -> tuple[int, int]:
        """How many live sources share an offset. A tie goes to the one nearer our own clock."""
        near = [abs(other.offset_ns - offset_ns) <= self._skew_ns for other in self._live(now_ns)]
        return sum(near), -abs(offset_ns)

    def _is_ahead(self, clock: _Clock) -> bool:
        """Of a stamp in the future: whether the last stamp of any source is in the present."""
        least_ns = max(clock.offset_ns + self._deadline_ns, -self._deadline_ns)
        return any(least_ns <= c.offset_ns <= self._skew_ns for c in self._live(clock.heard_ns))
