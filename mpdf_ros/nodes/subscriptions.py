"""Subscribes to the user's topics, with whatever type and QoS their publishers turn out to have."""

from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from mpdf_ros.adapters import Inputs
from mpdf_ros.config import Config
from mpdf_ros.config.inputs import MAX_MESSAGE_BYTES, TOO_LARGE
from mpdf_ros.config.robot import QosConfig
from mpdf_ros.core.events import Event, Malformed
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.discovery import check_name, import_type
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.loop import UNDECODABLE
from mpdf_ros.nodes.qos import profile


@dataclass
class _Topic:
    name: str
    key: str
    """Of the first section that reads it."""
    qos: QosConfig
    latched: bool
    """Take what was published before the start, if the publishers keep it."""
    subscription: Any = None
    subscribed_as: tuple[str, bool, bool] | None = None
    problem: str = ""


class Subscriptions:
    def __init__(self, node: Node, config: Config, inputs: Inputs, driver: Driver) -> None:
        self._node, self._inputs, self._driver = node, inputs, driver
        self._topics = {name: _topic(name, config) for name in inputs.topics}
        self._said: set[str] = set()
        for topic in self._topics.values():
            check_name(node, topic.key, topic.name)

    def discover(self, again: bool) -> None:
        """Look for publishers of the topics that had none, or `again` of all."""
        for topic in self._topics.values():
            if again or not topic.subscription:
                self._discover(topic)

    def close(self) -> None:
        """Hear nothing until the next `discover`."""
        for topic in self._topics.values():
            self._unsubscribe(topic)

    def problem(self, name: str) -> str:
        """Why nothing can come from this topic, if that is known."""
        return self._topics[name].problem if name in self._topics else ""

    def _discover(self, topic: _Topic) -> None:
        publishers = self._node.get_publishers_info_by_topic(topic.name)
        full_name = self._node.resolve_topic_name(topic.name)
        topic.problem = "" if publishers else f"nobody publishes {full_name}"
        if not publishers:
            return
        try:
            if (wanted := _way_to_subscribe(topic, publishers)) != topic.subscribed_as:
                self._subscribe(topic, *wanted)
        except InputError as error:
            topic.problem = f"{full_name}: {error}"
            if topic.problem not in self._said:
                self._said.add(topic.problem)
                self._node.get_logger().error(topic.problem)

    def _subscribe(self, topic: _Topic, type_name: str, reliable: bool, latched: bool) -> None:
        kind, name = import_type(type_name), topic.name
        inputs, driver = self._inputs, self._driver
        inputs.check(name, type_name, kind.get_fields_and_field_types())

        def read(content: bytes, now_ns: int) -> list[Event]:
            if len(content) > MAX_MESSAGE_BYTES:
                return [Malformed(topic.key, TOO_LARGE)]
            try:
                message = deserialize_message(content, kind)
            except UNDECODABLE:
                return [Malformed(topic.key, "its bytes cannot be decoded")]
            return inputs.events(name, type_name, message, now_ns)

        def hear(content: bytes) -> None:
            if now_ns := driver.now_ns():
                for event in read(content, now_ns):
                    driver.feed(event, now_ns)

        qos = profile(topic.qos.depth, reliable, latched)
        self._unsubscribe(topic)
        try:
            topic.subscription = self._node.create_subscription(kind, name, hear, qos, raw=True)
        except RuntimeError as error:
            raise InputError(f"cannot subscribe: {' '.join(str(error).split())}") from None
        topic.subscribed_as = type_name, reliable, latched

    def _unsubscribe(self, topic: _Topic) -> None:
        if topic.subscription:
            self._node.destroy_subscription(topic.subscription)
        topic.subscription = topic.subscribed_as = None


def _topic(name: str, config: Config) -> _Topic:
    for key, section in config.inputs():
        if name in section.all_topics:
            return _Topic(name, key, section.qos, latched=False)
    # The rest give context, such as a key, and are often published only when they change.
    keys = (f"{key}.key_topic" for key, section in config.inputs() if section.key_topic == name)
    return _Topic(name, next(keys, name), QosConfig(depth=100), latched=True)


def _way_to_subscribe(topic: _Topic, publishers: list[Any]) -> tuple[str, bool, bool]:
    """The type, and whether to be reliable and latched, so that every publisher is heard."""
    types = sorted({publisher.topic_type for publisher in publishers})
    if topic.subscribed_as and topic.subscribed_as[0] in types:
        types = [topic.subscribed_as[0]]
    if len(types) > 1:
        raise InputError(f"its publishers differ in type: {', '.join(types)}")
    offers = [p.qos_profile for p in publishers if p.topic_type == types[0]]
    reliable = [offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers]
    latched = [offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers]
    must_be_reliable = topic.qos.reliability == "reliable"
    must_be_latched = topic.qos.durability == "transient_local"
    if must_be_reliable and not any(reliable):
        raise InputError(f"it is best effort, so {topic.key}.qos.reliability cannot be 'reliable'")
    if must_be_latched and not any(latched):
        raise InputError(f"it is volatile, so {topic.key}.qos.durability must be too")
    return (
        types[0],
        must_be_reliable or (topic.qos.reliability == "auto" and all(reliable)),
        must_be_latched or (topic.latched and all(latched)),
    )
