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
from mpdf_ros.analysis.metrics import METRICS
from mpdf_ros.analysis.playback import Playback, Stream
from mpdf_ros.analysis.tune.aim import Aim, Counts
from mpdf_ros.analysis.tune.space import THRESHOLD
from mpdf_ros.core.events import Event, Opinion, Outcome, Refinement

MOST_KEPT_EVENTS = 400_000
"""More are not held in memory, but read again for each trial."""
THRESHOLDS_TRIED = 200
SHARES_SHOWN = (0, 0.05, 0.1, 0.2, 0.4, 0.6)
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
            if isinstance(event, Opinion):
                self.receipts.append(now_ns)
            if isinstance(event, Opinion | Refinement) and event.probabilities is not None:
                self.digest.update(event.probabilities.round(6).tobytes())
            elif isinstance(event, Outcome):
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
        return history.where(history.rows["decided_ns"] > self.cut_ns)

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
    finds_threshold: bool

    def histories(self, changes: Mapping[str, Any]) -> list[History]:
        return [part.tuning_history(changes) for part in self.parts if part.tuned_on]

    def judge(self, changes: Mapping[str, Any]) -> list[History]:
        return [part.held_out_history(changes) for part in self.parts if part.cut_ns != END_NS]

    def trial(self, changes: dict[str, Any]) -> Result:
        """A threshold changes nothing that is learned, so one replay tries every threshold."""
        if not self.finds_threshold:
            counts = count(self.histories(changes))
            return Result(changes, counts, self.aim.loss(counts))
        histories = self.histories({**changes, THRESHOLD: 0})
        confidences = np.concatenate([history.rows["confidence"] for history in histories])
        steps = np.quantile(confidences, np.arange(THRESHOLDS_TRIED) / THRESHOLDS_TRIED)
        results = []
        for threshold in sorted({0.0, *steps.round(4).tolist()}):
            counts = count([with_threshold(history, threshold) for history in histories])
            results.append(Result({**changes, THRESHOLD: threshold}, counts, self.aim.loss(counts)))
        others = [results[int(len(results) * dropped)] for dropped in SHARES_SHOWN]
        shown = {result.changes[THRESHOLD]: result.counts for result in others}
        best = min(results, key=lambda result: result.loss)
        if best.changes[THRESHOLD] and histories[0].config.fallback is not None:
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


def count(histories: Sequence[History]) -> Counts:
    trials = {name: [metric.trials(h) for h in histories] for name, metric in METRICS.items()}
    return {
        name: (sum(part.sum().item() for part in parts), sum(map(len, parts)))
        for name, parts in trials.items()
    }


def with_threshold(history: History, threshold: float) -> History:
    """As if `abstention.min_confidence` had been this high."""
    rows, config = history.rows.copy(), history.config
    by_vote = np.array([word == "vote" for word in history.words])[rows["reason"]]
    unsure = by_vote & (rows["confidence"] < threshold)
    rows["status"][unsure] = STATUSES.index("abstained")
    rows["label"][unsure] = (
        NONE if config.fallback is None else config.labels.index(config.fallback)
    )
    return replace(history, rows=rows)
