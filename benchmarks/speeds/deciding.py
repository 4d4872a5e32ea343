"""The whole arbiter, from events to decisions and lessons, beside river's softmax regression.

river is given each instant's five opinions already gathered into its dict, and the same outcomes.
"""

from river import linear_model, optim

from benchmarks.playing import decisions, recorded_run
from benchmarks.speeds.turns import microseconds
from mpdf_ros.core.beliefs import Beliefs
from mpdf_ros.core.case import Case, Grade
from mpdf_ros.training.simulator import OUTCOME_LAG


def measure(targets):
    run = recorded_run("activity")
    seen = [dict(enumerate(opinions.ravel().tolist())) for opinions in run.first]
    jobs = {
        "river": _river(linear_model.SoftmaxRegression(), seen, run.truth.tolist()),
        "ours": decisions(run, {"deliberation.refine_budget": 0}),
        "river with AdaGrad": _river(
            linear_model.SoftmaxRegression(optim.AdaGrad(0.5)), seen, run.truth.tolist()
        ),
        "ours, refining too": decisions(run, {"deliberation.refine_budget": 0.25}),
    }
    times = microseconds(jobs, len(run.truth))
    for name, time in times.items():
        targets.note(f"deciding and learning on activity, CPU µs an instant: {name}", f"{time:.0f}")
    targets.at_least(
        "  times faster than river, on the same inputs", times["river"] / times["ours"], 5
    )


def _river(learner, seen, truth):
    for t, features in enumerate(seen):
        if t >= OUTCOME_LAG:
            learner.learn_one(seen[t - OUTCOME_LAG], truth[t - OUTCOME_LAG])
        yield learner.predict_proba_one(features)
