"""Put the page together."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from mpdf_ros import __version__
from mpdf_ros.analysis import audit_text
from mpdf_ros.analysis.audit import audit
from mpdf_ros.analysis.history import STATUSES, History
from mpdf_ros.analysis.metrics import METRICS
from mpdf_ros.analysis.report import charts, columns
from mpdf_ros.analysis.report.charts import Fusion
from mpdf_ros.analysis.report.sweep import Sweep
from mpdf_ros.analysis.text import clock
from mpdf_ros.config import config_hash
from mpdf_ros.storage.atomic import replacing

FOLDER = Path(__file__).parent
SCRIPTS = ("run.js", "timeline.js", "decision.js", "page.js")


@dataclass(frozen=True)
class Origin:
    recording: str
    policy_name: str
    policy_digest: str
    arguments: Sequence[str]
    """Those with which `mpdf explain` sees the same run."""


def write_page(
    path: Path,
    history: History,
    origin: Origin,
    sweep: Sweep,
    panels: Sequence[Fusion] = (),
    opening: Fusion | None = None,
) -> None:
    """`opening` is shown above the timeline, and `panels` after the usual charts."""
    found, config = audit(history), history.config
    layout, packed = columns.pack(history)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("page.html").render(
        origin=origin,
        opening=opening,
        version=__version__,
        config_hash=config_hash(config),
        decisions=len(history),
        outcomes=found.outcomes,
        duration=clock(int(history.elapsed_ns[-1])).partition(".")[0],
        headlines=_headlines(history),
        advice=audit_text.advice(found),
        audit_headings=audit_text.HEADINGS,
        audit_rows=[
            (audit_text.figures(finding, found), audit_text.verdict(finding, found))
            for finding in audit_text.findings(found)
        ],
        panels=[*charts.summary_panels(history, sweep), *panels],
        diagrams=charts.reliability_panels(history),
        about={
            "count": len(history),
            "labels": config.labels,
            "sources": list(config.sources),
            "statuses": STATUSES,
            "words": history.words,
            "command": shlex.join(["mpdf", "explain", *origin.arguments]),
            "columns": layout,
        },
        packed=packed,
        style=(FOLDER / "page.css").read_text("utf-8"),
        plotly=get_plotlyjs(),
        script="\n".join((FOLDER / name).read_text("utf-8") for name in SCRIPTS),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _headlines(history: History) -> list[dict[str, Any]]:
    return [
        {"name": metric.name, "value": metric.text(value), "meaning": metric.meaning}
        for metric in METRICS.values()
        if (value := metric.value(history)) is not None
    ]
