"""Accuracy against compute: the start of the recording, replayed at several budgets."""

from dataclasses import dataclass
from itertools import islice

from mpdf_ros.analysis import supply
from mpdf_ros.analysis.estimates import Estimate
from mpdf_ros.analysis.history import History
from mpdf_ros.analysis.metrics import METRICS, vote_accuracy
from mpdf_ros.analysis.playback import Playback

BUDGETS = (0.0, 0.1, 0.25, 1.0)
"""In shares of what would buy everything."""
MOST_EVENTS = 20_000
"""So that the sweep takes no longer for a day's recording than for five minutes."""


@dataclass(frozen=True)
class Point:
    budget: float
    compute: float
    """Or the cost, where refinements have prices."""
    accuracy: Estimate


@dataclass(frozen=True)
class Sweep:
    points: tuple[Point, ...] = ()
    decisions: int = 0
    shortage: str | None = None


def sweep_budgets(playback: Playback, history: History) -> Sweep:
    """`history` is the run itself, which gives the point for the config's own budget."""
    config = playback.config
    if not history.graded.any() or not any(source.refine for source in config.sources.values()):
        return Sweep()
    playback = playback.quiet()
    events = list(islice(playback.events(), MOST_EVENTS))
    key, own, whole = supply.budget_of(config)
    budgets = {float(f"{share * whole:.3g}") for share in BUDGETS} - {own}
    runs = {budget: playback.changed({key: budget}).history(events) for budget in budgets}
    decisions = min(map(len, runs.values()))
    runs[own] = history.where(slice(decisions))
    points = [
        Point(
            budget, METRICS["cost" if config.is_priced else "compute"].value(run) or 0.0, accuracy
        )
        for budget, run in sorted(runs.items())
        if (accuracy := vote_accuracy(run))
    ]
    return Sweep(tuple(points), decisions, supply.shortage(config, events))
