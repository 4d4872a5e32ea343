"""The cases that are open, and when each is gathered, deliberated and decided."""

from collections.abc import Sequence
from dataclasses import dataclass

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core import events
from mpdf_ros.core.agents import Agents
from mpdf_ros.core.batch import Associate
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.core.effects import Decision, Effect
from mpdf_ros.core.gathering import Gathered, Gatherer, Moment
from mpdf_ros.core.guard import Guard
from mpdf_ros.core.issuing import Issuer
from mpdf_ros.core.status import Watch
from mpdf_ros.core.stream import KEPT
from mpdf_ros.core.subject import NEVER_NS, Subject, Veto
from mpdf_ros.core.subjects import Subjects
from mpdf_ros.core.timeline import Timeline

_CROWDED = (
    f"{KEPT} instants are open at once, which is the most, so the oldest are decided early; "
    "lower 'deadline_ms', or set 'gather.trigger'"
)


@dataclass(frozen=True, eq=False)
class Settled:
    deliberation: Deliberation
    decisions: list[Decision]


Lesson = Settled | events.Outcome | events.NewSubject


class Docket:
    def __init__(
        self, config: Config, agents: Agents, guard: Guard, associate: Associate | None
    ) -> None:
        self.subjects, self.timeline = Subjects(config), Timeline(config)
        self.gatherer, self.watch = Gatherer(config), Watch(tuple(config.sources))
        self.open: list[Deliberation] = []
        self.lessons: list[Lesson] = []
        """What is left to learn from."""
        self.now_ns: int | None = None
        self._config, self._agents, self._guard, self._associate = config, agents, guard, associate
        self._issuer = Issuer(guard, self.gatherer)
        self._deadline_ns = nanoseconds(config.deadline_ms)

    @property
    def wake_ns(self) -> int | None:
        wake_ns = NEVER_NS
        for subject in self.subjects.by_key.values():
            if subject.wake_ns < wake_ns:
                wake_ns = subject.wake_ns
        for deliberation in self.open:
            if not deliberation.done:
                wake_ns = min(wake_ns, deliberation.wake_ns)
        return None if wake_ns == NEVER_NS else wake_ns

    def subject(self, key: str, now_ns: int) -> Subject | None:
        """The one with this key, or a new one if there is room."""
        subject = self.subjects.by_key.get(key)
        return subject or self.subjects.add(key, now_ns + self._issuer.valid_ns(None))

    def veto(
        self,
        source: int,
        vetoes: list[tuple[Subject, int]],
        stamp_ns: int,
        now_ns: int,
        took_ns: int = 0,
    ) -> list[Effect]:
        """A veto applies however late it is. One for the safe label waits for nothing.

        A lesser one waits for the open case, as another source may ask for more. One that `took_ns`
        to come holds for as long, which is the time to look again.
        """
        rank, safe, stopping = self._guard.rank, self._config.safe_label, []
        for subject, label in vetoes:
            hold_ns = max(self.gatherer.max_ages_ns(subject)[source], self._deadline_ns, took_ns)
            self._guard.hold_veto(subject, source, Veto(label, stamp_ns, now_ns + hold_ns))
            # Once it has stopped there is no hurry, and the others can still be heard.
            if rank(self._config.labels[label]) <= rank(subject.acting_on):
                continue
            if self._config.labels[label] == safe:
                stopping.append(subject)
            elif not (subject.open or subject.deliberating):
                self.gatherer.open_now(subject, now_ns, self.timeline.offset_ns or 0)
                subject.wake_ns = now_ns
        if not stopping:
            return []
        for deliberation in self.open:
            deliberation.take_refinements()
        effects = self.advance(now_ns, stopping)
        unstopped = [subject for subject in stopping if subject.acting_on != safe]
        return effects + [self._decide_unprompted(subject, now_ns) for subject in unstopped]

    def hurry(self, subjects: list[Subject], now_ns: int) -> list[Effect]:
        """Decide these now, on the opinions that are in."""
        for subject in subjects:
            if not subject.open:
                self.gatherer.open_now(subject, now_ns, self.timeline.offset_ns or 0)
        return self.advance(now_ns, subjects) if subjects else []

    def give_up(self, error: Exception) -> list[Effect]:
        now_ns = self.now_ns or 0
        reason, effects = self.watch.fail(error, now_ns)
        self.open.clear()
        for subject in self.subjects:
            subject.deliberating = 0
            self.gatherer.drop_cases(subject, now_ns)
            stamp_ns = self._unprompted_stamp(subject, now_ns)
            effects.append(self._issuer.fall_back(subject, reason, stamp_ns, now_ns))
            subject.plan()
        return effects

    def advance(self, now_ns: int, hurried: Sequence[Subject] = ()) -> list[Effect]:
        """Gather and decide what is due. All the cases of `hurried` subjects are."""
        due = hurried or [s for s in self.subjects.by_key.values() if s.wake_ns <= now_ns]
        if not (due or self.open):
            return []
        effects: list[Effect] = []
        batches: dict[Moment, list[Gathered]] = {}
        offset_ns = self.timeline.offset_ns or 0
        for subject in due:
            if len(subject.open) >= KEPT:
                effects += self.watch.once("crowded", _CROWDED)
            self.gatherer.collect(subject, batches, now_ns, offset_ns, bool(hurried))
            subject.plan()
        for moment in sorted(batches) if batches else ():
            effects += self._admit(moment, batches[moment], now_ns)
        if self.open:
            effects += self.settle(now_ns, len(self.open) if hurried else 0)
        for subject in due:
            if now_ns >= subject.quiet_ns and subject.is_idle:
                effects += self._break_silence(subject, now_ns)
        return effects

    def _admit(self, moment: Moment, gathered: list[Gathered], now_ns: int) -> list[Effect]:
        deliberation = self._deliberate(moment, gathered)
        self.open.append(deliberation)
        agents, streams = self._agents, self.subjects.newest
        notices = self.watch.attend(deliberation.speakers, streams, now_ns, self._deadline_ns)
        if agents.refinements.offering:
            agents.budget.earn(
                agents.refinements.admit(deliberation.offers, moment.stamps, now_ns, moment.due_ns)
            )
            notices += self.watch.name_unused(agents.refinements)
        return notices

    def _deliberate(self, moment: Moment, gathered: list[Gathered]) -> Deliberation:
        subjects, cases = (
            [subject for subject, _ in gathered],
            self.gatherer.stack(moment, gathered),
        )
        return Deliberation(self._agents, subjects, cases, moment.due_ns, self._associate)

    def settle(self, now_ns: int, forced: int) -> list[Effect]:
        """Decide the first `forced` batches, and any after them that are done.

        A change to the safe label waits for nothing, and no older answer comes out after it.
        """
        effects: list[Effect] = []
        if len(self.open) > KEPT:
            effects += self.watch.once("crowded", _CROWDED)
            forced = max(forced, len(self.open) - KEPT)
        for place in range(forced, len(self.open)):
            deliberation = self.open[place]
            effects += deliberation.advance(now_ns, self._is_urgent)
            if place and (now_ns >= deliberation.due_ns or self._is_urgent(deliberation)):
                forced = place + 1
        waited = len(self.open)
        while self.open and (forced > 0 or self.open[0].done):
            effects += self._decide(self.open.pop(0), now_ns)
            forced -= 1
        if 0 < len(self.open) < waited:  # the safe label may just have been left
            effects += self.settle(now_ns, 0)
        return effects

    def _is_urgent(self, deliberation: Deliberation) -> bool:
        """Whether it would change a subject's label to the safe one."""
        safe, now_ns = self._config.safe_label, self.now_ns or 0
        return safe is not None and any(
            self._guard.stops(subject, deliberation.gathered[i], deliberation.answers[i], now_ns)
            for i, subject in enumerate(deliberation.subjects)
            if subject.acting_on != safe
        )

    def _decide(self, deliberation: Deliberation, now_ns: int) -> list[Decision]:
        decisions = self._issuer.decide(deliberation, self._agents.model.verified, now_ns)
        for subject, decision in zip(deliberation.subjects, decisions, strict=True):
            subject.deliberating -= 1
            subject.plan()
            if decision.conceded:
                self.watch.conceded.update(decision.conceded)
        self.lessons.append(Settled(deliberation, decisions))
        return decisions

    def _break_silence(self, subject: Subject, now_ns: int) -> list[Effect]:
        if self.subjects.expire(subject, now_ns):
            if not self.subjects.by_key:
                self.subject("", now_ns)
            return []
        if self.gatherer.open_without_lead(subject, now_ns):
            return self.advance(now_ns, [subject])
        decision = self._decide_unprompted(subject, now_ns)
        beat_ns = max(self.gatherer.gap_ns(subject), self._deadline_ns)
        subject.quiet_ns = min(subject.quiet_ns, now_ns + beat_ns)
        subject.plan()
        return [decision]

    def _decide_unprompted(self, subject: Subject, now_ns: int) -> Decision:
        """A decision with no case behind it: the fallback in silence, or a late veto."""
        count, stamp_ns = len(self._config.sources), self._unprompted_stamp(subject, now_ns)
        moment = Moment(stamp_ns, now_ns, (stamp_ns,) * count)
        subject.deliberating += 1
        return self._decide(self._deliberate(moment, [(subject, [None] * count)]), now_ns)[0]

    def _unprompted_stamp(self, subject: Subject, now_ns: int) -> int:
        """One nanosecond off the beat, so that no source's next stamp is the same."""
        present_ns = self.gatherer.present_stamp(subject, now_ns, self.timeline.offset_ns or 0)
        subject.unprompted_ns = max(present_ns, subject.unprompted_ns) + 1
        return subject.unprompted_ns
