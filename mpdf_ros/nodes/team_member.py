"""The `team_member` node: an `agreement.Member` with a clock, a disk and topics."""

import math
import time
from collections import Counter
from concurrent.futures import Future
from pathlib import Path
from typing import Any, get_args

from rclpy.exceptions import InvalidTopicNameException

from mpdf_msgs.msg import TeamConflict, TeamDecision, TeamPacket, TeamWitness
from mpdf_msgs.srv import AskTeam
from mpdf_ros.agreement import effects as fx
from mpdf_ros.agreement.member import Member
from mpdf_ros.agreement.messages import Reason, Refused
from mpdf_ros.agreement.notary import Notary
from mpdf_ros.agreement.settings import lifetime_of, settings_of
from mpdf_ros.config.section import DAY_MS, nanoseconds
from mpdf_ros.config.team import TeamConfig
from mpdf_ros.errors import InputError
from mpdf_ros.nodes import team_messages as messages
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.qos import profile
from mpdf_ros.nodes.statuses import OK, WARN, Statuses
from mpdf_ros.nodes.team_opinions import ArbiterFeed
from mpdf_ros.storage.team.archive import Certificates, keep_proof
from mpdf_ros.storage.team.keys import read_roster, read_signer
from mpdf_ros.storage.team.write_ahead import WriteAhead, this_boot

DIAGNOSE_NS = 10**9
# A member that restarts may answer before its subscribers have found it again.
KEPT = profile(256, latched=True)
NOT_ACTIVE = "this member is not active"


class TeamMember(ManagedNode):
    """Being deactivated and activated again is a restart, as far as the team can tell."""

    def __init__(self) -> None:
        super().__init__("team_member")
        self._diagnose_ns = 0
        self._askers: dict[bytes, Future[Any]] = {}
        self._outcomes: Counter[str] = Counter()
        self._caught: set[str] = set()
        self._last_status = ""
        # It outlives `deactivate`, so that those who are waiting then still get a response.
        self.create_service(AskTeam, "~/ask", self._ask)

    def configure(self) -> None:
        config = self._config = self.load(TeamConfig)
        roster = self._roster = read_roster(Path(config.roster).expanduser())
        key_path = Path(config.private_key).expanduser()
        self._signer = read_signer(key_path, roster)
        self._name = roster.members[self._signer.member]
        self._lifetime_ns = lifetime_of(config, roster.faulty)
        if (deadline_ms := self._lifetime_ns / 1e6) > config.max_deadline_ms:
            raise InputError(f"the deadline is {deadline_ms:g} ms, so raise max_deadline_ms")
        self._certificates = None
        if config.certificate_dir:
            self._certificates = Certificates(Path(config.certificate_dir).expanduser(), self._name)
        folder = Path(config.state_dir).expanduser() if config.state_dir else key_path.parent
        self._stem = folder / f"{self._name}-{roster.id.hex()[:12]}"
        self._disk = WriteAhead(self._stem.with_suffix(".sqlite"), this_boot())

    def cleanup(self) -> None:
        self._disk.close()

    def activate(self) -> None:
        roster = self._roster
        member = self._member = Member(Notary(roster), self._signer, settings_of(self._config))
        try:
            restored = member.restore(*self._disk.load(), self._steady_ns())
        except Refused as refusal:
            raise InputError(
                f"{self._stem}.sqlite is damaged ({refusal}); wait until the team's open "
                "questions are over, then delete it"
            ) from None
        try:
            self._connect()
        except InvalidTopicNameException as error:
            raise InputError(" ".join(str(error).split()).removesuffix(" ^")) from None
        self._apply(restored)
        self.get_logger().info(
            f"{self._name} is in the team '{roster.team}' (roster {roster.id.hex()[:12]}): "
            f"{roster.size} members, of which {roster.faulty} may be faulty"
        )

    def deactivate(self) -> None:
        while self._askers:
            self._askers.popitem()[1].set_result(AskTeam.Response(error=NOT_ACTIVE))

    def keep_time(self) -> int:
        """On the steady clock: the network does not run on simulated time."""
        if time.monotonic_ns() >= self._member.wake_ns:
            self._apply(self._member.tick(self._steady_ns()))
        if time.monotonic_ns() >= self._diagnose_ns:
            self._diagnose_ns = time.monotonic_ns() + DIAGNOSE_NS
            self._diagnose()
        return self._member.wake_ns - time.monotonic_ns()

    def undecodable(self, topic: str) -> None:
        if self.active:
            self._member.dropped["malformed"] += 1

    def _connect(self) -> None:
        roster, views = self._roster, self._member.views
        self._feeds = [ArbiterFeed(self, a, roster, views) for a in self._config.arbiters.values()]
        topics = {name: messages.packet_topic(roster, name) for name in roster.members}
        self._packets = self.create_publisher(TeamPacket, topics.pop(self._name), messages.PACKETS)
        self._peers = {
            name: self.create_subscription(TeamPacket, topic, self._receive, messages.PACKETS)
            for name, topic in topics.items()
        }
        self._decisions = self.create_publisher(TeamDecision, "~/decision", KEPT)
        self._witnesses = self.create_publisher(TeamWitness, "~/unconfirmed", KEPT)
        self._conflicts = self.create_publisher(TeamConflict, "~/conflicts", KEPT)
        self._statuses = Statuses(self)

    def _steady_ns(self) -> int:
        now = time.monotonic_ns()
        self._member.wall_offset_ns = time.time_ns() - now
        return now

    def _ask(self, request: Any, _: Any) -> Any:
        if not self.active:
            return AskTeam.Response(error=NOT_ACTIVE)
        lifetime_ns = self._lifetime_ns
        if request.deadline_ms:
            sane = math.isfinite(request.deadline_ms) and abs(request.deadline_ms) <= DAY_MS
            lifetime_ns = nanoseconds(request.deadline_ms) if sane else -1
        try:
            question, effects = self._member.ask(request.key, lifetime_ns, self._steady_ns())
        except InputError as error:
            return AskTeam.Response(error=str(error))
        answer = self._askers[question.instance] = Future()
        self._apply(effects)
        return answer

    def _receive(self, message: TeamPacket) -> None:
        self._apply(self._member.receive(message.data.tobytes(), self._steady_ns()))

    def _apply(self, effects: list[fx.Effect]) -> None:
        """If a `Save` fails the node stops, before it sends what it could not write."""
        for effect in effects:
            match effect:
                case fx.Save():
                    self._disk.save(effect)
                case fx.Send():
                    self._packets.publish(messages.packet_message(effect.packet))
                case fx.Forget():
                    self._disk.forget(effect)
                case fx.Outcome():
                    self._announce(effect)
                case fx.Witness():
                    self._witnesses.publish(messages.witness_message(effect, self.now_ns()))
                case fx.Conflict():
                    self._accuse(effect)
                case fx.Dropped():
                    self.warn(f"dropped a packet ({effect.reason}): {effect.detail}")

    def _announce(self, outcome: fx.Outcome) -> None:
        left_ns = outcome.valid_until_ns - time.monotonic_ns()
        message = messages.decision_message(self._roster, outcome, self.now_ns(), left_ns)
        self._decisions.publish(message)
        if asker := self._askers.pop(outcome.question.instance, None):
            asker.set_result(AskTeam.Response(decision=message))
        self._outcomes[outcome.status] += 1
        self._last_status = outcome.status
        if self._certificates and outcome.certificate:
            try:
                self._certificates.keep(outcome)
            except OSError as error:
                self.warn(f"no more certificates are kept: {error}")
                self._certificates = None

    def _accuse(self, conflict: fx.Conflict) -> None:
        self._conflicts.publish(messages.conflict_message(conflict, self.now_ns()))
        if conflict.member not in self._caught:
            self._caught.add(conflict.member)
            path = keep_proof(self._stem, conflict)
            self.warn(f"{conflict.member} signed two different {conflict.phase}s; proof: {path}")

    def _diagnose(self) -> None:
        member = self._member
        absent = [
            n for n, peer in self._peers.items() if not self.count_publishers(peer.topic_name)
        ]
        problems = [f"{name} signed conflicting messages" for name in sorted(self._caught)]
        problems += [f"{name} is not on the network" for name in absent]
        problems += [f"{feed.topic}: {feed.problem}" for feed in self._feeds if feed.problem]
        if self._last_status == "no_agreement":
            problems.append("the last question got no agreement")
        counts = {"serving": member.serving, "duplicates": member.duplicates}
        counts |= {status: self._outcomes[status] for status in get_args(fx.Status)}
        counts |= {f"dropped.{reason}": member.dropped[reason] for reason in get_args(Reason)}
        level, message = WARN if problems else OK, "; ".join(problems)
        self._statuses.publish(self._statuses.make("team", level, message, self._name, counts))


def create_node() -> TeamMember:
    return TeamMember()
