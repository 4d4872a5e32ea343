"""The message types that a bag is decoded with."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from mpdf_ros.adapters import layouts
from mpdf_ros.config.section import suggest
from mpdf_ros.errors import InputError
from mpdf_ros.replay.cdr import CdrLayout
from mpdf_ros.replay.definitions import parse_definition
from mpdf_ros.replay.formats.base import Channel

DISTROS = [store.value[5:] for store in Stores if store.value.startswith("ros2_")]
LIKELY_DISTROS = ("humble", "jazzy", "foxy", "galactic")
"""Tried in turn on a bag without definitions. A message of another layout has the wrong length."""

PADDING = 3
"""A writer of CDR may fill a message up to a multiple of 4 bytes."""

_UNPORTABLE = {"wchar": "wchar", "float128": "long double"}
"""Only an `.idl` file can have these. The values are their names there."""
_TYPE_NAME = re.compile(r"([A-Za-z]\w*)/(?:(msg|srv|action)/)?([A-Za-z]\w*)", re.ASCII)


def known_types(distro: str, definitions: Mapping[str, str] | None = None) -> Typestore:
    """A distribution's standard types, our layouts, and the given `.msg` texts, which win."""
    fields = dict(_standard(distro))
    for name, text in (definitions or {}).items():
        fields |= get_types_from_msg(text, name)
    store = get_typestore(Stores.EMPTY)
    store.register(fields)
    return store


class Decoder:
    """Decodes the messages of one channel, with the layout that fits them best.

    rclpy ignores bytes after a message's last field, and itself sends some. But they are also the
    sign of a wrong layout, so they are accepted only if no known layout does without them.
    """

    def __init__(
        self,
        channel: Channel,
        type_name: str,
        stores: Iterator[Typestore],
        ruled_out: Iterator[Typestore],
        on_surplus: Callable[[], None],
    ) -> None:
        self._ros1 = channel.wire_format == "ros1"
        self._padding = 0 if self._ros1 else PADDING
        self._on_surplus = on_surplus
        layout = functools.partial(CdrLayout, type_name=type_name, ros1=self._ros1)
        first = next(stores)
        self.fields = [name for name, _ in first.fielddefs[type_name][1]]
        self._layouts = [layout(first)]
        self._rivals: list[CdrLayout] = []
        self._untried, self._untried_rivals = map(layout, stores), map(layout, ruled_out)

    def decode(self, data: bytes) -> Any:
        """The message, or None."""
        message, surplus = _fit(self._layouts[0], data)
        if surplus <= self._padding:
            return message
        self._layouts += self._untried
        fits = [(message, surplus), *(_fit(layout, data) for layout in self._layouts[1:])]
        place = min(range(len(fits)), key=lambda place: max(fits[place][1], self._padding))
        message, surplus = fits[place]
        if surplus <= self._padding:
            self._layouts.insert(0, self._layouts.pop(place))
            return message
        if message is None or self._ros1:
            return None
        self._rivals += self._untried_rivals
        if any(_fit(rival, data)[1] <= self._padding for rival in self._rivals):
            return None
        self._on_surplus()
        return message


def _fit(layout: CdrLayout, data: bytes) -> tuple[Any, float]:
    try:
        return layout.decode(data)
    except (ValueError, RecursionError):
        return None, math.inf


class MessageTypes:
    """A bag's own definitions come first, then the user's `.msg` files, then a distribution's."""

    def __init__(self, distro: str | None = None, msg_dir: Path | None = None) -> None:
        if distro and distro.lower() not in DISTROS:
            raise InputError(f"--distro {distro}: unknown; {suggest(distro, DISTROS)}")
        self._distros = (distro.lower(),) if distro else LIKELY_DISTROS
        self._files = _msg_files(msg_dir) if msg_dir else {}

    def decoder(self, channel: Channel, warn: Callable[[str], None] = lambda _: None) -> Decoder:
        """Raises `InputError` if the channel's type is unknown."""
        where = f"cannot decode {channel.topic} ({channel.type_name})"
        if channel.wire_format not in ("cdr", "ros1"):
            raise InputError(f"{where}: it is stored as {channel.wire_format}, not as ROS messages")
        # rosbags makes Python code from the name, so it must be nothing more than a name.
        parts = _TYPE_NAME.fullmatch(channel.type_name)
        if parts is None:
            raise InputError(f"{where}: that is not the name of a ROS type")
        type_name = f"{parts[1]}/msg/{parts[3]}"

        def on_surplus() -> None:
            if _own_store(channel.definition, type_name) is None:
                warn(
                    f"messages on {channel.topic} are longer than {channel.type_name} as it is "
                    "known here, and the rest is ignored; if the robot's type differs, give "
                    "the folder of its .msg files as --msg-dir"
                )

        try:
            stores = self._stores(channel, type_name)
            return Decoder(channel, type_name, stores, self._ruled_out(type_name), on_surplus)
        except KeyError as missing:
            raise InputError(
                f"{where}: the bag does not define {missing.args[0]}; "
                "give the folder with its package's .msg files as --msg-dir"
            ) from None
        except RecursionError:
            raise InputError(f"{where}: the type contains itself") from None
        except _Unportable as field_type:
            raise InputError(f"{where}: the bytes of a {field_type} differ by machine") from None

    def _stores(self, channel: Channel, type_name: str) -> Iterator[Typestore]:
        """Each distinct layout. Raises the first `KeyError` if there is none."""
        own = _own_store(channel.definition, type_name)
        found = [own.fielddefs] if own else []
        if own:
            yield own
        errors = []
        for earlier, distro in product((False, True), self._distros):
            try:
                fields = _gather(type_name, _standard(distro, earlier), self._files)
            except KeyError as error:
                errors.append(error)
                continue
            if fields not in found:
                found.append(fields)
                yield _store(fields)
        if not found:
            raise errors[0]

    def _ruled_out(self, type_name: str) -> Iterator[Typestore]:
        """The layouts that `--distro` excludes. If one of them fits, the option is mistaken."""
        for distro in LIKELY_DISTROS:
            if distro not in self._distros:
                with suppress(KeyError):
                    yield _store(_gather(type_name, _standard(distro), self._files))


class _Unportable(Exception):
    """The type of a field that cannot be read without knowing the machine that sent it."""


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
                elif detail[0] in _UNPORTABLE:
                    raise _Unportable(_UNPORTABLE[detail[0]])
    return gathered


@functools.cache
def _standard(distro: str, earlier: bool = False) -> Typesdict:
    fields = dict(get_typestore(Stores(f"ros2_{distro}")).fielddefs)
    for name, text in (layouts.definitions(distro) | (layouts.EARLIER if earlier else {})).items():
        fields |= get_types_from_msg(text, name)
    return fields


@functools.lru_cache(maxsize=256)
def _own_store(definition: str, type_name: str) -> Typestore | None:
    """From a bag's own definition. None if that is missing, incomplete or invalid."""
    if not definition.strip():
        return None
    try:
        fields = get_typestore(Stores.EMPTY).fielddefs | parse_definition(definition, type_name)
        return _store(_gather(type_name, fields, {}))
    except (KeyError, TypesysError, SyntaxError, RecursionError):
        return None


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
        return parse_definition(path.read_text("utf-8-sig", errors="replace"), type_name)
    except TypesysError:
        raise InputError(f"{path} is not a valid .msg file") from None
