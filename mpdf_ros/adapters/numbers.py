"""Distances and other numbers, to probabilities."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mpdf_ros.adapters.classes import ClassMap
from mpdf_ros.adapters.parts import Combiner
from mpdf_ros.adapters.reading import Blind, Reading, Signal
from mpdf_ros.config.inputs import ThresholdConfig
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.ranking import Ranking

DEFAULT_WIDTH = 0.05
CERTAIN_WIDTHS = 10
"""So far past a threshold, it no longer matters how far."""


@dataclass(frozen=True)
class Measured:
    """What one sensor found. The most cautious of the numbers counts."""

    numbers: Sequence[float] = ()
    blind: str = ""
    """Why it may have missed something."""
    period_ns: int | None = None
    """For a scan in segments, how long a whole one takes."""


class Scale:
    """The thresholds of a section, and how cautious each stretch between them is."""

    def __init__(self, config: ThresholdConfig, classes: ClassMap, ranking: Ranking) -> None:
        self.config, self.ranking = config, ranking
        self.meanings = [classes.resolve("threshold.labels", [word]) for word in config.labels]
        self.labels = {i: m[0] for i, m in enumerate(self.meanings) if not isinstance(m, Signal)}
        self.widths = [
            DEFAULT_WIDTH * abs(at) if config.width is None else config.width for at in config.at
        ]
        self.horizon = config.at[-1] + config.hysteresis + CERTAIN_WIDTHS * self.widths[-1]
        safe = [i for i, label in self.labels.items() if label == ranking.safe]
        ranks = ranking.ranks
        if not ranking.order:  # the nearer to the safe stretch, or to the lowest, the more cautious
            ranks = [-len(self.meanings)] * len(ranks)
            for i, label in self.labels.items():
                ranks[label] = max(ranks[label], -min(abs(i - s) for s in safe or [0]))
        self.combiner = Combiner(ranking, ranks, self.labels.values())
        least = min(ranks) - 1
        self.ranks = [
            ranks[self.labels[i]] if i in self.labels else least for i in range(len(self.meanings))
        ]
        """Of each stretch."""
        self.guarded = self.ranks if safe or ranking.order else [0] * len(self.ranks)
        """The same, where the config says what is safe. Hysteresis never delays a step up."""
        self.fears_far = self.ranks[-1] > min(self.ranks[i] for i in self.labels or [-1])


class Threshold:
    """P(number is above t) = sigmoid((number - t) / width), for each threshold t of one sensor."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self._stretch: int | None = None

    def read(self, measured: Measured) -> Reading:
        if not len(measured.numbers):
            return Blind(measured.blind)
        edges = self._edges()
        number = self._worst(measured.numbers, edges)
        self._stretch = bisect.bisect_right(edges, number)
        reading = self._reading(number, edges)
        if measured.blind and not self._scale.combiner.is_top(reading):
            return Blind(measured.blind)
        return reading

    def _worst(self, numbers: Sequence[float], edges: list[float]) -> float:
        if len(numbers) == 1:
            return numbers[0]
        given = np.array(numbers)
        ranks = np.array(self._scale.ranks)[np.searchsorted(edges, given, "right")]
        given = given[ranks == ranks.max()]

        def caution(number: float) -> tuple[int, float]:
            reading = self._reading(number, edges)
            is_opinion = isinstance(reading, np.ndarray)
            return self._scale.combiner.caution(np.asarray(reading)) if is_opinion else (0, 0)

        return max(float(given.min()), float(given.max()), key=caution)

    def _reading(self, number: float, edges: list[float]) -> Reading:
        scale, stretch = self._scale, bisect.bisect_right(edges, number)
        if isinstance(meaning := scale.meanings[stretch], Signal):
            return meaning
        above = [1.0, *map(_above, [number - edge for edge in edges], scale.widths), 0.0]
        ranks, (current,) = scale.ranking.ranks, meaning
        values: Floats = np.zeros(len(ranks))
        for i, label in scale.labels.items():
            share = max(above[i] - above[i + 1], 0.0)
            # With an order less than half can name a label, and it is the threshold that should.
            kept = 2 / len(ranks) if scale.ranking.order and ranks[label] > ranks[current] else 1
            values[label] += share * kept
            values[current] += share * (1 - kept)
        # In a narrow stretch the tails would outweigh it, and at a threshold they would tie.
        others = [value for label, value in enumerate(values.tolist()) if label != current]
        values[current] = max(values[current], 1.001 * max(others), 1e-9)
        return values / float(values.sum())

    def _edges(self) -> list[float]:
        """The thresholds, moved away from the current stretch unless more caution lies beyond."""
        config, ranks = self._scale.config, self._scale.guarded
        edges = list(config.at)
        if self._stretch is not None:
            for i in range(len(edges)):
                beyond = ranks[i + 1 :] if i >= self._stretch else ranks[: i + 1]
                if max(beyond) <= ranks[self._stretch]:
                    edges[i] += config.hysteresis if i >= self._stretch else -config.hysteresis
        return sorted(edges)


def _above(excess: float, width: float) -> float:
    return 0.5 + 0.5 * math.tanh(excess / width / 2) if width else float(excess >= 0)
