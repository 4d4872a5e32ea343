"""A subject's last vote, used as far as the world is found to persist."""

import numpy as np

from mpdf_ros.core.arrays import Floats, Learned
from mpdf_ros.core.model.constants import HYSTERESIS, LEAST_PRESENT, MEMORY_SPREAD, PAST, PRESENT
from mpdf_ros.core.model.regression import Regression
from mpdf_ros.kernels.voting import softmax


class Memory:
    """A forward filter: logits = a log(present vote) + b log(s · last vote + (1 − s) / C).

    `s` is the world's persistence. Outcomes correct `a` and `b`, as far as they are trusted.
    """

    def __init__(self) -> None:
        self._regression = Regression(np.zeros(2), np.diag(MEMORY_SPREAD) ** 2)

    def recall(self, present: Floats, last: Floats, persistence: float, trust: float) -> Floats:
        """From (K, M, C) votes and the (K, C) last ones, of which a row of zeros means none."""
        now, before = (trust * self._regression.weights).tolist()
        now = max(now + 1 - (1 - PRESENT) * persistence, LEAST_PRESENT)
        past = max(before + PAST, 0) * _past(last, persistence)
        recalled = softmax(now * np.log(present + 1e-12) + past[:, None])
        return np.where(last.max(1)[:, None, None] > 0, recalled, present)

    def learn(self, present: Floats, last: Floats, persistence: float, target: Floats) -> None:
        features = np.array([[np.log(present + 1e-12), _past(last, persistence)]])
        (predicted,) = self.recall(present[None, None], last[None], persistence, 1)
        self._regression.learn(features, predicted, target[None])

    def arrays(self) -> dict[str, Learned]:
        return {
            "weights": Learned(self._regression.weights, ("other",)),
            "information": Learned(self._regression.information, ("other", "other")),
        }


def _past(last: Floats, persistence: float) -> Floats:
    leads = last == last.max(-1, keepdims=True)
    odds = last.shape[-1] * persistence / (1 - persistence)
    return np.asarray(np.log1p(last * odds) + HYSTERESIS * persistence * leads)
