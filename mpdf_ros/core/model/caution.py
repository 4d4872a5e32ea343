"""Keeps learning and memory from talking the vote out of the safe label."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned, passing
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.model.constants import HAZARD_SLACK, HAZARDS_KEPT, LONGEST_HAZARD, SAME_HAZARD


class Caution:
    """A rare hazard is improbable, so a well-taught vote would seldom name it.

    Learning may therefore overrule the untaught vote's alarm only in a case that looks less like a
    hazard than all the real ones for which that alarm was lately raised (a conformal bound).
    """

    def __init__(self, safe: int, costs: Costs) -> None:
        self._safe = safe
        self._costs = costs
        self._faintest = np.zeros(HAZARDS_KEPT)
        """The taught log odds of each hazard at its faintest, newest first."""
        self._hazards = np.zeros(1)
        self._span = np.full(2, -LONGEST_HAZARD)
        """The serial numbers of the newest hazard's first and last case."""

    def no_later(self, vote: Floats, other: Floats, where: Flags | bool = True) -> Floats:
        """`vote`, but for the rows in which `other` raises a louder alarm."""
        louder = ~self._alarms(vote) | (other[..., self._safe] > vote[..., self._safe])
        return np.where((where & louder & self._alarms(other))[..., None], other, vote)

    def bound(self, taught: Floats, untaught: Floats) -> Floats:
        count = int(self._hazards[0])
        least = self._faintest[:count].min() - HAZARD_SLACK / count if count else -np.inf
        return self.no_later(taught, untaught, self._odds(taught) >= least)

    def learn(self, taught: Floats, untaught: Floats, truth: int, serial: int) -> None:
        if truth != self._safe or not (caught := self._alarms(untaught)).any():
            return
        odds = self._odds(taught)[caught].min()
        first, last = self._span.tolist()
        if abs(serial - last) > SAME_HAZARD or abs(serial - first) >= LONGEST_HAZARD:
            self._faintest[:] = odds, *self._faintest[:-1]
            self._hazards[0] = min(self._hazards[0] + 1, HAZARDS_KEPT)
            self._span[0] = serial
        self._faintest[0] = min(self._faintest[0], odds)
        self._span[1] = serial

    def arrays(self) -> dict[str, Learned]:
        return {
            "faintest": Learned(self._faintest, ("other",)),
            "hazards": Learned(self._hazards, ("other",)),
            **passing(span=self._span),
        }

    def _alarms(self, votes: Floats) -> Flags:
        return np.asarray(self._costs.choose_each(votes) == self._safe)

    def _odds(self, votes: Floats) -> Floats:
        safe = votes[..., self._safe]
        odds: Floats = np.log((safe + 1e-12) / (1 + 1e-12 - safe))
        return odds
