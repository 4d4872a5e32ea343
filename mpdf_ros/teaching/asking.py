"""The moments as a table, for a spreadsheet."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from mpdf_ros.errors import InputError
from mpdf_ros.storage.atomic import replacing
from mpdf_ros.teaching.moment import Moment

PLAIN, BY_SUBJECT = ["stamp_ns", "label"], ["stamp_ns", "subject", "label"]


def write_table(path: Path, moments: Sequence[Moment]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(BY_SUBJECT if any(moment.subject for moment in moments) else PLAIN)
    for moment in moments:
        writer.writerow([moment.stamp_ns, *filter(None, [_inert(moment.subject)]), ""])
    with replacing(path) as file:  # without the mark, Excel does not read UTF-8
        file.write(text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig"))


def check_unanswered(path: Path) -> None:
    """An earlier table is replaced only while nobody has written in it."""
    if path.exists() and not _is_blank(path.read_text("utf-8-sig", errors="replace")):
        raise InputError(f"{path} may hold answers; give it as --truth, and name another --out")


def _is_blank(text: str) -> bool:
    try:
        header, *rows = [*filter(None, csv.reader(io.StringIO(text)))] or [PLAIN]
    except csv.Error:
        return False
    return header in (PLAIN, BY_SUBJECT) and all(
        row[0].isdigit() and not any(row[len(header) - 1 :]) for row in rows
    )


def _inert(cell: str) -> str:
    """A tab keeps a spreadsheet from running it as a formula, and the truth reader strips that."""
    return f"\t{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
