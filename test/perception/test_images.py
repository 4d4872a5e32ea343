import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from mpdf_ros.adapters.reading import BadMessage
from mpdf_ros.perception.images import decode
from support.small_models import image

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
# Red, green, blue and white in BT.601's limited range.
COLOURS = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]])
YUV = np.array([[81, 90, 240], [145, 54, 34], [41, 240, 110], [235, 128, 128]], np.uint8)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("kind", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize("layout", ["rgb", "bgr", "rgba", "bgra", "mono"])
def test_packed_pixels_are_read_whatever_their_order_depth_and_padding(layout, kind, padding):
    channels = [0] if layout == "mono" else ["rgb".find(letter) for letter in layout]
    pixels = RGB[..., channels].astype(int)
    pixels, bits = (pixels, 8) if kind == "u1" else (pixels * 256 + 5, 16)
    picture = decode(image(pixels.astype(kind), f"{layout}{bits}", padding))
    assert np.array_equal(picture, RGB[..., 0] if layout == "mono" else RGB)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_bayer_cell_becomes_one_pixel(pattern, bits):
    mosaic = np.zeros((13, 17), f"u{bits // 8}")
    for place, letter in enumerate(pattern):
        mosaic[place // 2 : 12 : 2, place % 2 : 16 : 2] = RGB[..., "rgb".index(letter)]
    assert np.array_equal(decode(image(mosaic << (bits - 8), f"bayer_{pattern}{bits}", 1)), RGB)


@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")],
)
def test_packed_yuv_gives_its_colours(encoding, order):
    pairs = YUV[:, ["yuv".index(letter) for letter in order]].reshape(1, 8, 2)
    picture = np.asarray(decode(image(pairs, encoding, 4)))
    assert np.abs(picture[0] - COLOURS.repeat(2, 0)).max() <= 2


@pytest.mark.parametrize(("encoding", "chroma"), [("nv12", [1, 2]), ("nv21", [2, 1])])
def test_planar_yuv_gives_its_colours(encoding, chroma):
    planes = np.stack([YUV[:, 0].repeat(2), YUV[:, 0].repeat(2), YUV[:, chroma].ravel()])
    picture = np.asarray(decode(image(planes, encoding, 4, height=2)))
    assert np.abs(picture - COLOURS.repeat(2, 0)).max() <= 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"encoding": "32FC1"}, "'32FC1' names no colours"),
        ({"encoding": "8UC3"}, "'8UC3' names no colours"),
        ({"width": 0}, "empty"),
        ({"step": 23}, "step is too small"),
        ({"height": 2**32 - 1}, "less data"),
        ({"data": b""}, "less data"),
        ({"encoding": "yuyv", "width": 7}, "odd"),
        ({"encoding": "nv12"}, "less data"),
        ({"encoding": "bayer_rggb8", "height": 1}, "empty"),
    ],
)
def test_a_bad_image_names_its_fault(changes, cause):
    with pytest.raises(BadMessage, match=cause):
        decode(image(RGB, **changes))


def png(pixels, form="png", end=None):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return SimpleNamespace(format=form, data=file.getvalue()[:end])


def test_a_compressed_image_is_read_unless_it_is_cut_or_of_depth():
    grey = RGB[..., 0].astype(np.uint16) * 256
    assert np.array_equal(decode(png(RGB)), RGB)
    assert np.array_equal(decode(png(grey, "mono16; png compressed")), RGB[..., 0])
    with pytest.raises(BadMessage, match="no whole JPEG"):
        decode(png(RGB, end=60))
    with pytest.raises(BadMessage, match="depth"):
        decode(png(grey, "16UC1; compressedDepth png"))
