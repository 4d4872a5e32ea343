"""Deciding and learning, beside river's softmax regression.

river is given each instant's five opinions as one row, and each outcome 11 instants late. Ours gets
them one by one through `Arbiter.handle`, and does all that it does on a robot: screening,
gathering, the votes, the guard, the ledger, credit and health.
"""

import numpy as np
from river import linear_model, optim

from benchmarks.speeds.turns import microseconds
from mpdf_ros.training.simulator import OUTCOME_LAG
from support.playing import decisions, recorded_run


def measure(targets):
    run = recorded_run("activity")
    answers = {"river": [], "river with AdaGrad": [], "ours": []}
    jobs = {
        "river": _river(linear_model.SoftmaxRegression(), run, answers["river"]),
        "ours": _ours(run, answers["ours"]),
        "river with AdaGrad": _river(
            linear_model.SoftmaxRegression(optim.AdaGrad(0.5)), run, answers["river with AdaGrad"]
        ),
        "ours, refining too": decisions(run, {"deliberation.refine_budget": 0.25}),
    }
    times = microseconds(jobs, len(run.truth))
    for name, time in times.items():
        said = answers.get(name)
        right = f" ({100 * np.mean(said == run.truth[: len(said)]):.1f}% right)" if said else ""
        targets.note(f"deciding and learning on activity, CPU µs: {name}", f"{time:.0f}{right}")
    targets.at_least("  times faster than river", times["river"] / times["ours"], 1.8, aim=3)


def _river(learner, run, answers):
    seen = [dict(enumerate(np.sqrt(opinions).ravel().tolist())) for opinions in run.first]
    truth = run.truth.tolist()

    def decide(t):
        if t >= OUTCOME_LAG:
            learner.learn_one(seen[t - OUTCOME_LAG], truth[t - OUTCOME_LAG])
        vote = learner.predict_proba_one(seen[t])
        answers.append(max(vote, key=vote.get, default=0))

    return map(decide, range(len(seen)))


def _ours(run, answers):
    labels = run.config().labels
    made = decisions(run, {"deliberation.refine_budget": 0})
    return (answers.append(labels.index(decision.label)) for decision in made)
