"""The instant that a message is about, and what can be wrong with its clock."""

from collections import deque
from typing import Any

from mpdf_ros.config.section import SECOND_NS
from mpdf_ros.core.timeline import SKEW_NS

MAX_AHEAD_NS = SECOND_NS
MAX_BEHIND_NS = 3600 * SECOND_NS
UNSET = "is zero"
"""The fault of a stamp that nobody filled in."""
LEAST_DELAY_MS = 500
DRIFT = 5e-4
"""Two clocks may drift apart this fast. Quartz does a tenth of that."""


def header_stamp_ns(message: Any) -> int | None:
    """From `header.stamp`, or a bare `stamp`. None if the type has neither."""
    stamp = getattr(getattr(message, "header", message), "stamp", None)
    return time_ns(stamp) if hasattr(stamp, "nanosec") else None


def time_ns(time: Any) -> int:
    return int(time.sec) * SECOND_NS + int(time.nanosec)


def is_unset(stamp_ns: int, received_ns: int) -> bool:
    """Zero is a true stamp only at the start of a simulation."""
    return stamp_ns == 0 and received_ns > SECOND_NS


def clock_fault(stamp_ns: int, received_ns: int) -> str | None:
    """What is wrong with a stamp, in words that follow "the header.stamp"."""
    if is_unset(stamp_ns, received_ns):
        return UNSET
    if stamp_ns - received_ns > MAX_AHEAD_NS:
        return "runs ahead of the clock"
    if received_ns - stamp_ns > MAX_BEHIND_NS:
        return "counts from boot, or is on a simulator's or another clock"
    return None


class Delay:
    """How far a topic has fallen behind: its delay, less the least that it has had.

    A delay that has been there from the start cannot be told from an offset between two clocks.
    """

    def __init__(self) -> None:
        self._recent: deque[tuple[int, int]] = deque(maxlen=3)
        self._least_ns: int | None = None
        self._newest_ns = self._then_ns = 0

    def behind_ns(self, stamp_ns: int, now_ns: int) -> int:
        self._recent.append((stamp_ns, now_ns - stamp_ns))
        if len(self._recent) < 3:
            return 0
        # The middle of the last three, so that one stray stamp moves nothing.
        usual_stamp_ns, usual_ns = (sorted(column)[1] for column in zip(*self._recent, strict=True))
        if -SKEW_NS < usual_ns < 0:  # a coarse `/clock`, or a sender a little ahead of ours
            usual_ns = 0
        rewound = usual_stamp_ns < self._newest_ns - SKEW_NS
        if self._least_ns is None or rewound or usual_ns - self._least_ns > MAX_BEHIND_NS:
            self._least_ns = usual_ns
        drift_ns = round(DRIFT * max(now_ns - self._then_ns, 0))
        self._least_ns = min(self._least_ns + drift_ns, usual_ns)
        self._newest_ns, self._then_ns = usual_stamp_ns, now_ns
        return now_ns - stamp_ns - self._least_ns
