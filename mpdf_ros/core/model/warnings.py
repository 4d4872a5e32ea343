"""Rule 4 of safety: a warning is overruled only where graded ones like it were false."""

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Learned, passing
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.model.constants import (
    FEWEST_FALSE,
    LOUDNESS,
    LOUDNESS_SLACK,
    MOST_MISSED,
    SAME_WARNING,
    UNSEEN_QUIET,
    WARNINGS_KEPT,
)


class Warnings:
    """Graded cases: the untaught vote's false warnings, and real hazards.

    A warning is known to be false if a few false ones were at least as loud from every source, and
    hardly any real one was as quiet. A one-sided source that says "clear" is left out of both.
    """

    def __init__(self, config: Config, safe: int) -> None:
        self._safe, self._costs = safe, Costs(config)
        self._one_sided = np.array([source.one_sided for source in config.sources.values()])
        self._loudness = np.zeros((2, WARNINGS_KEPT, len(config.sources)))
        """Each source's log odds of the safe label, in the false ones and in the real ones."""
        self._counts = np.zeros(2)
        self._serials = np.full(2, -SAME_WARNING)
        """When one of each kind was last kept."""

    def uphold(self, votes: Floats, untaught: list[Floats], opinions: Floats) -> Floats:
        """(K, M, C) votes, with an untaught one wherever they would silence it on no evidence."""
        for other in untaught:
            silenced = self._alarms(other) > self._alarms(votes)
            for place in np.flatnonzero(silenced.any(1)).tolist():
                silenced[place] &= not self._is_false(opinions[place])
            votes = np.where(silenced[..., None], other, votes)
        return votes

    def learn(self, opinions: Floats, untaught: Floats, truth: int, serial: int) -> None:
        """Take in a graded case. Neighbouring instants are one warning."""
        real = int(truth == self._safe)
        is_new = abs(serial - self._serials[real]) >= SAME_WARNING
        if is_new and (real or self._alarms(untaught).any()):
            self._loudness[real, int(self._counts[real]) % WARNINGS_KEPT] = self._loud(opinions)
            self._counts[real] += 1
            self._serials[real] = serial

    def arrays(self) -> dict[str, Learned]:
        return {
            "loudness": Learned(self._loudness, ("other", "other", "source")),
            "counts": Learned(self._counts, ("other",)),
            **passing(serials=self._serials),
        }

    def _is_false(self, opinions: Floats) -> bool:
        loudness = self._loud(opinions)
        ignored = (self._one_sided & (loudness < 0)) | ~opinions[: len(loudness)].any(1)
        false, real = (self._loudness[i, : int(count)] for i, count in enumerate(self._counts))
        louder = ((false >= loudness - LOUDNESS_SLACK) | ignored).all(1).sum()
        slack = LOUDNESS_SLACK + UNSEEN_QUIET / (len(real) + 1) ** 0.5
        quieter = ((real <= loudness + slack) | ignored).all(1).sum()
        return bool(louder >= FEWEST_FALSE and quieter <= MOST_MISSED * len(real))

    def _loud(self, opinions: Floats) -> Floats:
        chance = opinions[: len(self._one_sided), self._safe]
        odds: Floats = np.log((chance + 1e-9) / (1 + 1e-9 - np.minimum(chance, 1)))
        return odds.clip(*LOUDNESS)

    def _alarms(self, votes: Floats) -> Flags:
        return np.asarray(self._costs.choose_each(votes) == self._safe)
