"""Where the robot's frames stand in one another."""

import math
from collections.abc import Sequence

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import StaticTransform

MOST_FRAMES = 1000
BASES = ("base_footprint", "base_link")
"""What REP 105 and REP 120 call a robot's own frame, whose z points up."""
OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
"""From a camera's axes (z ahead, y down) to a body's (x ahead, z up), as in REP 103."""
TILTED = 0.3


class Frames:
    def __init__(self) -> None:
        self.parents: dict[str, tuple[str, Floats]] = {}
        self._found: dict[tuple[str, str], Floats | None] = {}

    def add(self, given: StaticTransform) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        if problem := fault_of(given):
            return problem
        if given.child not in self.parents and len(self.parents) >= MOST_FRAMES:
            return f"there are more than {MOST_FRAMES} frames"
        self.place(given.child, given.parent, matrix(given.translation, given.rotation))
        return ""

    def place(self, child: str, parent: str, transform: Floats) -> None:
        self.parents[child], self._found = (parent, transform), {}

    def between(self, frame: str, other: str) -> Floats | None:
        """(4, 4) What takes points from `frame` to `other`, if the two are linked.

        It is the same array until a transform changes.
        """
        if (frame, other) not in self._found:
            if len(self._found) > MOST_FRAMES:
                self._found = {}
            mine, theirs = self._ancestors(frame), self._ancestors(other)
            shared = next((name for name in mine if name in theirs), None)
            self._found[frame, other] = (
                None
                if shared is None
                else np.linalg.solve(theirs[shared], mine[shared]).astype(float)
            )
        return self._found[frame, other]

    def base_of(self, frame: str) -> str:
        """The robot's own frame, if one with a usual name, or a prefix and that, is linked."""
        names = {frame, *self.parents, *(parent for parent, _ in self.parents.values())}
        named = (name for base in BASES for name in sorted(names) if name.endswith(base))
        return next((name for name in named if self.between(frame, name) is not None), "")

    def above(self, frame: str) -> list[str]:
        """Its parent, and so on to the root."""
        return list(self._ancestors(frame))[1:]

    def _ancestors(self, frame: str) -> dict[str, Floats]:
        """The transform to the frame itself and to each above it, nearest first."""
        found = {frame: np.eye(4)}
        while frame in self.parents and self.parents[frame][0] not in found:
            parent, step = self.parents[frame]
            found[parent], frame = step @ found[frame], parent
        return found


def has_body_axes(transform: Floats) -> bool:
    """Whether a camera's frame is not optical, given its transform to a frame whose z points up.

    As an optical frame it would look at the ceiling, with its image on its side.
    """
    return bool(transform[2, 2] > TILTED > abs(transform[2, 1]))


def fault_of(given: StaticTransform) -> str:
    finite = all(abs(number) < 1e9 for number in (*given.translation, *given.rotation))
    if finite and max(map(abs, given.rotation)) > 1e-6:
        return ""
    return f"the transform of '{given.child:.60}' is not finite, or has no rotation"


def matrix(translation: Sequence[float], quaternion: Sequence[float]) -> Floats:
    """Importing scipy's `Rotation` would cost every node with a lidar 40 MB."""
    x, y, z, w = np.array(quaternion) / math.hypot(*quaternion)
    spin, found = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.eye(4)
    found[:3, :3] += 2 * w * spin + 2 * spin @ spin
    found[:3, 3] = translation
    return found
