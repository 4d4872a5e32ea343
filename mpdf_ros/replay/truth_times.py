"""The times and numbers in a truth file. What could mean two things is refused, never guessed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from mpdf_ros.config.section import SECOND_NS
from mpdf_ros.errors import InputError

NEGLIGIBLE_NS = 20_000_000
"""Two readings of a time that are this near are the same."""

_UNITS = {
    **dict.fromkeys(("ns", "nsec", "nanosec", "nanoseconds"), 1),
    **dict.fromkeys(("us", "usec", "microseconds"), 1_000),
    **dict.fromkeys(("ms", "msec", "milliseconds"), 1_000_000),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), SECOND_NS),
    **dict.fromkeys(("min", "mins", "minutes"), 60 * SECOND_NS),
}
_USUAL_MARKS = {",": {"."}, ";": {","}, "\t": set()}
"""The decimal mark that goes with a separator."""
_NUMBER = re.compile(r"[+-]?(\d{1,25}([.,]\d{0,25})?|[.,]\d{1,25})(e[+-]?\d{1,2})?", re.I | re.A)
_GROUPED = re.compile(r"[1-9]\d{0,2}([., '’\xa0\u202f])\d{3}(\1\d{3}){0,7}((?!\1)[.,]\d+)?", re.A)
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:[.,]\d{1,9})?)", re.A)
_DATE = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)([.,]\d{1,9})? ?(Z|[+-]\d\d:\d\d)?", re.A)


class OutsideError(InputError):
    """None of a file's times is in the recording."""


@dataclass(frozen=True)
class Span:
    """When a recording's first and last messages were received."""

    start_ns: int
    end_ns: int
    skew_ns: int = 0
    """Receipt minus stamp, where the stamps are on another clock, such as a simulator's."""

    def touches(self, first_ns: int, last_ns: int) -> bool:
        """Whether some of the time between two stamps was recorded, give or take a second."""
        after_start = last_ns + self.skew_ns >= self.start_ns - SECOND_NS
        return after_start and first_ns + self.skew_ns <= self.end_ns + SECOND_NS


@dataclass(frozen=True)
class Cell:
    line: int
    text: str
    words: frozenset[str]
    """Of its column's name, which may give the unit and the origin."""

    def error(self, problem: str) -> InputError:
        return InputError(f"line {self.line}: {self.text[:40]!r} {problem}")


def read_times(cells: Sequence[Cell], span: Span, delimiter: str) -> list[int]:
    """Plain numbers take the one unit and origin that puts them within the recording."""
    fixed = [_written_out(cell, span) for cell in cells]
    plain = [cell for cell, time in zip(cells, fixed, strict=True) if time is None]
    times = iter(_plain_times(plain, span, delimiter) if plain else ())
    stamps = [next(times) if time is None else time for time in fixed]
    if not span.touches(min(stamps), max(stamps)):
        raise _outside(span)
    return stamps


def _written_out(cell: Cell, span: Span) -> int | None:
    """`m:ss` or `h:mm:ss` since the start, or a date and time with its zone."""
    if clock := _CLOCK.fullmatch(cell.text):
        minutes = 60 * int(clock[1] or 0) + int(clock[2])
        seconds = 60 * minutes + Decimal(clock[3].replace(",", "."))
        return span.start_ns - span.skew_ns + int(seconds * SECOND_NS)
    if date := _DATE.fullmatch(cell.text):
        if not date[3]:
            raise cell.error("has no time zone; add one, such as Z or +02:00")
        try:
            whole = datetime.fromisoformat(date[1] + date[3].replace("Z", "+00:00"))
        except ValueError:
            raise cell.error("is no date") from None
        fraction = Decimal((date[2] or "0").replace(",", "."))
        return int((int(whole.timestamp()) + fraction) * SECOND_NS) - span.skew_ns
    return None


def read_numbers(
    cells: Sequence[Cell], delimiter: str, otherwise: str = "is no number"
) -> list[Decimal]:
    """With a decimal point or comma. `otherwise` is what to say of any other text."""
    marks = {mark for cell in cells for mark in _decimal_mark(cell.text)}
    return [_number(cell, marks or _USUAL_MARKS[delimiter], otherwise) for cell in cells]


def _plain_times(cells: Sequence[Cell], span: Span, delimiter: str) -> list[int]:
    advice = "is no time; write seconds, m:ss, a stamp, or 2024-05-01T12:00:00Z"
    numbers = read_numbers(cells, delimiter, advice)
    words = frozenset().union(*(cell.words for cell in cells))
    named = {_UNITS[word] for word in words if word in _UNITS}
    if len(named) > 1:
        raise InputError("the start and the end must have the same unit")
    origins = [0, -span.skew_ns]
    if not words & {"stamp", "timestamp"} or words & {"offset", "elapsed"}:
        origins = [
            span.start_ns - span.skew_ns,
            *([] if words & {"offset", "elapsed"} else origins),
        ]
    readings = [
        (unit, [origin + int(number * unit) for number in numbers])
        for origin in dict.fromkeys(origins)
        for unit in named or _likely_units(origin, span)
    ]
    fits = [sum(span.touches(time, time) for time in times) for _, times in readings]
    best = [reading for reading, fit in zip(readings, fits, strict=True) if fit == max(fits)]
    unit, times = best[0]
    if max(fits) and any(abs(max(other) - max(times)) > NEGLIGIBLE_NS for _, other in best):
        raise InputError(
            "its times could count from the recording's start, or be stamps; "
            "put the word 'offset' or 'stamp', and the unit, in the column's name"
        )
    _refuse_rounded(cells, numbers, unit)
    return times


def _likely_units(origin: int, span: Span) -> tuple[int, ...]:
    """Only the size of a stamp since 1970 gives its unit away."""
    since_1970 = span.start_ns - span.skew_ns - origin > 10**8 * SECOND_NS
    return (SECOND_NS, 1_000_000, 1_000, 1) if since_1970 else (SECOND_NS,)


def _decimal_mark(text: str) -> set[str]:
    """The mark in a number that cannot be a thousands separator."""
    grouped = _GROUPED.fullmatch(text)
    return set(grouped[3] or "" if grouped else text) & {".", ","}


def _number(cell: Cell, marks: set[str], otherwise: str) -> Decimal:
    """`marks` are the decimal marks that the file is known to use."""
    text = cell.text.removeprefix("'")  # how a spreadsheet is told to keep every digit
    if grouped := _GROUPED.fullmatch(text):
        lone_mark = grouped[1] in ".," and not grouped[2] and not grouped[3]
        if not lone_mark:
            text = text.replace(grouped[1], "")
        elif marks != {grouped[1]}:
            plain = text.replace(grouped[1], "")
            raise cell.error(f"is ambiguous; write {plain} or {text.replace(',', '.')}0")
    if not _NUMBER.fullmatch(text):
        raise cell.error(otherwise)
    return Decimal(text.replace(",", "."))


def _refuse_rounded(cells: Sequence[Cell], numbers: Sequence[Decimal], unit: int) -> None:
    """A spreadsheet saves a long stamp as it shows it, such as 1.7E+18."""
    finest = min(int(number.as_tuple().exponent) for number in numbers)
    if finest > 0 and 10**finest * unit > 10 * SECOND_NS:
        raise cells[0].error("has lost its digits; format the column as text, or use seconds")


def _outside(span: Span) -> OutsideError:
    first, length = (span.start_ns - span.skew_ns) / 1e9, (span.end_ns - span.start_ns) / 1e9
    return OutsideError(
        f"its times lie outside the recording, which starts at the stamp {first:.3f} s and lasts "
        f"{length:.1f} s; put a unit other than seconds in the column's name, as in 'time_ms'"
    )
