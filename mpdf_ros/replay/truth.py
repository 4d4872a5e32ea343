"""Truth typed in a spreadsheet: labels for instants or time ranges, or boxes around objects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mpdf_ros.config.section import SECOND_NS
from mpdf_ros.core.events import Detections, Outcome
from mpdf_ros.errors import InputError, located
from mpdf_ros.replay.truth_table import CORNERS, Row, read_rows
from mpdf_ros.replay.truth_times import Span, read_numbers, read_times

NO_OBJECT = "nothing"
"""The label of a frame that was looked at and has no object."""


def read_truth(
    path: Path,
    labels: Sequence[str],
    span: Span,
    warn: Callable[[str], None],
    subjects: bool = False,
) -> list[Outcome]:
    """The outcomes in order of time. A range includes its start, and not its end.

    With `subjects`, each row must name one.
    """
    with located(path):
        rows, delimiter = read_rows(path, labels, subjects)
        if rows[0].corners:
            raise InputError("it has boxes, but the config has no 'objects' section")
        outcomes = _outcomes(rows, delimiter, span)
    inside = [o for o in outcomes if span.touches(o.start_ns, o.end_ns or o.start_ns)]
    _warn_of_outside(path, len(outcomes) - len(inside), warn)
    return sorted(_in_seconds(inside, span), key=lambda outcome: outcome.end_ns or outcome.start_ns)


def read_frames(
    path: Path, labels: Sequence[str], span: Span, warn: Callable[[str], None]
) -> list[Detections]:
    """Labelled frames in order of time, from one row for each object."""
    frames: dict[int, list[tuple[int, tuple[float, ...]]]] = {}
    with located(path):
        rows, delimiter = read_rows(path, [*dict.fromkeys((*labels, NO_OBJECT))])
        if rows[0].end or not rows[0].corners:
            raise InputError(f"objects need the columns time, label, {', '.join(CORNERS)}")
        stamps = read_times([row.start for row in rows], span, delimiter)
        cells = [cell for row in rows if row.label in labels for cell in row.corners]
        numbers = map(float, read_numbers(cells, delimiter))
        for stamp_ns, row in zip(stamps, rows, strict=True):
            objects = frames.setdefault(stamp_ns, [])
            if row.label in labels:
                x1, y1, x2, y2 = box = tuple(next(numbers) for _ in CORNERS)
                if x1 >= x2 or y1 >= y2:
                    raise InputError(f"line {row.start.line}: a box needs x1 < x2 and y1 < y2")
                objects.append((labels.index(row.label), box))
    _warn_of_outside(path, sum(not span.touches(stamp, stamp) for stamp in stamps), warn)
    return [
        Detections(
            "outcomes",
            stamp_ns,
            labels=tuple(label for label, _ in objects),
            scores=(1.0,) * len(objects),
            boxes=tuple(box for _, box in objects),
        )
        for stamp_ns, objects in sorted(frames.items())
        if span.touches(stamp_ns, stamp_ns)
    ]


def _warn_of_outside(path: Path, rows: int, warn: Callable[[str], None]) -> None:
    if rows:
        warn(f"{path}: {rows} of its rows lie outside the recording")


def _outcomes(rows: list[Row], delimiter: str, span: Span) -> list[Outcome]:
    cells = [cell for row in rows for cell in (row.start, row.end) if cell is not None]
    times = iter(read_times(cells, span, delimiter))
    outcomes = []
    for row in rows:
        start_ns = next(times)
        end_ns = start_ns if row.end is None else next(times)
        if end_ns < start_ns:
            raise InputError(f"line {row.start.line} ends before it starts")
        last_ns = end_ns - 1 if end_ns > start_ns else None
        outcomes.append(Outcome(start_ns, (row.label,), last_ns, subject=row.subject))
    _refuse_contradictions(outcomes, rows)
    return outcomes


def _refuse_contradictions(outcomes: list[Outcome], rows: list[Row]) -> None:
    by_subject: dict[str, tuple[int, Row]] = {}
    for outcome, row in sorted(zip(outcomes, rows, strict=True), key=lambda pair: pair[0].start_ns):
        furthest = by_subject.get(row.subject)
        if furthest and outcome.start_ns <= furthest[0] and row.label != furthest[1].label:
            lines = f"lines {furthest[1].start.line} and {row.start.line}"
            raise InputError(f"{lines} give different labels for the same time")
        end_ns = outcome.start_ns if outcome.end_ns is None else outcome.end_ns
        if furthest is None or end_ns > furthest[0]:
            by_subject[row.subject] = end_ns, row


def _in_seconds(outcomes: list[Outcome], span: Span) -> Iterator[Outcome]:
    """A long range is told as it goes by: only so many decisions wait for their outcome.

    Where ranges overlap they agree, so each moment is told once.
    """
    first_ns = span.start_ns - span.skew_ns - SECOND_NS
    untold_ns = {outcome.subject: first_ns for outcome in outcomes}
    covered_ns = sum((o.end_ns or o.start_ns) - o.start_ns for o in outcomes if o.subject)
    longest_ns = span.end_ns - span.start_ns
    step_ns = max(
        SECOND_NS, longest_ns // 100_000, min(covered_ns, longest_ns * len(untold_ns)) // 10**6
    )
    for outcome in sorted(outcomes, key=lambda outcome: outcome.start_ns):
        if outcome.end_ns is None:
            yield outcome
            continue
        last_ns = min(outcome.end_ns, span.end_ns - span.skew_ns + SECOND_NS)
        from_ns = max(outcome.start_ns, untold_ns[outcome.subject])
        for start_ns in range(from_ns, last_ns + 1, step_ns):
            yield replace(outcome, start_ns=start_ns, end_ns=min(start_ns + step_ns - 1, last_ns))
        untold_ns[outcome.subject] = max(untold_ns[outcome.subject], last_ns + 1)
