"""Subscribes to the user's topics, with whatever type and QoS their publishers turn out to have."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from rclpy.serialization import deserialize_message

from mpdf_ros.config.inputs import TOO_LARGE, is_points, most_bytes
from mpdf_ros.core.events import Malformed, NewSubject
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.discovery import import_type
from mpdf_ros.nodes.loop import UNDECODABLE, WithInfo
from mpdf_ros.nodes.qos import profile, quietly
from mpdf_ros.nodes.reader import Reader, Way
from mpdf_ros.nodes.recent import Received, Recent
from mpdf_ros.nodes.transport import LOSES_POINTS, is_udp_alone


@dataclass
class _Topic:
    subscriptions: dict[Way, Any] = field(default_factory=dict)
    problem: str = ""
    sent_ns: int = 0
    """When its last message was published."""


class Subscriptions:
    """They serve one reader, and while another config is on trial, that one's too."""

    def __init__(self, node: Node, reader: Reader) -> None:
        self._node, self._reader = node, reader
        self._trial: Reader | None = None
        self._topics = {name: _Topic() for name in reader.uses}
        self._recent = Recent()
        self._said: set[str] = set()
        self._awaits_clock = False

    def discover(self, again: bool) -> None:
        """Look for publishers of the topics that had none, or `again` of all."""
        if unused := next((name for name in self._topics if not self._newest(name)), None):
            self._unsubscribe(self._topics.pop(unused))  # one at a time, so that no decision waits
            self._recent.forget([unused])
        for name, topic in self._topics.items():
            if again or not topic.subscriptions:
                self._discover(name)

    def close(self) -> None:
        """Hear nothing until the next `discover`."""
        for topic in self._topics.values():
            self._unsubscribe(topic)
        self._recent.forget(self._reader.opinions)

    def problem(self, name: str) -> str:
        """Why nothing can come from this topic, if that is known."""
        return self._topics[name].problem if name in self._topics else ""

    def latest(self) -> list[Received]:
        """The last message of each of the sources' sensors."""
        return [said for said, is_last in self._recent.messages(self._reader.opinions) if is_last]

    def begin_trial(self, reader: Reader) -> Iterator[None]:
        """Tell it the recent past, and subscribe to its topics, one in each step."""
        opinions = self._recent.messages(reader.opinions & self._reader.opinions)
        self._tell_context(reader, opinions[0][0].at_ns if opinions else self._node.now_ns())
        for received, is_last in opinions:
            (reader.hear if is_last else reader.read)(received)
        reader.inputs.inherit(self._reader.inputs)
        self._trial = reader
        for name in reader.uses:
            if not self._topics.setdefault(name, _Topic()).subscriptions:
                yield
                self._discover(name)

    def end_trial(self, passed: bool) -> None:
        if passed and self._trial:
            self._reader = self._trial
        self._trial = None

    @property
    def _readers(self) -> list[Reader]:
        return [reader for reader in (self._trial, self._reader) if reader]

    def _newest(self, name: str) -> Reader | None:
        return next((reader for reader in self._readers if name in reader.uses), None)

    def _tell_context(self, reader: Reader, at_ns: int) -> None:
        for received, is_last in self._recent.messages(reader.context):
            if is_last:
                reader.hear(Received(received.topic, received.type_name, received.message, at_ns))

    def _discover(self, name: str) -> None:
        topic, reader = self._topics[name], self._newest(name)
        full_name = self._node.resolve_topic_name(name)
        publishers = self._node.get_publishers_info_by_topic(name)
        topic.problem = "" if publishers else f"nobody publishes {full_name}"
        if not (publishers and reader):
            return
        try:
            ways = reader.ways(name, publishers, [*topic.subscriptions])
            self._unsubscribe(topic, but=ways)
            for way in ways:
                if way not in topic.subscriptions:
                    topic.subscriptions[way] = self._subscribe(name, way)
        except InputError as error:
            topic.problem = f"{full_name}: {error}"
            if topic.problem not in self._said:
                self._said.add(topic.problem)
                self._node.get_logger().error(topic.problem)

    def _subscribe(self, name: str, way: Way) -> Any:
        type_name = way.type_name
        kind, limit = import_type(type_name), most_bytes(type_name)
        if is_points(type_name) and is_udp_alone():
            self._node.get_logger().warning(f"{name}: {LOSES_POINTS}")

        topic, is_key = self._topics[name], any(r.is_key(name) for r in self._readers)

        def hear(content: bytes, info: dict[str, Any]) -> None:
            now_ns, sent_ns = self._node.now_ns(), info["source_timestamp"]
            if is_key and way.latched and sent_ns < topic.sent_ns:
                return None  # an old key, which a new subscription gets again
            topic.sent_ns = sent_ns
            if len(content) > limit:
                return self._skip(name, TOO_LARGE, now_ns)
            try:
                message = deserialize_message(content, kind)
            except UNDECODABLE:
                return self._skip(name, "its bytes cannot be decoded", now_ns)
            return self._hear(Received(name, type_name, message, now_ns))

        qos = profile(way.depth, way.reliable, way.latched)
        try:
            subscription = self._node.create_subscription(kind, name, WithInfo(hear), qos, raw=True)
        except RuntimeError as error:
            raise InputError(f"cannot subscribe: {' '.join(str(error).split())}") from None
        return quietly(subscription) if way.latched else subscription

    def _hear(self, received: Received) -> None:
        name, reader, trial = received.topic, self._reader, self._trial
        if not received.at_ns:  # simulated time, and no clock yet; context will not come again
            if name in reader.context:
                self._recent.note(received)
                self._awaits_clock = True
            return
        if self._awaits_clock:
            self._awaits_clock = False
            self._tell_context(reader, received.at_ns)
        events = reader.hear(received) if name in reader.uses else []
        if trial and name in trial.uses:
            trial.hear(received)
        if any(type(event) is NewSubject for event in events):
            self._recent.forget(reader.opinions)
        if name in reader.opinions:
            self._recent.note(received, events)
        elif name in reader.context or (trial and name in trial.context):
            self._recent.note(received)

    def _skip(self, name: str, problem: str, now_ns: int) -> None:
        if use := self._reader.uses.get(name):
            self._reader.feed(Malformed(use.key, problem), now_ns)

    def _unsubscribe(self, topic: _Topic, but: list[Way] | None = None) -> None:
        for way in [way for way in topic.subscriptions if way not in (but or ())]:
            self._node.destroy_subscription(topic.subscriptions.pop(way))
