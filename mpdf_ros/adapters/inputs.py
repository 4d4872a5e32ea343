"""Routes each message to the sections of the config that read its topic."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from mpdf_ros.adapters.mounts import Mounts
from mpdf_ros.adapters.paths import FieldPath, NoSuchElement, as_text, field_names
from mpdf_ros.adapters.reading import ABSENT, BadMessage, Blind, Reading, Signal
from mpdf_ros.adapters.section import Reader, SectionReader
from mpdf_ros.adapters.stamps import (
    LEAST_DELAY_MS,
    MAX_BEHIND_NS,
    UNSET,
    Delay,
    clock_fault,
    header_stamp_ns,
)
from mpdf_ros.adapters.subjects import SubjectList
from mpdf_ros.config import Config
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.config.schema import HindsightConfig, RefineConfig, SourceConfig
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.events import (
    Event,
    Malformed,
    NewSubject,
    Opinion,
    Opinions,
    Outcome,
    Refinement,
)
from mpdf_ros.errors import InputError, located

WRONG_LAYOUT = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
ELEMENT = "an element of its list"


@dataclass
class Route:
    key: str
    name: str
    """Of the source, or of the hindsight topic."""
    section: InputConfig
    maker: SectionReader
    key_path: FieldPath
    max_delay_ns: int
    readers: dict[tuple[str, str], Reader] = field(default_factory=dict)
    delays: dict[str, Delay] = field(default_factory=lambda: defaultdict(Delay))

    def __post_init__(self) -> None:
        # Once, because `isinstance` is slow for pydantic's classes.
        self.is_source = isinstance(self.section, SourceConfig)
        self.is_refinement = isinstance(self.section, RefineConfig)
        self.subjects = self.section.subject_field and SubjectList(self.section.subject_field)

    def reader(self, topic: str, type_name: str, fields: Collection[str]) -> Reader:
        if (topic, type_name) not in self.readers:
            with located(f"cannot read {topic} ({type_name})"):
                self.readers[topic, type_name] = self.maker.reader(type_name, fields)
        return self.readers[topic, type_name]

    def staleness(self, topic: str, stamp_ns: int, now_ns: int) -> str:
        """Why a source's message is too old to say that the way is clear, if it is."""
        behind_ns = self.delays[topic].behind_ns(stamp_ns, now_ns)
        if behind_ns <= self.max_delay_ns:
            return ""
        return (
            f"{topic} has fallen {behind_ns / 1e9:.1f} s behind, which is over 'max_delay_ms'; "
            "if its stamps are a simulator's, record /clock or set use_sim_time"
        )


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
        self._mounts = Mounts()
        self.mount_topics: dict[str, str] = {}
        """The topics of transforms and camera models, with the key that names each."""
        self.clock_ns: int | None = None
        """The time by which stamps are judged, where that is not the time of receipt."""
        for key, section in config.inputs():
            name = key.removesuffix(".refine") if isinstance(section, RefineConfig) else key
            name = "" if key == "outcomes" else name.rpartition(".")[2]
            with located(key):
                maker = SectionReader(section, config, self._mounts)
                key_path = FieldPath(section.key_field)
            route = Route(key, name, section, maker, key_path, _max_delay_ns(section, config))
            if section.scan.frame:
                self.mount_topics[section.scan.tf_static] = f"{key}.scan.tf_static"
            if section.scan.camera_info:
                self.mount_topics[section.scan.camera_info] = f"{key}.scan.camera_info"
            self._by_key[key] = route
            for topic in section.all_topics:
                self._by_topic.setdefault(topic, []).append(route)
            if section.key_topic and (section.all_topics or key != "outcomes"):
                self._by_key_topic.setdefault(section.key_topic, []).append(route)
        self.topics: tuple[str, ...] = tuple(
            {**self.mount_topics, **self._by_topic, **self._by_key_topic}
        )
        """Every topic to read, spelled as in the config. Give the methods these spellings."""

    def inherit(self, old: "Inputs") -> None:
        """What only the past shows: how late each topic used to be, and which parts there are."""
        for topic, routes in self._by_topic.items():
            for route, before in product(routes, old.routes(topic)):
                if route.is_source and before.is_source:
                    route.delays[topic] = deepcopy(before.delays[topic])
                    if route.maker.has_parts:
                        route.maker.parts.inherit(before.maker.parts)

    def routes(self, topic: str) -> Sequence[Route]:
        """The sections that read this topic's messages."""
        return self._by_topic.get(topic, ())

    def check(self, topic: str, type_name: str, fields: Collection[str] = ()) -> None:
        """Raise `InputError` if the config does not say enough to read this type.

        With the names of its `fields`, a type of the user's own can be recognised by its layout.
        """
        for route in self.routes(topic):
            with located(route.key):
                if not route.subjects:  # only a message shows what its elements are
                    route.reader(topic, type_name, fields)

    def events(self, topic: str, type_name: str, message: Any, received_ns: int) -> list[Event]:
        """What a message says. Bad content gives `Malformed`, never an exception."""
        events = self._new_key(topic, message) if topic in self._by_key_topic else []
        if topic in self.mount_topics:
            try:
                self._mounts.hear(topic, message)
            except (BadMessage, *WRONG_LAYOUT) as error:
                events.append(Malformed(self.mount_topics[topic], problem_of(error, type_name)))
        for route in self._by_topic.get(topic, ()):
            stamp_ns = self._stamp(route, topic, message, received_ns)
            if stamp_ns is None:
                events.append(Malformed(route.key, _clock_advice(topic, UNSET)))
                continue
            stale = ""
            if route.is_source and stamp_ns != received_ns:
                stale = route.staleness(topic, stamp_ns, self._now_ns(stamp_ns, received_ns))
            events += self.read(route, topic, type_name, message, stamp_ns, stale)
        return events

    def refinement(self, source: str, type_name: str, message: Any, stamp_ns: int) -> list[Event]:
        """A service's reply about `stamp_ns`. It always ends with a refinement."""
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
        self._once(topic, f"{route.key}: {_clock_advice(topic, fault)}")
        return received_ns if fault == UNSET else stamp_ns

    def _now_ns(self, stamp_ns: int, received_ns: int) -> int:
        """Some nodes of a simulated robot stamp by the wall's clock all the same."""
        if self.clock_ns is None or abs(self.clock_ns - stamp_ns) > MAX_BEHIND_NS:
            return received_ns
        return self.clock_ns

    def _once(self, kind: str, text: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            self._warn(text)

    def read(
        self, route: Route, topic: str, type_name: str, message: Any, stamp_ns: int, stale: str = ""
    ) -> list[Event]:
        """What a message says to one section. It is the method that a subclass replaces."""
        if route.subjects:
            return self._read_each(route, topic, type_name, message, stamp_ns, stale)
        events: list[Event] = []
        maker, part, period_ns = route.maker, None, None
        reading: Reading
        try:
            reader = route.readers.get((topic, type_name))
            reader = reader or route.reader(topic, type_name, field_names(message))
            part = maker.part_of(topic, message)
            if maker.parts.is_stray(part):
                self._once(
                    route.key, f"{route.key}: '{part[1]:.60}' is not in 'parts'; ignoring it"
                )
                return []
            reading, period_ns = reader(message, part, stamp_ns)
        except (BadMessage, InputError, *WRONG_LAYOUT) as error:
            problem = problem_of(error, type_name)
            events.append(Malformed(route.key, problem))
            reading = error.rest if isinstance(error, BadMessage) else Signal.IGNORE
            reading = Blind(problem) if reading is Signal.IGNORE else reading
        if stale and not maker.combiner.is_top(reading):  # an old warning is still one
            reading = Blind(stale)
        if maker.has_parts and part and reading is not Signal.IGNORE and reading is not ABSENT:
            reading, stamp_ns, cycle_ns = maker.parts.hear(part, reading, stamp_ns, maker.measures)
            period_ns = period_ns or cycle_ns
        values = reading if isinstance(reading, np.ndarray) else None
        if route.is_refinement:
            events.append(Refinement(route.name, stamp_ns, values))
        elif not route.is_source:
            events += self._outcome(route, reading, stamp_ns)
        elif reading is not Signal.IGNORE:
            why = reading.why if isinstance(reading, Blind) else ""
            events.append(Opinion(route.name, stamp_ns, values, why, period_ns))
        return events

    def read_element(
        self, route: Route, topic: str, element: Any, key: str, stamp_ns: int
    ) -> Reading:
        """What one element of a list says of its subject."""
        reader = route.readers.get((topic, ELEMENT))
        reader = reader or route.reader(topic, ELEMENT, field_names(element))
        return reader(element, (topic, key), stamp_ns)[0]

    def _read_each(
        self, route: Route, topic: str, type_name: str, message: Any, stamp_ns: int, stale: str
    ) -> list[Event]:
        def read(element: Any, key: str) -> Reading:
            reading = self.read_element(route, topic, element, key, stamp_ns)
            return Blind(stale) if stale and not route.maker.combiner.is_top(reading) else reading

        assert route.subjects
        try:
            readings, problems = route.subjects.read(message, read)
        except (BadMessage, InputError, *WRONG_LAYOUT) as error:
            readings, problems = {}, [(problem_of(error, type_name), 1)]
        events: list[Event] = [Malformed(route.key, *problem) for problem in problems]
        if not (route.is_source or route.is_refinement):
            outcomes = (self._outcome(route, said, stamp_ns, key) for key, said in readings.items())
            return events + [outcome for found in outcomes for outcome in found]
        rows = np.zeros((len(readings), len(self._labels)))
        for row, reading in zip(rows, readings.values(), strict=True):
            row[:] = reading if isinstance(reading, np.ndarray) else 0
        return [*events, Opinions(route.name, stamp_ns, tuple(readings), rows, route.is_refinement)]

    def _outcome(self, route: Route, reading: Reading, stamp_ns: int, key: str = "") -> list[Event]:
        section = route.section
        labels: tuple[str, ...] = ()
        if isinstance(reading, np.ndarray):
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
            return [Outcome(stamp_ns, labels, subject=key)]
        end_ns = stamp_ns - nanoseconds(section.lag_ms)
        return [Outcome(end_ns - nanoseconds(section.window_ms), labels, end_ns, route.name, key)]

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


def problem_of(error: Exception, type_name: str) -> str:
    is_ours = isinstance(error, BadMessage | InputError)
    return str(error) if is_ours else f"not the usual layout of {type_name}: {error}"


def _max_delay_ns(section: InputConfig, config: Config) -> int:
    if section.max_delay_ms is not None:
        return nanoseconds(section.max_delay_ms)
    max_age_ms = getattr(section, "max_age_ms", None) or 0
    return nanoseconds(max(LEAST_DELAY_MS, 2 * config.deadline_ms, max_age_ms))


def _clock_advice(topic: str, fault: str) -> str:
    unless = "" if fault == UNSET else "unless all topics share that clock, "
    return f"the header.stamp of {topic} {fault}; {unless}set 'stamp: receive'"
