"""The last check on an event, whoever made it, before it can reach what has been learned."""

import math
from collections import Counter

from mpdf_ros.config import Config
from mpdf_ros.core.events import (
    Answer,
    Event,
    Malformed,
    OperatorAnswer,
    Opinion,
    Opinions,
    Outcome,
    Refinement,
)
from mpdf_ros.core.status import about
from mpdf_ros.core.subject import LONGEST_KEY

LATEST_STAMP_NS = 2**62
ROUNDING = 1e-3
_SAID = Opinion, Refinement, Opinions
_NO_SUM = "expected a probability for each label, with a sum of 1"


def screen(event: Event, config: Config) -> Event:
    """The event itself, or a `Malformed` in its place."""
    if isinstance(event, _SAID):
        return _screen_opinion(event, config)
    match event:
        case Answer() if event.source not in config.sources:
            return _unknown(event.source)
        case Answer() if len(event.scores) != 3 or not math.isfinite(sum(event.scores)):
            return Malformed(f"sources.{event.source}", "its agent's scores are not 3 numbers")
        case Outcome() if unknown := [x for x in event.labels if x not in config.labels]:
            return Malformed("outcomes", f"'{unknown[0]:.60}' is no label")
        case Outcome(subject="") if config.has_subjects:
            return Malformed("outcomes", "it names no subject")
        case OperatorAnswer() if event.label not in config.labels:
            return Malformed("operator", f"'{event.label:.60}' is no label")
    return event


def _screen_opinion(event: Opinion | Refinement | Opinions, config: Config) -> Event:
    if event.source not in config.sources:
        return _unknown(event.source)
    given, labels = event.probabilities, len(config.labels)
    if abs(event.stamp_ns) > LATEST_STAMP_NS:
        problem = "its stamp is out of range"
    elif isinstance(event, Opinions):
        problem = _key_fault(event.subjects) if _are_distributions(event, labels) else _NO_SUM
    elif given is None or (
        given.shape == (labels,)
        and abs(sum(row := given.tolist()) - 1) < ROUNDING
        and min(row) >= 0
    ):
        return event
    else:
        problem = _NO_SUM
    refined = event.refined if isinstance(event, Opinions) else isinstance(event, Refinement)
    return Malformed(f"sources.{event.source}" + ".refine" * refined, problem) if problem else event


def _unknown(source: str) -> Malformed:
    return Malformed("sources", f"there is no source '{source:.60}'")


def _are_distributions(event: Opinions, labels: int) -> bool:
    given = event.probabilities
    if given.shape != (len(event.subjects), labels):
        return False
    sums = given.sum(1)
    return bool(((abs(sums - 1) < ROUNDING) | (sums == 0)).all() and (given >= 0).all())


def _key_fault(keys: tuple[str, ...]) -> str:
    if not all(keys) or max(map(len, keys), default=0) > LONGEST_KEY:
        unfit = next(key for key in keys if not 0 < len(key) <= LONGEST_KEY)
        return about(unfit, f"a key must have 1 to {LONGEST_KEY} characters")
    if len(set(keys)) < len(keys):
        return about(Counter(keys).most_common(1)[0][0], "one message names it twice")
    return ""
