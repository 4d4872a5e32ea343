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
from mpdf_ros.core.batch import Associate
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.core.effects import Decision, Effect, Notice
from mpdf_ros.core.gathering import Gathered, Gatherer, Moment
from mpdf_ros.core.guard import Guard
from mpdf_ros.core.issuing import Issuer
from mpdf_ros.core.learning import Learner
from mpdf_ros.core.ledger import Ledger
from mpdf_ros.core.mobility import why_it_cannot_move
from mpdf_ros.core.model import Recent
from mpdf_ros.core.record import Finding, Record
from mpdf_ros.core.refinements import Look, Refinements, Request
from mpdf_ros.core.remembering import reconsider, remember
from mpdf_ros.core.screening import screen
from mpdf_ros.core.status import SourceStatus, Watch
from mpdf_ros.core.stream import KEPT
from mpdf_ros.core.subject import MOST_SUBJECTS, NEVER_NS, Subject, Veto
from mpdf_ros.core.subjects import Subjects
from mpdf_ros.core.timeline import Timeline
from mpdf_ros.core.views import Policy

_CROWDED = (
    f"{KEPT} instants are open at once, which is the most, so the oldest are decided early; "
    "lower 'deadline_ms', or set 'gather.trigger'"
)
_TOO_MANY = f"there are {MOST_SUBJECTS} subjects already, which is the most"


@dataclass(frozen=True, eq=False)
class Settled:
    deliberation: Deliberation
    decisions: list[Decision]


@dataclass(frozen=True)
class Running:
    """All that an arbiter holds between rounds, beside its arrays and its ledger."""

    now_ns: int | None
    subjects: Subjects
    timeline: Timeline
    refinements: Refinements
    balance: float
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
        self.watch = Watch(tuple(config.sources))
        self.learner = Learner(config, self.guard.threshold, None if associate else self.agents)
        self.lessons: list[Settled | Request | events.Outcome | events.NewSubject] = []
        """What the last `handle` left for `reflect`."""
        self._associate = associate
        self._gatherer = Gatherer(config)
        self._issuer = Issuer(self.guard, self._gatherer)
        self._subjects, self._timeline = Subjects(config), Timeline(config)
        self._open: list[Deliberation] = []
        self._index = {name: place for place, name in enumerate(config.sources)}
        self._deadline_ns = nanoseconds(config.deadline_ms)
        self._now_ns: int | None = None
        self._notices: list[Effect] = []
        """For the next `handle` to give."""
        self._check_mobility()

    def handle(self, event: events.Event, now_ns: int) -> list[Effect]:
        if self.lessons:
            self.reflect()
        effects, self._notices = self._notices, []
        if self._now_ns is not None and now_ns < self._now_ns:
            if now_ns < self._now_ns - self._deadline_ns:
                self._timeline = Timeline(self.config)
                effects += self._rewind()
            else:
                now_ns = self._now_ns
        self._now_ns = now_ns
        if not self._subjects.by_key:
            self._subject("", now_ns)
        try:
            effects += self._apply(screen(event, self.config), now_ns)
            effects += self._advance(now_ns)
        except Exception as error:  # whatever it was, the robot needs its decision
            effects += self.give_up(error)
        return effects

    def reflect(self) -> Sequence[Record | Graded | Finding]:
        """Learn from what the last `handle` decided or was told. Otherwise the next one does."""
        if not self.lessons:
            return ()
        lessons, self.lessons = self.lessons, []
        try:
            return [learned for lesson in lessons for learned in self._learn(lesson)]
        except Exception as error:  # only those lessons are lost
            self.lose_lesson(error)
            return ()

    @property
    def wake_ns(self) -> int | None:
        """When a `Tick` is next needed. None until the first event."""
        wake_ns = NEVER_NS
        for subject in self._subjects.by_key.values():
            if subject.wake_ns < wake_ns:
                wake_ns = subject.wake_ns
        for deliberation in self._open:
            if not deliberation.done:
                wake_ns = min(wake_ns, deliberation.wake_ns)
        return None if wake_ns == NEVER_NS else wake_ns

    @property
    def busy(self) -> bool:
        """Whether any case is open."""
        return bool(self._open) or any(subject.open for subject in self._subjects)

    @property
    def deliberating(self) -> bool:
        return bool(self._open)

    @property
    def ledgers(self) -> "list[Ledger[Any, Any]]":
        return [self.learner.grader.ledger]

    def arrays(self, everything: bool = False) -> dict[str, Learned]:
        """What has been learned, by name. `everything` adds what only a checkpoint keeps."""
        return self.learner.arrays() if everything else lasting(self.learner.arrays())

    def running(self) -> Running:
        """Only while it is not `deliberating`. The parts are its own, not copies."""
        parts = self._subjects, self._timeline, self.agents.refinements, self.agents.budget.balance
        return Running(self._now_ns, *parts, self.watch, self.agents.model.recent)

    def resume(self, running: Running) -> None:
        self._now_ns, self.watch, self._notices = running.now_ns, running.watch, []
        self._subjects, self._timeline = running.subjects, running.timeline
        self.agents.refinements, self.agents.budget.balance = running.refinements, running.balance
        self.agents.model.recent = running.recent

    def status(self, at_ns: int | None = None) -> tuple[SourceStatus, ...]:
        """How each source is doing. Silence is judged at `at_ns`, or else at the last event."""
        now_ns, learned = at_ns or self._now_ns or 0, self.agents.model.health()
        sources = zip(self.config.sources.values(), self._subjects.newest, strict=True)
        return tuple(
            self.watch.status(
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
        now_ns = self._now_ns or 0
        reason, effects = self.watch.fail(error, now_ns)
        self._open.clear()
        for subject in self._subjects:
            subject.deliberating = 0
            self._gatherer.drop_cases(subject, now_ns)
            stamp_ns = self._unprompted_stamp(subject, now_ns)
            effects.append(self._issuer.fall_back(subject, reason, stamp_ns, now_ns))
            subject.plan()
        return effects

    def lose_lesson(self, error: Exception) -> None:
        self._notices += self.watch.fail(error, self._now_ns or 0)[1]

    def _apply(self, event: events.Event, now_ns: int) -> list[Effect]:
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
                self.lessons.append(event)
                if problem := self.learner.grader.ledger.too_late(event):
                    return self.watch.once("late outcome", f"outcomes: {problem}")
            case events.Answer(source, stamp_ns, number, scores):
                for deliberation in self._open:
                    if deliberation.cases.stamp_ns == stamp_ns:
                        deliberation.answer(self._index[source], number, np.array(scores))
            case events.OperatorAnswer(stamp_ns, label, hold_ns, key):
                if subject := self._subjects.by_key.get(key):
                    subject.operator = label, now_ns + hold_ns
                self.lessons.append(events.Outcome(stamp_ns, (label,), None, "operator", key))
            case events.Tick(hurry=True):
                return self._settle(now_ns, len(self._open))
            case events.Malformed(key, problem):
                if (sender := self._index.get(key.removeprefix("sources."))) is not None:
                    self._subjects.mark_unusable(sender, now_ns)
                return self.watch.skip(key, problem)
            case events.Retune(changes):
                self.config = self.guard.config = with_changes(self.config, changes)
                self.agents.settings = self.config.deliberation
                self.agents.budget.share = self.config.deliberation.refine_budget
                self._check_mobility()
            case events.NewSubject():
                return self._change_subject(now_ns)
            case events.Reset():
                self.learner.grader.ledger.clear()
                self.lessons.append(events.NewSubject())
                fresh = Arbiter(self.config, self.agents.policy, None, self._associate)
                copy_into(self.arrays(everything=True), fresh.arrays(everything=True))
        return []

    def _subject(self, key: str, now_ns: int) -> Subject | None:
        """The one with this key, or a new one if there is room."""
        subject = self._subjects.by_key.get(key)
        return subject or self._subjects.add(key, now_ns + self._issuer.valid_ns(None))

    def _hear(
        self, event: events.Opinion | events.Opinions, said: dict[str, Floats | None], now_ns: int
    ) -> list[Effect]:
        source, stamp_ns, timeline = self._index[event.source], event.stamp_ns, self._timeline
        place = timeline.place(source, stamp_ns, now_ns, self._subjects.latest_ns)
        on_clock = place != "off"
        effects = self.watch.hear(source, on_clock, stamp_ns - now_ns + (timeline.offset_ns or 0))
        if event.probabilities is None:
            effects += self.watch.blind(source, event.why, now_ns)
        else:
            self.watch.blind_since_ns.pop(source, None)
        if place == "rewound":
            effects += self._rewind()
        if not on_clock:
            self._subjects.mark_unusable(source, now_ns)
        elif self.agents.refinements.next_frame[source]:
            self.agents.refinements.receive(source, stamp_ns, _look(said), now_ns)
        if not said:
            self._subjects.note_nothing(source, now_ns)
        vetoes, known = [], self._subjects.by_key
        for key, probabilities in said.items():
            if (subject := known.get(key) or self._subject(key, now_ns)) is None:
                effects += self.watch.skip(f"sources.{event.source}", _TOO_MANY, "a subject")
                continue
            if on_clock:
                self._gatherer.add(
                    subject, source, stamp_ns, probabilities, event.period_ns, now_ns
                )
                self._subjects.note(subject, source, now_ns)
            if source not in self.guard.holders:
                continue
            if (label := self.guard.veto_in(source, probabilities)) is not None:
                vetoes.append((subject, label))
            elif on_clock and probabilities is not None:
                self.guard.lift_veto(subject, source, stamp_ns)
        return effects + self._veto(source, vetoes, stamp_ns, now_ns) if vetoes else effects

    def _hear_refined(self, source: int, stamp_ns: int, look: Look, now_ns: int) -> list[Effect]:
        refinements = self.agents.refinements
        self.lessons += refinements.receive(source, stamp_ns, look, now_ns)
        if source not in self.guard.holders or not refinements.was_asked(source, stamp_ns):
            return []
        vetoes = [
            (subject, label)
            for key, probabilities in look.items()
            if (subject := self._subjects.by_key.get(key))
            if (label := self.guard.veto_in(source, probabilities)) is not None
        ]
        return self._veto(source, vetoes, stamp_ns, now_ns)

    def _veto(
        self, source: int, vetoes: list[tuple[Subject, int]], stamp_ns: int, now_ns: int
    ) -> list[Effect]:
        """A veto applies however late it is. One for the safe label waits for nothing.

        A lesser one waits for the open case, as another source may ask for more.
        """
        rank, safe, stopping = self.guard.rank, self.config.safe_label, []
        for subject, label in vetoes:
            hold_ns = max(self._gatherer.max_ages_ns(subject)[source], self._deadline_ns)
            self.guard.hold_veto(subject, source, Veto(label, stamp_ns, now_ns + hold_ns))
            # Once it has stopped there is no hurry, and the others can still be heard.
            if rank(self.config.labels[label]) <= rank(subject.acting_on):
                continue
            if self.config.labels[label] == safe:
                stopping.append(subject)
            elif not (subject.open or subject.deliberating):
                self._gatherer.open_now(subject, now_ns, self._timeline.offset_ns or 0)
                subject.wake_ns = now_ns
        if not stopping:
            return []
        for deliberation in self._open:
            deliberation.take_refinements()
        effects = self._advance(now_ns, stopping)
        unstopped = [subject for subject in stopping if subject.acting_on != safe]
        return effects + [self._decide_unprompted(subject, now_ns) for subject in unstopped]

    def _change_subject(self, now_ns: int) -> list[Effect]:
        effects = self._advance(now_ns, list(self._subjects))
        self.lessons.append(events.NewSubject())
        self.agents.refinements.drop_all()
        for subject in self._subjects:
            subject.release()
        return effects

    def _rewind(self) -> list[Effect]:
        self._subjects, self._open = Subjects(self.config), []
        self._subject("", self._now_ns or 0)
        self.learner.grader.ledger.clear()
        self.lessons.append(events.NewSubject())
        self.agents.refinements.drop_all()
        return [
            Notice("time went backwards: open cases were dropped, and what was learned is kept")
        ]

    def _advance(self, now_ns: int, hurried: Sequence[Subject] = ()) -> list[Effect]:
        """Gather and decide what is due. All the cases of `hurried` subjects are."""
        due = hurried or [s for s in self._subjects.by_key.values() if s.wake_ns <= now_ns]
        if not (due or self._open):
            return []
        effects: list[Effect] = []
        batches: dict[Moment, list[Gathered]] = {}
        offset_ns = self._timeline.offset_ns or 0
        for subject in due:
            if len(subject.open) >= KEPT:
                effects += self.watch.once("crowded", _CROWDED)
            self._gatherer.collect(subject, batches, now_ns, offset_ns, bool(hurried))
            subject.plan()
        for moment in sorted(batches) if batches else ():
            effects += self._admit(moment, batches[moment], now_ns)
        if self._open:
            effects += self._settle(now_ns, len(self._open) if hurried else 0)
        for subject in due:
            if now_ns >= subject.quiet_ns and subject.is_idle:
                effects += self._break_silence(subject, now_ns)
        return effects

    def _admit(self, moment: Moment, gathered: list[Gathered], now_ns: int) -> list[Effect]:
        deliberation = self._deliberate(moment, gathered)
        self._open.append(deliberation)
        agents, streams = self.agents, self._subjects.newest
        if agents.refinements.offering:
            time_left_ns = moment.due_ns - now_ns
            new = agents.refinements.admit(deliberation.offers, moment.stamps, time_left_ns)
            agents.budget.earn(new)
        return self.watch.attend(deliberation.speakers, streams, now_ns, self._deadline_ns)

    def _deliberate(self, moment: Moment, gathered: list[Gathered]) -> Deliberation:
        subjects, cases = (
            [subject for subject, _ in gathered],
            self._gatherer.stack(moment, gathered),
        )
        return Deliberation(self.agents, subjects, cases, moment.due_ns, self._associate)

    def _settle(self, now_ns: int, forced: int) -> list[Effect]:
        """Decide the first `forced` batches, and any after them that are done.

        A change to the safe label waits for nothing, and no older answer comes out after it.
        """
        effects: list[Effect] = []
        if len(self._open) > KEPT:
            effects += self.watch.once("crowded", _CROWDED)
            forced = max(forced, len(self._open) - KEPT)
        for place in range(forced, len(self._open)):
            deliberation = self._open[place]
            effects += deliberation.advance(now_ns, self._is_urgent)
            if place and (now_ns >= deliberation.due_ns or self._is_urgent(deliberation)):
                forced = place + 1
        waited = len(self._open)
        while self._open and (forced > 0 or self._open[0].done):
            effects += self._decide(self._open.pop(0), now_ns)
            forced -= 1
        if 0 < len(self._open) < waited:  # the safe label may just have been left
            effects += self._settle(now_ns, 0)
        return effects

    def _is_urgent(self, deliberation: Deliberation) -> bool:
        """Whether it would change a subject's label to the safe one."""
        safe, now_ns = self.config.safe_label, self._now_ns or 0
        return safe is not None and any(
            self.guard.stops(subject, deliberation.gathered[i], deliberation.answers[i], now_ns)
            for i, subject in enumerate(deliberation.subjects)
            if subject.acting_on != safe
        )

    def _decide(self, deliberation: Deliberation, now_ns: int) -> list[Decision]:
        decisions = self._issuer.decide(deliberation, self.agents.model.verified, now_ns)
        for subject, decision in zip(deliberation.subjects, decisions, strict=True):
            subject.deliberating -= 1
            subject.plan()
            if decision.conceded:
                self.watch.conceded.update(decision.conceded)
        self.lessons.append(Settled(deliberation, decisions))
        return decisions

    def _break_silence(self, subject: Subject, now_ns: int) -> list[Effect]:
        if self._subjects.expire(subject, now_ns):
            if not self._subjects.by_key:
                self._subject("", now_ns)
            return []
        if self._gatherer.open_without_lead(subject, now_ns):
            return self._advance(now_ns, [subject])
        decision = self._decide_unprompted(subject, now_ns)
        beat_ns = max(self._gatherer.gap_ns(subject), self._deadline_ns)
        subject.quiet_ns = min(subject.quiet_ns, now_ns + beat_ns)
        subject.plan()
        return [decision]

    def _decide_unprompted(self, subject: Subject, now_ns: int) -> Decision:
        """A decision with no case behind it: the fallback in silence, or a late veto."""
        count, stamp_ns = len(self._index), self._unprompted_stamp(subject, now_ns)
        moment = Moment(stamp_ns, now_ns, (stamp_ns,) * count)
        subject.deliberating += 1
        return self._decide(self._deliberate(moment, [(subject, [None] * count)]), now_ns)[0]

    def _unprompted_stamp(self, subject: Subject, now_ns: int) -> int:
        """One nanosecond off the beat, so that no source's next stamp is the same."""
        present_ns = self._gatherer.present_stamp(subject, now_ns, self._timeline.offset_ns or 0)
        subject.unprompted_ns = max(present_ns, subject.unprompted_ns) + 1
        return subject.unprompted_ns

    def _learn(
        self, lesson: Settled | Request | events.Outcome | events.NewSubject
    ) -> Sequence[Record | Graded]:
        match lesson:
            case Settled(deliberation, decisions):
                if deliberation.batch:
                    records = [deliberation.whole_record(decisions[0])]
                else:
                    records = deliberation.records(dict(enumerate(decisions)))
                    remember(deliberation.subjects, records, self.agents, self._now_ns or 0)
                return [*records, *self.learner.observe(records)]
            case events.Outcome():
                return self.learner.grade(lesson)
            case Request():
                for subject in self._subjects:
                    reconsider(subject, lesson, self.agents)
            case events.NewSubject():
                for subject in self._subjects:
                    subject.forget()
        return ()

    def _check_mobility(self) -> None:
        if problem := why_it_cannot_move(self.config):
            self._notices += self.watch.once(problem, problem)


def _look(said: dict[str, Floats | None]) -> Look:
    return {key: probabilities for key, probabilities in said.items() if probabilities is not None}
