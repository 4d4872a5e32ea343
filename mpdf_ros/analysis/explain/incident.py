"""Replay up to one decision, and keep all that is needed to explain it."""

import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mpdf_ros.analysis.explain.moment import SECOND_NS, Moment, Odometer
from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.analysis.playback import Playback, Stream
from mpdf_ros.analysis.text import clock
from mpdf_ros.config import Config
from mpdf_ros.config.keys import flatten
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.driving import Driven
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Opinion, Refinement
from mpdf_ros.core.model import Model
from mpdf_ros.core.record import Record
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.core.stream import KEPT
from mpdf_ros.errors import InputError


@dataclass
class Incident:
    record: Record
    elapsed_ns: int
    config: Config
    """As it stood then, as do the next two."""
    model: Model
    sources: tuple[SourceStatus, ...]
    policy: str
    refinements: dict[int, Floats] = field(default_factory=dict)
    """What the recording holds for this case, by source, asked for or not."""
    graded: Graded | None = None
    published: Decision | None = None
    """What the node decided, where a journal was repeated."""
    retuned: dict[str, object] = field(default_factory=dict)
    """The settings that had changed since the recording began."""
    chosen_as: str = ""


def find_incident(playback: Playback, moment: Moment | None) -> Incident:
    """The decision nearest to the moment. With none, the one that most needs explaining."""
    chosen_as = ""
    if moment is None:
        moment, chosen_as = _most_notable(playback.history())
    first_segment, odometer, published = 0, Odometer(), None
    if playback.exact:
        first_segment, odometer, published = _nearest_published(playback, moment)
    incident = _Search(playback, moment, odometer).run(first_segment)
    incident.published, incident.chosen_as = published, chosen_as
    began, then = (flatten(config.model_dump()) for config in (playback.config, incident.config))
    if published:
        incident.retuned = {key: value for key, value in then.items() if began.get(key) != value}
    return incident


def _most_notable(history: History) -> tuple[Moment, str]:
    confidence = history.rows["confidence"]
    if history.wrong.any():
        place, why = np.where(history.wrong, confidence, -1).argmax(), "most confident mistake"
    else:
        place = np.where(history.rows["leading"] == NONE, 2, confidence).argmin()
        why = "least confident decision"
    return Moment(int(history.elapsed_ns[place]), False), why


def _nearest_published(playback: Playback, moment: Moment) -> tuple[int, Odometer, Decision]:
    """With its segment and the odometer at that segment's start, so that no other is replayed."""
    odometer, nearest, least_ns = Odometer(), None, 0
    for number, segment in enumerate(playback.recording.segments):
        at_start = copy.copy(odometer)
        for decision in segment.decisions():
            distance_ns = abs(odometer.past(moment, decision.stamp_ns))
            odometer.advance(decision.stamp_ns)
            if nearest is None or distance_ns < least_ns:
                nearest, least_ns = (number, at_start, decision), distance_ns
    if nearest is None:
        raise InputError(f"{playback.recording.path} holds no decision")
    return nearest


class _Search:
    """Deciding a case changes the model's memory, so near the moment it is copied first."""

    def __init__(self, playback: Playback, moment: Moment, odometer: Odometer) -> None:
        self._playback, self._moment, self._odometer = playback, moment, odometer
        self._reach_ns = SECOND_NS
        self._near = False
        self._model = Model(playback.config)
        self._refinements: deque[Refinement] = deque(maxlen=KEPT * len(playback.config.sources))
        self._best: Incident | None = None
        self._distance_ns = 0
        self._passed = 0
        """How many decisions have come since the best, once the moment has gone by."""

    def run(self, first_segment: int) -> Incident:
        playback = self._playback
        live, patience = playback.exact, playback.config.outcomes.max_pending
        happenings = (
            (arbiter, happening)
            for arbiter, stream in playback.runs(first_segment)
            for happening in playback.drive(arbiter, self._watch(arbiter, stream), live)
        )
        for arbiter, happening in happenings:
            best = self._best
            if isinstance(happening, Record):
                self._consider(happening, arbiter)
            elif isinstance(happening, Graded) and best:
                same = happening.record.decision == best.record.decision
                best.graded = happening if same else best.graded
            if best and self._passed > (2 if best.graded and best.graded.credit else patience):
                break
        if self._best is None or self._distance_ns > self._reach_ns:
            raise InputError(
                f"{playback.recording.path} has no decision near that time" + self._nearest_hint()
            )
        return self._best

    def _watch(self, arbiter: Driven, stream: Stream) -> Stream:
        self._model = copy.deepcopy(arbiter.agents.model)
        for now_ns, event in stream:
            if isinstance(event, Opinion):
                past_ns = self._odometer.past(self._moment, event.stamp_ns)
                self._near = abs(past_ns) <= 2 * self._reach_ns
            elif isinstance(event, Refinement):
                self._refinements.append(event)
            if self._near:
                self._model = copy.deepcopy(arbiter.agents.model)
            yield now_ns, event

    def _consider(self, record: Record, arbiter: Driven) -> None:
        decision = record.decision
        past_ns = self._odometer.past(self._moment, decision.stamp_ns)
        self._odometer.advance(decision.stamp_ns)
        self._reach_ns = max(self._reach_ns, decision.valid_until_ns - decision.decided_ns)
        if self._best is None or abs(past_ns) < self._distance_ns:
            policy, self._distance_ns, self._passed = arbiter.agents.policy, abs(past_ns), 0
            self._best = Incident(
                record=record,
                elapsed_ns=self._odometer.elapsed_ns,
                config=arbiter.config,
                model=self._model,
                sources=arbiter.status() if abs(past_ns) <= self._reach_ns else (),
                policy=policy.name + ("" if policy.digest == policy.name else f" {policy.digest}"),
            )
        elif self._distance_ns <= self._reach_ns:
            self._passed += 1
        if self._near:
            self._best.refinements.update(self._refinements_of(self._best))

    def _refinements_of(self, incident: Incident) -> Iterator[tuple[int, Floats]]:
        names, stamps = list(incident.config.sources), incident.record.case.stamps
        tolerance_ns = nanoseconds(incident.config.gather.tolerance_ms)
        for refinement in self._refinements:
            if refinement.source in names and refinement.probabilities is not None:
                source = names.index(refinement.source)
                if abs(refinement.stamp_ns - stamps[source]) <= tolerance_ns:
                    yield source, refinement.probabilities

    def _nearest_hint(self) -> str:
        if self._best is None:
            return ""
        stamp_ns = self._best.record.decision.stamp_ns
        return f"; the nearest is --at {clock(self._best.elapsed_ns)}, or --stamp {stamp_ns}"
