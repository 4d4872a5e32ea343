"""Refinements in flight: held back until asked for, and matched to their requests."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mpdf_ros.config import Config
from mpdf_ros.config.schema import RefineConfig
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.stream import KEPT

STEP = 0.25
"""Of the running means of a refiner's latency, and of how often it is in vain."""
IN_VAIN = 0.5
"""A refiner rests while more than this share of its recent answers have been."""
RETRY = 0.995
"""That share, and a latency that is too long, shrink by this each case, so it is tried again."""

Look = dict[str, Floats]
"""What a refinement says, by subject. It is empty if the refinement failed."""


@dataclass(eq=False)
class Request:
    """One paid look at one message. It serves every case that holds an opinion from that message.

    It outlives them, so that an answer which comes after the decision can still be used.
    """

    source: int
    stamp_ns: int
    asked_ns: int
    until_ns: int
    """When its case is due."""
    serial: int
    """Of its batch."""
    is_awaited: bool
    """Whether its answer can be expected before then."""
    look: Look | None = None


@dataclass
class Refiner:
    """How one source's refinements have lately gone."""

    next_frame: bool
    most_in_flight: int
    timeout_ns: int
    requests: list[Request]
    in_flight: list[Request]
    unasked: list[tuple[int, Look]]
    """Refinements that stream anyway, with their stamps."""
    latency_ns: float = 0.0
    lag: float = 0.0
    """The batches that pass before an answer comes."""
    in_vain: float = 0.0
    wasted: int = 0
    """How many of its newest answers, in a row, failed or could not be used."""
    asked: int = 0
    failed: int = 0
    newest: Look = field(default_factory=dict)
    """The last answer that it was asked for."""
    asked_at: int = -(10**6)
    """The serial number of its last request's batch."""

    @property
    def is_free(self) -> bool:
        return len(self.in_flight) < self.most_in_flight

    @property
    def is_resting(self) -> bool:
        return self.in_vain > IN_VAIN


@dataclass(init=False, eq=False)
class Refinements:
    offering: list[int]
    """The sources that can refine."""
    of: list[Refiner]
    """One for each source."""
    tolerance_ns: int
    serial: int
    """A count of the batches."""
    paid_stamps: tuple[int, ...]
    """Of the opinions that last earned their share of the budget."""

    def __init__(self, config: Config) -> None:
        refines = [source.refine for source in config.sources.values()]
        self.offering = [source for source, refine in enumerate(refines) if refine is not None]
        self.of = [
            Refiner(r.next_frame, r.max_in_flight, nanoseconds(r.timeout_ms), [], [], [])
            for r in (refine or RefineConfig() for refine in refines)
        ]
        self.tolerance_ns, self.serial = nanoseconds(config.gather.tolerance_ms), 0
        self.drop_all()

    def drop_all(self) -> None:
        self.paid_stamps = (-1,) * len(self.of)
        for refiner in self.of:
            refiner.requests, refiner.in_flight, refiner.unasked = [], [], []

    def within(self, sources: Iterable[int], time_left_ns: int) -> list[int]:
        """Those whose refinement can be expected in this time."""
        return [source for source in sources if self.of[source].latency_ns < time_left_ns]

    def admit(self, sources: list[int], stamps: tuple[int, ...], now_ns: int, due_ns: int) -> int:
        """A batch has come that these sources could refine. Gives how many messages are new."""
        paid, self.paid_stamps = self.paid_stamps, stamps
        self.serial += 1
        for source in self.offering:
            refiner = self.of[source]
            while refiner.in_flight and now_ns > refiner.in_flight[0].until_ns + refiner.timeout_ns:
                self._close(refiner.in_flight[0], {}, now_ns)
            if refiner.is_resting:
                refiner.in_vain *= RETRY
            if refiner.latency_ns >= due_ns - now_ns and not refiner.in_flight:
                refiner.latency_ns *= RETRY
        return sum([stamps[source] != paid[source] for source in sources])

    def paid_for(self, source: int, stamp_ns: int) -> Request | None:
        requests = self.of[source].requests
        return requests[-1] if requests and requests[-1].stamp_ns == stamp_ns else None

    def ask(self, source: int, stamp_ns: int, now_ns: int, until_ns: int) -> Request:
        refiner = self.of[source]
        is_awaited = refiner.latency_ns < until_ns - now_ns
        request = Request(source, stamp_ns, now_ns, until_ns, self.serial, is_awaited)
        refiner.requests = [*refiner.requests[1 - KEPT :], request]
        refiner.in_flight.append(request)
        refiner.asked, refiner.asked_at = refiner.asked + 1, self.serial
        earliest_ns = stamp_ns - self.tolerance_ns
        recent = [entry for entry in reversed(refiner.unasked) if entry[0] >= earliest_ns]
        if waiting := [entry for entry in recent if self._answers(request, entry[0])]:
            self._close(request, min(waiting, key=lambda e: abs(e[0] - stamp_ns))[1], now_ns)
            if request.look:
                self.note_use(source, True)
        return request

    def receive(self, source: int, stamp_ns: int, look: Look, now_ns: int) -> list[Request]:
        """Gives the requests that it answers."""
        refiner = self.of[source]
        refiner.unasked.append((stamp_ns, look))
        del refiner.unasked[:-KEPT]
        answered = [request for request in refiner.in_flight if self._answers(request, stamp_ns)]
        for request in answered:
            self._close(request, look, now_ns)
        return answered

    def note_use(self, source: int, was_used: bool) -> None:
        """Once for each request: its answer joined a vote or came late to some use, or neither."""
        refiner = self.of[source]
        refiner.in_vain += STEP * ((not was_used) - refiner.in_vain)
        refiner.wasted = 0 if was_used else refiner.wasted + 1
        refiner.failed += not was_used

    def awaited(self) -> list[Request]:
        """Those whose answers could still be put into a decided case."""
        return [r for i in self.offering if not self.of[i].next_frame for r in self.of[i].in_flight]

    def awaits(self, source: int, stamp_ns: int) -> bool:
        """Whether a refinement with this stamp would answer a request that is in flight."""
        return any(self._answers(request, stamp_ns) for request in self.of[source].in_flight)

    def was_asked(self, source: int, stamp_ns: int) -> bool:
        """Whether a refinement with this stamp was asked for, however long ago it was due."""
        return any(self._answers(request, stamp_ns) for request in self.of[source].requests)

    def expire(self, request: Request, now_ns: int) -> None:
        """Count an overdue answer as far too slow, so that after a few no case waits for one."""
        if request.look is None and request.is_awaited and now_ns >= request.until_ns:
            request.is_awaited, refiner = False, self.of[request.source]
            refiner.latency_ns += STEP * (2 * (now_ns - request.asked_ns) - refiner.latency_ns)

    def _answers(self, request: Request, stamp_ns: int) -> bool:
        if self.of[request.source].next_frame:
            return stamp_ns > request.stamp_ns
        return abs(stamp_ns - request.stamp_ns) <= self.tolerance_ns

    def _close(self, request: Request, look: Look, now_ns: int) -> None:
        refiner, request.look = self.of[request.source], look
        refiner.in_flight.remove(request)
        if not look:
            self.note_use(request.source, False)
            return
        # One stray delay must not make it slow.
        most_ns = max(2 * refiner.latency_ns, request.until_ns - request.asked_ns)
        refiner.latency_ns += STEP * (min(now_ns - request.asked_ns, most_ns) - refiner.latency_ns)
        refiner.newest = look
        refiner.lag += STEP * (self.serial - request.serial - refiner.lag)
