"""A batch of 100 subjects beside one, from three sources' messages to decisions and learning."""

import numpy as np

from benchmarks.speeds.turns import microseconds
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Opinions, Outcome
from mpdf_ros.policy import load_policy
from mpdf_ros.training.simulator import PERIOD_NS
from support.opinions import config_of, world

INSTANTS, MANY = 600, 100


def measure(targets):
    for name, taught, refining in ("untaught", 0, 0), ("taught", 1, 0), ("refining", 0, 1):
        jobs = {count: _batches(count, taught, refining) for count in (1, MANY)}
        times = microseconds(jobs, INSTANTS)
        targets.note(
            f"{name}, CPU µs for 1 and {MANY} subjects", f"{times[1]:.0f}, {times[MANY]:.0f}"
        )
        targets.at_most("  the ratio", times[MANY] / times[1], 30)


def _batches(count, taught, refining):
    """Outcomes come for one subject."""
    settings = {"sources.s0.refine.topic": "/refined"} if refining else {}
    config, keys = config_of(3, 4, settings), tuple(map(str, range(count)))
    worlds = [world(seed, INSTANTS, stay=20) for seed in range(count)]
    opinions, truth = np.stack([said for _, said in worlds], 2), worlds[0][0]
    stream = []
    for t, said in enumerate(opinions):
        now_ns = (t + 1) * PERIOD_NS
        events = [Opinions("s0", now_ns, keys, said[1], refined=True)] * refining
        events += [Opinions(f"s{i}", now_ns, keys, rows) for i, rows in enumerate(said)]
        events += [Outcome(now_ns, (config.labels[truth[t]],), subject="0")] * taught
        stream += [(now_ns, event) for event in events]
    happenings = drive(Arbiter(config, load_policy()), stream)
    return (h for h in happenings if isinstance(h, Decision) and h.subject == keys[-1])
