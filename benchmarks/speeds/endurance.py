"""The real node's memory over a million decisions, with refining, outcomes, the journal and saving.

To take minutes and not hours, there are two sources, an instant is sent as soon as the node has
room for it, and the messages are serialised beforehand.
"""

import os
import random
import statistics
import struct
import time
from collections import deque

import ros_interfaces

ros_interfaces.use("mpdf_msgs")

from rclpy import create_node
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from live_robot import opinion, write_config
from mpdf_msgs.msg import Decision, Opinion
from mpdf_ros.nodes.loop import Loop
from mpdf_ros.storage.state import read_state
from ros_graph import temporary_graph, wait_until

DECISIONS = 1_000_000
SAMPLES = 200
IN_FLIGHT = 6
OUTCOME_EVERY, OUTCOME_LAG = 4, 50
LABELS = ("left", "right", "ahead")
SETTINGS = {
    "labels": LABELS,
    "gather.tolerance_ms": 0,
    "sources.a": {"topic": "a", "refine": {"request_topic": "ask", "topic": "reply"}},
    "sources.b.topic": "b",
    "outcomes": {"topic": "truth", "tolerance_ms": 0},
    "state": {"path": "state", "save_every_ms": 10_000},
    "node": {"journal": "journal", "journal_mb": 64},
}
STAMP = slice(4, 12)
"""Where the bytes of a message that starts with a header have it."""


class World:
    def __init__(self, node):
        self.decided = self.refined = self._sent = 0
        self.topics = {
            n: node.create_publisher(Opinion, n, 10) for n in ("a", "b", "reply", "truth")
        }
        self._rng, self._truths = random.Random(0), deque(maxlen=OUTCOME_LAG)
        self._opinions = {
            label: [serialize_message(opinion(label, score / 100)) for score in range(40, 101)]
            for label in LABELS
        }
        node.create_subscription(Decision, "arbiter/decision", self._count, 100, raw=True)
        node.create_subscription(Header, "ask", self._refine, 10, raw=True)
        self._loop = Loop(node, print)

    def run_to(self, decisions):
        """Each source is right about three times in four."""
        while self.decided < decisions:
            self._sent = max(self._sent, self.decided)  # a fallback counts too
            if self._sent >= self.decided + IN_FLIGHT:
                self._loop.spin_once(10**9)
                continue
            stamp = struct.pack("<iI", *divmod(time.time_ns(), 10**9))
            truth = self._rng.choice(LABELS)
            for source in "ab":
                self._say(source, self._rng.choice((truth,) * 5 + LABELS), stamp)
            self._truths.append((stamp, truth))
            if self._sent % OUTCOME_EVERY == 0:
                self._say("truth", *self._truths[0][::-1])
            self._sent += 1

    def _say(self, topic, label, stamp):
        content = bytearray(self._rng.choice(self._opinions[label]))
        content[STAMP] = stamp
        self.topics[topic].publish(bytes(content))

    def _count(self, _):
        self.decided += 1

    def _refine(self, ask):
        if truth := dict(self._truths).get(ask[STAMP]):
            self.refined += 1
            self._say("reply", truth, ask[STAMP])


def measure(targets):
    with temporary_graph() as graph:
        node = create_node("bench", context=graph.node.context)
        world = World(node)
        arbiter = graph.start("arbiter", {"config": write_config(graph.folder, SETTINGS)})
        for publisher in world.topics.values():
            wait_until(publisher.get_subscription_count, publisher.topic_name)
        started_s, memory_mb, files = time.monotonic(), [], []
        for sample in range(1, SAMPLES + 1):
            world.run_to(DECISIONS * sample // SAMPLES)
            memory_mb.append(arbiter.resident_mb())
            files.append(len(os.listdir(f"/proc/{arbiter.popen.pid}/fd")))
        minutes = (time.monotonic() - started_s) / 60
        node.destroy_node()
        assert arbiter.stop() == 0, arbiter.output
        graded = read_state(graph.folder / "state").arrays["credit"].values[0, 0]

    def tenths(values):
        step = SAMPLES // 10
        return [statistics.median(values[at : at + step]) for at in range(0, SAMPLES, step)]

    memory_mb, files = tenths(memory_mb), tenths(files)
    targets.note(f"node, {world.decided:,} decisions: minutes", minutes)
    targets.note("  refined; graded", f"{world.refined:,}; {graded:,.0f}")
    targets.note("  resident MB in each tenth", " ".join(f"{mb:.0f}" for mb in memory_mb))
    targets.at_most(
        "  growth from the second tenth to the last, MB", memory_mb[-1] - memory_mb[1], 2
    )
    targets.at_most("  growth in open files", files[-1] - files[1], 0)
