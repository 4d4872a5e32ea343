"""The arbiter node beside a bare rclpy node: latency and memory, then a flood and no outcomes.

The nodes take turns of a few seconds on the same opinions, 5 sources at 100 Hz.
"""

import time
from collections import deque

import numpy as np

from support.ros import interfaces

interfaces.use("mpdf_msgs")

from rclpy import create_node
from std_msgs.msg import Header

from benchmarks.live import DEADLINE_MS, start_peer
from mpdf_msgs.msg import Decision, Hypothesis, Opinion
from mpdf_ros.nodes.loop import Loop
from mpdf_ros.nodes.stamps import to_ns, to_time
from support.ros.graphs import temporary_graph, wait_until
from support.ros.robots import write_config

SOURCES = 5
LABELS = ("left", "right", "ahead", "back", "still")
PERIOD_NS = 10_000_000
GAPS_NS = {"sent together": 0, "1 ms apart": 1_000_000}
"""Between the opinions of one instant. Together, most of the time goes to taking five messages."""
TURNS, TURN, WARM_UP = 10, 250, 30
OUTCOME_LAG = 50
TROUBLED = 2500
"""Instants, which is more than wait for an outcome."""


class Subject:
    """One node under test, and the sources and refiners that speak to it."""

    def __init__(self, node, name, process):
        self.process = process
        self._rng = np.random.default_rng(0)
        self._truths, self._received_ns = deque(maxlen=OUTCOME_LAG), {}
        self.sources = [node.create_publisher(Opinion, f"{name}/s{i}", 10) for i in range(SOURCES)]
        self._outcomes = node.create_publisher(Opinion, f"{name}/truth", 10)
        self._replies = {
            f"s{i}": node.create_publisher(Opinion, f"{name}/r{i}", 10) for i in range(SOURCES)
        }
        node.create_subscription(Header, f"{name}/ask", self._refine, 10)
        node.create_subscription(Decision, f"{name}/decision", self._hear, 100)

    def play(self, loop, instants, gap_ns=0, speaking=SOURCES, outcomes=True):
        """Milliseconds from each instant's last opinion to the first decision about it or a later.

        Each source is right three times in four. Outcomes come late, at any point of a period.
        """
        sent_ns, self._received_ns = {}, {}
        stamp_ns = time.time_ns()
        for _ in range(WARM_UP + instants):
            stamp_ns = max(stamp_ns + PERIOD_NS, time.time_ns())
            truth = np.eye(len(LABELS))[self._rng.integers(len(LABELS))]
            plan = [
                (i * gap_ns, source, message(self._rng.dirichlet(1 + 2.5 * truth), stamp_ns))
                for i, source in enumerate(self.sources[:speaking])
            ]
            if outcomes and len(self._truths) == OUTCOME_LAG:
                plan.append(
                    (self._rng.uniform(0, 0.9) * PERIOD_NS, self._outcomes, self._truths[0])
                )
            self._truths.append(message(truth, stamp_ns))
            for offset_ns, publisher, said in sorted(plan, key=lambda step: step[0]):
                spin_until(loop, stamp_ns + round(offset_ns))
                if publisher is not self._outcomes:
                    sent_ns[stamp_ns] = time.time_ns()
                publisher.publish(said)
            spin_until(loop, stamp_ns + PERIOD_NS * 9 // 10)
        spin_until(loop, stamp_ns + 2 * DEADLINE_MS * 10**6)
        stamps, times = np.array([*sorted(self._received_ns.items()), (2**62, time.time_ns())]).T
        asked, sent = np.array(list(sent_ns.items())[WARM_UP:]).T
        return (times[np.searchsorted(stamps, asked)] - sent) / 1e6

    def _hear(self, decision):
        self._received_ns[to_ns(decision.header.stamp)] = time.time_ns()

    def _refine(self, ask):
        for truth in self._truths:
            if truth.header.stamp == ask.stamp:
                scores = self._rng.dirichlet([1 + 8 * result.score for result in truth.results])
                self._replies[ask.frame_id].publish(message(scores, to_ns(ask.stamp)))


def message(scores, stamp_ns):
    results = [Hypothesis(class_id=k, score=float(v)) for k, v in zip(LABELS, scores, strict=True)]
    return Opinion(header=Header(stamp=to_time(stamp_ns)), results=results)


def spin_until(loop, end_ns):
    while (left_ns := end_ns - time.time_ns()) > 0:
        loop.spin_once(left_ns)


def start_arbiter(graph, name, stock=False, **more):
    settings = {"labels": LABELS, "deadline_ms": DEADLINE_MS, "outcomes.topic": f"{name}/truth"}
    settings |= {f"sources.s{i}.topic": f"{name}/s{i}" for i in range(SOURCES)}
    (graph.folder / name).mkdir()
    config = write_config(graph.folder / name, settings | more)
    if stock:
        script = "from benchmarks.live_peers import stock_arbiter; stock_arbiter()"
        arguments = "--ros-args", "-p", f"config:={config}", "-r", f"__node:={name}"
        return graph.python("-c", script, *arguments)
    return graph.start("arbiter", {"config": config}, {"__node": name})


def start_full(graph):
    """With all that costs time: refiners on request, the journal, and a save every second."""
    refiners = {
        f"sources.s{i}.refine": {"request_topic": "full/ask", "topic": f"full/r{i}"}
        for i in range(SOURCES)
    }
    files = {"node.journal": "journal", "state.path": "state", "state.save_every_ms": 1000}
    return start_arbiter(graph, "full", **refiners, **files)


def compare(targets, loop, ours, bare, full, stock):
    nodes = ours, bare, full, stock
    for way, gap_ns in GAPS_NS.items():
        turns = [[s.play(loop, TURN, gap_ns) for s in nodes] for _ in range(TURNS)]
        for name, share, gate, aim in (("median", 50, 1.8, 1.5), ("99th percentile", 99, 2, None)):
            our_ms, bare_ms, full_ms, stock_ms = np.percentile(turns, share, axis=(0, 2))
            figures = f"{our_ms:.2f} (bare {bare_ms:.2f})"
            targets.note(f"node, opinions {way}: last one to decision, {name}, ms", figures)
            targets.at_most("  times the bare node's", our_ms / bare_ms, gate, aim=aim)
            targets.note("  the same on rclpy's own executor", stock_ms / bare_ms)
            targets.note("  with refiners, journal and saving, ms", full_ms)
        our_ms, bare_ms, full_ms, _ = np.max(turns, axis=(0, 2))
        figures = f"{our_ms:.1f} (bare {bare_ms:.1f}, with refiners {full_ms:.1f})"
        targets.note(f"node, opinions {way}: longest, ms", figures)
    our_mb, bare_mb, full_mb = (s.process.resident_mb() for s in (ours, bare, full))
    targets.note("node: resident memory, MB", f"{our_mb:.0f} (bare {bare_mb:.0f})")
    targets.at_most("  more than the bare node's", our_mb - bare_mb, 80)
    targets.note("  with refiners, journal and saving", full_mb - bare_mb)


def endure(targets, loop, ours, trouble, **playing):
    """Memory may grow until every queue is full, which the first half gives it time for."""
    delays_ms = ours.play(loop, TROUBLED, **playing)
    full_mb = ours.process.resident_mb()
    delays_ms = np.append(delays_ms, ours.play(loop, TROUBLED, **playing))
    targets.at_most(f"node, {trouble}: longest delay, ms", delays_ms.max(), DEADLINE_MS)
    targets.note("  median delay, ms", np.median(delays_ms))
    targets.at_most("  growth of memory in 25 s, MB", ours.process.resident_mb() - full_mb, 1)


def measure(targets):
    with temporary_graph() as graph:
        node = create_node("bench", context=graph.node.context)
        ours = Subject(node, "arbiter", start_arbiter(graph, "arbiter"))
        bare = Subject(node, "bare", start_peer(graph, "bare", SOURCES))
        full = Subject(node, "full", start_full(graph))
        stock = Subject(node, "stock", start_arbiter(graph, "stock", stock=True))
        loop = Loop(node, print)
        for source in (*ours.sources, *bare.sources, *full.sources, *stock.sources):
            wait_until(source.get_subscription_count, source.topic_name)
        compare(targets, loop, ours, bare, full, stock)
        endure(targets, loop, ours, "outcomes never come", outcomes=False)
        start_peer(graph, "flood", f"arbiter/s{SOURCES - 1}", 20 * 1e9 / PERIOD_NS)
        wait_until(lambda: node.count_publishers(f"arbiter/s{SOURCES - 1}") == 2, "the flood")
        endure(targets, loop, ours, "one source at 2 kHz", speaking=SOURCES - 1)
        node.destroy_node()
