"""The last frame's objects, carried forward to speak in the next like one more source."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.kernels.boxes import BOX, BOXED, POSED, SCORE, SOLID, WIDTH

LONGEST_GAP_NS = 500_000_000
MOST_KEPT = 200
MOST_UNSEEN = 2
"""For this many frames, a probable object that nobody detects is still asked about."""
PROBABLE = 0.3
FADE = 0.7
STEER = 0.6
"""The share of a prediction's error that goes into the velocity."""

_MOVING = np.zeros(WIDTH)
_MOVING[BOX] = _MOVING[SOLID.start : SOLID.start + 2] = 1


@dataclass(eq=False, init=False)
class Tracks:
    """A value: each frame makes the next one, so frames that overlap in time do not interfere."""

    stamp_ns: int
    ids: Integers
    rows: Floats
    velocities: Floats
    unseen: Integers
    lasting: Flags
    """Whether each makes an object of its own, if nothing matches it."""

    def __init__(self, stamp_ns: int = 0, count: int = 0) -> None:
        self.stamp_ns = stamp_ns
        self.ids = np.zeros(count, np.int64)
        self.rows = np.zeros((count, WIDTH))
        self.velocities = np.zeros((count, WIDTH))
        self.unseen = np.zeros(count, np.int64)
        self.lasting = np.zeros(count, bool)

    def predict(self, stamp_ns: int) -> Floats | None:
        """Its rows at that instant. None if it is too long ago to say."""
        gap_ns = stamp_ns - self.stamp_ns
        if not (self.stamp_ns and 0 < gap_ns <= LONGEST_GAP_NS):
            return None
        rows = self.rows + self.velocities * (gap_ns / 1e9)
        boxes = rows[:, BOX]
        np.maximum(boxes[:, 2:], boxes[:, :2], out=boxes[:, 2:])  # it cannot shrink inside out
        return rows

    def after(
        self, stamp_ns: int, places: Floats, ids: Integers, recalled: Integers, seen: Flags
    ) -> "Tracks":
        """The tracks of these scored places. `recalled` is the row here of each, or -1."""
        kept = np.argsort(-places[:, SCORE], kind="stable")[:MOST_KEPT]
        tracks = Tracks(stamp_ns, len(kept))
        rows, before, seen = places[kept], recalled[kept], seen[kept]
        # The image is the better guide on a moving robot, so only what is not in it keeps a solid.
        rows[rows[:, BOXED] > 0, POSED] = 0
        tracks.ids, tracks.rows = ids[kept], rows
        if (expected := self.predict(stamp_ns)) is not None and (known := before >= 0).any():
            old, gap_s = before[known], (stamp_ns - self.stamp_ns) / 1e9
            alike = rows[known, BOXED] == expected[old, BOXED]
            change = self.velocities[old] + STEER / gap_s * (rows[known] - expected[old])
            tracks.velocities[known] = change * _MOVING * alike[:, None]
            tracks.unseen[known] = (self.unseen[old] + 1) * ~seen[known]
            faded = np.minimum(FADE * expected[old, SCORE], 1)
            rows[known, SCORE] = np.where(seen[known], rows[known, SCORE], faded)
        rows[:, SCORE] = np.maximum(rows[:, SCORE], 1e-6)
        tracks.lasting = (rows[:, SCORE] > PROBABLE) & (tracks.unseen < MOST_UNSEEN)
        return tracks
