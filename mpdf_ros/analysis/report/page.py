"""Put the page together."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from mpdf_ros import __version__
from mpdf_ros.analysis import audit_text, conflict_text
from mpdf_ros.analysis.against import telling
from mpdf_ros.analysis.against.contest import Contest
from mpdf_ros.analysis.audit import LEAST_OUTCOMES, Audit, audit
from mpdf_ros.analysis.history import STATUSES, History
from mpdf_ros.analysis.metrics import metrics_of
from mpdf_ros.analysis.objects.compare import ranking
from mpdf_ros.analysis.objects.survey import Survey
from mpdf_ros.analysis.report import charts, colours, columns
from mpdf_ros.analysis.report.confusion import confusion
from mpdf_ros.analysis.report.pictures import Album
from mpdf_ros.analysis.report.sweep import Sweep
from mpdf_ros.analysis.subjects import subject_table
from mpdf_ros.analysis.text import Table, clock, counted, health_word
from mpdf_ros.config import config_hash
from mpdf_ros.replay.summary import OURS
from mpdf_ros.storage.atomic import replacing

FOLDER = Path(__file__).parent
SCRIPTS = ("run.js", "view.js", "lanes.js", "timeline.js", "decision.js", "picture.js", "page.js")
MARGIN = 0.15
"""A link to a stretch shows this much more on either side."""


@dataclass(frozen=True)
class Origin:
    recording: str
    policy_name: str
    policy_digest: str
    arguments: Sequence[str]
    """Those with which `mpdf explain` sees the same run."""
    label_command: str = ""


@dataclass(frozen=True)
class Objects:
    survey: Survey
    album: Album


@dataclass(frozen=True)
class _Linked:
    table: Table
    links: Sequence[str]
    """The address that the first cell of each row leads to."""


def write_page(
    path: Path,
    history: History,
    origin: Origin,
    sweep: Sweep,
    contest: Contest | None = None,
    objects: Objects | None = None,
) -> None:
    """For `objects`, the history is the survey's frames or its sample."""
    found, whole = audit(history), objects.survey.frames if objects else history
    tables, about = {"run": columns.decisions(history)}, _about(history, found, origin)
    if contest:
        added = {"theirs": contest.theirs, "differs": contest.differs}
        tables["run"] |= {name: columns.narrowest(values) for name, values in added.items()}
        about["against"] = {"topic": contest.old.topic, "labels": contest.old.labels}
    if objects:
        drawn, about["pictures"] = objects.album.packed()
        tables |= drawn
        tables["run"]["picture"] = objects.album.pictures_of(history)
        about["pictures"]["sampled"] = history is not whole
        about["opening"] = [objects.survey.contested.elapsed_ns / 1e9] * 2
    about["columns"], packed = columns.pack(tables)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("page.html").render(
        origin=origin,
        version=__version__,
        config_hash=config_hash(whole.config),
        extent=_extent(whole, objects),
        headlines=_headlines(whole),
        lead=audit_text.headline(found),
        sample=None if history is whole else f"{len(history):,}",
        ranking=objects and _linked(ranking({OURS: objects.survey})),
        against=contest and telling.summary(contest),
        against_tables=[_linked(table) for table in telling.tables(contest)] if contest else [],
        conflict_tables=list(map(_linked, conflict_text.tables(found.failures, found.conflict))),
        subject_table=_subjects(found),
        **_with_outcomes(history, found, sweep),
        how_to_label="" if found.best_source or objects else audit_text.HOW_TO_LABEL,
        about=about,
        packed=packed,
        style=(FOLDER / "page.css").read_text("utf-8"),
        plotly=get_plotlyjs(),
        script="\n".join((FOLDER / name).read_text("utf-8") for name in SCRIPTS),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def _about(history: History, found: Audit, origin: Origin) -> dict[str, Any]:
    """What the page's scripts are told. Times are in seconds."""
    config, places = history.config, {key: i for i, key in enumerate(history.subjects)}
    failures = [
        {
            "source": list(config.sources).index(failure.source),
            "span": [failure.start_ns / 1e9, failure.end_ns / 1e9],
            "subjects": [places[key] for key in failure.subjects],
        }
        for failure in found.failures
        if failure.share is not None
    ]
    return {
        "count": len(history),
        "loops": history.loops,
        "labels": config.labels,
        "labelColours": colours.label_colours(config),
        "sources": list(config.sources),
        "sourceColours": colours.source_colours(config),
        "subjects": history.subjects,
        "worstSubjects": [places[grade.subject] for grade in found.subjects],
        "subjectOptions": [
            shlex.quote(f"--subject={key}") if key and history.has_subjects else ""
            for key in history.subjects
        ],
        "statuses": STATUSES,
        "words": list(map(health_word, history.words)),
        "learns": not np.allclose(history.rows["worth"], history.rows["stated"], atol=0.01),
        "deliberates": not config.objects,
        "failures": failures,
        "opening": failures[0]["span"] if failures else None,
        "command": shlex.join(["mpdf", "explain", *origin.arguments]),
    }


def _with_outcomes(history: History, found: Audit, sweep: Sweep) -> dict[str, Any]:
    enough = found.outcomes >= LEAST_OUTCOMES
    return {
        "advice": audit_text.advice(found),
        "audit_headings": audit_text.HEADINGS,
        "audit_rows": [
            (audit_text.figures(finding, found), audit_text.verdict(finding, found))
            for finding in audit_text.findings(found) * enough
        ],
        "intervals": audit_text.INTERVALS,
        "confusion": confusion(history),
        "panels": charts.summary_panels(history, sweep),
        "diagrams": charts.reliability_panels(history),
    }


def _extent(history: History, objects: Objects | None) -> str:
    duration = clock(int(history.elapsed_ns[-1] - history.elapsed_ns[0]), 0)
    if objects:
        labelled = objects.survey.tally.frames
        return f"{counted(len(history), 'frame')} in {duration}, {labelled:,} with labels"
    keys = list(filter(None, history.by_subject))
    on = f" on {f'{len(keys):,} subjects' if keys[1:] else repr(keys[0])}" if keys else ""
    outcomes = f"{history.graded.sum():,} with an outcome"
    return f"{counted(len(history), 'decision')}{on} in {duration}, {outcomes}"


def _headlines(history: History) -> list[dict[str, Any]]:
    return [
        {"name": metric.name, "value": metric.text(value), "meaning": metric.meaning}
        for metric in metrics_of(history.config).values()
        if (value := metric.value(history)) is not None
    ]


def _linked(table: Table) -> _Linked:
    def link(start_s: float, end_s: float) -> str:
        margin_s = MARGIN * (end_s - start_s) + 0.5
        return f"#from={max(start_s - margin_s, 0):.3f}&to={end_s + margin_s:.3f}"

    return _Linked(table, [link(start / 1e9, end / 1e9) for start, end in table.spans])


def _subjects(found: Audit) -> _Linked:
    table = subject_table(found.subjects)
    return _Linked(table, ["#" + urlencode({"subject": row[0]}) for row in table.rows])
