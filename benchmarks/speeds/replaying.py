"""`mpdf replay`, beside a script that only reads and decodes the same bag with rosbags.

Each is a whole process, and they take turns. Start-up is the same command on a bag of a few
instants. A figure is the median of the turns.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ruamel.yaml import YAML

from mpdf_ros.core.events import Opinion, Outcome
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.training.simulator import PERIOD_NS, healthy_run
from support.paths import recording

TURNS = 5
FEW, MANY = 20, 4000
"""Instants. `MANY` fill all that the arbiter keeps: its precedents, and the decisions that wait."""
SOURCES, LABELS = 3, 5
START_NS = 1_700_000_000 * 10**9

READ = """
import pathlib, sys
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, data in reader.messages():
        reader.deserialize(data, connection.msgtype)
"""
# Linux counts a parent's memory in its child's peak, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mib: float


def measure(targets):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        few = _simulated(scratch, FEW)
        _beside_rosbags(targets, scratch, few)
        _ten_times(targets, scratch, few)


def _beside_rosbags(targets, scratch, few):
    activity = recording("activity")
    commands = _replay(activity, scratch), _read(activity), _replay(few, scratch), _read(few)
    ours, peer, our_start, peer_start = _in_turns(commands, TURNS)
    for name, cost, start in ("mpdf replay", ours, our_start), ("rosbags", peer, peer_start):
        figures = f"{cost.wall_s:.2f}, {cost.cpu_s:.2f}, {start.wall_s:.2f}"
        targets.note(f"activity, s in all, of CPU, and of start-up: {name}", figures)
    ratio = ours.wall_s / peer.wall_s
    targets.at_most("  replaying, times reading and decoding", ratio, 5.6, aim=2)
    targets.note("  the same in CPU time", ours.cpu_s / peer.cpu_s)
    running = (ours.wall_s - our_start.wall_s) / (peer.wall_s - peer_start.wall_s)
    targets.note("  the same without start-up", running)


def _ten_times(targets, scratch, few):
    """The long replay and the short ones share a core, so a busy machine slows both alike."""
    short_run, long_run = (_replay(_simulated(scratch, n), scratch) for n in (MANY, 10 * MANY))
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    with ThreadPoolExecutor(1) as beside:
        running = beside.submit(_cost, long_run)
        short, start = _in_turns([short_run, _replay(few, scratch)], 8)
        long = running.result()
    os.sched_setaffinity(0, cores)
    figures = f"{short.cpu_s:.1f}, {long.cpu_s:.1f}; {short.peak_mib:.0f}, {long.peak_mib:.0f}"
    targets.note(f"replaying {MANY:,} and {10 * MANY:,} instants, CPU s; peak MiB", figures)
    growth = (long.cpu_s - start.cpu_s) / (short.cpu_s - start.cpu_s)
    targets.at_most("  ten times the instants, times the CPU time after start-up", growth, 12)
    targets.at_most("  and times the peak memory", long.peak_mib / short.peak_mib, 1.05)


def _replay(folder, scratch):
    files = "--config", folder / "config.yaml", "--out", scratch / f"{folder.name}.jsonl"
    return "-m", "mpdf_ros", "replay", folder / "bag", *files


def _read(folder):
    return "-c", READ, folder / "bag"


def _cost(command):
    words = [sys.executable, "-c", MEASURE, sys.executable, *map(str, command)]
    return Cost(*map(float, subprocess.check_output(words).split()))


def _in_turns(commands, turns):
    costs = [[_cost(command) for command in commands] for _ in range(turns)]
    return [Cost(*figures) for figures in np.median(costs, axis=0)]


def _simulated(scratch, instants):
    """A folder like a real recording's, with the start of one long run. All of it is graded."""
    run = healthy_run(np.random.default_rng(0), 10 * MANY, SOURCES, LABELS)
    config, folder = run.config(), scratch / str(instants)
    with write_bag(folder / "bag") as bag:
        for now_ns, event in run.events(config):
            if now_ns >= instants * PERIOD_NS:
                break
            if isinstance(event, Outcome):
                topic, stamp_ns, scores = "/truth", event.start_ns, {event.labels[0]: 1.0}
            else:
                topic = f"/{event.source}/{'opinion' if isinstance(event, Opinion) else 'refined'}"
                scores = dict(zip(config.labels, event.probabilities.tolist(), strict=True))
                stamp_ns = event.stamp_ns
            results = [{"class_id": label, "score": score} for label, score in scores.items()]
            fields = {"header": {"stamp": START_NS + stamp_ns}, "results": results}
            bag.write(topic, "vision_msgs/msg/Classification", START_NS + now_ns, fields)
    sources = {
        name: {"topic": f"/{name}/opinion", "refine": {"topic": f"/{name}/refined"}}
        for name in config.sources
    }
    settings = {"labels": list(config.labels), "sources": sources, "outcomes": {"topic": "/truth"}}
    YAML().dump(settings, folder / "config.yaml")
    return folder
