"""Publishes objects: on `~/objects` in the user's type, and in full on `~/fused_objects`."""

from contextlib import suppress
from typing import Any

from rclpy.node import Node

from mpdf_msgs.msg import FusedObjects
from mpdf_ros.config import Config
from mpdf_ros.errors import InputError, located
from mpdf_ros.nodes.discovery import import_type
from mpdf_ros.nodes.object_messages import Field, to_message, unfit
from mpdf_ros.objects import FrameDecision
from mpdf_ros.objects.outputs import (
    LAYOUTS,
    OPTIONAL,
    can_fill,
    detection_array,
    example,
    fused_objects,
)

DEPTH = 10
PATIENCE = 30
"""Frames for which a source may be absent, before the next one gives the type."""


class ObjectOutputs:
    def __init__(self, node: Node, config: Config) -> None:
        assert config.objects
        self._node, self._config = node, config
        self._topics = [source.topic for source in config.sources.values() if source.topic]
        self._fused = node.create_publisher(FusedObjects, "~/fused_objects", DEPTH)
        self._publisher: Any = None
        self._layout, self._frames = "", 0
        self._left_out: set[Field] = set()
        if config.objects.output:
            with located("objects.output"):
                self._open(config.objects.output)

    def publish(self, decision: FrameDecision) -> None:
        """With no source heard there is no message, as an empty one would say "nothing there"."""
        if not decision.heard:
            return
        if not self._publisher:
            self._discover()
        if self._publisher and can_fill(decision, self._layout):
            fields = detection_array(decision, self._layout, self._config)
            self._publisher.publish(to_message(self._publisher.msg_type, fields, self._left_out))
        if self._fused.get_subscription_count():
            self._fused.publish(to_message(FusedObjects, fused_objects(decision)))

    def _discover(self) -> None:
        self._frames += 1
        for topic in self._topics:
            publishers = self._node.get_publishers_info_by_topic(topic)
            if not publishers and self._frames <= PATIENCE:
                return None
            for publisher in publishers:
                with suppress(InputError):
                    return self._open(publisher.topic_type)
        if self._frames == PATIENCE + 1:
            self._node.get_logger().warning("set objects.output: no source has a type to publish")
        return None

    def _open(self, type_name: str) -> None:
        """Any type will do that has the fields of one of the usual layouts."""
        kind = import_type(type_name)
        for layout in LAYOUTS if hasattr(kind, "get_fields_and_field_types") else ():
            left_out = set(unfit(kind, example(layout, self._config)))
            if {name for _, name in left_out} <= OPTIONAL:
                self._publisher = self._node.create_publisher(kind, "~/objects", DEPTH)
                self._layout, self._left_out = layout, left_out
                return
        raise InputError(f"{type_name} needs the fields of one of {', '.join(LAYOUTS)}")
