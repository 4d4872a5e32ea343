"""`mpdf tune`: search, show the trade-off, and judge the winner on what was held out."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from mpdf_ros import __version__
from mpdf_ros.analysis import estimates
from mpdf_ros.analysis.audit import LEAST_OUTCOMES
from mpdf_ros.analysis.history import History
from mpdf_ros.analysis.metrics import METRICS, OF_DECISIONS, metrics_of
from mpdf_ros.analysis.text import counted, listed, percent, say, say_points, say_table
from mpdf_ros.analysis.tune.aim import (
    OF_PUBLISHING,
    OVER_A_LIMIT,
    SHORT_OF_COVERAGE,
    SPENDING,
    USUAL_COVERAGE,
    Aim,
    share_of,
)
from mpdf_ros.analysis.tune.bench import Bench, Result, count
from mpdf_ros.analysis.tune.search import Search
from mpdf_ros.analysis.tune.space import TO_ACT, Space
from mpdf_ros.config import config_hash
from mpdf_ros.errors import InputError

MOST_SHOWN = 8

Figures = dict[str, estimates.Estimate | None]


def tune(
    console: Console, bench: Bench, space: Space, storage: str, trials: int, jobs: int
) -> dict[str, Any] | None:
    """The changes that meet the aim, or None."""
    aim, before = bench.aim, bench.judge({})
    _check_measurable(aim, before)
    say(console, f"Aim: {aim}.")
    if aim.guards_coverage:
        usual = percent(USUAL_COVERAGE, 0)
        say(console, f"It names no coverage, so {usual} is kept, or as much as the limits allow.")

    search = Search(storage, _study_name(bench, space), space)
    if earlier := len(search.results()):
        say(console, f"Resuming after {counted(earlier, 'trial')}.")
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Searching", total=trials)
        search.run(bench, trials, jobs, lambda done: progress.update(task, completed=done))
    results = search.results()
    best = min(results, key=lambda result: result.loss)
    say(console, f"The trade-off, on the part tuned on ({counted(len(results), 'trial')})", True)
    _print_trade_off(console, aim, results, best)
    _print_thresholds(console, bench, best)
    if best.loss >= OVER_A_LIMIT:
        say(console, "No trial meets the aim with a margin for chance.", heading=True)
        say(console, "The nearest is marked. Loosen a limit, or give more outcomes.")
        return None

    if best.loss >= SHORT_OF_COVERAGE:
        coverage = percent(share_of(best.counts, "coverage"), 0)
        say(console, f"The limits allow only {coverage} coverage, in the trials so far.", True)
    return best.changes if _judge(console, bench, before, best) else None


def _judge(console: Console, bench: Bench, before: Sequence[History], best: Result) -> bool:
    aim, after = bench.aim, bench.judge(best.changes)
    held_out = counted(sum(map(len, after)), "frame" if after[0].config.objects else "decision")
    say(console, f"Judged on {held_out} held out", heading=True)
    old, new = _figures(before), _figures(after)
    rows = (
        (
            name,
            METRICS[name].ranged(old[name]),
            METRICS[name].ranged(new[name]),
            aim.limit_text(name) if name in aim.limits else "",
        )
        for name in old
        if old[name] or new[name]
    )
    say_table(console, ("", "Before", "Tuned", "Aim"), rows)
    holds, verdict = _verdict(aim, new)
    say(console, verdict, heading=True)
    say_points(console, (f"{key}: {_shown(value)}" for key, value in best.changes.items()))
    if warning := more_misses(aim, old, new):
        say(console, warning, heading=True)
    return holds


def more_misses(aim: Aim, old: Figures, new: Figures) -> str:
    """A missed hazard is the worst error, and an aim that does not name it may trade it away."""
    before, after = old.get("misses"), new.get("misses")
    if "misses" in aim.names or not (before and after) or after.value <= before.value:
        return ""
    return (
        f"Careful: it misses more hazards, {percent(after.value)} against {percent(before.value)}. "
        "To limit that, add a clause such as 'misses under 2%' to the aim."
    )


def _check_measurable(aim: Aim, held_out: Sequence[History]) -> None:
    counts = count(held_out)
    if (outcomes := counts[aim.quality][1]) < LEAST_OUTCOMES:
        raise InputError(
            f"too few outcomes to tune: the part held out has {outcomes}, of the {LEAST_OUTCOMES} "
            "needed; set outcomes.topic, give --truth, or add recordings"
        )
    if "misses" in aim.names and not counts["misses"][1]:
        raise InputError("--aim: 'misses' needs a safe_label, and outcomes that name it")
    if "cost" in aim.names and not counts["cost"][1]:
        raise InputError("--aim: 'cost' needs deliberation.cost_budget, or a refine.cost")


def _study_name(bench: Bench, space: Space) -> str:
    """Trials are shared or resumed only where they would come out the same."""
    playback = bench.parts[0].playback
    learned = playback.state_path.read_bytes() if playback.state_path else b""
    setup = (
        *(__version__, config_hash(playback.config), playback.policy.digest, playback.learning),
        *(
            str(bench.aim),
            [*metrics_of(playback.config)],
            bench.threshold,
            space,
            [part.digest for part in bench.parts],
        ),
    )
    return "mpdf-" + hashlib.sha256(repr(setup).encode() + learned).hexdigest()[:16]


def _print_trade_off(console: Console, aim: Aim, results: list[Result], best: Result) -> None:
    front = list(_front(aim, results))
    places = np.linspace(0, len(front) - 1, min(MOST_SHOWN, len(front))).round().astype(int)
    shown = [best, *(front[place] for place in places if front[place] != best)]
    names = [name for name in best.counts if best.counts[name][1]]
    rows = (
        (
            "*" if result is best else "",
            *(METRICS[name].text(share_of(result.counts, name)) for name in names),
            *map(_shown, result.changes.values()),
        )
        for result in sorted(shown, key=_spent)
    )
    settings = (
        key.removeprefix("deliberation.").removeprefix("abstention.") for key in best.changes
    )
    say_table(console, ("", *names, *settings), rows)


def _print_thresholds(console: Console, bench: Bench, best: Result) -> None:
    if best.other_thresholds:
        say(console, "Other thresholds, with the marked settings", heading=True)
        affected = [m.name for m in OF_DECISIONS] if bench.threshold == TO_ACT else OF_PUBLISHING
        names = [name for name in affected if best.counts[name][1]]
        rows = (
            ("", *(percent(share_of(counts, name)) for name in names), str(threshold))
            for threshold, counts in best.other_thresholds
        )
        say_table(console, ("", *names, "min_confidence"), rows)


def _front(aim: Aim, results: list[Result]) -> Iterator[Result]:
    """By rising compute, each trial that does better than all cheaper ones.

    Where the goal is compute itself, better means nearer the limits, or else more accurate.
    """
    least = (np.inf, np.inf)
    for result in sorted(results, key=lambda result: (_spent(result), result.loss)):
        badness = (result.loss, 0.0)
        if aim.goal in SPENDING:
            badness = (max(result.loss, OVER_A_LIMIT), -share_of(result.counts, aim.quality))
        if badness < least:
            least = badness
            yield result


def _figures(histories: Sequence[History]) -> Figures:
    metrics = metrics_of(histories[0].config)
    return {name: metric.estimate(*histories) for name, metric in metrics.items()}


def _spent(result: Result) -> list[float]:
    return [share_of(result.counts, name) for name in SPENDING]


def _verdict(aim: Aim, figures: Figures) -> tuple[bool, str]:
    """A limit fails if its whole interval is on the wrong side."""
    missed, failed = [], []
    for name in aim.limits:
        if (found := figures[name]) is None:
            failed += [name] * (name not in SPENDING)
        elif aim.excess(name, found.low) and aim.excess(name, found.high):
            failed.append(name)
        elif aim.excess(name, found.value):
            missed.append(name)
    if failed:
        return False, f"The limit on {listed(failed)} does not hold on what was held out, with:"
    if missed:
        return True, f"The limit on {listed(missed)} is missed, by no more than chance, with:"
    return True, "The aim holds on what was held out, with:"


def _shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
