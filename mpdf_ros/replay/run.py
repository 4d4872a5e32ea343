"""`mpdf replay`: a recording through the arbiter, into a decision log and a summary."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from mpdf_ros.config import Config
from mpdf_ros.core.driving import Driven, Happening, drive
from mpdf_ros.core.effects import Decision, Notice
from mpdf_ros.core.events import Event
from mpdf_ros.core.guard import SILENCE
from mpdf_ros.replay import console
from mpdf_ros.replay.ahead import ahead
from mpdf_ros.replay.grading import drive_and_grade
from mpdf_ros.replay.summary import Summary
from mpdf_ros.storage.log import decision_log

Run = tuple[Driven, Iterable[tuple[int, Event]]]

RUN_OUT_NS = 3_000_000_000


def play(
    runs: Iterable[Run], live: bool, warn: Callable[[str], None], learning: bool = True
) -> Iterator[Happening]:
    """All that happens in these runs, with a warning for each notice. `live` is as for `drive`."""
    driver = drive if learning else drive_and_grade
    happenings = with_warnings(chain.from_iterable(driver(*run, live) for run in runs), warn)
    return happenings if live else without_run_out(happenings)


def with_warnings(
    happenings: Iterable[Happening], warn: Callable[[str], None]
) -> Iterator[Happening]:
    for happening in happenings:
        if isinstance(happening, Notice):
            warn(happening.text)
        yield happening


def without_run_out(happenings: Iterable[Happening]) -> Iterator[Happening]:
    """Leave out a short silence at the very end: a bag's last outcomes trail its last opinions."""
    silent: list[Decision] = []
    since_ns = None
    for happening in happenings:
        if not isinstance(happening, Decision):
            yield happening
            continue
        silent.append(happening)
        if happening.reason != SILENCE:
            since_ns = happening.decided_ns
        elif since_ns is not None and happening.decided_ns - since_ns < RUN_OUT_NS:
            continue
        yield from silent
        silent.clear()


def _summary_for(config: Config) -> Summary:
    if not config.objects:
        return Summary(config)
    from mpdf_ros.replay.object_summary import ObjectSummary  # it brings scipy

    return ObjectSummary(config)


def replay(
    arbiter: Driven,
    stream: Iterable[tuple[int, Event]],
    out: Path,
    live: bool = False,
    watchers: Sequence[Callable[[Happening], None]] = (),
    later: Sequence[Run] = (),
    learning: bool = True,
) -> Summary:
    """Write every decision to `out`, and warn of each notice.

    `later` has the runs that follow, such as a journal's after the node was restarted.
    """
    summary = _summary_for(arbiter.config)
    with decision_log(out, arbiter.config, arbiter.agents.policy) as log:
        for happening in ahead(play([(arbiter, stream), *later], live, console.warn, learning)):
            if isinstance(happening, Decision):
                log(happening)
            summary.add(happening)
            for watch in watchers:
                watch(happening)
    return summary
