"""One config at work in the arbiter: its core, and all that listens to that."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from mpdf_ros.adapters import Inputs
from mpdf_ros.config import Config
from mpdf_ros.core.effects import AskAgent, Decision, Notice
from mpdf_ros.core.events import Event, NewSubject, OperatorAnswer, Outcome, Reset
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.agent_link import AgentLinks
from mpdf_ros.nodes.diagnostics import Diagnostics
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.objects import ObjectOutputs
from mpdf_ros.nodes.operator import Operator
from mpdf_ros.nodes.outcomes import OutcomeServices
from mpdf_ros.nodes.refiners import Refiners
from mpdf_ros.nodes.subscriptions import Subscriptions
from mpdf_ros.nodes.wiring import Wiring
from mpdf_ros.objects import FrameDecision

MOST_TOLD = 100


@dataclass
class Standing:
    """What the next config must be told, as no topic will tell it."""

    told: deque[Event]
    """The latest outcomes and resets that came by a service."""
    latest: Decision | None = None
    answer: OperatorAnswer | None = None
    answered_ns: int = 0

    def answer_at(self, now_ns: int) -> OperatorAnswer | None:
        """The operator's answer for the time that it has left, if any."""
        if self.answer and 0 <= (past_ns := now_ns - self.answered_ns) < self.answer.hold_ns:
            return replace(self.answer, hold_ns=self.answer.hold_ns - past_ns)
        return None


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
            driver.on(Notice, lambda notice: wiring.warn(notice.text))
            self.refiners = Refiners(wiring, config, inputs, driver)
            self.links = AgentLinks(wiring, config, driver.core.agents.policy, driver.feed)
            driver.on(AskAgent, self._ask_agent)
            self.diagnostics = Diagnostics(wiring, driver, topics, self.refiners, self.links)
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

    def _ask_agent(self, ask: AskAgent) -> None:
        if stand_in := self.links.ask(ask):
            self.driver.feed(stand_in)

    def _note(self, happening: object) -> None:
        standing = self.standing
        match happening:
            case Decision():
                standing.latest = happening
            case Outcome(origin="service") | Reset():
                standing.told.append(happening)
            case OperatorAnswer():
                standing.answer, standing.answered_ns = happening, self.driver.now_ns()
            case NewSubject():
                standing.answer = None
