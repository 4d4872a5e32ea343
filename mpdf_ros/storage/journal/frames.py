"""The bytes of a segment: `MAGIC`, the version as one byte, then frames.

A frame is its length (4 bytes, little-endian) and that much zlib-compressed CBOR; zlib's checksum
finds damage. The first frame is the header, the second the checkpoint, and each later one a list of
entries.
"""

import re
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import cbor2

MAGIC = b"mpdf journal\n"
VERSION = 1
SUFFIX = ".journal"
MAX_FRAME_BYTES = 1 << 29


class Damaged(Exception):
    """What follows in the segment cannot be read."""


def segment_paths(folder: Path) -> list[Path]:
    """Oldest first. Files of any other name are not ours."""
    return sorted(p for p in folder.iterdir() if re.fullmatch(rf"[0-9]{{8}}\{SUFFIX}", p.name))


def pack(value: Any) -> bytes:
    return _frame(cbor2.dumps(value))


def pack_list(encoded: list[bytes]) -> bytes:
    """From items that are CBOR already, between the marks of a list of no stated length."""
    return _frame(b"".join([b"\x9f", *encoded, b"\xff"]))


def _frame(content: bytes) -> bytes:
    body = zlib.compress(content, 1)
    return len(body).to_bytes(4, "little") + body


def skip(file: BinaryIO) -> None:
    file.seek(int.from_bytes(file.read(4), "little"), 1)


def unpack(file: BinaryIO) -> Any:
    """The next frame's value. Raises `EOFError` at a clean end."""
    prefix = file.read(4)
    if not prefix:
        raise EOFError
    inflater = zlib.decompressobj()
    try:
        body = file.read(min(int.from_bytes(prefix, "little"), MAX_FRAME_BYTES))
        plain = inflater.decompress(body, MAX_FRAME_BYTES)
        if not inflater.eof:
            raise Damaged("it is cut off")
        return cbor2.loads(plain)
    except (zlib.error, cbor2.CBORDecodeError, ValueError, RecursionError):
        raise Damaged("it is damaged") from None
