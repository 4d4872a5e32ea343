"""Which objects count for the zone's question."""

import numpy as np

from mpdf_ros.config.objects import ObjectsConfig
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.kernels.boxes import BOX, BOXED, IMAGE, POSED, SOLID, moved
from mpdf_ros.objects.geometry import footprints, outlines, touch
from mpdf_ros.objects.rig import Camera, Rig
from mpdf_ros.objects.sightings import Sightings

HORIZON_M = 1e4
CUT_OFF = 0.98
"""A box that reaches this far down the image may go on below it."""
SPOTS_ACROSS = 9
SPOT_HEIGHTS_M = 0, 0.5, 1, 1.5


class Zone:
    def __init__(self, config: ObjectsConfig, rig: Rig) -> None:
        zone = config.zone
        self.counted = np.isin(config.labels, (zone and zone.labels) or config.labels)
        self.trouble = ""
        """Why objects in the image cannot be placed on the ground."""
        self._polygon = None if zone is None else np.reshape(zone.polygon, (-1, 2))
        self.on_ground = bool(zone and zone.frame)
        self._rig = rig
        self._spots = np.zeros(0) if self._polygon is None else _spots_of(self._polygon)

    def holds(self, places: Floats, stamp_ns: int) -> Flags:
        """(K,) Whether each touches the polygon. One that cannot be placed on the ground does."""
        inside = np.ones(len(places), bool)
        if self._polygon is None or not len(places):
            return inside
        if not self.on_ground:
            in_first = (places[:, BOXED] > 0) & (places[:, IMAGE] == 0)
            return np.asarray(touch(outlines(places[:, BOX]), self._polygon) & in_first)
        posed = places[:, POSED] > 0
        inside[posed] = touch(footprints(places[posed, SOLID]), self._polygon)
        self.trouble = self.trouble if posed.all() else ""
        for image in sorted(set(places[~posed, IMAGE].tolist())):
            own = ~posed & (places[:, IMAGE] == image)
            if (stands := self._stands(places[own, BOX], int(image), stamp_ns)) is not None:
                inside[own] = touch(stands, self._polygon)
        return inside

    def is_watched(self, watchers: list[tuple[Flags, Sightings]], stamp_ns: int) -> bool:
        """Whether, for each label that counts, the live sources that know it cover the zone.

        Cameras that look at different parts of it are not rivals: each part needs one of its own.
        """
        whole = np.zeros_like(self.counted)
        for knows, seen in watchers:
            if seen.solid if self.on_ground else 0 in seen.images:
                whole |= knows
        wanted = self.counted & ~whole
        if not (self.on_ground and wanted.any()):
            return not wanted.any()
        shown = np.array([self._shown(camera, stamp_ns) for camera in self._rig.cameras])
        live = np.zeros((len(whole), len(shown)), bool)
        for knows, seen in watchers:
            live[:, list(seen.images)] |= knows[:, None]
        return bool(shown.any() and (live[wanted] @ shown == shown.any(0)).all())

    def _shown(self, camera: Camera | None, stamp_ns: int) -> Flags:
        """Which of the zone's spots it has in view. One whose place is unknown may have any."""
        rig = self._rig
        if camera is None or (transform := rig.between(rig.frame, camera.frame, stamp_ns)) is None:
            return np.ones(len(self._spots), bool)
        points = moved(moved(self._spots, transform), camera.projection)
        within = (points[..., :2] >= 0) & (points[..., :2] <= camera.limits[:2] * points[..., 2:])
        return np.asarray((within.all(2) & (points[..., 2] > 0)).any(1))

    def _stands(self, boxes: Floats, image: int, stamp_ns: int) -> Floats | None:
        """(n, 4, 2) Where the lower edge of each box meets the ground."""
        rig, camera = self._rig, self._rig.cameras[image]
        if camera is None:
            absent = "there is no camera model; set objects.camera_info to a live topic"
            self.trouble = rig.camera_trouble(image) or absent
        elif (transform := rig.between(camera.frame, rig.frame, stamp_ns)) is None:
            self.trouble = rig.missing(camera.frame, rig.frame, stamp_ns)
        elif transform[2, 3] <= 0:
            self.trouble = f"the camera is not above z = 0 of '{rig.frame}', which is the ground"
        else:
            return _on_ground(boxes, camera, transform)
        return None


def _spots_of(polygon: Floats) -> Floats:
    """(S, heights, 3) Points at and above its corners, and a grid within it."""
    axes = np.linspace(polygon.min(0), polygon.max(0), SPOTS_ACROSS).T
    grid = np.reshape(np.meshgrid(*axes), (2, -1)).T
    ground = np.vstack((polygon, grid[touch(grid[:, None], polygon)]))
    return np.array([[(x, y, z) for z in SPOT_HEIGHTS_M] for x, y in ground.tolist()])


def _on_ground(boxes: Floats, camera: Camera, transform: Floats) -> Floats:
    origin = transform[:3, 3]
    rays = camera.rays(boxes[:, [0, 3, 2, 3]].reshape(-1, 2, 2)) @ transform[:3, :3].T
    depths = origin[2] / np.maximum(-rays[..., 2:], origin[2] / HORIZON_M)
    far = origin[:2] + depths * rays[..., :2]
    # With its feet out of the image, it may be anywhere from there up to the camera.
    cut_off = boxes[:, 3] >= CUT_OFF * camera.limits[3]
    return np.concatenate((far, np.where(cut_off[:, None, None], origin[:2], far[:, ::-1])), 1)
