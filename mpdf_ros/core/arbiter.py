"""The one core that the node, replay and the trainer drive."""

from collections import deque
from collections.abc import Sequence
from itertools import compress
from operator import gt

import numpy as np

from mpdf_ros.config import Config, with_changes
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core import events
from mpdf_ros.core.arrays import Learned
from mpdf_ros.core.case import Case
from mpdf_ros.core.council import Council
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.core.effects import Decision, Effect, Notice
from mpdf_ros.core.gathering import DEADLINE_SHARE, Gatherer
from mpdf_ros.core.guard import Guard
from mpdf_ros.core.learning import Learner, Settled
from mpdf_ros.core.ledger import Ledger
from mpdf_ros.core.record import Finding, Record
from mpdf_ros.core.screening import screen
from mpdf_ros.core.status import SourceStatus, Watch
from mpdf_ros.core.stream import KEPT
from mpdf_ros.core.views import Policy

_CROWDED = (
    f"{KEPT} instants are open at once, which is the most, so the oldest are decided early; "
    "lower 'deadline_ms', or set 'gather.trigger'"
)


class Arbiter:
    """Events go in with the time, and effects come out.

    The same starting state and the same events give the same decisions. A driver carries out the
    effects of `handle`, may then call `reflect`, and sends a `Tick` at `wake_ns`. Decisions come
    out in the order of their cases.

    Another kind of arbiter overrides `apply`, `complete`, `deliberate`, `decide`, `keep` and
    `forget_recent`. Drivers call none of those.
    """

    def __init__(self, config: Config, policy: Policy, council: Council | None = None) -> None:
        """The trainer brings a `council` of its own, to look over the agents' shoulders."""
        self.config = config
        self.council = council or Council(config, policy)
        self.guard = Guard(config)
        self.watch = Watch(self.council.names)
        self.learner = Learner(config, self.council, self.guard.threshold)
        self._index = {name: place for place, name in enumerate(config.sources)}
        self._deadline_ns = nanoseconds(config.deadline_ms)
        self._now_ns: int | None = None
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._gatherer = Gatherer(self.config)
        self._open: deque[Deliberation] = deque()
        self._paid_stamps = [-1] * len(self._index)
        self._acting_on: str | None = None
        self._quiet_ns: int | None = None
        """When the fallback goes out, unless a case opens first."""
        self._unprompted_ns = -1

    def handle(self, event: events.Event, now_ns: int) -> list[Effect]:
        if self.learner.queue:
            self.reflect()
        effects: list[Effect] = []
        if self._now_ns is not None and now_ns < self._now_ns:
            if now_ns < self._now_ns - self._deadline_ns:
                effects += self._rewind()
            else:
                now_ns = self._now_ns
        self._now_ns = now_ns
        if self._quiet_ns is None:
            self._quiet_ns = now_ns + self._valid_ns()
        effects += self.apply(screen(event, self.config), now_ns)
        effects += self._advance(now_ns)
        return effects

    def reflect(self) -> Sequence[Record | Graded | Finding]:
        """Learn from what the last `handle` decided or was told. Otherwise the next one does."""
        return self.learner.catch_up() if self.learner.queue else ()

    @property
    def wake_ns(self) -> int | None:
        """When a `Tick` is next needed. None until the first event."""
        wake_ns = self._gatherer.wake_ns
        for talk in self._open:
            if not talk.done and (wake_ns is None or talk.wake_ns < wake_ns):
                wake_ns = talk.wake_ns
        return self._quiet_ns if wake_ns is None else wake_ns

    @property
    def busy(self) -> bool:
        """Whether any case is open."""
        return bool(self._open or self._gatherer.open)

    def arrays(self) -> dict[str, Learned]:
        """All that has been learned, by name."""
        return self.learner.arrays()

    def status(self, at_ns: int | None = None) -> tuple[SourceStatus, ...]:
        """How each source is doing. Silence is judged at `at_ns`, or else at the last event."""
        now_ns, learned = at_ns or self._now_ns or 0, self.council.beliefs.health()
        return tuple(
            self.watch.status(
                i,
                stream,
                stream.is_live(now_ns, self._deadline_ns) or source.silence is not None,
                learned[i],
                self.council.refinements,
                self.learner.credit[i],
            )
            for i, (source, stream) in enumerate(
                zip(self.config.sources.values(), self._gatherer.streams, strict=True)
            )
        )

    def apply(self, event: events.Event, now_ns: int) -> list[Effect]:
        match event:
            case events.Opinion():
                return self._hear(event, now_ns)
            case events.Refinement():
                return self._hear_refined(event, now_ns)
            case events.Outcome():
                self.learner.queue.append(event)
                if problem := self.learner.ledger.too_late(event):
                    return self.watch.once("late outcome", f"outcomes: {problem}")
            case events.Answer(source, stamp_ns, number, scores):
                for talk in self._open:
                    if talk.case.stamp_ns == stamp_ns:
                        talk.answer(self._index[source], number, np.array(scores))
            case events.OperatorAnswer(stamp_ns, label, hold_ns):
                self.guard.obey(label, now_ns + hold_ns)
                self.learner.queue.append(events.Outcome(stamp_ns, (label,), origin="operator"))
            case events.Malformed(key, problem):
                return self.watch.skip(key, problem)
            case events.Retune(changes):
                self.config = self.guard.config = with_changes(self.config, changes)
                self.council.settings = self.config.deliberation
                self.council.budget.share = self.config.deliberation.refine_budget
            case events.NewSubject():
                return self._change_subject(now_ns)
            case events.Reset():
                self.learner.ledger = Ledger(self.config)
                self.council.beliefs.forget_recent()
                self.forget_recent()
                blank = type(self)(self.config, self.council.policy).arrays()
                for name, array in self.arrays().items():
                    array.values[...] = blank[name].values
        return []

    def _hear(self, opinion: events.Opinion, now_ns: int) -> list[Effect]:
        source, stamp_ns = self._index[opinion.source], opinion.stamp_ns
        timeline, latest_ns = self._gatherer.timeline, self._gatherer.latest_ns
        place = timeline.place(source, stamp_ns, now_ns, latest_ns)
        on_clock = place != "off"
        effects = self.watch.hear(source, on_clock, stamp_ns - now_ns + (timeline.offset_ns or 0))
        if on_clock:
            if place == "rewound":
                effects += self._rewind()
                self._gatherer.timeline, self._quiet_ns = timeline, now_ns + self._valid_ns()
            self._gatherer.add(source, stamp_ns, opinion.probabilities, now_ns)
            if self.council.refinements.next_frame[source]:
                self.council.refinements.receive(source, stamp_ns, opinion.probabilities, now_ns)
        if source not in self.guard.holders:
            return effects
        if self.guard.is_veto(source, opinion.probabilities):
            return effects + self._veto(source, stamp_ns, now_ns)
        if on_clock:
            self.guard.lift_veto(source, stamp_ns)
        return effects

    def _hear_refined(self, refined: events.Refinement, now_ns: int) -> list[Effect]:
        source, stamp_ns = self._index[refined.source], refined.stamp_ns
        refinements, probabilities = self.council.refinements, refined.probabilities
        refinements.receive(source, stamp_ns, probabilities, now_ns)
        if self.guard.is_veto(source, probabilities) and refinements.was_asked(source, stamp_ns):
            return self._veto(source, stamp_ns, now_ns)
        return []

    def _veto(self, source: int, stamp_ns: int, now_ns: int) -> list[Effect]:
        """A veto applies at once, however late it is and whatever is open."""
        hold_ns = max(self._gatherer.max_ages_ns()[source], self._deadline_ns)
        self.guard.hold_veto(source, stamp_ns, now_ns + hold_ns)
        for talk in self._open:
            talk.take_refinements()
        effects = self._advance(now_ns, everything=True)
        if self._acting_on != self.config.safe_label:
            effects.append(self._decide_unprompted(now_ns))
        return effects

    def _change_subject(self, now_ns: int) -> list[Effect]:
        effects = self._advance(now_ns, everything=True)
        self.learner.queue.append(events.NewSubject())
        self._gatherer.drop_opinions()
        self.council.refinements.drop_all()
        self.guard.release()
        self.forget_recent()
        return effects

    def _advance(self, now_ns: int, everything: bool = False) -> list[Effect]:
        effects: list[Effect] = []
        if len(self._gatherer.open) >= KEPT:
            effects += self.watch.once("crowded", _CROWDED)
        for instant, case in self._gatherer.ready(now_ns, everything):
            case = self.complete(case)
            effects += self._admit(case, instant.due_ns - now_ns)
            self._open.append(self.deliberate(case, instant.due_ns))
        if self._open:
            effects += self._settle(now_ns, everything)
        if self._quiet_ns is not None and now_ns >= self._quiet_ns and self._is_idle():
            if self._gatherer.open_without_lead(now_ns):
                return effects + self._advance(now_ns, everything=True)
            effects.append(self._decide_unprompted(now_ns))
            beat_ns = max(self._gatherer.gap_ns, self._deadline_ns)
            self._quiet_ns = min(self._quiet_ns, now_ns + beat_ns)
        return effects

    def _settle(self, now_ns: int, everything: bool) -> list[Effect]:
        """A change to the safe label waits for nothing, and no older answer comes out after it."""
        effects: list[Effect] = []
        if len(self._open) > KEPT:
            effects += self.watch.once("crowded", _CROWDED)
        safe = self._urgent_label()
        forced = len(self._open) if everything else len(self._open) - KEPT
        for place, talk in enumerate(self._open):
            if place >= forced:
                effects += talk.advance(now_ns, safe)
                if safe is not None and self._is_safe(talk, now_ns):
                    forced = place + 1
        while self._open and (forced > 0 or self._open[0].done):
            effects.append(self.decide(self._open.popleft(), now_ns))
            forced -= 1
        if self._open and safe is None and self._urgent_label() is not None:  # it was just left
            effects += self._settle(now_ns, everything)
        return effects

    def _urgent_label(self) -> int | None:
        return self.council.safe if self._acting_on != self.config.safe_label else None

    def deliberate(self, case: Case, due_ns: int) -> Deliberation:
        return Deliberation(self.council, case, due_ns)

    def _is_idle(self) -> bool:
        return not self._open and self._gatherer.wake_ns is None

    def _is_safe(self, talk: Deliberation, now_ns: int) -> bool:
        chosen = self.council.costs.choose(talk.votes[0])
        return chosen == self.council.safe or bool(self.guard.vetoes(talk.case, now_ns))

    def _admit(self, case: Case, time_left_ns: int) -> list[Effect]:
        refinements, now_ns = self.council.refinements, self._now_ns or 0
        heard, stamps = case.heard.tolist(), case.stamps.tolist()
        paid, self._paid_stamps = self._paid_stamps, stamps
        new = [i for i in refinements.offering if heard[i] and stamps[i] != paid[i]]
        self.council.budget.earn(len(new))
        refinements.relent(time_left_ns)
        return self.watch.attend(heard, lambda source: self._gatherer.is_speaking(source, now_ns))

    def _decide_unprompted(self, now_ns: int) -> Decision:
        """A decision with no case behind it: the fallback in silence, or a late veto."""
        count, labels = len(self._index), len(self.config.labels)
        # One nanosecond off the beat, so that no source's next stamp is the same.
        stamp_ns = max(self._gatherer.present_stamp(now_ns), self._unprompted_ns) + 1
        self._unprompted_ns = stamp_ns
        nothing = np.zeros((2 * count, labels)), np.zeros(2 * count, bool)
        case = Case(stamp_ns, *nothing, np.full(count, stamp_ns, np.int64))
        return self.decide(self.deliberate(case, now_ns), now_ns)

    def decide(self, talk: Deliberation, now_ns: int) -> Decision:
        names, case, vote = self.council.names, talk.case, talk.votes[0]
        verdict = self.guard.judge(case, vote, self.council.beliefs.verified, now_ns)
        heard = case.heard.tolist()
        conceded = compress(names, map(gt, heard, talk.voting.tolist()))
        valid_ns = self._valid_ns()
        decision = Decision(
            stamp_ns=case.stamp_ns,
            decided_ns=now_ns,
            valid_until_ns=now_ns + valid_ns,
            **vars(verdict),
            probabilities=tuple(vote.tolist()),
            heard=tuple(compress(names, heard)),
            refined=tuple([names[i] for i in talk.asked]),
            conceded=tuple(conceded),
            rounds=len(talk.rounds),
        )
        self._acting_on = decision.label
        self._quiet_ns = now_ns + round(DEADLINE_SHARE * valid_ns)
        if decision.conceded:
            self.watch.conceded.update(decision.conceded)
        self.keep(talk, decision)
        return decision

    def keep(self, talk: Deliberation, decision: Decision) -> None:
        """For learning, once the decision is out."""
        self.learner.queue.append(Settled(talk, decision))

    def complete(self, case: Case) -> Case:
        """A gathered case, as it is to be paid for and deliberated."""
        return case

    def forget_recent(self) -> None:
        """Time has gone back, the subject has changed, or all was reset."""

    def _valid_ns(self) -> int:
        if self.config.valid_ms is not None:
            return nanoseconds(self.config.valid_ms)
        return self._deadline_ns + 2 * self._gatherer.gap_ns

    def _rewind(self) -> list[Effect]:
        self._start_afresh()
        self.learner.ledger = Ledger(self.config)
        self.council.beliefs.forget_recent()
        self.council.refinements.drop_all()
        self.guard.release()
        self.forget_recent()
        return [
            Notice("time went backwards: open cases were dropped, and what was learned is kept")
        ]
