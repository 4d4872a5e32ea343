"""Where a detector could have seen. Elsewhere its silence says nothing."""

import numpy as np

from mpdf_ros.config.objects import ObjectsConfig, SeeingConfig, ViewConfig
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.kernels.boxes import BOX, BOXED, CENTRE, POSED, SOLID, moved
from mpdf_ros.objects.geometry import touch_region
from mpdf_ros.objects.rig import Rig
from mpdf_ros.objects.sightings import Sightings, labels_of


class Sight:
    def __init__(self, section: SeeingConfig, config: ObjectsConfig, rig: Rig) -> None:
        self.knows = np.isin(config.labels, section.labels or config.labels)
        self._knows_all = bool(self.knows.all())
        self._view = section.view if section.view.model_fields_set else None
        self._region, self._rig = section.region, rig

    def covers(self, seen: Sightings, views: Floats, heights_m: Floats) -> Flags:
        """(K,) Whether it should have detected each of these (cameras, K, WIDTH) objects."""
        places = views[0]
        placed = places[:, POSED] * seen.solid
        for number in seen.images:
            placed = placed + views[number, :, BOXED]
        able: Flags = placed > 0
        if not self._knows_all:
            able &= self.knows[labels_of(places)]
        if self._region and not seen.solid:
            able &= touch_region(views[seen.images[0], :, BOX], self._region)
        if self._view or (self._region and seen.solid):
            points = self._locate(seen, views, heights_m)
            if self._view:
                able &= ~_is_beyond(points, self._view)
            if self._region and seen.solid:
                able &= touch_region(points[:, [0, 1, 0, 1]], self._region)
        return able

    def _locate(self, seen: Sightings, views: Floats, heights_m: Floats) -> Floats:
        """(K, 2) How far ahead and to the left of this detector each is. NaN where unknown."""
        rig, stamp_ns = self._rig, seen.stamp_ns
        mine = None if seen.solid else rig.cameras[seen.images[0]]
        own = mine.frame if mine else seen.frame
        points = np.full((views.shape[1], 3), np.nan)
        for camera, rows in zip(rig.cameras, views, strict=True):
            if camera and (transform := rig.between(camera.frame, own, stamp_ns)) is not None:
                boxed = rows[:, BOXED] > 0
                boxes, depths = rows[boxed, BOX], camera.depths(rows[boxed], heights_m)
                rays = camera.rays((boxes[:, :2] + boxes[:, 2:]) / 2)
                points[boxed] = moved(rays * depths[:, None], transform)
        if (transform := rig.between(rig.frame, own, stamp_ns)) is not None:
            posed = views[0, :, POSED] > 0
            points[posed] = moved(views[0, posed, SOLID][:, CENTRE], transform)
        optical = not seen.solid or any(camera and camera.frame == own for camera in rig.cameras)
        return points[:, [2, 0]] * (1, -1) if optical else points[:, :2]


def _is_beyond(points: Floats, view: ViewConfig) -> Flags:
    ranges = np.hypot(*points.T)
    bearings = np.degrees(np.arctan2(points[:, 1], points[:, 0]))
    aside = np.abs((bearings - view.direction_deg + 180) % 360 - 180)
    too_far = ranges > (view.max_range_m or np.inf)
    beyond: Flags = (ranges < view.min_range_m) | too_far | (aside > view.sector_deg / 2)
    return beyond
