"""A real arbiter in another process, with sources that keep talking to it."""

import json
import threading

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_msgs.msg import Header

from mpdf_msgs.msg import Decision, Hypothesis, Opinion
from mpdf_ros.nodes.stamps import to_time
from support.ros.graphs import wait_until

PERIOD_S = 0.05
SETTINGS = {
    "labels": ["clear", "blocked"],
    "safe_label": "blocked",
    "deadline_ms": 200,
    "sources.a.topic": "a",
    "sources.b.topic": "b",
}


def opinion(label, score=0.9):
    return Opinion(results=[Hypothesis(class_id=label, score=score)])


def write_config(folder, settings):
    path = folder / "config.yaml"
    path.write_text(json.dumps({"/**": {"ros__parameters": settings}}))
    return path


class Robot:
    """Publishes what it was last told to `say`, at a steady rate, all with the same stamp."""

    def __init__(self, graph, node):
        self.graph, self.node = graph, node
        self.decisions = graph.listen(Decision, f"{node}/decision")
        self.reports = graph.listen(DiagnosticArray, "/diagnostics")
        self.offsets_ns = {}
        """What to add to the stamps of a topic. None makes them zero."""
        self._publishers, self._saying = {}, {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._talk, daemon=True)
        self._thread.start()

    def start(self, settings=None, parameters=None, remap=None):
        """Start the arbiter. `settings` have dotted keys, and add to `SETTINGS`."""
        config = write_config(self.graph.folder, {**SETTINGS, **(settings or {})})
        self.process = self.graph.start("arbiter", {"config": config, **(parameters or {})}, remap)
        return self.process

    def say(self, messages=(), qos=10, **more):
        """By topic: a message, a label, or None for silence."""
        saying = dict(self._saying)
        for topic, said in {**dict(messages), **more}.items():
            saying[topic] = message = opinion(said) if isinstance(said, str) else said
            if topic not in self._publishers:
                self._publishers[topic] = self.graph.publisher(type(message), topic, qos)
        self._saying = saying

    def decides(self, condition=lambda decision: True, **fields):
        """The first decision from now on that has these fields and meets the condition."""
        start = len(self.decisions)

        def fits(decision):
            return all(getattr(decision, k) == v for k, v in fields.items()) and condition(decision)

        return wait_until(lambda: next(filter(fits, self.decisions[start:]), None), fields)

    def next_decisions(self, count):
        start = len(self.decisions)
        wait_until(lambda: len(self.decisions) >= start + count, f"{count} decisions")
        return self.decisions[start : start + count]

    def diagnoses(self, subject, text="", without=None, **values):
        """The first status from now on about this subject that holds the text and these values."""
        start, name = len(self.reports), f"{self.node.lstrip('/')}: {subject}"

        def fits(status):
            told = {pair.key: pair.value for pair in status.values}
            has_values = all(test(told[key]) for key, test in values.items())
            is_free = without is None or without not in status.message
            return text in status.message and is_free and has_values

        def find():
            statuses = (s for report in self.reports[start:] for s in report.status)
            return next((s for s in statuses if s.name == name and fits(s)), None)

        return wait_until(find, f"{name} to say {text!r} with {list(values)}")

    def call(self, kind, service, **fields):
        return self.graph.call(kind, f"{self.node}/{service}", **fields)

    def set(self, values):
        parameters = [Parameter(key, value=v).to_parameter_msg() for key, v in values.items()]
        service = "set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=parameters).result

    def close(self):
        self._closing.set()
        self._thread.join()

    def _talk(self):
        while not self._closing.wait(PERIOD_S):
            now_ns = self.graph.node.get_clock().now().nanoseconds
            for topic, message in self._saying.items():
                offset_ns = self.offsets_ns.get(topic, 0)
                stamp = to_time(0 if offset_ns is None else now_ns + offset_ns)
                if hasattr(message, "header"):
                    message.header = Header(stamp=stamp)
                elif hasattr(message, "stamp"):
                    message.stamp = stamp
                if message is not None:
                    self._publishers[topic].publish(message)
