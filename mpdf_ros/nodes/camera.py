"""An agent's perception on ROS: images and requests in, opinions and refinements out."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from mpdf_msgs.msg import Hypothesis, Opinion
from mpdf_ros.adapters.stamps import clock_fault, is_unset
from mpdf_ros.config.schema import SourceConfig
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.nodes.discovery import check_name
from mpdf_ros.nodes.qos import profile
from mpdf_ros.nodes.stamps import to_ns, to_time
from mpdf_ros.perception.images import COMPRESSED, RAW
from mpdf_ros.perception.looks import Looks, Scores
from mpdf_ros.perception.pipeline import Pipeline

DEPTH = 10
PATIENT_REPORTS = 3
"""How many reports may pass with no image before that is a problem."""


class Camera:
    """`close` stops its threads. The node destroys its publishers and subscriptions."""

    def __init__(
        self,
        node: Node,
        name: str,
        source: SourceConfig,
        looks: Looks,
        complain: Callable[[str], None],
    ) -> None:
        assert source.perception
        self._node, self._name, self._settings = node, name, source.perception
        self._complain = complain
        self._topic = node.resolve_topic_name(self._settings.image_topic)
        self._images: Any = None
        self._reliable, self._compressed = False, self._topic.endswith("/compressed")
        self._quiet_reports = 0
        self._subscribe([])
        opinions = refinements = None
        if looks.small:
            opinions = node.create_publisher(Opinion, source.topic, DEPTH)
        if looks.refiner and source.refine:
            refinements = node.create_publisher(Opinion, source.refine.topic, DEPTH)
            node.create_subscription(Header, source.refine.request_topic, self._refine, DEPTH)
        self._pipeline = Pipeline(
            looks,
            self._settings.frames,
            partial(_publish, opinions),
            partial(_publish, refinements),
            self._complain_of_look,
            0 if looks.small else nanoseconds(self._settings.tolerance_ms),
        )

    def close(self) -> None:
        self._pipeline.close()

    @staticmethod
    def check_names(node: Node, name: str, source: SourceConfig) -> None:
        names = {
            "topic": source.topic,
            "perception.image_topic": source.perception and source.perception.image_topic,
            "refine.topic": source.refine and source.refine.topic,
            "refine.request_topic": source.refine and source.refine.request_topic,
        }
        for key, topic in names.items():
            if topic:
                check_name(node, f"sources.{name}.{key}", topic)

    def report(self) -> dict[str, object]:
        """Look at the camera's publishers again, and give the figures for the diagnostics."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        if publishers:
            self._subscribe(publishers)
        self._quiet_reports += 1
        if self._quiet_reports > PATIENT_REPORTS:
            self._complain(f"no image comes from {self._topic}: {_silence(publishers)}")
        values: dict[str, object] = {}
        for name, worker in self._pipeline.workers.items():
            if problem := worker.problem:  # it stands until a run succeeds, however rare runs are
                self._complain_of_look(problem)
            figures = {**worker.look.figures(), "ms": worker.run_ms, **worker.counts}
            values |= {f"{name}_{key}": value for key, value in figures.items()}
        return values

    def _complain_of_look(self, problem: str) -> None:
        self._complain(f"{self._topic}: {problem}")

    def _subscribe(self, publishers: list[Any]) -> None:
        """Best effort hears every publisher, but loses a large image to any one lost packet."""
        wanted = self._settings.qos
        offers = {publisher.qos_profile.reliability for publisher in publishers}
        reliable = wanted.reliability == "reliable" or (
            wanted.reliability == "auto" and offers == {ReliabilityPolicy.RELIABLE}
        )
        types = {publisher.topic_type for publisher in publishers}
        compressed = RAW not in types and (COMPRESSED in types or self._compressed)
        if self._images and (reliable, compressed) == (self._reliable, self._compressed):
            return
        if self._images:
            self._node.destroy_subscription(self._images)
        qos = profile(wanted.depth, reliable, wanted.durability == "transient_local")
        self._images = self._node.create_subscription(
            CompressedImage if compressed else Image, self._settings.image_topic, self._see, qos
        )
        self._reliable, self._compressed = reliable, compressed

    def _see(self, image: Any) -> None:
        self._quiet_reports = 0
        stamp_ns, now_ns = to_ns(image.header.stamp), self._node.get_clock().now().nanoseconds
        if self._settings.stamp == "receive":
            stamp_ns = now_ns
        elif now_ns and (fault := clock_fault(stamp_ns, now_ns)):
            self._complain(
                f"the header.stamp of {self._topic} {fault}; "
                "set 'perception.stamp: receive' to use the time of receipt"
            )
            stamp_ns = now_ns if is_unset(stamp_ns, now_ns) else stamp_ns
        self._pipeline.see(stamp_ns, image)

    def _refine(self, request: Any) -> None:
        if request.frame_id in ("", self._name):
            self._pipeline.refine(to_ns(request.stamp))


def _publish(publisher: Any, stamp_ns: int, scores: Scores) -> None:
    results = [Hypothesis(class_id=label, score=score) for label, score in scores.items()]
    publisher.publish(Opinion(header=Header(stamp=to_time(stamp_ns)), results=results))


def _silence(publishers: list[Any]) -> str:
    types = {publisher.topic_type for publisher in publishers}
    if not types:
        return "nobody publishes it"
    if not types & {RAW, COMPRESSED}:
        return f"it is {', '.join(sorted(types))}, and perception reads {RAW} or {COMPRESSED}"
    return "its publisher is silent, or does not offer what 'perception.qos' asks for"
