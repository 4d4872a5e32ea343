"""From a message's own coordinates to sightings."""

from collections.abc import Sequence

import numpy as np

from mpdf_ros.adapters.detections import FRACTIONS
from mpdf_ros.config.objects import ObjectsConfig, SeeingConfig
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.events import Detail, Detections
from mpdf_ros.kernels.boxes import (
    BOX,
    BOXED,
    DRAWN,
    IMAGE,
    POSED,
    SIZE,
    SOLID,
    project,
)
from mpdf_ros.objects.geometry import NEAREST_M, move_solids, touch_region, upright
from mpdf_ros.objects.rig import Camera, Rig
from mpdf_ros.objects.sight import Sight
from mpdf_ros.objects.sightings import Sightings, labels_of, moved_details, rows_of, views_of

OVERHANG = 1.25
"""A tracker's box may reach this far, as a share of the image, when its object leaves."""


class Detector:
    """One input."""

    def __init__(self, section: SeeingConfig, config: ObjectsConfig, rig: Rig) -> None:
        self.trouble = ""
        """Why its last message could not be placed in full."""
        self.lost = False
        """Whether nothing showed where that message was looking, in a zone on the ground."""
        self.behind = 0
        """How many detections of that message were skipped for being behind the cameras."""
        self.image = rig.image_of(section.camera_info)
        """The one that its 2D boxes are in."""
        self.sight = Sight(section, config, rig)
        self.knows = self.sight.knows
        self._region = section.region
        self._image_size, self._fit = section.image_size, section.image_fit
        self._on_ground = bool(config.zone and config.zone.frame)
        self._counted = np.isin(
            config.labels, (config.zone and config.zone.labels) or config.labels
        )
        self._all_around = config.all_around or self._on_ground
        self._rig = rig

    def place(self, event: Detections, misaligned: Sequence[int] = ()) -> Sightings | None:
        """None if they have no place at all. Solids stay out of the `misaligned` images."""
        self.trouble, self.lost, self.behind = "", False, 0
        rows = rows_of(event)
        if event.boxes is None:
            return self._place_solids(event, rows, misaligned)
        return self._place_boxes(event, rows)

    def _place_boxes(self, event: Detections, rows: Floats) -> Sightings | None:
        rig, camera = self._rig, self._rig.cameras[self.image]
        if len(rows) and not self._fit_to(camera, rows):
            return None
        if self._on_ground and camera:
            self.lost = self._link(camera.frame, rig.frame, event.stamp_ns) is None
        rows[:, IMAGE] = self.image
        rows = rows[touch_region(rows[:, BOX], self._region)] if self._region else rows
        views, details = views_of(rows, len(rig.cameras)), None
        if event.solids is not None:
            frame = event.solid_frame or event.frame
            if camera and frame == camera.frame:
                _mend_heights(views, self.image, camera)
            if len(rig.cameras) > 1:
                others = [number for number in range(len(views)) if number != self.image]
                self.draw(views, others, frame, event.stamp_ns)
            details = self._pose(views, frame, event)
            self.lost |= self._on_ground and details is None and camera is None
        return Sightings(views, False, (self.image,), event.frame, event.stamp_ns, details)

    def _place_solids(
        self, event: Detections, rows: Floats, misaligned: Sequence[int]
    ) -> Sightings | None:
        kept = touch_region(rows[:, SOLID][:, [0, 1, 0, 1]], self._region) if self._region else None
        views = views_of(rows, len(self._rig.cameras))
        images, behind = self.draw(views, range(len(views)), event.frame, event.stamp_ns)
        details = self._pose(views, event.frame, event)
        self.lost = details is None and (self._on_ground or not images)
        if details is None and not images:
            return None
        if self._on_ground and _hang_overhead(views[0, self._counted[labels_of(rows)]]):
            self.trouble = (
                f"its objects hang over the robot, as if optical data were in '{event.frame:.60}'; "
                "stamp them with the optical frame, or turn that frame in objects.transforms"
            )
            return None
        for number in misaligned:
            views[number, :, BOXED] = views[number, :, BOX] = 0
        if behind is not None and not self._all_around and True in behind.tolist():
            self.behind, kept = int(behind.sum()), ~behind if kept is None else kept & ~behind
        images = tuple([number for number in images if number not in misaligned])
        views = views if kept is None else views[:, kept]
        return Sightings(views, True, images, event.frame, event.stamp_ns, details)

    def _fit_to(self, camera: Camera | None, rows: Floats) -> bool:
        """Put 2D boxes in the camera's pixels. False if they are evidently in another image's."""
        if camera is None:
            self.trouble = self._rig.camera_trouble(self.image) if self._image_size else ""
            return not self._image_size
        limits = camera.limits
        if self._image_size:
            size = np.tile(self._image_size, 2)
            scale = limits / size
            scale = {"stretch": scale, "letterbox": scale.max(), "crop": scale.min()}[self._fit]
            rows[:, BOX] = rows[:, DRAWN] = (rows[:, BOX] - size / 2) * scale + limits / 2
        _, _, right, bottom = map(max, zip(*rows[:, BOX].tolist(), strict=True))
        beyond = right > OVERHANG * camera.model.width or bottom > OVERHANG * camera.model.height
        if beyond or max(right, bottom) <= FRACTIONS:
            self.trouble = (
                f"its boxes do not fit the camera's {limits[0]:.0f} by {limits[1]:.0f} pixels; "
                "set its 'image_size'"
            )
            return False
        return True

    def _link(self, frame: str, other: str, stamp_ns: int) -> Floats | None:
        if (transform := self._rig.between(frame, other, stamp_ns)) is None:
            self.trouble = self._rig.missing(frame, other, stamp_ns)
        return transform

    def _pose(self, views: Floats, frame: str, event: Detections) -> tuple[Detail, ...] | None:
        """Move the solids to the frame of the poses, and give their details. Or else drop them."""
        rig = self._rig
        rig.note_poses(frame)
        if frame == rig.frame:
            return event.details
        if (transform := self._link(frame, rig.frame, event.stamp_ns)) is None:
            views[..., POSED] = views[..., SOLID] = 0
            return None
        posed = views[0, :, POSED] > 0
        views[:, posed, SOLID] = upright(move_solids(views[0, posed, SOLID], transform))
        return moved_details(event.details, transform)

    def draw(
        self, views: Floats, numbers: Sequence[int], frame: str, stamp_ns: int
    ) -> tuple[tuple[int, ...], Flags | None]:
        """Project solids into these images. Gives those where it could, and what is behind all."""
        rig, drawn, behind_all = self._rig, [], None
        for number in numbers:
            if (camera := rig.cameras[number]) is None:
                unset = "set objects.camera_info, to match its 3D boxes with 2D ones"
                self.trouble = rig.camera_trouble(number) or unset * rig.has_image
            elif (transform := self._link(frame, camera.frame, stamp_ns)) is not None:
                rows, lens = views[number], (camera.projection, camera.limits, NEAREST_M)
                boxes, behind = project(rows[:, SOLID], transform, *lens)
                rows[:, BOX] = rows[:, DRAWN] = boxes
                rows[:, BOXED] = boxes[:, 3] > 0
                behind_all = behind if behind_all is None else behind_all & behind
                drawn.append(number)
        return tuple(drawn), behind_all


def _mend_heights(views: Floats, image: int, camera: Camera) -> None:
    """Some depth cameras give y upwards in their optical frame. The box shows which side it is."""
    below = views[image, :, BOX][:, 1::2].mean(1) - camera.centre[1]
    solids = views[..., SOLID]
    solids[..., 1] = np.copysign(solids[..., 1], below)


def _hang_overhead(rows: Floats) -> bool:
    """Whether there are solids, and each floats higher than it is far from the robot."""
    solids = rows[:, SOLID]
    bottoms = solids[:, 2] - solids[:, SIZE].max(1, initial=0) / 2
    return bool(len(rows)) and bool((bottoms > np.maximum(np.hypot(*solids[:, :2].T), 1)).all())
