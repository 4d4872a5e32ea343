"""Detections as questions of their own: where the sensors stand, what they see, and the zone."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from mpdf_ros.config.inputs import Coordinate, InputConfig, OneOrMore, Pair, check_polygon
from mpdf_ros.config.section import Fraction, Label, Milliseconds, Section

CLEAR, OCCUPIED = ZONE_LABELS = ("clear", "occupied")
NOTHING = "(nothing)"
"""The answer that there is no object."""
MEMORY = "(memory)"
"""The source that speaks for the last frame."""
MAX_OBJECT_LABELS = 250
MAX_DETECTORS = 16

Triple = Annotated[tuple[Coordinate, ...], Field(min_length=3, max_length=3)]


class ViewConfig(Section):
    """Where a detector can see, from the origin of its own frame. Elsewhere it has no opinion."""

    min_range_m: float = Field(0, ge=0)
    """The distance of the nearest object that it can detect."""
    max_range_m: Annotated[float, Field(gt=0)] | None = None
    """The distance of the furthest object that it can detect. Unset, there is no limit."""
    direction_deg: float = Field(0, ge=-360, le=360)
    """The middle of its sector, anticlockwise from straight ahead."""
    sector_deg: float = Field(360, gt=0, le=360)
    """The full width of its sector."""

    @model_validator(mode="after")
    def _ranges_agree(self) -> "ViewConfig":
        if self.max_range_m is not None and self.max_range_m <= self.min_range_m:
            raise ValueError("'max_range_m' must be above 'min_range_m'")
        return self


class SeeingConfig(InputConfig):
    """An input that may carry detections."""

    view: ViewConfig = ViewConfig()
    camera_info: str = ""
    """For objects: the `CameraInfo` topic of its boxes' image, if not `objects.camera_info`."""
    list_field: str = ""
    """For objects in a type of your own: the path to their list. `field`, `score_field` and the
    next four then start at each object."""
    box_field: OneOrMore[str] = ()
    """The path to its box in the image, or several that give x and y of two corners."""
    pose_field: OneOrMore[str] = ()
    """The path to its 3D box, pose or position, or several that give x, y, z and perhaps a yaw."""
    size_field: OneOrMore[str] = ()
    """The path to its length, width and height, or to its corners."""
    velocity_field: OneOrMore[str] = ()
    """The path to its velocity, along the axes of the message's frame."""
    image_size: Pair | None = None
    """For objects: the width and height of the image that its boxes are in, if it is not the
    camera's. `[1, 1]` is for fractions."""
    image_fit: Literal["stretch", "letterbox", "crop"] = "stretch"
    """How the camera's image was made that size: pulled to it, padded, or cut to its middle."""

    @field_validator("image_size")
    @classmethod
    def _is_size(cls, size: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if size and min(size) < 1:
            raise ValueError("expected [width, height], each at least 1")
        return size

    @model_validator(mode="after")
    def _paths_agree(self) -> "SeeingConfig":
        if (self.size_field or self.velocity_field) and not self.pose_field:
            raise ValueError("'size_field' and 'velocity_field' need a 'pose_field'")
        if bool(self.list_field) != bool(self.box_field or self.pose_field):
            raise ValueError("'list_field' and a 'box_field' or 'pose_field' need each other")
        return self


class TransformConfig(Section):
    """Where a frame stands in another, as `static_transform_publisher` takes it."""

    parent: Label
    """The other frame."""
    xyz: Triple = (0, 0, 0)
    """Its origin in the parent, in metres."""
    rpy_deg: Triple = (0, 0, 0)
    """Its roll, pitch and yaw in the parent."""


class ZoneConfig(Section):
    """The question "is one of these in this polygon?", answered `clear` or `occupied`."""

    polygon: tuple[Coordinate, ...] = Field(min_length=6, max_length=2000)
    """Its corners, as `[x1, y1, x2, y2, ...]`."""
    frame: str = ""
    """The frame on whose ground the polygon lies, in metres. Empty means pixels of the image."""
    labels: tuple[Label, ...] = ()
    """The objects that count. Empty means all."""

    @model_validator(mode="after")
    def _is_polygon(self) -> "ZoneConfig":
        check_polygon(self.polygon)
        return self


class ObjectsConfig(Section):
    """With this section the sources are detectors, and each object is a question of its own."""

    labels: tuple[Label, ...] = Field(min_length=1, max_length=MAX_OBJECT_LABELS)
    """The kinds of object. The top-level `labels` may give them instead."""
    camera_info: str = ""
    """The `CameraInfo` topic of the image that 2D detections are in. Needed to mix 2D and 3D."""
    camera_axes: Literal["optical", "body"] = "optical"
    """Set `body` if the frame that the `CameraInfo` names has x ahead, and not z."""
    rectified: bool = False
    """Confirms that the 2D boxes are in the rectified image, which silences the warning about a
    lens that distorts."""
    tf_static: str = "/tf_static"
    """The topic of the static transforms."""
    tf: str = "/tf"
    """The topic of the transforms that move. Empty means that it is not read."""
    max_transform_age_ms: Milliseconds = 300
    """A moving transform is stale if it has no sample this near to a detection's stamp."""
    fixed_frame: str = ""
    """The frame that stands still while the robot moves. Empty means `odom`, or else the root."""
    transforms: dict[Label, TransformConfig] = {}
    """Static transforms by child frame. They take the place of those on the topics."""
    frame: str = ""
    """The frame of 3D poses, whose z points up. Empty means that of the first 3D detections, or
    `base_link` if theirs is optical."""
    all_around: bool = False
    """Keep 3D objects behind the camera, with no image box. A zone on the ground implies it."""
    zone: ZoneConfig | None = None
    """Unset, the decision says whether any object is in view, and has no safe label."""
    output: str | None = None
    """The type that the node publishes on `~/objects`, such as `vision_msgs/msg/Detection3DArray`.
    Unset: that of the first source."""
    min_confidence: Fraction = 0.2
    """Objects less probable than this are left off `~/objects`. Logs keep them."""

    @field_validator("output")
    @classmethod
    def _is_type(cls, output: str | None) -> str | None:
        if output and not re.fullmatch(r"\w+/msg/\w+", output):
            raise ValueError("expected a message type, like vision_msgs/msg/Detection2DArray")
        return output

    @model_validator(mode="after")
    def _frames_agree(self) -> "ObjectsConfig":
        if self.zone and self.zone.frame and self.frame not in ("", self.zone.frame):
            raise ValueError("poses are in 'zone.frame', so 'frame' cannot be another")
        return self


def ask_about_zone(given: dict[str, Any]) -> dict[str, Any]:
    """Make a config's own question the zone's, and move its labels to the objects."""
    objects, labels = given["objects"], given.get("labels")
    if isinstance(objects, ObjectsConfig):
        objects = objects.model_dump(exclude_unset=True)
    if not isinstance(objects, dict):
        return given
    if objects.get("labels") is None:
        if labels is None:
            raise ValueError("labels: this key is required")
        objects = {**objects, "labels": labels}
    elif labels is not None and labels not in (ZONE_LABELS, list(ZONE_LABELS)):
        raise ValueError("give 'labels' or 'objects.labels', not both")
    if given.get("safe_label") not in (None, OCCUPIED if objects.get("zone") else None):
        raise ValueError(f"safe_label: with objects it is '{OCCUPIED}', and needs objects.zone")
    safe = {"safe_label": OCCUPIED} if objects.get("zone") else {}
    return {**given, **safe, "labels": ZONE_LABELS, "objects": objects}
