"""A green light needs two sources, where it has two.

A camera in glare can see a green that is not there, and a roadside unit can repeat one that is
over. The vote cannot tell, so where it says go, the first of these that applies decides:

    cameras say go and a unit stop, or reversed stop, however many: those of a kind fail together
    two sources back it                         go, and earn time for one alone
    one does, and another says stop             go only through a brief, unsure flicker
    a camera does, and only the unit is away    go on, if the two began it
    one does, and there is time left            go, and spend it
    a unit that has just turned green does      go, as it has not frozen
    no other has seen the light for long        go once it is sure and steady, unless contradicted
"""

from dataclasses import dataclass
from typing import NamedTuple

from mpdf_ros.config import Config
from mpdf_ros.config.lights import AMBER, LIGHT_LABELS
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.unanimity import ROUNDING, SURE

STOP = LIGHT_LABELS.index(AMBER)
"""The least cautious label that lets no lane go. A light's labels are listed in their order."""
FLICKER_NS = 300_000_000
SHORTEST_GREEN_NS = 5_000_000_000
EARNED = 0.5
"""Of the time for which two agree. So a chance agreement of two faults is not drawn out."""
DAZZLED, USUAL_NS = 0.15, 20_000_000_000
"""A source backs nothing while its confidence is so far below its mean over about this long."""


class Said(NamedTuple):
    label: int
    confidence: float
    age_ns: int


@dataclass
class Witness:
    """What one source has said of one light."""

    seen_ns: int
    """When it last saw the light, or else when it first named it."""
    label: int | None = None
    usual: float = 0.0
    turned_ns: int | None = None
    """When it was seen to turn to a label that is less cautious."""
    contradicted: bool = False
    """Another source has been more cautious, since it took its label and since two last agreed."""

    def has_just_turned(self, now_ns: int) -> bool:
        return self.turned_ns is not None and now_ns - self.turned_ns < SHORTEST_GREEN_NS

    def hear(self, said: Said, now_ns: int) -> bool:
        """Whether it is as sure as usual."""
        away_ns, self.seen_ns = now_ns - self.seen_ns, now_ns
        if self.label is None:
            self.label, self.usual = said.label, said.confidence
        elif said.label != self.label:
            has_turned = said.label < self.label and away_ns < SHORTEST_GREEN_NS
            self.turned_ns = now_ns if has_turned else None
            self.label, self.contradicted = said.label, False
        self.usual += (said.confidence - self.usual) * min(away_ns, FLICKER_NS) / USUAL_NS
        return said.confidence > self.usual - DAZZLED


@dataclass
class Backing:
    witnesses: dict[int, Witness]
    at_ns: int
    label: int = STOP
    """That of the last vote in which anyone was heard."""
    since_ns: int = 0
    spare_ns: int = 0
    """How much longer one source may carry it alone."""

    def start_again(self, now_ns: int) -> None:
        """What the sources agreed on so far was something else."""
        self.since_ns, self.spare_ns = now_ns, 0


class Backers:
    def __init__(self, config: Config) -> None:
        assert config.lights
        self._roadside = {
            i for i, name in enumerate(config.sources) if name in config.lights.roadside
        }
        self._alone_ns = nanoseconds(config.lights.alone_ms)
        self._patience_ns = nanoseconds(config.lights.patience_ms)

    def allow(self, backing: Backing, heard: dict[int, Said], label: int, now_ns: int) -> bool:
        """Whether the vote's label stands."""
        passed_ns, backing.at_ns = now_ns - backing.at_ns, now_ns
        witnesses = backing.witnesses
        sure = [source for source, said in heard.items() if witnesses[source].hear(said, now_ns)]
        if heard and label != backing.label:
            backing.label, passed_ns = label, 0
            backing.start_again(now_ns)
        against = [source for source, said in heard.items() if said.label > label]
        for source, said in heard.items():
            # At each change one source is the first, and that is no contradiction.
            if not witnesses[source].has_just_turned(now_ns):
                witnesses[source].contradicted |= any(s.label > said.label for s in heard.values())
        backers = [source for source in sure if heard[source].label <= label]
        if label >= STOP or not backers:
            backing.spare_ns -= passed_ns
            return label >= STOP
        # Amber is what comes next, so it is never taken for a flicker.
        objectors = [other for other in against if other in sure or heard[other].label == STOP]
        if len(backers) > 1:
            kinds = {source in self._roadside for source in backers}
            if any((other in self._roadside) not in kinds for other in objectors):
                backing.spare_ns = 0
                return False
            earned_ns = max(backing.spare_ns, 0) + round(EARNED * passed_ns)
            backing.spare_ns = min(earned_ns, self._alone_ns)
            for source in backers:
                witnesses[source].contradicted = False
            return True
        (source,) = backers
        is_firm = not against and heard[source].confidence >= SURE - ROUNDING
        if objectors:
            backing.spare_ns = 0
        elif not is_firm or heard[source].age_ns > FLICKER_NS:
            backing.spare_ns = min(backing.spare_ns, FLICKER_NS) - passed_ns
        elif source in self._roadside or len(witnesses.keys() - self._roadside) > 1:
            backing.spare_ns -= passed_ns
        return backing.spare_ns > 0 or (is_firm and self._is_enough(backing, source, now_ns))

    def _is_enough(self, backing: Backing, source: int, now_ns: int) -> bool:
        witness, is_roadside = backing.witnesses[source], source in self._roadside
        if is_roadside and witness.has_just_turned(now_ns):
            return True
        others = (other for other in backing.witnesses.values() if other is not witness)
        if witness.contradicted or any(now_ns - o.seen_ns < self._patience_ns for o in others):
            return False
        return is_roadside or now_ns - backing.since_ns >= FLICKER_NS
