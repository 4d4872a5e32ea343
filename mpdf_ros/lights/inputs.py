"""Each `TrafficLightGroup` of a message as an opinion, with the lamps behind it."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from mpdf_ros.adapters.classes import probability
from mpdf_ros.adapters.inputs import Inputs, Route
from mpdf_ros.adapters.reading import BadMessage, Reading, Signal
from mpdf_ros.adapters.stamps import time_ns
from mpdf_ros.config import Config
from mpdf_ros.config.lights import LIGHT_LABELS
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import Event, Lamp, Lamps, Light, Opinions, Prediction
from mpdf_ros.lights.lamps import MOST_LAMPS, OFF, meaning

MOST_PREDICTIONS = 32
_MISLEADS = (
    "it reports a stop with an arrow or a green circle that is not a lit green, which Autoware's "
    "planner would take for a go; the arbiter never passes such a set on"
)


class LightInputs(Inputs):
    """A topic with a `field`, or with elements that have no lamps, is read as any other list."""

    def __init__(self, config: Config, warn: Callable[[str], None] | None = None) -> None:
        super().__init__(config, warn)
        self._lights: dict[str, Light] = {}
        """Of the message in hand."""

    def read(
        self, route: Route, topic: str, type_name: str, message: Any, stamp_ns: int, stale: str = ""
    ) -> list[Event]:
        self._lights = {}
        events = super().read(route, topic, type_name, message, stamp_ns, stale)
        if self._lights and events and isinstance(said := events[-1], Opinions):
            lights = tuple([self._lights.get(key, Light()) for key in said.subjects])
            events[-1] = replace(said, lights=lights)
        return events

    def read_element(
        self, route: Route, topic: str, element: Any, key: str, stamp_ns: int
    ) -> Reading:
        section = route.section
        if section.field or section.score_field or not hasattr(element, "elements"):
            return super().read_element(route, topic, element, key, stamp_ns)
        lamps = _lamps(element.elements)
        said = meaning(lamps)
        self._lights[key] = Light(lamps, _predictions(getattr(element, "predictions", ())))
        if said.label is None:
            return Signal.CANNOT_SEE
        if said.misleads and route.is_source:
            self._once(f"{route.key} lamps", f"{route.key}: subject {key!r}: {_MISLEADS}")
        scores = [lamp.confidence for lamp in element.elements if lamp.status != OFF]
        score = min([probability(score, section.score) for score in scores])
        if 0 < score < section.min_score:
            return Signal.CANNOT_SEE
        return _opinion(said.label, round(score, 3) or section.confidence)


@lru_cache(maxsize=4096)
def _opinion(label: str, score: float) -> Floats:
    """The other labels share the rest, but never overtake it."""
    rest = min((1 - score) / (len(LIGHT_LABELS) - 1), 0.99 * score)
    opinion = np.array([score if other == label else rest for other in LIGHT_LABELS])
    return np.asarray(opinion / opinion.sum())


def _lamps(elements: Any) -> Lamps:
    """Sorted, as their order means nothing."""
    if len(elements) > MOST_LAMPS:
        raise BadMessage(f"a light may have at most {MOST_LAMPS} lamps")
    return tuple(sorted([Lamp(int(e.color), int(e.shape), int(e.status)) for e in elements]))


def _predictions(states: Any) -> tuple[Prediction, ...]:
    return tuple(
        [
            Prediction(
                time_ns(state.predicted_stamp),
                _lamps(state.simultaneous_elements),
                min([float(e.confidence) for e in state.simultaneous_elements], default=0.0),
                float(state.reliability),
                str(state.information_source),
            )
            for state in states[:MOST_PREDICTIONS]
        ]
    )
