"""What MCAP and ROS 1 files share: records in compressed chunks, and an index at the very end."""

import bz2
import io
import struct
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame  # type: ignore[import-untyped]
import zstandard

from mpdf_ros.replay.formats.base import BagFile, Channel, Raw, by_receipt, in_order

LOOSE_BYTES = 1 << 20
"""Records that stand outside any chunk are read in runs of this size."""

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(),
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}

BAD_BYTES = (struct.error, KeyError, ValueError, EOFError, OSError, RuntimeError)
"""What parsing or decompressing damaged bytes raises."""


@dataclass
class Chunk:
    """Where some records lie in the file."""

    offset: int
    length: int
    compression: str = ""
    crc: int = 0
    start_ns: int = 2**64
    channels: set[int] = field(default_factory=set)
    """Empty if unknown."""


class ChunkedFile(BagFile):
    """Subclasses parse their format's records. Without an index, every chunk is read once more."""

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        super().__init__(path, report)
        self.size = path.stat().st_size
        with path.open("rb") as file:
            chunks = self._index(file)
            self._chunks = self._scan(file) if chunks is None else chunks

    def _index(self, file: BinaryIO) -> list[Chunk] | None:
        """Take channels, counts and chunks from the index. None if there is no sound one."""
        raise NotImplementedError

    def _walk(self, file: BinaryIO) -> Iterator[Chunk]:
        """Each chunk, and each record outside one. Raises `EOFError` if the file is unfinished."""
        raise NotImplementedError

    def _messages(self, records: bytes) -> Iterator[tuple[int, int, bytes]]:
        """The time, channel id and bytes of each message. It notes the channels that it meets."""
        raise NotImplementedError

    def read(self, topics: Collection[str]) -> Iterator[Raw]:
        wanted = self.wanted(topics)
        with self.path.open("rb") as file:
            yield from in_order(
                (chunk.start_ns, partial(self._sorted, file, chunk, wanted))
                for chunk in self._chunks
                if not chunk.channels or chunk.channels & wanted.keys()
            )

    def _sorted(self, file: BinaryIO, chunk: Chunk, wanted: dict[int, Channel]) -> Iterator[Raw]:
        return by_receipt(self._load(file, chunk), wanted)

    def _load(self, file: BinaryIO, chunk: Chunk) -> Iterator[tuple[int, int, bytes]]:
        """A chunk that the file's end cuts short gives the messages before the cut."""
        whole = chunk.offset + chunk.length <= self.size
        try:
            file.seek(chunk.offset)
            data = file.read(max(min(chunk.length, self.size - chunk.offset), 0))
            if chunk.compression not in ("", "none"):
                data = _DECOMPRESSORS[chunk.compression]().decompress(data)
            if whole and chunk.crc and zlib.crc32(data) != chunk.crc:
                raise ValueError("wrong checksum")
            yield from self._messages(data)
        except (*BAD_BYTES, zstandard.ZstdError):
            if whole:
                self.report("has a damaged chunk, whose messages are lost")

    def _scan(self, file: BinaryIO) -> list[Chunk]:
        chunks: list[Chunk] = []
        try:
            for chunk in self._walk(file):
                last = chunks[-1] if chunks else None
                if last and last.offset + last.length == chunk.offset and last.length < LOOSE_BYTES:
                    last.length += chunk.length
                else:
                    chunks.append(chunk)
        except BAD_BYTES:
            self.report("was cut off; what came before the cut is read")
        for chunk in chunks:
            for time_ns, key, _ in self._load(file, chunk):
                chunk.start_ns = min(chunk.start_ns, time_ns)
                chunk.channels.add(key)
                self.counts[key] += 1
                self.cover(time_ns, time_ns)
        return [chunk for chunk in chunks if chunk.channels]


def take(stream: BinaryIO, length: int) -> bytes:
    """Exactly so many bytes. A damaged length must not become a huge allocation."""
    if length > io.DEFAULT_BUFFER_SIZE:
        here = stream.tell()
        length_left = stream.seek(0, io.SEEK_END) - here
        stream.seek(here)
        if length > length_left:
            raise EOFError
    data = stream.read(length)
    if len(data) < length:
        raise EOFError
    return data


def take_sized(stream: BinaryIO) -> bytes:
    """Bytes that follow their length, as a little-endian uint32."""
    return take(stream, int.from_bytes(take(stream, 4), "little"))
