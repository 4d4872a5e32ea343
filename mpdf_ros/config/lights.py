"""Autoware's traffic lights: each light is a subject, and its lamps give its label."""

from typing import Any

from mpdf_ros.config.section import Label, Milliseconds, Section

GREEN, ARROW, AMBER, RED = LIGHT_LABELS = ("green", "arrow", "amber", "red")
"""From least to most cautious. `arrow` lets only some lanes go."""
LIST, KEY = "traffic_light_groups", "traffic_light_group_id"


class LightsConfig(Section):
    """With this section the sources publish Autoware's `TrafficLightGroupArray`, as does the
    arbiter."""

    roadside: tuple[Label, ...] = ()
    """The sources that pass on the controller's own state. One that has just turned green is
    believed while no other can see the light."""
    alone_ms: Milliseconds = 2000
    """How long one source may carry on a green that two agreed on. Keep it below the shortest
    amber."""
    patience_ms: Milliseconds = 10_000
    """How long a light waits for a second source that has stopped seeing it. After that, one is
    enough."""


def ask_about_lights(given: dict[str, Any]) -> dict[str, Any]:
    """Fill in the question, and where each topic has its lights."""
    fixed = {"labels": LIGHT_LABELS, "order": LIGHT_LABELS, "safe_label": RED}
    for key, value in fixed.items():
        stated = given.get(key)
        if stated is not None and (tuple(stated) if isinstance(stated, list) else stated) != value:
            raise ValueError(f"{key}: leave it out; lights are {', '.join(LIGHT_LABELS)}")
    filled = given | fixed
    if isinstance(vote := given.get("vote") or {}, dict) and vote.get("memory") is None:
        filled["vote"] = {**vote, "memory": False}  # it would hold a green into the amber
    return filled | {
        "sources": _each(given.get("sources")),
        "outcomes": _listed(given.get("outcomes")),
    }


def _each(sections: Any) -> Any:
    is_map = isinstance(sections, dict)
    return {name: _listed(section) for name, section in sections.items()} if is_map else sections


def _listed(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    inner = {"refine": _listed, "hindsight": _each}
    section = {key: inner[key](value) if key in inner else value for key, value in section.items()}
    if section.get("subject_field") or not any(map(section.get, ("topic", "topics", "service"))):
        return section
    return {**section, "subject_field": f"{LIST}[].{KEY}"}
