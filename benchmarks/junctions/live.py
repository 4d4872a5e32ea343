"""100 lights from three sources at 10 Hz, over DDS, to a real node and back.

The sources speak either together or a third of a period apart, which makes three times the cases.
One light in twenty changes at each instant, and every confidence does.
"""

import struct
import time
from itertools import pairwise

import numpy as np

from support.ros import interfaces

interfaces.use("mpdf_msgs")
interfaces.use("autoware_perception_msgs")

from autoware_perception_msgs.msg import TrafficLightGroupArray
from rclpy.serialization import deserialize_message, serialize_message

from mpdf_ros.nodes.object_messages import to_message
from support.bags.lights import GREEN, RED, UNKNOWN, array, lamps_in
from support.ros.graphs import temporary_graph, wait_until
from support.ros.robots import write_config

LIGHTS, SOURCES, INSTANTS, WARM_UP, CYCLE = 100, ("wide", "narrow", "unit"), 200, 20, 40
PERIOD_NS, DEADLINE_MS = 100_000_000, 100
STAMP, STAMP_AT = struct.Struct("<iI"), 4
"""The messages go as bytes, so that this process takes little of the machine."""


def measure(targets):
    for way, gap_ns in ("together", 0), ("apart", PERIOD_NS // len(SOURCES)):
        sent_ns, answers, cpu = _play(gap_ns)
        instants = pairwise(sorted(set(sent_ns)))
        delays_ms = np.array([_delay_ns(answers, *instant) / 1e6 for instant in instants])
        name = f"live, {LIGHTS} lights, sources {way}: all out within {DEADLINE_MS} ms (%)"
        targets.at_least(name, 100 * np.mean(delays_ms <= DEADLINE_MS), 100)
        figures = f"{np.median(delays_ms):.1f}, {delays_ms.max():.1f}"
        targets.note("  from the first source's publishing: median, longest (ms)", figures)
        targets.note("  the node's share of a core (%)", 100 * cpu)


def _delay_ns(answers, sent_ns, next_ns):
    """To the last answer about an instant: the lights that turn red go out ahead of the rest."""
    since = [answer for answer in answers if answer[0] >= sent_ns]
    about = [answer for answer in since if answer[0] < next_ns] or since[:1]
    if not about or len(about[-1][2]) < LIGHTS or UNKNOWN in about[-1][2].values():
        return np.inf
    return about[-1][1] - sent_ns


def _play(gap_ns):
    """Each stamp that was sent, each answer with its stamp and arrival, and the node's load."""
    rng = np.random.default_rng(0)
    cycle = [[_message(rng, instant) for _ in SOURCES] for instant in range(CYCLE)]
    settings = {f"sources.{name}": {"topic": name, "max_age_ms": 250} for name in SOURCES}
    settings |= {"lights.roadside": ["unit"], "deadline_ms": DEADLINE_MS}
    with temporary_graph() as graph:
        heard, sent_ns = [], []
        graph.node.create_subscription(
            TrafficLightGroupArray,
            "/arbiter/lights",
            lambda content: heard.append((time.time_ns(), content)),
            100,
            raw=True,
        )
        publishers = [graph.publisher(TrafficLightGroupArray, name) for name in SOURCES]
        node = graph.start("arbiter", {"config": write_config(graph.folder, settings)})
        wait_until(
            lambda: heard and all(p.get_subscription_count() for p in publishers), "the node"
        )
        start_ns, start_s = time.time_ns(), node.cpu_s()
        for instant in range(WARM_UP + INSTANTS + 1):
            for place, (publisher, content) in enumerate(
                zip(publishers, cycle[instant % CYCLE], strict=True)
            ):
                time.sleep(
                    max(start_ns + instant * PERIOD_NS + place * gap_ns - time.time_ns(), 0) / 1e9
                )
                stamp_ns = time.time_ns() if gap_ns or not place else sent_ns[-1]
                STAMP.pack_into(content, STAMP_AT, *divmod(stamp_ns, 10**9))
                publisher.publish(bytes(content))
                sent_ns.append(stamp_ns)
        cpu = (node.cpu_s() - start_s) * 1e9 / (time.time_ns() - start_ns)
        time.sleep(2 * DEADLINE_MS / 1000)
    messages = [(at, deserialize_message(content, TrafficLightGroupArray)) for at, content in heard]
    answers = [(m.stamp.sec * 10**9 + m.stamp.nanosec, at, lamps_in(m)) for at, m in messages]
    return sent_ns[WARM_UP * len(SOURCES) : -len(SOURCES)], answers, cpu


def _message(rng, instant):
    lights = {
        key: (GREEN if (key + instant) % CYCLE < CYCLE / 2 else RED, rng.uniform(0.9, 1))
        for key in range(LIGHTS)
    }
    return bytearray(serialize_message(to_message(TrafficLightGroupArray, array(0, lights))))
