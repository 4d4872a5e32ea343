"""A language model's answer, as a probability for each label.

The text must be one of the expected words. The token scores then say how close it came to another:
at each token of the word, a rival takes its share of the probability that is left, for the words
that it would have begun. So "red" and "red arrow" part only at the second token. What begins no
word, or lies beyond the rivals that the server lists, is doubt, and all labels share it equally.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mpdf_ros.adapters.classes import ClassMap
from mpdf_ros.adapters.reading import Signal
from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.errors import InputError
from mpdf_ros.perception.endpoint import Completion, NoAnswer, Token

MOST_STATED = 0.99
"""A model that says "100%" is not certain."""
LONGEST_ANSWER = 200
_MARKS = " .,:;!*`\"'“”‘’()[]。"
"""What may stand around a word."""
_STATED = re.compile(
    r"(?P<word>.+?)[ ,:;.(*–—-]+?(?:confidence[ :=*]*)?(?P<number>\d*\.?\d+)"
    r" ?(?P<percent>%|percent)?(?: sure| confident| confidence)?"
)
_END = re.compile(r"|<.+>")
"""The token that ends an answer: empty, or like `<|im_end|>`."""

Labels = tuple[str, ...]
"""What a word stands for. Empty means that the model cannot see."""


@dataclass(frozen=True)
class Answer:
    probabilities: Mapping[str, float]
    basis: str
    """`token scores`, `stated` or `assumed`."""


class Answers:
    """The words that a model may answer with: the labels, and those in `label_map`."""

    def __init__(self, section: InputConfig, labels: Sequence[str]) -> None:
        self._labels, self._assumed = section.labels or tuple(labels), section.confidence
        classes = ClassMap(section, labels)
        meanings: dict[str, Labels] = {}
        for word in (*self._labels, *section.label_map):
            meaning = classes.meaning(word)
            meanings[word] = () if isinstance(meaning, Signal) else (*(labels[i] for i in meaning),)
        self._words: dict[str, Labels] = {}
        for word, meant in meanings.items():
            if not _bare(word) or self._words.setdefault(_bare(word), meant) != meant:
                raise InputError(
                    f"the answer '{word}' needs more than case and punctuation to set it apart; "
                    "rename it"
                )
        renamed = {meanings[word] for word in section.label_map}
        own = [label for label in self._labels if meanings[label] not in renamed]
        self.offered = [word.replace("_", " ") for word in (*own, *section.label_map)]
        """The words to put to the model."""

    def read(self, completion: Completion) -> Answer:
        """Raises `NoAnswer` for any other text."""
        word, stated = self._parse(completion)
        if not (meant := self._words[word]):
            raise NoAnswer("the model says that it cannot see")
        if tokens := _spelling(completion):
            return Answer(self._shared(self._follow(tokens, word)), "token scores")
        sure = self._assumed if stated is None else min(stated, MOST_STATED)
        others = tuple(label for label in self._labels if label not in meant)
        if others and sure <= len(meant) / len(self._labels):  # or "blocked, 20%" would say clear
            raise NoAnswer("the model is no surer of its answer than a guess")
        shares = self._shared({meant: sure, others: 1 - sure})
        return Answer(shares, "assumed" if stated is None else "stated")

    def _parse(self, completion: Completion) -> tuple[str, float | None]:
        """The word, and the confidence that follows it, if any does."""
        text = _bare(completion.text)
        if text in self._words:
            return text, None
        stated = len(text) <= LONGEST_ANSWER and _STATED.fullmatch(text)
        if stated and (word := _bare(stated["word"])) in self._words:
            number = float(stated["number"])
            is_fraction = stated["percent"] is None and number <= 1
            if number <= 100:
                return word, number if is_fraction else number / 100
        if completion.cut_short and not text:
            raise NoAnswer(
                "the model used up 'max_tokens' before it answered; does it think first?"
            )
        raise NoAnswer(f"the model's answer is none of: {', '.join(self.offered):.200}")

    def _follow(self, tokens: Sequence[Token], word: str) -> dict[Labels, float]:
        """The probability of each meaning, along the tokens that spell `word`."""
        shares: dict[Labels, float] = defaultdict(float)
        spelled, left = b"", 1.0
        for token in tokens:
            if _bare(_text(spelled)) == word and self._begun(spelled) == {self._words[word]}:
                break
            for rival in token.rivals:
                is_end = _END.fullmatch(_text(rival.text))
                begun = self._ended(spelled) if is_end else self._begun(spelled + rival.text)
                for meant in begun:
                    shares[meant] += left * rival.probability / len(begun)
            spelled += token.text
            left *= token.probability
        shares[self._words[word]] += left
        return shares

    def _begun(self, spelled: bytes) -> set[Labels]:
        """What an answer that starts like this could mean."""
        start = _plain(_text(spelled)).lstrip(_MARKS)
        longer = {meant for word, meant in self._words.items() if start and word.startswith(start)}
        return longer | self._ended(spelled)

    def _ended(self, spelled: bytes) -> set[Labels]:
        word = _bare(_text(spelled))
        return {self._words[word]} if word in self._words else set()

    def _shared(self, shares: Mapping[Labels, float]) -> dict[str, float]:
        total = sum(share for meant, share in shares.items() if meant)
        probabilities = dict.fromkeys(self._labels, max(1 - total, 0) / len(self._labels))
        for meant, share in shares.items():
            for label in meant:
                part = share / max(total, 1) / len(meant)
                probabilities[label] = min(probabilities.get(label, 0) + part, 1.0)
        return probabilities


def _spelling(completion: Completion) -> Sequence[Token]:
    """The tokens from the answer's start on, after any thinking. Empty if they do not spell it."""
    tokens = completion.tokens
    whole = b"".join(token.text for token in tokens)
    start = whole.rfind(completion.text.strip().encode(errors="replace"))
    if start < 0:
        return ()
    before, first = len(whole[:start].rstrip()), 0
    while before > 0 and before >= len(tokens[first].text):
        before -= len(tokens[first].text)
        first += 1
    return () if before else tokens[first:]


def _text(spelled: bytes) -> str:
    return spelled.decode(errors="ignore")


def _plain(text: str) -> str:
    return re.sub(r"[\s_]+|(?<=[^\W\d])-(?!\d)", " ", text.casefold())


def _bare(text: str) -> str:
    return _plain(text).strip(_MARKS)
