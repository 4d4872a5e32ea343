import copy

import numpy as np
import pytest

from support.opinions import Driven, opinions_of, world

SPELL = 150


def settled(sources=3, labels=4, settings=None, graded=False):
    driven = Driven(sources, labels, settings)
    truth, opinions = world(0, 400, sources, labels)
    driven.play(opinions, truth if graded else None)
    return driven


@pytest.fixture(scope="module")
def sound():
    return settled()


def failed(fault, truth, opinions, who=(0,)):
    rng, opinions, labels = np.random.default_rng(7), opinions.copy(), opinions.shape[2]
    for source in who:
        opinions[:, source] = {
            "frozen": opinions[0, source],
            "copy": opinions[:, -1],
            "lagging": np.roll(opinions[:, source], 7, 0),
            "noisy": rng.dirichlet(np.full(labels, 2.0), len(truth)),
            "wrong": np.roll(opinions[:, source], 1, 1),
            "blinded": 0.99 * np.eye(labels)[(truth + 1) % labels] + 0.01 / labels,
        }[fault]
    return opinions


@pytest.mark.parametrize("fault", ["frozen", "lagging", "noisy", "wrong"])
def test_a_fault_is_named_and_so_is_recovery(sound, fault):
    driven = copy.deepcopy(sound)
    assert driven.states == ["ok"] * 3
    driven.play(failed(fault, *world(1, SPELL)))
    assert driven.states == [fault, "ok", "ok"]
    assert (driven.model.suspicion > 0.5).tolist() == [fault != "frozen", False, False]
    if fault == "lagging":
        assert "7 instants" in driven.model.health()[0].reason
    driven.play(world(2, SPELL)[1])
    assert driven.states == ["ok"] * 3
    assert driven.model.suspicion.max() < 0.15


def test_a_frozen_opinion_leaves_the_vote_until_the_source_moves(sound):
    driven = copy.deepcopy(sound)
    opinions = failed("frozen", *world(1, 60))
    driven.play(opinions)
    frozen, without, moved = opinions[-1], opinions[-1].copy(), opinions[-1].copy()
    without[0], moved[0] = 0, frozen[0, ::-1]
    assert driven.vote(frozen) == pytest.approx(driven.vote(without))
    assert driven.vote(moved) != pytest.approx(driven.vote(without))


def test_a_copy_is_named_and_counted_once():
    truth, opinions = world(0, 460)
    opinions[:, 0] = 0.5 * opinions[:, 0] + 0.5 / 4
    driven = Driven()
    driven.play(opinions[:400])
    copied = failed("copy", truth[400:], opinions[400:])
    driven.play(copied)
    assert driven.states == ["copy", "ok", "ok"]
    assert "s2" in driven.model.health()[0].reason
    assert driven.vote(copied[-1]) == pytest.approx(driven.vote(copied[-1] * [[0], [1], [1]]))
    driven.play(opinions[:12])
    assert driven.states == ["ok"] * 3


def test_sources_that_give_only_a_label_and_agree_are_not_copies():
    truth = world(0, 200)[0]
    driven = Driven()
    driven.play(np.repeat(0.8 * np.eye(4)[truth][:, None] + 0.05, 3, 1))
    assert driven.states == ["ok"] * 3


@pytest.mark.parametrize("constant", [[0, 1, 2], [0]])
def test_standing_still_for_minutes_is_no_fault(sound, constant):
    driven = copy.deepcopy(sound)
    opinions = opinions_of(np.random.default_rng(1), np.full(1500, 2), 3, 4)
    opinions[:, constant] = opinions[0, constant] * 0.2 + [0, 0, 0.8, 0]
    for part in np.split(np.concatenate([opinions, world(2, 300)[1]]), 60):
        driven.play(part)
        assert driven.states == ["ok"] * 3


def test_a_slow_source_whose_opinion_is_held_is_not_frozen():
    opinions = world(0, 900, stay=30)[1]
    stamps = np.arange(900)[:, None] // [1, 3, 20] * [1, 3, 20]
    opinions = np.take_along_axis(opinions, stamps[..., None], 0)
    driven = Driven()
    for part in np.split(np.arange(900), 30):
        driven.play(opinions[part], stamps=stamps[part])
        assert driven.states == ["ok"] * 3


def test_when_a_majority_is_blinded_together_it_is_they_who_are_blamed(sound):
    driven = copy.deepcopy(sound)
    driven.play(failed("blinded", *world(1, SPELL), who=(0, 1)))
    assert (driven.model.suspicion > 0.5).tolist() == [True, True, False]


def test_of_two_sources_the_one_that_changed_is_blamed():
    driven = settled(sources=2)
    driven.play(failed("blinded", *world(1, SPELL, sources=2), who=(1,)))
    assert (driven.model.suspicion > 0.5).tolist() == [False, True]


def test_two_sources_that_merely_part_need_outcomes_to_say_which_is_wrong():
    driven = settled(sources=2, graded=True)
    truth, opinions = world(1, SPELL, sources=2)
    ungraded = copy.deepcopy(driven)
    ungraded.play(failed("wrong", truth, opinions))
    assert ungraded.states == ["ok", "ok"]
    driven.play(failed("wrong", truth, opinions), truth)
    assert driven.states == ["wrong", "ok"]
    assert "outcomes" in driven.model.health()[0].reason


def test_a_lone_warning_is_not_held_against_its_source():
    driven = settled(labels=2, settings={"safe_label": "l1"})
    rng = np.random.default_rng(1)
    glass = opinions_of(rng, np.zeros(300, int), 3, 2, skill=3)
    glass[:, 2] = glass[:, 2, ::-1]
    before = driven.vote([[0.5, 0.5], [0.5, 0.5], [0.1, 0.9]])[1]
    driven.play(glass)
    driven.last_vote = None
    assert driven.states[2] == "ok"
    assert driven.vote([[0.5, 0.5], [0.5, 0.5], [0.1, 0.9]])[1] > before - 0.01


def test_a_lag_is_reported_in_a_persistent_world():
    driven = Driven()
    driven.play(failed("lagging", *world(0, 1200, skill=3, stay=20)))
    assert driven.states == ["lagging", "ok", "ok"]
