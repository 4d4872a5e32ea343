"""What a set of lamps means: to us, and to Autoware's planner."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from mpdf_ros.config import lights
from mpdf_ros.core.events import Lamp, Lamps

UNKNOWN = 0
RED, AMBER, GREEN, WHITE = range(1, 5)
CIRCLE, ARROWS = 1, frozenset(range(2, 10))
OFF = 1
"""As in `autoware_perception_msgs/TrafficLightElement`."""

FALLBACK: Lamps = (Lamp(UNKNOWN, UNKNOWN, UNKNOWN),)
"""The planner stops for it. With an arrow for its shape, the planner would let that lane go."""
MOST_LAMPS = 16


class Meaning(NamedTuple):
    label: str | None
    """None if the lamps do not tell."""
    ways: frozenset[int]
    """The shapes that the planner would let go: it looks at no status, and at no arrow's colour."""

    @property
    def misleads(self) -> bool:
        return bool(self.ways) and self.label not in (lights.GREEN, lights.ARROW)

    @property
    def obeyed(self) -> str:
        """The label that the planner would act on. It stops for unknown."""
        if self.ways:
            return lights.GREEN if CIRCLE in self.ways else lights.ARROW
        return self.label or lights.RED


@lru_cache(maxsize=1024)
def meaning(lamps: Lamps) -> Meaning:
    lit = [lamp for lamp in lamps if lamp.status != OFF]
    stops = {lamp.color for lamp in lit} & {RED, AMBER}
    stop = lights.RED if RED in stops else lights.AMBER if stops else None
    greens = {lamp.shape for lamp in lit if lamp.color == GREEN}
    ways = frozenset(lamp.shape for lamp in lamps) & ARROWS
    if any(lamp.color == GREEN and lamp.shape == CIRCLE for lamp in lamps):
        ways = ARROWS | {CIRCLE}
    if any(lamp.color not in (RED, AMBER, GREEN, WHITE) for lamp in lit):
        return Meaning(stop, ways)
    if CIRCLE in greens:
        is_torn = any(lamp.color in stops and lamp.shape not in ARROWS for lamp in lit)
        return Meaning(stop if is_torn else lights.GREEN, ways)
    return Meaning(lights.ARROW if ways and ways <= greens else stop, ways)


def choose(label: str, reported: Sequence[Lamps]) -> Lamps:
    """The reported set to publish for a decision. It never lets more go than the label does."""
    known = [(lamps, said) for lamps in reported if not (said := meaning(lamps)).misleads]
    labels = lights.LIGHT_LABELS
    for wanted in (*labels[labels.index(label) :], lights.AMBER):  # amber stops every lane too
        if counts := Counter(lamps for lamps, said in known if said.label == wanted):
            break
    else:
        return FALLBACK
    going = [said.ways for _, said in known if said.ways]

    def backers(lamps: Lamps) -> int:
        return sum(meaning(lamps).ways <= ways for ways in going)

    best = max(counts, key=lambda lamps: (backers(lamps), counts[lamps], -len(lamps)))
    is_backed = not meaning(best).ways or 2 * backers(best) > len(going)
    return best if is_backed else FALLBACK
