"""The instant that a message is about, and what can be wrong with its clock."""

from typing import Any

SECOND_NS = 1_000_000_000
MAX_AHEAD_NS = SECOND_NS
MAX_BEHIND_NS = 3600 * SECOND_NS
UNSET = "is zero"
"""The fault of a stamp that nobody filled in."""


def header_stamp_ns(message: Any) -> int | None:
    """From `header.stamp`, or a bare `stamp`. None if the type has neither."""
    stamp = getattr(getattr(message, "header", message), "stamp", None)
    if not hasattr(stamp, "nanosec"):
        return None
    return int(stamp.sec) * SECOND_NS + int(stamp.nanosec)  # type: ignore[union-attr]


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
