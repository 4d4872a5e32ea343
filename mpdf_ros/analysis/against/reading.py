"""The user's own topic, read as a source would be."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpdf_ros.analysis.history import NONE
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.text import counted
from mpdf_ros.config import Config, parse_overrides
from mpdf_ros.config.keys import flatten
from mpdf_ros.config.loader import validate
from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.core.events import Malformed, Opinion, Opinions
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.errors import InputError
from mpdf_ros.lights.lamps import meaning
from mpdf_ros.lights.outputs import TYPE as LIGHTS
from mpdf_ros.replay.bags import Bag, Topic
from mpdf_ros.replay.events import bag_events

SOURCE = "against"
HOW_IT_IS_READ = {
    *("subject_field", "field", "score_field", "score", "classes", "label_map", "other"),
    *("empty", "elements", "threshold"),
}
OWN_TYPES: dict[str, dict[str, Any]] = {
    "mpdf_msgs/msg/Decision": {"field": "label", "other": "cannot_see"},
    "mpdf_msgs/msg/SubjectOpinions": {"subject_field": "opinions[].subject"},
}
HINT = "--against-set takes a source's keys, as in field=NAME or label_map.CLASS=LABEL"
LONGEST_NAME = 24
MOST_UNREAD = 0.02
"""Of its messages. Leaving out more, such as all its stops, would make it look worse than it is."""


@dataclass(frozen=True, eq=False)
class Signal:
    """What it said of one subject. Each label holds until the next."""

    received_ns: Integers
    labels: Integers

    def at(self, times_ns: Integers) -> Integers:
        return np.append(self.labels, NONE)[self.received_ns.searchsorted(times_ns, "right") - 1]


@dataclass(frozen=True, eq=False)
class OldLogic:
    topic: str
    labels: tuple[str, ...]
    """The config's, and last a flag's false if that leaves several of them possible."""
    signals: Mapping[str, Signal]
    """By subject."""

    @property
    def name(self) -> str:
        """Short enough for the heading of a column."""
        return self.topic if len(self.topic) <= LONGEST_NAME else "yours"


def read_old_logic(
    playback: Playback, name: str | None, words: Sequence[str] | None, subject: str | None
) -> OldLogic | None:
    """From `--against` and `--against-set`. A topic that names no subjects is about `subject`."""
    if name is None:
        if words:
            raise InputError("--against-set needs --against TOPIC")
        return None
    settings = parse_overrides(words or ())
    bag, config = playback.recording.bag, playback.config
    if bag is None:
        raise InputError("--against needs a bag: a journal holds only the arbiter's own topics")
    if config.objects and not config.objects.zone:
        raise InputError("--against needs objects.zone, to have a decision to set beside the topic")
    topic = bag.require(name, "--against")
    if not topic.count:
        raise InputError(f"--against: {bag.path} has no messages on {topic.name}")
    try:
        own = _config(config, topic, {**_usual_reading(bag, config, topic), **settings})
        said = _listen(playback, bag, own)
    except InputError as error:
        raise InputError(f"--against {topic.name}: {_without_key(error)}; {HINT}") from None
    if config.has_subjects and not own.has_subjects:
        if subject is None:
            raise InputError(
                f"--against {topic.name}: say which --subject it is about, or how it names them, "
                "as in --against-set 'subject_field=lights[].id'"
            )
        said = {subject: said[""]}
    elif own.has_subjects and not config.has_subjects:
        raise InputError(f"--against {topic.name} names subjects, and the config has none")
    signals = {key: Signal(*np.array(entries, np.int64).T) for key, entries in said.items()}
    is_used = any((signal.labels == len(config.labels)).any() for signal in signals.values())
    return OldLogic(topic.name, own.labels if is_used else config.labels, signals)


def _usual_reading(bag: Bag, config: Config, topic: Topic) -> dict[str, Any]:
    """A list of subjects is read as the first source of the same type is."""
    for source in config.sources.values():
        found = bag.find(source.topic) if source.subject_field else None
        if found and found.type_name == topic.type_name:
            return flatten(source.model_dump(include=HOW_IT_IS_READ, exclude_unset=True))
    return flatten(OWN_TYPES.get(topic.type_name, {}))


def _config(config: Config, topic: Topic, settings: dict[str, Any]) -> Config:
    source = {**settings, "topic": topic.name, "stamp": "receive"}
    if config.lights and topic.type_name == LIGHTS:
        return validate(Config, {"lights": {}, "sources": {SOURCE: source}}, "--against-set")
    labels, safe, flag = list(config.labels), config.safe_label, {}
    if safe is not None and not {"true", "false"} & set(labels):
        rest = [label for label in labels if label != safe]
        if len(rest) > 1:
            labels.append(f"not {safe}" + "'" * (f"not {safe}" in labels))
        flag = {"label_map.true": safe, "label_map.false": labels[-1] if rest[1:] else rest[0]}
        if config.order and "threshold.at" not in settings:
            flag["empty"] = config.order[0]
    elif topic.type_name.endswith("/Bool") and not settings and "true" not in labels:
        raise InputError("a flag's true means the safe label, and the config has no 'safe_label'")
    if any(key.startswith("threshold") for key in settings):
        flag = {}
    given = {"labels": labels, "safe_label": safe, "sources": {SOURCE: flag | source}}
    return validate(Config, given, "--against-set")


def _listen(playback: Playback, bag: Bag, config: Config) -> dict[str, list[tuple[int, int]]]:
    ranking, problems = Ranking(config), list[str]()
    said: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def label(opinion: Floats | None) -> int:
        return ranking.label_of(opinion) if opinion is not None and opinion.any() else NONE

    for now_ns, event in bag_events(bag, config):
        if isinstance(event, Opinion):
            said[""].append((now_ns, label(event.probabilities)))
        elif isinstance(event, Opinions) and event.lights:
            for subject, light in zip(event.subjects, event.lights, strict=True):
                said[subject].append((now_ns, config.labels.index(meaning(light.lamps).obeyed)))
        elif isinstance(event, Opinions):
            for subject, opinion in zip(event.subjects, event.probabilities, strict=True):
                said[subject].append((now_ns, label(opinion)))
        elif isinstance(event, Malformed):
            problems.append(event.problem)
    if problems:
        unread = f"{counted(len(problems), 'message')} gave no label: {problems[0]}"
        if len(problems) > MOST_UNREAD * sum(map(len, said.values())):
            raise InputError(unread)
        playback.warn(f"--against: {unread}")
    return said


def _without_key(error: InputError) -> str:
    return str(error).replace(f"sources.{SOURCE}: ", "").replace(f"sources.{SOURCE}.", "")
