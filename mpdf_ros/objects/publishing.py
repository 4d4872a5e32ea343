"""From a settled frame to the plain values of its decision."""

from dataclasses import replace
from itertools import compress
from operator import attrgetter

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.core.effects import Decision, Status
from mpdf_ros.core.events import Detail
from mpdf_ros.core.subject import Subject
from mpdf_ros.kernels.boxes import BOX, BOXED, IMAGE, NUMBER, POSED, SCORE, SOLID
from mpdf_ros.objects.frame import Frame, frame_of, leading
from mpdf_ros.objects.fusion import Fusion
from mpdf_ros.objects.geometry import footprints
from mpdf_ros.objects.results import FrameDecision, FusedObject

_UNHELD = Subject("", [], 0)
"""No veto or operator holds an object: they hold the zone."""


def frame_decision(zone: Decision, settled: Deliberation, fusion: Fusion) -> FrameDecision:
    frame, scenery = frame_of(settled), fusion.scenery
    known = frame.tracks.ids.tolist()
    for row in frame.recalled.tolist():
        frame.ids.append(scenery.next_id if row < 0 else known[row])
        scenery.next_id += row < 0
    objects = _objects(frame, fusion, settled.votes, _statuses(settled, fusion, zone.decided_ns))
    objects.sort(key=attrgetter("confidence"), reverse=True)
    fields = dict(vars(zone))
    fields["heard"] = tuple([fusion.names[c] for c in frame.seen if c < fusion.count])
    return FrameDecision(
        **fields,
        objects=tuple([found for found in objects if found.box]),
        off_image=tuple([found for found in objects if not found.box]),
        image_frame=fusion.rig.images[0].frame,
        pose_frame=fusion.rig.frame,
        has_poses=frame.has_poses,
    )


def object_decision(whole: Decision, settled: Deliberation, place: int, fusion: Fusion) -> Decision:
    """The decision on one object's own question."""
    case, vote, names = settled.cases[place], settled.votes[place], fusion.names[: fusion.count]
    verdict = fusion.guard.judge(
        _UNHELD, case, vote, fusion.agents.model.verified, whole.decided_ns
    )
    return Decision(
        whole.stamp_ns,
        whole.decided_ns,
        whole.valid_until_ns,
        **verdict._asdict(),
        probabilities=tuple(vote.tolist()),
        heard=tuple(compress(names, case.heard.reshape(2, -1).max(0).tolist())),
        refined=whole.refined,
        conceded=tuple(names[source] for source in settled.conceded.get(place, ())),
        rounds=whole.rounds,
        subject=str(frame_of(settled).ids[place]),
    )


def _places(frame: Frame, fusion: Fusion) -> Floats:
    """With no camera at all, a box is the footprint on the ground."""
    if fusion.rig.has_image:
        return frame.places
    places, ground = frame.places.copy(), footprints(frame.places[:, SOLID])
    places[:, BOX], places[:, BOXED] = np.hstack((ground.min(1), ground.max(1))), 1
    return places


def _statuses(settled: Deliberation, fusion: Fusion, now_ns: int) -> list[Status]:
    abstention, verified = fusion.guard.config.abstention, fusion.agents.model.verified
    if abstention.max_error is None and not abstention.min_confidence:
        return ["decided"] * len(settled.votes)
    return [
        fusion.guard.judge(_UNHELD, settled.cases[place], vote, verified, now_ns).status
        for place, vote in enumerate(settled.votes)
    ]


def _objects(
    frame: Frame, fusion: Fusion, votes: Floats, statuses: list[Status]
) -> list[FusedObject]:
    saw, heard, names = frame.evidence.saw, frame.heard.copy(), fusion.names
    heard[:, fusion.track_channel] = False
    labels, confidences = leading(votes)
    columns = _places(frame, fusion), labels, confidences, heard & saw, heard > saw
    rows = zip(frame.ids, statuses, *(column.tolist() for column in columns), strict=True)
    images = ["", *(image.frame for image in fusion.rig.images[1:])]
    objects = [
        FusedObject(
            fusion.labels[label],
            confidence,
            tuple(row[BOX]) if row[BOXED] else None,
            tuple(row[SOLID]) if row[POSED] else None,
            number,
            status,
            tuple(compress(names, seen_by)),
            tuple(compress(names, missed_by)),
            images[int(row[IMAGE])],
        )
        for number, status, row, label, confidence, seen_by, missed_by in rows
    ]
    if any(seen.details for seen in frame.seen.values()):
        objects = [_detailed(*pair, frame) for pair in zip(objects, frame.table, strict=True)]
    return list(compress(objects, frame.asked.tolist()))


def _detailed(found: FusedObject, table: Floats, frame: Frame) -> FusedObject:
    """With the shape of its best 3D detection, and the velocity of the best that has one."""
    rows = [(table[c].tolist(), seen) for c, seen in frame.seen.items() if table[c, POSED]]
    rows.sort(key=lambda entry: -entry[0][SCORE])
    details = [seen.details[int(row[NUMBER])] if seen.details else Detail() for row, seen in rows]
    if not details:
        return found
    velocity = next((detail.velocity for detail in details if detail.velocity), None)
    _, shape, outline, heading = details[0]
    # An outline is drawn around its own source's centre.
    pose = tuple(rows[0][0][SOLID]) if outline else found.pose
    return replace(
        found, pose=pose, velocity=velocity, shape=shape, outline=outline, heading=heading
    )
