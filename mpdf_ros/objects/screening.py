"""The last check on detections, whoever made them."""

import math
from collections import Counter
from dataclasses import replace
from typing import TypeVar

from mpdf_ros.core.events import Detections

MOST_DETECTIONS = 1000
FAR = 1e6
"""No coordinate is larger, in pixels or in metres."""
THINNEST = 1e-3
FAINTEST = 1e-6
"""A detection is one, even with a score of zero."""
NO_SOLID = (0.0,) * 9 + (1.0,)

Item = TypeVar("Item")


def screened(event: Detections, labels: int) -> Detections | None:
    """The sound detections, with the rest counted in `skipped`. None if its fields disagree."""
    if is_sound(event, labels):
        return event
    if not _agrees(event, labels):
        return None
    boxes, solids = event.boxes, event.solids
    faults = list(map(_solid_fault, solids or ()) if boxes is None else map(_box_fault, boxes))
    for place, score in enumerate(event.scores):
        if not 0 <= score <= 1:
            faults[place] = "a score is no probability"
    if boxes is not None and solids is not None:  # a pose is optional beside a box
        event = replace(event, solids=tuple(NO_SOLID if _solid_fault(s) else s for s in solids))
    skipped = (*event.skipped, *Counter(filter(None, faults)).items())
    event = replace(event, scores=tuple(score or FAINTEST for score in event.scores))
    return _select(replace(event, skipped=skipped), [i for i, f in enumerate(faults) if not f])


def is_sound(event: Detections, labels: int) -> bool:
    """Whether its fields agree, and there is nothing to mend."""
    return (
        _agrees(event, labels)
        and all(0 < score <= 1 for score in event.scores)
        and not any(map(_box_fault, event.boxes or ()))
        and not any(map(_solid_fault, event.solids or ()))
    )


def best(event: Detections) -> Detections:
    """The `MOST_DETECTIONS` with the highest scores."""
    order = sorted(range(len(event.scores)), key=event.scores.__getitem__, reverse=True)
    return _select(event, order[:MOST_DETECTIONS])


def _agrees(event: Detections, labels: int) -> bool:
    count = len(event.labels)
    places = [(rows, n) for rows, n in ((event.boxes, 4), (event.solids, 10)) if rows is not None]
    return (
        bool(places)
        and len(event.scores) == count
        and len(event.details) in (0, count)
        and all(0 <= label < labels for label in event.labels)
        and all(len(rows) == count and set(map(len, rows)) <= {n} for rows, n in places)
    )


def _select(event: Detections, places: list[int]) -> Detections:
    def pick(column: tuple[Item, ...]) -> tuple[Item, ...]:
        return tuple(column[place] for place in places)

    return replace(
        event,
        labels=pick(event.labels),
        scores=pick(event.scores),
        boxes=event.boxes and pick(event.boxes),
        solids=event.solids and pick(event.solids),
        details=event.details and pick(event.details),
    )


def _box_fault(box: tuple[float, ...]) -> str:
    x1, y1, x2, y2 = box
    if -FAR < x1 < x2 - THINNEST < FAR and -FAR < y1 < y2 - THINNEST < FAR:
        return ""
    return _fault(box, min(x2 - x1, y2 - y1))


def _solid_fault(solid: tuple[float, ...]) -> str:
    thinnest = min(solid[3:6])
    return "" if thinnest > THINNEST and math.hypot(*solid) < FAR else _fault(solid, thinnest)


def _fault(numbers: tuple[float, ...], thinnest: float) -> str:
    if not math.hypot(*numbers) < FAR:
        return "a box is NaN, infinite or out of range"
    return "a box is inverted" if thinnest < 0 else "a box is empty"
