"""With no outcomes while running: experts on call, slow refinements, and the policy's lead.

Each is taught on one half of a recording and run on the other, both ways round.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from benchmarks.targets import run_parts
from support.lasting import drive_through, graded, labels_of, taught_by_answers
from support.playing import recorded_run

POLICIES = "shipped", "gate", "cascade", "periodic"
COSTS = {
    # For each cost budget: the gate and the aim of the default policy.
    "faces": {0.33: (80.3, 81.5), 0.5: (83.2, 84), 1: (84.7, 85)},
    "exam": {0.1: (77.6, 78.5), 0.2: (81, 81.5), 0.5: (84, 84.6)},
}


def experts(targets):
    leads, excess = [], 0
    for name, gates in COSTS.items():
        figures = _two_days(name, None, "cost_budget", gates)
        for (budget, (gate, aim)), (accuracies, costs) in zip(gates.items(), figures, strict=True):
            default = accuracies[POLICIES.index("cascade")]
            targets.at_least(f"{name} at a cost of {budget}: accuracy", default, gate, aim=aim)
            leads.append(_lead(targets, f"{name} at {budget}", accuracies))
            excess = max(excess, costs.max() / budget)
    targets.at_least("experts: the shipped policy's mean lead", np.mean(leads), -0.8, aim=0.3)
    targets.at_most("the most that any spent, over its budget", excess, 1.02)


def days(targets):
    leads, budgets = [], (0.1, 0.25)
    for name, answers in product(("drive", "workout"), (0, 50)):
        figures = _two_days(name, answers, "refine_budget", budgets)
        for budget, (accuracies, _) in zip(budgets, figures, strict=True):
            leads.append(_lead(targets, f"{name}, {answers} answers, {budget:.0%}", accuracies))
        ((everything, _),) = _two_days(name, answers, "refine_budget", [1], ["always"])
        targets.note("  with every opinion refined", everything[0])
    targets.at_least("days: mean lead over the best rule", np.mean(leads), 0, aim=1.5)
    targets.at_least("days: least lead", min(leads), -1, aim=-0.5)


def slow(targets):
    run = replace(graded(recorded_run("drive"), False), delays=(10, 10, 10))
    decisions = drive_through(run, {"deliberation.refine_budget": 0.25})[1]
    accuracy = 100 * np.mean(labels_of(decisions) == run.truth)
    targets.at_least("drive with refinements a second late: accuracy", accuracy, 69)
    longest_ms = max(d.decided_ns - d.stamp_ns for d in decisions) / 1e6
    targets.at_most("  the longest wait for a decision, ms", longest_ms, 100)


def _lead(targets, title, accuracies):
    targets.note(f"{title}: {', '.join(POLICIES)}", ", ".join(f"{x:.1f}" for x in accuracies))
    return accuracies[0] - accuracies[1:].max()


def _two_days(name, answers, key, budgets, policies=POLICIES):
    """(budgets, 2, policies) The accuracy, and the cost for each case. None is every answer."""
    with ProcessPoolExecutor() as pool:
        days = pool.map(partial(_day, name, answers, key, list(budgets), policies), (1, 2))
        return np.mean(list(days), 0).reshape(len(budgets), -1, 2).swapaxes(1, 2)


def _day(name, answers, key, budgets, policies, day):
    first, second = (graded(recorded_run(f"{name}_{n}"), False) for n in (day, 3 - day))
    teacher = None if answers == 0 else taught_by_answers(first, answers)[0]
    prices, figures = dict(zip(second.config().sources, second.prices, strict=True)), []
    for budget, policy in product(budgets, policies):
        given = {"refine_budget": 1, key: budget, "policy": policy}
        settings = {f"deliberation.{key}": value for key, value in given.items()}
        decisions = drive_through(second, settings, teacher)[1]
        cost = np.mean([sum(map(prices.get, decision.refined)) for decision in decisions])
        figures.append((100 * np.mean(labels_of(decisions) == second.truth), cost))
    return figures


if __name__ == "__main__":
    run_parts("Planning", {part.__name__: part for part in (experts, days, slow)})
