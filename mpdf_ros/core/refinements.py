"""Refinements in flight: held back until asked for, and matched to their requests."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.stream import KEPT

LATENCY_STEP = 0.25
RETRY = 0.995
"""The latency of a source that is too slow to ask shrinks by this each case, so it is retried."""


@dataclass(eq=False)
class Request:
    """One paid look at one opinion. Every case that holds the opinion shares it."""

    source: int
    stamp_ns: int
    asked_ns: int
    until_ns: int
    closed: bool = False
    probabilities: Floats | None = None


class Refinements:
    def __init__(self, config: Config, tolerance_ns: int) -> None:
        refines = [source.refine for source in config.sources.values()]
        self.offering = [source for source, refine in enumerate(refines) if refine is not None]
        self.next_frame = [refine is not None and refine.next_frame for refine in refines]
        costs = np.array([refine.cost if refine else 1.0 for refine in refines])
        self.costs = costs / (costs[self.offering].mean() if self.offering else 1.0)
        self.latency_ns = [0.0] * len(refines)
        self.asked = [0] * len(refines)
        self.failed = [0] * len(refines)
        self._tolerance_ns = tolerance_ns
        self._requests: list[deque[Request]] = [deque(maxlen=KEPT) for _ in refines]
        self._unasked: list[deque[tuple[int, Floats | None]]] = [
            deque(maxlen=KEPT) for _ in refines
        ]
        self._newest_ns = [-math.inf] * len(refines)
        """No refinement that is held has a later stamp."""

    def within(self, sources: Iterable[int], time_left_ns: int) -> list[int]:
        """Those whose refinement can be expected in this time."""
        return [source for source in sources if self.latency_ns[source] < time_left_ns]

    def relent(self, time_left_ns: int) -> None:
        for source in self.offering:
            if self.latency_ns[source] >= time_left_ns:
                self.latency_ns[source] *= RETRY

    def paid_for(self, source: int, stamp_ns: int) -> Request | None:
        requests = self._requests[source]
        return requests[-1] if requests and requests[-1].stamp_ns == stamp_ns else None

    def ask(self, source: int, stamp_ns: int, now_ns: int, until_ns: int) -> Request:
        request = Request(source, stamp_ns, now_ns, until_ns)
        self._requests[source].append(request)
        self.asked[source] += 1
        earliest_ns = stamp_ns - self._tolerance_ns
        if self._newest_ns[source] < earliest_ns:
            return request
        recent = [entry for entry in reversed(self._unasked[source]) if entry[0] >= earliest_ns]
        waiting = [entry for entry in recent if self._answers(request, entry[0])]
        if waiting:
            nearest = min(waiting, key=lambda entry: abs(entry[0] - stamp_ns))
            self._close(request, nearest[1], now_ns)
        return request

    def receive(
        self, source: int, stamp_ns: int, probabilities: Floats | None, now_ns: int
    ) -> None:
        self._unasked[source].append((stamp_ns, probabilities))
        if stamp_ns > self._newest_ns[source]:
            self._newest_ns[source] = stamp_ns
        for request in reversed(self._requests[source]):
            if request.until_ns < now_ns:
                break
            if not request.closed and self._answers(request, stamp_ns):
                self._close(request, probabilities, now_ns)

    def was_asked(self, source: int, stamp_ns: int) -> bool:
        """Whether a refinement with this stamp was asked for, however long ago it was due."""
        return any(self._answers(request, stamp_ns) for request in self._requests[source])

    def expire(self, request: Request, now_ns: int) -> None:
        if not request.closed and now_ns >= request.until_ns:
            self._close(request, None, now_ns)

    def drop_all(self) -> None:
        for requests, unasked in zip(self._requests, self._unasked, strict=True):
            requests.clear()
            unasked.clear()

    def _answers(self, request: Request, stamp_ns: int) -> bool:
        if self.next_frame[request.source]:
            return stamp_ns > request.stamp_ns
        return abs(stamp_ns - request.stamp_ns) <= self._tolerance_ns

    def _close(self, request: Request, probabilities: Floats | None, now_ns: int) -> None:
        request.closed, request.probabilities = True, probabilities
        took_ns = now_ns - request.asked_ns
        if probabilities is None:  # as if far too slow: a few failures in a row stop the asking
            self.failed[request.source] += 1
            took_ns = 2 * (request.until_ns - request.asked_ns)
        latency = self.latency_ns[request.source]
        self.latency_ns[request.source] = latency + LATENCY_STEP * (took_ns - latency)
