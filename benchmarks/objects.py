"""Fused objects on the KITTI recording, beside each detector, NMS and ensemble-boxes.

python -m benchmarks.objects [accuracy] [teach] [refine] [faults] [speed] [live]
"""

import csv
import gc
import sys
import time
import warnings
from dataclasses import dataclass, replace
from functools import cache, cached_property
from types import SimpleNamespace

import numpy as np
from ensemble_boxes import nms, weighted_boxes_fusion
from scipy.spatial.transform import Rotation

from benchmarks.targets import run_parts
from mpdf_ros.config import load_config
from mpdf_ros.core.arrays import copy_into
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Notice
from mpdf_ros.core.events import CameraModel, Detections, StaticTransform
from mpdf_ros.kernels import WHY_NOT
from mpdf_ros.kernels.boxes import BOX, LABEL, SCORE, WIDTH, overlaps
from mpdf_ros.objects import FrameDecision, make_arbiter
from mpdf_ros.objects.fusion import Fusion
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.calibration import calibration_error
from mpdf_ros.replay.events import bag_events
from mpdf_ros.replay.object_scores import average_precision, hits
from mpdf_ros.teaching.objects import teaching
from support.paths import recording

LIDAR, COSTLY = "sources.pointrcnn", "sources.rrc"
ON_CALL = {
    f"{COSTLY}.topic": "",
    f"{COSTLY}.refine.topic": "/rrc/detections",
    "deliberation.refine_budget": 0.5,
}
PEER_OVERLAP = 0.55
TAUGHT = 0.3, 1
"""The gates of the two halves."""


@dataclass(frozen=True)
class Result:
    found: dict
    """The rows of each frame's objects, by stamp."""
    ids: dict
    """Their ids, likewise."""
    refined: float
    """The share of frames."""
    states: dict
    """Of each source, at the end."""
    notices: dict
    """The stamp of the last frame before each, by its text."""


class Kitti:
    def __init__(self):
        self.folder = recording("kitti")
        self.config = load_config(self.folder / "config.yaml")
        self.labels = self.config.objects.labels
        self.stream = list(bag_events(self.folder / "bag", self.config))
        self.camera = next(e for _, e in self.stream if isinstance(e, CameraModel))
        self.mount = next(e for _, e in self.stream if isinstance(e, StaticTransform))
        self.frames = {}
        for _, event in self.stream:
            if isinstance(event, Detections):
                self.frames.setdefault(event.stamp_ns, {})[event.key] = event
        self.image = np.array([self.camera.width, self.camera.height] * 2)
        self._fusion = Fusion(self.config, load_policy("cascade"))
        self._fusion.rig.set_camera(self.camera)
        self._fusion.rig.set_transform(self.mount)
        self._truth = {stamp: self.place(f["outcomes"]) for stamp, f in self.frames.items()}
        stamps = list(self.frames)
        self.halves = stamps[: len(stamps) // 2], stamps[len(stamps) // 2 :]
        self.halfway_ns = self.halves[1][0]

    @cached_property
    def full(self):
        """With every detector and every label."""
        return self.run(self.stream)

    def place(self, event):
        return self._fusion.detectors[event.key].place(event)

    def without(self, key, from_ns=0):
        return [(t, e) for t, e in self.stream if getattr(e, "key", "") != key or t < from_ns]

    def arbiter(self, changes=None):
        config = load_config(self.folder / "config.yaml", changes)
        return make_arbiter(config, load_policy(config.policy))

    def half(self, number, labelled=()):
        """That half alone, with labels for only these frames."""
        own, labelled = set(self.halves[number]), set(labelled)
        frames = [
            (now_ns, event)
            for now_ns, event in self.stream
            if isinstance(event, Detections)
            and event.stamp_ns in (labelled if event.key == "outcomes" else own)
        ]
        return [(frames[0][0], self.camera), (frames[0][0], self.mount), *frames]

    def run(self, stream, changes=None, teacher=None):
        arbiter, found, ids, refined, notices = self.arbiter(changes), {}, {}, 0, {}
        if teacher:
            copy_into(arbiter.arrays(), teacher.arrays())
        for happening in drive(arbiter, stream):
            if isinstance(happening, FrameDecision) and happening.heard:
                frame = happening
                refined += bool(frame.refined)
                ids[frame.stamp_ns] = np.array([o.id for o in frame.objects], int)
                found[frame.stamp_ns] = as_rows(
                    [o.box for o in frame.objects],
                    [o.confidence for o in frame.objects],
                    [self.labels.index(o.label) for o in frame.objects],
                )
            elif isinstance(happening, Notice):
                notices[happening.text] = max(found, default=0)
        states = {f"sources.{s.name}": s.state for s in arbiter.status(frame.decided_ns)}
        return Result(found, ids, refined / len(found), states, notices)

    def score(self, found, stamps=None):
        """Average precision for each label, then the calibration error, in percent."""
        truths = {stamp: self._truth[stamp] for stamp in stamps or self.frames}
        rows = np.concatenate([found[stamp] for stamp in truths])
        right = np.concatenate([hits(found[s], truth) >= 0 for s, truth in truths.items()])
        true = np.concatenate([truth.rows[:, LABEL] for truth in truths.values()])
        figures = [
            average_precision(rows[own, SCORE], right[own], (true == label).sum())
            for label, own in enumerate(rows[:, LABEL] == np.c_[: len(self.labels)])
        ]
        return 100 * np.array([*figures, calibration_error(rows[:, SCORE], right)])

    def score_ids(self, run):
        """Of cars at a confidence and overlap of 0.5: found in percent, switches, and transfers."""
        last, owner, counts, taken = {}, {}, np.zeros(3), set()
        rows = csv.DictReader((self.folder / "truth.csv").read_text().splitlines())
        cars = [row for row in rows if row["label"] == "car"]
        for row in cars:
            stamp_ns, car = int(row["stamp_ns"]), row["track"]
            found, ids = run.found[stamp_ns], run.ids[stamp_ns]
            box = np.array([[float(row[corner]) for corner in ("x1", "y1", "x2", "y2")]])
            near = overlaps(box, found[:, BOX])[0]
            near *= (found[:, LABEL] == self.labels.index("car")) & (found[:, SCORE] >= 0.5)
            near *= np.array([(stamp_ns, number) not in taken for number in ids], bool)
            if near.max(initial=0) >= 0.5:
                number = ids[((near >= 0.5) * (near + (ids == last.get(car)))).argmax()]
                counts += (
                    100 / len(cars),
                    last.get(car, number) != number,
                    owner.get(number, car) != car,
                )
                last[car], owner[number] = number, car
                taken.add((stamp_ns, number))
        return counts

    def placed(self, stamp_ns):
        """The rows of each detector, with the lidar's projected into the image."""
        frame = self.frames[stamp_ns]
        return [self.place(frame[f"sources.{name}"]).rows for name in self.config.sources]

    def for_peer(self, rows):
        """The lists of boxes, scores and labels that ensemble-boxes takes."""
        boxes = [(r[:, BOX] / self.image).clip(0, 1).tolist() for r in rows]
        return boxes, *([r[:, column].tolist() for r in rows] for column in (SCORE, LABEL))

    def peer(self, fuse, rows):
        """`fuse` is one of ensemble-boxes', and `rows` those of each detector."""
        if fuse is nms:  # it cannot take a detector with no boxes
            rows = [np.concatenate(rows)]
            if not len(rows[0]):
                return rows[0]
        boxes, scores, labels = fuse(*self.for_peer(rows), iou_thr=PEER_OVERLAP)
        return as_rows(boxes * self.image, scores, labels)


def as_rows(boxes, scores, labels):
    rows = np.zeros((len(scores), WIDTH))
    rows[:, BOX], rows[:, SCORE], rows[:, LABEL] = np.reshape(boxes, (-1, 4)), scores, labels
    return rows


def told(figures):
    return "car {:.1f}, pedestrian {:.1f}, ECE {:.1f}".format(*figures)


def accuracy(kitti, targets):
    placed = {stamp: kitti.placed(stamp) for stamp in kitti.frames}
    for i, name in enumerate(kitti.config.sources):
        targets.note(f"{name} alone", told(kitti.score({s: r[i] for s, r in placed.items()})))
    for name, fuse in ("NMS", nms), ("ensemble-boxes", weighted_boxes_fusion):
        targets.note(name, told(kitti.score({s: kitti.peer(fuse, r) for s, r in placed.items()})))

    car, pedestrian, error = kitti.score(kitti.full.found)
    targets.at_least("AP, cars", car, 96.8)
    targets.at_least("AP, pedestrians", pedestrian, 85.9)
    targets.at_most("ECE", error, 1.2)
    unaided = kitti.run(kitti.without("outcomes"))
    car, pedestrian, error = kitti.score(unaided.found)
    targets.at_least("no outcomes: AP, cars", car, 95.7)
    targets.at_least("no outcomes: AP, pedestrians", pedestrian, 82.4)
    targets.at_most("no outcomes: ECE", error, 4)
    found, switches, transfers = kitti.score_ids(unaided)
    targets.at_least("no outcomes: cars found (%)", found, 92)
    targets.at_most("no outcomes: times that a car changes its id", switches, 100)
    targets.at_most("no outcomes: times that an id passes to another car", transfers, 90)
    labelled = set(list(kitti.frames)[::100])
    few = [
        (now_ns, event)
        for now_ns, event in kitti.stream
        if getattr(event, "key", "") != "outcomes" or event.stamp_ns in labelled
    ]
    targets.note("one frame in 100 labelled", told(kitti.score(kitti.run(few).found)))


def teach(kitti, targets):
    """From 50 evenly spaced frames of one half, in three ways, and run on the other half."""
    for number, name in enumerate(("first", "second")):
        stamps, other = kitti.halves[number], kitti.halves[1 - number]

        def scored(labelled=(), teacher=None, number=number, stamps=stamps):
            run = kitti.run(kitti.half(number, labelled), teacher=teacher)
            return kitti.score(run.found, stamps)

        untaught, streaming, taught = scored(), scored(stamps), []
        for start in 8, 24, 40:
            stream = kitti.half(1 - number, other[start :: len(other) // 50][:50])
            bag = SimpleNamespace(events=lambda _, stream=stream: stream)
            taught.append(scored(teacher=teaching.teach(kitti.config, [bag])[0]))
            targets.note(f"{name} half, taught from frame {start} on", told(taught[-1]))
        mean = np.mean(taught, 0)
        for way, figures in ("taught", mean), ("untaught", untaught), ("streaming", streaming):
            targets.note(f"{name} half, {way}", told(figures))
        share = (mean - untaught)[:2].sum() / (streaming - untaught)[:2].sum()
        targets.at_least(f"{name} half: share of streaming's gain", share, TAUGHT[number], aim=0.5)


def refine(kitti, targets):
    stream = [
        (t, replace(e, key=f"{COSTLY}.refine") if getattr(e, "key", "") == COSTLY else e)
        for t, e in kitti.stream
    ]
    run, always = kitti.run(stream, ON_CALL), kitti.full.found
    targets.at_most("rrc refines: frames (%)", 100 * run.refined, 50)
    targets.note("rrc refines", told(kitti.score(run.found)))
    losses = kitti.score(always) - kitti.score(run.found)
    for label, loss in zip(kitti.labels, losses, strict=False):
        targets.at_most(f"rrc refines: AP below always, {label}", loss, 1)
    for name, half in zip(("first", "second"), kitti.halves, strict=True):
        losses = kitti.score(always, half) - kitti.score(run.found, half)
        targets.note(f"the same, {name} half", "car {:.1f}, pedestrian {:.1f}".format(*losses))


def faults(kitti, targets):
    """Only the frames after the fault count."""
    after = kitti.halves[1]
    cameras = kitti.score(kitti.run(kitti.without(LIDAR)).found, after)
    targets.note("second half: the cameras alone", told(cameras))
    turn = Rotation.from_quat(kitti.mount.rotation) * Rotation.from_euler("z", 5, degrees=True)
    knock = kitti.halfway_ns, replace(kitti.mount, rotation=tuple(turn.as_quat()))
    for fault, stream in {
        "dead": kitti.without(LIDAR, kitti.halfway_ns),
        "misaligned": sorted([*kitti.stream, knock], key=lambda entry: entry[0]),
    }.items():
        run = kitti.run(stream)
        figures = kitti.score(run.found, after)
        targets.note(f"second half: lidar {fault}", told(figures))
        for label, loss in zip(kitti.labels, cameras - figures, strict=False):
            targets.at_most(f"lidar {fault}: AP below cameras, {label}", loss, 1)
        targets.at_least(f"lidar {fault}: diagnostics say so", run.states[LIDAR] == fault, 1)
        for text, stamp_ns in run.notices.items():
            if "in yaw" in text:
                targets.note("named after (s)", (stamp_ns - kitti.halfway_ns) / 1e9)


def speed(kitti, targets):
    """CPU time over the whole recording, with ensemble-boxes taking its turn after each frame.

    Both start from the frame's detections as plain numbers, in 2D and 3D, and end with fused boxes
    in pixels. So the peer's time includes our projection, and its own scaling.
    """
    arbiter, deciding, learning, theirs, fusing = kitti.arbiter(), 0.0, 0.0, 0.0, 0.0
    for now_ns, event in kitti.stream:
        started = time.thread_time()
        effects = arbiter.handle(event, now_ns)
        handled = time.thread_time()
        arbiter.reflect()
        learning += time.thread_time() - handled
        if getattr(event, "key", "") == "outcomes":
            learning += handled - started
        else:
            deciding += handled - started
        for decision in effects:
            if isinstance(decision, FrameDecision) and decision.heard:
                started = time.thread_time()
                given = kitti.for_peer(kitti.placed(decision.stamp_ns))
                prepared = time.thread_time()
                boxes = weighted_boxes_fusion(*given, iou_thr=PEER_OVERLAP)[0]
                fusing += time.thread_time() - prepared
                boxes *= kitti.image
                theirs += time.thread_time() - started
    targets.note("compiled", WHY_NOT or "yes")
    for name, seconds in {
        "ensemble-boxes": theirs,
        "of which its fusing call": fusing,
        "deciding": deciding,
        "deciding and learning": deciding + learning,
    }.items():
        targets.note(f"{name} (ms a frame)", 1e3 * seconds / len(kitti.frames))
    targets.at_most("deciding, over ensemble-boxes", deciding / theirs, 1.9, aim=1.2)


def live(kitti, targets):
    from benchmarks.objects_live import play_live  # it needs ROS

    play_live(kitti, targets)


@cache
def loaded():
    kitti = Kitti()
    gc.freeze()  # or each collection would walk the whole recording
    return kitti


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="ensemble_boxes")
    if "live" in (sys.argv[1:] or ["live"]):
        import rclpy  # noqa: F401  Its wheels restart Python once, so it comes before any measuring.
    parts = accuracy, teach, refine, faults, speed, live
    run_parts("Objects on KITTI", {p.__name__: lambda t, p=p: p(loaded(), t) for p in parts})
