"""The images and scans around the moments, from one pass over a bag."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mpdf_ros.adapters.reading import BadMessage
from mpdf_ros.adapters.stamps import clock_fault, header_stamp_ns, is_unset
from mpdf_ros.errors import InputError
from mpdf_ros.replay.bags import Bag, Message, Topic
from mpdf_ros.teaching.moment import AROUND_NS
from mpdf_ros.teaching.page.drawings import draw

STEP_NS = AROUND_NS // 3
OFFSETS_NS = range(-AROUND_NS, AROUND_NS + 1, STEP_NS)
"""From a moment to each instant that gets a frame."""
REACH_NS = STEP_NS // 2
"""How far a frame may be from its instant."""
MOST_BYTES = 30_000_000
"""Of all thumbnails, unless there are so many that the smallest size takes more."""


@dataclass(frozen=True)
class Frame:
    stamp_ns: int
    drawing: str


def read_frames(
    bag: Bag,
    topics: Sequence[Topic],
    stamps: Sequence[int],
    warn: Callable[[str], None],
    required: bool,
) -> dict[str, dict[int, Frame]]:
    """Each topic's frames by instant. One that cannot be shown is left out, unless `required`."""
    if not topics:
        return {}
    instants = sorted({stamp_ns + offset_ns for stamp_ns in stamps for offset_ns in OFFSETS_NS})
    share = MOST_BYTES // (len(topics) * len(instants))
    readers = {topic.name: _Reader(topic, instants, share) for topic in topics}
    _feed(readers, bag)
    views = {}
    for name, reader in readers.items():
        frames, problems = reader.finish(), "; ".join(reader.problems)
        if frames:
            views[name] = frames
            if problems:
                warn(f"some frames on {name} are left out: {problems}")
        elif problems and required:
            raise InputError(f"--show: {name} cannot be shown: {problems}")
        else:
            warn(f"{name} is not shown: {problems or 'it has no message near any of the moments'}")
    return views


def _feed(readers: dict[str, "_Reader"], bag: Bag) -> None:
    """A topic whose layout does not fit ends the pass. Each is then read by itself."""
    try:
        for message in bag.messages(readers):
            readers[message.topic].add(message)
    except InputError as error:
        for name, reader in readers.items():
            if len(readers) > 1:
                _feed({name: reader}, bag)
            else:
                reader.problems = {str(error): None}


class _Reader:
    """One topic. If its stamps are unset, or on another clock, receive times serve."""

    def __init__(self, topic: Topic, instants: Sequence[int], most_bytes: int) -> None:
        self._type_name, self._most_bytes = topic.type_name, most_bytes
        self._by_stamp = _Nearest(instants, self._draw)
        self._by_receipt = _Nearest(instants, self._draw)
        self.problems: dict[str, None] = {}

    def add(self, message: Message) -> None:
        content, received_ns = message.content, message.received_ns
        if content is None:
            self.problems[message.problem] = None
            return
        stamp_ns = header_stamp_ns(content) or 0
        if not is_unset(stamp_ns, received_ns):
            self._by_stamp.add(stamp_ns, content)
        if not self._by_stamp.frames and clock_fault(stamp_ns, received_ns):
            self._by_receipt.add(received_ns, content)

    def finish(self) -> dict[int, Frame]:
        return self._by_stamp.finish() or self._by_receipt.finish()

    def _draw(self, content: Any) -> str | None:
        try:
            return draw(self._type_name, content, self._most_bytes)
        except BadMessage as error:
            self.problems[str(error)] = None
            return None


class _Nearest:
    """The frame nearest to each instant.

    It is one of the two messages on either side, so only the last message is held, and the many
    that lie between instants are never drawn.
    """

    def __init__(self, instants: Sequence[int], draw: Callable[[Any], str | None]) -> None:
        self._instants, self._draw = instants, draw
        self._last: list[tuple[int, Any]] = []
        self.frames: dict[int, Frame] = {}

    def add(self, stamp_ns: int, content: Any) -> None:
        pair = [*self._last, (stamp_ns, content)]
        if self._last and self._last[0][0] <= stamp_ns:
            self._offer(pair, self._last[0][0], stamp_ns)
        else:  # the first message, or time went backwards
            self.finish()
            self._offer(pair, stamp_ns - REACH_NS, stamp_ns)
        self._last = pair[-1:]

    def finish(self) -> dict[int, Frame]:
        for stamp_ns, _ in self._last:
            self._offer(self._last, stamp_ns, stamp_ns + REACH_NS)
        return self.frames

    def _offer(self, messages: list[tuple[int, Any]], first_ns: int, last_ns: int) -> None:
        between = slice(
            bisect_left(self._instants, first_ns), bisect_right(self._instants, last_ns)
        )
        for instant_ns in self._instants[between]:
            for stamp_ns, content in sorted(messages, key=lambda one: abs(one[0] - instant_ns)):
                held = self.frames.get(instant_ns)
                limit_ns = abs(held.stamp_ns - instant_ns) if held else REACH_NS + 1
                if abs(stamp_ns - instant_ns) < limit_ns and (drawing := self._draw(content)):
                    self.frames[instant_ns] = Frame(stamp_ns, drawing)
