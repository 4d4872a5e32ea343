"""Ours beside Autoware's modes, on the config that `mpdf init` writes and with no outcomes."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.junctions.autoware import MODES, arbitrate
from benchmarks.junctions.world import SETS, STEP_NS, STEPS_PER_S, Faults, drive
from mpdf_ros.config import load_config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.effects import Lights
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.recording import Recording
from mpdf_ros.replay.run import play
from support.bags.lights import START_NS, UNKNOWN, array, write_lights
from support.bags.planted_robot import mpdf

LIGHTS, SECONDS, SEEDS = 12, 180, range(5)
ALL = {"glare": True, "flicker": True, "stale": True}
WORLDS = {
    "glare": Faults(glare=True),
    "flicker": Faults(flicker=True),
    "stale": Faults(stale=True),
    "all three": Faults(**ALL),
    "all three, roadside at 1 Hz": Faults(**ALL, roadside_hz=1),
    "all three, glare as sure as ever": Faults(**ALL, sure_glare=True),
}
OURS, TUNED = "mpdf", "must match, tuned"
"""Tuned, it holds the unit's word for as long as our config does, and not for 5 s."""
NEWS_STEPS = 20
"""A change takes up to 190 ms to reach any arbiter. Until then a green is late, not false."""


def measure(targets):
    for name, faults in WORLDS.items():
        runs = [score(seed, faults) for seed in SEEDS]
        mean = {way: np.mean([run[way] for run in runs], 0) for way in runs[0]}
        for way, (false, needless, invented, _) in mean.items():
            figures = f"{false:.1f}, {needless:.1f}, {invented:.1f}"
            targets.note(f"{name}, {way}: false green, needless red, unreported set (s/h)", figures)
        ours, match = mean[OURS], mean["must match"]
        # Glare that gives nothing away can start a green, which one source then carries on.
        gate, aim = (2.2, 0) if faults.sure_glare else (0, None)
        targets.at_most("  false green, less that of must match", ours[0] - match[0], gate, aim)
        figures = f"{ours[3]:.1f}, must match {match[3]:.1f}"
        targets.note("  the same with the first 0.2 s after each green counted too", figures)
        targets.at_most("  needless red, times that of must match", ours[1] / match[1], 0.99)
        targets.at_most("  sets that no source reported", ours[2], 0)
        # One fault alone spares the mode that prefers the other source.
        if faults.glare and faults.stale:
            least = min(mean[mode][0] for mode in MODES[:-1])
            targets.at_most("  false green, times the least of the others", ours[0] / least, 0.99)
        behind = sum(run[OURS][0] > run["must match"][0] for run in runs)
        targets.note("  seeds with more false green than must match", f"{behind} of {len(runs)}")


def score(seed, faults):
    truth, messages = drive(seed, faults, LIGHTS, SECONDS)
    config, ours = _ours(messages)
    outputs = {mode: arbitrate(messages, mode) for mode in MODES}
    held_ns = nanoseconds(config.sources["external"].max_age_ms)
    outputs |= {TUNED: arbitrate(messages, "must match", held_ns), OURS: ours}
    return {way: _errors(list(output), truth, messages) for way, output in outputs.items()}


def _ours(messages):
    with tempfile.TemporaryDirectory() as folder:
        bag, path = Path(folder) / "bag", Path(folder) / "config.yaml"
        write_lights(bag, [(m.received_ns, m.topic, array(m.stamp_ns, m.lights)) for m in messages])
        mpdf("init", bag, "--out", path)
        config = load_config(path)
        runs = Recording(bag, warn=lambda _: None).runs(config, load_policy())
        return config, [
            (lights.decided_ns, {int(s.subject): s.lamps for s in lights.shown})
            for lights in play(runs, False, lambda _: None)
            if isinstance(lights, Lights)
        ]


def _lanes(lamps):
    """Whether the lane ahead may go, and the one to the right. Unknown counts as red."""
    greens = {shape for color, shape, _ in lamps if color == 3}
    return 1 in greens, bool(greens & {1, 3})


def _errors(outputs, truth, messages):
    """In seconds for each hour of one light, by what a planner holds at every 10 ms."""
    times = START_NS + STEP_NS * np.arange(truth.shape[1])
    held = np.searchsorted([at_ns for at_ns, _ in outputs], times, "right")
    latest = np.searchsorted([m.received_ns for m in messages], [at for at, _ in outputs], "right")
    errors = np.zeros(4)
    for light, shown in enumerate(truth):
        sets = [UNKNOWN, *(lights.get(100 + light, UNKNOWN) for _, lights in outputs)]
        going = np.array([_lanes(lamps) for lamps in sets])[held]
        may = np.array([_lanes(lamps) for lamps in SETS])[shown]
        reported = [m.lights[100 + light][0] for m in messages]
        invented = [
            lamps != UNKNOWN and lamps not in reported[max(end - 110, 0) : end]  # about 5 s
            for lamps, end in zip(sets, [0, *latest], strict=True)
        ]
        lately = may | np.r_[may[:NEWS_STEPS], may[:-NEWS_STEPS]]
        wrong = going > lately, going < may, np.array(invented)[held, None], going > may
        errors += [steps.any(1).sum() for steps in wrong]
    return errors / STEPS_PER_S * 3600 / (SECONDS * len(truth))
