"""What each detector is worth by label and size, and the usual audit of the objects' question."""

import json
from collections.abc import Iterator
from dataclasses import asdict

from rich.console import Console

from mpdf_ros.analysis import audit as auditing
from mpdf_ros.analysis.audit_text import headline, print_audit
from mpdf_ros.analysis.metrics import decides
from mpdf_ros.analysis.objects.simple_fusion import SIMPLE_FUSION
from mpdf_ros.analysis.objects.survey import Survey, survey
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.text import counted, percent, say, say_table
from mpdf_ros.replay.object_scores import SIZES, Score
from mpdf_ros.replay.summary import OURS

HEADINGS = ("", "Label", "Size", "Objects", "AP", "Precision", "Recall", "ECE")


def audit_objects(console: Console, playback: Playback, as_json: bool) -> None:
    found = survey(playback)
    cases, rows = auditing.audit(found.sample), list(scores(found))
    zone = auditing.audit(found.frames) if decides(playback.config) else None
    if as_json:
        keys = ("source", "label", "size")
        detectors = [dict(zip(keys, row, strict=False)) | asdict(row[3]) for row in rows]
        figures = {"version": auditing.VERSION, **asdict(cases), "detectors": detectors}
        print(json.dumps(figures | {"zone": zone and asdict(zone)}, indent=2))
        return
    say(console, headline(zone or cases))
    if rows:
        say(console, f"Each detector on {counted(found.tally.frames, 'labelled frame')}", True)
        say_table(console, HEADINGS, ([*row[:3], *_figures(row[3])] for row in rows))
        say(
            console,
            "Precision and recall are of detections at 50% or more. Small is under 32 pixels "
            "high and large over 96; with no image, beyond 31 m and within 10 m.",
        )
    if zone:
        say(console, "The zone, frame by frame", heading=True)
        print_audit(console, found.frames, zone, "")
    say(console, "A sample of the objects as questions, with misses as answers", heading=True)
    print_audit(console, found.sample, cases, "")


def scores(found: Survey) -> Iterator[tuple[str, str, str, Score]]:
    """By source, label and size, wherever the source detected anything."""
    for source in (*sorted(found.tally.sources, key=SIMPLE_FUSION.__eq__), None):
        for label, name in enumerate(found.sample.config.labels[:-1]):
            for size, word in ((None, "all"), *enumerate(SIZES)):
                score = found.tally.score(source, label, size)
                if score.detections:
                    yield source or OURS, name, word, score
                elif size is None:
                    break


def _figures(score: Score) -> list[str]:
    shares = score.average_precision, score.precision, score.recall, score.calibration_error
    return [f"{score.objects:,}", *map(percent, shares)]
