"""Which objects count for the zone's question."""

import numpy as np

from mpdf_ros.config.objects import ObjectsConfig
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.kernels.boxes import BOX, BOXED, POSED, SOLID
from mpdf_ros.objects.geometry import footprints, outlines, touch
from mpdf_ros.objects.rig import Camera, Rig

HORIZON_M = 1e4
CUT_OFF = 0.98
"""A box that reaches this far down the image may go on below it."""


class Zone:
    def __init__(self, config: ObjectsConfig, rig: Rig) -> None:
        zone = config.zone
        self.counted = np.isin(config.labels, (zone and zone.labels) or config.labels)
        self.trouble = ""
        """Why objects in the image cannot be placed on the ground."""
        self._polygon = None if zone is None else np.reshape(zone.polygon, (-1, 2))
        self.on_ground = bool(zone and zone.frame)
        self._rig = rig

    def holds(self, places: Floats) -> Flags:
        """(K,) Whether each touches the polygon. One that cannot be placed on the ground does."""
        inside = np.ones(len(places), bool)
        if self._polygon is None or not len(places):
            return inside
        if not self.on_ground:
            return touch(outlines(places[:, BOX]), self._polygon) & (places[:, BOXED] > 0)
        posed = places[:, POSED] > 0
        inside[posed] = touch(footprints(places[posed, SOLID]), self._polygon)
        if not posed.all() and (stands := self._stands(places[~posed, BOX])) is not None:
            inside[~posed] = touch(stands, self._polygon)
        return inside

    def _stands(self, boxes: Floats) -> Floats | None:
        """(n, 4, 2) Where the lower edge of each box meets the ground."""
        rig, camera = self._rig, self._rig.camera
        if camera is None:
            absent = "there is no camera model; set objects.camera_info to a live topic"
            self.trouble = rig.camera_trouble or absent
        elif (transform := rig.between(camera.frame, rig.frame)) is None:
            self.trouble = rig.missing(camera.frame, rig.frame)
        elif transform[2, 3] <= 0:
            self.trouble = f"the camera is not above z = 0 of '{rig.frame}', which is the ground"
        else:
            self.trouble = ""
            return _on_ground(boxes, camera, transform)
        return None


def _on_ground(boxes: Floats, camera: Camera, transform: Floats) -> Floats:
    origin = transform[:3, 3]
    rays = camera.rays(boxes[:, [0, 3, 2, 3]].reshape(-1, 2, 2)) @ transform[:3, :3].T
    depths = origin[2] / np.maximum(-rays[..., 2:], origin[2] / HORIZON_M)
    far = origin[:2] + depths * rays[..., :2]
    # With its feet out of the image, it may be anywhere from there up to the camera.
    cut_off = boxes[:, 3] >= CUT_OFF * camera.limits[3]
    return np.concatenate((far, np.where(cut_off[:, None, None], origin[:2], far[:, ::-1])), 1)
