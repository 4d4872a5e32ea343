"""From a settled frame to the plain values of its decision."""

from functools import lru_cache
from itertools import compress
from operator import attrgetter

import numpy as np

from mpdf_ros.config.objects import MEMORY
from mpdf_ros.core.effects import Decision, Status
from mpdf_ros.objects.frame import Frame
from mpdf_ros.objects.geometry import footprints
from mpdf_ros.objects.panel import Panel
from mpdf_ros.objects.results import FrameDecision, FusedObject
from mpdf_ros.objects.sightings import BOX, BOXED, POSED, SOLID

Names = tuple[str, ...]


def frame_decision(zone: Decision, frame: Frame, panel: Panel) -> tuple[FrameDecision, list[int]]:
    """Also gives the id of each of the frame's objects."""
    ids = _name(frame, panel)
    objects = _fused(frame, panel, ids, zone.decided_ns)
    objects.sort(key=attrgetter("confidence"), reverse=True)
    fields, names = dict(vars(zone)), panel.names[: panel.count]
    fields["heard"] = tuple([names[channel] for channel in frame.seen if channel < panel.count])
    if frame.heard.tobytes() != frame.voting.tobytes():
        fields["conceded"] = tuple(compress(names, (frame.heard != frame.voting).any(0)))
    decision = FrameDecision(
        **fields,
        objects=tuple([found for found in objects if found.box]),
        off_image=tuple([found for found in objects if not found.box]),
        image_frame=panel.rig.image_frame,
        pose_frame=panel.rig.frame,
    )
    return decision, ids


def _name(frame: Frame, panel: Panel) -> list[int]:
    known, ids = frame.memory.ids.tolist(), []
    for row in frame.recalled.tolist():
        ids.append(panel.next_id if row < 0 else known[row])
        panel.next_id += row < 0
    return ids


def _fused(frame: Frame, panel: Panel, ids: list[int], now_ns: int) -> list[FusedObject]:
    places = frame.places
    if not panel.rig.has_image:
        ground = footprints(places[:, SOLID])
        places = places.copy()
        places[:, BOX], places[:, BOXED] = np.hstack((ground.min(1), ground.max(1))), 1
    abstention = panel.guard.config.abstention
    may_abstain = abstention.max_error is not None or abstention.min_confidence
    columns = places, frame.labels, frame.confidences, frame.heard, frame.evidence.saw
    rows = zip(range(len(ids)), *[column.tolist() for column in columns], strict=True)
    return [
        FusedObject(
            panel.labels[label],
            confidence,
            tuple(row[BOX]) if row[BOXED] else None,
            tuple(row[SOLID]) if row[POSED] else None,
            ids[place],
            _status(frame, panel, place, now_ns) if may_abstain else "decided",
            *_witnesses(panel.names, bytes(heard), bytes(saw)),
        )
        for place, row, label, confidence, heard, saw in compress(rows, frame.asked.tolist())
    ]


@lru_cache(maxsize=1024)
def _witnesses(names: Names, heard: bytes, saw: bytes) -> tuple[Names, Names]:
    """Who saw it, and who missed it."""
    spoke = {name: saw[c] for c, name in enumerate(names) if heard[c] and name != MEMORY}
    return tuple(n for n in spoke if spoke[n]), tuple(n for n in spoke if not spoke[n])


def _status(frame: Frame, panel: Panel, place: int, now_ns: int) -> Status:
    verified = panel.council.beliefs.verified
    return panel.guard.judge(frame.case(place), frame.votes[place], verified, now_ns).status
