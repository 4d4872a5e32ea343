"""Decisions as a bag, to open beside the recording in Foxglove or PlotJuggler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from mpdf_ros.adapters.layouts import EARLIER
from mpdf_ros.config import Config
from mpdf_ros.config.lights import LIST
from mpdf_ros.core.effects import Decision, Lights
from mpdf_ros.lights.outputs import TYPE, group_array
from mpdf_ros.objects.outputs import AUTOWARE, FLAT, LAYOUTS, SOLID, can_fill, detection_array
from mpdf_ros.objects.results import FrameDecision
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.replay.bags import Bag

DECISION_TOPIC = "/arbiter/decision"
SUBJECT_TOPIC = "/arbiter/subject_decision"
LABEL_TOPIC = "/arbiter/label"
LIGHTS_TOPIC = "/arbiter/lights"
_SAME_NAME = (
    *("status", "reason", "label", "leading", "confidence", "verified"),
    *("probabilities", "heard", "refined", "conceded", "rounds"),
)


@contextmanager
def decision_bag(
    path: Path, config: Config, recorded: Bag | None = None
) -> Iterator[Callable[[object], None]]:
    """A watcher of a replay, which writes each decision as the node would publish it.

    Lights take the layout of those `recorded`, so that the same Autoware can play both bags.
    """
    predicts = not (config.lights and recorded) or _has_predictions(recorded, config)
    arrays = _object_topics(config, recorded)
    with write_bag(path, None if predicts else EARLIER) as bag:

        def write(decision: object) -> None:
            if isinstance(decision, Lights):
                bag.write(LIGHTS_TOPIC, TYPE, decision.decided_ns, group_array(decision, predicts))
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
            for layout, topic in arrays.items():
                if isinstance(decision, FrameDecision) and can_fill(decision, layout):
                    array = detection_array(decision, layout, config)
                    bag.write(topic, layout, decision.decided_ns, array)

        yield write


def _has_predictions(bag: Bag, config: Config) -> bool:
    messages = bag.messages([source.topic for source in config.sources.values()])
    groups = (group for message in messages for group in getattr(message.content, LIST, ()))
    return all(hasattr(group, "predictions") for group in islice(groups, 1))


def _object_topics(config: Config, recorded: Bag | None) -> dict[str, str]:
    """By layout. Autoware's is among them if it is the one that the node would publish."""
    if not config.objects:
        return {}
    topics = {FLAT: "/arbiter/objects_2d", SOLID: "/arbiter/objects_3d"}
    found = (recorded.find(source.topic) for source in config.sources.values() if recorded)
    types = (topic.type_name for topic in found if topic and topic.type_name in LAYOUTS)
    if (config.objects.output or next(types, None)) == AUTOWARE:
        topics[AUTOWARE] = "/arbiter/objects"
    return topics
