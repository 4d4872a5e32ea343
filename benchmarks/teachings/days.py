"""Taught on one half of a real recording, then driven on the other with no outcomes."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from mpdf_ros.demo import CONFIG
from mpdf_ros.demo.recording import record
from mpdf_ros.demo.world import World
from mpdf_ros.replay.calibration import calibration_error
from support.lasting import drive_through, graded, labels_of, taught_by_answers
from support.playing import recorded_run

BUDGETS = 0, 0.25
RATES = 0.05, 0.1, 0.3
GATES = {
    # For each of BUDGETS: the gate and the aim. Then the same for the ECE with no refining.
    ("drive", 0): ((60.8, 61), (78.3, 78), (11.5, 12)),
    ("workout", 0): ((77.8, 77), (87.4, 88), (9.5, 12)),
    ("drive", 50): ((65.5, 67), (81, 84), (11.8, 11)),
    ("workout", 50): ((84.5, 86.5), (93, 94), (8.3, 5)),
}


def measure(targets):
    for (name, answers), gates in GATES.items():
        with ProcessPoolExecutor() as pool:
            figures = np.mean(list(pool.map(partial(_day, name, answers), (1, 2))), 0)
        title = f"{name}, {answers} answers" if answers else f"{name}, untaught"
        for budget, (accuracy, _), (gate, aim) in zip(BUDGETS, figures, gates, strict=False):
            targets.at_least(f"{title}, {budget:.0%} refined: accuracy", accuracy, gate, aim=aim)
        targets.at_most(f"{title}, no refining: ECE", figures[0, 1], gates[2][0], aim=gates[2][1])
        if not answers:
            runs = [recorded_run(f"{name}_{day}") for day in (1, 2)]
            best = max(np.mean([_moving_average(run, rate) for run in runs]) for rate in RATES)
            targets.note(f"{name}: a moving average, at the best of three rates", best)


def _day(name, answers, day):
    first, second = (graded(recorded_run(f"{name}_{n}"), False) for n in (day, 3 - day))
    teacher, figures = taught_by_answers(first, answers)[0] if answers else None, []
    for budget in BUDGETS:
        _, decisions = drive_through(second, {"deliberation.refine_budget": budget}, teacher)
        right = labels_of(decisions) == second.truth
        error = calibration_error(np.array([d.confidence for d in decisions]), right)
        figures.append((100 * right.mean(), 100 * error))
    return figures


def _moving_average(run, rate):
    """Of the sum of the sources' log opinions."""
    mean, right = 0, []
    for logs, truth in zip(np.log(run.first + 1e-3).sum(1), run.truth, strict=True):
        mean = (1 - rate) * mean + rate * logs
        right.append(mean.argmax() == truth)
    return 100 * np.mean(right)


def measure_speed(targets):
    """An hour of the demo's robot, with an answer for every tenth second."""
    world = World(seconds=3600)
    with tempfile.TemporaryDirectory() as folder:
        bag, truth = Path(folder, "bag"), Path(folder, "truth.csv")
        record(world, bag)
        times = np.arange(5, 3600, 10)
        labels = np.where(world.blocked(times), "blocked", "clear")
        truth.write_text("seconds,label\n" + "".join(map("{},{}\n".format, times, labels)))
        given = bag, "--config", CONFIG, "--out"
        replay = _seconds("replay", *given, Path(folder, "log"))
        teach = _seconds("teach", *given, Path(folder, "state"), "--truth", truth)
    targets.note("an hour at 10 Hz, seconds to replay and to teach", f"{replay:.0f}, {teach:.0f}")
    targets.at_most("teaching over replay", teach / replay, 3)


def _seconds(*words):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "mpdf_ros", *words], check=True, capture_output=True)
    return time.perf_counter() - started
