"""The one core that the node, replay and the trainer drive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpdf_ros.config import Config, with_changes
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core import events
from mpdf_ros.core.agents import Agents
from mpdf_ros.core.arrays import Floats, Learned, copy_into, lasting
from mpdf_ros.core.backing import STOP
from mpdf_ros.core.batch import Associate
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.docket import Docket, Lesson, Settled
from mpdf_ros.core.effects import Effect, Notice
from mpdf_ros.core.guard import Guard
from mpdf_ros.core.learning import Learner
from mpdf_ros.core.ledger import Ledger
from mpdf_ros.core.mobility import why_it_cannot_move
from mpdf_ros.core.model import Recent
from mpdf_ros.core.record import Finding, Record
from mpdf_ros.core.refinements import Look, Refinements
from mpdf_ros.core.remembering import reconsider, remember
from mpdf_ros.core.screening import screen
from mpdf_ros.core.status import SourceStatus, Watch, about
from mpdf_ros.core.subject import MOST_SUBJECTS, Subject
from mpdf_ros.core.subjects import Subjects
from mpdf_ros.core.timeline import Timeline
from mpdf_ros.core.views import Policy

_TOO_MANY = f"there are {MOST_SUBJECTS} subjects already, which is the most"


@dataclass(frozen=True)
class Running:
    """All that an arbiter holds between rounds, beside its arrays and its ledger."""

    now_ns: int | None
    subjects: Subjects
    timeline: Timeline
    refinements: Refinements
    balances: tuple[float, float]
    watch: Watch
    recent: Recent


class Arbiter:
    """Events go in with the time, and effects come out.

    The same starting state and the same events give the same decisions. A driver carries out the
    effects of `handle`, may then call `reflect`, and sends a `Tick` at `wake_ns`. The decisions on
    a subject come out in the order of its cases.
    """

    def __init__(
        self,
        config: Config,
        policy: Policy,
        agents: Agents | None = None,
        associate: Associate | None = None,
    ) -> None:
        """With `associate`, the `agents` settle the subjects that it finds in each case."""
        self.config = config
        self.agents = agents or Agents(config, policy)
        self.guard = Guard(config)
        self.learner = Learner(config, self.guard.threshold, None if associate else self.agents)
        self._associate = associate
        self._docket = Docket(config, self.agents, self.guard, associate)
        self._index = {name: place for place, name in enumerate(config.sources)}
        self._deadline_ns = nanoseconds(config.deadline_ms)
        self._notices: list[Effect] = []
        """For the next `handle` to give."""
        self._check_mobility()

    def handle(self, event: events.Event, now_ns: int) -> list[Effect]:
        docket = self._docket
        if docket.lessons:
            self.reflect()
        effects, self._notices = self._notices, []
        if docket.now_ns is not None and now_ns < docket.now_ns:
            if now_ns < docket.now_ns - self._deadline_ns:
                docket.timeline = Timeline(self.config)
                effects += self._rewind()
            else:
                now_ns = docket.now_ns
        docket.now_ns = now_ns
        if not docket.subjects.by_key:
            docket.subject("", now_ns)
        try:
            effects += self._apply(screen(event, self.config), now_ns)
            effects += docket.advance(now_ns)
        except Exception as error:  # whatever it was, the robot needs its decision
            effects += self.give_up(error)
        return effects

    def reflect(self) -> Sequence[Record | Graded | Finding]:
        """Learn from what the last `handle` decided or was told. Otherwise the next one does."""
        docket = self._docket
        if not docket.lessons:
            return ()
        lessons, docket.lessons = docket.lessons, []
        try:
            return [learned for lesson in lessons for learned in self._learn(lesson)]
        except Exception as error:  # only those lessons are lost
            self.lose_lesson(error)
            return ()

    @property
    def wake_ns(self) -> int | None:
        """When a `Tick` is next needed. None until the first event."""
        return self._docket.wake_ns

    @property
    def watch(self) -> Watch:
        return self._docket.watch

    @property
    def lessons(self) -> list[Lesson]:
        """What the last `handle` left for `reflect`."""
        return self._docket.lessons

    @property
    def busy(self) -> bool:
        """Whether any case is open."""
        return bool(self._docket.open) or any(subject.open for subject in self._docket.subjects)

    @property
    def deliberating(self) -> bool:
        return bool(self._docket.open)

    @property
    def ledgers(self) -> "list[Ledger[Any, Any]]":
        return [self.learner.grader.ledger]

    def arrays(self, everything: bool = False) -> dict[str, Learned]:
        """What has been learned, by name. `everything` adds what only a checkpoint keeps."""
        return self.learner.arrays() if everything else lasting(self.learner.arrays())

    def running(self) -> Running:
        """Only while it is not `deliberating`. The parts are its own, not copies."""
        docket = self._docket
        parts = (
            docket.subjects,
            docket.timeline,
            self.agents.refinements,
            self.agents.budget.balances,
        )
        return Running(docket.now_ns, *parts, docket.watch, self.agents.model.recent)

    def resume(self, running: Running) -> None:
        docket = self._docket
        docket.now_ns, docket.watch, self._notices = running.now_ns, running.watch, []
        docket.subjects, docket.timeline = running.subjects, running.timeline
        self.agents.refinements, self.agents.budget.balances = running.refinements, running.balances
        self.agents.model.recent = running.recent

    def status(self, at_ns: int | None = None) -> tuple[SourceStatus, ...]:
        """How each source is doing. Silence is judged at `at_ns`, or else at the last event."""
        docket = self._docket
        now_ns, learned = at_ns or docket.now_ns or 0, self.agents.model.health()
        sources = zip(self.config.sources.values(), docket.subjects.newest, strict=True)
        return tuple(
            docket.watch.status(
                i,
                stream,
                stream.is_live(now_ns, self._deadline_ns)
                or source.silence is not None
                or i in self.agents.on_call,
                learned[i],
                self.agents.refinements,
                self.learner.credit[i],
            )
            for i, (source, stream) in enumerate(sources)
        )

    def give_up(self, error: Exception) -> list[Effect]:
        """The fallback, in place of all that is open. The next case starts afresh."""
        return self._docket.give_up(error)

    def lose_lesson(self, error: Exception) -> None:
        self._notices += self._docket.watch.fail(error, self._docket.now_ns or 0)[1]

    def _apply(self, event: events.Event, now_ns: int) -> list[Effect]:
        docket = self._docket
        match event:
            case events.Opinion():
                return self._hear(event, {"": event.probabilities}, now_ns)
            case events.Refinement(source, stamp_ns, probabilities):
                look = {} if probabilities is None else {"": probabilities}
                return self._hear_refined(self._index[source], stamp_ns, look, now_ns)
            case events.Opinions(source, stamp_ns, keys, rows, refined):
                seen = zip(keys, rows, rows.sum(1).tolist(), strict=True)
                said = {key: row if sees else None for key, row, sees in seen}
                if refined:
                    return self._hear_refined(self._index[source], stamp_ns, _look(said), now_ns)
                return self._hear(event, said, now_ns)
            case events.Outcome():
                docket.lessons.append(event)
                if problem := self.learner.grader.ledger.too_late(event):
                    return docket.watch.once("late outcome", f"outcomes: {problem}")
            case events.Answer(source, stamp_ns, number, scores):
                for deliberation in docket.open:
                    if deliberation.cases.stamp_ns == stamp_ns:
                        deliberation.answer(self._index[source], number, np.array(scores))
            case events.OperatorAnswer(stamp_ns, label, hold_ns, key):
                if subject := docket.subjects.by_key.get(key):
                    subject.operator = label, now_ns + hold_ns
                docket.lessons.append(events.Outcome(stamp_ns, (label,), None, "operator", key))
            case events.Tick(hurry=True):
                return docket.settle(now_ns, len(docket.open))
            case events.Malformed(key, problem, count):
                if (sender := self._index.get(key.removeprefix("sources."))) is not None:
                    docket.subjects.mark_unusable(sender, now_ns)
                return docket.watch.skip(key, problem, count=count)
            case events.Retune(changes):
                self.config = self.guard.config = with_changes(self.config, changes)
                self.agents.settings = self.config.deliberation
                self.agents.budget.tune(self.config.deliberation)
                self._check_mobility()
            case events.NewSubject():
                return self._change_subject(now_ns)
            case events.Reset():
                self.learner.grader.ledger.clear()
                docket.lessons.append(events.NewSubject())
                fresh = Arbiter(self.config, self.agents.policy, None, self._associate)
                copy_into(self.arrays(everything=True), fresh.arrays(everything=True))
        return []

    def _hear(
        self, event: events.Opinion | events.Opinions, said: dict[str, Floats | None], now_ns: int
    ) -> list[Effect]:
        docket = self._docket
        source, stamp_ns, timeline = self._index[event.source], event.stamp_ns, docket.timeline
        place = timeline.place(source, stamp_ns, now_ns, docket.subjects.latest_ns)
        on_clock = place != "off"
        effects = docket.watch.hear(source, on_clock, stamp_ns - now_ns + (timeline.offset_ns or 0))
        if event.probabilities is None:
            effects += docket.watch.blind(source, event.why, now_ns)
        else:
            docket.watch.blind_since_ns.pop(source, None)
        if place == "rewound":
            effects += self._rewind()
        if not on_clock:
            docket.subjects.mark_unusable(source, now_ns)
        elif self.agents.refinements.of[source].next_frame:
            for request in self.agents.refinements.receive(source, stamp_ns, _look(said), now_ns):
                if request.look:
                    self.agents.refinements.note_use(source, now_ns <= request.until_ns)
        vetoes, known = [], docket.subjects.by_key
        for key, probabilities in said.items():
            if (subject := known.get(key) or docket.subject(key, now_ns)) is None:
                effects += docket.watch.skip(f"sources.{event.source}", about(key, _TOO_MANY))
                continue
            if on_clock:
                docket.gatherer.add(
                    subject, source, stamp_ns, probabilities, event.period_ns, now_ns
                )
                docket.subjects.note(subject, source, now_ns)
            if source not in self.guard.holders:
                continue
            if (label := self.guard.veto_in(source, probabilities)) is not None:
                vetoes.append((subject, label))
            elif on_clock and probabilities is not None:
                self.guard.lift_veto(subject, source, stamp_ns)
        if known.keys().isdisjoint(said):
            docket.subjects.note_nothing(source, now_ns)
        if vetoes:
            effects += docket.veto(source, vetoes, stamp_ns, now_ns)
        if self.config.lights and on_clock and isinstance(event, events.Opinions):
            effects += docket.hurry(self._warned(event), now_ns)
        return effects

    def _warned(self, said: events.Opinions) -> list[Subject]:
        """The lights that let a lane go, and that this message says should let fewer."""
        known, rank = self._docket.subjects.by_key, self.guard.rank
        labels = zip(said.subjects, said.probabilities.argmax(1).tolist(), strict=True)
        return [
            subject
            for key, label in labels
            if label and (subject := known.get(key)) and subject.acting_on
            if rank(subject.acting_on) < min(label, STOP)
        ]

    def _hear_refined(self, source: int, stamp_ns: int, look: Look, now_ns: int) -> list[Effect]:
        docket = self._docket
        refinements, guard = self.agents.refinements, self.guard
        floors: dict[Subject, int | None] = {}
        answered = refinements.receive(source, stamp_ns, look, now_ns)
        for request in answered if look else ():
            is_used = any(request in d.pending for d in docket.open if not d.done)
            for subject in () if is_used else docket.subjects:
                if step := reconsider(subject, request, self.agents):
                    floors[subject] = guard.late_warning(subject, step, stamp_ns)
            is_used |= bool(floors) and self.agents.model.remembers
            # Objects take a late answer themselves, as far as their tracks carry it on.
            is_used |= bool(self._associate and self.agents.model.carried(1))
            is_heeded = source in guard.holders or any(x is not None for x in floors.values())
            refinements.note_use(source, is_used or is_heeded)
        if source in guard.holders and refinements.was_asked(source, stamp_ns):
            for subject in docket.subjects:
                if (label := guard.veto_in(source, look.get(subject.key))) is not None:
                    floors[subject] = label
        vetoes = [(subject, label) for subject, label in floors.items() if label is not None]
        took_ns = now_ns - answered[0].asked_ns if answered else 0
        return docket.veto(source, vetoes, stamp_ns, now_ns, took_ns)

    def _change_subject(self, now_ns: int) -> list[Effect]:
        docket = self._docket
        effects = docket.advance(now_ns, list(docket.subjects))
        docket.lessons.append(events.NewSubject())
        self.agents.refinements.drop_all()
        for subject in docket.subjects:
            subject.release()
        return effects

    def _rewind(self) -> list[Effect]:
        docket = self._docket
        docket.subjects, docket.open = Subjects(self.config), []
        docket.subject("", docket.now_ns or 0)
        self.learner.grader.ledger.clear()
        docket.lessons.append(events.NewSubject())
        self.agents.refinements.drop_all()
        return [
            Notice("time went backwards: open cases were dropped, and what was learned is kept")
        ]

    def _learn(self, lesson: Lesson) -> Sequence[Record | Graded]:
        match lesson:
            case Settled(deliberation, decisions):
                if deliberation.batch:
                    records = [deliberation.whole_record(decisions[0])]
                else:
                    records = deliberation.records(dict(enumerate(decisions)))
                    remember(deliberation.subjects, records, self.agents)
                return [*records, *self.learner.observe(records)]
            case events.Outcome():
                return self.learner.grade(lesson)
            case events.NewSubject():
                for subject in self._docket.subjects:
                    subject.forget()
        return ()

    def _check_mobility(self) -> None:
        if problem := why_it_cannot_move(self.config):
            self._notices += self._docket.watch.once(problem, problem)


def _look(said: dict[str, Floats | None]) -> Look:
    return {key: probabilities for key, probabilities in said.items() if probabilities is not None}
