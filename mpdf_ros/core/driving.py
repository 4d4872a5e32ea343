"""Drive an arbiter from a stream of timed events, as replay and the trainer do."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from mpdf_ros.config import Config
from mpdf_ros.core.agents import Agents
from mpdf_ros.core.arrays import Learned
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.effects import AskAgent, Effect
from mpdf_ros.core.events import Answer, Event, Tick
from mpdf_ros.core.ledger import Ledger
from mpdf_ros.core.record import Finding, Record
from mpdf_ros.core.status import SourceStatus, Watch

Happening = Effect | Record | Graded | Finding

MOST_IDLE_TICKS = 1000
"""A longer gap in a recording is skipped: a clock that jumps by years must not fill the disk."""


class Driven(Protocol):
    """What a driver uses of an `Arbiter`, or of an arbiter of objects."""

    @property
    def config(self) -> Config: ...
    @property
    def agents(self) -> Agents: ...
    @property
    def watch(self) -> Watch: ...
    @property
    def wake_ns(self) -> int | None: ...
    @property
    def busy(self) -> bool: ...
    @property
    def deliberating(self) -> bool: ...
    @property
    def ledgers(self) -> list[Ledger[Any, Any]]: ...
    def handle(self, event: Event, now_ns: int) -> list[Effect]: ...
    def reflect(self) -> Sequence[Record | Graded | Finding]: ...
    def arrays(self, everything: bool = False) -> dict[str, Learned]: ...
    def status(self, at_ns: int | None = None) -> tuple[SourceStatus, ...]: ...
    def running(self) -> Any: ...
    def resume(self, running: Any) -> None: ...


def drive(
    arbiter: Driven, stream: Iterable[tuple[int, Event]], live: bool = False
) -> Iterator[Happening]:
    """Everything that happens, in order.

    Timers fire on time, and remote agents answer at once with the arbiter's policy. A `live`
    stream, such as a node's journal, brings its own ticks and answers instead.
    """
    for now_ns, event in stream:
        for _ in range(0 if live else MOST_IDLE_TICKS):
            if (wake_ns := arbiter.wake_ns) is None or wake_ns >= now_ns:
                break
            yield from _step(arbiter, Tick(), wake_ns, live)
        yield from _step(arbiter, event, now_ns, live)
    while not live and arbiter.busy and (wake_ns := arbiter.wake_ns) is not None:
        yield from _step(arbiter, Tick(), wake_ns, live)


def _step(arbiter: Driven, event: Event, now_ns: int, live: bool) -> list[Happening]:
    effects = arbiter.handle(event, now_ns)
    happened: list[Happening] = [*effects, *arbiter.reflect()]
    for ask in effects:
        if isinstance(ask, AskAgent) and not live:
            scores = tuple(arbiter.agents.policy.scores(ask.views)[ask.row].tolist())
            happened += _step(
                arbiter, Answer(ask.source, ask.stamp_ns, ask.round, scores), now_ns, live
            )
    return happened
