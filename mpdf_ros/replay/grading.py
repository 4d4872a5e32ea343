"""`--no-learning`: outcomes grade the decisions, and teach the arbiter nothing."""

from collections.abc import Iterable, Iterator

from mpdf_ros.core.case import Grade
from mpdf_ros.core.credit import Graded, assign_credit
from mpdf_ros.core.driving import Driven, Happening, drive
from mpdf_ros.core.events import Event, Outcome
from mpdf_ros.core.grading import Entry, Grader
from mpdf_ros.core.record import Record

Stream = Iterable[tuple[int, Event]]


def drive_and_grade(arbiter: Driven, stream: Stream, live: bool = False) -> Iterator[Happening]:
    """Like `drive`, but the outcomes go to a ledger that the arbiter does not know of."""
    if arbiter.config.objects:
        from mpdf_ros.objects.arbiter import ObjectArbiter  # it brings scipy

        assert isinstance(arbiter, ObjectArbiter)
        arbiter.learner.objects.learns = False  # only its own ledger can match boxes
        yield from drive(arbiter, stream, live)
        return
    grader, latest_ns = Grader(arbiter.config), dict[str, int]()
    grades: list[tuple[Entry, Grade]] = []

    def without_outcomes() -> Stream:
        for now_ns, event in stream:
            if isinstance(event, Outcome):
                grades.extend(grader.grade(event))
            else:
                yield now_ns, event

    def graded() -> Iterator[Graded]:
        for entry, grade in grades:
            if grade.truth is not None:
                credit = assign_credit(entry.record, grade.truth, arbiter.agents.costs)
                yield Graded(entry.record, grade, credit)
        grades.clear()

    for happening in drive(arbiter, without_outcomes(), live):
        yield happening
        if isinstance(happening, Record) and happening.case.heard.any():
            subject, stamp_ns = happening.decision.subject, happening.case.stamp_ns
            if stamp_ns < latest_ns.get(subject, stamp_ns):
                grader.ledger.clear()
                latest_ns.clear()
            latest_ns[subject] = stamp_ns
            grades.extend(grader.add(happening))
        yield from graded()
    yield from graded()
