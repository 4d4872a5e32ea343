"""A source's looks at an image: a classifier with its classes mapped to labels, or a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mpdf_ros.adapters.classes import ClassMap
from mpdf_ros.adapters.reading import BadMessage, Signal
from mpdf_ros.config import Config
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.config.perception import ClassifierConfig
from mpdf_ros.config.schema import SourceConfig
from mpdf_ros.config.section import suggest
from mpdf_ros.errors import InputError, located
from mpdf_ros.perception.classifier import Classifier
from mpdf_ros.perception.images import decode
from mpdf_ros.perception.language_model import LanguageModel

Scores = dict[str, float]
"""By label, as the `results` of an opinion."""
BLIND: Scores = {Signal.CANNOT_SEE.value: 1.0}
_NOT_FOR_PERCEPTION = ("topics", "score", "stamp", "field", "score_field", "threshold", "region")


class Look:
    """Sums the classes of each label, so that a thousand classes make a message of a few scores."""

    def __init__(self, settings: ClassifierConfig, section: InputConfig, labels: Sequence[str]):
        self.classifier = Classifier(settings)
        names = _class_names(settings, section, labels, self.classifier.count)
        known = [*names, *map(str, range(len(names)))]
        for name in section.label_map:  # or a misspelt class would pass for `other`
            if name not in known:
                raise InputError(
                    f"label_map: {settings.model} has no class '{name}'; {suggest(name, known)}"
                )
        classes = ClassMap(section.model_copy(update={"classes": tuple(names)}), labels)
        words = [*labels, *BLIND]
        shares = np.zeros((len(words), len(names)))
        for number in range(len(names)):
            meaning = _meaning(classes, number, names[number])
            if not isinstance(meaning, Signal):
                shares[list(meaning), number] = 1 / len(meaning)
            elif meaning is not Signal.IGNORE:
                shares[-1, number] = 1
        named = shares.sum(1) > 0
        self._words = [word for word, used in zip(words, named, strict=True) if used]
        self._shares = shares[named]
        if not named[:-1].any():
            raise InputError(f"no class of {settings.model} stands for a label; see 'label_map'")

    def at(self, image: Any) -> Scores:
        """What it makes of a `sensor_msgs/Image`. Raises `BadMessage`."""
        totals = self._shares @ self.classifier.classify(decode(image))
        return dict(zip(self._words, np.minimum(totals, 1).tolist(), strict=True))

    def figures(self) -> dict[str, str]:
        return {"provider": self.classifier.model.provider}

    def interrupt(self) -> None:
        """A classifier's run is short, and is left to finish."""


AnyLook = Look | LanguageModel


@dataclass(frozen=True)
class Looks:
    small: Look | None
    large: Look | None
    language_model: LanguageModel | None = None

    def by_name(self) -> dict[str, Look]:
        """The classifiers."""
        named = {"small": self.small, "large": self.large}
        return {name: look for name, look in named.items() if look}

    @property
    def refiner(self) -> AnyLook | None:
        return self.large or self.language_model


def load_looks(config: Config, source_name: str) -> Looks | None:
    """A source's models, with the classifiers warm. None if it has no `perception`."""
    source, key = config.sources[source_name], f"sources.{source_name}"
    perception, labels = source.perception, config.labels
    if perception is None:
        return None
    small = large = language_model = None
    if perception.small:
        _check_readable(key, source, labels)
    if perception.large or perception.language_model:
        refine = _requested(key, source, labels)
    if perception.small:
        with located(f"{key}.perception.small"):
            small = Look(perception.small, source, labels)
    if perception.large:
        mapped = refine if refine.classes or refine.label_map or refine.other else source
        with located(f"{key}.perception.large"):
            large = Look(perception.large, mapped, labels)
    if perception.language_model:
        if refine.classes or refine.other:
            raise InputError(
                f"{key}.refine: 'classes' and 'other' do not apply to a language model; "
                "list its answers in 'label_map'"
            )
        with located(f"{key}.perception.language_model"):
            language_model = LanguageModel(perception.language_model, refine, labels)
    return Looks(small, large, language_model)


def _requested(key: str, source: SourceConfig, labels: Sequence[str]) -> InputConfig:
    """The section by which the arbiter asks the agent, and reads its reply."""
    refine = source.refine
    if not (refine and refine.request_topic and refine.topic) or refine.topic == source.topic:
        raise InputError(
            f"{key}: its refining model is asked by request and reply, so give 'refine' "
            "a 'request_topic' and a 'topic' of its own"
        )
    _check_readable(f"{key}.refine", refine, labels)
    return refine


def _check_readable(key: str, section: InputConfig, labels: Sequence[str]) -> None:
    """The arbiter reads the agent's opinions by this same section, and must get what was meant."""
    if not section.topic:
        raise InputError(f"{key}.topic: name the topic on which the agent publishes its opinions")
    for name in _NOT_FOR_PERCEPTION:
        if getattr(section, name) != InputConfig.model_fields[name].default:
            instead = {"stamp": "'perception.stamp'", "score": "the model's 'output'"}.get(name)
            advice = f"set {instead} instead" if instead else "leave it out"
            raise InputError(f"{key}.{name} does not apply to a source with perception; {advice}")
    classes = ClassMap(section, labels)
    for index, label in enumerate(labels):
        if classes.meaning(label) != (index,):
            raise InputError(
                f"{key}: '{label}' is a label, and also a class that means something else; "
                "rename the label"
            )


def _class_names(
    settings: ClassifierConfig, section: InputConfig, labels: Sequence[str], count: int
) -> Sequence[str]:
    """The names that the user gave, else the labels in order, else the classes' numbers."""
    names = _read_names(settings.classes_file) if settings.classes_file else section.classes
    if names and len(names) != count:
        raise InputError(f"{settings.model} has {count} classes, and {len(names)} are named")
    own_labels = section.labels or labels
    in_order = len(own_labels) == count and not section.label_map
    return names or (own_labels if in_order else [str(number) for number in range(count)])


def _read_names(file: str) -> Sequence[str]:
    try:
        text = Path(file).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {file} as UTF-8 text: {error}") from None
    names = [line.strip() for line in text.splitlines() if line.strip()]
    if not names:
        raise InputError(f"{file} names no class")
    return names


def _meaning(classes: ClassMap, number: int, name: str) -> tuple[int, ...] | Signal:
    try:
        return classes.meaning(number)
    except BadMessage:
        raise InputError(
            f"the class '{name}' is no label; name the classes in 'classes', "
            "or give it a meaning in 'label_map' or 'other'"
        ) from None
