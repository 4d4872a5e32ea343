"""How the run went for each subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mpdf_ros.analysis.conflict import Dissent
from mpdf_ros.analysis.history import History
from mpdf_ros.analysis.metrics import METRICS
from mpdf_ros.analysis.text import Table, percent

MOST_ROWS = 20


@dataclass(frozen=True)
class SubjectGrade:
    subject: str
    decisions: int
    changes: int
    """Of its label, from one of its own decisions to the next."""
    conflict: float | None
    odd_one_out: str | None
    """The source that most often was."""
    outcomes: int
    accuracy: float | None
    error: float | None
    misses: float | None


def grade_subjects(history: History, dissent: Dissent) -> tuple[SubjectGrade, ...]:
    """The most in error first, and then the most in conflict."""
    grades = _grades(history, dissent) if history.has_subjects else ()
    return tuple(sorted(grades, key=lambda grade: (-(grade.error or 0), -(grade.conflict or 0))))


def subject_table(grades: Sequence[SubjectGrade]) -> Table:
    graded = any(grade.outcomes for grade in grades)
    has_odd = any(grade.odd_one_out for grade in grades)
    headings = (
        "Subject",
        "Decisions",
        "Changes of label",
        "In conflict",
        *("Odd one out",) * has_odd,
    )
    headings_if_graded = ("Outcomes", "Accuracy", "Error", "Misses") * graded
    rows = [
        (
            *(g.subject, f"{g.decisions:,}", f"{g.changes:,}", percent(g.conflict)),
            *(g.odd_one_out or "nobody",) * has_odd,
            *(f"{g.outcomes:,}", *map(percent, (g.accuracy, g.error, g.misses))) * graded,
        )
        for g in grades[:MOST_ROWS]
    ]
    note = f"The worst {MOST_ROWS} of {len(grades):,}." if len(grades) > MOST_ROWS else ""
    return Table("Each subject", (*headings, *headings_if_graded), rows, note)


def _grades(history: History, dissent: Dissent) -> Iterator[SubjectGrade]:
    names = list(history.config.sources)
    for subject, places in history.by_subject.items():
        if not subject:  # the fallback, while there is no subject
            continue
        own, odd = history.where(places), dissent.odd[places].sum(0)
        compared = np.count_nonzero(dissent.compared[places])
        yield SubjectGrade(
            subject,
            len(places),
            int(history.changed[places].sum()),
            float(dissent.conflict[places].sum() / compared) if compared else None,
            names[odd.argmax()] if odd.any() else None,
            int(own.graded.sum()),
            *(METRICS[name].value(own) for name in ("accuracy", "error", "misses")),
        )
