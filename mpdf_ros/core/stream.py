"""The recent opinions of one source on one subject, and the pace at which they come."""

from bisect import bisect_right
from dataclasses import dataclass, field

from mpdf_ros.core.arrays import Floats

KEPT = 64
"""Opinions held for each source, and so the most instants that can be open at once."""
GAPS = 5
"""A source's period is the median of so many gaps."""


@dataclass(eq=False)
class Stream:
    stamps: list[int] = field(default_factory=list)
    opinions: list[Floats | None] = field(default_factory=list)
    gaps: list[int] = field(default_factory=list)
    period_ns: int | None = None
    arrived_ns: int | None = None
    unusable_ns: int | None = None
    """When a message last came that no case could use. That is not silence."""
    delay_ns: int = 0
    """Arrival minus stamp of the newest opinion. It includes any offset between the clocks."""

    def add(self, stamp_ns: int, probabilities: Floats | None, now_ns: int) -> None:
        stamps, gaps = self.stamps, self.gaps
        if not stamps or stamp_ns > stamps[-1]:
            if stamps:
                gaps.append(stamp_ns - stamps[-1])
                del gaps[:-GAPS]
                if gaps[-1] != self.period_ns:  # one more of the median leaves it so
                    self.period_ns = sorted(gaps)[(len(gaps) - 1) // 2]
            stamps.append(stamp_ns)
            self.opinions.append(probabilities)
            self.arrived_ns, self.delay_ns = now_ns, now_ns - stamp_ns
        elif (place := bisect_right(stamps, stamp_ns)) and stamps[place - 1] == stamp_ns:
            self.opinions[place - 1] = probabilities
        else:
            stamps.insert(place, stamp_ns)
            self.opinions.insert(place, probabilities)
        if len(stamps) > KEPT:
            del stamps[0], self.opinions[0]

    def drop_opinions(self) -> None:
        self.stamps.clear()
        self.opinions.clear()

    def find(self, stamp_ns: int, tolerance_ns: int, max_age_ns: int) -> int | None:
        """The place of the nearest opinion that holds at this instant. A tie goes to the older."""
        if self.stamps and self.stamps[-1] == stamp_ns:
            return -1
        place = bisect_right(self.stamps, stamp_ns)
        if place == 0 and len(self.stamps) == KEPT:  # a flood has pushed out the nearer ones
            return 0
        if place == len(self.stamps) or (
            place and stamp_ns - self.stamps[place - 1] <= self.stamps[place] - stamp_ns
        ):
            place -= 1
        holds = place >= 0 and abs(self.stamps[place] - stamp_ns) <= max(max_age_ns, tolerance_ns)
        return place if holds else None

    def differs(self, probabilities: Floats | None) -> bool:
        """Whether it names another label than the newest opinion does."""
        newest = self.opinions[-1] if self.opinions else None
        if newest is None or probabilities is None:
            return newest is not probabilities
        return bool(newest.argmax() != probabilities.argmax())

    @property
    def is_blind(self) -> bool:
        return bool(self.opinions) and self.opinions[-1] is None

    def is_on_beat(self, stamp_ns: int, tolerance_ns: int) -> bool:
        """Whether it has this stamp, or would have it after a whole number of periods."""
        if not self.period_ns or self.find(stamp_ns, tolerance_ns, 0) is not None:
            return True
        return (self.stamps[-1] - stamp_ns + tolerance_ns) % self.period_ns <= 2 * tolerance_ns

    def keeps_pace(self, now_ns: int) -> bool:
        """Whether its next opinion is not yet overdue."""
        return now_ns - (self.arrived_ns or 0) <= 1.5 * (self.period_ns or 0)

    def is_live(self, now_ns: int, patience_ns: int) -> bool:
        """Whether it has spoken within three of its periods, or within `patience_ns`."""
        if self.arrived_ns is None:
            return False
        return now_ns - self.arrived_ns <= patience_ns + 3 * (self.period_ns or patience_ns)

    def is_speaking(self, now_ns: int, patience_ns: int) -> bool:
        """Whether it is live and can see."""
        return bool(self.opinions) and not self.is_blind and self.is_live(now_ns, patience_ns)

    def owes(self, stamp_ns: int, tolerance_ns: int) -> bool:
        """Whether an opinion newer than the newest is due by this instant."""
        if not self.stamps:
            return True
        age_ns = stamp_ns - self.stamps[-1]
        return age_ns > tolerance_ns and age_ns + tolerance_ns >= 0.9 * (self.period_ns or 0)
