"""Where two configs decide differently, and whether the new one is worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console

from mpdf_ros.analysis import supply
from mpdf_ros.analysis.history import STATUSES, History
from mpdf_ros.analysis.metrics import decides, metrics_of
from mpdf_ros.analysis.odometer import unlooped
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.text import (
    Table,
    cell,
    clock,
    counted,
    percent,
    say,
    say_points,
    say_table,
    say_titled,
    write_csv,
)
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Integers
from mpdf_ros.errors import InputError

MOST_LISTED = 20
JUDGED = ("accuracy", "error", "misses")
JUDGED_WITH_NO_ZONE = ("ap", "ece")
COLUMNS = (
    *("stamp_ns", "at", "old_status", "old_label", "old_confidence"),
    *("new_status", "new_label", "new_confidence", "truth", "change"),
)


@dataclass(frozen=True)
class Choice:
    status: str
    label: str | None
    confidence: float | None

    def __str__(self) -> str:
        if self.status == "abstained":
            return "abstained" + (f", so {self.label}" if self.label else "")
        if self.confidence is None:
            return self.label or "no decision"
        return f"{self.label} ({percent(self.confidence, 0)})"

    def merit(self, truth: str) -> int:
        return 0 if self.status in ("abstained", "") else 1 if self.label == truth else -1


NO_DECISION = Choice("", None, None)
"""On a subject that only the other run has."""


@dataclass(frozen=True)
class Difference:
    stamp_ns: int
    elapsed_ns: int
    old: Choice
    new: Choice
    truth: str | None
    subject: str = ""

    @property
    def change(self) -> str:
        """Right is better than abstaining, and that is better than wrong."""
        gain = self.new.merit(self.truth) - self.old.merit(self.truth) if self.truth else 0
        return "better" if gain > 0 else "worse" if gain < 0 else ""


@dataclass(frozen=True)
class Tolerance:
    """How much worse the new config may be, in points."""

    points: float
    compute_points: float | None = None
    exact: bool = False


class Comparison:
    def __init__(
        self, old: History, new: History, differences: list[Difference] | None = None
    ) -> None:
        """Unless they are given, the differences are those between the decisions."""
        self.old, self.new = old, new
        self.metrics = metrics_of(old.config)
        if differences is None:
            subjects = {**old.by_subject, **new.by_subject}
            differences = [d for key in subjects for d in _differences(old, new, key)]
        self.differences = sorted(differences, key=lambda difference: difference.elapsed_ns)
        self.noun = "decision" if decides(old.config) else "frame"

    def regressions(self, tolerance: Tolerance) -> list[str]:
        found, judged = [], JUDGED if decides(self.old.config) else JUDGED_WITH_NO_ZONE
        limits = {**dict.fromkeys(judged, tolerance.points), "compute": tolerance.compute_points}
        for name, limit in limits.items():
            metric = self.metrics[name]
            old, new = metric.value(self.old), metric.value(self.new)
            if name == "compute":  # with nothing to refine, none is spent
                old = old or 0.0
            if limit is None or old is None or new is None:
                continue
            if 100 * (old - new if metric.more_is_better else new - old) > limit + 1e-9:
                found.append(
                    f"{name} went from {percent(old)} to {percent(new)}, "
                    f"and {limit:g} points are tolerated"
                )
        differ = f"{counted(len(self.differences), self.noun)} changed"
        graded = all(self.metrics[judged[0]].count(run)[1] for run in (self.old, self.new))
        if self.differences and tolerance.exact:
            found.append(f"{differ}, and --exact tolerates none")
        elif self.differences and not graded:
            found.append(f"{differ}, and without outcomes for both runs any change counts")
        return found


def check_comparable(old: Playback, new: Playback) -> None:
    """Raises `InputError`, or warns of what makes the comparison unfair."""
    kinds = [(bool(c.objects), decides(c), c.has_subjects) for c in (old.config, new.config)]
    if kinds[0] != kinds[1]:
        raise InputError("the two configs must agree in having objects, a zone, and subjects")
    if new.config.deliberation != old.config.deliberation and (
        warning := supply.shortage(new.config, new.events())
    ):
        new.warn(warning)


def compare(old: Playback, new: Playback, subject: str | None = None) -> Comparison:
    """Both start alike, even on a journal, whose own run only one of them could repeat."""
    before, after = (run.history(run.events()).about(subject) for run in (old, new))
    return Comparison(before, after)


def print_comparison(
    console: Console, comparison: Comparison, regressions: Sequence[str], ranking: Table | None
) -> None:
    old, new, differences = comparison.old, comparison.new, comparison.differences
    better, worse = (sum(d.change == word for d in differences) for word in ("better", "worse"))
    how = f": {better:,} for the better, {worse:,} for the worse" * decides(old.config)
    say(console, f"{len(differences):,} of {counted(len(old), comparison.noun)} differ{how}.")
    console.print()
    figures = (
        (metric.name, *map(metric.text, values), metric.meaning)
        for metric in comparison.metrics.values()
        if (values := (metric.value(old), metric.value(new))) != (None, None)
    )
    say_table(console, ("", "Old", "New", ""), figures)
    if ranking and ranking.rows:
        say_titled(console, ranking)
    if differences:
        say_titled(console, _listing(comparison))
    say(console, "Regression" if regressions else "No regression.", heading=True)
    if regressions:
        say_points(console, regressions)


def write_differences(path: Path, comparison: Comparison) -> None:
    def side(choice: Choice) -> tuple[object, ...]:
        confidence = "" if choice.confidence is None else round(choice.confidence, 4)
        return choice.status, cell(choice.label or ""), confidence

    named = comparison.old.has_subjects
    rows = (
        (
            *(d.stamp_ns, d.elapsed_ns / 1e9, *side(d.old), *side(d.new)),
            *(cell(d.truth or ""), d.change, *(cell(d.subject),) * named),
        )
        for d in comparison.differences
    )
    write_csv(path, (*COLUMNS, *("subject",) * named), rows)


def _listing(comparison: Comparison) -> Table:
    differences = comparison.differences
    named, judged = comparison.old.has_subjects, decides(comparison.old.config)
    shown = sorted(differences, key=lambda d: d.change != "worse")[:MOST_LISTED]
    rows = [
        (
            *(clock(d.elapsed_ns), *(d.subject,) * named, str(d.old), str(d.new)),
            *(d.truth or "?", d.change) * judged,
        )
        for d in shown
    ]
    return Table(
        "Differences" + ", the worse ones first" * judged,
        ("At", *("Subject",) * named, "Old", "New", *("Truth", "") * judged),
        rows,
        f"The first {len(shown)}; --out lists all." * (len(differences) > MOST_LISTED),
    )


def _differences(old: History, new: History, subject: str) -> Iterator[Difference]:
    """At each decision of either run, against the one in force in the other."""

    def difference(run: History, place: int, before: Choice, after: Choice) -> Difference:
        row = run.rows[place]
        when = int(row["stamp_ns"]), int(row["elapsed_ns"])
        return Difference(*when, before, after, run.label(row["truth"]), subject)

    old, new = (run.where(run.by_subject.get(subject, slice(0))) for run in (old, new))
    if not (len(old) and len(new)):
        yield from (difference(old, i, _choice(old, i), NO_DECISION) for i in range(len(old)))
        yield from (difference(new, j, NO_DECISION, _choice(new, j)) for j in range(len(new)))
        return
    times = [np.maximum.accumulate(unlooped(run.rows["stamp_ns"])) for run in (old, new)]
    slack_ns = nanoseconds(old.config.gather.tolerance_ms)
    of_old = _in_force(times[1], times[0], slack_ns)
    of_new = _in_force(times[0], times[1], slack_ns)
    extra = np.setdiff1d(np.arange(len(new)), of_old)
    pairs = [*enumerate(of_old.tolist()), *zip(of_new[extra].tolist(), extra, strict=True)]
    for i, j in sorted(pairs):
        before, after = _choice(old, i), _choice(new, j)
        if (before.status, before.label) != (after.status, after.label):
            run, place = (new, j) if times[1][j] > times[0][i] + slack_ns else (old, i)
            yield difference(run, place, before, after)


def _in_force(times: Integers, at: Integers, slack_ns: int) -> Integers:
    """The decision about each of these instants, or else the last before it."""
    same = np.minimum(np.searchsorted(times, at), len(times) - 1)
    before = np.maximum(np.searchsorted(times, at + slack_ns, side="right") - 1, 0)
    return np.where(times[same] == at, same, before)


def _choice(history: History, place: int) -> Choice:
    row = history.rows[place]
    return Choice(STATUSES[row["status"]], history.label(row["label"]), float(row["confidence"]))
