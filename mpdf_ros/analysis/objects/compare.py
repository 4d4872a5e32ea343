"""`mpdf compare` on objects: two configs, each detector alone, and a simple fusion."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from mpdf_ros.analysis.compare import Choice, Comparison, Difference
from mpdf_ros.analysis.metrics import decides
from mpdf_ros.analysis.objects.simple_fusion import SIMPLE_FUSION
from mpdf_ros.analysis.objects.survey import Survey, survey
from mpdf_ros.analysis.odometer import Odometer
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.text import Table, counted, percent
from mpdf_ros.errors import InputError
from mpdf_ros.objects import FrameDecision
from mpdf_ros.replay.summary import OURS

MOST_LABELS = 6

Published = dict[tuple[int, int], Choice]
"""What each frame's objects add up to, by the time into the run and the stamp."""


@dataclass(frozen=True)
class _Run:
    found: Survey
    published: Published


def rank_alone(playback: Playback) -> Table:
    found = survey(playback)
    if not found.tally.frames:
        raise InputError("to compare detectors it needs labels: set outcomes.topic or give --truth")
    return ranking({OURS: found})


def compare_objects(old: Playback, new: Playback) -> tuple[Comparison, Table]:
    """With no zone, two frames differ where they publish other numbers of some label."""
    before, after = _run(old), _run(new)
    differences = None
    if not decides(old.config):
        nothing = Choice("decided", "nothing", None)
        sides = (
            (when, before.published.get(when, nothing), after.published.get(when, nothing))
            for when in sorted(before.published.keys() | after.published.keys())
        )
        differences = [Difference(at[1], at[0], a, b, None) for at, a, b in sides if a != b]
    comparison = Comparison(before.found.frames, after.found.frames, differences)
    return comparison, ranking({f"{OURS}, old": before.found, f"{OURS}, new": after.found})


def ranking(runs: Mapping[str, Survey]) -> Table:
    """The detectors are those of the first run. It has no rows where no frame has labels."""
    first = next(iter(runs.values()))
    tally, names = first.tally, first.sample.config.labels[:-1]
    labels = tally.commonest(len(names), MOST_LABELS)
    entries = [
        (name if name == SIMPLE_FUSION else f"{name} alone", tally, name)
        for name in sorted(tally.sources, key=SIMPLE_FUSION.__eq__)
    ]
    rows = [
        (
            title,
            *(percent(scores.score(source, label).average_precision) for label in labels),
            percent(scores.score(source).calibration_error),
        )
        for title, scores, source in (*entries, *((n, r.tally, None) for n, r in runs.items()))
    ]
    return Table(
        "Beside each detector",
        ("", *(f"AP {names[label]}" for label in labels), "ECE"),
        rows * bool(tally.frames),
        f"Average precision and calibration error on {counted(tally.frames, 'labelled frame')}. "
        "A detector is scored on those in which it spoke.",
    )


def _run(playback: Playback) -> _Run:
    assert playback.config.objects
    least, odometer, published = playback.config.objects.min_confidence, Odometer(), Published()

    def note(frame: object) -> None:
        if isinstance(frame, FrameDecision):
            odometer.advance(frame.stamp_ns)
            kept = (o.label for o in frame.objects + frame.off_image if o.confidence >= least)
            if words := ", ".join(f"{n} {label}" for label, n in sorted(Counter(kept).items())):
                published[odometer.elapsed_ns, frame.stamp_ns] = Choice("decided", words, None)

    return _Run(survey(playback, playback.events(), note), published)
