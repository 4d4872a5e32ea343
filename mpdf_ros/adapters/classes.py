"""Class ids and scores, to probabilities over the labels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mpdf_ros.adapters.paths import as_text
from mpdf_ros.adapters.reading import BadMessage, Blind, Reading, Signal
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.config.schema import HindsightConfig, OutcomesConfig
from mpdf_ros.config.section import suggest
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.errors import InputError

ROUNDING = 1e-4
"""A float32 softmax can exceed 1 by a little."""

Meaning = tuple[int, ...] | Signal
"""The indices of the labels that a class may stand for."""

_LEFT_AT_ZERO = Blind(
    "its score is 0; set 'confidence' if it gives none, or 'zero_score: real' if it means that"
)


def probability(score: float, scale: str) -> float:
    """One score on the given scale, as a probability."""
    if math.isnan(score):
        raise BadMessage("a score is NaN")
    if scale == "logit":
        return 0.5 + 0.5 * math.tanh(score / 2)
    value = score / 100 if scale == "percent" else score
    if not 0 <= value <= 1 + ROUNDING:
        fault = "negative" if value < 0 else f"above {100 if scale == 'percent' else 1}"
        raise BadMessage(f"a score is {fault}; 'score: percent' or 'score: logit' sets the scale")
    return min(float(value), 1.0)


def probabilities(scores: Sequence[float], scale: str) -> list[float]:
    """The scores of rival classes. Several logits go through a softmax, one through a sigmoid."""
    if scale == "probability" and min(scores) >= 0 and max(scores) <= 1 and sum(scores) >= 0:
        return list(scores)  # the usual case; only the sum is sure to show a NaN
    if scale != "logit" or len(scores) < 2:
        return [probability(score, scale) for score in scores]
    top = max(scores)
    weights = [math.exp(score - top) for score in scores]
    total = sum(weights)
    if math.isnan(total):
        raise BadMessage("a score is NaN or infinite")
    return [weight / total for weight in weights]


def as_distribution(scores: Sequence[float]) -> Floats | None:
    """Scaled to a sum of 1. None if one is no probability, or all are zero."""
    total = sum(scores)
    if total > 0 and min(scores) >= 0 and max(scores) <= 1:
        return np.array(scores, np.float64) / total
    return None


class ClassMap:
    """What the classes of one topic mean."""

    def __init__(
        self, section: InputConfig, labels: Sequence[str], ranking: Ranking | None = None
    ) -> None:
        self.labels = list(labels)
        self._section = section
        self._reportable = [self.labels.index(label) for label in section.labels or labels]
        self._meanings: dict[str, Meaning] = {Signal.CANNOT_SEE.value: Signal.CANNOT_SEE}
        self._meanings |= {label: (index,) for index, label in enumerate(labels)}
        mapped = {
            name: self.resolve(f"label_map.{name}", words)
            for name, words in section.label_map.items()
        }
        self._meanings |= mapped
        self._other = self.resolve("other", [section.other]) if section.other else None
        self._numbered = {str(number): name for number, name in enumerate(section.classes)}
        self._numbered = {n: name for n, name in self._numbered.items() if n not in mapped}
        self._plain = {
            name: meaning[0]
            for name, meaning in self._meanings.items()
            if not isinstance(meaning, Signal) and len(meaning) == 1 and name not in self._numbered
        }
        as_they_are = all(self._plain.get(label) == i for i, label in enumerate(labels))
        self._label_ids = self.labels if as_they_are and section.score == "probability" else None
        """The class ids of a message that needs no mapping: a probability for each, in order."""
        self._mapped = {i for m in mapped.values() if not isinstance(m, Signal) for i in m}
        self._ranks = ranking.ranks if ranking else [0] * len(labels)
        self.nothing_there = self._nothing_there(ranking.safe if ranking else None)
        """What an empty array means."""
        self._states_confidence = "confidence" in section.model_fields_set
        is_truth = isinstance(section, OutcomesConfig | HindsightConfig)  # there 0 is "not this"
        unset = section.zero_score == "unset" and section.score != "logit"
        self._zero_is_unset = unset and not is_truth
        self._has_scored = False

    def resolve(self, key: str, words: Sequence[str]) -> Meaning:
        """What the config's words mean. A label wins over a signal of the same name."""
        signals = [signal.value for signal in Signal]
        if len(words) == 1 and words[0] in signals and words[0] not in self.labels:
            return Signal(words[0])
        for word in words or [""]:
            if word not in self.labels:
                hint = suggest(word, self.labels + signals)
                raise InputError(f"{key}: '{word}' is no label; {hint}")
        return tuple(self.labels.index(word) for word in dict.fromkeys(words))

    def meaning(self, class_id: Any) -> Meaning:
        name = as_text(class_id)
        name = self._numbered.get(name, name)
        meaning = self._meanings.get(name, self._other)
        if meaning is None:
            raise BadMessage(
                f"the class {name[:60]!r} is no label; give it a meaning in 'label_map' or 'other'"
            )
        return meaning

    def knows(self, class_id: Any) -> bool:
        """Whether the class has a meaning of its own, not that of `other`."""
        name = as_text(class_id)
        return self._numbered.get(name, name) in self._meanings

    def nothing(self) -> Reading:
        return self.bare(self.nothing_there)

    def lacks_scores(self, scores: Sequence[float]) -> bool:
        """Whether the sender left them at 0."""
        return self._zero_is_unset and not any(scores)

    def _nothing_there(self, safe_index: int | None) -> Meaning:
        if self._section.empty:
            return self.resolve("empty", [self._section.empty])
        everything = set(range(len(self.labels)))
        for found in (self._mapped, set(self._reportable), {safe_index}):
            if len(left := everything - found) == 1:
                return tuple(left)
        return Signal.CANNOT_SEE

    def bare(self, meaning: Meaning) -> Reading:
        """A meaning that came without a score."""
        if isinstance(meaning, Signal):
            return meaning
        return self._spread(dict.fromkeys(meaning, self._section.confidence / len(meaning)))

    def unscored(self, class_ids: Sequence[Any]) -> Reading:
        """Classes without scores. Their labels are equally probable."""
        meanings = [self.meaning(class_id) for class_id in class_ids]
        indices = {i for meaning in meanings if not isinstance(meaning, Signal) for i in meaning}
        signals = [meaning for meaning in meanings if meaning is not Signal.IGNORE]
        return self.bare(tuple(indices) or (signals or meanings)[0])

    def reported(
        self, class_ids: Sequence[Any], scores: Sequence[float], part: bool = False
    ) -> Reading:
        """As `scored`, for classes that the message names and may have left at a score of 0.

        From a classifier that has given other scores, a 0 is real. From one that has not, it could
        mean "this" or "not this", so it is believed only as a warning.
        """
        if (self._has_scored and not part) or not self.lacks_scores(scores):
            self._has_scored = self._has_scored or any(scores)
            return self.scored(class_ids, scores)
        meanings = [self.meaning(class_id) for class_id in class_ids]
        labels = [i for meaning in meanings if not isinstance(meaning, Signal) for i in meaning]
        if warnings := [label for label in labels if self._ranks[label]]:
            return self.bare((max(warnings, key=self._ranks.__getitem__),))
        if self._states_confidence or not labels:
            return self.unscored(class_ids)
        return _LEFT_AT_ZERO if any(self._ranks) else self.scored(class_ids, scores)

    def in_order(self, count: int) -> Sequence[Any]:
        """The classes that an array of this many scores is about."""
        section = self._section
        if not section.classes and self.knows(0) and "0" not in self.labels:
            return range(count)
        names = section.classes or section.labels or self.labels
        if len(names) != count:
            raise BadMessage(f"expected {len(names)} scores; list the model's own 'classes'")
        return range(count) if section.classes else names

    def scored(self, class_ids: Sequence[Any], scores: Sequence[float]) -> Reading:
        """Rival classes with their scores: all of them, or the top few."""
        if class_ids == self._label_ids and (whole := as_distribution(scores)) is not None:
            return whole
        values = probabilities(scores, self._section.score)
        said: dict[int, float] = {}
        signal, signal_score = Signal.IGNORE, -1.0
        for class_id, value in zip(class_ids, values, strict=True):
            if isinstance(class_id, str) and (index := self._plain.get(class_id)) is not None:
                said[index] = said.get(index, 0.0) + value
                continue
            meaning = self.meaning(class_id)
            if not isinstance(meaning, Signal):
                for index in meaning:
                    said[index] = said.get(index, 0.0) + value / len(meaning)
            elif meaning is not Signal.IGNORE and value > signal_score:
                signal, signal_score = meaning, value
        if not said or signal_score > max(said.values()):
            return signal
        return self._spread(said)

    def _spread(self, said: dict[int, float]) -> Floats:
        """Share what is left of 1 among the labels that were not named."""
        values = [0.0] * len(self.labels)
        for index, value in said.items():
            values[index] = value
        if len(said) < len(values) and (left := 1 - sum(values)) > 0:
            rest = [index for index in self._reportable if index not in said]
            rest = rest or [index for index in range(len(values)) if index not in said]
            share, top = left / len(rest), max(values)
            if len(rest) > 1 and top > 0:  # a weak winner is still the winner
                share = min(share, 0.99 * top)
            for index in rest:
                values[index] = share
        total = sum(values)
        if total == 0:
            raise BadMessage("every score is zero")
        spread: Floats = np.array(values) / total
        return spread
