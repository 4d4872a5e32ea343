"""The link between an arbiter and its remote agents, and the arbiter's end of it.

    ARBITER/agents/ask_SOURCE   AgentAsk      arbiter → agent, in each round
    ARBITER/agents/answer       AgentAnswer   agent → arbiter
    ARBITER/agents/status       AgentStatus   agent → arbiter, twice a second

All three are best-effort: what is sent again comes too late for its round. An agent keeps nothing
between asks, so one that restarts has nothing to catch up on.
"""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from mpdf_msgs.msg import AgentAnswer, AgentAsk, AgentStatus
from mpdf_ros.config import Config
from mpdf_ros.config.schema import MAX_SOURCES
from mpdf_ros.core.effects import AskAgent
from mpdf_ros.core.events import Answer
from mpdf_ros.core.views import FEATURE_COUNTS, FEATURE_VERSION, Policy
from mpdf_ros.nodes.qos import profile

QOS = profile(2 * MAX_SOURCES, reliable=False)
HEARTBEAT_S = 0.5
LEASE_S = 2.0
"""An agent that has been silent for this long is gone."""
MOST_UNANSWERED = 3
PERSIST = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Topics:
    arbiter: str
    """The arbiter's node name, or `~` in the arbiter itself."""

    def ask(self, source: str) -> str:
        return f"{self.arbiter}/agents/ask_{re.sub('[^A-Za-z0-9]+', '_', source)}"

    @property
    def answer(self) -> str:
        return f"{self.arbiter}/agents/answer"

    @property
    def status(self) -> str:
        return f"{self.arbiter}/agents/status"


@dataclass(frozen=True)
class LinkHealth:
    level: Literal["ok", "warn"]
    text: str


class _Peer:
    """What the arbiter knows of one agent. Times are on the steady clock."""

    def __init__(self, publisher: Any) -> None:
        self.publisher = publisher
        self.status: Any = None
        self.heard_s = self.twin_s = self.waiting_s = float("-inf")
        self.unanswered = 0
        self._replaced = ""

    def hear(self, status: Any) -> None:
        self.heard_s = time.monotonic()
        if self.status and status.instance != self.status.instance:
            if status.instance == self._replaced:  # after a restart, the old one never returns
                self.twin_s = self.heard_s
            self._replaced, self.unanswered = self.status.instance, 0
        self.status = status

    def absence(self, deadline_s: float) -> str:
        """Why no answer is to be expected, or nothing."""
        now_s = time.monotonic()
        if self.status is None:
            return "its agent has not been heard from"
        if now_s - self.heard_s > LEASE_S:
            return "its agent has gone silent"
        if self.status.feature_version not in FEATURE_COUNTS:
            return (
                f"its agent has feature version {self.status.feature_version} and the arbiter has "
                f"{FEATURE_VERSION}; install the same release for both"
            )
        if self.unanswered >= MOST_UNANSWERED and now_s - self.waiting_s > deadline_s:
            return "its agent does not answer"
        return ""


class AgentLinks:
    """The arbiter's end, for all sources with `remote: true`. It calls `on_answer` from `spin`."""

    def __init__(
        self, node: Any, config: Config, policy: Policy, on_answer: Callable[[Answer], None]
    ) -> None:
        self._policy, self._on_answer = policy, on_answer
        self._deadline_s = config.deadline_ms / 1000
        topics = Topics("~")
        self._peers = {
            name: _Peer(node.create_publisher(AgentAsk, topics.ask(name), QOS))
            for name, source in config.sources.items()
            if source.remote
        }
        if self._peers:
            node.create_subscription(AgentAnswer, topics.answer, self._hear_answer, QOS)
            node.create_subscription(AgentStatus, topics.status, self._hear_status, QOS)

    def inherit(self, before: "AgentLinks") -> None:
        """Keep what is known of the agents that another config had too."""
        self._peers.update({k: peer for k, peer in before._peers.items() if k in self._peers})

    def ask(self, effect: AskAgent) -> Answer | None:
        """Send an ask. If the agent is away, returns "persist" in its name, so that no round waits.

        Give that answer to the core after the remaining effects, like any other event.
        """
        peer = self._peers[effect.source]
        version = peer.status.feature_version if peer.status else FEATURE_VERSION
        version = version if version in FEATURE_COUNTS else FEATURE_VERSION
        peer.publisher.publish(
            AgentAsk(
                source=effect.source,
                stamp_ns=int(effect.stamp_ns),
                round=effect.round,
                feature_version=version,  # an agent of an earlier release gets its own
                policy_digest=self._policy.digest,
                views=effect.views[:, : FEATURE_COUNTS[version]].ravel().tolist(),
                rows=len(effect.views),
                row=effect.row,
            )
        )
        away = peer.absence(self._deadline_s)
        if not peer.unanswered:
            peer.waiting_s = time.monotonic()
        peer.unanswered += 1
        return Answer(effect.source, effect.stamp_ns, effect.round, PERSIST) if away else None

    def health(self, source: str) -> LinkHealth | None:
        """How a source's agent is doing, or None if it is local."""
        if (peer := self._peers.get(source)) is None:
            return None
        if absence := peer.absence(self._deadline_s):
            return LinkHealth("warn", f"{absence}, so it always persists")
        if time.monotonic() - peer.twin_s < LEASE_S:
            return LinkHealth("warn", "several agents speak for it; stop all but one")
        if peer.status.policy_digest != self._policy.digest:
            return LinkHealth(
                "warn",
                f"its agent runs the policy {peer.status.policy_name} "
                f"({peer.status.policy_digest}), and the arbiter another: "
                f"{self._policy.name} ({self._policy.digest})",
            )
        return LinkHealth("ok", "its agent is connected")

    def _hear_status(self, status: Any) -> None:
        if peer := self._peers.get(status.source):
            peer.hear(status)

    def _hear_answer(self, answer: Any) -> None:
        if peer := self._peers.get(answer.source):
            peer.heard_s, peer.unanswered = time.monotonic(), 0
            persist, refine, concede = answer.scores.tolist()
            self._on_answer(
                Answer(answer.source, answer.stamp_ns, answer.round, (persist, refine, concede))
            )
