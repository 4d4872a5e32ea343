"""Routes each message to the sections of the config that read its topic."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mpdf_ros.adapters.paths import FieldPath, NoSuchElement, as_text, field_names
from mpdf_ros.adapters.reading import BadMessage, Reader, Reading, Signal
from mpdf_ros.adapters.section import SectionReader
from mpdf_ros.adapters.stamps import UNSET, clock_fault, header_stamp_ns
from mpdf_ros.config import Config
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.config.schema import HindsightConfig, RefineConfig, SourceConfig
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.events import Event, Malformed, NewSubject, Opinion, Outcome, Refinement
from mpdf_ros.errors import InputError, located

WRONG_LAYOUT = (AttributeError, TypeError, ValueError, OverflowError)


@dataclass
class Route:
    key: str
    name: str
    """Of the source, or of the hindsight topic."""
    section: InputConfig
    maker: SectionReader
    key_path: FieldPath
    readers: dict[tuple[str, str], Reader] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Once, because `isinstance` is slow for pydantic's classes.
        self.is_source = isinstance(self.section, SourceConfig)
        self.is_refinement = isinstance(self.section, RefineConfig)

    def reader(self, topic: str, type_name: str, fields: Collection[str]) -> Reader:
        if (topic, type_name) not in self.readers:
            with located(f"cannot read {topic} ({type_name})"):
                self.readers[topic, type_name] = self.maker.reader(topic, type_name, fields)
        return self.readers[topic, type_name]


class Inputs:
    """Turns messages into events. It remembers keys and thresholds, so use one for each run.

    `warn` is told, once for each topic, of a faulty clock.
    """

    def __init__(self, config: Config, warn: Callable[[str], None] | None = None) -> None:
        self._labels = config.labels
        self._warn = warn or logging.getLogger(__name__).warning
        self._warned: set[str] = set()
        self._by_key: dict[str, Route] = {}
        self._by_topic: dict[str, list[Route]] = {}
        self._by_key_topic: dict[str, list[Route]] = {}
        for key, section in config.inputs():
            name = key.removesuffix(".refine") if isinstance(section, RefineConfig) else key
            name = "" if key == "outcomes" else name.rpartition(".")[2]
            with located(key):
                maker = SectionReader(section, config)
                route = Route(key, name, section, maker, FieldPath(section.key_field))
            self._by_key[key] = route
            for topic in section.all_topics:
                self._by_topic.setdefault(topic, []).append(route)
            if section.key_topic and (section.all_topics or key != "outcomes"):
                self._by_key_topic.setdefault(section.key_topic, []).append(route)
        self.topics: tuple[str, ...] = tuple({**self._by_topic, **self._by_key_topic})
        """Every topic to read, spelled as in the config. Give the methods these spellings."""

    def routes(self, topic: str) -> Sequence[Route]:
        """The sections that read this topic's messages."""
        return self._by_topic.get(topic, ())

    def check(self, topic: str, type_name: str, fields: Collection[str] = ()) -> None:
        """Raise `InputError` if the config does not say enough to read this type.

        With the names of its `fields`, a type of the user's own can be recognised by its layout.
        """
        for route in self.routes(topic):
            with located(route.key):
                route.reader(topic, type_name, fields)

    def events(self, topic: str, type_name: str, message: Any, received_ns: int) -> list[Event]:
        """What a message says. Bad content gives `Malformed`, never an exception."""
        events = self._new_key(topic, message) if topic in self._by_key_topic else []
        for route in self._by_topic.get(topic, ()):
            stamp_ns = self._stamp(route, topic, message, received_ns)
            if stamp_ns is None:
                events.append(Malformed(route.key, _clock_advice(topic, UNSET)))
            else:
                events += self.read(route, topic, type_name, message, stamp_ns)
        return events

    def refinement(self, source: str, type_name: str, message: Any, stamp_ns: int) -> list[Event]:
        """A service's reply about `stamp_ns`. It always ends with a `Refinement`."""
        route = self._by_key[f"sources.{source}.refine"]
        return self.read(route, "the reply", type_name, message, stamp_ns)

    def _stamp(self, route: Route, topic: str, message: Any, received_ns: int) -> int | None:
        stamp_ns = header_stamp_ns(message) if route.section.stamp == "header" else None
        if stamp_ns is None:
            return received_ns
        if (fault := clock_fault(stamp_ns, received_ns)) is None:
            return stamp_ns
        if fault == UNSET and not route.is_source:
            return None  # a guess at the instant would grade or refine the wrong decision
        if topic not in self._warned:
            self._warned.add(topic)
            self._warn(f"{route.key}: {_clock_advice(topic, fault)}")
        return received_ns if fault == UNSET else stamp_ns

    def read(
        self, route: Route, topic: str, type_name: str, message: Any, stamp_ns: int
    ) -> list[Event]:
        """What a message says to one section. It is the method that a subclass replaces."""
        events: list[Event] = []
        reading: Reading
        try:
            reader = route.readers.get((topic, type_name))
            reader = reader or route.reader(topic, type_name, field_names(message))
            reading = reader(message, stamp_ns)
        except (BadMessage, InputError) as error:
            events.append(Malformed(route.key, str(error)))
            reading = error.rest if isinstance(error, BadMessage) else Signal.IGNORE
        except WRONG_LAYOUT as error:
            events.append(Malformed(route.key, f"not the usual layout of {type_name}: {error}"))
            reading = Signal.IGNORE
        values = reading if isinstance(reading, np.ndarray) else None
        if route.is_refinement:
            events.append(Refinement(route.name, stamp_ns, values))
        elif not route.is_source:
            events += self._outcome(route, reading, stamp_ns)
        elif values is not None or reading is not Signal.IGNORE:
            events.append(Opinion(route.name, stamp_ns, values))
        return events

    def _outcome(self, route: Route, reading: Reading, stamp_ns: int) -> list[Event]:
        section = route.section
        labels: tuple[str, ...] = ()
        if not isinstance(reading, Signal):
            values = reading.tolist()
            top = max(values)
            least = top - 1e-12
            labels = tuple([self._labels[i] for i, value in enumerate(values) if value >= least])
            unreportable = section.labels and not set(labels) <= set(section.labels)
            unsure = top * len(labels) < section.min_score or len(labels) == len(reading)
            if unreportable or unsure:
                return []
        elif reading is not Signal.WRONG:
            return []
        if not isinstance(section, HindsightConfig):
            return [Outcome(stamp_ns, labels)]
        end_ns = stamp_ns - nanoseconds(section.lag_ms)
        return [Outcome(end_ns - nanoseconds(section.window_ms), labels, end_ns, route.name)]

    def _new_key(self, topic: str, message: Any) -> list[Event]:
        events: list[Event] = []
        changed = False
        for route in self._by_key_topic[topic]:
            try:
                keys = route.key_path.values(message)
                changed |= route.maker.set_key(as_text(keys[0]) if keys else "")
            except NoSuchElement:
                changed |= route.maker.set_key("")
            except BadMessage as error:
                events.append(Malformed(route.key, f"key_field: {error}"))
        return [*events, NewSubject()] if changed else events


def _clock_advice(topic: str, fault: str) -> str:
    unless = "" if fault == UNSET else "unless all topics share that clock, "
    return f"the header.stamp of {topic} {fault}; {unless}set 'stamp: receive'"
