"""A subject's last vote, used as far as the world is found to persist."""

from typing import Any

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.model.constants import (
    HYSTERESIS,
    LEAST_PRESENT,
    MEMORY_PRIOR,
    MEMORY_SPREAD,
    MODESTY,
    MOST_GAIN,
)
from mpdf_ros.core.model.regression import Regression
from mpdf_ros.kernels.voting import softmax


class Memory:
    """A forward filter: logits = t (a log(present vote) + log(s · last belief + (1 − s) / C)).

    `s` is how far the world stays the same. Errors stay too, so an unrefined vote counts only for
    `a`, and the belief is reported at the temperature `1 / t`. Teaching fits a factor on `t`, and
    outcomes correct both terms, as far as they are trusted.
    """

    def __init__(self) -> None:
        self.tuning = np.zeros(2)
        """The logs of teaching's factors on the hysteresis and on `t`."""
        self._regression = Regression(np.array(MEMORY_PRIOR), np.diag(MEMORY_SPREAD) ** 2)

    def recall(
        self, present: Floats, refined: Flags, last: Floats, stay: float, trust: float
    ) -> Floats:
        """From (K, M, C) votes and the (K, C) last ones, of which a row of zeros means none."""
        logs = np.log(present + 1e-12)
        now, past, sharpness = terms(refined[..., None], last[:, None], stay, *np.exp(self.tuning))
        more_now, more_past = (trust * self._regression.weights).tolist()
        now = np.maximum(sharpness * now + more_now, LEAST_PRESENT)
        recalled = softmax(now * logs + max(sharpness + more_past, 0) * past)
        return np.where(last.max(1)[:, None, None] > 0, recalled, present)

    def learn(
        self, present: Floats, refined: Flags, last: Floats, stay: float, target: Floats
    ) -> None:
        """From one case."""
        past = terms(refined, last, stay, *np.exp(self.tuning))[1]
        (predicted,) = self.recall(present[None, None], refined[None, None], last[None], stay, 1)
        self._regression.learn(np.array([[np.log(present + 1e-12), past]]), predicted, target[None])

    def arrays(self) -> dict[str, Learned]:
        return {
            "tuning": Learned(self.tuning, ("other",)),
            "corrections": Learned(self._regression.weights, ("other",)),
            "certainty": Learned(self._regression.information, ("other", "other")),
        }


def terms(
    refined: Flags, last: Floats, stay: float, stickiness: Any, sharpness: Any
) -> tuple[Any, ...]:
    """`a`, the past's term and `t`, with one or several factors on the hysteresis and on `t`."""
    sharpness = sharpness * (1 - MODESTY * stay)
    belief = softmax(np.log(last + 1e-12) / sharpness)
    past = np.log1p(belief * (last.shape[-1] * stay / (1 - stay)))
    past += stickiness * HYSTERESIS * stay * (last == last.max(-1, keepdims=True))
    now = min(MOST_GAIN * (1 - stay), 1)
    return np.where(refined, 1, now), past, sharpness
