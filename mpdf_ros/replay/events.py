"""A bag as the stream of events that the arbiter would have seen."""

from collections.abc import Iterator
from pathlib import Path

from mpdf_ros.adapters.stamps import time_ns
from mpdf_ros.config import Config
from mpdf_ros.config.schema import RefineConfig, SourceConfig
from mpdf_ros.core.events import Detections, Event, Malformed, Opinion, Opinions
from mpdf_ros.errors import InputError
from mpdf_ros.objects import make_inputs
from mpdf_ros.replay.ahead import ahead
from mpdf_ros.replay.bags import Bag, open_bag

CLOCK = "/clock"


def bag_events(bag: Bag | Path | str, config: Config) -> Iterator[tuple[int, Event]]:
    """Each event with the time of its receipt. What is wrong with the bag is raised at once."""
    if not isinstance(bag, Bag):
        bag = open_bag(bag)
    inputs = make_inputs(config, bag.warn)
    keys = _topics_to_read(bag, config)
    spellings: dict[str, list[str]] = {}
    for spelling in inputs.topics:
        if topic := bag.find(spelling):
            inputs.check(spelling, topic.type_name, bag.fields(topic))
            spellings.setdefault(topic.name, []).append(spelling)

    for name, key in inputs.mount_topics.items():
        bag.require(name, key)
    clock = bag.find(CLOCK)
    if clock and clock.type_name.endswith("/Clock") and clock.count:
        spellings.setdefault(clock.name, [])
    else:
        clock = None

    def stream() -> Iterator[tuple[int, Event]]:
        for name, type_name, now_ns, content, problem in bag.messages(spellings):
            if problem:
                yield now_ns, Malformed(keys.get(name, name), problem)
                continue
            if clock and name == clock.name:
                inputs.clock_ns = time_ns(content.clock)
            for spelling in spellings[name]:
                for event in inputs.events(spelling, type_name, content, now_ns):
                    yield now_ns, event

    return _with_opinions(ahead(stream()), bag)


def _with_opinions(stream: Iterator[tuple[int, Event]], bag: Bag) -> Iterator[tuple[int, Event]]:
    """A config that can read nothing must not pass for a replay with nothing to decide."""
    cause = problem = ""
    for now_ns, event in stream:
        yield now_ns, event
        said = isinstance(event, Opinions) and event.probabilities.any()
        if (
            said
            or isinstance(event, Detections)
            or (isinstance(event, Opinion) and not (problem and event.why == problem))
        ):
            yield from stream
            return
        if isinstance(event, Malformed) and event.key.startswith("sources"):
            cause, problem = cause or f"; {event.key}: {event.problem}", event.problem
    raise InputError(f"{bag.path}: no message gave an opinion{cause}")


def _topics_to_read(bag: Bag, config: Config) -> dict[str, str]:
    """The bag's name of each topic in the config, with the key of a section that reads it."""
    keys: dict[str, str] = {}
    opinions = 0
    for key, section in config.inputs():
        if isinstance(section, SourceConfig) and not (section.all_topics or section.refine):
            raise InputError(f"{key}: set 'topic' to where the bag has this source's opinions")
        if isinstance(section, RefineConfig) and not _has_refinements(bag, section):
            lacking = section.topic or f"replies of {section.service}"
            bag.warn(f"{key}: the bag has no {lacking}, so these refinements will time out")
            continue
        for name in section.all_topics:
            topic = bag.require(name, key)
            keys.setdefault(topic.name, key)
            opinions += topic.count if isinstance(section, SourceConfig) else 0
            if topic.count == 0:
                bag.warn(f"{key}: the bag has no messages on {topic.name}")
        if section.key_topic and section.all_topics:
            keys.setdefault(bag.require(section.key_topic, f"{key}.key_topic").name, key)
    for name in config.camera_topics:
        bag.require(name, "camera_info")
    if opinions == 0:
        raise InputError(f"{bag.path} has no messages on the topic of any source")
    return keys


def _has_refinements(bag: Bag, section: RefineConfig) -> bool:
    topics = [bag.find(name) for name in section.all_topics]
    return section.next_frame or any(topic and topic.count for topic in topics)
