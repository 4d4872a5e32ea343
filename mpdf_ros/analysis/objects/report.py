"""The report on objects: the usual page, with the most contested frame drawn on it."""

from pathlib import Path

import numpy as np

from mpdf_ros.analysis.objects.audit import scores
from mpdf_ros.analysis.objects.survey import Scene, Survey, survey
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.report.charts import BLUE, Fusion, Json, plain
from mpdf_ros.analysis.report.page import Origin, write_page
from mpdf_ros.analysis.report.sweep import Sweep
from mpdf_ros.analysis.text import clock, percent
from mpdf_ros.core.arrays import Floats
from mpdf_ros.kernels.boxes import BOX, BOXED, POSED, SCORE, SOLID
from mpdf_ros.objects.geometry import footprints, outlines
from mpdf_ros.objects.sightings import as_drawn, labels_of
from mpdf_ros.replay.summary import OURS

COLOURS = ("#ea8a1f", "#0d9488", "#9333ea", "#db2777", "#65a30d", "#64748b")
PALE_BLUE = "rgba(37, 99, 235, 0.3)"
MOST_DRAWN = 100


def report_objects(out: Path, playback: Playback, origin: Origin) -> None:
    found = survey(playback)
    opening = _frame(found.contested, playback.config.learned_labels)
    write_page(out, found.history, origin, Sweep(), _precision(found), opening)


def _frame(scene: Scene, labels: tuple[str, ...]) -> Fusion:
    record = scene.record
    in_image = bool(record.fused[:, BOXED].any())
    layers = [
        (name, as_drawn(rows), {"color": COLOURS[i % len(COLOURS)], "width": 1.5})
        for i, (name, rows) in enumerate(record.sightings.items())
    ]
    if scene.graded:
        layers.append(("labels", scene.graded.truth.rows, {"color": "#334155", "dash": "dot"}))
    layers.insert(0, (OURS, record.fused, {"color": PALE_BLUE, "width": 7}))
    data = [_layer(name, rows, line, labels, in_image) for name, rows, line in layers]
    axes: Json = {"xaxis": {"title": {"text": "x (m)"}}, "yaxis": {"title": {"text": "y (m)"}}}
    if in_image:
        axes = {"xaxis": {"title": {"text": "pixels"}}, "yaxis": {"autorange": "reversed"}}
    axes["yaxis"]["scaleanchor"] = "x"
    axes |= {"annotations": _captions(record.fused, labels, in_image), "height": 420}
    caption = (
        f"At {clock(scene.elapsed_ns)}: what each source drew, and the fused objects with their "
        "confidence. Click a name to hide it. 'mpdf explain' tells this frame in words."
    )
    return Fusion("The most contested frame", caption, {"data": data, "layout": axes})


def _drawn(rows: Floats, labels: tuple[str, ...], in_image: bool) -> list[tuple[Floats, str]]:
    """The outline and the caption of the most probable."""
    rows = rows[rows[:, BOXED if in_image else POSED] > 0]
    rows = rows[np.argsort(-rows[:, SCORE])[:MOST_DRAWN]]
    shapes = outlines(rows[:, BOX]) if in_image else footprints(rows[:, SOLID])
    return [
        (shape, plain(f"{labels[label]} {percent(score, 0)}"))
        for shape, label, score in zip(
            shapes.round(2), labels_of(rows), rows[:, SCORE], strict=True
        )
    ]


def _captions(rows: Floats, labels: tuple[str, ...], in_image: bool) -> list[Json]:
    """At three heights in turn, as neighbours' would collide."""
    style = {"ax": 0, "arrowcolor": PALE_BLUE, "arrowwidth": 1, "font": {"color": BLUE, "size": 11}}
    drawn = sorted(_drawn(rows, labels, in_image), key=lambda entry: entry[0][:, 0].mean())
    return [
        {
            "x": float(shape[:, 0].mean()),
            "y": float(shape[:, 1].min() if in_image else shape[:, 1].max()),
            "text": words,
            "ay": -12 - 15 * (place % 3),
            **style,
        }
        for place, (shape, words) in enumerate(drawn)
    ]


def _layer(name: str, rows: Floats, line: Json, labels: tuple[str, ...], in_image: bool) -> Json:
    trace: Json = {"type": "scatter", "mode": "lines", "name": plain(name), "line": line}
    trace |= {"x": [], "y": [], "hovertext": [], "hoverinfo": "text"}
    for shape, words in _drawn(rows, labels, in_image):
        trace["x"] += [*shape[[0, 1, 2, 3, 0], 0].tolist(), None]
        trace["y"] += [*shape[[0, 1, 2, 3, 0], 1].tolist(), None]
        trace["hovertext"] += [f"{plain(name)}: {words}"] * 6
    return trace


def _precision(found: Survey) -> list[Fusion]:
    bars: dict[str, Json] = {}
    for source, label, size, score in scores(found):
        if size == "all" and score.average_precision is not None:
            colour = BLUE if source == OURS else COLOURS[len(bars) % len(COLOURS)]
            bar: Json = {"type": "bar", "name": plain(source), "marker": {"color": colour}}
            bar = bars.setdefault(source, {**bar, "x": [], "y": []})
            bar["x"].append(plain(label))
            bar["y"].append(round(100 * score.average_precision, 1))
    caption = "Each detector alone and all fused, on the labelled frames, at an overlap of 0.5."
    layout = {"xaxis": {"type": "category"}, "yaxis": {"range": [0, 100], "ticksuffix": "%"}}
    figure = {"data": list(bars.values()), "layout": layout}
    return [Fusion("Average precision", caption, figure)] if bars else []
