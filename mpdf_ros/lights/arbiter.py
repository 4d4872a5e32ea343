"""The arbiter of lights: the core's, and after its decisions the lamps of every light."""

from dataclasses import dataclass, field

from mpdf_ros.config import Config
from mpdf_ros.config.lights import ARROW, RED
from mpdf_ros.core import events
from mpdf_ros.core.arbiter import Arbiter, Running
from mpdf_ros.core.docket import Settled
from mpdf_ros.core.effects import Decision, Effect, Lights, Shown
from mpdf_ros.core.views import Policy
from mpdf_ros.lights.lamps import FALLBACK, choose, meaning

MOST_MESSAGES = 1024
"""Of each source, whose lamps are kept."""


@dataclass(frozen=True)
class LightsRunning(Running):
    reports: dict[str, dict[int, dict[str, events.Light]]] = field(default_factory=dict)
    shown: dict[str, Shown] = field(default_factory=dict)


class LightArbiter(Arbiter):
    def __init__(self, config: Config, policy: Policy) -> None:
        super().__init__(config, policy)
        self._reports: dict[str, dict[int, dict[str, events.Light]]] = {
            name: {} for name in config.sources
        }
        """By source, stamp and light."""
        self._shown: dict[str, Shown] = {}

    def handle(self, event: events.Event, now_ns: int) -> list[Effect]:
        if isinstance(event, events.Opinions) and event.lights and not event.refined:
            self._keep(event)
        effects = super().handle(event, now_ns)
        if decisions := [effect for effect in effects if isinstance(effect, Decision)]:
            effects.append(self._show(decisions))
        return effects

    def running(self) -> LightsRunning:
        return LightsRunning(**vars(super().running()), reports=self._reports, shown=self._shown)

    def resume(self, running: Running) -> None:
        assert isinstance(running, LightsRunning)
        super().resume(running)
        self._reports, self._shown = self._reports | running.reports, running.shown

    def _keep(self, said: events.Opinions) -> None:
        reports = self._reports.get(said.source, {})
        reports.setdefault(said.stamp_ns, {}).update(zip(said.subjects, said.lights, strict=False))
        lifetime_ns = 2 * self._docket.subjects.lifetime_ns
        while abs(said.stamp_ns - (oldest_ns := next(iter(reports)))) > lifetime_ns or (
            len(reports) > MOST_MESSAGES
        ):
            del reports[oldest_ns]

    def _show(self, decisions: list[Decision]) -> Lights:
        """The planner forgets each light that a message leaves out, so each message has all."""
        stamps = {
            id(decision): lesson.deliberation.cases.stamps
            for lesson in self.lessons
            if isinstance(lesson, Settled)
            for decision in lesson.decisions
        }
        for decision in decisions:
            self._shown[decision.subject] = self._of(decision, stamps.get(id(decision), ()))
        known = self._docket.subjects.by_key
        self._shown = {key: shown for key, shown in self._shown.items() if key and key in known}
        stamp_ns = max(decision.stamp_ns for decision in decisions)
        return Lights(stamp_ns, decisions[-1].decided_ns, tuple(self._shown.values()))

    def _of(self, decision: Decision, stamps: tuple[int, ...]) -> Shown:
        key, reported = decision.subject, {}
        for (name, reports), stamp_ns in zip(self._reports.items(), stamps, strict=False):
            if name in decision.heard and (light := reports.get(stamp_ns, {}).get(key)):
                reported[name] = light
        lamps = choose(decision.label or RED, [light.lamps for light in reported.values()])
        if decision.label == ARROW and not self._are_backed(key, lamps, reported):
            subject = self._docket.subjects.by_key.get(key)
            if subject and subject.backing:
                subject.backing.start_again(decision.decided_ns)
            lamps = FALLBACK if meaning(lamps).ways else lamps
        label = meaning(lamps).label
        confidence = decision.probabilities[self.config.labels.index(label)] if label else 0.0
        predictions = tuple([state for light in reported.values() for state in light.predictions])
        return Shown(key, lamps, confidence, predictions)

    def _are_backed(self, key: str, lamps: events.Lamps, reported: dict[str, events.Light]) -> bool:
        """The vote knows only `arrow`. Sources that differ on the lanes have not agreed, and two
        that agreed on one lane do not vouch for a camera that then sees another."""
        assert self.config.lights
        ways, shown = meaning(lamps).ways, self._shown.get(key)
        before = meaning(shown.lamps).ways if shown else None
        if not (ways and before) or ways <= before:
            return bool(ways)
        backers = [name for name, light in reported.items() if ways <= meaning(light.lamps).ways]
        return len(backers) > 1 or backers[0] in self.config.lights.roadside
