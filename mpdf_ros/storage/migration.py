"""The learned arrays of earlier releases, under the names that they have now."""

from collections.abc import Mapping
from typing import TypeVar

Array = TypeVar("Array")

_DROPPED = (
    *("precedents.mass", "precedents.channel_mass"),  # they follow from the other arrays
    *("caution.faintest", "caution.hazards"),  # their rules have gone
    *("memory.weights", "memory.information"),  # corrections to another filter
)


def upgraded(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """With objects, the zone had a model of its own that cast no vote, and it kept the budget."""
    kept = {
        name: array
        for name, array in arrays.items()
        if not name.endswith(_DROPPED)
        and (name.startswith("zone.threshold.") or not name.startswith("zone."))
    }
    if "zone.budget.log_price" in arrays:
        kept["budget.log_price"] = arrays["zone.budget.log_price"]
    for name in [name for name in kept if name.endswith("threshold.graded")]:
        kept.setdefault(name.replace("graded", "evidence"), kept[name])
    return kept
