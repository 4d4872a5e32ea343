"""What holds for every method of voting."""

import copy

import numpy as np
import pytest

from mpdf_ros.core.arrays import lasting
from mpdf_ros.core.case import Case, Grade
from mpdf_ros.storage.state import restore, snapshot
from support.opinions import Driven, case_of, world

METHODS = ["learned", "margin", "majority", "max_confidence", "dempster_shafer"]


@pytest.fixture(scope="module", params=METHODS)
def taught(request):
    driven = Driven(settings={"vote.method": request.param, "safe_label": "l0"})
    truth, opinions = world(0, 120, stay=10)
    driven.play(opinions, truth)
    return driven


def test_a_batch_of_masks_gives_what_each_gives_alone(taught):
    first, refined = world(1, 2)[1]
    case = case_of(first, refined=refined)
    masks = np.random.default_rng(0).random((12, 6)) < 0.5
    masks[0] = False
    together = taught.model.vote(case, masks)
    alone = np.concatenate([taught.model.vote(case, mask[None]) for mask in masks])
    assert together == pytest.approx(alone, abs=1e-4)
    assert together.sum(1) == pytest.approx(1)


def test_a_batch_of_cases_gives_what_each_gives_alone(taught):
    cases = [case_of(first) for first in world(1, 5)[1]]
    opinions, heard = np.array([c.opinions for c in cases]), np.array([c.heard for c in cases])
    together = taught.model.vote(Case(0, opinions, heard, cases[0].stamps), heard[:, None])[:, 0]
    alone = [taught.model.vote(case, case.heard[None])[0] for case in cases]
    assert together == pytest.approx(np.array(alone), abs=1e-4)


def test_a_masked_opinion_has_no_effect(taught):
    first, other = world(1, 2)[1]
    mask = np.array([[True, True, False, False, False, False]])
    changed = np.concatenate([first[:2], other[2:]])
    votes = [taught.model.vote(case_of(opinions), mask) for opinions in (first, changed)]
    assert votes[0] == pytest.approx(votes[1], abs=1e-6)


def test_saved_state_follows_names_into_a_reordered_config(taught):
    settings = {"vote.method": taught.config.vote.method, "safe_label": "l0"}
    restarted = Driven(["s2", "s1", "s0"], ["l3", "l2", "l1", "l0"], settings)
    state = snapshot(taught.config, lasting(taught.model.arrays()))
    assert restore(state, restarted.config, restarted.model.arrays()) == []
    original = copy.deepcopy(taught)
    original.last_vote = None
    for first in world(1, 10)[1]:
        again = restarted.vote(first[::-1, ::-1])[::-1]
        assert again == pytest.approx(original.vote(first), abs=1e-4)


def test_learning_goes_on_after_a_source_and_a_label_are_exchanged(taught):
    settings = {"vote.method": taught.config.vote.method}
    restarted = Driven(["s0", "s1", "new"], ["l0", "l1", "l2", "new"], settings)
    state = snapshot(taught.config, lasting(taught.model.arrays()))
    restore(state, restarted.config, restarted.model.arrays())
    truth, opinions = world(2, 80)
    assert (restarted.play(opinions, truth).argmax(1) == truth).mean() > 0.8


@pytest.mark.parametrize(("sources", "labels"), [(1, 2), (64, 2), (2, 1000)])
def test_extreme_opinions_and_any_grades_keep_everything_finite(sources, labels):
    rng = np.random.default_rng(0)
    driven = Driven(sources, labels, {"safe_label": "l1"})
    model, decided = driven.model, []
    for instant in range(40):
        certain = np.arange(labels) == rng.integers(2, size=(sources, 1))
        first = certain if instant % 3 else np.full((sources, labels), 1 / labels)
        case = case_of(first * (rng.random((sources, 1)) < 0.8), instant // 2)
        decided.append(driven.decide(case))
        vote = decided[-1][0].vote
        assert vote.sum() == pytest.approx(1) and vote.min() >= 0
        record, serial = decided[rng.integers(len(decided))]
        possible = np.isin(np.arange(labels), rng.integers(labels, size=rng.integers(1, 3)))
        reportable = possible | (rng.random(labels) < rng.choice([0, 0.5, 1]))
        model.learn(record, serial, Grade(possible, reportable, record.case.heard))
    assert all(np.isfinite(a.values).all() for a in lasting(model.arrays()).values())
    assert ((model.suspicion >= 0) & (model.suspicion <= 1)).all()


def test_confidence_is_verified_by_outcomes_and_stays_so_without_them():
    driven = Driven()
    truth, opinions = world(0, 1400)
    driven.play(opinions[:50])
    assert not driven.model.verified
    driven.play(opinions[50:250], truth[50:250])
    assert driven.model.verified
    driven.play(opinions[250:])
    assert driven.model.verified


def test_one_long_stretch_of_outcomes_verifies_nothing():
    driven = Driven()
    driven.play(*world(0, 400, stay=400)[::-1])
    assert not driven.model.verified
