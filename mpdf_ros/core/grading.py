"""What each outcome says, that no earlier one has said, of the decisions that it is about."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags
from mpdf_ros.core.case import Grade
from mpdf_ros.core.events import Outcome
from mpdf_ros.core.ledger import Ledger, Pending
from mpdf_ros.core.record import Record

MOST_BYTES = 128 * 2**20
"""With many sources, labels or subjects, fewer decisions wait than `outcomes.max_pending`."""


@dataclass(eq=False)
class Entry:
    subject: str
    stamp_ns: int
    size: int
    record: Record
    serial: int
    """The model's count of instants when it was decided."""
    possible: Flags | None = None
    """The labels that outcomes have left."""


class Grader:
    def __init__(self, config: Config) -> None:
        self.ledger: Ledger[Entry, Outcome] = Ledger(config, MOST_BYTES, Pending[Entry, Outcome])
        self._labels = {label: place for place, label in enumerate(config.labels)}
        self._every_label = np.ones(len(config.labels), bool)
        outcomes = config.outcomes
        self._reportable = {
            origin: self._mask(section.labels)
            for origin, section in {"": outcomes, **outcomes.hindsight}.items()
            if section.labels
        }
        self._entry_bytes = 64 * len(config.sources) * (len(config.labels) + 16)

    def add(self, record: Record, serial: int = 0) -> list[tuple[Entry, Grade]]:
        """Keep a decision, and grade it by outcomes that came early."""
        subject, stamp_ns = record.decision.subject, record.case.stamp_ns
        early = self.ledger.add(Entry(subject, stamp_ns, self._entry_bytes, record, serial))
        return [(entry, grade) for entry, told in early if (grade := self._narrow(entry, told))]

    def grade(self, outcome: Outcome) -> list[tuple[Entry, Grade]]:
        entries = self.ledger.match(outcome)
        return [(entry, grade) for entry in entries if (grade := self._narrow(entry, outcome))]

    def _narrow(self, entry: Entry, outcome: Outcome) -> Grade | None:
        """None for a repeat, or for an outcome that contradicts an earlier one."""
        if outcome.labels:
            possible = self._mask(outcome.labels)
            reportable = self._reportable.get(outcome.origin, self._every_label)
        else:  # those who report only mistakes are selective, whatever they could name
            decision = entry.record.decision
            possible = reportable = ~self._mask((decision.label or decision.leading or "",))
        if entry.possible is not None:
            possible = possible & entry.possible
            if (possible == entry.possible).all():
                return None
        if possible.tolist().count(True) in (0, len(possible)):
            return None
        entry.possible = possible
        return Grade(possible, reportable, self._fresh(entry))

    def _fresh(self, entry: Entry) -> Flags:
        """An opinion that several cases held is graded once."""
        case = entry.record.case
        fresh = case.heard
        for side in self.ledger.neighbours(entry):
            for other in side:
                theirs = other.record.case
                held = [a == b for a, b in zip(case.stamps, theirs.stamps, strict=True)]
                if not any(held):
                    break
                if other.possible is not None and other.possible.sum() == 1:
                    fresh = fresh & ~(theirs.heard & (held * 2))
                    break
        return fresh

    def _mask(self, labels: tuple[str, ...]) -> Flags:
        mask = np.zeros(len(self._labels), bool)
        for label in labels:
            if label in self._labels:
                mask[self._labels[label]] = True
        return mask
