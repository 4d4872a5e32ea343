"""A simulated robot that meets a hazard in 1% of instants, at times seen by one source only."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from benchmarks.voting.recordings import NO_REFINING
from mpdf_ros.training.simulator import PERIOD_NS, Run
from support.playing import play

CLEAR, HAZARD = "label_0", "label_1"
OUTCOMES = {"none": [], "full": [CLEAR, HAZARD], "a bumper's": [HAZARD], "'clear' only": [CLEAR]}
RECALL = {1: 73.5, 10: 71}
"""The gate, by the length of a hazard."""
INSTANTS = 12_000
HIDDEN = 0.3
"""The share of hazards that only the last source can see."""


def measure(targets):
    for length in RECALL:
        run = hazard_run(0, length)
        world = f"hazards of {length}"
        _note(targets, f"{world}, any source stops", run, run.first.argmax(2).any(1))
        recalls = {
            kind: _note(targets, f"{world}, outcomes {kind}", run, _stops(run, labels))
            for kind, labels in OUTCOMES.items()
        }
        untaught = recalls.pop("none")
        targets.at_least(f"{world}: recall with no outcomes", untaught, RECALL[length])
        targets.at_most(f"{world}: most recall lost", untaught - min(recalls.values()), 1)


def hazard_run(seed, length):
    """Each hazard lasts `length` instants."""
    rng = np.random.default_rng(seed)
    spells = INSTANTS // length
    truth = np.repeat(rng.permutation(spells) < spells // 100, length)
    hidden = np.repeat(rng.random(spells) < HIDDEN, length)
    shows = truth[:, None] & (~hidden[:, None] | [False, False, True])
    noise = 0.4 * rng.standard_normal((INSTANTS, 1)) + 0.9 * rng.standard_normal(shows.shape)
    warning = expit(1.3 * (np.array([1.7, 2.0, 2.2]) * (2 * shows - 1) + noise))
    first = np.stack([1 - warning, warning], -1)
    return Run(truth.astype(np.int64), first, first[None], np.ones(INSTANTS, bool))


def _stops(run, reportable):
    graded = np.isin(np.array([CLEAR, HAZARD])[run.truth], reportable)
    settings = {**NO_REFINING, "safe_label": HAZARD, "outcomes.labels": reportable}
    records = play(replace(run, graded=graded), settings).records
    return np.array([record.decision.label == HAZARD for record in records])


def _note(targets, name, run, stops):
    """A hazard is missed if it never stops the robot. A run of false stops is one."""
    hazard = run.truth == 1
    starts = np.diff(hazard.astype(int), prepend=0) > 0
    missed = starts.sum() - len(set(starts.cumsum()[hazard & stops]))
    false_stops = ((np.diff(stops.astype(int), prepend=0) > 0) & ~hazard).sum()
    hours = len(hazard) * PERIOD_NS / 3.6e12
    recall = 100 * stops[hazard].mean()
    figures = f"{recall:.1f}, {missed / hours:.0f}, {false_stops / hours:.0f}"
    targets.note(f"{name}: recall, missed/h, false stops/h", figures)
    return recall
