"""The recordings, each split into a part to tune on and a later part to judge on."""

import hashlib
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from mpdf_ros.analysis import supply
from mpdf_ros.analysis.history import NONE, STATUSES, History
from mpdf_ros.analysis.metrics import metrics_of
from mpdf_ros.analysis.playback import Playback, Stream
from mpdf_ros.analysis.tune.aim import OF_PUBLISHING, Aim, Counts
from mpdf_ros.analysis.tune.space import TO_ACT
from mpdf_ros.config import with_changes
from mpdf_ros.core.events import Detections, Event, Opinion, Opinions, Outcome, Refinement

MOST_KEPT_EVENTS = 400_000
"""More are not held in memory, but read again for each trial."""
THRESHOLDS_TRIED = 200
SHARES_SHOWN = (0, 0.05, 0.1, 0.2, 0.4, 0.6)
"""Of the decisions, that the other thresholds shown would abstain on."""
PUBLISHING_SHOWN = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
AFTER_READING = {"deliberation", "abstention", "vote", "gather", "costs"}
"""Sections of the config that do not change how messages become events."""
END_NS = 2**63 - 1


@dataclass(frozen=True)
class Result:
    changes: dict[str, Any]
    counts: Counts
    loss: float
    other_thresholds: Sequence[tuple[float, Counts]] = ()
    """What a few other thresholds would give, with the same other settings."""


class _Survey:
    """Notes how many events there are, when the opinions came, and a hash of what they say."""

    def __init__(self) -> None:
        self.events = 0
        self.receipts = array("q")
        self.digest = hashlib.sha256()

    def watch(self, stream: Stream) -> Stream:
        for now_ns, event in stream:
            self.events += 1
            if (kind := supply.kind_of(event)) and kind[1] is Opinion:
                self.receipts.append(now_ns)
            if isinstance(event, Opinion | Refinement | Opinions) and kind:
                self.digest.update(np.round(np.asarray(event.probabilities), 6).tobytes())
            elif isinstance(event, Outcome | Detections):
                self.digest.update(repr(event).encode())
            yield now_ns, event


class Part:
    """One recording. What is received after `cut_ns` is held out."""

    def __init__(self, playback: Playback, held_out: float, room: int) -> None:
        self.playback = playback.quiet()
        survey = _Survey()
        if warning := supply.shortage(playback.config, survey.watch(playback.events())):
            playback.warn(f"{playback.recording.path}: {warning}")
        place = round((1 - held_out) * len(survey.receipts))
        self.cut_ns = survey.receipts[place] - 1 if place < len(survey.receipts) else END_NS
        self.tuned_on = place > 0
        self.digest = f"{survey.digest.hexdigest()} {self.cut_ns}"
        """Names the data, wherever it lies."""
        self._fits = survey.events <= room
        self._kept: tuple[str, list[tuple[int, Event]]] = "", []

    def tuning_history(self, changes: Mapping[str, Any]) -> History:
        playback = self.playback.changed(changes)
        return playback.history(takewhile(lambda e: e[0] <= self.cut_ns, self._stream(playback)))

    def held_out_history(self, changes: Mapping[str, Any]) -> History:
        """The arbiter has lived through the first part, as it would have on the robot."""
        playback = self.playback.changed(changes)
        history = playback.history(self._stream(playback))
        return history.after(self.cut_ns)

    def _stream(self, playback: Playback) -> Stream:
        if not self._fits:
            return playback.events()
        reading = playback.config.model_dump_json(exclude=AFTER_READING)
        if self._kept[0] != reading:
            self._kept = reading, list(playback.events())
        return self._kept[1]


@dataclass(frozen=True)
class Bench:
    parts: Sequence[Part]
    aim: Aim
    threshold: str | None
    """The key of the one that each trial finds."""

    def histories(self, changes: Mapping[str, Any]) -> list[History]:
        return [part.tuning_history(changes) for part in self.parts if part.tuned_on]

    def judge(self, changes: Mapping[str, Any]) -> list[History]:
        return [part.held_out_history(changes) for part in self.parts if part.cut_ns != END_NS]

    def trial(self, changes: dict[str, Any]) -> Result:
        """A threshold changes nothing that is learned, so one replay tries every threshold."""
        if (key := self.threshold) is None:
            counts = count(self.histories(changes))
            return Result(changes, counts, self.aim.loss(counts))
        histories = self.histories({**changes, key: 0})
        tables = (run.rows if key == TO_ACT else run.hits[run.hits["found"]] for run in histories)
        confidences = np.concatenate([*(table["confidence"] for table in tables), [0]])
        steps = np.quantile(confidences, np.arange(THRESHOLDS_TRIED) / THRESHOLDS_TRIED)
        steady = {} if key == TO_ACT else count(histories)
        results, usual = [], PUBLISHING_SHOWN if steady else ()
        for threshold in sorted({0.0, *usual, *steps.round(4).tolist()}):
            runs = [with_threshold(history, key, threshold) for history in histories]
            counts = {**steady, **count(runs, OF_PUBLISHING if steady else None)}
            results.append(Result({**changes, key: threshold}, counts, self.aim.loss(counts)))
        others = [result for result in results if result.changes[key] in usual]
        others = others or [results[int(len(results) * dropped)] for dropped in SHARES_SHOWN]
        shown = {result.changes[key]: result.counts for result in others}
        best = min(results, key=lambda result: result.loss)
        if key == TO_ACT and best.changes[key] and histories[0].config.fallback is not None:
            # Precautions and unanimous sources pass a threshold that their confidence does not.
            counts = count(self.histories(best.changes))
            best = Result(best.changes, counts, self.aim.loss(counts))
        return replace(best, other_thresholds=list(shown.items()))


def split(tuned_on: Sequence[Playback], judged_on: Sequence[Playback], share: float) -> list[Part]:
    """With nothing given to judge on, the last `share` of each recording is held out."""
    config, room = tuned_on[0].config, MOST_KEPT_EVENTS // (len(tuned_on) + len(judged_on))
    shares = [(playback, 0 if judged_on else share) for playback in tuned_on]
    shares += [(playback, 1) for playback in judged_on]
    return [Part(replace(playback, config=config), held, room) for playback, held in shares]


def count(histories: Sequence[History], names: Sequence[str] | None = None) -> Counts:
    metrics = metrics_of(histories[0].config)
    return {name: metrics[name].count(*histories) for name in names or metrics}


def with_threshold(history: History, key: str, threshold: float) -> History:
    """As if that key had been this high."""
    if key != TO_ACT:
        return replace(history, config=with_changes(history.config, {key: threshold}))
    rows, config = history.rows.copy(), history.config
    by_vote = np.array([word == "vote" for word in history.words])[rows["reason"]]
    unsure = by_vote & (rows["confidence"] < threshold)
    rows["status"][unsure] = STATUSES.index("abstained")
    rows["label"][unsure] = (
        NONE if config.fallback is None else config.labels.index(config.fallback)
    )
    return replace(history, rows=rows)
