"""Whether a 3D detector's boxes still land on the cameras'.

Every confident projected box is paired with every confident 2D box of its label and about its
height. True pairs are all apart by the same small turn, and chance pairs scatter, so the turn with
the most pairs behind it is the transform's error (a Hough transform). That needs no outcomes, and
no time at which the transform was right.
"""

import math
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.kernels.boxes import DRAWN, LABEL, SCORE, overlaps
from mpdf_ros.objects.matching import LEAST_AFFINITY
from mpdf_ros.objects.rig import Camera

CONFIDENT = 0.6
MOST_COMPARED = 16
HEIGHT_RATIO = 1.4
FRAMES = 30
"""How many of the last frames that had pairs are judged together."""
EVERY = 5
LEAST_PAIRS = 20
WIDEST_DEG = 20
ROLLS_DEG = np.array([0, -2.5, 2.5, -5, 5, -7.5, 7.5, -10, 10])
TOLERATED_DEG = 2.0
CLEARLY = 2.0
"""The turn must have this many times the pairs that no turn has."""
LATELY = 5

_BINS = 2 * WIDEST_DEG


@dataclass
class Alignment:
    wary: bool
    """It is for a zone, where a wrong "clear" is worse than an object that is doubled."""
    error_deg: tuple[float, float, float] | None = None
    """Roll, pitch and yaw about the camera's axes, while it is out of line."""
    pairs: list[list[tuple[float, float, float, float]]] = field(default_factory=list)
    """For each frame, the centres of both boxes of each pair."""
    frames: int = 0
    met: list[bool] = field(default_factory=list)
    """For each frame in which both saw the same label, whether any two such boxes matched."""
    matched: int = 0
    missed: int = 0

    @property
    def apart(self) -> bool:
        """Whether its boxes and the cameras' have yet to meet. If wary, one frame tells."""
        if self.matched >= FRAMES:
            return False
        if self.wary:
            return 2 * sum(self.met) < len(self.met)
        return self.missed >= FRAMES and not self.matched

    @property
    def in_line(self) -> bool:
        return self.error_deg is None and not self.apart

    @property
    def reason(self) -> str:
        if self.error_deg is None:
            return (
                "its boxes do not land on the camera's, so it is left out of the image; set the "
                "2D source's 'image_size' if its boxes are in another image, or check the transform"
            )
        turns = zip(self.error_deg or (), ("roll", "pitch", "yaw"), strict=False)
        error = " and ".join(f"{abs(deg):.0f}° in {axis}" for deg, axis in turns if abs(deg) >= 1.5)
        return (
            f"its boxes land about {error} off the camera's, so it is left out of the image; "
            "check both mountings and the transform between them"
        )

    def observe(self, projected: Floats, flat: Floats, camera: Camera) -> None:
        if self.matched < FRAMES:
            self._meet(projected, flat)
        others = _confident(flat, camera)
        pairs = [
            (*centre, *other_centre)
            for label, height, centre in _confident(projected, camera)
            for other_label, other_height, other_centre in others
            if label == other_label and 1 / HEIGHT_RATIO < height / other_height < HEIGHT_RATIO
        ]
        if not pairs:
            return
        self.pairs = [*self.pairs, pairs][-FRAMES:]
        self.frames += 1
        if self.frames % EVERY == 0:
            pixels = np.array(list(chain.from_iterable(self.pairs))).reshape(-1, 2, 2)
            self._judge(*((pixels - camera.centre) / camera.focal).transpose(1, 0, 2))

    def _meet(self, projected: Floats, flat: Floats) -> None:
        mine, theirs = (r[(r[:, SCORE] >= 0.5) & r[:, DRAWN].any(1)] for r in (projected, flat))
        if (alike := mine[:, LABEL, None] == theirs[:, LABEL]).any():
            near = overlaps(mine[:, DRAWN], theirs[:, DRAWN]) >= LEAST_AFFINITY
            self.met = [*self.met, bool((near & alike).any())][-LATELY:]
            self.matched += self.met[-1]
            self.missed += not self.met[-1]

    def _judge(self, mine: Floats, theirs: Floats) -> None:
        rolled = theirs + np.radians(ROLLS_DEG)[:, None, None] * theirs[:, ::-1] * (-1, 1)
        turns = np.degrees(np.arctan(mine) - np.arctan(rolled))
        bins = np.floor(turns).astype(np.int64) + WIDEST_DEG
        rolls, pairs = np.nonzero(((bins >= 0) & (bins < _BINS)).all(2))
        shape = len(ROLLS_DEG), _BINS, _BINS
        cells = np.ravel_multi_index((rolls, *bins[rolls, pairs].T), shape)
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
        counts = counts[:, 1:] + counts[:, :-1]  # windows of 2°, centred on whole degrees
        counts = counts[:, :, 1:] + counts[:, :, :-1]
        if counts.max() < LEAST_PAIRS:
            return
        near = slice(WIDEST_DEG - 2, WIDEST_DEG + 1)
        in_line = counts[0, near, near].max()
        roll, yaw, pitch = np.unravel_index(counts.argmax(), counts.shape)
        error = float(ROLLS_DEG[roll]), float(pitch + 1 - WIDEST_DEG), float(yaw + 1 - WIDEST_DEG)
        if counts.max() >= CLEARLY * in_line and max(map(abs, error)) >= TOLERATED_DEG:
            self.error_deg = error
        elif in_line >= 0.9 * counts.max():
            self.error_deg = None


def _confident(rows: Floats, camera: Camera) -> list[tuple[float, float, tuple[float, float]]]:
    """The label, height and centre of each confident box that the image's edge does not cut."""
    right, bottom, found = camera.model.width - 1, camera.model.height - 1, []
    for row in rows.tolist():
        x1, y1, x2, y2 = row[DRAWN]
        if row[SCORE] >= CONFIDENT and x1 > 1 and y1 > 1 and x2 < right and y2 < bottom:
            found.append((row[LABEL], y2 - y1, ((x1 + x2) / 2, (y1 + y2) / 2)))
    return found[:MOST_COMPARED]
