"""Events and decisions as `[time, kind, {field: value}]`.

Fields go by name and hold plain values, so a later release reads them whatever its internals.
"""

import dataclasses
import functools
import typing
from typing import Annotated, Any

import cbor2
import numpy as np
from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, TypeAdapter, create_model

from mpdf_ros.config import Config, with_changes
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import TUNABLE, Event
from mpdf_ros.errors import InputError
from mpdf_ros.objects import FrameDecision, FusedObject

Entry = Event | Decision | FrameDecision

_KINDS = {kind.__name__: kind for kind in typing.get_args(Entry)}
_Time = Annotated[int, Field(gt=-(2**62), lt=2**62)]
_Probabilities = Annotated[list[Annotated[FiniteFloat, Field(ge=0)]], AfterValidator(np.array)]
_STORED_AS: dict[Any, Any] = {
    int: _Time,
    int | None: _Time | None,
    Floats | None: _Probabilities | None,
    Floats: Annotated[list[list[FiniteFloat]], AfterValidator(np.array)],
}


def encode(now_ns: int, entry: Entry) -> bytes:
    return cbor2.dumps([now_ns, type(entry).__name__, vars(entry)], default=_encode_plainly)


def decode(stored: Any, config: Config) -> tuple[int, Entry]:
    """Raises `ValueError` for anything that a node with this config cannot have written."""
    now_ns, kind, fields = _envelope().validate_python(stored)
    if kind not in _KINDS:
        raise ValueError(f"unknown kind of entry {kind!r:.40}")
    values = dict(_model(kind).model_validate(fields))
    if "source" in values and values["source"] not in config.sources:
        raise ValueError("an entry names an unknown source")
    probabilities = values.get("probabilities")
    is_row = isinstance(probabilities, np.ndarray) and kind != "Opinions"
    if is_row and len(values["probabilities"]) != len(config.labels):
        raise ValueError("an opinion does not fit the labels")
    if kind == "Retune":
        _check_changes(values["changes"], config)
    return now_ns, _KINDS[kind](**values)


def _check_changes(changes: dict[str, Any], config: Config) -> None:
    if not set(changes) <= set(TUNABLE):
        raise ValueError("a fixed setting is changed")
    try:
        with_changes(config, changes)
    except InputError as error:
        raise ValueError(error) from None


def _encode_plainly(encoder: cbor2.CBOREncoder, value: Any) -> None:
    """Arrays, numpy's scalars, and the objects of a frame."""
    encoder.encode(vars(value) if isinstance(value, FusedObject) else value.tolist())


@functools.cache
def _envelope() -> TypeAdapter[tuple[int, str, dict[str, Any]]]:
    return TypeAdapter(tuple[_Time, str, dict[str, Any]])


@functools.cache
def _model(kind: str) -> type[BaseModel]:
    hints = typing.get_type_hints(_KINDS[kind])
    fields: dict[str, Any] = {
        field.name: (
            _STORED_AS.get(hints[field.name], hints[field.name]),
            ... if field.default is dataclasses.MISSING else field.default,
        )
        for field in dataclasses.fields(_KINDS[kind])
    }
    return create_model(kind, **fields)
