"""A source or a label has one colour on the whole page, and no other has the same."""

import colorsys
from collections.abc import Iterator
from itertools import chain, count, islice

from mpdf_ros.config import Config
from mpdf_ros.config.objects import NOTHING

INK, SLATE, PALE = "#0f172a", "#64748b", "#b6c2d2"
"""For the arbiter, for what it is compared with, and for guides."""
OF_SOURCES = ("#2563eb", "#ea8a1f", "#0d9488", "#9333ea", "#db2777", "#65a30d", "#92603a")
OF_LABELS = (
    *("#bcd7f0", "#35507a", "#8fc9a8", "#e6c872", "#a98bc9", "#c9967a", "#5fa8b8", "#e8b4cd"),
    *("#7d9450", "#8a94a6", "#7a3e65", "#2f6f5e", "#d9e6a3", "#8c5a2b", "#6c7fd8", "#f3d9bd"),
    *("#b5527c", "#3f3f46", "#a5ece4", "#a8921f"),
)
BY_NAME = {
    "red": "#a8443c",
    "amber": "#e3a83c",
    "yellow": "#ead45c",
    "green": "#6dbb86",
    NOTHING: "#e5e9ef",
}
"""A red light in pale blue would be misread."""
GOLDEN_TURN = 0.381966


def source_colours(config: Config) -> list[str]:
    return list(islice(chain(OF_SOURCES, _more(0.7)), len(config.sources)))


def label_colours(config: Config) -> list[str]:
    """The safe label is the dark one."""
    first, dark, *rest = OF_LABELS
    fixed = {config.safe_label: dark, **BY_NAME} if config.safe_label else {**BY_NAME}
    free = chain((first, *[dark] * (not config.safe_label), *rest), _more(0.4))
    return [fixed.get(label) or next(free) for label in config.labels]


def _more(saturation: float) -> Iterator[str]:
    for turn in count():
        lightness = 0.35 + 0.35 * (turn * 2**0.5 % 1)
        parts = colorsys.hls_to_rgb(turn * GOLDEN_TURN % 1, lightness, saturation)
        yield "#" + bytes(round(255 * part) for part in parts).hex()
