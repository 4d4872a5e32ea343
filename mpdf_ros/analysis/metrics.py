"""The figures by which runs are compared, and what each is counted over."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from mpdf_ros.analysis import estimates
from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.analysis.objects.hits import Hits, expected_calibration_error, mean_average_precision
from mpdf_ros.analysis.text import percent, ranged
from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats


@dataclass(frozen=True)
class Metric(ABC):
    name: str
    meaning: str
    more_is_better: bool
    is_share: bool = field(default=True, kw_only=True)

    @abstractmethod
    def count(self, *histories: History) -> tuple[float, int]:
        """Its value times the number of occasions, and that number."""

    @abstractmethod
    def estimate(self, *histories: History) -> estimates.Estimate | None: ...

    def value(self, history: History) -> float | None:
        total, occasions = self.count(history)
        return total / occasions if occasions else None

    def text(self, value: float | None) -> str:
        return percent(value) if self.is_share or value is None else f"{value:.3g}"

    def ranged(self, found: estimates.Estimate | None) -> str:
        if self.is_share or found is None:
            return ranged(found)
        return f"{found.value:.3g} ({found.low:.2g}–{found.high:.2g})"


@dataclass(frozen=True)
class Mean(Metric):
    trials: Callable[[History], Flags | Floats]
    """Each occasion, in order, and whether or how much it counts."""

    def count(self, *histories: History) -> tuple[float, int]:
        parts = [self.trials(history) for history in histories]
        return sum(part.sum().item() for part in parts), sum(map(len, parts))

    def estimate(self, *histories: History) -> estimates.Estimate | None:
        trials = np.concatenate([self.trials(history) for history in histories])
        return (
            estimates.share(trials.astype(bool))
            if self.is_share
            else estimates.mean(trials.astype(np.float64))
        )


@dataclass(frozen=True)
class OfObjects(Metric):
    """A figure of all the labelled frames together. Its occasions are the true objects."""

    figure: Callable[[Hits], float]

    def count(self, *histories: History) -> tuple[float, int]:
        hits = np.concatenate([history.hits for history in histories])
        objects = int(hits["true"].sum())
        return self.figure(hits) * objects, objects

    def estimate(self, *histories: History) -> estimates.Estimate | None:
        hits = np.concatenate([history.hits for history in histories])
        return estimates.statistic(hits, self.figure) if hits["true"].any() else None


def _error(history: History) -> Flags:
    return history.wrong[history.graded & history.acted]


def _coverage(history: History) -> Flags:
    return np.compress(history.rows["leading"] != NONE, history.acted)


def _accuracy(history: History) -> Flags:
    return history.right[history.graded]


def _misses(history: History) -> Flags:
    safe = history.config.safe_index
    if safe is None:
        return np.zeros(0, bool)
    return np.asarray(history.rows["label"][history.rows["truth"] == safe] != safe)


def _compute(history: History) -> Flags:
    chances, refined = history.spent
    return refined[chances]


def _cost(history: History) -> Floats:
    config = history.config
    cases = (history.rows["leading"] != NONE) & config.is_priced
    return np.asarray(history.spent[1][cases] @ np.array(config.prices, np.float64))


def _published(history: History) -> Flags:
    objects, hits = history.config.objects, history.hits
    return np.asarray(
        hits["found"] & (hits["confidence"] >= (objects.min_confidence if objects else 0))
    )


def _precision(history: History) -> Flags:
    return np.asarray(history.hits["true"][_published(history)])


def _recall(history: History) -> Flags:
    return np.compress(history.hits["true"], _published(history))


OF_DECISIONS = (
    Mean("accuracy", "acted on and right, of the decisions with an outcome", True, _accuracy),
    Mean("error", "wrong, of those with an outcome that were acted on", False, _error),
    Mean("coverage", "acted on, of the cases with an opinion", True, _coverage),
    Mean("misses", "not the safe label, of the times it was true", False, _misses),
)
OF_OBJECTS = (
    OfObjects("ap", "average precision, the mean over the labels", True, mean_average_precision),
    OfObjects("ece", "calibration error of the objects", False, expected_calibration_error),
    Mean("precision", "really there, of the objects published", True, _precision),
    Mean("recall", "published, of the labelled objects", True, _recall),
)
OF_SPENDING = (
    Mean("compute", "refined, of the opinions that could be", False, _compute),
    Mean("cost", "of the refinements, for each case", False, _cost, is_share=False),
)
METRICS: dict[str, Metric] = {m.name: m for m in (*OF_DECISIONS, *OF_OBJECTS, *OF_SPENDING)}


def decides(config: Config) -> bool:
    """Whether its decisions are worth judging. With objects and no zone, only the objects are."""
    return not config.objects or config.objects.zone is not None


def metrics_of(config: Config) -> dict[str, Metric]:
    chosen = (*OF_DECISIONS * decides(config), *OF_OBJECTS * bool(config.objects), *OF_SPENDING)
    return {metric.name: metric for metric in chosen}


def vote_accuracy(history: History) -> estimates.Estimate | None:
    """Of the leading label, whether or not it was acted on."""
    rows = history.rows[history.graded]
    return estimates.share(rows["leading"] == rows["truth"])
