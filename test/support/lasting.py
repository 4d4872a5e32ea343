"""A world whose labels and errors last for seconds, and a robot that is taught in it."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter
from scipy.special import softmax

from mpdf_ros.config import with_changes
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import copy_into
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Outcome
from mpdf_ros.policy import load_policy
from mpdf_ros.teaching.choosing import choose
from mpdf_ros.teaching.digest import digest_of
from mpdf_ros.teaching.takes import Taker
from mpdf_ros.teaching.teaching import teach
from mpdf_ros.training.simulator import PERIOD_NS, Run

SAFE = {"safe_label": "label_1"}
FOR_EVER = 10**7, 10**7 + 1


def lasting_run(
    seed, instants, labels=2, skills=(2, 2.4, 2.8), stays=(20, 600), hazards=(20, 100), noise=20
):
    """Calibrated sources, and no outcomes. With two labels, the second lasts for `hazards`.

    Most of a source's error lasts for about `noise` instants.
    """
    rng, truth, label = np.random.default_rng(seed), [], 0
    while len(truth) < instants:
        length = rng.integers(*(hazards if (labels, label) == (2, 1) else stays))
        truth += [label] * min(length, instants - len(truth))
        label = (label + rng.integers(1, labels)) % labels
    truth, kept = np.array(truth), np.exp(-1 / noise) if noise else 0
    slow, quick = rng.standard_normal((2, instants, len(skills), labels))
    errors = 0.9 * lfilter([np.sqrt(1 - kept**2)], [1, -kept], slow, axis=0) + 0.436 * quick
    scale = np.c_[list(skills)] / np.sqrt(2)
    first = softmax(scale * (scale * np.eye(labels)[truth, None] + errors), -1)
    return Run(truth, first, 0 * first[None], np.zeros(instants, bool))


def graded(run, where=True):
    return replace(run, graded=np.broadcast_to(where, run.truth.shape))


def config_for(run, settings):
    return with_changes(run.config(), {"deliberation.refine_budget": 0, **(settings or {})})


def drive_through(run, settings=None, after=None):
    """The arbiter and its decisions. It starts from the state of the arbiter that it is `after`."""
    config = config_for(run, settings)
    arbiter = Arbiter(config, load_policy(config.policy))
    if after:
        copy_into(arbiter.arrays(), after.arrays())
    happened = drive(arbiter, run.events(config))
    return arbiter, [d for d in happened if isinstance(d, Decision) and d.heard]


def labels_of(decisions, field="label"):
    """As numbers, and -1 for none."""
    return np.array([int((getattr(d, field) or "_-1").split("_")[1]) for d in decisions])


def accuracy(run, settings=None, after=None):
    return 100 * np.mean(labels_of(drive_through(run, settings, after)[1]) == run.truth)


def taught_by_answers(run, count=50, settings=None, wrong=0.0):
    """The arbiter and the findings. A `count` of None answers all. A share of them is `wrong`."""
    config = with_changes(config_for(run, settings), {"deliberation.refine_budget": 1})
    instants = np.arange(len(run.truth))
    if count:
        moments = choose(Taker(config, {}).takes(run.events(config)), config, count)
        instants = np.array([moment.stamp_ns // PERIOD_NS for moment in moments])
    slips = np.random.default_rng(0).permutation(len(instants)) < wrong * len(instants)
    said = (run.truth[instants] + slips) % len(config.labels)
    answers = [
        Outcome(instant * PERIOD_NS, (config.labels[label],))
        for instant, label in zip(instants.tolist(), said, strict=True)
    ]
    return teach(config, digest_of(config, run.events(config), {"answers": answers}))
