"""Where two configs decide differently, and whether the new one is worse."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console

from mpdf_ros.analysis import supply
from mpdf_ros.analysis.history import STATUSES, History
from mpdf_ros.analysis.metrics import METRICS
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.text import cell, clock, counted, percent, say, say_points, say_table
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Integers
from mpdf_ros.storage.atomic import replacing

MOST_LISTED = 20
JUDGED = ("accuracy", "error", "misses")
COLUMNS = (
    *("stamp_ns", "at", "old_status", "old_label", "old_confidence"),
    *("new_status", "new_label", "new_confidence", "truth", "change"),
)


@dataclass(frozen=True)
class Choice:
    status: str
    label: str | None
    confidence: float

    def __str__(self) -> str:
        if self.status == "abstained":
            return "abstained" + (f", so {self.label}" if self.label else "")
        return f"{self.label} ({percent(self.confidence, 0)})"

    def merit(self, truth: str) -> int:
        return 0 if self.status == "abstained" else 1 if self.label == truth else -1


@dataclass(frozen=True)
class Difference:
    stamp_ns: int
    elapsed_ns: int
    old: Choice
    new: Choice
    truth: str | None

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
    def __init__(self, old: History, new: History) -> None:
        self.old, self.new = old, new
        self.differences = list(self._differences())

    def regressions(self, tolerance: Tolerance) -> list[str]:
        found = []
        limits = {**dict.fromkeys(JUDGED, tolerance.points), "compute": tolerance.compute_points}
        for name, limit in limits.items():
            metric = METRICS[name]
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
        differ = f"{counted(len(self.differences), 'decision')} changed"
        if self.differences and tolerance.exact:
            found.append(f"{differ}, and --exact tolerates none")
        elif self.differences and not (self.old.graded.any() and self.new.graded.any()):
            found.append(f"{differ}, and without outcomes for both runs any change counts")
        return found

    def _differences(self) -> Iterator[Difference]:
        """At each decision of either run, against the one in force in the other."""
        old, new = self.old, self.new
        times = [run.elapsed_ns + run.rows["stamp_ns"][0] for run in (old, new)]
        slack_ns = nanoseconds(old.config.gather.tolerance_ms)
        of_old = _in_force(times[1], times[0], slack_ns)
        of_new = _in_force(times[0], times[1], slack_ns)
        extra = np.setdiff1d(np.arange(len(new)), of_old)
        pairs = [*enumerate(of_old.tolist()), *zip(of_new[extra].tolist(), extra, strict=True)]
        for i, j in sorted(pairs):
            before, after = _choice(old, i), _choice(new, j)
            if (before.status, before.label) != (after.status, after.label):
                run, row = (new, j) if times[1][j] > times[0][i] + slack_ns else (old, i)
                truth = run.label(run.rows["truth"][row])
                stamp_ns, elapsed_ns = int(run.rows["stamp_ns"][row]), int(run.elapsed_ns[row])
                yield Difference(stamp_ns, elapsed_ns, before, after, truth)


def compare(old: Playback, new: Playback) -> Comparison:
    """Both start alike, even on a journal, whose own run only one of them could repeat."""
    if new.config.deliberation != old.config.deliberation and (
        warning := supply.shortage(new.config, new.events())
    ):
        new.warn(warning)
    return Comparison(old.history(old.events()), new.history(new.events()))


def print_comparison(console: Console, comparison: Comparison, regressions: Sequence[str]) -> None:
    differences = comparison.differences
    better, worse = (sum(d.change == word for d in differences) for word in ("better", "worse"))
    say(
        console,
        f"{len(differences):,} of {counted(len(comparison.old), 'decision')} differ: "
        f"{better:,} for the better, {worse:,} for the worse.",
    )
    console.print()
    values = [(m, m.value(comparison.old), m.value(comparison.new)) for m in METRICS.values()]
    figures = (
        (metric.name, metric.text(old), metric.text(new), metric.meaning)
        for metric, old, new in values
        if (old, new) != (None, None)
    )
    say_table(console, ("", "Old", "New", ""), figures)
    if differences:
        shown = sorted(differences, key=lambda d: d.change != "worse")[:MOST_LISTED]
        part = f", the first {len(shown)}; --out lists all" if differences[MOST_LISTED:] else ""
        say(console, f"Differences (the worse ones first{part})", heading=True)
        rows = (
            (clock(d.elapsed_ns), str(d.old), str(d.new), d.truth or "?", d.change) for d in shown
        )
        say_table(console, ("At", "Old", "New", "Truth", ""), rows)
    say(console, "Regression" if regressions else "No regression.", heading=True)
    if regressions:
        say_points(console, regressions)


def write_differences(path: Path, differences: Sequence[Difference]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for d in differences:
        old, new = ((c.status, cell(c.label or ""), round(c.confidence, 4)) for c in (d.old, d.new))
        writer.writerow((d.stamp_ns, d.elapsed_ns / 1e9, *old, *new, cell(d.truth or ""), d.change))
    with replacing(path) as file:
        file.write(text.getvalue().encode())


def _in_force(times: Integers, at: Integers, slack_ns: int) -> Integers:
    """The decision about each of these instants, or else the last before it."""
    same = np.minimum(np.searchsorted(times, at), len(times) - 1)
    before = np.maximum(np.searchsorted(times, at + slack_ns, side="right") - 1, 0)
    return np.where(times[same] == at, same, before)


def _choice(history: History, place: int) -> Choice:
    row = history.rows[place]
    return Choice(STATUSES[row["status"]], history.label(row["label"]), float(row["confidence"]))
