"""The sightings behind the opinions that the core gathers."""

from dataclasses import dataclass, replace
from itertools import compress

from mpdf_ros.core.case import Case
from mpdf_ros.core.stream import KEPT
from mpdf_ros.objects.sightings import Sightings


@dataclass
class Store:
    """By the channels of the objects' question, which has one more source than the zone's."""

    held: list[dict[int, Sightings]]
    nothing: dict[int, Sightings]
    """What silence means from each source that publishes only what it finds, until it speaks."""

    def add(self, channel: int, stamp_ns: int, sightings: Sightings) -> None:
        held = self.held[channel]
        held.pop(stamp_ns, None)
        held[stamp_ns] = sightings
        if len(held) > KEPT:
            del held[next(iter(held))]

    def gave_poses(self, channel: int) -> bool:
        last = next(reversed(self.held[channel].values()), None)
        return last is not None and last.details is not None

    def sightings(self, case: Case) -> dict[int, Sightings]:
        """Those of each channel that is heard in the zone's case."""
        seen = {}
        stamps, count = case.stamps, len(case.stamps)
        for channel in compress(range(2 * count), case.heard.tolist()):
            source = channel % count
            stamp_ns = stamps[source]
            if channel >= count:
                if held := self.held[channel + 1]:
                    seen[channel + 1] = held[min(held, key=lambda other: abs(other - stamp_ns))]
            elif stamp_ns in self.held[source]:
                seen[source] = self.held[source][stamp_ns]
            elif source in self.nothing:
                seen[source] = self._silence(source, case.stamp_ns)
        return seen

    def _silence(self, source: int, stamp_ns: int) -> Sightings:
        last = next(reversed(self.held[source].values()), self.nothing[source])
        return replace(last, views=last.views[:, :0], stamp_ns=stamp_ns)
