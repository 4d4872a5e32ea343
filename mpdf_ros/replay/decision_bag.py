"""Decisions as a bag, to open beside the recording in Foxglove or PlotJuggler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mpdf_ros.config import Config
from mpdf_ros.core.effects import Decision
from mpdf_ros.objects.outputs import AUTOWARE, FLAT, SOLID, detection_array
from mpdf_ros.objects.results import FrameDecision
from mpdf_ros.replay.bag_writer import BagWriter, write_bag

DECISION_TOPIC = "/arbiter/decision"
SUBJECT_TOPIC = "/arbiter/subject_decision"
LABEL_TOPIC = "/arbiter/label"
_SAME_NAME = (
    *("status", "reason", "label", "leading", "confidence", "verified"),
    *("probabilities", "heard", "refined", "conceded", "rounds"),
)


@contextmanager
def decision_bag(path: Path, config: Config) -> Iterator[Callable[[object], None]]:
    """A watcher of a replay, which writes each decision as the node would publish it."""
    with write_bag(path) as bag:

        def write(decision: object) -> None:
            if not isinstance(decision, Decision):
                return
            fields = {
                "header": {"stamp": decision.stamp_ns},
                "decided_at": decision.decided_ns,
                "valid_until": decision.valid_until_ns,
                "labels": config.labels,
                **{name: getattr(decision, name) for name in _SAME_NAME},
            }
            if decision.subject:
                named = {"subject": decision.subject, "decision": fields}
                bag.write(
                    SUBJECT_TOPIC, "mpdf_msgs/msg/SubjectDecision", decision.decided_ns, named
                )
                return
            bag.write(DECISION_TOPIC, "mpdf_msgs/msg/Decision", decision.decided_ns, fields)
            label = {"data": decision.label}
            bag.write(LABEL_TOPIC, "std_msgs/msg/String", decision.decided_ns, label)
            if config.objects and isinstance(decision, FrameDecision) and decision.heard:
                _write_objects(bag, decision, config)

        yield write


def _write_objects(bag: BagWriter, decision: FrameDecision, config: Config) -> None:
    topics = {FLAT: "/arbiter/objects_2d"}
    if decision.pose_frame:
        topics[SOLID] = "/arbiter/objects_3d"
    if config.objects and config.objects.output == AUTOWARE:
        topics[AUTOWARE] = "/arbiter/objects"
    for type_name, topic in topics.items():
        bag.write(
            topic, type_name, decision.decided_ns, detection_array(decision, type_name, config)
        )
