"""What an arbiter of objects decides, and what it keeps of each frame."""

from collections.abc import Mapping
from dataclasses import dataclass

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.effects import Decision, Status
from mpdf_ros.core.record import Finding, Record
from mpdf_ros.objects.sightings import Sightings


@dataclass(frozen=True)
class FusedObject:
    label: str
    confidence: float
    """The calibrated probability that an object with this label is there."""
    box: tuple[float, ...] | None
    """`x1, y1, x2, y2` in the image, or on the ground if there is no camera at all."""
    pose: tuple[float, ...] | None
    """Its centre, its size and a quaternion `x, y, z, w`, if a source had a 3D box."""
    id: int
    """The same from frame to frame, and after a short occlusion."""
    status: Status
    """`abstained` when the vote is less sure, either way, than `abstention` asks."""
    seen_by: tuple[str, ...]
    missed_by: tuple[str, ...]
    """The sources that should have seen it, and did not."""
    image_frame: str = ""
    """The camera that `box` is in, if that is not the first."""
    velocity: tuple[float, ...] | None = None
    """As a source gave it, along the axes of the poses' frame."""
    shape: str = "box"
    outline: tuple[float, ...] = ()
    heading: str = "axis"
    """These three are those of its best 3D detection's `Detail`."""


@dataclass(frozen=True)
class FrameDecision(Decision):
    """The zone's decision, with the objects behind it, most probable first."""

    objects: tuple[FusedObject, ...] = ()
    off_image: tuple[FusedObject, ...] = ()
    """The objects that have a pose and no box."""
    image_frame: str = ""
    pose_frame: str = ""
    has_poses: bool = True
    """Whether any source that was heard gives 3D boxes."""


@dataclass(frozen=True, eq=False)
class FrameRecord(Finding):
    """All that happened to one frame."""

    decision: FrameDecision
    sightings: Mapping[str, Floats]
    """The rows of each source that spoke, by its name in `seen_by`."""
    ids: tuple[int, ...]
    fused: Floats
    """The rows of the objects with these ids."""
    in_zone: tuple[int, ...]
    """The ids of those that touch the zone, whatever their label."""
    channels: tuple[str, ...]
    opinions: Floats
    """(objects, channels, 3) Its score or 0, its label, and the probability made of it or NaN."""
    records: Mapping[int, Record]
    """By `id`, for the objects that the vote learns from."""


@dataclass(frozen=True, eq=False)
class GradedFrame(Finding):
    """A frame that has met its labels."""

    record: FrameRecord
    truth: Sightings
    known: Flags
    """The labels that the truth can report."""
    graded: tuple[Graded, ...]
    truths: Mapping[int, int]
    """By `id`, the label of each object that it grades. One past the last label is nothing."""
