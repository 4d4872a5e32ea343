"""A recording as arrays: the opinions at each instant, and the answers that there are for it."""

from collections import defaultdict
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
from mpdf_ros.core.events import Event, OperatorAnswer, Opinions, Outcome, Refinement, Reset
from mpdf_ros.core.ledger import nearest
from mpdf_ros.core.record import Record
from mpdf_ros.policy import load_policy

MOST_CELLS, MOST_INSTANTS = 2**22, 20_000
"""A longer recording is taken in parts."""
LATEST_OUTCOME = 600
"""Instants that are read past the end of a part, as outcomes trail what they are about."""
HELD_TAKES = 4
"""With many subjects, the instants of so many full parts wait. Then the longest is taken."""
AWAY_NS = 30_000_000_000
"""A subject that is back after longer starts another part. By then its outcomes have come."""
UNANSWERED = -1

Answers = dict[Path, list[Outcome]]
"""By truth file."""


@dataclass(frozen=True, eq=False)
class Take:
    """`T` instants in a row, of one subject."""

    stamps: Integers
    opinions: Floats
    """(T, 2N, C) With every refinement that the recording has. All zero is none."""
    fresh: Flags
    """(T, N) Heard, and not held over from the instant before."""
    answers: Integers
    """(T,) The true label, or `UNANSWERED`."""
    subject: str = ""


class Taker:
    """Gathers a recording's instants as the arbiter does, with no rounds and no outcomes."""

    def __init__(self, config: Config, answers: Answers) -> None:
        """`answers` overrule the recording's own outcomes."""
        quiet = with_changes(config, {"deliberation.rounds": 0})
        self.arbiter = Arbiter(quiet, load_policy("cascade"))
        self._config, self._answers = config, answers
        self.used: set[Path | None] = set()
        """The truth files that have matched an instant."""
        self._outcomes: dict[str, list[Outcome]] = defaultdict(list)
        self._refinements: dict[str, list[Refinement]] = defaultdict(list)
        """Both by subject."""
        cells = 2 * len(config.sources) * len(config.labels)
        self._length = max(min(MOST_CELLS // cells, MOST_INSTANTS), LATEST_OUTCOME)

    def takes(self, events: Iterable[tuple[int, Event]]) -> Iterator[Take]:
        by_subject: dict[str, list[Case]] = {}
        held, most = 0, self._length * (HELD_TAKES if self._config.has_subjects else 1)
        for record in drive(self.arbiter, self._first_opinions(events)):
            if not (isinstance(record, Record) and record.decision.heard):
                continue
            subject = record.decision.subject
            cases = by_subject.setdefault(subject, [])
            gap_ns = record.case.stamp_ns - cases[-1].stamp_ns if cases else 1
            if gap_ns <= 0 or (subject and gap_ns > AWAY_NS):  # time went back, or it had left
                yield self._take(subject, cases)
                held -= len(cases)
                cases.clear()
            cases.append(record.case)
            if (held := held + 1) == most + LATEST_OUTCOME:
                subject, cases = max(by_subject.items(), key=lambda entry: len(entry[1]))
                count = max(len(cases) - LATEST_OUTCOME, (len(cases) + 1) // 2)
                yield self._take(subject, cases[:count])
                held -= count
                del cases[:count]
        yield from (self._take(subject, cases) for subject, cases in by_subject.items() if cases)

    def _first_opinions(self, events: Iterable[tuple[int, Event]]) -> Iterator[tuple[int, Event]]:
        for now_ns, event in events:
            if isinstance(event, Refinement):
                self._refinements[""].append(event)
            elif isinstance(event, Opinions) and event.refined:
                for subject, row in zip(event.subjects, event.probabilities, strict=True):
                    said = Refinement(event.source, event.stamp_ns, row if row.any() else None)
                    self._refinements[subject].append(said)
            elif isinstance(event, Outcome):
                self._outcomes[event.subject].append(event)
            elif isinstance(event, OperatorAnswer):
                self._outcomes[event.subject].append(Outcome(event.stamp_ns, (event.label,)))
            elif not isinstance(event, Reset):
                yield now_ns, event

    def _take(self, subject: str, cases: list[Case]) -> Take:
        stamps, count = [case.stamp_ns for case in cases], len(self._config.sources)
        opinions, held = np.array([c.opinions for c in cases]), np.array([c.stamps for c in cases])
        refinements, outcomes = self._refinements[subject], self._outcomes[subject]
        self._refine(opinions[:, count:], held, refinements)
        fresh = (opinions[:, :count].max(2) > 0) & (np.diff(held, axis=0, prepend=-1) != 0)
        answers = self._answered(subject, stamps)
        refinements[:] = [r for r in refinements if r.stamp_ns >= held[-1].min()]
        outcomes[:] = [o for o in outcomes if (o.end_ns or o.start_ns) > stamps[-1]]
        return Take(np.array(stamps), opinions, fresh, answers, subject)

    def _refine(self, refined: Floats, held: Integers, refinements: list[Refinement]) -> None:
        tolerance_ns = nanoseconds(self._config.gather.tolerance_ms)
        for source, name in enumerate(self._config.sources):
            own = {r.stamp_ns: r.probabilities for r in refinements if r.source == name}
            stamps = sorted(stamp_ns for stamp_ns, said in own.items() if said is not None)
            for instant, stamp_ns in enumerate(held[:, source].tolist() if stamps else ()):
                if (place := nearest(stamps, stamp_ns, tolerance_ns)) is not None:
                    refined[instant, source] = own[stamps[place]]

    def _answered(self, subject: str, stamps: list[int]) -> Integers:
        answers, times = np.full(len(stamps), UNANSWERED), np.array(stamps)
        tolerance_ns = nanoseconds(self._config.outcomes.tolerance_ms)
        given = [
            (p, [o for o in told if o.subject == subject]) for p, told in self._answers.items()
        ]
        for path, outcomes in ((None, self._outcomes[subject]), *given):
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
