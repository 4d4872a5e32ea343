"""The settings that are searched, and the values that each may take."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from mpdf_ros.analysis.metrics import decides
from mpdf_ros.analysis.supply import budget_of
from mpdf_ros.analysis.tune.aim import OF_PUBLISHING, Aim
from mpdf_ros.config import Config, parse_overrides, with_changes
from mpdf_ros.errors import InputError

TO_ACT, TO_PUBLISH = "abstention.min_confidence", "objects.min_confidence"
STEPS = 100
NOT_SEARCHABLE = ("labels.", "safe_label.", "outcomes.", "objects.labels.", "objects.zone.")
"""They define what is being measured."""


@dataclass(frozen=True)
class Setting:
    values: tuple[Any, ...]
    ordered: bool
    """Whether neighbouring values behave alike."""


Space = dict[str, Setting]


def threshold_of(config: Config, aim: Aim) -> str | None:
    """The key of the threshold that bears on the aim, which is found with no further replay."""
    return TO_PUBLISH if aim.names & set(OF_PUBLISHING) else TO_ACT if decides(config) else None


def build_space(config: Config, searches: Iterable[str], pinned: Collection[str]) -> Space:
    """`searches` are the words of `--search`. A `pinned` key keeps its value."""
    space: Space = {}
    if any(source.refine for source in config.sources.values()):
        key, _, whole = budget_of(config)
        space[key] = _range(config, key, 0.0, whole)
    if len(config.sources) > 1:
        space["deliberation.concede"] = _switch(config.deliberation.concede)
    if config.objects:
        space["vote.memory"] = _switch(config.vote.memory)
    if decides(config) and (max_error := config.abstention.max_error) not in (None, 1):
        space["abstention.max_error"] = Setting((max_error, 1.0), ordered=False)
    space = {key: setting for key, setting in space.items() if key not in pinned}
    for search in searches:
        key, setting = _parse(config, search)
        if key in pinned or f"{key}.".startswith(NOT_SEARCHABLE):
            why = "--set fixes it" if key in pinned else "it defines what is measured"
            raise InputError(f"--search {key}: it cannot be searched, as {why}")
        for value in (setting.values[0], setting.values[-1]) if setting.ordered else setting.values:
            with_changes(config, {key: value})
        space[key] = setting
    return space


def _switch(now: bool) -> Setting:
    return Setting((now, not now), ordered=False)


def _parse(config: Config, search: str) -> tuple[str, Setting]:
    key, _, values = (part.strip() for part in search.partition("="))
    if ends := re.fullmatch(r"(-?\d*\.?\d+) *\.\. *(-?\d*\.?\d+)", values):
        if float(ends[1]) < float(ends[2]):
            return key, _range(config, key, float(ends[1]), float(ends[2]))
    elif values.startswith("[") and (choices := parse_overrides([search])[key]):
        return key, Setting(tuple(choices), ordered=False)
    raise InputError(f"--search {search}: write it as KEY=LOW..HIGH, or as 'KEY=[A, B, C]'")


def _range(config: Config, key: str, low: float, high: float) -> Setting:
    values = [float(f"{low + (high - low) * step / STEPS:.6g}") for step in range(STEPS + 1)]
    try:
        with_changes(config, {key: low + min(high - low, 1) / 2})
    except InputError:  # it takes whole numbers, or else the check of both ends will say why
        if low.is_integer() and high.is_integer():
            return Setting(tuple(sorted({round(value) for value in values})), ordered=True)
    return Setting(tuple(values), ordered=True)
