"""The `agent` node: one source's agent in a process of its own, perhaps with its perception."""

import gc
import uuid
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType

from mpdf_msgs.msg import AgentAnswer, AgentAsk, AgentStatus
from mpdf_ros.config import Config
from mpdf_ros.config.section import suggest
from mpdf_ros.core.views import FEATURE_COUNTS, FEATURE_VERSION, widened
from mpdf_ros.errors import InputError
from mpdf_ros.inference import Model, brief
from mpdf_ros.nodes.agent_link import HEARTBEAT_S, LEASE_S, QOS, Topics
from mpdf_ros.nodes.camera import Camera
from mpdf_ros.nodes.complaints import Complaints
from mpdf_ros.nodes.discovery import check_name
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.statuses import OK, WARN, Statuses
from mpdf_ros.perception.looks import load_looks
from mpdf_ros.policy import load_policy, model_of, provider_of

REPORT_S = 1.0


class AgentNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("agent")
        self._complaints = Complaints(self)
        self._camera: Camera | None = None

    def configure(self) -> None:
        config = self.load(Config, own=["source", "arbiter"])
        self._source = spoken_for(config, str(self.parameter("source", "")))
        self._section = config.sources[self._source]
        self._topics = Topics(str(self.parameter("arbiter", "arbiter")).rstrip("/"))
        check_name(self, "arbiter", self._topics.arbiter)
        if perception := self._section.perception:
            Camera.check_names(self, self._source, self._section)
        if perception and (perception.small or perception.large):
            self.get_logger().info("warming up; TensorRT takes minutes to build a new engine")
        self._policy = load_policy(config.policy, config.deliberation.execution)
        self._looks = load_looks(config, self._source)
        looks = self._looks.by_name() if self._looks else {}
        models = [model_of(self._policy), *(look.classifier.model for look in looks.values())]
        self._fallbacks = [text for model in models if model for text in self._introduce(model)]

    def activate(self) -> None:
        self._answered = self._reports_alone = 0
        self._status = AgentStatus(
            source=self._source,
            instance=uuid.uuid4().hex,
            feature_version=FEATURE_VERSION,
            policy_name=self._policy.name,
            policy_digest=self._policy.digest,
        )
        self._connect()
        gc.freeze()  # or a full collection, which takes many deadlines, walks every import
        arbiter = self.resolve_topic_name(self._topics.arbiter)
        self.get_logger().info(f"speaks for {self._source} to {arbiter}")

    def deactivate(self) -> None:
        if self._camera:
            self._camera.close()
            self._camera = None
        gc.unfreeze()

    def cleanup(self) -> None:
        del self._policy, self._looks  # frees the GPU's memory

    def undecodable(self, topic: str) -> None:
        self._complaints.add(f"cannot decode a message of {topic}")

    def _introduce(self, model: Model) -> list[str]:
        """Say where a model runs. Returns why that is not somewhere better."""
        self.get_logger().info(f"{model.path.name} runs on {model.provider}")
        fallbacks = [
            f"{model.path.name} is not on {provider}: {reason}"
            for provider, reason in model.passed_over.items()
        ]
        for text in fallbacks:
            self.warn(text)
        return fallbacks

    def _connect(self) -> None:
        self._statuses = Statuses(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # a paused simulation is no dead agent
        if self._section.remote:  # or else it only refines, and the arbiter bids for it
            self._answers = self.create_publisher(AgentAnswer, self._topics.answer, QOS)
            self._heartbeats = self.create_publisher(AgentStatus, self._topics.status, QOS)
            self.create_subscription(AgentAsk, self._topics.ask(self._source), self._hear, QOS)
            self.create_timer(HEARTBEAT_S, self._beat, clock=steady)
        self.create_timer(REPORT_S, self._report, clock=steady)
        if looks := self._looks:
            self._camera = Camera(self, self._source, self._section, looks, self._complaints.add)

    def _hear(self, ask: Any) -> None:
        if ask.source != self._source or (scores := self._scores(ask)) is None:
            return
        self._answers.publish(
            AgentAnswer(source=ask.source, stamp_ns=ask.stamp_ns, round=ask.round, scores=scores)
        )
        self._answered += 1
        if ask.policy_digest != self._policy.digest:
            self._complaints.add(
                f"the arbiter runs another policy ({ask.policy_digest:.32}) than "
                f"{self._policy.name} ({self._policy.digest}), so replay may decide differently"
            )

    def _scores(self, ask: Any) -> list[float] | None:
        if ask.feature_version not in FEATURE_COUNTS:
            problem = (
                f"the arbiter has feature version {ask.feature_version} and this agent has "
                f"{FEATURE_VERSION}; install the same release for both"
            )
        elif (
            len(ask.views) != ask.rows * FEATURE_COUNTS[ask.feature_version] or ask.row >= ask.rows
        ):
            problem = "the views do not have the shape that the ask states"
        else:
            try:
                scores = self._policy.scores(widened(np.reshape(ask.views, (ask.rows, -1))))
                return [float(score) for score in scores[ask.row]]
            except Exception as error:  # a GPU's fault costs this answer, not the perception
                problem = f"the policy failed: {brief(error)}"
        self._complaints.add(f"cannot answer: {problem}")
        return None

    def _beat(self) -> None:
        self._heartbeats.publish(self._status)

    def _report(self) -> None:
        alone = self._section.remote and not self._heartbeats.get_subscription_count()
        self._reports_alone = self._reports_alone + 1 if alone else 0
        if self._reports_alone * REPORT_S > LEASE_S:
            self._complaints.add(
                f"no arbiter listens on {self._heartbeats.topic_name}; "
                "if it has another name, give that as the parameter 'arbiter'"
            )
        values = {
            "policy": f"{self._policy.name} ({self._policy.digest})",
            "policy_provider": provider_of(self._policy),
            "answered": self._answered,
            **(self._camera.report() if self._camera else {}),
        }
        problems = "; ".join([*self._complaints.recent(), *self._fallbacks])
        subject, level = f"agent {self._source}", WARN if problems else OK
        self._statuses.publish(self._statuses.make(subject, level, problems, self._source, values))


def spoken_for(config: Config, name: str) -> str:
    remote = [name for name, source in config.sources.items() if source.remote or source.perception]
    if name and name not in config.sources:
        raise InputError(f"source: '{name}' is no source; {suggest(name, [*config.sources])}")
    if (name and name not in remote) or not remote:
        raise InputError(f"sources.{name or 'NAME'}: set 'remote: true' to give it an agent node")
    if not name and len(remote) > 1:
        raise InputError(f"say with `-p source:=NAME` which to speak for: {', '.join(remote)}")
    return name or remote[0]


def create_node() -> AgentNode:
    return AgentNode()
