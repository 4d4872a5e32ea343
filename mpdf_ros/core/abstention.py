"""The confidence below which the arbiter abstains, held online to a target error rate."""

import math

import numpy as np

from mpdf_ros.core.arrays import Learned

WINDOW = 1000
REPEATS = 8
"""An error is over sooner than a label, so a stretch is worth so many outcomes here."""


class Threshold:
    """Keeps the confidence and correctness of recent graded decisions, abstained ones too.

    The threshold is the lowest confidence above which (errors + 1) / (count + 1) meets the target.
    """

    def __init__(self) -> None:
        self._confidences = np.zeros(WINDOW)
        self._errors = np.zeros(WINDOW)
        self._graded = np.zeros(1)
        self._evidence = np.zeros(1)
        self._found: tuple[float, float, float] | None = None

    def learn(self, confidence: float, right: bool, stretches: float = 1) -> None:
        """An outcome that repeats the last counts in the rate, and for less as evidence."""
        self._evidence[0] = min(self._evidence.item() + min(REPEATS * stretches, 1), WINDOW)
        graded = self._graded.item()
        place = int(graded) % WINDOW
        self._confidences[place], self._errors[place] = confidence, float(not right)
        self._graded[0] = graded + 1

    def is_backed(self, max_error: float) -> bool:
        """Whether there were enough outcomes to show an error rate this low."""
        return bool(self._evidence[0] * max_error >= 3)

    def measured(self, max_error: float) -> float:
        """Infinite where no confidence meets the target."""
        if self._found is None or self._found[:2] != (max_error, self._graded[0]):
            count = min(int(self._graded[0]), WINDOW)
            order = np.argsort(-self._confidences[:count], kind="stable")
            confidences = self._confidences[order]
            met = np.cumsum(self._errors[order]) + 1 <= max_error * np.arange(2, count + 2)
            met[:-1] &= confidences[:-1] > confidences[1:]  # a threshold cannot split a tie
            lowest = float(confidences[met][-1]) if met.any() else math.inf
            self._found = max_error, self._graded[0], 0.0 if met[-1:].any() else lowest
        return self._found[2]

    def arrays(self) -> dict[str, Learned]:
        return {
            "confidences": Learned(self._confidences, ("other",)),
            "errors": Learned(self._errors, ("other",)),
            "graded": Learned(self._graded, ("other",)),
            "evidence": Learned(self._evidence, ("other",)),
        }
