"""A refinement that comes after its frame was decided corrects the tracks, and so later frames."""

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.kernels.boxes import SCORE
from mpdf_ros.objects.frame import Frame
from mpdf_ros.objects.fusion import AskedAbout, Fusion, Scenery
from mpdf_ros.objects.matching import Matched, match
from mpdf_ros.objects.scoring import AFTER_A_MISS
from mpdf_ros.objects.sightings import Sightings, first_shown
from mpdf_ros.objects.tracks import LONGEST_GAP_S, Tracks

MOST_AWAITED = 64


def await_late(fusion: Fusion, frame: Frame) -> None:
    """Keep the objects of a frame that went out with a request unanswered."""
    asked_about = fusion.scenery.asked_about
    ids = np.array(frame.ids, np.int64)
    asked_about.append(AskedAbout(frame.stamp_ns, frame.stamps, ids, frame.views))
    del asked_about[:-MOST_AWAITED]


def take_late(fusion: Fusion, channel: int, answer: Sightings) -> None:
    """Its detections and its misses go to the ids of that frame."""
    scenery, source = fusion.scenery, channel - fusion.count

    def apart_ns(frame: AskedAbout) -> int:
        return abs(frame.stamps[source] - answer.stamp_ns)

    frame = min(reversed(scenery.asked_about), key=apart_ns, default=None)
    if frame is None or apart_ns(frame) > fusion.tolerance_ns:
        return
    if not fusion.agents.refinements.awaits(source, answer.stamp_ns):  # unpaid, or a repeat
        return
    if (seen := fusion.brought_forward(channel, answer, frame.stamp_ns)) is None:
        return
    ids, views = frame.ids, frame.views
    tables, firsts = match([(0, seen.views)], Matched.unseen(views, 1))
    scores = tables[0, : len(ids), 0, SCORE]
    covered = fusion.detector(channel).sight.covers(seen, views, fusion.shapes.heights_m)
    heard = covered | (scores > 0)
    chances = np.where(scores > 0, scores, AFTER_A_MISS)
    scenery.tracks = scenery.tracks.told(frame.stamp_ns, ids[heard], chances[heard])
    if scenery.tracks.stamp_ns - frame.stamp_ns <= LONGEST_GAP_S * 1e9:
        rows = first_shown(firsts)[len(ids) :]
        _add(scenery, frame.stamp_ns, fusion.follow(rows, frame.stamp_ns, scenery.tracks.stamp_ns))


def _add(scenery: Scenery, stamp_ns: int, rows: Floats) -> None:
    """What it alone saw then. A later frame or another answer may have found that since."""
    tracks, scores = scenery.tracks, rows[:, SCORE]
    recalled = tracks.recall(rows, scores, np.zeros(0, np.int64))
    known = recalled >= 0
    tracks = tracks.told(stamp_ns, tracks.ids[recalled[known]], scores[known])
    rows = rows[~known]
    ids = scenery.next_id + np.arange(len(rows))
    scenery.next_id += len(rows)
    scenery.tracks = tracks.joined(Tracks.new(tracks.stamp_ns, rows, ids))
