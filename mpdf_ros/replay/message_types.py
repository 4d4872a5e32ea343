"""The message types that a bag is decoded with."""

import functools
import re
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)
from rosbags.typesys.store import Typestore

from mpdf_ros.adapters import layouts
from mpdf_ros.config.section import suggest
from mpdf_ros.errors import InputError
from mpdf_ros.replay.cdr import CdrLayout
from mpdf_ros.replay.formats.base import Channel

DISTROS = [store.value[5:] for store in Stores if store.value.startswith("ros2_")]
LIKELY_DISTROS = ("humble", "jazzy", "foxy", "galactic")
"""Tried in turn on a bag without definitions. A message of another layout has the wrong length."""

_MISFIT = (
    *(SerdeError, struct.error, ValueError, IndexError),
    *(AssertionError, OverflowError, RecursionError),
)
"""What rosbags raises, by release, for bytes that do not fit a layout."""
_UNREADABLE = ("wstring", "wchar", "float128")
"""rosbags parses these in an IDL definition, but cannot decode them."""
_TYPE_NAME = re.compile(r"([A-Za-z]\w*)/(?:(msg|srv|action)/)?([A-Za-z]\w*)", re.ASCII)
_IDL_HEADING = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)


def known_types(distro: str, definitions: Mapping[str, str] | None = None) -> Typestore:
    """A distribution's standard types, our layouts, and the given `.msg` texts, which win."""
    fields = dict(_standard(distro))
    for name, text in (definitions or {}).items():
        fields |= get_types_from_msg(text, name)
    store = get_typestore(Stores.EMPTY)
    store.register(fields)
    return store


class Decoder:
    """Decodes the messages of one channel, with the first layout that fits them."""

    def __init__(self, channel: Channel, type_name: str, stores: Iterator[Typestore]) -> None:
        def reader(store: Typestore) -> Callable[[bytes], Any]:
            if channel.wire_format == "ros1":
                return functools.partial(store.deserialize_ros1, typename=type_name)
            return CdrLayout(store, type_name).decode

        first = next(stores)
        self.fields = [name for name, _ in first.fielddefs[type_name][1]]
        self._readers = [reader(first)]
        self._untried = map(reader, stores)

    def decode(self, data: bytes) -> Any:
        """The message, or None."""
        try:
            return self._readers[0](data)
        except _MISFIT:
            self._readers += self._untried
        for place, read in enumerate(self._readers[1:], 1):
            with suppress(*_MISFIT):
                message = read(data)
                self._readers.insert(0, self._readers.pop(place))
                return message
        return None


class MessageTypes:
    """A bag's own definitions come first, then the user's `.msg` files, then a distribution's."""

    def __init__(self, distro: str | None = None, msg_dir: Path | None = None) -> None:
        if distro and distro.lower() not in DISTROS:
            raise InputError(f"--distro {distro}: unknown; {suggest(distro, DISTROS)}")
        self._distros = (distro.lower(),) if distro else LIKELY_DISTROS
        self._files = _msg_files(msg_dir) if msg_dir else {}

    def decoder(self, channel: Channel) -> Decoder:
        """Raises `InputError` if the channel's type is unknown."""
        where = f"cannot decode {channel.topic} ({channel.type_name})"
        if channel.wire_format not in ("cdr", "ros1"):
            raise InputError(f"{where}: it is stored as {channel.wire_format}, not as ROS messages")
        # rosbags makes Python code from the name, so it must be nothing more than a name.
        parts = _TYPE_NAME.fullmatch(channel.type_name)
        if parts is None:
            raise InputError(f"{where}: that is not the name of a ROS type")
        type_name = f"{parts[1]}/msg/{parts[3]}"
        try:
            return Decoder(channel, type_name, self._stores(channel, type_name))
        except KeyError as missing:
            raise InputError(
                f"{where}: the bag does not define {missing.args[0]}; "
                "give the folder with its package's .msg files as --msg-dir"
            ) from None

    def _stores(self, channel: Channel, type_name: str) -> Iterator[Typestore]:
        """Each distinct layout. Raises the first `KeyError` if there is none."""
        own = _own_store(channel.definition, type_name)
        found = [own.fielddefs] if own else []
        if own:
            yield own
        errors = []
        for distro in self._distros:
            try:
                fields = _gather(type_name, _standard(distro), self._files)
            except KeyError as error:
                errors.append(error)
                continue
            if fields not in found:
                found.append(fields)
                yield _store(fields)
        if not found:
            raise errors[0]


def _gather(type_name: str, known: Typesdict, files: Mapping[str, Path]) -> Typesdict:
    """A type and all that it is made of."""
    gathered: Typesdict = {}
    pending = [type_name]
    while pending:
        name = pending.pop()
        if name not in gathered:
            gathered[name] = (_read_msg(files[name], name) if name in files else known)[name]
            for _, description in gathered[name][1]:
                inner: Any = description
                kind, detail = inner[1][0] if inner[0] > Nodetype.NAME else inner
                if kind == Nodetype.NAME:
                    pending.append(detail)
                elif detail[0] in _UNREADABLE:
                    raise KeyError(detail[0])
    return gathered


@functools.cache
def _standard(distro: str) -> Typesdict:
    fields = dict(get_typestore(Stores(f"ros2_{distro}")).fielddefs)
    for name, text in layouts.definitions(distro).items():
        fields |= get_types_from_msg(text, name)
    return fields


@functools.lru_cache(maxsize=256)
def _own_store(definition: str, type_name: str) -> Typestore | None:
    """From a bag's own definition. None if that is missing, incomplete or invalid."""
    if not definition.strip():
        return None
    try:
        fields = get_typestore(Stores.EMPTY).fielddefs | _parse(definition, type_name)
        return _store(_gather(type_name, fields, {}))
    except (KeyError, TypesysError, SyntaxError, RecursionError):
        return None


def _parse(definition: str, type_name: str) -> Typesdict:
    if not _IDL_HEADING.match(definition):
        return get_types_from_msg(definition, type_name)
    parts = _IDL_HEADING.split(definition)[1:]
    return {name: fields for part in parts for name, fields in get_types_from_idl(part).items()}


def _store(fields: Typesdict) -> Typestore:
    store = Typestore()
    store.register(fields)
    return store


def _msg_files(folder: Path) -> dict[str, Path]:
    """A file's package is the folder above `msg`, as in a source tree and in an install."""
    files = {}
    for path in sorted(folder.resolve().rglob("*.msg")):
        package = next(parent for parent in path.parents if parent.name != "msg")
        files[f"{package.name}/msg/{path.stem}"] = path
    if not files:
        raise InputError(f"--msg-dir {folder}: there are no .msg files in it")
    return files


def _read_msg(path: Path, type_name: str) -> Typesdict:
    try:
        return get_types_from_msg(path.read_text("utf-8-sig", errors="replace"), type_name)
    except TypesysError:
        raise InputError(f"{path} is not a valid .msg file") from None
