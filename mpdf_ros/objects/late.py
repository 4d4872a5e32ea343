"""A refinement that comes after its frame was decided corrects the tracks, and so later frames."""

import numpy as np

from mpdf_ros.kernels.boxes import SCORE
from mpdf_ros.objects.frame import Frame
from mpdf_ros.objects.fusion import Fusion
from mpdf_ros.objects.matching import Matched, match
from mpdf_ros.objects.scoring import AFTER_A_MISS
from mpdf_ros.objects.sightings import Sightings, first_shown
from mpdf_ros.objects.tracks import LONGEST_GAP_S, Tracks

MOST_AWAITED = 64


def await_late(fusion: Fusion, frame: Frame) -> None:
    """Keep the objects of a frame that went out with a request unanswered."""
    asked_about = fusion.scenery.asked_about
    asked_about[frame.stamp_ns] = np.array(frame.ids, np.int64), frame.views
    if len(asked_about) > MOST_AWAITED:
        del asked_about[next(iter(asked_about))]


def take_late(fusion: Fusion, channel: int, seen: Sightings) -> None:
    """Its detections and its misses go to the ids of that frame. What it alone saw is new."""
    scenery = fusion.scenery
    stamps = (s for s in scenery.asked_about if abs(s - seen.stamp_ns) <= fusion.tolerance_ns)
    if (stamp_ns := next(stamps, None)) is None:
        return
    ids, views = scenery.asked_about[stamp_ns]
    tables, firsts = match([(0, seen.views)], Matched.unseen(views, 1))
    scores = tables[0, : len(ids), 0, SCORE]
    covered = fusion.detector(channel).sight.covers(seen, views, fusion.shapes.heights_m)
    heard = covered | (scores > 0)
    tracks = scenery.tracks.told(ids[heard], np.where(scores > 0, scores, AFTER_A_MISS)[heard])
    if tracks.stamp_ns - stamp_ns <= LONGEST_GAP_S * 1e9:
        rows = fusion.follow(first_shown(firsts)[len(ids) :], stamp_ns, tracks.stamp_ns)
        new_ids = scenery.next_id + np.arange(len(rows))
        scenery.next_id += len(rows)
        tracks = tracks.joined(Tracks.new(tracks.stamp_ns, rows, new_ids))
    scenery.tracks = tracks
