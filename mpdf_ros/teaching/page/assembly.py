"""Put the page together."""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats
from mpdf_ros.errors import InputError
from mpdf_ros.replay.recording import Recording
from mpdf_ros.storage.atomic import replacing
from mpdf_ros.teaching.moment import AROUND_NS, Moment
from mpdf_ros.teaching.page.frames import OFFSETS_NS, REACH_NS, Frame, read_frames
from mpdf_ros.teaching.page.topics import choose_topics, require_topics

FOLDER = Path(__file__).parent
SCRIPTS = ("question.js", "answers.js", "views.js", "sources.js", "page.js")
MOST_CELLS = 150
"""Of one source's strip."""
MS = 1_000_000


def write_page(
    out: Path,
    recording: Recording,
    config: Config,
    moments: Sequence[Moment],
    topics: Sequence[str] = (),
    start_ns: int = 0,
) -> None:
    """`topics` are the cameras and scans to show. If there are none, a few are chosen.

    Times are shown from the stamp `start_ns`.
    """
    if not moments:
        raise InputError(f"{recording.path} has no moment to ask about")
    views = _views(recording, config, moments, topics)
    if not views:
        recording.warn(
            f"{recording.path} has no image or scan to show, so answer from your own notes or "
            "video; the page gives each moment's time"
        )
    question: dict[str, Any] = {
        "recording": recording.path.resolve().name,
        "labels": config.labels,
        "sources": list(config.sources),
        "moments": [_moment(moment) for moment in moments],
    }
    question |= {
        # Which topics are shown is left out, so that answers outlive a change of `--show`.
        "id": hashlib.sha256(repr((recording.path.resolve(), question)).encode()).hexdigest(),
        "seconds": [(moment.stamp_ns - start_ns) / 1e9 for moment in moments],
        "aroundMs": AROUND_NS // MS,
        "stepsMs": [offset_ns // MS for offset_ns in OFFSETS_NS],
        "reachMs": REACH_NS // MS,
        "views": [_view(topic, frames, moments) for topic, frames in views.items()],
    }
    page = Template(_read("page.html")).substitute(
        style=_read("page.css"),
        # No text of the user's can then close the script element.
        question=json.dumps(question, separators=(",", ":")).replace("<", "\\u003c"),
        script="\n".join(map(_read, SCRIPTS)),
    )
    with replacing(out) as file:
        file.write(page.encode())


def _read(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


def _views(
    recording: Recording, config: Config, moments: Sequence[Moment], names: Sequence[str]
) -> dict[str, dict[int, Frame]]:
    if (bag := recording.bag) is None:
        if names:
            raise InputError(
                f"--show: {recording.path} is a journal, which has no images or scans; "
                "give a bag, or leave out --show"
            )
        return {}
    topics = require_topics(bag, names) if names else choose_topics(bag, config)
    stamps = [moment.stamp_ns for moment in moments]
    return read_frames(bag, topics, stamps, recording.warn, required=bool(names))


def _view(topic: str, frames: dict[int, Frame], moments: Sequence[Moment]) -> dict[str, Any]:
    """Moments that are close together share their drawings."""
    places: dict[str, int] = {}
    around = [
        [
            {
                "ms": round((frame.stamp_ns - moment.stamp_ns) / MS),
                "drawing": places.setdefault(frame.drawing, len(places)),
            }
            for offset_ns in OFFSETS_NS
            if (frame := frames.get(moment.stamp_ns + offset_ns))
        ]
        for moment in moments
    ]
    return {"topic": topic, "frames": around, "drawings": list(places)}


def _moment(moment: Moment) -> dict[str, Any]:
    now = int(np.abs(moment.stamps - moment.stamp_ns).argmin())
    stride = math.ceil(len(moment.stamps) / MOST_CELLS)
    cells = slice(now % stride, None, stride)
    return {
        "stamp": str(moment.stamp_ns),  # a JavaScript number would lose its last digits
        **({"subject": moment.subject} if moment.subject else {}),
        "ms": _whole((moment.stamps[cells] - moment.stamp_ns) / MS),
        "lanes": [_lane(lane[cells], lane[now]) for lane in moment.opinions.swapaxes(0, 1)],
    }


def _lane(around: Floats, now: Floats) -> dict[str, Any]:
    """One source's leading label at each instant, and its first two at the moment."""
    leading = np.argsort(-now, kind="stable")[:2]
    return {
        "labels": around.argmax(axis=1).tolist(),
        "percents": _whole(100 * around.max(axis=1)),
        "said": list(zip(leading.tolist(), _whole(100 * now[leading]), strict=True)),
    }


def _whole(numbers: Floats) -> list[int]:
    return [round(number) for number in numbers.tolist()]
