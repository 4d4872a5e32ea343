"""The shipped policy against the hand-written rules: accuracy for compute, and conceding."""

from dataclasses import replace

import numpy as np

from benchmarks.targets import Targets
from mpdf_ros.training.simulator import with_fault
from support.playing import play, recorded_run

BUDGET, POLICY = "deliberation.refine_budget", "deliberation.policy"
GATES = {
    ("terrain", 0.1): 82.2,
    ("terrain", 0.25): 86.3,
    ("terrain", 0.5): 88.8,
    ("activity", 0.1): 96.4,
    ("activity", 0.25): 97.5,
    ("activity", 0.5): 97.5,
}


def spending(targets):
    leads = []
    for (name, budget), gate in GATES.items():
        run, title = recorded_run(name), f"{name} at {budget:.0%}"
        ours = play(run, {BUDGET: budget})
        rules = [play(run, {BUDGET: budget, POLICY: r}).accuracy() for r in ("gate", "cascade")]
        leads.append(ours.accuracy() - max(rules))
        targets.at_least(f"{title}: accuracy", ours.accuracy(), gate)
        targets.at_most(f"{title}: refined", ours.refined, 100 * budget)
        targets.note(f"{title}: gate, cascade", f"{rules[0]:.2f}, {rules[1]:.2f}")
    targets.at_least("mean lead over the better rule", np.mean(leads), -0.2, aim=0.7)
    targets.at_least("least lead over the better rule", min(leads), -1, aim=-0.3)


def useless_refining(targets):
    run = recorded_run("digits")
    never, quarter, free = (play(run, {BUDGET: budget}) for budget in (0, 0.25, 1))
    targets.at_least("digits at 25%: accuracy", quarter.accuracy(), 97.9)
    targets.at_most("digits with no limit: refined", free.refined, 2)
    targets.at_least("digits with no limit: gain", free.accuracy() - never.accuracy(), 0)


def conceding(targets, name):
    """With no outcomes and no refining, over the half after the best sources turn wrong."""
    run = recorded_run(name)
    run = replace(run, graded=np.zeros_like(run.graded))
    half = len(run.truth) // 2
    best_first = np.argsort(-(run.first.argmax(2) == run.truth[:, None]).mean(0))

    def after(fault, sources, concede):
        failing = with_fault(run, np.random.default_rng(0), fault, sources, slice(half, None))
        return play(failing, {BUDGET: 0, "deliberation.concede": concede}).accuracy(half)

    kept, conceded = (after("wrong", best_first[:1], concede) for concede in (False, True))
    unplugged = after("dead", best_first[:1], False)
    targets.note(
        f"{name}, one wrong: kept, conceded, unplugged",
        f"{kept:.1f}, {conceded:.1f}, {unplugged:.1f}",
    )
    won = 100 * (conceded - kept) / (unplugged - kept)
    targets.at_least(f"{name}, one wrong: won back, %", won, 85, aim=90)
    majority = best_first[: len(best_first) // 2 + 1]
    kept, conceded = (after("wrong", majority, concede) for concede in (False, True))
    targets.at_most(f"{name}, a majority wrong: cost of conceding", kept - conceded, 1)


def main():
    targets = Targets("The shipped policy on real recordings")
    spending(targets)
    useless_refining(targets)
    for name in ("terrain", "activity"):
        conceding(targets, name)
    targets.finish()


if __name__ == "__main__":
    main()
