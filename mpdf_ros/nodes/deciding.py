"""One config at work in the arbiter: its core, and all that listens to that."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mpdf_ros.adapters import Inputs
from mpdf_ros.config import Config
from mpdf_ros.core.effects import AskAgent, Decision, Lights, Notice
from mpdf_ros.core.events import Event, NewSubject, OperatorAnswer, Outcome, Reset
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.agent_link import AgentLinks
from mpdf_ros.nodes.diagnostics import Diagnostics
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.lights import LightOutputs, light_types
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.objects import ObjectOutputs
from mpdf_ros.nodes.operator import Operator
from mpdf_ros.nodes.outcomes import OutcomeServices
from mpdf_ros.nodes.refiners import Refiners
from mpdf_ros.nodes.subscriptions import Subscriptions
from mpdf_ros.nodes.watching import Watching
from mpdf_ros.nodes.wiring import Wiring
from mpdf_ros.objects import FrameDecision

MOST_TOLD = 100


@dataclass
class Standing:
    """What the next config must be told, as no topic will tell it."""

    told: deque[Event]
    """The latest outcomes and resets that came by a service."""
    latest: Decision | None = None
    vetoed: dict[str, Decision] = field(default_factory=dict)
    """By subject, the latest decision where that was a veto's."""
    answers: dict[str, tuple[OperatorAnswer, int]] = field(default_factory=dict)
    """By subject, the operator's latest and when it came."""

    def answers_at(self, now_ns: int) -> list[OperatorAnswer]:
        """Each for the time that it has left."""
        return [
            replace(answer, hold_ns=answer.hold_ns - (now_ns - answered_ns))
            for answer, answered_ns in self.answers.values()
            if 0 <= now_ns - answered_ns < answer.hold_ns
        ]


class Deciding:
    def __init__(
        self,
        wiring: Wiring,
        driver: Driver,
        inputs: Inputs,
        topics: Subscriptions,
        publish: Callable[[Decision], None],
    ) -> None:
        self.driver, config = driver, driver.core.config
        self.standing = Standing(deque(maxlen=MOST_TOLD))
        driver.on(Decision, publish)
        with wiring.anew():
            if config.objects:
                driver.on(FrameDecision, ObjectOutputs(wiring, config).publish)
            self.lights = LightOutputs(wiring) if config.lights else None
            if self.lights:
                driver.on(Lights, self.lights.publish)
            driver.on(Notice, lambda notice: wiring.warn(notice.text))
            self.refiners = Refiners(wiring, config, inputs, driver)
            self.links = AgentLinks(wiring, config, driver.core.agents.policy, driver.feed)
            driver.on(AskAgent, self._ask_agent)
            self.diagnostics = Diagnostics(wiring, driver, topics, self.refiners, self.links)
            self.watching = Watching(wiring, driver, topics)
            OutcomeServices(wiring, driver)
            if config.node.operator.enabled:
                Operator(wiring, driver)
        for kind in (Decision, Outcome, Reset, OperatorAnswer, NewSubject):
            driver.on(kind, self._note)

    @staticmethod
    def check(node: ManagedNode, config: Config) -> None:
        """What a config needs on a robot, and replay does not."""
        on_call = config.on_call if len(config.on_call) < len(config.sources) else ()
        for place, (name, source) in enumerate(config.sources.items()):
            if not (source.all_topics or place in on_call or (config.objects and source.refine)):
                raise InputError(f"sources.{name}: set 'topic' to where its opinions come from")
        Refiners.check_names(node, config)
        if config.lights:
            light_types()

    def _ask_agent(self, ask: AskAgent) -> None:
        if stand_in := self.links.ask(ask):
            self.driver.feed(stand_in)

    def _note(self, happening: object) -> None:
        standing = self.standing
        match happening:
            case Decision():
                standing.latest = happening
                if happening.reason.startswith("veto"):
                    standing.vetoed[happening.subject] = happening
                elif standing.vetoed:
                    standing.vetoed.pop(happening.subject, None)
            case Outcome(origin="service") | Reset():
                standing.told.append(happening)
            case OperatorAnswer():
                standing.answers[happening.subject] = happening, self.driver.now_ns()
            case NewSubject():
                standing.answers.clear()
