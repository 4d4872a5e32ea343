"""What an arbiter has learned, in a safetensors file.

The header's one entry, `mpdf_state`, is JSON: the format's version, the names of the sources and
labels, what each axis of each array runs over, and a checksum of the numbers.
"""

import glob
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Axis, Floats, Learned
from mpdf_ros.errors import InputError
from mpdf_ros.storage.atomic import replacing
from mpdf_ros.storage.migration import upgraded

VERSION = 2
KEY = "mpdf_state"


class DamagedStateError(InputError):
    """The file is there, and is no whole saved state."""


class _Versioned(BaseModel):
    version: int


class _Header(_Versioned):
    sources: tuple[str, ...]
    labels: tuple[str, ...]
    axes: dict[str, tuple[Axis, ...]]
    checksum: str = ""


@dataclass(frozen=True)
class Snapshot:
    """A copy of the learned arrays, which another thread can save while deciding goes on."""

    sources: tuple[str, ...]
    labels: tuple[str, ...]
    arrays: Mapping[str, Learned]


def snapshot(config: Config, arrays: Mapping[str, Learned]) -> Snapshot:
    copies = {name: Learned(a.values.copy(), a.axes) for name, a in arrays.items()}
    return Snapshot(config.learned_sources, config.learned_labels, copies)


def save_state(path: Path, state: Snapshot) -> None:
    tensors = {name: np.ascontiguousarray(a.values, np.float64) for name, a in state.arrays.items()}
    axes = {name: array.axes for name, array in state.arrays.items()}
    header = _Header(version=VERSION, sources=state.sources, labels=state.labels, axes=axes)
    header.checksum = _checksum(header, tensors)
    with replacing(path) as file:
        file.write(safetensors.numpy.save(tensors, {KEY: header.model_dump_json()}))


def read_state(path: Path) -> Snapshot:
    if not path.is_file():
        raise InputError(f"there is no saved state at {path}")
    try:
        with safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(KEY, "")
            if (version := _Versioned.model_validate_json(text).version) > VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this release reads up to "
                    f"{VERSION}; upgrade mpdf_ros, or name another file"
                )
            header = _Header.model_validate_json(text)
            tensors = {name: file.get_tensor(name) for name in header.axes}
    except (SafetensorError, ValidationError, TypeError):
        raise DamagedStateError(f"{path} is damaged, or is no saved state") from None
    if header.checksum != _checksum(header, tensors):
        raise DamagedStateError(f"{path} is damaged: its checksum does not match")
    arrays = {name: Learned(tensors[name], axes) for name, axes in header.axes.items()}
    names = _names(header.sources, header.labels)
    if not all(_is_sound(array, names) for array in arrays.values()):
        raise DamagedStateError(f"{path} is damaged: an array has a wrong shape or number")
    return Snapshot(header.sources, header.labels, upgraded(arrays))


def restore(state: Snapshot, config: Config, arrays: Mapping[str, Learned]) -> list[str]:
    """Write a state into live arrays, matching sources and labels by name. Says what differed."""
    labels = config.objects.labels if config.objects else config.labels
    if set(state.sources).isdisjoint(config.sources) or set(state.labels).isdisjoint(labels):
        return ["the saved state shares no source, or no label, with this config; it is not used"]
    saved_names = _names(state.sources, state.labels)
    live_names = _names(config.learned_sources, config.learned_labels)
    unused = []
    for name, saved in state.arrays.items():
        live = arrays.get(name)
        if live is None or _layout(live) != _layout(saved):
            unused.append(name)
            continue
        rows = []
        for axis, length in zip(live.axes, live.values.shape, strict=True):
            old = {key: place for place, key in enumerate(saved_names.get(axis, range(length)))}
            keys = live_names.get(axis, range(length))
            pairs = [(place, old[key]) for place, key in enumerate(keys) if key in old]
            rows.append(np.array(pairs, np.int64).reshape(-1, 2).T)
        live.values[np.ix_(*(r[0] for r in rows))] = saved.values[np.ix_(*(r[1] for r in rows))]

    notes = [f"{len(unused)} saved arrays are of no use with this config"] if unused else []
    for kind, before, now in (
        ("sources", state.sources, config.learned_sources),
        ("labels", state.labels, config.learned_labels),
    ):
        if new := [name for name in now if name not in before]:
            notes.append(f"nothing was saved for the {kind} {', '.join(new)}")
        if gone := [name for name in before if name not in now]:
            notes.append(f"the saved {kind} {', '.join(gone)} are not in the config")
    return notes


def resume(path: Path, config: Config, arrays: Mapping[str, Learned]) -> list[str]:
    """Load the state if there is one, as a node does at start. Returns warnings.

    A damaged file is renamed, so that the next save cannot overwrite it.
    """
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        leftover.unlink()  # from a save that was killed
    if not path.exists():
        return []
    try:
        return restore(read_state(path), config, arrays)
    except DamagedStateError as error:
        names = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
        return [f"{error}; it was set aside as {aside.name}, and learning starts afresh"]


def _names(sources: tuple[str, ...], labels: tuple[str, ...]) -> dict[str, tuple[object, ...]]:
    channels = (*sources, *((source, "refined") for source in sources))
    return {"source": sources, "channel": channels, "label": labels}


def _layout(array: Learned) -> list[str | int]:
    """Each axis by what it runs over, or by its length where it has no names to match."""
    axes = zip(array.axes, array.values.shape, strict=True)
    return [length if axis == "other" else axis for axis, length in axes]


def _is_sound(array: Learned, names: Mapping[str, tuple[object, ...]]) -> bool:
    values = array.values
    return (
        values.dtype == np.float64
        and values.ndim == len(array.axes)
        and all(
            axis == "other" or length == len(names[axis])
            for axis, length in zip(array.axes, values.shape, strict=True)
        )
        and bool((abs(values) <= np.finfo(np.float32).max).all())
    )


def _checksum(header: _Header, tensors: Mapping[str, Floats]) -> str:
    digest = hashlib.sha256(header.model_dump_json(exclude={"checksum"}).encode())
    for name in sorted(tensors):
        digest.update(repr((tensors[name].shape, tensors[name].dtype.str)).encode())
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()
