"""The sightings behind the opinions that the core gathers."""

from itertools import compress

import numpy as np

from mpdf_ros.core.arrays import Flags
from mpdf_ros.core.case import Case
from mpdf_ros.core.stream import KEPT
from mpdf_ros.objects.sightings import WIDTH, Sightings


class Store:
    """By the channels of the objects' question, which has one more source than the zone's."""

    def __init__(self, sources: int, silent: list[bool]) -> None:
        self._count = sources
        self._silent = silent
        self._held: list[dict[int, Sightings]] = [{} for _ in range(2 * sources + 2)]

    def add(self, channel: int, stamp_ns: int, sightings: Sightings) -> None:
        held = self._held[channel]
        held.pop(stamp_ns, None)
        held[stamp_ns] = sightings
        if len(held) > KEPT:
            del held[next(iter(held))]

    def sightings(self, case: Case, voting: Flags) -> dict[int, Sightings]:
        """Those of each channel that votes in the zone's case."""
        seen = {}
        stamps = case.stamps.tolist()
        for channel in compress(range(len(voting)), voting.tolist()):
            source = channel % self._count
            stamp_ns = stamps[source]
            if channel >= self._count:
                if held := self._held[channel + 1]:
                    seen[channel + 1] = held[min(held, key=lambda other: abs(other - stamp_ns))]
            elif stamp_ns in self._held[source]:
                seen[source] = self._held[source][stamp_ns]
            elif self._silent[source]:
                seen[source] = self._silence(source)
        return seen

    def _silence(self, source: int) -> Sightings:
        """An empty message, from a detector that publishes only what it finds."""
        nothing = np.zeros((0, WIDTH))
        last = next(reversed(self._held[source].values()), None)
        if last is None:
            return Sightings(nothing, solid=False, in_image=True)
        return Sightings(nothing, last.solid, last.in_image, last.frame)
