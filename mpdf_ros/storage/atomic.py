"""Replace a file all at once, or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mpdf_ros.errors import InputError

RECORDED_SUFFIXES = (".mcap", ".db3", ".db3-wal", ".zstd", ".bag", ".journal")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, then rename. An error or a power cut leaves the old file whole."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be renamed over
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            with suppress(OSError):  # there is no old file, or its disk has no permissions
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def refuse_overwriting(output: Path, *inputs: Path | None) -> None:
    """Stop a slip of the hand from replacing an input, or a file of a bag, with the output."""
    target = output.resolve()
    recorded = target.suffix in RECORDED_SUFFIXES or target.name == "metadata.yaml"
    for given in filter(None, inputs):
        if given.resolve() == target or (recorded and given.resolve() == target.parent):
            raise InputError(f"{output} is one of the inputs; name another file to write")
    if recorded and target.exists():
        raise InputError(f"{output} is part of a recording; name another file to write")
