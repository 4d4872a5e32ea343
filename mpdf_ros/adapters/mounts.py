"""How the sensors are mounted: `CameraInfo` and transforms, read by field name."""

import math
from typing import Any

from mpdf_ros.adapters.reading import BadMessage, refuse_too_many
from mpdf_ros.adapters.stamps import time_ns
from mpdf_ros.core.events import CameraModel, MovingTransform, StaticTransform
from mpdf_ros.core.frames import Frames


class Mounts:
    """What has come so far, for the sources that measure distances."""

    def __init__(self) -> None:
        self.frames = Frames()
        self.cameras: dict[str, CameraModel] = {}
        """By topic."""

    def hear(self, topic: str, message: Any) -> None:
        if not hasattr(message, "transforms"):
            self.cameras[topic] = camera_model(message)
        elif problems := [p for p in map(self.frames.add, static_transforms(message)) if p]:
            raise BadMessage(problems[0])


def frame_of(message: Any) -> str:
    return str(getattr(getattr(message, "header", None), "frame_id", "")).lstrip("/")


def camera_model(info: Any) -> CameraModel:
    """Of the rectified image, after any cropping and binning."""
    matrix, k = _numbers(info, "p"), _numbers(info, "k")
    if not any(matrix):
        matrix = [*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0]
    roi, bins = info.roi, (info.binning_x or 1, info.binning_y or 1)
    for row, offset in enumerate((roi.x_offset, roi.y_offset)):
        for column in range(4):
            shifted = matrix[4 * row + column] - offset * matrix[8 + column]
            matrix[4 * row + column] = shifted / bins[row]
    width, height = (roi.width or info.width) // bins[0], (roi.height or info.height) // bins[1]
    return CameraModel(frame_of(info), int(width), int(height), tuple(matrix), _distortion(info, k))


def static_transforms(message: Any) -> list[StaticTransform]:
    refuse_too_many(len(message.transforms))
    found = []
    for stamped in message.transforms:
        move, turn = stamped.transform.translation, stamped.transform.rotation
        child = stamped.child_frame_id.lstrip("/")
        rotation = turn.x, turn.y, turn.z, turn.w
        found.append(StaticTransform(frame_of(stamped), child, (move.x, move.y, move.z), rotation))
    return found


def moving_transforms(message: Any) -> list[MovingTransform]:
    stamps = (time_ns(stamped.header.stamp) for stamped in message.transforms)
    pairs = zip(static_transforms(message), stamps, strict=True)
    return [MovingTransform(**vars(link), stamp_ns=stamp_ns) for link, stamp_ns in pairs]


def _numbers(info: Any, name: str) -> list[float]:
    """ROS 1 spells these fields in capitals."""
    return [float(x) for x in getattr(info, name if hasattr(info, name) else name.upper())]


def _distortion(info: Any, k: list[float]) -> float:
    """By the radial terms of OpenCV's pinhole or fisheye model."""
    if not 1 <= k[0] < 1e9:
        return 0.0
    d, radius = _numbers(info, "d") + [0.0] * 8, info.width / 2 / k[0]

    def series(x: float, *terms: float) -> float:
        return 1 + sum(term * x ** (2 * power) for power, term in enumerate(terms, 1))

    if info.distortion_model in ("equidistant", "fisheye"):
        seen = math.atan(radius) * series(math.atan(radius), *d[:4])
    else:
        seen = radius * series(radius, d[0], d[1], d[4]) / (series(radius, *d[5:8]) or 1)
    share = abs(seen - radius) * k[0] / max(info.width, 1)
    return share if math.isfinite(share) else 0.0
