"""The charts that sum up a run, as plotly figures."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpdf_ros.analysis import estimates, supply
from mpdf_ros.analysis.audit import Answers, channel_answers, vote_answers
from mpdf_ros.analysis.estimates import Estimate
from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.analysis.metrics import METRICS, vote_accuracy
from mpdf_ros.analysis.report.colours import INK, PALE, SLATE, source_colours
from mpdf_ros.analysis.report.sweep import Sweep
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.replay.calibration import calibration_error
from mpdf_ros.replay.simple_votes import SIMPLE_VOTES
from mpdf_ros.replay.summary import OURS

Json = dict[str, Any]

VOTE_DASHES = ("solid", "dash", "dot", "dashdot")
LONGEST_NAME = 22
FAINT = 0.45
CURVE_POINTS = 200
LEAST_IN_A_BIN = 5
MOST_DIAGRAMS = 16


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    figure: Json
    """Plotly's `data` and `layout`. Users' words in it must have been through `plain`."""


def plain(text: str) -> str:
    """Plotly reads tags and entities in any text that it draws."""
    return html.escape(text, quote=False)


def summary_panels(history: History, sweep: Sweep) -> list[Panel]:
    if not history.graded.any():
        return []
    compute = [_compute(history, sweep)] if sweep.points else []
    credit = [] if history.config.objects else [_credit(history)]  # nobody has any for a zone
    return [_votes(history), _error_curves(history), *compute, *credit]


def reliability_panels(history: History) -> list[Panel]:
    sources = zip(channel_answers(history), source_colours(history.config), strict=False)
    panels = [_reliability(answers, colour) for answers, colour in sources if len(answers.said)]
    return (
        [*panels[: MOST_DIAGRAMS - 1], _reliability(vote_answers(history), INK)] if panels else []
    )


def _votes(history: History) -> Panel:
    rows, names = history.rows[history.graded], list(history.config.sources)
    alone, simple = (rows[field] == rows["truth"][:, None] for field in ("said", "simple_label"))
    found = [
        vote_accuracy(history),
        *(estimates.share(right) for right in simple.T),
        *(estimates.share(alone[rows["said"][:, i] != NONE, i]) for i in range(len(names))),
    ]
    bars = {
        **_bars(found),
        "marker": {"color": [INK, *[SLATE] * len(SIMPLE_VOTES), *source_colours(history.config)]},
        "texttemplate": "%{x:.1%}",
        "textposition": "inside",
        "insidetextanchor": "start",
    }
    layout = _bar_layout([OURS, *SIMPLE_VOTES, *(f"{name} alone" for name in names)], 26)
    layout["xaxis"] = _axis("accuracy", range=[0, 1])
    caption = (
        "The vote's leading label, abstentions included. The simple votes get the first opinions "
        "only, and a source is scored where it spoke."
    )
    return Panel("Beside the simple votes", caption, {"data": [bars], "layout": layout})


def _error_curves(history: History) -> Panel:
    rows, ours = history.rows[history.graded], vote_answers(history)
    curves = [
        _error_curve(method, rows["simple_confidence"][:, i], right, SLATE, dash)
        for i, (method, dash) in enumerate(zip(SIMPLE_VOTES, VOTE_DASHES, strict=True))
        for right in [rows["simple_label"][:, i] == rows["truth"]]
    ]
    curves.append(_error_curve(OURS, ours.stated, ours.right, INK, "solid"))
    if (error := METRICS["error"].value(history)) is not None:
        curves.append(_this_run(float(history.acted[history.graded].mean()), error))
    layout = {
        "xaxis": _axis("coverage", range=[0, 1.02]),
        "yaxis": _axis("error", rangemode="tozero"),
    }
    caption = (
        "What each value of abstention.min_confidence would give. Point at a curve for the value; "
        "'mpdf tune' sets it for an aim."
    )
    return Panel("Error against coverage", caption, {"data": curves, "layout": layout})


def _error_curve(name: str, confidence: Floats, right: Flags, colour: str, dash: str) -> Json:
    steps = np.quantile(confidence, np.arange(CURVE_POINTS * 0.97) / CURVE_POINTS)
    thresholds = np.unique(np.floor(steps.astype(np.float64) * 1e4) / 1e4)
    order = np.argsort(confidence)
    kept = len(order) - np.searchsorted(confidence[order], thresholds)
    errors = np.cumsum(~right[order][::-1])[kept - 1]
    return {
        "name": name,
        "x": _numbers(kept / len(order)),
        "y": _numbers(errors / kept),
        "customdata": thresholds.tolist(),
        "mode": "lines" if len(kept) > 10 else "lines+markers",
        "line": {"color": colour, "dash": dash, "width": 3 if name == OURS else 1.3},
        "hovertemplate": "abstention.min_confidence: %{customdata}<br>"
        "coverage %{x:.1%}, error %{y:.1%}",
    }


def _compute(history: History, sweep: Sweep) -> Panel:
    points, (key, own, _) = sweep.points, supply.budget_of(history.config)
    is_priced, key = history.config.is_priced, key.removeprefix("deliberation.")
    spent = "cost %{x:.3g}" if is_priced else "refined %{x:.1%}"
    found = [point.accuracy for point in points]
    line = {
        "name": "at other budgets",
        "x": [point.compute for point in points],
        "y": [accuracy.value for accuracy in found],
        "customdata": [point.budget for point in points],
        "error_y": {**_whiskers(found), "color": PALE},
        "mode": "lines+markers",
        "line": {"color": INK},
        "hovertemplate": f"{key} %{{customdata}}<br>{spent}, right %{{y:.1%}}",
    }
    marks = [_this_run(p.compute, p.accuracy.value) for p in points if p.budget == own]
    across = _axis("cost for each case") | {"tickformat": ".3~g"}
    layout = {
        "xaxis": across if is_priced else _axis("opinions refined"),
        "yaxis": _axis("accuracy of the vote"),
    }
    part = "run" if sweep.decisions >= len(history) else f"first {sweep.decisions:,} decisions"
    budgets = ", ".join(f"{point.budget:g}" for point in points)
    caption = f"The {part}, with {key} at {budgets}. Agents may leave some of it unspent."
    caption += f" But {sweep.shortage}." if sweep.shortage else ""
    return Panel(
        f"Accuracy against {'cost' if is_priced else 'compute'}",
        caption,
        {"data": [line, *marks], "layout": layout},
    )


def _credit(history: History) -> Panel:
    rows, names = history.rows[history.graded], list(history.config.sources)
    spoke = rows["said"] != NONE
    bars = [
        {
            **_bars([estimates.mean(1.0 * rows[field][spoke[:, i], i]) for i in range(len(names))]),
            "name": name,
            "marker": {"color": source_colours(history.config), "opacity": opacity},
        }
        for name, field, opacity in (("team", "team_credit", 1), ("own", "own_credit", FAINT))
    ]
    layout = {**_bar_layout(names, 44), "xaxis": _axis("accuracy gained"), "showlegend": False}
    caption = (
        "Solid, for the team: how much more often the vote was right than it would have been "
        "without the agent. Pale, its own: how much more often the agent was right after "
        "refining or conceding."
    )
    return Panel("Credit for each agent", caption, {"data": bars, "layout": layout})


def _reliability(answers: Answers, colour: str) -> Panel:
    """The vote's confidence is calibrated as it is made, so it has only that curve."""
    diagonal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "hoverinfo": "skip"}
    traces: list[Json] = [{**diagonal, "line": {"color": PALE, "dash": "dot", "width": 1}}]
    traces[0]["showlegend"], errors = False, []
    stages = [("stated", answers.stated, "dot"), ("calibrated", answers.calibrated, "solid")]
    for name, confidence, dash in stages[answers.stated is answers.calibrated :]:
        claimed, accuracy, counts = estimates.reliability(confidence, answers.right)
        errors.append(f"{calibration_error(confidence, answers.right):.1%}")
        shown = counts >= LEAST_IN_A_BIN
        traces.append(
            {
                "name": name,
                "x": _numbers(claimed[shown]),
                "y": _numbers(accuracy[shown]),
                "customdata": counts[shown].tolist(),
                "mode": "lines+markers",
                "line": {"color": colour, "width": 1.5, "dash": dash},
                "opacity": FAINT if dash == "dot" else 1,
                "marker": {"size": _numbers(4 + 14 * np.sqrt(counts[shown] / counts.sum()))},
                "hovertemplate": "claims %{x:.0%}, right %{y:.0%} of %{customdata}",
            }
        )
    square = {"range": [-0.02, 1.05], "dtick": 0.25}
    layout = {"xaxis": _axis("confidence", **square), "yaxis": _axis("accuracy", **square)}
    figure = {"data": traces, "layout": {**layout, "height": 270, "showlegend": True}}
    return Panel(answers.name, f"Calibration error {' → '.join(errors)}", figure)


def _this_run(x: float, y: float) -> Json:
    marker = {"size": 13, "color": "white", "line": {"color": INK, "width": 2.5}}
    return {"name": "this run", "x": [x], "y": [y], "mode": "markers", "marker": marker}


def _bars(found: Sequence[Estimate | None]) -> Json:
    return {
        "type": "bar",
        "orientation": "h",
        "x": [estimate and estimate.value for estimate in found],
        "y": list(range(len(found))),
        "error_x": _whiskers(found),
        "hovertemplate": "%{x:.1%}<extra></extra>",
    }


def _whiskers(found: Sequence[Estimate | None]) -> Json:
    return {
        "array": [estimate and estimate.high - estimate.value for estimate in found],
        "arrayminus": [estimate and estimate.value - estimate.low for estimate in found],
        "color": "#94a3b8",
        "thickness": 1,
        "width": 3,
    }


def _bar_layout(names: Sequence[str], pitch: int) -> Json:
    ticks = {
        "tickvals": list(range(len(names))),
        "ticktext": [plain(_short(name)) for name in names],
    }
    axis = {**ticks, "autorange": "reversed", "showgrid": False, "zeroline": False}
    return {"yaxis": axis, "height": max(300, 70 + pitch * len(names))}


def _short(name: str) -> str:
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _axis(title: str, **more: object) -> Json:
    return {"title": {"text": title}, "tickformat": ".1~%", **more}


def _numbers(values: Floats) -> list[float]:
    numbers: list[float] = np.round(values.astype(np.float64), 5).tolist()
    return numbers
