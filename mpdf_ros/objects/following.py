"""What was seen a moment ago, where it is now that the robot has moved."""

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.kernels.boxes import BOX, BOXED, CENTRE, DRAWN, IMAGE, POSED, SOLID, moved, sides
from mpdf_ros.objects.geometry import NEAREST_M, move_solids
from mpdf_ros.objects.rig import Camera, Rig


class Unfollowed(Exception):
    """The robot's motion in that time is not known."""


def followed(rows: Floats, from_ns: int, to_ns: int, rig: Rig, heights_m: Floats) -> Floats:
    """(n, WIDTH) rows as they would be seen at `to_ns`, if their objects stand still."""

    def motion(frame: str) -> Floats:
        if (found := rig.motion(frame, from_ns, to_ns)) is not None:
            return found
        world = rig.world_of(frame)
        stale_ns = from_ns if rig.between(frame, world, from_ns) is None else to_ns
        raise Unfollowed(rig.missing(frame, world, stale_ns))

    rows, posed = rows.copy(), rows[:, POSED] > 0
    for number, camera in enumerate(rig.cameras):
        if camera is None:
            continue
        own = (rows[:, IMAGE] == number) & (rows[:, BOXED] > 0)
        if not own.any():
            continue
        depths = camera.depths(rows, heights_m)
        if (to_camera := rig.between(rig.frame, camera.frame, from_ns)) is not None:
            depths[posed] = moved(rows[posed, SOLID][:, CENTRE], to_camera)[:, 2]
        boxes = _redrawn(rows[own, BOX], depths[own], camera, motion(camera.frame))
        rows[own, BOXED] = boxes.any(1)
        rows[own, DRAWN] = (rows[own, DRAWN] + boxes - rows[own, BOX]) * rows[own, BOXED, None]
        rows[own, BOX] = boxes
    if rig.frame:
        rows[posed, SOLID] = move_solids(rows[posed, SOLID], motion(rig.frame))
    return rows


def _redrawn(boxes: Floats, depths: Floats, camera: Camera, motion: Floats) -> Floats:
    """Each is taken for a card that faces the camera. Zeros, if it has left the image."""
    depths = np.maximum(depths, 2 * NEAREST_M)[:, None]
    points = moved(camera.rays((boxes[:, :2] + boxes[:, 2:]) / 2) * depths, motion)
    ahead = np.maximum(points[:, 2:], NEAREST_M)
    centres = camera.centre + camera.focal * points[:, :2] / ahead
    halves = sides(boxes)[:, :2] / 2 * depths / ahead
    boxes = np.hstack((centres - halves, centres + halves))
    shown = (sides(boxes.clip(0, camera.limits)).min(1) >= 1) & (points[:, 2] > NEAREST_M)
    return np.asarray(boxes * shown[:, None])
