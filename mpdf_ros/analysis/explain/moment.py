"""The time that a user asks about."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from mpdf_ros.analysis.odometer import Odometer
from mpdf_ros.config.section import SECOND_NS
from mpdf_ros.errors import InputError


@dataclass(frozen=True)
class Moment:
    ns: int
    is_stamp: bool
    """If not, it is the time since the first decision."""

    def distance_ns(self, stamp_ns: int, odometer: Odometer) -> int:
        """To a decision with this stamp, if it came next."""
        return abs((stamp_ns if self.is_stamp else odometer.reading(stamp_ns)) - self.ns)


def parse_moment(at: str | None, stamp: str | None) -> Moment | None:
    if at is not None and stamp is not None:
        raise InputError("give --at or --stamp, not both")
    if stamp is not None:
        if not re.fullmatch(r"\d{1,19}(\.\d{1,9})?", stamp):
            raise InputError(f"--stamp {stamp}: give nanoseconds, or seconds with a decimal point")
        return Moment(int(Decimal(stamp) * SECOND_NS) if "." in stamp else int(stamp), True)
    return None if at is None else _parse_time(at.strip())


def _parse_time(text: str) -> Moment:
    if re.fullmatch(r"(\d{1,6}:){0,2}\d{1,19}(\.\d*)?s?", text):
        parts = text.rstrip("s").split(":")[::-1]
        seconds = sum(Decimal(part) * 60**place for place, part in enumerate(parts))
        return Moment(int(seconds * SECOND_NS), False)
    try:
        since_1970 = datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"--at {text}: give the time into the recording (95.5 or 1:35.5), "
            "or a date and time (2025-06-01T14:32:05)"
        ) from None
    return Moment(round(since_1970 * 1e6) * 1000, True)
