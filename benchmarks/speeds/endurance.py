"""The real node's memory over a million decisions, with refining, outcomes, the journal and saving.

To take minutes and not hours, there are two sources, of which one speaks at every fifth instant,
and most cases are easy. Instants go in bursts as soon as the node has decided the last, and the
messages are serialised beforehand.
"""

import os
import random
import statistics
import struct
import sys
import time
from collections import deque

from support.ros import interfaces

interfaces.use("mpdf_msgs")

from rclpy import create_node
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from mpdf_msgs.msg import Decision, Opinion
from mpdf_ros.nodes.loop import Loop
from mpdf_ros.nodes.qos import profile
from mpdf_ros.storage.state import read_state
from support.ros.graphs import PATIENCE_S, temporary_graph, wait_until
from support.ros.robots import opinion, write_config

DECISIONS = 1_000_000
SAMPLES = 200
BURST = 100
LOST_S = 0.15
"""After this silence the rest of a burst counts as lost."""
QOS = profile(200, reliable=False)
SLOWER, OUTCOME_EVERY, OUTCOME_LAG = 5, 25, 200
LABELS = ("left", "right", "ahead")
SETTINGS = {
    "labels": LABELS,
    "deadline_ms": 500,
    "deliberation.refine_budget": 0.02,
    "gather": {"trigger": "lead", "lead": "a", "tolerance_ms": 0},
    "sources.a": {"topic": "a", "refine": {"request_topic": "ask", "topic": "reply"}},
    "sources.b": {"topic": "b", "max_age_ms": 500},
    "outcomes": {"topic": "truth", "tolerance_ms": 0},
    **{f"{key}.qos.depth": QOS.depth for key in ("sources.a", "sources.b", "outcomes")},
    "state": {"path": "state", "save_every_ms": 10_000},
    "node": {"journal": "journal", "journal_mb": 64},
}
STAMP = slice(4, 12)
"""Where the bytes of a message that starts with a header have it."""


class World:
    def __init__(self, node):
        self.decided = self.refined = 0
        self.topics = {
            n: node.create_publisher(Opinion, n, QOS) for n in ("a", "b", "reply", "truth")
        }
        self._rng, self._truths = random.Random(0), deque(maxlen=OUTCOME_LAG)
        self._truth, self._decided_s = LABELS[0], time.monotonic()
        self._opinions = {
            label: [serialize_message(opinion(label, score / 100)) for score in range(90, 101)]
            for label in LABELS
        }
        node.create_subscription(Decision, "arbiter/decision", self._count, QOS, raw=True)
        node.create_subscription(Header, "ask", self._refine, QOS, raw=True)
        self._loop = Loop(node, print)

    def run_to(self, decisions):
        while self.decided < decisions:
            wanted = self.decided + BURST
            for number in range(1, BURST + 1):
                self._play_instant(number)
            sent_s = time.monotonic()
            assert sent_s - self._decided_s < PATIENCE_S, "the node has stopped deciding"
            while (
                self.decided < wanted and time.monotonic() < max(sent_s, self._decided_s) + LOST_S
            ):
                self._loop.spin_once(10**7)

    def _play_instant(self, number):
        """The truth changes about once in 50 instants, and a source is wrong once in 100."""
        stamp = struct.pack("<iI", *divmod(time.time_ns(), 10**9))
        truth = self._truth = self._mostly(self._truth, 0.97)
        for source in "ba" if number % SLOWER == 0 else "a":
            self._say(source, self._mostly(truth, 0.985), stamp)
        self._truths.append((truth, stamp))
        if number % OUTCOME_EVERY == 0:
            self._say("truth", *self._truths[0])

    def _mostly(self, label, share):
        return label if self._rng.random() < share else self._rng.choice(LABELS)

    def _say(self, topic, label, stamp):
        content = bytearray(self._rng.choice(self._opinions[label]))
        content[STAMP] = stamp
        self.topics[topic].publish(bytes(content))

    def _count(self, _):
        self.decided += 1
        self._decided_s = time.monotonic()

    def _refine(self, ask):
        for truth, stamp in self._truths:
            if stamp == ask[STAMP]:
                self.refined += 1
                self._say("reply", truth, stamp)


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
            if sample % (SAMPLES // 10) == 0:
                print(f"{world.decided:,} decisions, {memory_mb[-1]:.1f} MB", file=sys.stderr)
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
    growth_mb = memory_mb[-1] - memory_mb[1]
    targets.at_most("  growth from the second tenth to the last, MB", growth_mb, 4.5, aim=2)
    targets.at_most("  growth in open files", files[-1] - files[1], 0)
