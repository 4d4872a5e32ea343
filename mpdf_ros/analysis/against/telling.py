"""A contest in words, as tables, and as a CSV."""

from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np
from rich.console import Console

from mpdf_ros.analysis.against.contest import Contest
from mpdf_ros.analysis.history import NONE, STATUSES
from mpdf_ros.analysis.text import Table, cell, counted, percent, say, say_titled, span, write_csv
from mpdf_ros.core.arrays import Flags, Integers
from mpdf_ros.replay.summary import OURS

MOST_ROWS = 10


def print_contest(console: Console, contest: Contest) -> None:
    for sentence in summary(contest):
        say(console, sentence)
    for table in tables(contest):
        say_titled(console, table)


def summary(contest: Contest) -> list[str]:
    differing, compared = int(contest.differs.sum()), int(contest.compared.sum())
    old = contest.old
    named = old.topic if old.name == old.topic else f"{old.topic} ('{old.name}' below)"
    sentences = [
        f"{OURS} and {named} differ in {differing:,} of "
        f"{counted(compared, 'decision')} ({percent(differing / compared)})."
    ]
    safe = contest.history.config.safe_index
    if leads := _leads(contest, safe):
        label = "the same label" if safe is None else f"'{contest.label(safe)}'"
        sentences.append(
            f"Both changed to {label} {counted(len(leads), 'time')}; at the median, "
            f"{_lead(contest, leads)}."
        )
    known = contest.differs & (contest.truth != NONE)
    if known.any():
        ours, theirs = _right(contest, known)
        sentences.append(
            f"Of the {known.sum():,} differences with an outcome, {OURS} was right in "
            f"{ours:,} and {contest.old.name} in {theirs:,}."
        )
    elif differing:
        sentences.append("No outcome says who was right: 'mpdf label' asks, for --truth.")
    return sentences


def tables(contest: Contest) -> list[Table]:
    found = _kinds(contest), _earlier(contest), _grades(contest), _longest(contest)
    return [table for table in found if table.rows]


def write_differences(path: Path, contest: Contest) -> None:
    history, sides = contest.history, (contest.ours, contest.theirs, contest.truth)
    named = ("subject",) * history.has_subjects
    lines = (
        (
            *(int(row["stamp_ns"]), row["elapsed_ns"] / 1e9, STATUSES[row["status"]]),
            *("" if side[place] == NONE else cell(contest.label(side[place])) for side in sides),
            *(cell(history.subjects[row["subject"]]) for _ in named),
        )
        for place in np.flatnonzero(contest.differs)
        for row in [history.rows[place]]
    )
    write_csv(path, ("stamp_ns", "at", "status", "label", "against", "truth", *named), lines)


def _right(contest: Contest, chosen: Flags | Integers) -> tuple[int, int]:
    truth = contest.truth[chosen]
    ours, theirs = (
        int(((side[chosen] == truth) & (truth != NONE)).sum())
        for side in (contest.ours, contest.theirs)
    )
    return ours, theirs


def _who_was_right(contest: Contest, chosen: Flags | Integers) -> str:
    if (contest.truth[chosen] == NONE).all():
        return "not known"
    ours, theirs = _right(contest, chosen)
    neither = int((contest.truth[chosen] != NONE).sum()) - ours - theirs
    counts = (OURS, ours), (contest.old.name, theirs), ("neither", neither)
    return ", ".join(f"{name} {count:,}" for name, count in counts if count)


def _leads(contest: Contest, label: int | None) -> list[int]:
    return [c.lead_ns for c in contest.changes if c.ours and c.theirs and label in (None, c.label)]


def _lead(contest: Contest, leads: list[int]) -> str:
    lead_ns = median(leads)
    if abs(lead_ns) <= contest.slack_ns:
        return "neither was earlier"
    return (
        f"{OURS if lead_ns > 0 else contest.old.name} was earlier by {abs(lead_ns) / 1e6:,.0f} ms"
    )


def _kinds(contest: Contest) -> Table:
    pairs = np.stack((contest.ours, contest.theirs), 1)
    counts = Counter(map(tuple, pairs[contest.differs].tolist()))
    rows = [
        (
            *map(contest.label, pair),
            f"{count:,}",
            _who_was_right(contest, contest.differs & (pairs == pair).all(1)),
        )
        for pair, count in counts.most_common(MOST_ROWS)
    ]
    abstained = int((contest.differs & ~contest.history.acted).sum())
    note = f"In {abstained:,} of these {OURS} abstained, and gave its fallback." * bool(abstained)
    return Table("How they differ", (OURS, contest.old.name, "Decisions", "Right"), rows, note)


def _earlier(contest: Contest) -> Table:
    topic, safe, rows = contest.old.name, contest.history.config.safe_index, []
    labels = Counter(change.label for change in contest.changes)
    for label in sorted(labels, key=lambda label: (label != safe, -labels[label]))[:MOST_ROWS]:
        leads, changes = _leads(contest, label), [c for c in contest.changes if c.label == label]
        first = [sum(sign * lead > contest.slack_ns for lead in leads) for sign in (1, -1)]
        alone = sum(not c.theirs for c in changes), sum(not c.ours for c in changes)
        counts = (f"{count:,}" for count in (len(leads), *first, *alone))
        rows.append((contest.label(label), *counts, _lead(contest, leads) if leads else ""))
    headings = "Change to", "Both", f"{OURS} first", f"{topic} first", f"Only {OURS}"
    note = f"Times are of receipt in the bag. A replay adds no time for {OURS} to compute."
    return Table("Who was earlier", (*headings, f"Only {topic}", "At the median"), rows, note)


def _grades(contest: Contest) -> Table:
    known, safe = contest.compared & (contest.truth != NONE), contest.history.config.safe_index
    truth, rows = contest.truth[known], []

    def share(flags: Flags) -> str:
        return percent(flags.mean() if len(flags) else None)

    for name, side in ((OURS, contest.ours), (contest.old.name, contest.theirs)):
        said = side[known]
        of_safety = share(said[truth == safe] != safe), share(said[truth != safe] == safe)
        rows.append((name, share(said == truth), *of_safety * (safe is not None)))
    headings = ("", "Right", *("Misses", "False warnings") * (safe is not None))
    note = f"On the {counted(len(truth), 'decision')} with an outcome, by the label to act on."
    return Table("Who was right", headings, rows * bool(len(truth)), note)


def _longest(contest: Contest) -> Table:
    history, times = contest.history, contest.history.elapsed_ns
    shown = sorted(contest.stretches, key=lambda places: -len(places))[:MOST_ROWS]
    spans = [(int(times[places[0]]), int(times[places[-1]])) for places in shown]
    rows = [
        (
            span(*ends),
            *(history.subjects[history.rows["subject"][places[0]]],) * history.has_subjects,
            f"{len(places):,}",
            *(contest.label(side[places[0]]) for side in (contest.ours, contest.theirs)),
            _who_was_right(contest, places),
        )
        for places, ends in zip(shown, spans, strict=True)
    ]
    headings = ("When", *("Subject",) * history.has_subjects, "Decisions", OURS, contest.old.name)
    note = f"Of {len(contest.stretches):,}; 'mpdf compare --out' lists every decision."
    return Table("The longest differences", (*headings, "Right"), rows, note, spans)
