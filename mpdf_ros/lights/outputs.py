"""`TrafficLightGroupArray` as nested dicts. Stamps are nanoseconds."""

import re
from typing import Any

from mpdf_ros.config.lights import KEY, LIST
from mpdf_ros.core.effects import Lights, Shown
from mpdf_ros.core.events import Lamps

TYPE = "autoware_perception_msgs/msg/TrafficLightGroupArray"
_ID = re.compile(r"-?\d{1,19}", re.ASCII)

Fields = dict[str, Any]


def group_array(lights: Lights, predicts: bool) -> Fields:
    """Older releases of the type have no place for predictions."""
    groups = [group(shown, predicts) for shown in lights.shown if has_id(shown)]
    return {"stamp": lights.stamp_ns, LIST: groups}


def has_id(shown: Shown) -> bool:
    """A source of another type may name a subject that is no light of the map."""
    return bool(_ID.fullmatch(shown.subject)) and abs(int(shown.subject)) < 2**63


def group(shown: Shown, predicts: bool) -> Fields:
    fields = {KEY: int(shown.subject), "elements": _elements(shown.lamps, shown.confidence)}
    if predicts and shown.predictions:
        fields["predictions"] = [
            {
                "predicted_stamp": state.stamp_ns,
                "simultaneous_elements": _elements(state.lamps, state.confidence),
                "reliability": state.reliability,
                "information_source": state.origin,
            }
            for state in shown.predictions
        ]
    return fields


def _elements(lamps: Lamps, confidence: float) -> list[Fields]:
    return [{**lamp._asdict(), "confidence": float(confidence)} for lamp in lamps]
