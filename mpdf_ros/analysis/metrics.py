"""The figures by which runs are compared, each a mean over some of the run's decisions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mpdf_ros.analysis import estimates
from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.analysis.text import percent, ranged
from mpdf_ros.core.arrays import Flags, Floats


@dataclass(frozen=True)
class Metric:
    name: str
    meaning: str
    more_is_better: bool
    trials: Callable[[History], Flags | Floats]
    """Each occasion, in order, and whether or how much it counts."""
    is_share: bool = True

    def value(self, history: History) -> float | None:
        trials = self.trials(history)
        return float(trials.mean()) if len(trials) else None

    def estimate(self, *histories: History) -> estimates.Estimate | None:
        trials = np.concatenate([self.trials(history) for history in histories])
        return (
            estimates.share(trials.astype(bool))
            if self.is_share
            else estimates.mean(trials.astype(np.float64))
        )

    def text(self, value: float | None) -> str:
        return percent(value) if self.is_share or value is None else f"{value:.3g}"

    def ranged(self, found: estimates.Estimate | None) -> str:
        if self.is_share or found is None:
            return ranged(found)
        return f"{found.value:.3g} ({found.low:.2g}–{found.high:.2g})"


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


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "acted on and right, of all decisions", True, _accuracy),
        Metric("error", "wrong, of the decisions acted on", False, _error),
        Metric("coverage", "acted on, of the cases with an opinion", True, _coverage),
        Metric("misses", "not the safe label, of the times it was true", False, _misses),
        Metric("compute", "refined, of the opinions that could be", False, _compute),
        Metric("cost", "of the refinements, for each case", False, _cost, is_share=False),
    )
}


def vote_accuracy(history: History) -> estimates.Estimate | None:
    """Of the leading label, whether or not it was acted on."""
    rows = history.rows[history.graded]
    return estimates.share(rows["leading"] == rows["truth"])
