"""A message as text that the page can draw: a JPEG's data URI, or a scan's points."""

import base64
import io
import json
import math
from typing import Any

import numpy as np
from PIL import Image

from mpdf_ros.adapters.reading import BadMessage
from mpdf_ros.core.arrays import Floats
from mpdf_ros.perception import images

SCAN = "sensor_msgs/msg/LaserScan"
SHOWABLE = (images.RAW, images.COMPRESSED, SCAN)

SIDES = (640, 480, 360, 240, 160)
"""A thumbnail has the first of these longest sides at which it fits its share of the page."""
MOST_POINTS = 720
FARTHEST_M = 1000

_DEPTH_TYPES = {"16UC1": "u2", "32FC1": "f4"}
_DEPTH_HEADER_BYTES = 12
"""What `compressed_depth_image_transport` puts before its PNG."""


def draw(type_name: str, message: Any, most_bytes: int) -> str:
    """Raises `BadMessage`, whose text is the same for the same fault."""
    if type_name == SCAN:
        return _points(message)
    picture = _raw(message) if type_name == images.RAW else _compressed(message)
    for side in SIDES:
        picture.thumbnail((side, side))
        picture.save(jpeg := io.BytesIO(), "JPEG", quality=75)
        if len(text := base64.b64encode(jpeg.getvalue()).decode()) <= most_bytes:
            break
    return f"data:image/jpeg;base64,{text}"


def _raw(image: Any) -> Image.Image:
    if (kind := _DEPTH_TYPES.get(image.encoding.upper())) is None:
        return images.decode(image)
    pixel = np.dtype((">" if image.is_bigendian else "<") + kind)
    shape, strides = (image.height, image.width), (image.step, pixel.itemsize)
    if not 0 < image.width * pixel.itemsize <= image.step or not image.height:
        raise BadMessage("it is empty, or its step is too small for its width and encoding")
    if len(image.data) < image.height * image.step:
        raise BadMessage("it has less data than its height and step call for")
    return _shaded(-np.ndarray(shape, pixel, bytes(image.data), strides=strides).astype(float))


def _compressed(image: Any) -> Image.Image:
    is_depth = "compressedDepth" in image.format
    picture = images.unpack(bytes(image.data)[_DEPTH_HEADER_BYTES if is_depth else 0 :], SIDES[0])
    if picture.mode == "RGB":
        return picture
    values = np.asarray(picture, float)
    # A compressed 32FC1 holds the inverse of depth, so near is already high.
    return _shaded(-values if image.format.upper().startswith("16UC1") else values)


def _shaded(values: Floats) -> Image.Image:
    """From dark grey for the lowest to white for the highest. Black is no reading."""
    valid = np.isfinite(values) & (values != 0)
    shades = np.zeros(values.shape, np.uint8)
    if valid.any():
        low, high = np.percentile(values[valid], (2, 98))
        shades[valid] = np.interp(values[valid], (low, high), (50, 255))
    return Image.fromarray(shades)


def _points(scan: Any) -> str:
    """`[[ahead, left], ...]` in cm. A dense scan keeps the nearest of neighbouring beams."""
    if not math.isfinite(scan.angle_min + scan.angle_increment):
        raise BadMessage("its angles are no numbers")
    ranges = np.asarray(scan.ranges, float)
    valid = (ranges > 0) & (ranges >= scan.range_min) & (ranges <= (scan.range_max or np.inf))
    group = max(1, math.ceil(len(ranges) / MOST_POINTS))
    ranges = np.append(np.where(valid, ranges, np.inf), [np.inf] * (-len(ranges) % group))
    beams = np.arange(0, len(ranges), group) + ranges.reshape(-1, group).argmin(axis=1)
    beams = beams[ranges[beams] < FARTHEST_M]
    angles = scan.angle_min + beams * scan.angle_increment
    points = 100 * ranges[beams] * np.array([np.cos(angles), np.sin(angles)])
    return json.dumps(points.T.round().astype(int).tolist(), separators=(",", ":"))
