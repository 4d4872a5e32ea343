"""A simulated street, seen by two cameras' detectors and a lidar's, as events or as a bag."""

import json
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from mpdf_ros.config import Config
from mpdf_ros.config.loader import validate
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Notice
from mpdf_ros.core.events import CameraModel, Detections, StaticTransform
from mpdf_ros.objects import FrameDecision, GradedFrame, make_arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.replay.object_scores import Tally

MS = 1_000_000
START = 1_600_000_000_000 * MS
LABELS = ("car", "person")
CAR, PERSON = 0, 1
SIZES = {CAR: (4.0, 1.8, 1.5), PERSON: (0.5, 0.5, 1.8)}
FOCAL, HEIGHT_M = 500.0, 1.2
CAMERA = CameraModel("optical", 960, 480, (FOCAL, 0, 480, 0, 0, FOCAL, 240, 0, 0, 0, 1, 0))
MOUNTS = (
    StaticTransform("base", "optical", (0.0, 0.0, HEIGHT_M), (-0.5, 0.5, -0.5, 0.5)),
    StaticTransform("base", "lidar", (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)),
)
SETTINGS = {
    "labels": LABELS,
    "objects.camera_info": "/camera_info",
    "sources.small.topic": "/small",
    "sources.large.topic": "/large",
    "sources.lidar.topic": "/lidar",
    "outcomes.topic": "/truth",
    "deliberation.policy": "cascade",
}


def configure(changes=None):
    """`None` removes a key."""
    settings = {k: v for k, v in {**SETTINGS, **(changes or {})}.items() if v is not None}
    return validate(Config, settings, "test")


@dataclass(frozen=True)
class Thing:
    label: int
    x: float
    y: float
    score: float = 0.9

    @property
    def solid(self):
        size = SIZES[self.label]
        return (self.x, self.y, size[2] / 2, *size, 0.0, 0.0, 0.0, 1.0)

    @property
    def box(self):
        length, width, height = SIZES[self.label]
        depths = self.x - length / 2, self.x + length / 2
        u = [480 - FOCAL * (self.y + side * width / 2) / d for d in depths for side in (-1, 1)]
        v = [240 + FOCAL * (HEIGHT_M - z) / d for d in depths for z in (0, height)]
        return min(u), min(v), max(u), max(v)


def detections(name, frame, things, solid=None):
    """`name` is a source's, or a whole key."""
    key = name if name == "outcomes" else f"sources.{name}"
    columns = (
        START + frame * 100 * MS,
        tuple(t.label for t in things),
        tuple(t.score for t in things),
    )
    if name == "lidar" if solid is None else solid:
        return Detections(key, *columns, None, tuple(t.solid for t in things), "lidar")
    return Detections(key, *columns, tuple(t.box for t in things), None, "optical")


def timed(events, rig=(*MOUNTS, CAMERA)):
    """Each with its time of receipt, after the rig. Labels come half a second late."""
    stream = [(e.stamp_ns + (500 if e.key == "outcomes" else 20) * MS, e) for e in events]
    return [(START, event) for event in rig] + sorted(stream, key=lambda entry: entry[0])


def street(frames, seed=0):
    """The small detector is overconfident and misses far things. The lidar sees ghost people."""
    rng, events, things = np.random.default_rng(seed), [], []

    def anything(label, score=1.0):
        x = rng.uniform(9, 40)
        return Thing(label, x, x * rng.uniform(-0.55, 0.55), score)

    def seen(chance, noise, scores):
        kept = [t for t in things if rng.random() < chance(t)]
        shifts = rng.normal(0, noise, len(kept))
        return [
            replace(t, y=t.y + shift * SIZES[t.label][1], score=rng.uniform(*scores))
            for t, shift in zip(kept, shifts.tolist(), strict=True)
        ]

    for frame in range(frames):
        things = [replace(t, x=t.x - 0.05) for t in things if rng.random() > 0.08]
        while len(things) < 4:
            things.append(anything(int(rng.integers(2))))
        small = seen(lambda t: 0.9 if t.x < 25 else 0.4, 0.1, (0.7, 1))
        small += [anything(CAR, rng.uniform(0.7, 1))] * (rng.random() < 0.5)
        large = seen(lambda t: 0.85, 0.03, (0.5, 1))
        large += [anything(PERSON, rng.uniform(0.3, 0.8))] * (rng.random() < 0.3)
        lidar = seen(lambda t: 0.85, 0.05, (0.6, 1))
        lidar += [anything(PERSON, rng.uniform(0.6, 1))] * (rng.random() < 0.7)
        said = {"small": small, "large": large, "lidar": lidar, "outcomes": things}
        events += [detections(name, frame, found) for name, found in said.items()]
    return events


def knocked(axis, degrees):
    turn = Rotation.from_euler(axis, degrees, degrees=True)
    return replace(MOUNTS[1], rotation=tuple(turn.as_quat().tolist()))


class Run:
    def __init__(self, stream, changes=None, arbiter=None):
        config = configure(changes)
        self.arbiter = arbiter or make_arbiter(config, load_policy(config.policy))
        self.happened = list(drive(self.arbiter, stream))
        self.decisions = [h for h in self.happened if isinstance(h, FrameDecision)]
        self.frames = [decision for decision in self.decisions if decision.heard]
        self.notices = [h.text for h in self.happened if isinstance(h, Notice)]
        at_ns = self.frames[-1].decided_ns if self.frames else None
        self.status = {source.name: source for source in self.arbiter.status(at_ns)}

    def tally(self, start=0):
        tally = Tally()
        for graded in [h for h in self.happened if isinstance(h, GradedFrame)][start:]:
            tally.add(graded)
        return tally


def message(event, labels=LABELS):
    """The type and the fields of the message that carries an event."""
    if isinstance(event, CameraModel):
        sizes = {"width": event.width, "height": event.height}
        fields = {"header": {"frame_id": event.frame}, "p": tuple(map(float, event.projection))}
        return "sensor_msgs/msg/CameraInfo", fields | sizes
    header = {"stamp": event.stamp_ns, "frame_id": event.frame}
    boxes = [_flat(box) for box in event.boxes or ()] + [_solid(s) for s in event.solids or ()]
    found = [
        {"results": [{"hypothesis": {"class_id": labels[label], "score": score}}], "bbox": bbox}
        for label, score, bbox in zip(event.labels, event.scores, boxes, strict=True)
    ]
    kind = f"vision_msgs/msg/Detection{2 if event.solids is None else 3}DArray"
    return kind, {"header": header, "detections": found}


def tf_message(mounts):
    transforms = [
        {
            "header": {"frame_id": mount.parent},
            "child_frame_id": mount.child,
            "transform": {"translation": _xyz(mount.translation), "rotation": _xyz(mount.rotation)},
        }
        for mount in mounts
    ]
    return "tf2_msgs/msg/TFMessage", {"transforms": transforms}


def topic_of(event):
    return "/truth" if event.key == "outcomes" else "/" + event.key.split(".")[1]


def record(folder, events, changes=None, mounts=MOUNTS):
    """Write a bag and its config. Returns the arguments that give both to a command."""
    with write_bag(folder / "bag") as bag:
        for topic, (kind, fields) in [("/camera_info", message(CAMERA))] + (
            [("/tf_static", tf_message(mounts))] if mounts else []
        ):
            bag.write(topic, kind, START, fields)
        for now_ns, event in timed(events, ()):
            kind, fields = message(event)
            bag.write(topic_of(event), kind, now_ns, fields)
    settings = {**SETTINGS, **(changes or {})}
    (folder / "config.yaml").write_text(json.dumps({"/**": {"ros__parameters": settings}}))
    return [str(folder / "bag"), "--config", str(folder / "config.yaml")]


def _xyz(numbers):
    return dict(zip("xyzw", numbers, strict=False))


def _flat(box):
    x1, y1, x2, y2 = box
    centre = {"position": _xyz(((x1 + x2) / 2, (y1 + y2) / 2))}
    return {"center": centre, "size_x": x2 - x1, "size_y": y2 - y1}


def _solid(solid):
    centre = {"position": _xyz(solid[:3]), "orientation": _xyz(solid[6:])}
    return {"center": centre, "size": _xyz(solid[3:6])}
