"""A recording as arrays: the opinions at each instant, and the answers that there are for it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mpdf_ros.config import Config, with_changes
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.case import Case
from mpdf_ros.core.driving import drive
from mpdf_ros.core.events import Event, OperatorAnswer, Outcome, Refinement, Reset
from mpdf_ros.core.ledger import nearest
from mpdf_ros.core.record import Record
from mpdf_ros.policy import load_policy

MOST_CELLS, MOST_INSTANTS = 2**22, 20_000
"""A longer recording is taken in parts."""
LATEST_OUTCOME = 600
"""Instants that are read past the end of a part, as outcomes trail what they are about."""
UNANSWERED = -1

Answers = dict[Path, list[Outcome]]
"""By truth file."""


@dataclass(frozen=True, eq=False)
class Take:
    """`T` instants in a row."""

    stamps: Integers
    opinions: Floats
    """(T, 2N, C) With every refinement that the recording has. All zero is none."""
    fresh: Flags
    """(T, N) Heard, and not held over from the instant before."""
    answers: Integers
    """(T,) The true label, or `UNANSWERED`."""


class Taker:
    """Gathers a recording's instants as the arbiter does, with no rounds and no outcomes."""

    def __init__(self, config: Config, answers: Answers) -> None:
        """`answers` overrule the recording's own outcomes."""
        quiet = with_changes(config, {"deliberation.rounds": 0})
        self.arbiter = Arbiter(quiet, load_policy("cascade"))
        self._config, self._answers = config, answers
        self.used: set[Path | None] = set()
        """The truth files that have matched an instant."""
        self._outcomes: list[Outcome] = []
        self._refinements: list[Refinement] = []
        cells = 2 * len(config.sources) * len(config.labels)
        self._length = max(min(MOST_CELLS // cells, MOST_INSTANTS), LATEST_OUTCOME)

    def takes(self, events: Iterable[tuple[int, Event]]) -> Iterator[Take]:
        cases: list[Case] = []
        for record in drive(self.arbiter, self._first_opinions(events)):
            if not (isinstance(record, Record) and record.decision.heard):
                continue
            if cases and record.case.stamp_ns <= cases[-1].stamp_ns:  # time went backwards
                yield self._take(cases)
                cases = []
            cases.append(record.case)
            if len(cases) == self._length + LATEST_OUTCOME:
                yield self._take(cases[: self._length])
                del cases[: self._length]
        if cases:
            yield self._take(cases)

    def _first_opinions(self, events: Iterable[tuple[int, Event]]) -> Iterator[tuple[int, Event]]:
        for now_ns, event in events:
            if isinstance(event, Refinement):
                self._refinements.append(event)
            elif isinstance(event, Outcome):
                self._outcomes.append(event)
            elif isinstance(event, OperatorAnswer):
                self._outcomes.append(Outcome(event.stamp_ns, (event.label,)))
            elif not isinstance(event, Reset):
                yield now_ns, event

    def _take(self, cases: list[Case]) -> Take:
        stamps, count = [case.stamp_ns for case in cases], len(self._config.sources)
        opinions, held = np.array([c.opinions for c in cases]), np.array([c.stamps for c in cases])
        self._refine(opinions[:, count:], held)
        fresh = (opinions[:, :count].max(2) > 0) & (np.diff(held, axis=0, prepend=-1) != 0)
        answers = self._answered(stamps)
        self._refinements = [r for r in self._refinements if r.stamp_ns >= held[-1].min()]
        self._outcomes = [o for o in self._outcomes if (o.end_ns or o.start_ns) > stamps[-1]]
        return Take(np.array(stamps), opinions, fresh, answers)

    def _refine(self, refined: Floats, held: Integers) -> None:
        tolerance_ns = nanoseconds(self._config.gather.tolerance_ms)
        for source, name in enumerate(self._config.sources):
            own = {r.stamp_ns: r.probabilities for r in self._refinements if r.source == name}
            stamps = sorted(stamp_ns for stamp_ns, said in own.items() if said is not None)
            for instant, stamp_ns in enumerate(held[:, source].tolist() if stamps else ()):
                if (place := nearest(stamps, stamp_ns, tolerance_ns)) is not None:
                    refined[instant, source] = own[stamps[place]]

    def _answered(self, stamps: list[int]) -> Integers:
        answers, times = np.full(len(stamps), UNANSWERED), np.array(stamps)
        tolerance_ns = nanoseconds(self._config.outcomes.tolerance_ms)
        for path, outcomes in ((None, self._outcomes), *self._answers.items()):
            for outcome in outcomes:
                if len(outcome.labels) != 1 or outcome.labels[0] not in self._config.labels:
                    continue
                if outcome.end_ns is None:
                    first = nearest(stamps, outcome.start_ns, tolerance_ns)
                    first, last = (0, 0) if first is None else (first, first + 1)
                else:
                    first, last = times.searchsorted((outcome.start_ns, outcome.end_ns + 1))
                answers[first:last] = self._config.labels.index(outcome.labels[0])
                self.used |= {path} if first < last else set()
        return answers
