"""A whole run as one table, with a row for each decision. Eight hours take some tens of MB."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.analysis import odometer
from mpdf_ros.analysis.objects.hits import NO_HITS, Hits, hits_of
from mpdf_ros.analysis.stretches import runs
from mpdf_ros.config import Config
from mpdf_ros.config.section import suggest
from mpdf_ros.core.arrays import Flags, Integers
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.record import Record
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.errors import InputError
from mpdf_ros.objects import GradedFrame
from mpdf_ros.replay.simple_votes import SIMPLE_VOTES, SimpleVotes

Rows = NDArray[Any]

NONE = -1
"""In place of a label or an action."""
STATUSES = ("decided", "abstained", "operator")
MOST_ROUNDS = 3
FIRST_ROWS = 256


def row_type(sources: int) -> "np.dtype[Any]":
    """Labels are places in `config.labels`. Channels are as in a `Case`."""
    each, channels, votes = (sources,), (2 * sources,), (len(SIMPLE_VOTES),)
    return np.dtype(
        [
            ("stamp_ns", "i8"),
            ("elapsed_ns", "i8"),  # since the run's first decision
            ("decided_ns", "i8"),
            ("subject", "i4"),  # a place in `History.subjects`
            ("status", "i1"),  # a place in `STATUSES`
            ("reason", "i4"),  # a place in `History.words`, as is `health`
            ("label", "i2"),
            ("leading", "i2"),
            ("confidence", "f8"),
            ("said", "i2", channels),
            ("stated", "f4", channels),
            ("worth", "f4", channels),
            ("new", "?", each),  # an opinion that the subject's case before did not hold
            ("asked", "?", each),
            ("conceded", "?", each),
            ("without", "i2", each),  # the vote's answer without this source
            ("health", "i4", each),
            ("round_leading", "i2", (MOST_ROUNDS,)),
            ("round_confidence", "f4", (MOST_ROUNDS,)),
            ("actions", "i1", (MOST_ROUNDS, sources)),
            # The rest is known only once an outcome has named the label.
            ("truth", "i2"),
            ("selective", "?"),
            ("fresh", "?", channels),
            ("own_credit", "i1", each),
            ("team_credit", "i1", each),
            ("simple_label", "i2", votes),  # in the order of `SIMPLE_VOTES`
            ("simple_confidence", "f4", votes),
        ]
    )


def check_has_subjects(subject: str | None, config: Config) -> None:
    if subject is not None and not config.has_subjects:
        raise InputError("--subject needs a config whose sources have a 'subject_field'")


def check_subject(subject: str, known: Iterable[str]) -> None:
    names = list(filter(None, known))
    if subject not in names:
        raise InputError(f"--subject: no decision is about '{subject}'; {suggest(subject, names)}")


@dataclass(frozen=True, eq=False)
class History:
    config: Config
    rows: Rows
    words: tuple[str, ...]
    subjects: tuple[str, ...] = ("",)
    hits: Hits = field(default_factory=NO_HITS.copy)
    """For objects, whose rows are the zone's."""

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, chosen: Flags | Integers | slice) -> "History":
        return replace(self, rows=self.rows[chosen])

    def after(self, decided_ns: int) -> "History":
        rows, hits = (table[table["decided_ns"] > decided_ns] for table in (self.rows, self.hits))
        return replace(self, rows=rows, hits=hits)

    def about(self, subject: str | None) -> "History":
        """None is for all subjects."""
        if subject is None:
            return self
        check_subject(subject, self.by_subject)
        return self.where(self.by_subject[subject])

    @property
    def has_subjects(self) -> bool:
        return self.config.has_subjects

    @cached_property
    def by_subject(self) -> dict[str, Integers]:
        """The places of each one's rows."""
        order = self._subject_order
        subjects = self.rows["subject"][order]
        return {self.subjects[subjects[rows.start]]: order[rows] for rows in runs(subjects)}

    @cached_property
    def changed(self) -> Flags:
        """Whether the label is another than in the subject's decision before."""
        order, changed = self._subject_order, np.zeros(len(self), bool)
        subjects, labels = self.rows["subject"][order], self.rows["label"][order]
        changed[order[1:]] = (labels[1:] != labels[:-1]) & (subjects[1:] == subjects[:-1])
        return changed

    @property
    def elapsed_ns(self) -> Integers:
        return np.asarray(self.rows["elapsed_ns"])

    @property
    def loops(self) -> bool:
        """Whether a stamp may name more than one moment of the run."""
        return bool((odometer.unlooped(self.rows["stamp_ns"]) != self.rows["stamp_ns"]).any())

    @property
    def graded(self) -> Flags:
        return np.asarray(self.rows["truth"] != NONE)

    @property
    def acted(self) -> Flags:
        return np.asarray(self.rows["status"] != STATUSES.index("abstained"))

    @property
    def right(self) -> Flags:
        """Acted on, and true. A fallback that happens to be true is not right."""
        return np.asarray(self.graded & self.acted & (self.rows["label"] == self.rows["truth"]))

    @property
    def wrong(self) -> Flags:
        return self.graded & self.acted & ~self.right

    @cached_property
    def spent(self) -> tuple[Flags, Flags]:
        """(T, N) Where each source could be refined, and of those where it was."""
        order, config = self._subject_order, self.config
        rows = self.rows[order]
        chances = rows["new"] & (np.array(config.prices) > 0)
        chances[:, list(config.on_call)] = (rows["leading"] != NONE)[:, None]
        # An opinion that is held may be refined in a later case than its first.
        first_case = np.maximum.accumulate(np.where(chances, np.arange(len(rows))[:, None], 0))
        refined = np.zeros_like(chances)
        refined[first_case[rows["asked"]], np.nonzero(rows["asked"])[1]] = True
        in_time = np.argsort(order)
        return chances[in_time], (refined & chances)[in_time]

    @cached_property
    def _subject_order(self) -> Integers:
        return np.argsort(self.rows["subject"], kind="stable")

    def label(self, place: int) -> str | None:
        return None if place == NONE else self.config.labels[place]


class Chronicle:
    """Writes a `History` as a run streams by."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._count = len(config.sources)
        self._costs = Costs(config)
        self._places: dict[str | None, int] = {x: i for i, x in enumerate(config.labels)}
        self._places[None] = NONE
        self._votes = SimpleVotes(config)
        self._words = {"ok": 0}
        self._health = [0] * self._count
        self._subjects: dict[str, int] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._hits = [NO_HITS]
        self._rows: Rows = np.zeros(FIRST_ROWS, row_type(self._count))
        self._filled = 0
        self._row_of: dict[int, int] = {}
        self._unvoted: list[tuple[int, Record]] = []

    def add(self, happening: object) -> None:
        if isinstance(happening, Record):
            self._add_record(happening)
        elif isinstance(happening, Graded):
            self._add_grade(happening)
        elif isinstance(happening, GradedFrame):
            self._hits.append(hits_of(happening))

    def note_health(self, sources: Sequence[SourceStatus]) -> None:
        """It holds for the decisions that follow."""
        self._health = [self._word(source.state) for source in sources]

    def history(self) -> History:
        self._vote_simply()
        rows, hits = self._rows[: self._filled].copy(), np.concatenate(self._hits)
        rows["elapsed_ns"] = odometer.elapsed(rows["stamp_ns"])
        return History(self._config, rows, tuple(self._words), tuple(self._subjects), hits)

    def _word(self, text: str) -> int:
        return self._words.setdefault(text, len(self._words))

    def _add_record(self, record: Record) -> None:
        if self._filled == len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros_like(self._rows)])
        case, decision, names = record.case, record.decision, self._config.sources
        # By hash, so that no record is kept alive, and one restored from a checkpoint is found.
        self._row_of[hash(decision)] = self._filled
        row = self._rows[self._filled]
        self._filled += 1

        row["stamp_ns"], row["decided_ns"] = decision.stamp_ns, decision.decided_ns
        row["subject"] = self._subjects.setdefault(decision.subject, len(self._subjects))
        row["confidence"] = decision.confidence
        row["status"], row["reason"] = STATUSES.index(decision.status), self._word(decision.reason)
        row["label"], row["leading"] = self._places[decision.label], self._places[decision.leading]
        row["said"] = np.where(case.heard, case.opinions.argmax(1), NONE)
        row["stated"], row["worth"] = case.opinions.max(1), record.worth
        held = np.equal(case.stamps, self._stamps.get(decision.subject, NONE))
        row["new"] = case.heard[: self._count] & ~held
        row["asked"] = [name in decision.refined for name in names]
        row["conceded"] = [name in decision.conceded for name in names]
        row["without"] = [self._costs.choose(vote) for vote in record.without]
        row["health"] = self._health
        row["truth"] = row["round_leading"] = row["actions"] = NONE
        for number, step in enumerate(record.rounds):
            row["round_leading"][number] = leading = self._costs.choose(step.probabilities)
            row["round_confidence"][number] = step.probabilities[leading]
            present = step.voting[: self._count] | (step.actions != 0)
            row["actions"][number] = np.where(present, step.actions, NONE)
        self._stamps[decision.subject] = case.stamps

    def _add_grade(self, graded: Graded) -> None:
        place = self._row_of.get(hash(graded.record.decision))
        if place is None or graded.credit is None:
            return
        row, grade = self._rows[place], graded.grade
        row["truth"], row["fresh"] = grade.truth, grade.fresh
        row["selective"] = not grade.reportable.all()
        row["own_credit"], row["team_credit"] = graded.credit.own, graded.credit.team
        self._unvoted.append((place, graded.record))
        if len(self._unvoted) == self._votes.batch:
            self._vote_simply()

    def _vote_simply(self) -> None:
        if not self._unvoted:
            return
        places = [place for place, _ in self._unvoted]
        votes = self._votes.vote([record for _, record in self._unvoted])
        self._rows["simple_label"][places] = votes.argmax(2)
        self._rows["simple_confidence"][places] = votes.max(2)
        self._unvoted.clear()
