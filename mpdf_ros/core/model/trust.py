"""How far the vote that outcomes teach online has taken over, label by label."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.model.constants import (
    FAMILIAR,
    FOREIGN,
    FRESH_FOR,
    FRESH_LAPSE,
    GRADED_DISTANCE_RATE,
    LASTING_POWER,
    LEAST_DISTANCE,
    RECENT_DISTANCE_RATE,
    STRETCHES_PER_LABEL,
    TRUST_RENEWAL,
)


class Trust:
    """Only outcomes that could have named a label earn trust for it.

    While they keep coming, a few are enough: they tell of the present. Trust that lasts takes many
    separate stretches, since a burst of outcomes about one moment says little of any other. It
    is suspended while cases lie much further from their nearest precedents than graded ones did.
    """

    def __init__(self, labels: int) -> None:
        self._earned = np.zeros(labels)
        self._fresh = np.zeros(labels)
        self._idle = np.zeros(1)
        """The cases since the last outcome."""
        self._distances = np.zeros(2)
        """To the nearest precedent: while outcomes came, and lately."""
        self._found: tuple[Floats, float, float] | None = None

    @property
    def each(self) -> Floats:
        return (self._found or self._find())[0]

    @property
    def overall(self) -> float:
        """In the label that has least."""
        return (self._found or self._find())[1]

    @property
    def taught(self) -> bool:
        return (self._found or self._find())[2] > 1e-3

    def age(self) -> None:
        """A case has passed."""
        self._idle[0] = idle = self._idle.item() + 1
        if idle > FRESH_FOR and any(self._fresh.tolist()):
            self._fresh *= (1 - FRESH_LAPSE) * (self._fresh > 1e-3)
            self._found = None

    def meet(self, distance: float) -> None:
        """A window of cases has passed, at this distance from the precedents."""
        graded, recent = self._distances.tolist()
        if self._idle.item() <= FRESH_FOR:
            graded += (GRADED_DISTANCE_RATE if graded else 1) * (distance - graded)
        self._distances[:] = graded, recent + RECENT_DISTANCE_RATE * (distance - recent)
        self._found = None

    def renew(self, reportable: Flags, stretches: float) -> None:
        """By an outcome that counts for so many `stretches`."""
        self._idle[0] = 0
        if self.overall < 0.999 or min(self._earned.tolist()) < 0.999:
            rate = stretches / (STRETCHES_PER_LABEL * len(reportable))
            self._earned += rate * (1 - self._earned) * reportable
            self._fresh += TRUST_RENEWAL * (1 - self._fresh) * reportable
            self._found = None

    def arrays(self) -> dict[str, Learned]:
        self._found = None  # the caller may write into them
        return {
            "earned": Learned(self._earned, ("label",)),
            "fresh": Learned(self._fresh, ("label",)),
            "distances": Learned(self._distances, ("other",)),
            "idle": Learned(self._idle, ("other",)),
        }

    def _find(self) -> tuple[Floats, float, float]:
        graded, recent = (self._distances + LEAST_DISTANCE).tolist()
        familiarity = min((FOREIGN - recent / graded) / (FOREIGN - FAMILIAR), 1)
        each = np.maximum(familiarity * self._earned**LASTING_POWER, self._fresh)
        self._found = each, float(each.min()), float(each.max())
        return self._found
