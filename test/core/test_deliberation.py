from dataclasses import dataclass

import numpy as np
import pytest

from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import AskAgent, AskRefinement, Decision
from mpdf_ros.core.events import Answer, Retune
from mpdf_ros.policy import load_policy
from mpdf_ros.training.simulator import healthy_run
from support.scenario import BLOCKED, CLEAR, MS, Scene

REFINING = {"sources.camera.refine.topic": "/camera/refined", "deliberation.refine_budget": 1}
SPLIT = {"camera": (0.7, 0.3), "lidar": (0.4, 0.6), "sonar": (0.5, 0.5)}
SURELY_BLOCKED = (0.001, 0.999)


@dataclass
class Wishes:
    """A policy whose agents always want the same."""

    wishes: list
    name = digest = "wishes"
    stepwise, eager = False, True

    def scores(self, views):
        return np.broadcast_to(np.array(self.wishes, float), (*views.shape[:2], 3)).copy()


def test_refinement_overturns_a_split_vote():
    scene = Scene(REFINING)
    scene.say(0, **SPLIT)
    assert scene.all(AskRefinement) == [AskRefinement("camera", 0, 90 * MS)]
    scene.refine(20, 0, camera=SURELY_BLOCKED)
    decision = scene.at(0)
    assert (decision.label, decision.refined, decision.decided_ns) == (
        "blocked",
        ("camera",),
        20 * MS,
    )


@pytest.mark.parametrize(("budget", "label"), [(1, "blocked"), (0, "clear")])
def test_streamed_refinement_is_held_back_until_asked_for(budget, label):
    scene = Scene(REFINING | {"deliberation.refine_budget": budget})
    scene.refine(1, 0, camera=SURELY_BLOCKED)
    scene.say(5, 0, **SPLIT)
    assert (scene.at(0).label, scene.at(0).decided_ns) == (label, 5 * MS)


def test_refinement_of_another_instant_is_not_used():
    scene = Scene(REFINING)
    scene.say(100, **SPLIT)
    scene.refine(110, 0, camera=SURELY_BLOCKED)
    assert scene.until(200).at(100).label == "clear"


def test_refinement_that_never_comes_times_out_is_counted_and_is_seldom_asked_again():
    scene = Scene(REFINING | {"sources.camera.refine.timeout_ms": 500})
    for ms in range(0, 10_000, 100):
        scene.say(ms, **{name: np.roll(p, ms // 100) for name, p in SPLIT.items()})
    assert scene.until(10_000).at(0).decided_ns == 90 * MS
    camera = scene.state("camera")
    assert 3 <= camera.refinements_failed == camera.refined < 8


def test_failed_refinement_is_not_waited_for():
    scene = Scene(REFINING)
    scene.say(0, **SPLIT)
    scene.refine(3, 0, camera=None)
    assert scene.at(0).decided_ns == 3 * MS


def test_overdue_refinement_costs_only_its_own_answer():
    scene = Scene(REFINING | {"sources.lidar.refine.topic": "/lidar/refined"})
    scene.say(0, **SPLIT)
    scene.refine(20, 0, lidar=SURELY_BLOCKED)
    decision = scene.until(100).at(0)
    assert (decision.label, decision.refined) == ("blocked", ("camera", "lidar"))


def test_next_frame_serves_as_a_refinement():
    lead = {"gather.trigger": "lead", "gather.lead": "lidar"}
    scene = Scene(
        {"sources.camera.refine.next_frame": True, "deliberation.refine_budget": 1} | lead
    )
    scene.say(0, **SPLIT)
    scene.say(33, camera=SURELY_BLOCKED)
    assert (scene.at(0).label, scene.at(0).decided_ns) == ("blocked", 33 * MS)


def test_held_opinion_is_paid_for_once():
    scene = Scene(REFINING | {"sources.camera.max_age_ms": 1000})
    scene.say(0, **SPLIT)
    scene.refine(20, 0, camera=SURELY_BLOCKED)
    scene.say(100, lidar=SPLIT["lidar"], sonar=SPLIT["sonar"])
    assert (scene.until(200).at(100).label, scene.at(100).refined) == ("blocked", ())


def test_cheaper_of_two_equal_refiners_is_asked_first():
    costs = {"sources.camera.refine.cost": 5, "sources.lidar.refine.topic": "/lidar/refined"}
    scene = Scene(REFINING | costs)
    scene.say(0, **SPLIT)
    assert [ask.source for ask in scene.all(AskRefinement)] == ["lidar"]


def test_decisions_come_out_in_order_while_an_older_case_waits():
    scene = Scene(REFINING)
    scene.say(0, **SPLIT)
    scene.say(20, camera=None, lidar=(1, 0), sonar=(1, 0))
    scene.refine(40, 0, camera=SURELY_BLOCKED)
    assert [d.stamp_ns // MS for d in scene.decisions] == [0, 20]


def test_change_to_the_safe_label_waits_for_no_refinement_nor_for_an_older_case():
    scene = Scene(REFINING | {"safe_label": "blocked"})
    scene.say(0, **SPLIT)
    scene.say(20, camera=(0.4, 0.6), lidar=(0.4, 0.6), sonar=(0.5, 0.5))
    assert [(d.label, d.decided_ns // MS) for d in scene.decisions] == [
        ("clear", 20),
        ("blocked", 20),
    ]


@pytest.fixture
def all_suspect(monkeypatch):
    monkeypatch.setattr("mpdf_ros.core.agents.SUSPECT", -1)


def test_source_that_only_disagrees_cannot_concede():
    scene = Scene(REFINING, policy=Wishes([0, 0, 9]))
    scene.say(0, camera=CLEAR, lidar=CLEAR, sonar=BLOCKED)
    assert (scene.at(0).rounds, scene.at(0).conceded) == (1, ())


def test_last_opinion_is_never_conceded(all_suspect):
    scene = Scene(policy=Wishes([[0, 0, 3], [0, 0, 1], [0, 0, 2]]))
    scene.say(0, **SPLIT)
    assert (scene.at(0).conceded, scene.at(0).label) == (("camera", "sonar"), "blocked")


def test_opinion_for_the_safe_label_is_never_conceded(all_suspect):
    scene = Scene({"safe_label": "blocked"}, policy=Wishes([[0, 0, 0], [0, 0, 9], [0, 0, 9]]))
    scene.say(0, camera=(0.99, 0.01), lidar=(0.4, 0.6), sonar=CLEAR)
    assert scene.at(0).conceded == ("sonar",)


def test_policy_that_returns_nan_persists():
    scene = Scene(REFINING, policy=Wishes([np.nan] * 3))
    scene.say(0, **SPLIT)
    assert (scene.at(0).refined, scene.at(0).conceded) == ((), ())


@pytest.mark.parametrize("budget", [0, 0.1, 0.5])
def test_greedy_policy_never_spends_more_than_has_been_earned(budget):
    run = healthy_run(np.random.default_rng(0), 150, sources=3, labels=4)
    config = run.config(deliberation={"refine_budget": budget})
    happened = drive(Arbiter(config, Wishes([0, 1e9, 0])), run.events(config))
    spent = np.cumsum([len(d.refined) for d in happened if isinstance(d, Decision)])
    earned = budget * 3 * np.arange(1, 151)
    assert (spent <= earned + 1e-9).all()
    assert spent[-1] > earned[-1] - 2


def test_budget_changes_live():
    scene = Scene(REFINING)
    scene.send(0, Retune({"deliberation.refine_budget": 0}))
    scene.say(0, **SPLIT)
    assert scene.at(0).refined == ()


def test_remote_agent_that_does_not_answer_persists():
    scene = Scene(REFINING | {"sources.camera.remote": True})
    scene.say(0, **SPLIT)
    assert [ask.source for ask in scene.all(AskAgent)] == ["camera"]
    scene.send(1, Answer("camera", 0, 2, (0, 1, 0)))  # about another round
    assert (scene.until(100).at(0).refined, scene.at(0).decided_ns < 30 * MS) == ((), True)


def test_remote_and_local_agents_decide_alike():
    run = healthy_run(np.random.default_rng(1), 100, sources=3, labels=4)

    def decisions(remote):
        config = run.config(
            sources={name: {"refine": {}, "remote": name in remote} for name in "abc"}
        )
        happened = drive(Arbiter(config, load_policy()), run.events(config))
        return [d for d in happened if isinstance(d, Decision)]

    local = decisions(remote="")
    assert any(d.refined for d in local)
    assert decisions(remote="ac") == local


def test_always_refines_everyone_even_when_the_vote_is_sure():
    scene = Scene(REFINING | {"deliberation.policy": "always"})
    scene.say(0, camera=SURELY_BLOCKED, lidar=SURELY_BLOCKED, sonar=BLOCKED)
    assert len(scene.all(AskRefinement)) == 1
