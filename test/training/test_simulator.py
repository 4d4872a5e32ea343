from dataclasses import replace

import numpy as np
import pytest

from mpdf_ros.core.record import Action
from mpdf_ros.core.views import COLUMN
from mpdf_ros.training.advantages import soft_rank_advantages
from mpdf_ros.training.corpus import collect
from mpdf_ros.training.simulator import FAULTS, PERIOD_NS, Run, healthy_run, random_run, with_fault
from support.lasting import lasting_run


@pytest.mark.parametrize(
    ("tau", "published"),
    [
        (0.5, (-1.2152, -0.0188, 1.2341)),
        (0.8, (-1.2216, -0.0062, 1.2278)),
        (1, (-1.2247, 0, 1.2247)),
    ],
)
def test_advantages_are_the_published_ones_at_any_scale(tau, published):
    advantages = soft_rank_advantages(np.array([[1.0, 2, 3], [-1e9, 0, 1e-3]]), tau)
    assert advantages == pytest.approx(np.array([published] * 2), abs=1e-4)


def test_ties_share_an_advantage():
    advantages = soft_rank_advantages(np.array([[1.0, 1, 1], [0, 1, 0]]), 0.8)
    assert advantages == pytest.approx(np.array([[0, 0, 0], [-0.7071, 1.4142, -0.7071]]), abs=1e-4)


def test_robots_differ_in_skill_outcomes_and_what_refining_is_worth():
    runs = [random_run(np.random.default_rng(seed), 200)[1] for seed in range(40)]
    assert any(run.delays for run in runs)
    assert any(run.config().on_call for run in runs)
    assert sum(not run.graded.any() for run in runs) > len(runs) / 2
    runs = [run for run in runs if not run.config().on_call]
    first = np.array([(run.first.argmax(2) == run.truth[:, None]).mean() for run in runs])
    refined = np.array([(run.refined[0].argmax(2) == run.truth[:, None]).mean() for run in runs])
    assert first.min() < 0.5 < 0.8 < first.max()
    assert (refined - first).min() < 0 < 0.2 < (refined - first).max()
    assert {0, 1} <= {run.graded.mean() for run in runs}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_touches_only_its_source_and_its_time(fault):
    run = healthy_run(np.random.default_rng(0), 100, sources=3, labels=4)
    failing = with_fault(run, np.random.default_rng(0), fault, [1], slice(50, 80))
    instants, sources = np.nonzero((failing.first != run.first).any(2))
    assert set(sources) == {1}
    assert 50 <= instants.min() < instants.max() < 80


def test_rewards_are_what_each_action_would_have_earned():
    first = np.array([[[0.2, 0.8], [0.6, 0.4]]])
    refined = np.array([[[[0.999, 0.001], [0.4, 0.6]]]])
    run = Run(np.array([0]), first, refined, np.zeros(1, bool))
    config = run.config(deliberation={"refine_budget": 1})
    looks = lambda case: refined[:, case.stamp_ns // PERIOD_NS]  # noqa: E731
    corpus = collect(config, run.events(config), looks, {0: 0}, np.random.default_rng(0))
    assert corpus.views[0, :, COLUMN["may_refine"]].all()
    assert [*Action] == [Action.PERSIST, Action.REFINE, Action.CONCEDE]
    assert (corpus.team - corpus.team[..., :1])[0, :, 0].tolist() == [[0, 1, 0], [0, 0, 0]]
    assert corpus.own[0, :, 0].tolist() == [[0, 1, 0], [0, -1, 0]]


@pytest.mark.parametrize("delay", [0, 3])
def test_return_counts_the_later_decisions_that_memory_mends(delay):
    run = lasting_run(0, 600, 3, (1.2, 1.2), (40, 80))
    perfect = 0.001 + 0.997 * np.eye(3)[run.truth, None].repeat(2, 1)
    run = replace(run, refined=perfect[None], delays=(delay, delay))
    config = run.config(deliberation={"refine_budget": 0.05})
    looks = lambda case: run.refined[:, case.stamp_ns // PERIOD_NS]  # noqa: E731
    truth = {t * PERIOD_NS: label for t, label in enumerate(run.truth) if t > 200}
    corpus = collect(config, run.events(config), looks, truth, np.random.default_rng(0))
    gains = corpus.team[..., Action.REFINE] - corpus.team[..., Action.PERSIST]
    assert gains.max() > 3
    assert gains.mean() > 0.1
