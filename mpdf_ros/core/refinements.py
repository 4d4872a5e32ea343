"""Refinements in flight: held back until asked for, and matched to their requests."""

from collections.abc import Iterable
from dataclasses import dataclass

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.stream import KEPT

LATENCY_STEP = 0.25
RETRY = 0.995
"""The latency of a source that is too slow to ask shrinks by this each case, so it is retried."""
LONGEST_WAIT_NS = 5_000_000_000
"""How long a request stays open after its case was due."""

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
    overdue: bool = False
    look: Look | None = None


@dataclass(eq=False, init=False)
class Refinements:
    """Each list has an item for each source."""

    offering: list[int]
    """The sources that can refine."""
    next_frame: list[bool]
    tolerance_ns: int
    latency_ns: list[float]
    asked: list[int]
    failed: list[int]
    """Those that gave no answer by the deadline."""
    paid_stamps: tuple[int, ...]
    """Of the opinions that last earned their share of the budget."""
    requests: list[list[Request]]
    unasked: list[list[tuple[int, Look]]]
    """Refinements that stream anyway, with their stamps."""

    def __init__(self, config: Config) -> None:
        refines = [source.refine for source in config.sources.values()]
        self.offering = [source for source, refine in enumerate(refines) if refine is not None]
        self.next_frame = [refine is not None and refine.next_frame for refine in refines]
        self.tolerance_ns = nanoseconds(config.gather.tolerance_ms)
        self.latency_ns = [0.0] * len(refines)
        self.asked, self.failed = [0] * len(refines), [0] * len(refines)
        self.drop_all()

    def drop_all(self) -> None:
        self.paid_stamps = (-1,) * len(self.asked)
        self.requests, self.unasked = [[] for _ in self.asked], [[] for _ in self.asked]

    def within(self, sources: Iterable[int], time_left_ns: int) -> list[int]:
        """Those whose refinement can be expected in this time."""
        return [source for source in sources if self.latency_ns[source] < time_left_ns]

    def admit(self, sources: list[int], stamps: tuple[int, ...], time_left_ns: int) -> int:
        """A batch has come that these sources could refine. Gives how many messages are new."""
        paid, self.paid_stamps = self.paid_stamps, stamps
        for source in self.offering:
            if self.latency_ns[source] >= time_left_ns:
                self.latency_ns[source] *= RETRY
        return sum([stamps[source] != paid[source] for source in sources])

    def paid_for(self, source: int, stamp_ns: int) -> Request | None:
        requests = self.requests[source]
        return requests[-1] if requests and requests[-1].stamp_ns == stamp_ns else None

    def ask(self, source: int, stamp_ns: int, now_ns: int, until_ns: int) -> Request:
        request = Request(source, stamp_ns, now_ns, until_ns)
        self.requests[source].append(request)
        del self.requests[source][:-KEPT]
        self.asked[source] += 1
        earliest_ns = stamp_ns - self.tolerance_ns
        recent = [entry for entry in reversed(self.unasked[source]) if entry[0] >= earliest_ns]
        if waiting := [entry for entry in recent if self._answers(request, entry[0])]:
            self._close(request, min(waiting, key=lambda e: abs(e[0] - stamp_ns))[1], now_ns)
        return request

    def receive(self, source: int, stamp_ns: int, look: Look, now_ns: int) -> list[Request]:
        """Gives the requests that it answers."""
        self.unasked[source].append((stamp_ns, look))
        del self.unasked[source][:-KEPT]
        answered = [r for r in self._open(source, now_ns) if self._answers(r, stamp_ns)]
        for request in answered:
            self._close(request, look, now_ns)
        return answered

    def awaited_since(self, now_ns: int) -> int | None:
        """The oldest stamp of an opinion whose refinement may yet come."""
        sources = [source for source in self.offering if not self.next_frame[source]]
        return min((r.stamp_ns for s in sources for r in self._open(s, now_ns)), default=None)

    def was_asked(self, source: int, stamp_ns: int) -> bool:
        """Whether a refinement with this stamp was asked for, however long ago it was due."""
        return any(self._answers(request, stamp_ns) for request in self.requests[source])

    def expire(self, request: Request, now_ns: int) -> None:
        if request.look is None and not request.overdue and now_ns >= request.until_ns:
            request.overdue = True
            self._fail(request)

    def _open(self, source: int, now_ns: int) -> list[Request]:
        oldest_ns = now_ns - LONGEST_WAIT_NS
        return [r for r in self.requests[source] if r.look is None and r.until_ns >= oldest_ns]

    def _answers(self, request: Request, stamp_ns: int) -> bool:
        if self.next_frame[request.source]:
            return stamp_ns > request.stamp_ns
        return abs(stamp_ns - request.stamp_ns) <= self.tolerance_ns

    def _close(self, request: Request, look: Look, now_ns: int) -> None:
        request.look = look
        if request.overdue or now_ns > request.until_ns:
            return
        if look:
            self._took(request.source, now_ns - request.asked_ns)
        else:
            self._fail(request)

    def _fail(self, request: Request) -> None:
        """As if it were far too slow, so that a few failures in a row stop the asking."""
        self.failed[request.source] += 1
        self._took(request.source, 2 * (request.until_ns - request.asked_ns))

    def _took(self, source: int, took_ns: int) -> None:
        self.latency_ns[source] += LATENCY_STEP * (took_ns - self.latency_ns[source])
