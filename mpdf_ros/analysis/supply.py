"""What limits refining in a replay: the budget, and which refinements the recording has."""

from collections import Counter
from collections.abc import Iterable

from mpdf_ros.analysis.text import listed, percent
from mpdf_ros.config import Config
from mpdf_ros.core.events import Detections, Event, Opinion, Opinions, Refinement

ENOUGH = 0.9
BY_COUNT, BY_COST = "deliberation.refine_budget", "deliberation.cost_budget"


def budget_of(config: Config) -> tuple[str, float, float]:
    """The key that limits refining, its value, and the value that would buy everything."""
    if (most := config.deliberation.cost_budget) is None:
        return BY_COUNT, config.deliberation.refine_budget, 1.0
    return BY_COST, most, sum(config.prices)


def shortage(config: Config, stream: Iterable[tuple[int, Event]]) -> str | None:
    """A warning, if a replay cannot be given most of the refinements that it might ask for."""
    held = Counter(kind_of(event) for _, event in stream)
    cases = max(held[name, Opinion] for name in config.sources)
    chances = {
        name: cases if place in config.on_call else held[name, Opinion]
        for place, (name, source) in enumerate(config.sources.items())
        if source.refine and not source.refine.next_frame
    }
    short = [
        f"{percent(held[name, Refinement] / count, 0)} of {name}'s"
        for name, count in chances.items()
        if held[name, Refinement] < ENOUGH * count
    ]
    if not short:
        return None
    key, _, whole = budget_of(config)
    return (
        f"the recording has refinements for only {listed(short)} opinions. Asking for any other "
        "times out, so refining looks worse than it is. For a fair test, record a collection run "
        f"with deliberation.policy: always and {key}: {whole:g}"
    )


def kind_of(event: Event) -> tuple[str, type] | None:
    """Whose it is, and whether it is an `Opinion` or a `Refinement`."""
    if isinstance(event, Opinions):
        return event.source, Refinement if event.refined else Opinion
    if isinstance(event, Detections) and event.key.startswith("sources."):
        _, name, *refine = event.key.split(".")
        return name, Refinement if refine else Opinion
    if isinstance(event, Opinion | Refinement) and event.probabilities is not None:
        return event.source, type(event)
    return None
