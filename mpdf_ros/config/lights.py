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
    """The sources that pass on the signal controller's own state. Every other source counts as a
    camera. [The rules](lights.md#when-a-green-goes-out) differ for the two kinds."""
    alone_ms: Milliseconds = 2000
    """When two sources agreed on a green and the camera loses sight of it, the green lasts at most
    this much longer. Keep it below the shortest amber."""
    patience_ms: Milliseconds = 10_000
    """When a source stops seeing a light, a green from only one other is held back for this long.
    After that, one source is enough."""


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
