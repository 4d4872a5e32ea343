"""The arbiter of objects: the core's, between detections going in and objects coming out.

Each message is, to the core, its source's opinion of the zone. So gathering, deadlines, vetoes and
the fallback are the core's own. Its agents settle the objects that `Fusion` finds in each case.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mpdf_ros.config import Config
from mpdf_ros.core import events
from mpdf_ros.core.arbiter import Arbiter, Running
from mpdf_ros.core.arrays import Learned, copy_into, lasting, prefixed
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.docket import Settled
from mpdf_ros.core.effects import Decision, Effect
from mpdf_ros.core.ledger import Ledger
from mpdf_ros.core.record import Finding, Record
from mpdf_ros.core.status import SourceStatus, Watch
from mpdf_ros.core.views import Policy
from mpdf_ros.objects.frame import associate
from mpdf_ros.objects.fusion import Fusion, Scenery
from mpdf_ros.objects.intake import Intake
from mpdf_ros.objects.learning import FrameLearner, Labels
from mpdf_ros.objects.publishing import frame_decision
from mpdf_ros.objects.results import FrameDecision
from mpdf_ros.objects.rig import Mounting


@dataclass(frozen=True)
class ObjectsRunning:
    core: Running
    scenery: Scenery
    mounting: Mounting
    last_labels: Labels | None


class ObjectArbiter:
    """It takes `Detections`, `CameraModel`, `StaticTransform` and `MovingTransform` too."""

    def __init__(self, config: Config, policy: Policy) -> None:
        self.fusion = Fusion(config, policy)
        self.agents = self.fusion.agents
        self.learner = FrameLearner(config, self.fusion)
        self._core = Arbiter(config, policy, self.agents, partial(associate, self.fusion))
        self._intake = Intake(config, self.fusion, self.learner)

    @property
    def config(self) -> Config:
        return self._core.config

    @property
    def watch(self) -> Watch:
        return self._core.watch

    @property
    def wake_ns(self) -> int | None:
        return self._core.wake_ns

    @property
    def busy(self) -> bool:
        return self._core.busy

    @property
    def deliberating(self) -> bool:
        return self._core.deliberating

    @property
    def ledgers(self) -> list[Ledger[Any, Any]]:
        return [*self._core.ledgers, self.learner.objects.grader.ledger, self.learner.frames]

    def handle(self, event: events.Event, now_ns: int) -> list[Effect]:
        if self.learner.lessons:
            self.reflect()
        try:
            told, effects = self._intake.take(event, self.watch)
            effects += self._core.handle(told, now_ns)
            effects = self._publish(effects)
        except Exception as error:
            effects = self._core.handle(events.Tick(), now_ns) + self._core.give_up(error)
            return [FrameDecision(**vars(e)) if type(e) is Decision else e for e in effects]
        if isinstance(event, events.Retune):
            self.fusion.retune(self.config)
        elif isinstance(event, events.Reset):
            fresh = ObjectArbiter(self.config, self.agents.policy)
            copy_into(self.arrays(everything=True), fresh.arrays(everything=True))
        return effects

    def reflect(self) -> Sequence[Record | Graded | Finding]:
        """Also gives a `FrameRecord` for each frame, and a `GradedFrame` once it is labelled."""
        try:
            frames = self.learner.catch_up()
        except Exception as error:
            self._core.lose_lesson(error)
            frames = []
        return [*frames, *self._core.reflect()]

    def arrays(self, everything: bool = False) -> dict[str, Learned]:
        arrays = {
            **self.learner.objects.arrays(),
            **self.fusion.arrays(),
            **prefixed("zone", self._core.arrays(everything)),
        }
        return arrays if everything else lasting(arrays)

    def running(self) -> ObjectsRunning:
        fusion, labels = self.fusion, self.learner.last_labels
        return ObjectsRunning(self._core.running(), fusion.scenery, fusion.rig.mounting(), labels)

    def resume(self, running: ObjectsRunning) -> None:
        self._core.resume(running.core)
        self.fusion.scenery = running.scenery
        self.fusion.rig.resume(running.mounting)
        self.learner.last_labels = running.last_labels

    def status(self, at_ns: int | None = None) -> tuple[SourceStatus, ...]:
        found = []
        credits = self.learner.objects.credit.tolist()
        for status, (graded, own, team) in zip(self._core.status(at_ns), credits, strict=False):
            if status.state != "dead" and (trouble := self._intake.remarks.trouble(status.name)):
                status = replace(status, state=trouble[0], reason=trouble[1])
            own, team = own / max(graded, 1), team / max(graded, 1)
            found.append(replace(status, graded=int(graded), own_credit=own, team_credit=team))
        return tuple(found)

    def _publish(self, effects: list[Effect]) -> list[Effect]:
        """Put its objects into each of the zone's decisions."""
        frames: dict[int, FrameDecision] = {}
        for lesson in self._core.lessons:
            if isinstance(lesson, Settled):
                zone = lesson.decisions[0]
                frames[id(zone)] = decision = frame_decision(zone, lesson.deliberation, self.fusion)
                self.learner.lessons.append(Settled(lesson.deliberation, [decision]))
            elif isinstance(lesson, events.NewSubject):
                self.learner.lessons.append(lesson)
        # The fallback after an error has no frame behind it.
        return [
            frames.get(id(e)) or FrameDecision(**vars(e)) if isinstance(e, Decision) else e
            for e in effects
        ]
