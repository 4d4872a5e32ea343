"""Replay up to one decision, and keep all that is needed to explain it."""

import copy
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mpdf_ros.analysis.explain.moment import Moment
from mpdf_ros.analysis.history import NONE, History, check_subject
from mpdf_ros.analysis.odometer import Odometer
from mpdf_ros.analysis.playback import Playback, Stream
from mpdf_ros.analysis.text import clock
from mpdf_ros.config import Config
from mpdf_ros.config.keys import flatten
from mpdf_ros.config.section import SECOND_NS, nanoseconds
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.driving import Driven
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Opinion, Opinions, Refinement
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
    other_subjects: list[str] = field(default_factory=list)
    """Those that were decided at the same stamp, where the user named none."""


def find_incident(
    playback: Playback, moment: Moment | None, subject: str | None = None
) -> Incident:
    """The decision nearest to the moment. With none, the one that most needs explaining."""
    chosen_as = ""
    if moment is None:
        moment, subject, chosen_as = _most_notable(playback.history().about(subject))
    first_segment, odometer = 0, Odometer()
    if playback.exact:
        first_segment, odometer = _nearest_segment(playback, moment, subject)
    incident = _Search(playback, moment, subject, odometer).run(first_segment)
    incident.chosen_as = chosen_as
    if playback.exact:
        incident.published = _published(playback, first_segment, incident.record.decision)
    began, then = (flatten(config.model_dump()) for config in (playback.config, incident.config))
    if incident.published:
        incident.retuned = {key: value for key, value in then.items() if began.get(key) != value}
    return incident


def _most_notable(history: History) -> tuple[Moment, str | None, str]:
    confidence = history.rows["confidence"]
    if history.wrong.any():
        place, why = np.where(history.wrong, confidence, -1).argmax(), "most confident mistake"
    else:
        place = np.where(history.rows["leading"] == NONE, 2, confidence).argmin()
        why = "least confident decision"
    row = history.rows[place]
    moment = Moment(int(row["elapsed_ns" if history.loops else "stamp_ns"]), not history.loops)
    return moment, history.subjects[row["subject"]] or None, why


def _nearest_segment(
    playback: Playback, moment: Moment, subject: str | None
) -> tuple[int, Odometer]:
    """With the odometer at its start, so that no other segment is replayed."""
    odometer, nearest, least_ns, known = Odometer(), None, 0, set()
    for number, segment in enumerate(playback.recording.segments):
        at_start = copy.copy(odometer)
        for decision in segment.decisions():
            distance_ns = moment.distance_ns(decision.stamp_ns, odometer)
            odometer.advance(decision.stamp_ns)
            known.add(decision.subject)
            if subject in (None, decision.subject) and (nearest is None or distance_ns < least_ns):
                nearest, least_ns = (number, at_start), distance_ns
    if subject is not None:
        check_subject(subject, sorted(known))
    if nearest is None:
        raise InputError(f"{playback.recording.path} holds no decision")
    return nearest


def _published(playback: Playback, segment: int, replayed: Decision) -> Decision | None:
    """The node's own decision on the same case, or else its nearest."""
    published = playback.recording.segments[segment].decisions()
    return min(
        (decision for decision in published if decision.subject == replayed.subject),
        key=lambda d: (
            abs(d.stamp_ns - replayed.stamp_ns),
            abs(d.decided_ns - replayed.decided_ns),
        ),
        default=None,
    )


class _Search:
    """Deciding a case changes the model's memory, so near the moment it is copied first."""

    def __init__(
        self, playback: Playback, moment: Moment, subject: str | None, odometer: Odometer
    ) -> None:
        self._subject = subject
        self._known: dict[str, None] = {}
        self._playback, self._moment, self._odometer = playback, moment, odometer
        self._reach_ns = SECOND_NS
        self._near = False
        self._model = Model(playback.config)
        self._refinements: deque[Refinement | Opinions] = deque(
            maxlen=KEPT * len(playback.config.sources)
        )
        self._best: Incident | None = None
        self._distance_ns = 0
        self._last_ns: int | None = None
        self._passed = 0
        """How many instants have been decided since the best, once the moment has gone by."""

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
        if self._subject is not None:
            check_subject(self._subject, self._known)
        if self._best is None or self._distance_ns > self._reach_ns:
            raise InputError(
                f"{playback.recording.path} has no decision near that time" + self._nearest_hint()
            )
        return self._best

    def _watch(self, arbiter: Driven, stream: Stream) -> Stream:
        self._model = copy.deepcopy(arbiter.agents.model)
        for now_ns, event in stream:
            if isinstance(event, Refinement) or (isinstance(event, Opinions) and event.refined):
                self._refinements.append(event)
            elif isinstance(event, Opinion | Opinions):
                distance_ns = self._moment.distance_ns(event.stamp_ns, self._odometer)
                self._near = distance_ns <= 2 * self._reach_ns
            if self._near:
                self._model = copy.deepcopy(arbiter.agents.model)
            yield now_ns, event

    def _consider(self, record: Record, arbiter: Driven) -> None:
        decision = record.decision
        distance_ns = self._moment.distance_ns(decision.stamp_ns, self._odometer)
        self._odometer.advance(decision.stamp_ns)
        self._known[decision.subject] = None
        self._reach_ns = max(self._reach_ns, decision.valid_until_ns - decision.decided_ns)
        if self._subject in (None, decision.subject) and self._is_nearer(decision, distance_ns):
            policy, self._distance_ns, self._passed = arbiter.agents.policy, distance_ns, 0
            self._best = Incident(
                record=record,
                elapsed_ns=self._odometer.elapsed_ns,
                config=arbiter.config,
                model=self._model,
                sources=arbiter.status() if distance_ns <= self._reach_ns else (),
                policy=policy.name + ("" if policy.digest == policy.name else f" {policy.digest}"),
                other_subjects=self._beside(decision),
            )
        elif self._best and self._distance_ns <= self._reach_ns:
            self._passed += decision.decided_ns != self._last_ns
            if self._subject is None and self._is_sibling(decision):
                self._best.other_subjects.append(decision.subject)
        self._last_ns = decision.decided_ns
        if self._best and self._near:
            self._best.refinements.update(self._refinements_of(self._best))

    def _is_nearer(self, decision: Decision, distance_ns: int) -> bool:
        """Of several subjects at one stamp, the least confident is taken."""
        if self._best and self._is_sibling(decision):
            return decision.confidence < self._best.record.decision.confidence
        return self._best is None or distance_ns < self._distance_ns

    def _is_sibling(self, decision: Decision) -> bool:
        best = self._best.record.decision if self._best else decision
        return best.stamp_ns == decision.stamp_ns and best.subject != decision.subject

    def _beside(self, decision: Decision) -> list[str]:
        if not (self._best and self._is_sibling(decision)):
            return []
        return [*self._best.other_subjects, self._best.record.decision.subject]

    def _refinements_of(self, incident: Incident) -> Iterator[tuple[int, Floats]]:
        names, stamps = list(incident.config.sources), incident.record.case.stamps
        tolerance_ns = nanoseconds(incident.config.gather.tolerance_ms)
        for refinement in self._refinements:
            said = refinement.probabilities
            if isinstance(refinement, Opinions):
                each = dict(zip(refinement.subjects, refinement.probabilities, strict=True))
                said = each.get(incident.record.decision.subject)
            if refinement.source in names and said is not None and said.any():
                source = names.index(refinement.source)
                if abs(refinement.stamp_ns - stamps[source]) <= tolerance_ns:
                    yield source, said

    def _nearest_hint(self) -> str:
        if self._best is None:
            return ""
        stamp_ns = self._best.record.decision.stamp_ns
        return f"; the nearest is --at {clock(self._best.elapsed_ns)}, or --stamp {stamp_ns}"
