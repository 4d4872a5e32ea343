"""The moments as a table, for a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path

from mpdf_ros.errors import InputError
from mpdf_ros.storage.atomic import replacing
from mpdf_ros.teaching.moment import Moment

HEADER = b"stamp_ns,label"


def write_table(path: Path, moments: Sequence[Moment]) -> None:
    with replacing(path) as file:
        file.writelines([HEADER + b"\n", *(b"%d,\n" % moment.stamp_ns for moment in moments)])


def check_unanswered(path: Path) -> None:
    """An earlier table is replaced only while nobody has written in it."""
    if path.exists() and path.read_bytes().removeprefix(HEADER).strip(b"0123456789,\r\n"):
        raise InputError(f"{path} may hold answers; give it as --truth, and name another --out")
