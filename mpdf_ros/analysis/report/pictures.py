"""Each frame of objects as outlines, in the image and on the ground, for the page to draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.analysis.history import History
from mpdf_ros.analysis.odometer import Odometer
from mpdf_ros.analysis.report.columns import Columns, narrowest
from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.kernels.boxes import BOX, BOXED, LABEL, POSED, SCORE, SOLID
from mpdf_ros.objects import FrameDecision, FrameRecord, GradedFrame
from mpdf_ros.objects.geometry import footprints, outlines
from mpdf_ros.objects.sightings import as_drawn

FUSED, TRUE = -1, -2
"""Layers. Any other is a channel."""
LAYER, ID = -2, -1
"""Columns, after those of `kernels.boxes`."""
MOST_ROWS = 300_000
"""A run with more boxes keeps only every second frame, or fourth, and so on."""
MOST_OF_A_LAYER = 100
LEVELS = 4000
"""Coordinates are rounded to this many steps across a view."""
GROUND_MARGIN_M = 3.0


@dataclass
class _Picture:
    elapsed_ns: int
    layers: list[NDArray[np.float32]]


class Album:
    def __init__(self, config: Config) -> None:
        assert config.objects
        self._objects, self._sources = config.objects, config.learned_sources
        self._channels = [*self._sources, *(f"{name}.refine" for name in self._sources)]
        self._numbers: dict[tuple[int, int], int] = {}
        self._pictures: dict[int, _Picture] = {}
        self._odometer, self._frames, self._stride, self._rows = Odometer(), 0, 1, 0

    def add(self, happening: object) -> None:
        if isinstance(happening, FrameRecord):
            self._add_frame(happening)
        elif isinstance(happening, GradedFrame):
            number = self._numbers[_key(happening.record.decision)]
            self._draw(number, TRUE, happening.truth.rows)

    def pictures_of(self, history: History) -> Integers:
        """For each decision, the place of its frame's picture, or of the last one before."""
        keys = history.rows[["stamp_ns", "decided_ns"]].tolist()
        numbers = np.maximum.accumulate([self._numbers.get(key, 0) for key in keys])
        return narrowest(numbers // self._stride)

    def packed(self) -> tuple[dict[str, Columns], dict[str, Any]]:
        """The tables `frames` and `shapes`, and what the page must know to draw them."""
        pictures = list(self._pictures.values())
        each = [np.concatenate(picture.layers) for picture in pictures]
        rows = np.concatenate(each).astype(np.float64)
        frames = np.repeat(np.arange(len(each)), [len(part) for part in each])
        boxed, posed = np.flatnonzero(rows[:, BOXED]), np.flatnonzero(rows[:, POSED])
        views = [
            self._view("image", outlines(rows[boxed, BOX])),
            self._view(
                "ground", footprints(rows[posed, SOLID]) if len(posed) else np.zeros((0, 4, 2))
            ),
        ]
        places = np.concatenate((boxed, posed))
        order = np.argsort(places, kind="stable")
        rows, frames = rows[places[order]], frames[places[order]]
        corners = np.concatenate([corners for _, corners in views])[order]
        shapes = {
            "view": (order >= len(boxed)),
            "layer": rows[:, LAYER],
            "id": rows[:, ID],
            "label": rows[:, LABEL],
            "percent": np.floor(100 * rows[:, SCORE] + 1e-4),
            # A corner and its two sides, of which a box in the image has half at zero.
            "outline": np.hstack([corners[:, 0], *(corners[:, k] - corners[:, 0] for k in (1, 3))]),
        }
        tables = {
            "shapes": shapes,
            "frames": {
                "end": np.cumsum(np.bincount(frames, minlength=len(pictures))),
                "ms": np.array([round(picture.elapsed_ns / 1e6) for picture in pictures]),
            },
        }
        about = {
            "views": [view for view, _ in views],
            "labels": self._objects.labels,
            "sources": self._sources,
            "published": 100 * self._objects.min_confidence,
            "stride": self._stride,
        }
        return {name: {k: narrowest(v) for k, v in t.items()} for name, t in tables.items()}, about

    def _view(self, name: str, corners: Floats) -> tuple[dict[str, Any] | None, Floats]:
        """With x to the right and y down, from 0 to `LEVELS`. On the ground, ahead is up."""
        if not len(corners):
            return None, corners
        zone, on_ground = self._objects.zone, name == "ground"
        polygon = np.reshape(
            zone.polygon if zone and bool(zone.frame) == on_ground else (), (-1, 2)
        )
        if on_ground:
            corners, polygon = -corners[..., ::-1], -polygon[:, ::-1]
        bulk = np.quantile(corners.reshape(-1, 2), (0.001, 0.999), axis=0)
        held = np.concatenate((bulk, polygon, [(0, 0)]))
        low, high = (
            held.min(0) - on_ground * GROUND_MARGIN_M,
            held.max(0) + on_ground * GROUND_MARGIN_M,
        )
        scale = LEVELS / max((high - low).max(), 1e-6)
        view = {
            "name": name,
            "size": ((high - low) * scale).round().clip(1).tolist(),
            "origin": (-low * scale).round().tolist(),
            "scale": scale,
            "zone": ((polygon - low) * scale).round().tolist(),
        }
        return view, ((corners - low) * scale).clip(-2 * LEVELS, 3 * LEVELS).round()

    def _add_frame(self, frame: FrameRecord) -> None:
        self._odometer.advance(frame.decision.stamp_ns)
        self._numbers[_key(frame.decision)] = number = self._frames
        self._frames += 1
        if number % self._stride == 0:
            self._pictures[number] = _Picture(self._odometer.elapsed_ns, [])
            self._draw(number, FUSED, frame.fused, frame.ids)
            for name, rows in frame.sightings.items():
                self._draw(number, self._channels.index(name), as_drawn(rows))
        if self._rows > MOST_ROWS:
            self._stride *= 2
            self._pictures = {n: p for n, p in self._pictures.items() if n % self._stride == 0}
            self._rows = sum(len(rows) for p in self._pictures.values() for rows in p.layers)

    def _draw(self, number: int, layer: int, rows: Floats, ids: tuple[int, ...] = ()) -> None:
        if picture := self._pictures.get(number):
            marked = np.zeros((len(rows), rows.shape[1] + 2), np.float32)
            marked[:, :LAYER], marked[:, LAYER], marked[:, ID] = rows, layer, ids or 0
            picture.layers.append(marked[np.argsort(-rows[:, SCORE])[:MOST_OF_A_LAYER]])
            self._rows += len(picture.layers[-1])


def _key(decision: FrameDecision) -> tuple[int, int]:
    return decision.stamp_ns, decision.decided_ns
