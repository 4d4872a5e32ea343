"""Reading a journal, or as much of it as is whole."""

import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, ValidationError

from mpdf_ros.config import Config
from mpdf_ros.core.driving import Driven
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Event
from mpdf_ros.core.views import Policy
from mpdf_ros.errors import InputError
from mpdf_ros.objects import make_arbiter
from mpdf_ros.storage.journal import checkpoint, frames
from mpdf_ros.storage.journal.entries import Entry, decode
from mpdf_ros.storage.journal.frames import Damaged
from mpdf_ros.storage.journal.mounts import mounts_in

Warn = Callable[[str], None]
_UNLOADABLE = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


class Header(BaseModel, frozen=True):
    release: str
    arithmetic: str = "numpy"
    started_ns: int
    config: Config
    """As it stood then, with the changes made while running."""
    config_hash: str
    policy_name: str
    policy_digest: str


class Segment:
    """Part of a run. `drive(segment.restore(policy), segment.events(), live=True)` repeats it."""

    def __init__(self, path: Path, journal: Path, warn: Warn) -> None:
        """`journal` is what was opened: its folder, or this file."""
        self.path, self._journal, self._warn = path, journal, warn
        with path.open("rb") as file:
            _check_start(path, file.read(len(frames.MAGIC) + 1))
            try:
                self.header = Header.model_validate(frames.unpack(file))
            except EOFError:
                raise Damaged("it is cut off") from None
            except ValidationError as error:
                raise Damaged(f"its header is not valid: {error.errors()[0]['msg']}") from None
            self._checkpoint_at = file.tell()

    def entries(self) -> Iterator[tuple[int, Entry]]:
        """Events with the times that the node used, each followed by its decisions."""
        with self._from_checkpoint() as file:
            frames.skip(file)
            try:
                if file.tell() > self.path.stat().st_size:
                    raise Damaged("it is cut off")
                while isinstance(frame := frames.unpack(file), list):
                    yield from [decode(stored, self.header.config) for stored in frame]
                raise Damaged("it is damaged")
            except EOFError:
                pass
            except Damaged as error:
                self._warn(f"{self.path}: {error}; what came before is used")
            except ValueError:
                self._warn(f"{self.path}: an entry is not valid; what came before is used")

    def events(self) -> Iterator[tuple[int, Event]]:
        return ((now, entry) for now, entry in self.entries() if not isinstance(entry, Decision))

    def decisions(self) -> Iterator[Decision]:
        """Those that the node published."""
        return (entry for _, entry in self.entries() if isinstance(entry, Decision))

    def mounts(self) -> list[tuple[int, Event]]:
        """What an arbiter of objects must be told first, unless it resumes from the checkpoint."""
        if not (objects := self.header.config.objects):
            return []
        try:
            with self._from_checkpoint() as file:
                events = mounts_in(frames.unpack(file), objects)
        except (Damaged, EOFError, *_UNLOADABLE):
            self._warn(f"{self.path}: the cameras and transforms in its checkpoint are unreadable")
            return []
        return [(self.header.started_ns, event) for event in events]

    def restore(self, policy: Policy) -> Driven:
        """The arbiter as it was when the segment began."""
        if policy.digest != self.header.policy_digest:
            self._warn(
                f"{self._journal} was written with the policy {self.header.policy_name} "
                f"({self.header.policy_digest}), not this one; decisions may differ"
            )
        arbiter = make_arbiter(self.header.config, policy)
        try:
            with self._from_checkpoint() as file:
                is_whole = checkpoint.restore(frames.unpack(file), arbiter)
        except (Damaged, EOFError, *_UNLOADABLE):
            self._warn(f"{self.path}: its checkpoint is unreadable; starting with nothing learned")
            return make_arbiter(self.header.config, policy)
        if not is_whole:
            for now_ns, event in self.mounts():
                arbiter.handle(event, now_ns)
            self._warn(
                f"{self._journal} was written by another build of release {self.header.release}; "
                "starting from what it had learned, so decisions may differ"
            )
        elif self.header.arithmetic != checkpoint.ARITHMETIC:
            self._warn(
                f"{self._journal} was written with the core {self.header.arithmetic!r:.40}, "
                f"not {checkpoint.ARITHMETIC!r}; the last digits may differ"
            )
        return arbiter

    @contextmanager
    def _from_checkpoint(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as file:
            file.seek(self._checkpoint_at)
            yield file


def is_journal(path: Path | str) -> bool:
    """Whether this is a journal's folder, or one of its segments."""
    path = Path(path)
    return bool(frames.segment_paths(path)) if path.is_dir() else path.suffix == frames.SUFFIX


def open_journal(path: Path | str, warn: Warn | None = None) -> list[Segment]:
    """The segments of a folder, oldest first, or the one in a file. `warn` hears each loss once."""
    path, warn = Path(path), functools.cache(warn or logging.getLogger(__name__).warning)
    segments, losses = [], []
    try:
        for file in frames.segment_paths(path) if path.is_dir() else [path]:
            try:
                segments.append(Segment(file, path, warn))
            except Damaged as error:
                losses.append(f"cannot read {file}: {error}")
    except OSError as error:
        raise InputError(f"cannot read the journal {path}: {error.strerror}") from None
    if not segments:
        raise InputError(losses[0] if losses else f"{path} has no *{frames.SUFFIX} files")
    for loss in losses:
        warn(loss)
    return segments


def _check_start(path: Path, start: bytes) -> None:
    if start[:-1] != frames.MAGIC:
        raise Damaged("it is cut off" if frames.MAGIC.startswith(start) else "it is not a journal")
    if start[-1] > frames.VERSION:
        raise InputError(
            f"{path} is a journal of version {start[-1]}, and this release reads up to "
            f"{frames.VERSION}; upgrade mpdf_ros"
        )
