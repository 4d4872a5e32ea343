"""The bytes of a segment: `MAGIC`, the version as one byte, then frames.

A frame is its length (4 bytes, little-endian) and that much zlib-compressed CBOR; zlib's checksum
finds damage. The first frame is the header, the second the checkpoint, and each later one a list of
entries. An array is CBOR's tag 27 (an object) around its type, its shape and its bytes.
"""

import re
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import cbor2
import numpy as np

MAGIC = b"mpdf journal\n"
VERSION = 2
SUFFIX = ".journal"
MAX_FRAME_BYTES = 1 << 29
ARRAY_TAG = 27


class Damaged(Exception):
    """What follows in the segment cannot be read."""


def segment_paths(folder: Path) -> list[Path]:
    """Oldest first. Files of any other name are not ours."""
    return sorted(p for p in folder.iterdir() if re.fullmatch(rf"[0-9]{{8}}\{SUFFIX}", p.name))


def pack(value: Any) -> bytes:
    return _frame(encoded(value))


def encoded(value: Any) -> bytes:
    return cbor2.dumps(value, default=_encode_numpy)


def pack_list(items: list[bytes]) -> bytes:
    return _frame(joined(items))


def joined(items: list[bytes]) -> bytes:
    """Items that are CBOR already, between the marks of a list of no stated length."""
    return b"".join([b"\x9f", *items, b"\xff"])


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
        return cbor2.loads(plain, tag_hook=_decode_array)
    except (zlib.error, cbor2.CBORDecodeError, ValueError, TypeError, RecursionError):
        raise Damaged("it is damaged") from None


def array_of(dtype: str, shape: list[int], content: bytes, order: Any = "C") -> Any:
    if np.dtype(dtype).kind not in "biuf":
        raise TypeError("a journal holds only arrays of numbers")
    return np.frombuffer(content, dtype).reshape(shape, order=order).copy(order)


def _encode_numpy(encoder: cbor2.CBOREncoder, value: Any) -> None:
    if isinstance(value, np.ndarray):
        encoder.encode(cbor2.CBORTag(ARRAY_TAG, [value.dtype.str, value.shape, value.tobytes()]))
    else:
        encoder.encode(value.item())


def _decode_array(*given: Any) -> Any:
    """The tag comes last before cbor2 6, and first from then on."""
    tag = next(part for part in given if isinstance(part, cbor2.CBORTag))
    return array_of(*tag.value) if tag.tag == ARRAY_TAG else tag
