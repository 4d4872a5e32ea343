"""Which side of a disagreement is the failing one.

When two cameras are blinded together it is the lidar that disagrees, so being outvoted proves
nothing. A source is blamed when its own behaviour changed, or when it alone has parted from peers
who have neither changed nor fallen out among themselves. All figures are log odds.
"""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.model.constants import (
    BROKEN,
    CLEAR,
    DISPUTED,
    DOUBTFUL,
    FEW_LINKS,
    FIRM_LINK,
    GROSS,
    INTACT,
    SLIGHT,
)


@dataclass(frozen=True, eq=False)
class Dispute:
    broken: Floats
    """(N, N) That the row's source has parted from the column's."""
    links: Floats
    """(N, N) How closely it used to follow it, from 0 to 1."""
    labels_changed: Floats
    confidence_changed: Floats
    sound: Flags
    failing: Flags

    def blames(self, source: int, odds: float, lagging: bool) -> bool:
        """`odds` are those of its failure, by its peers and by outcomes."""
        peers = self._peers(source)
        # One that never agreed with them has not parted from them, and may be the sound one.
        if odds < DISPUTED or self.links[source, peers].max(initial=0) < FIRM_LINK:
            return False
        changed = self.confidence_changed
        # Where another source still agrees with it, only a gross change of its own counts.
        if self.broken[source, peers | self.failing].min() < INTACT:
            steady = peers & (self.broken[source] > BROKEN) & (changed < SLIGHT)
            return bool(steady.any() and changed[source] > GROSS)
        labels, confidence = self._changes(source, peers)
        if (confidence > GROSS and odds > DOUBTFUL) or (lagging and odds > BROKEN):
            return True
        among = self._among(peers)
        united = among.size > 0 and (among > DOUBTFUL).mean() < FEW_LINKS
        enough = DOUBTFUL if max(labels, confidence) > CLEAR else BROKEN
        return bool(united and min(labels, confidence) > -SLIGHT and odds > enough)

    def clears(self, source: int) -> bool:
        """Whether it has since turned out that its accusers changed, or agree no better."""
        peers = self._peers(source)
        if not peers.any():
            return False
        labels, confidence = self._changes(source, peers)
        among = self._among(peers)
        divided = among.size > 0 and np.median(among) > BROKEN
        # Labels change with the world too, so they count for less.
        return bool((divided or min(labels / 2, confidence) < -CLEAR) and confidence < CLEAR)

    def _peers(self, source: int) -> Flags:
        peers = self.sound.copy()
        peers[source] = False
        return peers

    def _among(self, peers: Flags) -> Floats:
        among: Floats = self.broken[peers & peers[:, None] & ~np.eye(len(peers), dtype=bool)]
        return among

    def _changes(self, source: int, peers: Flags) -> tuple[float, float]:
        """How much more its labels, and its confidence, have changed than its median peer's."""
        middle = (peers.sum() - 1) // 2
        labels, confidence = (
            changed[source] - np.sort(changed[peers])[middle]
            for changed in (self.labels_changed, self.confidence_changed)
        )
        return labels, confidence
