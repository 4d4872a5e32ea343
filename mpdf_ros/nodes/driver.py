"""Drives the core on a robot: events in, and whatever comes of them out to those who listen."""

from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from mpdf_ros.core.driving import Driven
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Event, Tick
from mpdf_ros.storage.journal import JournalWriter

Kind = TypeVar("Kind")


class Driver:
    def __init__(
        self, core: Driven, now_ns: Callable[[], int], journal: JournalWriter | None
    ) -> None:
        self.core, self.now_ns = core, now_ns
        self._journal = journal
        self._listeners: dict[type, list[Callable[[Any], None]]] = {}
        self._inbox: deque[Event] = deque()
        self._fed_ns = 0

    def on(self, kind: type[Kind], listener: Callable[[Kind], None]) -> None:
        """Call `listener` with each effect, record, grade or handled event of this kind."""
        self._listeners.setdefault(kind, []).append(listener)

    def hand_over(self, successor: "Driver") -> None:
        """The journal goes to `successor`, and whatever is still fed to this one is dropped."""
        successor._journal, self._journal = self._journal, None
        for driver in (self, successor):  # listeners lead back, and would keep the old core alive
            driver._listeners.clear()
        self.now_ns = lambda: 0
        if successor._journal:
            successor._journal.start_over(successor.core, successor._fed_ns)

    def feed(self, event: Event, now_ns: int | None = None) -> None:
        """An event that a listener feeds waits until the one in hand is done with."""
        now_ns = self.now_ns() if now_ns is None else now_ns
        if now_ns == 0:  # simulated time, and no clock yet
            return
        self._inbox.append(event)
        if len(self._inbox) > 1:
            return
        try:
            if self._journal and not self._fed_ns:
                self._journal.keep_up(self.core, now_ns)
            self._fed_ns = now_ns
            while self._inbox:
                self._step(self._inbox[0], now_ns)
                self._inbox.popleft()
        finally:  # rclpy swallows what some callbacks raise, and later events must not wait
            self._inbox.clear()

    def tick_if_due(self) -> int | None:
        """Returns how long it is until the next tick."""
        now_ns, wake_ns = self.now_ns(), self.core.wake_ns
        if wake_ns is None or not self._fed_ns <= now_ns < wake_ns:
            self.feed(Tick(), now_ns)
            now_ns, wake_ns = self.now_ns(), self.core.wake_ns
        return None if wake_ns is None else wake_ns - now_ns

    def _step(self, event: Event, now_ns: int) -> None:
        try:
            effects = self.core.handle(event, now_ns)
            self._announce(effects)
        finally:  # after publishing, and even if the event has crashed the core
            if self._journal:
                self._journal.record(now_ns, event)
        self._announce([*self.core.reflect(), event])
        if self._journal and (decisions := [e for e in effects if isinstance(e, Decision)]):
            for decision in decisions:
                self._journal.record(now_ns, decision)
            if self._journal.keep_up(self.core, now_ns):  # the next decision is furthest away now
                self._inbox.append(Tick(hurry=True))

    def _announce(self, happenings: list[Any]) -> None:
        for happening in happenings:
            for kind in type(happening).__mro__:
                for listener in self._listeners.get(kind, ()):
                    listener(happening)
