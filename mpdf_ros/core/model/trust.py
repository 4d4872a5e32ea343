"""How far what outcomes have taught still applies, label by label."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.model.constants import (
    FAMILIAR,
    FOREIGN,
    GRADED_DISTANCE_RATE,
    LEAST_DISTANCE,
    RECENT_DISTANCE_RATE,
    TRUST_LIFETIME,
    TRUST_RENEWAL,
)
from mpdf_ros.kernels.voting import blend


class Trust:
    """Only outcomes that could have named a label earn trust for it, and only in familiar cases."""

    def __init__(self, labels: int) -> None:
        self._earned = np.zeros(labels)
        self._distances = np.zeros(2)
        """The mean distance to the nearest precedent: of graded cases, and of recent ones."""

    @property
    def taught(self) -> bool:
        return any(self._earned.tolist())

    @property
    def overall(self) -> float:
        """In the label that has least."""
        return float(min(self._earned.tolist())) * self._familiarity

    def blend(self, untaught: Floats, logits: Floats) -> Floats:
        """From both votes' logits. The taught share out the trusted part of each label.

        So a label that no outcome can name keeps exactly what the sources give it.
        """
        return blend(untaught, logits, self._earned * self._familiarity)

    def age(self, cases: int, distance: float) -> None:
        """Some cases have passed, the last of them at this distance from its nearest precedent."""
        self._earned *= 1 - cases / TRUST_LIFETIME
        self._distances[1] += RECENT_DISTANCE_RATE * (distance - self._distances[1])

    def renew(self, reportable: Flags, distance: float) -> None:
        self._earned += TRUST_RENEWAL * (1 - self._earned) * reportable
        self._distances[0] += GRADED_DISTANCE_RATE * (distance - self._distances[0])

    def arrays(self) -> dict[str, Learned]:
        return {
            "earned": Learned(self._earned, ("label",)),
            "distances": Learned(self._distances, ("other",)),
        }

    @property
    def _familiarity(self) -> float:
        graded, recent = self._distances.tolist()
        ratio = (recent + LEAST_DISTANCE) / (graded + LEAST_DISTANCE)
        return float(min(max((FOREIGN - ratio) / (FOREIGN - FAMILIAR), 0), 1))
