"""A `sensor_msgs/Image` or `CompressedImage` as a picture, read by field name without cv_bridge."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mpdf_ros.adapters.reading import BadMessage

Bytes = NDArray[np.uint8]

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
MOST_PIXELS = 50_000_000

_PACKED = {"rgb": "RGB", "bgr": "BGR", "rgba": "RGBX", "bgra": "BGRX", "mono": "L"}
"""Pillow's name for each order of channels. It has a letter for each byte of a pixel."""
_BAYER = ("bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg")
_YUV422 = {"uyvy": "uyvy", "yuv422": "uyvy", "yuyv": "yuyv", "yuv422_yuy2": "yuyv"}
_YUV420 = {"nv12": "uv", "nv21": "vu"}
ENCODINGS = (
    *(f"{layout}{bits}" for layout in (*_PACKED, *_BAYER) for bits in (8, 16)),
    *_YUV422,
    *_YUV420,
)
_VIDEO_TO_RGB = (
    *(1.164, 0.0, 1.596, -222.9),
    *(1.164, -0.392, -0.813, 135.6),
    *(1.164, 2.017, 0.0, -276.8),
)
"""ITU-R BT.601 with Y from 16 to 235, which is also what OpenCV assumes."""


def decode(image: Any) -> Image.Image:
    """An RGB or grey picture. Raises `BadMessage`, whose text is the same for the same fault."""
    if hasattr(image, "format"):
        return _from_compressed(image)
    encoding = image.encoding.lower().replace("8uc1", "mono8")
    if encoding not in ENCODINGS:
        raise BadMessage(
            f"the encoding {image.encoding[:40]!r} names no colours that can be read; "
            f"publish one of {', '.join(ENCODINGS)}"
        )
    if not image.width or not image.height:
        raise BadMessage("the image is empty")
    if encoding in _YUV422:
        return _from_yuv422(image, _YUV422[encoding])
    if encoding in _YUV420:
        return _from_yuv420(image, _YUV420[encoding])
    layout = encoding.rstrip("168")
    order = _PACKED.get(layout, "L")
    if encoding.endswith("16"):  # the high byte is all that a classifier uses
        rows = _rows(image, 2 * len(order), image.height)[:, int(not image.is_bigendian) :: 2]
    else:
        rows = _rows(image, len(order), image.height)
    if layout in _BAYER:
        return _from_bayer(rows, layout[-4:])
    mode, size = "L" if order == "L" else "RGB", (image.width, image.height)
    return Image.frombytes(mode, size, rows.tobytes(), "raw", order)


def unpack(data: bytes, least_side: int = 0) -> Image.Image:
    """A file's picture: RGB, or numbers of over 8 bits. A JPEG may shrink towards `least_side`."""
    try:
        picture = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "BMP"))
        if picture.width * picture.height > MOST_PIXELS:
            raise BadMessage(f"it has more than {MOST_PIXELS:,} pixels")
        if least_side:
            picture.draft("RGB", (least_side, least_side))
        return picture.copy() if picture.mode.startswith(("I", "F")) else picture.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise BadMessage("it is no whole JPEG, PNG, TIFF or BMP") from None


def _from_compressed(image: Any) -> Image.Image:
    if "compressedDepth" in image.format or image.format.upper().startswith(("16UC1", "32FC1")):
        raise BadMessage("it is a depth image, which has no colours that can be read")
    picture = unpack(bytes(image.data))
    if picture.mode == "RGB":
        return picture
    return Image.fromarray((np.asarray(picture) // 256).astype(np.uint8))


def _rows(image: Any, pixel_bytes: int, count: int) -> Bytes:
    """(count, bytes of one row's pixels), without the padding."""
    data, used = np.frombuffer(image.data, np.uint8), image.width * pixel_bytes
    if image.step < used:
        raise BadMessage("its step is too small for its width and encoding")
    if len(data) < count * image.step:
        raise BadMessage("it has less data than its height and step call for")
    return data[: count * image.step].reshape(count, image.step)[:, :used]


def _from_bayer(rows: Bytes, pattern: str) -> Image.Image:
    """Each cell of four becomes one pixel, since the picture is about to be shrunk anyway."""
    height, width = rows.shape[0] // 2, rows.shape[1] // 2
    if not height or not width:
        raise BadMessage("the image is empty")
    corners = (divmod(pattern.index(colour), 2) for colour in "rgb")
    planes = [Image.fromarray(rows[y::2, x::2][:height, :width]) for y, x in corners]
    return Image.merge("RGB", planes)


def _from_yuv422(image: Any, order: str) -> Image.Image:
    _require_even(image.width)
    rows = _rows(image, 2, image.height)
    y, u, v = (order.index(plane) for plane in "yuv")
    return _from_planes(rows[:, y::2], rows[:, u::4], rows[:, v::4])


def _from_yuv420(image: Any, order: str) -> Image.Image:
    _require_even(image.width, image.height)
    luma, chroma = np.split(_rows(image, 1, image.height * 3 // 2), [image.height])
    return _from_planes(luma, chroma[:, order.index("u") :: 2], chroma[:, order.index("v") :: 2])


def _require_even(*sides: int) -> None:
    if any(side % 2 for side in sides):
        raise BadMessage("its size is odd, which its encoding does not allow")


def _from_planes(y: Bytes, u: Bytes, v: Bytes) -> Image.Image:
    luma = Image.fromarray(y)
    chroma = (Image.fromarray(c).resize(luma.size, Image.Resampling.NEAREST) for c in (u, v))
    return Image.merge("RGB", (luma, *chroma)).convert("RGB", _VIDEO_TO_RGB)
