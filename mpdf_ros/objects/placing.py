"""From a message's own coordinates to sightings, and where each detector could have seen."""

import numpy as np

from mpdf_ros.adapters.detections import FRACTIONS
from mpdf_ros.config.objects import ObjectsConfig, SeeingConfig, ViewConfig
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.events import Detections
from mpdf_ros.kernels.boxes import (
    BOX,
    BOXED,
    CENTRE,
    DRAWN,
    LABEL,
    POSED,
    SCORE,
    SIZE,
    SOLID,
    TURN,
    WIDTH,
    moved,
    project,
    sides,
)
from mpdf_ros.objects.geometry import NEAREST_M, turned
from mpdf_ros.objects.rig import Camera, Rig
from mpdf_ros.objects.sightings import Sightings, labels_of

OVERHANG = 1.25
"""A tracker's box may reach this far, as a share of the image, when its object leaves."""


class Detector:
    """One input: it places that input's detections, and knows what it can see."""

    def __init__(self, section: SeeingConfig, config: ObjectsConfig, rig: Rig) -> None:
        self.trouble = ""
        """Why its last message could not be placed in full."""
        self.behind = 0
        """How many detections of its last message were skipped for being behind the camera."""
        self.knows = np.isin(config.labels, section.labels or config.labels)
        self._view = section.view if section.view.model_fields_set else None
        self._region = section.region
        self._image_size, self._fit = section.image_size, section.image_fit
        self._on_ground = bool(config.zone and config.zone.frame)
        self._counted = np.isin(
            config.labels, (config.zone and config.zone.labels) or config.labels
        )
        self._topic = config.camera_info
        self._all_around = config.all_around or self._on_ground
        self._rig = rig

    def place(self, event: Detections, aligned: bool = True) -> Sightings | None:
        """None if they have no place at all. Unless `aligned`, solids stay out of the image."""
        self.trouble, self.behind = "", 0
        rows = rows_of(event)
        solids = None if event.solids is None else rows[:, SOLID].copy()
        posed = solids is not None and self._pose(rows, event.solid_frame or event.frame)
        if event.boxes is not None:
            if not self._fit_to_camera(rows):
                return None
            rows = rows[_touches(rows[:, BOX], self._region)] if self._region else rows
            return Sightings(rows, False, True, event.frame)
        assert solids is not None
        if posed and self._on_ground and _hang_overhead(rows[self._counted[labels_of(rows)]]):
            self.trouble = (
                f"its objects hang over the robot, as if optical data were in '{event.frame:.60}'; "
                "stamp them with the optical frame, or turn that frame in objects.transforms"
            )
            return None
        behind = self._draw(rows, solids, event.frame)
        if behind is None and not posed:
            return None
        if not aligned:
            rows[:, BOXED] = rows[:, BOX] = 0
        if behind is not None and not self._all_around and True in behind.tolist():
            self.behind, rows, solids = int(behind.sum()), rows[~behind], solids[~behind]
        if self._region:
            rows = rows[_touches(solids[:, [0, 1, 0, 1]], self._region)]
        return Sightings(rows, True, behind is not None and aligned, event.frame)

    def can_see(self, seen: Sightings, places: Floats, heights_m: Floats) -> Flags:
        """Whether it should have detected each of these, given the usual height of each label."""
        able = recognisable(places, self.knows, seen.in_image, seen.solid)
        if self._view or self._region:
            able &= self._in_view(seen, places, heights_m)
        return able

    def _in_view(self, seen: Sightings, places: Floats, heights_m: Floats) -> Flags:
        within = np.ones(len(places), bool)
        if self._region and not seen.solid:
            within &= _touches(places[:, BOX], self._region)
        if self._view or seen.solid:
            points = self._locate(seen, places, heights_m)
            if self._view:
                within &= ~_is_beyond(points, self._view)
            if self._region and seen.solid:
                within &= _touches(points[:, [0, 1, 0, 1]], self._region)
        return within

    def _fit_to_camera(self, rows: Floats) -> bool:
        """Put 2D boxes in the camera's pixels. False if they are evidently in another image's."""
        limits = self._rig.limits
        if limits is None or not len(rows):
            if self._image_size and len(rows):
                self.trouble = self._rig.camera_trouble or f"nothing has come on {self._topic}"
                return False
            return True
        if self._image_size:
            size = np.tile(self._image_size, 2)
            scale = limits / size
            scale = {"stretch": scale, "letterbox": scale.max(), "crop": scale.min()}[self._fit]
            rows[:, BOX] = rows[:, DRAWN] = (rows[:, BOX] - size / 2) * scale + limits / 2
        right, bottom = rows[:, BOX][:, 2:].max(0).tolist()
        beyond = right > OVERHANG * limits[0] or bottom > OVERHANG * limits[1]
        if beyond or max(right, bottom) <= FRACTIONS:
            self.trouble = (
                f"its boxes do not fit the camera's {limits[0]:.0f} by {limits[1]:.0f} pixels; "
                "set its 'image_size'"
            )
            return False
        return True

    def _pose(self, rows: Floats, frame: str) -> bool:
        """Move the solids to the frame of the poses. If that cannot be done, they are dropped."""
        rig = self._rig
        rig.frame = rig.frame or frame
        transform = rig.between(frame, rig.frame)
        if transform is None:
            self.trouble = rig.missing(frame, rig.frame)
            rows[:, POSED] = rows[:, SOLID] = 0
            return False
        if frame != rig.frame and len(rows):
            solids = rows[:, SOLID]
            solids[:, CENTRE] = moved(solids[:, CENTRE], transform)
            solids[:, TURN] = turned(solids[:, TURN], rig.turn_between(frame, rig.frame))
        return True

    def _draw(self, rows: Floats, solids: Floats, frame: str) -> Flags | None:
        """Project solids into the image, if possible, and say which are behind the camera."""
        camera = self._rig.camera
        if camera is None:
            if self._rig.camera_trouble:
                self.trouble = self._rig.camera_trouble
            elif self._topic:
                self.trouble = f"no usable CameraInfo has come on {self._topic}"
            elif self._rig.has_image:
                self.trouble = "set objects.camera_info, to match its 3D boxes with 2D ones"
            return None
        transform = self._rig.between(frame, camera.frame)
        if transform is None:
            self.trouble = self._rig.missing(frame, camera.frame)
            return None
        boxes, behind = project(solids, transform, camera.projection, camera.limits, NEAREST_M)
        rows[:, BOX] = rows[:, DRAWN] = boxes
        rows[:, BOXED] = boxes[:, 3] > 0
        return behind

    def _locate(self, seen: Sightings, places: Floats, heights_m: Floats) -> Floats:
        """(K, 2) How far ahead and to the left of this detector each is. NaN where unknown."""
        rig, camera = self._rig, self._rig.camera
        own = seen.frame if seen.solid or camera is None else camera.frame
        points = np.full((len(places), 3), np.nan)
        if camera and (transform := rig.between(camera.frame, own)) is not None:
            boxed = places[:, BOXED] > 0
            points[boxed] = moved(_guess_points(places[boxed], camera, heights_m), transform)
        if (transform := rig.between(rig.frame, own)) is not None:
            posed = places[:, POSED] > 0
            points[posed] = moved(places[posed, SOLID][:, CENTRE], transform)
        optical = not seen.solid or (camera is not None and own == camera.frame)
        return points[:, [2, 0]] * (1, -1) if optical else points[:, :2]


def rows_of(event: Detections) -> Floats:
    """In the message's own coordinates. An orientation that was left at zero means none."""
    rows = np.zeros((len(event.labels), WIDTH))
    rows[:, SCORE], rows[:, LABEL] = event.scores, event.labels
    if event.boxes:
        rows[:, BOXED] = 1
        rows[:, BOX] = rows[:, DRAWN] = event.boxes
    if event.solids:
        rows[:, SOLID] = event.solids
        rows[:, POSED], turns = rows[:, SOLID][:, SIZE.start] > 0, rows[:, SOLID][:, TURN]
        turns[:, 3] += 1e-12
        turns /= np.sqrt((turns * turns).sum(1, keepdims=True) + 1e-300)
    return rows


def recognisable(places: Floats, knows: Flags, in_image: bool, in_space: bool) -> Flags:
    """(K,) Whether each has a known label, and a box or a solid where the detector looks."""
    placed = in_image * places[:, BOXED] + in_space * places[:, POSED] > 0
    able: Flags = knows[labels_of(places)] & placed
    return able


def _hang_overhead(rows: Floats) -> bool:
    """Whether there are solids, and each floats higher than it is far from the robot."""
    solids = rows[:, SOLID]
    bottoms = solids[:, 2] - solids[:, SIZE].max(1, initial=0) / 2
    return bool(len(rows)) and bool((bottoms > np.maximum(np.hypot(*solids[:, :2].T), 1)).all())


def _guess_points(places: Floats, camera: Camera, heights_m: Floats) -> Floats:
    """(K, 3) Where each box's object stands before the camera, if it has the usual height."""
    boxes = places[:, BOX]
    depths = camera.focal[1] * heights_m[labels_of(places)] / np.maximum(sides(boxes)[:, 1], 1)
    points: Floats = camera.rays((boxes[:, :2] + boxes[:, 2:]) / 2) * depths[:, None]
    return points


def _is_beyond(points: Floats, view: ViewConfig) -> Flags:
    ranges = np.hypot(*points.T)
    bearings = np.degrees(np.arctan2(points[:, 1], points[:, 0]))
    aside = np.abs((bearings - view.direction_deg + 180) % 360 - 180)
    too_far = ranges > (view.max_range_m or np.inf)
    beyond: Flags = (ranges < view.min_range_m) | too_far | (aside > view.sector_deg / 2)
    return beyond


def _touches(boxes: Floats, region: tuple[float, ...]) -> Flags:
    return np.asarray(((boxes[:, 2:] >= region[:2]) & (boxes[:, :2] <= region[2:])).all(1))
