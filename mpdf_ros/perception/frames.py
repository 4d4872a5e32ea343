"""A camera's recent frames, and which of them a request is about."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Frame:
    stamp_ns: int
    image: Any


class Frames:
    """Any thread may call it. Each `find` leads to one call of `found`, with the stamp that was
    asked about and the image nearest to it, or None if there is none within the tolerance.

    A quicker sensor can raise a question before the camera's frame of that instant has come. The
    newest such request waits for it, for as long as the tolerance.
    """

    def __init__(self, count: int, tolerance_ns: int, found: Callable[[int, Any], None]) -> None:
        self._kept: deque[Frame] = deque(maxlen=count)
        self._tolerance_ns, self._found = tolerance_ns, found
        self._early: tuple[int, threading.Timer] | None = None
        self._lock = threading.RLock()

    def add(self, frame: Frame) -> None:
        with self._lock:
            self._kept.append(frame)
            if self._early and frame.stamp_ns >= self._early[0]:
                self.stop_waiting()

    def find(self, stamp_ns: int) -> None:
        with self._lock:
            self.stop_waiting()
            if self._tolerance_ns and not (self._kept and self._kept[-1].stamp_ns >= stamp_ns):
                timer = threading.Timer(self._tolerance_ns / 1e9, self._give_up, [stamp_ns])
                timer.daemon = True
                self._early = stamp_ns, timer
                timer.start()
            else:
                self._settle(stamp_ns)

    def stop_waiting(self) -> None:
        with self._lock:
            if self._early:
                (stamp_ns, timer), self._early = self._early, None
                timer.cancel()
                self._settle(stamp_ns)

    def _give_up(self, stamp_ns: int) -> None:
        with self._lock:
            if self._early and self._early[0] == stamp_ns:
                self.stop_waiting()

    def _settle(self, stamp_ns: int) -> None:
        near = [f for f in reversed(self._kept) if abs(f.stamp_ns - stamp_ns) <= self._tolerance_ns]
        nearest = min(near, key=lambda frame: abs(frame.stamp_ns - stamp_ns), default=None)
        self._found(stamp_ns, nearest.image if nearest else None)
