"""Numbers as words, and users' text made safe for a terminal or a spreadsheet."""

import csv
import io
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import rich.table
from rich.console import Console

from mpdf_ros.analysis.estimates import Estimate
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.escaping import printable
from mpdf_ros.storage.atomic import replacing

WIDTH = 100
HEALTH_WORDS = {"wrong": "unreliable", "off_clock": "off the clock", "copy": "a copy"}
"""The state `wrong` is about a stretch of time, and a source in it may well be right just now."""


@dataclass(frozen=True)
class Table:
    """For the terminal and the report alike."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    spans: Sequence[tuple[int, int]] = ()
    """The time into the run that each row is about, for the report to link to."""


def cell(text: str) -> str:
    """Behind an apostrophe, where a spreadsheet would take it for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Users' text in it must have been through `cell`."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows((columns, *rows))
    with replacing(path) as file:
        file.write(text.getvalue().encode())


def percent(fraction: float | None, digits: int = 1) -> str:
    """With a digit more where rounding would claim "always" or "never"."""
    if fraction is None:
        return "-"
    if not digits and 0 < min(fraction, 1 - fraction) < 0.01:
        digits = 1
    return f"{100 * fraction:.{digits}f}%"


def ranged(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    return f"{percent(estimate.value)} ({100 * estimate.low:.0f}–{100 * estimate.high:.0f})"


def clock(elapsed_ns: int, digits: int = 3) -> str:
    """Time into a run, in the form that `mpdf explain --at` takes."""
    minutes, ticks = divmod(round(elapsed_ns / 10 ** (9 - digits)), 60 * 10**digits)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours}:{ticks / 10**digits:0{digits + 3 if digits else 2}.{digits}f}"


def span(start_ns: int, end_ns: int) -> str:
    digits = 0 if end_ns - start_ns >= 5 * 10**9 else 1
    return " to ".join(dict.fromkeys(clock(time_ns, digits) for time_ns in (start_ns, end_ns)))


def health_word(state: str) -> str:
    return HEALTH_WORDS.get(state, state)


def health_note(source: SourceStatus) -> str:
    """A sentence to add to another, or nothing."""
    return "" if source.state == "ok" else f" It was {health_word(source.state)}: {source.reason}."


def some_of(names: Sequence[str], most: int = 3) -> str:
    more = [f"{len(names) - most} more"] * (len(names) > most)
    return listed([*(f"'{name}'" for name in names[:most]), *more])


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(console: Console, text: str, heading: bool = False, bullet: str = "") -> None:
    """Wrapped for a terminal, and on one line for a pipe."""
    if heading:
        console.print()
    text = bullet + printable(text)
    if console.is_terminal:
        text = textwrap.fill(text, min(console.width, WIDTH), subsequent_indent=" " * len(bullet))
    console.print(text, style="bold" if heading else None, soft_wrap=True)


def say_points(console: Console, points: Iterable[str]) -> None:
    for point in points:
        say(console, point, bullet=" - ")


def say_titled(console: Console, table: Table) -> None:
    say(console, table.title, heading=True)
    say_table(console, table.headings, table.rows)
    if table.note:
        say(console, table.note)


def say_table(console: Console, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = rich.table.Table(box=None, header_style="dim")
    for heading in headings:
        table.add_column(printable(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console.print(table)
