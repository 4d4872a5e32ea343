"""Accuracy and calibration as outcomes thin out or stop, memory, and abstention."""

from dataclasses import replace

import numpy as np

from benchmarks.voting.recordings import (
    EVERY,
    NO_REFINING,
    NONE,
    SHUFFLED,
    TENTH,
    graded_run,
    played,
)
from mpdf_ros.replay.object_scores import calibration_error
from support.playing import play

ACCURACY = {EVERY: (75.5, 90.9, 98), TENTH: (68.1, 82.6, 97.8), NONE: (57, 71, 98)}
ECE = {EVERY: (2, 1.7, 0.8), TENTH: (2.6, 2.1, 1.3), NONE: (7.5, 5.7, 3.6)}
LEAD_AFTER_STOPPING = 18, -0.6, -0.4
"""Each has a gate for each of `SHUFFLED`."""


def measure_rates(targets):
    for rate, accuracies in ACCURACY.items():
        for name, accuracy, most in zip(SHUFFLED, accuracies, ECE[rate], strict=True):
            result = played(name, rate)
            confidence = np.array([record.decision.confidence for record in result.records])
            error = 100 * calibration_error(confidence, result.right)
            targets.at_least(f"{name}, {rate}: accuracy", result.accuracy(), accuracy)
            targets.at_most(f"{name}, {rate}: ECE", error, most)


def measure_staleness(targets):
    for name, least in zip(SHUFFLED, LEAD_AFTER_STOPPING, strict=True):
        run = graded_run(name, EVERY)
        half = len(run.truth) // 2
        stopped = play(replace(run, graded=np.arange(len(run.truth)) < half), NO_REFINING)
        lead = stopped.accuracy(half) - played(name, NONE).accuracy(half)
        targets.at_least(f"{name}, after outcomes stop: lead over never learning", lead, least)


def measure_memory(targets):
    run = graded_run("drive", EVERY)
    result = play(run)
    labels = np.array([record.decision.label for record in result.records])
    changes = np.flatnonzero(np.diff(run.truth)) + 1
    after = 100 * np.mean([result.right[change : change + 10].mean() for change in changes])
    targets.at_least("drive: accuracy", result.accuracy(), 87.4, aim=88.6)
    targets.at_most("drive: label changes", (labels[1:] != labels[:-1]).sum(), 90)
    targets.at_least("drive: right in the ten instants after a change", after, 52, aim=61)
    for name in SHUFFLED:
        forgetful = play(graded_run(name, EVERY), {**NO_REFINING, "vote.memory": False})
        cost = forgetful.accuracy() - played(name, EVERY).accuracy()
        targets.at_most(f"{name}: what memory costs", cost, 0.3)


def measure_abstention(targets):
    settings = {"deliberation.refine_budget": 1, "abstention.max_error": 0.1}
    result = play(graded_run("terrain", EVERY), settings)
    decided = np.array([record.decision.status == "decided" for record in result.records])
    targets.at_most("terrain, max_error 0.1: error", 100 * (1 - result.right[decided].mean()), 9.8)
    targets.at_least("terrain, max_error 0.1: coverage", 100 * decided.mean(), 90.3, aim=92.5)
