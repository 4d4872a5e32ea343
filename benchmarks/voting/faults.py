"""The best source fails halfway. How far is the rest of the run from unplugging it then?"""

import copy

import numpy as np

from benchmarks.voting.recordings import NO_REFINING, RATES, SHUFFLED, graded_run
from mpdf_ros.config import with_changes
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.policy import load_policy
from mpdf_ros.training.simulator import PERIOD_NS, with_fault

FAULTS = ("frozen", "noisy", "lagging", "wrong", "copy")
SEEDS = {"wrong": (0, 2)}
"""These make it stick to one label, and name a random wrong one."""


def measure(targets):
    for name in SHUFFLED:
        for rate in RATES:
            losses = _losses(graded_run(name, rate))
            listed = " ".join(f"{loss:.1f}" for loss in losses.values())
            targets.note(f"{name}, {rate}: {', '.join(losses)}", listed)
            targets.at_most(
                f"{name}, {rate}: worst loss to unplugging", max(losses.values()), 2.2, aim=1.5
            )


def _losses(run):
    config, policy = with_changes(run.config(), NO_REFINING), load_policy()
    half = len(run.truth) // 2
    best = (run.first.argmax(2) == run.truth[:, None]).mean(0).argmax(keepdims=True)
    halfway = Arbiter(config, policy)
    for _ in drive(halfway, (e for e in run.events(config) if e[0] < half * PERIOD_NS)):
        pass

    def accuracy(fault, seed):
        failing = with_fault(run, np.random.default_rng(seed), fault, best, slice(half, None))
        events = (e for e in failing.events(config) if e[0] >= half * PERIOD_NS)
        arbiter = copy.deepcopy(halfway, {id(policy): policy})
        right = sum(
            decision.label == config.labels[run.truth[decision.stamp_ns // PERIOD_NS]]
            for decision in drive(arbiter, events)
            if isinstance(decision, Decision)
        )
        return 100 * right / (len(run.truth) - half)

    unplugged = accuracy("dead", 0)
    return {
        fault: unplugged - min(accuracy(fault, seed) for seed in SEEDS.get(fault, [0]))
        for fault in FAULTS
    }
