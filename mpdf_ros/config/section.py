"""What every section of the config has in common."""

import difflib
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from mpdf_ros.errors import InputError

DAY_MS = 86_400_000


def _as_text(value: Any) -> Any:
    """`0` and `true` are fine labels, though YAML and rcl read them as a number and a flag."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


Label = Annotated[str, BeforeValidator(_as_text), Field(min_length=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Milliseconds = Annotated[float, Field(ge=0, le=DAY_MS)]
SECOND_NS = 1_000_000_000


def nanoseconds(milliseconds: float) -> int:
    return round(milliseconds * 1e6)


def suggest(word: str, known: list[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or the first few."""
    nearest = difflib.get_close_matches(word.lower(), known, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}"


class UnknownLabel(InputError, ValueError):
    """Being a `ValueError`, it gets the file's name when a validator raises it."""


def check_label(label: str, labels: Sequence[str], key: str = "") -> None:
    """`key` is the part of the config that names it, if any does."""
    if label not in labels:
        hint = suggest(label[:60], [*labels])
        raise UnknownLabel(f"{key}{key and ': '}{label[:60]!r} is no label; {hint}")


class Section(BaseModel):
    """Frozen, finite, and strict about keys. A key left blank keeps its default."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known:
                raise ValueError(f"unknown key '{key}'; {suggest(str(key), known)}")
        return {key: value for key, value in given.items() if value is not None}

    @field_validator("*", mode="wrap")
    @classmethod
    def _no_flag_for_a_number(cls, given: Any, read: Callable[[Any], Any]) -> Any:
        value = read(given)
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError(f"expected a number, not {str(given).lower()}")
        return value
