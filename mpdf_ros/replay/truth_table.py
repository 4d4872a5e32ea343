"""A truth file's rows, however a spreadsheet or a person laid them out."""

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mpdf_ros.config.section import suggest
from mpdf_ros.errors import InputError
from mpdf_ros.replay.truth_times import Cell

MAX_BYTES = 64 * 2**20
MAX_LINES, MAX_COLUMNS = 2**20, 2**14
"""As many as a spreadsheet has."""
MAX_TITLE_ROWS = 30
DELIMITERS = ",;\t"

_ROLES = {
    "start": {"start", "from", "begin"},
    "end": {"end", "to", "stop", "until"},
    "label": {"label", "truth", "class", "outcome"},
    "instant": {"stamp", "timestamp", "time", "t", "offset", "elapsed", "seconds", "instant"},
}
"""The words by which a column is recognised."""
SUBJECT_WORDS = ("subject", "light", "id", "key")
"""Likewise for the column of subjects, in order of preference."""
CORNERS = ("x1", "y1", "x2", "y2")


@dataclass(frozen=True)
class Row:
    label: str
    start: Cell
    end: Cell | None
    corners: tuple[Cell, ...]
    """Of a box, if the file has such columns."""
    subject: str = ""


@dataclass(frozen=True)
class _Header:
    delimiter: str
    row: int
    names: list[str]
    columns: dict[str, int]


def read_rows(path: Path, labels: Sequence[str], subjects: bool = False) -> tuple[list[Row], str]:
    """The rows that have a label, and the separator. An error does not name the file."""
    text = _read_text(path)
    header = _find_header(text)
    if subjects:
        header.columns["subject"] = _subject_column(header)
    rows = list(_rows(text, header, labels))
    if not rows:
        raise InputError("it has no row with a label")
    return rows, header.delimiter


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"a truth file may have at most {MAX_BYTES >> 20} MiB")
        if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
            raise InputError(f"a truth file may have at most {MAX_LINES} lines; use time ranges")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as 'CSV UTF-8'") from None


def _table(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of its first line."""
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            if len(row) > MAX_COLUMNS:
                raise InputError(f"line {line} has too many cells; at most {MAX_COLUMNS} are read")
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:  # a quote that is never closed would swallow the rows after it
            raise InputError(f"line {line} is not valid CSV ({error}); check its quotes") from None


def _find_header(text: str) -> _Header:
    found = []
    for delimiter in DELIMITERS:
        for row, (_, names) in enumerate(itertools.islice(_table(text, delimiter), MAX_TITLE_ROWS)):
            if columns := _columns(names):
                found.append(_Header(delimiter, row, names, columns))
    if not found:
        raise InputError(
            "found no header; name the columns 'time' and 'label', or 'start', 'end' and 'label'"
        )
    # A title such as "Ground truth, from 9 to 10" can look like a header, but is wordier.
    return min(found, key=lambda h: max(len(_words(h.names[i])) for i in h.columns.values()))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _columns(names: list[str]) -> dict[str, int] | None:
    """The place of each column that we need, if these cells are a header."""
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        words = _words(name)
        role = next((role for role, known in _ROLES.items() if known.intersection(words)), None)
        if role and len(words) <= 4:
            places.setdefault(role, []).append(place)
    ranged = {"start", "end"} <= places.keys()
    needed = ("start", "end", "label") if ranged else ("instant", "label")
    if not set(needed) <= places.keys():
        return None
    for role in needed:
        if len(places[role]) > 1:
            places[role] = [p for p in places[role] if names[p].lower() == role] or places[role]
        if len(places[role]) > 1:
            first, second = (names[place] for place in places[role][:2])
            raise InputError(f"both {first!r} and {second!r} could give the {role}; rename one")
    box = {name.lower(): place for place, name in enumerate(names) if name.lower() in CORNERS}
    return {role: places[role][0] for role in needed} | (box if len(box) == len(CORNERS) else {})


def _subject_column(header: _Header) -> int:
    spare = [place for place in range(len(header.names)) if place not in header.columns.values()]
    for word in SUBJECT_WORDS:
        found = [place for place in spare if word in _words(header.names[place])]
        if found[1:]:
            first, second = (header.names[place] for place in found[:2])
            raise InputError(f"both {first!r} and {second!r} could give the subject; rename one")
        if found:
            return found[0]
    raise InputError("the config has many subjects; add a column 'subject' with each row's key")


def _rows(text: str, header: _Header, labels: Sequence[str]) -> Iterator[Row]:
    spellings = _spellings(labels)
    time = "start" if "start" in header.columns else "instant"
    words = {role: frozenset(_words(header.names[i])) for role, i in header.columns.items()}
    width = max(place + 1 for place, name in enumerate(header.names) if name)
    table = _table(text, header.delimiter, strict=True)
    for line, cells in itertools.islice(table, header.row + 1, None):
        row = {role: cells[i] if i < len(cells) else "" for role, i in header.columns.items()}
        if not row["label"] or cells == header.names or cells[0].startswith("# "):
            if sum(map(bool, cells)) == 1 and re.search(r"\d[,;\t]\s*[^\W\d]", row[time]):
                raise InputError(f"line {line} has another separator than the header")
            continue  # an empty row, an instant that nobody labelled, or a note
        if any(cells[width:]) and header.delimiter == ",":
            raise InputError(f"line {line} has more cells than the header; is a comma unquoted?")
        label = spellings.get(row["label"]) or spellings.get(_plain(row["label"]))
        if label is None:
            hint = suggest(row["label"][:60], list(labels))
            raise InputError(f"line {line}: {row['label'][:60]!r} is no label; {hint}")
        end = Cell(line, row["end"], words["end"]) if row.get("end") else None
        if time == "start" and end is None:
            raise InputError(f"line {line} has no end; for one instant, repeat the start")
        if row.get("subject") == "":
            raise InputError(f"line {line} has no subject")
        corners = tuple(Cell(line, row[name], words[name]) for name in CORNERS if name in row)
        yield Row(label, Cell(line, row[time], words[time]), end, corners, row.get("subject", ""))


def _plain(label: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", label)).casefold()


def _spellings(labels: Sequence[str]) -> dict[str, str]:
    """Case and spacing are free, unless they are all that tells two labels apart."""
    plain = [_plain(label) for label in labels]
    unique = {p: label for p, label in zip(plain, labels, strict=True) if plain.count(p) == 1}
    return unique | {label: label for label in labels}
