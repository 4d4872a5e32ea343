"""The last check on an event, whoever made it, before it can reach what has been learned."""

import math

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import (
    Answer,
    Event,
    Malformed,
    OperatorAnswer,
    Opinion,
    Outcome,
    Refinement,
)
from mpdf_ros.twins import compiled

LATEST_STAMP_NS = 2**62


def screen(event: Event, config: Config) -> Event:
    """The event itself, or a `Malformed` in its place."""
    if isinstance(event, (Opinion, Refinement, Answer)) and event.source not in config.sources:
        return Malformed("sources", f"there is no source '{event.source:.60}'")
    match event:
        case Opinion() | Refinement():
            if abs(event.stamp_ns) > LATEST_STAMP_NS:
                return Malformed(_key(event), "its stamp is out of range")
            given = event.probabilities
            if given is not None and not _is_distribution(given, len(config.labels)):
                problem = "expected a probability for each label, with a sum of 1"
                return Malformed(_key(event), problem)
        case Answer() if len(event.scores) != 3 or not math.isfinite(sum(event.scores)):
            return Malformed(f"sources.{event.source}", "its agent's scores are not 3 numbers")
        case Outcome() if unknown := [x for x in event.labels if x not in config.labels]:
            return Malformed("outcomes", f"'{unknown[0]:.60}' is no label")
        case OperatorAnswer() if event.label not in config.labels:
            return Malformed("operator", f"'{event.label:.60}' is no label")
    return event


def _key(event: Opinion | Refinement) -> str:
    return f"sources.{event.source}" + ("" if isinstance(event, Opinion) else ".refine")


@compiled
def _is_distribution(probabilities: Floats, labels: int) -> bool:
    return bool(
        probabilities.shape == (labels,)
        and probabilities.min() >= 0
        and abs(probabilities.sum() - 1) < 1e-3
    )
