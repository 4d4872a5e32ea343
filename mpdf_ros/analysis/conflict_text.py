"""Conflict and failures in plain words, and as the tables that the audit and the report share."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from rich.console import Console

from mpdf_ros.analysis.conflict import Conflict, Dissent
from mpdf_ros.analysis.failures import OUTVOTED, WRONG, Failure
from mpdf_ros.analysis.history import History
from mpdf_ros.analysis.text import Table, clock, health_word, percent, say, some_of, span
from mpdf_ros.core.arrays import Flags
from mpdf_ros.escaping import printable

MOST_NAMED, MOST_TIMES = 3, 2
"""In the first sentence: sources, and failures of each."""
MOST_ROWS = 12
COLUMNS, NAME_WIDTH = 60, 18
MARKS, MARK_SHARES = " .:*#", (0.05, 0.15, 0.3, 0.5)

NO_PROOF = "To disagree is not always to be wrong: the other sensors may be the ones that failed."


def headline(failures: Sequence[Failure], conflict: Conflict | None) -> str:
    """One sentence that names the sources that failed, and when."""
    if failures:
        clauses = [_clause(list(own)) for _, own in groupby(failures, lambda f: f.source)]
        more = [f"and {len(clauses) - MOST_NAMED} more failed"] * (len(clauses) > MOST_NAMED)
        return "; ".join(clauses[:MOST_NAMED] + more) + "."
    if conflict is None:
        return "No source was seen to fail; no two spoke of the same case, so none could disagree."
    if not conflict.worst:
        return "No source was seen to fail, and they never disagreed."
    worst = conflict.worst[0]
    odd = f", where {worst.odd_one_out} was most often the odd one out" * bool(worst.odd_one_out)
    return (
        f"No source was seen to fail; they disagreed in {percent(conflict.share, 0)} of the "
        f"decisions, most of all from {span(worst.start_ns, worst.end_ns)}{odd}."
    )


def tables(failures: Sequence[Failure], conflict: Conflict | None) -> list[Table]:
    found = [_failures(failures)] if failures else []
    if conflict and conflict.worst:
        found += [_worst(conflict), _partings(conflict)]
    return found


def print_strips(console: Console, history: History, conflict: Conflict) -> None:
    """Conflict over time, and under it when each source was the odd one out."""
    dissent, end_ns = Dissent(history), int(history.elapsed_ns[-1])
    column = (history.elapsed_ns * (COLUMNS / (end_ns + 1))).astype(np.int64)

    def strip(name: str, flags: Flags, among: Flags, share: float) -> None:
        hits, totals = (np.bincount(column, values, COLUMNS) for values in (flags, among))
        levels = np.searchsorted(MARK_SHARES, hits / np.maximum(totals, 1), side="right")
        marks = "".join(MARKS[level] for level in levels)
        line = f" {printable(name):<{width}} |{marks}| {percent(share):>6}"
        console.print(line, soft_wrap=True)

    width = max(NAME_WIDTH, *(len(printable(name)) + 2 for name in history.config.sources))
    say(console, "Conflict over time", heading=True)
    strip("any disagreement", dissent.conflict, dissent.compared, conflict.share)
    if conflict.odd_one_out:
        console.print(" the odd one out:")
    for source, name in enumerate(history.config.sources):
        if name in conflict.odd_one_out:
            share = conflict.odd_one_out[name]
            strip(f"  {name}", dissent.odd[:, source], dissent.spoke[:, source], share)
    console.print(f" {'':<{width}} 0:00{clock(end_ns, 0):>{COLUMNS - 2}}", soft_wrap=True)
    key = (f"'{m}' {percent(s, 0)}" for m, s in zip(MARKS[1:], MARK_SHARES, strict=True))
    say(console, f"A mark is at least this share of the decisions: {', '.join(key)}.")


def _clause(failures: list[Failure]) -> str:
    """Of one source: its longest failures of one kind."""
    longest = sorted(failures, key=lambda f: (f.missed_warnings, f.end_ns - f.start_ns))[::-1]
    first = longest[0]
    alike = [f for f in longest if (f.kind, f.stuck_on) == (first.kind, first.stuck_on)]
    told = sorted(alike[:MOST_TIMES], key=lambda failure: failure.start_ns)
    when = " and ".join(f"from {span(f.start_ns, f.end_ns)}" for f in told)
    if first.share is not None and first.usual is None:
        when = "throughout"
    subjects = sorted({subject for failure in told for subject in failure.subjects})
    on = f" on {some_of(subjects)}" if all(failure.subjects for failure in told) else ""
    verb = {WRONG: "failed", OUTVOTED: "disagreed with the others"}.get(first.kind)
    how = f", stuck on '{first.stuck_on}'" if first.stuck_on else ""
    more = len(failures) - len(told)
    also = f" (and {'once' if more == 1 else f'{more} times'} more)" if more else ""
    return f"{first.source} {verb or f'was {health_word(first.kind)}'}{on} {when}{how}{also}"


def _what(failure: Failure) -> str:
    if failure.share is None:
        return f"The arbiter found it {health_word(failure.kind)}."
    verb = "Wrong" if failure.kind == WRONG else "At odds with the others"
    usual = "" if failure.usual is None else f", and at other times {percent(failure.usual, 0)}"
    stuck = f" It kept saying '{failure.stuck_on}'." if failure.stuck_on else ""
    on = f" Only on {some_of(failure.subjects)}." if failure.subjects else ""
    return f"{verb} {percent(failure.share, 0)} of the time{usual}.{stuck}{on}"


def _failures(failures: Sequence[Failure]) -> Table:
    longest = sorted(failures, key=lambda f: f.start_ns - f.end_ns)[:MOST_ROWS]
    shown = [failure for failure in failures if failure in longest]
    notes = [f"The {MOST_ROWS} longest of {len(failures):,}."] * (len(failures) > MOST_ROWS)
    notes += [NO_PROOF] * any(failure.kind == OUTVOTED for failure in shown)
    return Table(
        "Failures",
        ("When", "Source", "What happened"),
        [(span(f.start_ns, f.end_ns), f.source, _what(f)) for f in shown],
        " ".join(notes),
        [(f.start_ns, f.end_ns) for f in shown],
    )


def _worst(conflict: Conflict) -> Table:
    has_odd = bool(conflict.odd_one_out)  # it takes three sources
    return Table(
        "The worst stretches",
        ("When", "In conflict", *("Most often the odd one out",) * has_odd),
        [
            (
                *(span(s.start_ns, s.end_ns), percent(s.share, 0)),
                *(s.odd_one_out or "nobody",) * has_odd,
            )
            for s in conflict.worst
        ],
        f"Over the whole run, {percent(conflict.share, 0)} of the decisions had a conflict.",
        [(s.start_ns, s.end_ns) for s in conflict.worst],
    )


def _partings(conflict: Conflict) -> Table:
    more = len(conflict.partings) - MOST_ROWS
    return Table(
        "Who parts from whom",
        ("Sources", "Disagree", "Most often"),
        [
            (
                " and ".join(p.sources),
                percent(p.share),
                "'{}' against '{}'".format(*p.commonest) if p.commonest else "",
            )
            for p in conflict.partings[:MOST_ROWS]
        ],
        f"{more} more pairs disagree less." if more > 0 else "",
    )
