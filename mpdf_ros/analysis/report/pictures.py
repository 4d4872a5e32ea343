"""Each frame of objects as outlines, in each image and on the ground, for the page to draw."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpdf_ros.analysis.history import History
from mpdf_ros.analysis.odometer import Odometer
from mpdf_ros.analysis.report.charts import Json
from mpdf_ros.analysis.report.columns import Columns, narrowest
from mpdf_ros.analysis.stretches import runs
from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.kernels.boxes import BOX, BOXED, IMAGE, LABEL, POSED, SCORE, SOLID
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
WIDEST_M = 400.0
"""Poses that spread further are on a map. Each picture is then centred on its own objects."""


@dataclass
class _Picture:
    elapsed_ns: int
    layers: list[Floats]


class Album:
    def __init__(self, config: Config) -> None:
        assert config.objects
        self._objects, self._sources = config.objects, config.learned_sources
        self._cameras = config.camera_topics
        self._channels = [*self._sources, *(f"{name}.refine" for name in self._sources)]
        self._numbers: dict[tuple[int, int], int] = {}
        self._pictures: dict[int, _Picture] = {}
        self._odometer, self._frames, self._stride, self._rows = Odometer(), 0, 1, 0

    def add(self, happening: object) -> None:
        if isinstance(happening, FrameRecord):
            self._add_frame(happening)
        elif isinstance(happening, GradedFrame):
            # A journal may begin with labels for frames from before its start.
            number = self._numbers.get(_key(happening.record.decision), -1)
            self._draw(number, TRUE, happening.truth.rows)

    def pictures_of(self, history: History) -> Integers:
        """For each decision, the place of its frame's picture, or of the last one before."""
        keys = history.rows[["stamp_ns", "decided_ns"]].tolist()
        numbers = np.maximum.accumulate([self._numbers.get(key, 0) for key in keys])
        return narrowest(numbers // self._stride)

    def packed(self) -> tuple[dict[str, Columns], Json]:
        """The tables `frames` and `shapes`, and what the page must know to draw them."""
        pictures = list(self._pictures.values())
        each = [np.concatenate(picture.layers) for picture in pictures]
        rows = np.concatenate(each)
        frames = np.repeat(np.arange(len(each)), [len(part) for part in each])
        views, chosen, outlined = zip(*self._views(rows, frames), strict=True)
        order = np.argsort(places := np.concatenate(chosen), kind="stable")
        rows, frames = rows[places[order]], frames[places[order]]
        corners = np.concatenate(outlined)[order]
        shapes = {
            "view": np.repeat(np.arange(len(views)), list(map(len, chosen)))[order],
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
            "views": views,
            "labels": self._objects.labels,
            "sources": self._sources,
            "published": 100 * self._objects.min_confidence,
            "stride": self._stride,
        }
        return {name: {k: narrowest(v) for k, v in t.items()} for name, t in tables.items()}, about

    def _views(self, rows: Floats, frames: Integers) -> Iterator[tuple[Json, Integers, Floats]]:
        """Each with the places of its rows, and their corners. On the ground, ahead is up."""
        zone, boxed = self._objects.zone, rows[:, BOXED] > 0
        polygon = np.reshape(zone.polygon if zone else (), (-1, 2))
        on_ground = bool(zone and zone.frame)
        for image in np.unique(rows[boxed, IMAGE]).astype(np.int64).tolist():
            places = np.flatnonzero(boxed & (rows[:, IMAGE] == image))
            own = polygon[:0] if on_ground or image else polygon
            view, corners = _fitted(outlines(rows[places, BOX]), own, 0)
            title = self._cameras[image] if self._cameras[1:] else "In the image"
            yield {**view, "name": "image", "title": title}, places, corners
        if len(places := np.flatnonzero(rows[:, POSED])):
            ground, own = footprints(rows[places, SOLID]), polygon if on_ground else polygon[:0]
            if np.quantile(np.abs(ground), 0.999) > WIDEST_M / 2:
                for frame in runs(frames[places]):
                    ground[frame] -= np.median(ground[frame], (0, 1))
                own = own[:0]
            view, corners = _fitted(-ground[..., ::-1], -own[:, ::-1], GROUND_MARGIN_M)
            yield {**view, "name": "ground"}, places, corners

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
            marked = np.zeros((len(rows), rows.shape[1] + 2))
            marked[:, :LAYER], marked[:, LAYER], marked[:, ID] = rows, layer, ids or 0
            picture.layers.append(marked[np.argsort(-rows[:, SCORE])[:MOST_OF_A_LAYER]])
            self._rows += len(picture.layers[-1])


def _fitted(corners: Floats, zone: Floats, margin: float) -> tuple[Json, Floats]:
    """A view of nearly all the corners, the zone and the origin, from 0 to `LEVELS`."""
    bulk = np.quantile(corners.reshape(-1, 2), (0.001, 0.999), axis=0)
    held = np.concatenate((bulk, zone, [(0, 0)]))
    low, high = held.min(0) - margin, held.max(0) + margin
    scale = LEVELS / max((high - low).max(), 1e-6)
    view = {
        "size": ((high - low) * scale).round().clip(1).tolist(),
        "origin": (-low * scale).round().tolist(),
        "scale": scale,
        "zone": ((zone - low) * scale).round().tolist(),
    }
    return view, ((corners - low) * scale).clip(-2 * LEVELS, 3 * LEVELS).round()


def _key(decision: FrameDecision) -> tuple[int, int]:
    return decision.stamp_ns, decision.decided_ns
