"""Simulated robots whose world lasts: what teaching and outcomes may not do to them."""

import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from mpdf_ros.training.simulator import healthy_run
from support.lasting import (
    FOR_EVER,
    SAFE,
    accuracy,
    drive_through,
    graded,
    labels_of,
    lasting_run,
    taught_by_answers,
)

SEEDS = range(int(os.environ.get("SEEDS", 10)))
GLASS = SAFE | {"sources.source_0.required": True}
GLASS |= {f"sources.source_{i}.one_sided": True for i in (1, 2)}


def each(function, seeds=SEEDS):
    with ProcessPoolExecutor() as pool:
        return np.array(list(pool.map(function, seeds)))


def measure_harm(targets):
    for kind in ("long labels", "short labels", "shuffled", "drifting", "a tenth wrong", "random"):
        gains = each(partial(_gain, kind))
        targets.at_least(f"{kind}: mean gain from 50 answers", gains.mean(), -1)
        gate = -4 if kind == "drifting" else -1
        targets.at_least("  the least", gains.min(), gate, aim=-1)


def _gain(kind, seed):
    """Two of three sources confuse two labels. If `drifting`, on the second day it is another."""
    stays = {"short labels": (3, 15), "shuffled": (1, 2)}.get(kind, (20, 200))
    run = lasting_run(seed, 5000, 4, (1.8, 1.8, 1.5), stays, noise=min(stays[0] - 1, 10))
    rng = np.random.default_rng(seed)
    for day, source in np.ndindex(2, 2):
        rows, source = slice(2500 * day, 2500 * (day + 1)), source + day * (kind == "drifting")
        run.first[rows, source, :2] = run.first[rows, source, :2] @ [[0.8, 0.2], [0.6, 0.4]]
    if kind == "random":
        run = graded(healthy_run(rng, 5000, rng.integers(2, 6), rng.integers(2, 9)), False)
    first, second = run[:2500], run[2500:]
    teacher, _ = taught_by_answers(first, wrong=0.1 * (kind == "a tenth wrong"))
    return accuracy(second, after=teacher) - accuracy(second)


def measure_hazards(targets):
    for title, function in ("seen by one sensor", _one_sensor), ("after 40 quiet minutes", _quiet):
        untaught, *taught = each(function).mean(0)
        targets.note(f"{title}, untaught: recall, false stops", "{:.1f}, {:.1f}".format(*untaught))
        for way, (recall, false) in zip(("outcomes", "50 answers"), taught, strict=False):
            targets.at_most(f"  recall lost to {way}", untaught[0] - recall, 3.5, aim=3)
            gate = 0.5 if way == "outcomes" else 4
            targets.at_most(f"  false stops added by {way}", false - untaught[1], gate, aim=0)


def _stops(run, settings, after):
    """In percent of the instants with a hazard, and of those without."""
    stops = labels_of(drive_through(run, settings, after)[1]) == 1
    return 100 * stops[run.truth == 1].mean(), 100 * stops[run.truth == 0].mean()


def _one_sensor(seed):
    """Taught on hazards that all sources see."""
    skills = 3.5, 3.5, 3.5
    lesson = lasting_run(seed, 5000, skills=skills, stays=(20, 200))
    test = lasting_run(seed + 100, 1500, skills=skills, stays=(60, 120), hazards=(20, 30))
    test.first[:, 1:] = lasting_run(seed + 200, 1500, skills=skills, stays=FOR_EVER).first[:, 1:]
    teachers = drive_through(graded(lesson), GLASS), taught_by_answers(lesson, 50, GLASS)
    return [_stops(test, GLASS, teacher) for teacher, _ in ((None, None), *teachers)]


def _quiet(seed):
    test = lasting_run(seed + 100, 1500, stays=(30, 100), hazards=(20, 40))
    teacher, _ = drive_through(graded(lasting_run(seed, 12_000, stays=(20, 300))), SAFE)
    teacher, _ = drive_through(graded(lasting_run(seed, 24_000, stays=FOR_EVER)), SAFE, teacher)
    return [_stops(test, SAFE, after) for after in (None, teacher)]


def measure_bursts(targets):
    without, bursts, verified, wrong = each(_bursts).sum(0)
    targets.at_most("error added by bursts of outcomes", (bursts - without) / len(SEEDS), 0)
    targets.note("  verified decisions", int(verified))
    targets.at_most("  error among them, with max_error 5%", 100 * wrong / max(verified, 1), 7.5)


def _bursts(seed):
    """Someone labels 10 s in every 150 s."""
    run, errors = lasting_run(seed, 6000, 5, (1.6, 1.9, 2.2), noise=40), []
    for where in False, np.arange(6000) % 1500 < 100:
        _, decisions = drive_through(graded(run, where), {"abstention.max_error": 0.05})
        errors.append(100 * np.mean(labels_of(decisions, "leading") != run.truth))
    return *errors, *_verified(decisions, run)


def _verified(decisions, run):
    """How many were decided and verified, and how many of those were wrong."""
    sure = np.array([d.verified and d.status == "decided" for d in decisions])
    return sure.sum(), (sure & (labels_of(decisions) != run.truth)).sum()


def measure_swap(targets):
    before, wrong_before, after, wrong_after, restarted = each(_swap).sum(0)
    targets.at_least("verified before the swap, %", 100 * before / (2000 * len(SEEDS)), 50)
    error = 100 * (wrong_before + wrong_after) / max(before + after, 1)
    targets.at_most("error among all verified, with max_error 2%", error, 3.8, aim=3)
    targets.note("verified decisions after a swap while running", after / len(SEEDS))
    targets.note("verified decisions after a swap and a restart", restarted / len(SEEDS))


def _swap(seed):
    """The best source becomes a weak and overconfident one, halfway through."""
    settings, world = SAFE | {"abstention.max_error": 0.02}, {"stays": (20, 200)}
    teacher, _ = drive_through(graded(lasting_run(seed, 4000, 2, (1.5, 1.5, 4), **world)), settings)
    run, weak = (lasting_run(seed + 100, 4000, 2, (1.5, 1.5, x), **world) for x in (4, 1))
    sharp = weak.first[2000:, 2] ** 8
    run.first[2000:, 2] = sharp / sharp.sum(1, keepdims=True)
    halves = run[:2000], run[2000:]
    decisions, anew = (drive_through(r, settings, teacher)[1] for r in (run, halves[1]))
    before, after = _verified(decisions[:2000], halves[0]), _verified(decisions[2000:], halves[1])
    return *before, *after, _verified(anew, halves[1])[0]


def measure_scale(targets):
    by_outcomes, by_answers = each(_squeezed).mean(0)
    targets.at_most("lost by squeezing the best source, with every outcome", by_outcomes, 2)
    targets.at_most("the same, from 50 answers in a world that lasts", by_answers, 2)


def _squeezed(seed):
    def both(run):
        first = run.first.copy()
        first[:, 2] = 0.1 * first[:, 2] + 0.9 / 5
        return run, replace(run, first=first)

    shuffled = both(graded(lasting_run(seed, 4000, 5, (1, 1, 3), (1, 2), noise=0)))
    lasting = both(lasting_run(seed, 4000, 5, (1, 1, 3), (20, 100), noise=5))
    taught = [accuracy(run[2000:], after=taught_by_answers(run[:2000])[0]) for run in lasting]
    return accuracy(shuffled[0]) - accuracy(shuffled[1]), taught[0] - taught[1]


def measure_lasting(targets):
    for way, (untaught, start, end) in zip(
        ("outcomes", "50 answers"), each(_lasting, (0, 1)), strict=True
    ):
        targets.note(f"untaught, then taught by {way}", f"{untaught:.1f}, {start:.1f}")
        targets.at_most("  lost after 300,000 decisions with no outcomes", start - end, 1)


def _lasting(by_answers):
    """Two of three sources swap two labels."""

    def odd(seed, instants):
        run = lasting_run(seed, instants, 4, (2.4, 2.4, 1.6))
        run.first[:, :2] = run.first[:, :2][..., [1, 0, 2, 3]]
        return run

    lesson, test = odd(1, 4000), odd(2, 12_000)
    teacher, _ = taught_by_answers(lesson) if by_answers else drive_through(graded(lesson))
    aged, _ = drive_through(odd(3, 300_000), after=teacher)
    return [accuracy(test, after=after) for after in (None, teacher, aged)]
