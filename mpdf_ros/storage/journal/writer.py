"""Writing the journal without ever making a decision wait.

The caller encodes each entry and queues it. A thread compresses and writes, for which it hardly
holds Python's lock. That thread also encodes the long lists of a checkpoint, a little at a time.
"""

import fcntl
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from mpdf_ros import __version__
from mpdf_ros.config import config_hash
from mpdf_ros.core.driving import Driven
from mpdf_ros.errors import InputError
from mpdf_ros.storage.journal import checkpoint, frames
from mpdf_ros.storage.journal.entries import Entry, encode

FLUSH_S = 0.25
MAX_QUEUED = 100_000
MAX_SEGMENT_BYTES = 4 << 20
RETRY_NS = 10 * 10**9
MOST_WAITS = 100


@dataclass(frozen=True)
class _Opening:
    """A new segment."""

    header: dict[str, Any]
    checkpoint: checkpoint.Checkpoint


class JournalWriter:
    """Call `record` for each event and decision, and `keep_up` after each decision.

    If the disk fails or stalls, `problem` says so, and entries are dropped until a new segment
    starts. A segment therefore never has a hole.
    """

    def __init__(self, folder: Path, max_bytes: int, warn: Callable[[str], None]) -> None:
        self.problem = ""
        self._folder, self._max_bytes, self._warn = folder, max_bytes, warn
        self._lock = _claim(folder)
        self._queue: deque[bytes | _Opening] = deque()
        self._file: BinaryIO | None = None
        self._room = 0
        self._due, self._dropping = True, False
        self._opened_ns = self._waited = 0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    def record(self, now_ns: int, entry: Entry) -> None:
        if len(self._queue) >= MAX_QUEUED and not self._dropping:
            self._dropping = self._due = True
            self._report("the disk does not keep up")
        if not self._dropping:
            self._queue.append(encode(now_ns, entry))

    def keep_up(self, arbiter: Driven, now_ns: int) -> bool:
        """Start a new segment, if one is due. That takes a moment at which no rounds are going on.

        Says whether it has waited so long for one that the arbiter should be told to hurry.
        """
        if not self._due or len(self._queue) >= MAX_QUEUED:
            return False
        if self.problem and 0 <= now_ns - self._opened_ns < RETRY_NS:
            return False
        if arbiter.deliberating:
            self._waited += 1
            return self._waited > MOST_WAITS
        self._opened_ns, self._waited = now_ns, 0
        header = {
            "release": __version__,
            "arithmetic": checkpoint.ARITHMETIC,
            "started_ns": now_ns,
            "config": arbiter.config.model_dump(mode="json", exclude_defaults=True),
            "config_hash": config_hash(arbiter.config),
            "policy_name": arbiter.agents.policy.name,
            "policy_digest": arbiter.agents.policy.digest,
        }
        self._due = self._dropping = False
        self._queue.append(_Opening(header, checkpoint.Checkpoint(arbiter)))
        return False

    def start_over(self, arbiter: Driven, now_ns: int) -> None:
        """Another arbiter takes over, whose entries must not go into the present segment."""
        self._due = self._dropping = True
        self.keep_up(arbiter, now_ns)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._lock.close()

    def _run(self) -> None:
        while not self._closing.wait(FLUSH_S):
            self._drain()
        self._drain()
        self._end_segment()

    def _drain(self) -> None:
        while self._queue:
            try:
                if isinstance(first := self._queue[0], _Opening):
                    self._queue.popleft()
                    self._open(first)
                else:
                    self._write(self._take_entries())
            except OSError as error:
                self._end_segment()
                self._report(error.strerror or str(error))
                self._due = True
        if self._file and self._room <= 0:
            self._room = self._segment_bytes  # ask once, however long the answer takes
            self._due = True

    def _take_entries(self) -> list[bytes]:
        entries: list[bytes] = []
        while self._queue and isinstance(entry := self._queue[0], bytes) and len(entries) < 2000:
            entries.append(entry)
            self._queue.popleft()
        return entries

    def _write(self, entries: list[bytes]) -> None:
        if self._file:
            self._room -= self._append(frames.pack_list(entries))

    def _append(self, content: bytes) -> int:
        assert self._file
        self._file.write(content)
        self._file.flush()
        os.fsync(self._file.fileno())  # the seconds before a power cut are the ones that matter
        return len(content)

    def _open(self, opening: _Opening) -> None:
        state = opening.checkpoint.packed()
        self._end_segment()
        older = frames.segment_paths(self._folder)
        number = int(older[-1].stem) + 1 if older else 1
        self._file = (self._folder / f"{number:08}{frames.SUFFIX}").open("xb")
        start = frames.MAGIC + bytes([frames.VERSION]) + frames.pack(opening.header) + state
        self._room = self._segment_bytes
        self._prune(older, self._max_bytes - self._append(start) - self._room)
        self.problem = ""

    @property
    def _segment_bytes(self) -> int:
        return min(self._max_bytes // 8, MAX_SEGMENT_BYTES)

    def _prune(self, older: list[Path], room: int) -> None:
        for path in reversed(older):
            room -= path.stat().st_size
            if room < 0:
                path.unlink()

    def _end_segment(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):  # what it could not flush has been reported
                file.close()

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            self._warn(f"the journal {self._folder} is losing entries: {problem}")
        self.problem = problem


def _claim(folder: Path) -> BinaryIO:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("ab")
    except OSError as error:
        raise InputError(
            f"node.journal: cannot use the folder {folder}: {error.strerror}"
        ) from None
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        lock.close()
        raise InputError(f"node.journal: another arbiter is writing to {folder}") from None
    return lock
