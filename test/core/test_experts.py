"""Experts on call, their prices, and answers that come after the decision."""

from dataclasses import replace

import numpy as np
import pytest

from mpdf_ros.config import with_changes
from mpdf_ros.core.effects import AskRefinement
from mpdf_ros.policy import load_policy
from mpdf_ros.training.simulator import PERIOD_NS
from support.lasting import accuracy, drive_through, lasting_run, taught_by_answers
from support.scenario import MS, Scene

EXPERT = {"sources.expert.refine.topic": "/expert", "deliberation.refine_budget": 1}
UNSURE, SURELY_BLOCKED, SURELY_CLEAR = (0.6, 0.4), (0.001, 0.999), (0.999, 0.001)


def with_experts(seed, instants, skills, prices, delay=0, **world):
    """One weak source that is free, and then the experts."""
    run = lasting_run(seed, instants, 4, (1.2, *skills), **world)
    is_free = np.arange(1 + len(skills))[:, None] == 0
    return replace(
        run,
        first=run.first * is_free,
        refined=(run.first * ~is_free)[None],
        prices=(0, *prices),
        delays=(delay,) * len(is_free),
    )


def shuffled(seed, instants, skills, prices, delay=0):
    return with_experts(seed, instants, skills, prices, delay, stays=(1, 2), noise=0)


def costing(budget, policy=""):
    key = "deliberation."
    return {key + "cost_budget": budget, key + "refine_budget": 1, key + "policy": policy}


def asked(decisions, run):
    """(T, N)"""
    names = run.config().sources
    return np.array([[name in decision.refined for name in names] for decision in decisions])


def test_cost_budget_alone_is_the_only_limit():
    config = with_changes(Scene().config, {"deliberation.cost_budget": 0.5})
    assert config.deliberation.refine_budget == 1
    both = {"deliberation.cost_budget": 0.5, "deliberation.refine_budget": 0.1}
    assert with_changes(config, both).deliberation.refine_budget == 0.1


@pytest.mark.parametrize("policy", ["shipped", "gate", "cascade", "periodic", "always"])
def test_no_policy_spends_more_than_has_been_earned(policy):
    run = shuffled(0, 300, (2.5, 4), (0.3, 3))
    spent = np.cumsum(asked(drive_through(run, costing(0.4, policy))[1], run) @ run.prices)
    assert (spent <= 0.4 * np.arange(1, 301) + 1e-9).all()
    assert spent[-1] > 0.2 * 300


def test_default_policy_is_cascade_only_with_an_expert_on_call():
    configs = shuffled(0, 10, (3,), (1,)).config(), lasting_run(0, 10).config()
    assert [load_policy(config.policy).name for config in configs] == ["cascade", "policy.onnx"]


def test_periodic_asks_each_in_turn_at_even_intervals():
    run = shuffled(0, 200, (3, 3), (1, 1))
    instants, sources = asked(drive_through(run, costing(0.25, "periodic"))[1], run).nonzero()
    assert set(np.diff(instants)) == {4}
    assert (sources[1:] != sources[:-1]).all()


@pytest.mark.parametrize("policy", ["shipped", "cascade"])
def test_taught_agents_prefer_a_cheap_good_expert_to_a_dear_one_and_a_useless_one(policy):
    experts = (3.5, 3.5, 0.1), (1, 5, 1)
    teacher, findings = taught_by_answers(shuffled(0, 600, *experts), 300)
    assert min(findings.gains[1], findings.gains[2]) > 0.2 > 0.05 > findings.gains[3]
    run = shuffled(1, 300, *experts)
    _, cheap, dear, useless = asked(drive_through(run, costing(0.5, policy), teacher)[1], run).sum(
        0
    )
    assert cheap > 5 * (dear + useless)


def test_late_answers_improve_the_following_decisions_and_delay_none():
    run = with_experts(0, 1500, (4,), (1,), delay=5, stays=(60, 200), noise=3)
    run.first[:, 0] = np.sqrt(run.first[:, 0]) / np.sqrt(run.first[:, 0]).sum(1, keepdims=True)
    arbiter, decisions = drive_through(run, costing(0.3))
    assert max(d.decided_ns - d.stamp_ns for d in decisions) <= PERIOD_NS
    assert accuracy(run, costing(0.3)) > accuracy(run) + 2
    assert arbiter.status()[1].state == "ok"


def test_late_answers_that_cannot_be_used_are_named_and_seldom_bought():
    run = shuffled(0, 600, (4,), (1,), delay=20)
    arbiter, decisions = drive_through(run, costing(1))
    assert arbiter.status()[1].state == "unused"
    assert asked(decisions, run).mean(0)[1] < 0.05


def test_requests_in_flight_are_limited_until_they_time_out():
    limits = {"sources.expert.refine.max_in_flight": 2, "sources.expert.refine.timeout_ms": 1000}
    scene = Scene(EXPERT | limits | {"deliberation.policy": "always"}, ["camera"])
    scene.agree(0, 1500, UNSURE, ["camera"])
    assert [ask.stamp_ns // MS for ask in scene.all(AskRefinement)] == [0, 100, 1100, 1200]


@pytest.mark.parametrize(("said", "stops"), [(SURELY_BLOCKED, True), (SURELY_CLEAR, False)])
def test_late_warning_applies_at_once_and_holds_for_as_long_as_it_took(said, stops):
    one = {"safe_label": "blocked", "sources.expert.refine.max_in_flight": 1}
    scene = Scene(EXPERT | one | {"vote.memory": False}, ["camera"])
    scene.agree(0, 500, UNSURE, ["camera"])
    scene.refine(450, 0, expert=said)
    last = scene.decisions[-1]
    assert (last.decided_ns == 450 * MS, last.reason == "late_warning: expert") == (stops, stops)
    scene.agree(500, 1200, UNSURE, ["camera"])
    labels = [scene.at(ms).label for ms in (800, 1000)]
    assert labels == ["blocked" if stops else "clear", "clear"]
