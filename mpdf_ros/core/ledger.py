"""Decisions that wait for their outcome, and outcomes that wait for their decision."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.events import Outcome

MOST_EARLY_OUTCOMES = 256


class Waits(Protocol):
    @property
    def subject(self) -> str: ...

    @property
    def stamp_ns(self) -> int: ...

    @property
    def size(self) -> int:
        """About how many bytes it holds."""


Item = TypeVar("Item", bound=Waits)
Told = TypeVar("Told", bound=Outcome)


def nearest(stamps: Sequence[int], stamp_ns: int, tolerance_ns: int) -> int | None:
    """Its place among one or more sorted stamps, if it is near enough. A tie goes to the older."""
    place = bisect_left(stamps, stamp_ns)
    if place == len(stamps) or (place and stamp_ns - stamps[place - 1] <= stamps[place] - stamp_ns):
        place -= 1
    return place if abs(stamps[place] - stamp_ns) <= tolerance_ns else None


@dataclass(frozen=True)
class Pending(Generic[Item, Told]):
    """All that is in a ledger."""

    items: list[Item]
    early: list[Told]
    dropped: bool


class Ledger(Generic[Item, Told]):
    """By subject and stamp. It keeps `outcomes.max_pending` instants, and at most `most_bytes`."""

    def __init__(self, config: Config, most_bytes: int, kind: Any) -> None:
        self.kind = kind
        """The type of its `Pending`, for a checkpoint."""
        self._tolerance_ns = nanoseconds(config.outcomes.tolerance_ms)
        self._same_ns = min(self._tolerance_ns, nanoseconds(config.gather.tolerance_ms))
        self._most_instants, self._most_bytes = config.outcomes.max_pending, most_bytes
        self.clear()

    def clear(self) -> None:
        self._items: deque[Item] = deque()
        self._pages: dict[str, tuple[list[int], list[Item]]] = {}
        self._early: list[Told] = []
        self._instants = self._bytes = 0
        self._dropped = False

    @property
    def newest(self) -> Item | None:
        return self._items[-1] if self._items else None

    def add(self, item: Item) -> list[tuple[Item, Told]]:
        """Keep a decision, the newest on its subject. Gives the matches of early outcomes."""
        subject, stamp_ns, items = item.subject, item.stamp_ns, self._items
        self._instants += not items or items[-1].stamp_ns != stamp_ns
        self._bytes += item.size
        items.append(item)
        stamps, page = self._pages.get(subject) or self._pages.setdefault(subject, ([], []))
        stamps.append(stamp_ns)
        page.append(item)
        while self._instants > self._most_instants or self._bytes > self._most_bytes:
            self._drop_oldest()
        if not self._early:
            return []
        waiting = [outcome for outcome in self._early if outcome.subject == subject]
        self._early = [outcome for outcome in self._early if outcome.subject != subject]
        return [(found, outcome) for outcome in waiting for found in self.match(outcome)]

    def match(self, outcome: Told) -> list[Item]:
        """The decisions that it is about. It is kept for any that are still to come."""
        stamps, page = self._pages.get(outcome.subject, ([], []))
        start_ns, end_ns = outcome.start_ns, outcome.end_ns
        if end_ns is not None:
            if not stamps or stamps[-1] < end_ns:
                self._keep(
                    replace(outcome, start_ns=max([start_ns, *(s + 1 for s in stamps[-1:])]))
                )
            return page[bisect_left(stamps, start_ns) : bisect_right(stamps, end_ns)]
        if not stamps or stamps[-1] < start_ns - self._same_ns:
            self._keep(outcome)  # a nearer decision may yet come
            return []
        place = nearest(stamps, start_ns, self._tolerance_ns)
        return [] if place is None else [page[place]]

    def neighbours(self, item: Item) -> tuple[Iterator[Item], Iterator[Item]]:
        """The earlier decisions on its subject, and the later ones, each from the nearest on."""
        stamps, page = self._pages.get(item.subject, ([], []))
        place = bisect_left(stamps, item.stamp_ns)
        sides = range(place - 1, -1, -1), range(place + 1, len(page))
        return map(page.__getitem__, sides[0]), map(page.__getitem__, sides[1])

    def too_late(self, outcome: Outcome) -> str:
        """What to tell the user if all decisions that it is about have been dropped."""
        last_ns = outcome.start_ns if outcome.end_ns is None else outcome.end_ns
        if not (self._dropped and self._items):
            return ""
        if last_ns >= self._items[0].stamp_ns - self._tolerance_ns:
            return ""
        advice = "; raise 'outcomes.max_pending'" * (self._instants == self._most_instants)
        kept = f"only the last {self._instants} decisions wait for theirs"
        return f"one came too late, as {kept}{advice}"

    def pending(self) -> Pending[Item, Told]:
        return Pending(list(map(copy, self._items)), list(self._early), self._dropped)

    def resume(self, pending: Pending[Item, Told]) -> None:
        self.clear()
        for item in pending.items:
            self.add(item)
        self._early, self._dropped = pending.early, pending.dropped

    def _keep(self, outcome: Told) -> None:
        self._early.append(outcome)
        del self._early[:-MOST_EARLY_OUTCOMES]

    def _drop_oldest(self) -> None:
        item, self._dropped = self._items.popleft(), True
        self._instants -= not self._items or self._items[0].stamp_ns != item.stamp_ns
        self._bytes -= item.size
        stamps, page = self._pages[item.subject]
        del stamps[0], page[0]
        if not page:
            del self._pages[item.subject]
