"""What the default vote learns from outcomes, and what it must not."""

import copy

import numpy as np
import pytest

from mpdf_ros.core.case import Grade
from support.opinions import Driven, accuracy, case_of, opinions_of, world


def swapped(opinions):
    """Every source takes label 0 for 1, and 1 for 0."""
    return opinions[..., [1, 0, 2, 3]]


@pytest.fixture(scope="module")
def confused():
    driven = Driven()
    truth, opinions = world(0, 300)
    driven.play(swapped(opinions), truth)
    return driven


def test_it_learns_which_labels_sources_confuse_and_stays_calibrated(confused):
    truth, opinions = world(1, 300)
    assert accuracy(Driven().play(swapped(opinions)), truth) < 0.55
    votes = copy.deepcopy(confused).play(swapped(opinions))
    assert accuracy(votes, truth) > 0.9
    assert votes.max(1).mean() == pytest.approx(accuracy(votes, truth), abs=0.06)


def test_sources_that_behave_otherwise_than_when_graded_are_named_and_end_verification():
    driven = Driven()
    truth, opinions = world(0, 400, skill=5)
    driven.play(opinions, truth)
    assert driven.model.verified
    driven.play(0.25 * opinions + 0.75 / 4)
    assert not driven.model.verified
    assert driven.states == ["changed"] * 3


def test_it_learns_that_a_source_is_most_wrong_when_most_confident():
    truth = np.random.default_rng(0).integers(2, size=400)
    sure = np.random.default_rng(1).random(400) < 0.5
    said = np.eye(2)[truth ^ sure]
    opinions = np.where(sure[:, None], 0.01 + 0.98 * said, 0.35 + 0.3 * said)[:, None]
    assert accuracy(Driven(1, 2).play(opinions, truth)[200:], truth[200:]) > 0.98


def test_sources_that_give_only_a_label_are_weighed_by_their_record():
    truth, opinions = world(0, 500, skill=[4, 0.3, 0.3])
    labels = np.eye(4)[opinions.argmax(2)]
    assert accuracy(Driven().play(labels, truth)[250:], truth[250:]) > 0.96


def test_it_learns_to_ignore_a_refinement_that_is_noise():
    truth, opinions = world(0, 300)
    noise = world(1, 300)[1]
    driven, right = Driven(), []
    for t in range(300):
        case = case_of(opinions[t], t, refined=noise[t])
        record, serial = driven.decide(case)
        driven.model.learn(
            record, serial, Grade(np.arange(4) == truth[t], np.ones(4, bool), case.heard)
        )
        right.append(record.vote.argmax() == truth[t])
    assert np.mean(right[150:]) > accuracy(Driven().play(opinions), truth) - 0.03


def test_a_label_that_outcomes_cannot_name_keeps_its_probability():
    truth, opinions = world(0, 300)
    untaught = Driven().play(swapped(opinions))
    selective = Driven().play(swapped(opinions), truth, reportable=[0, 1, 2])
    assert selective[:, 3] == pytest.approx(untaught[:, 3])
    assert accuracy(selective[150:], truth[150:]) > accuracy(untaught, truth) + 0.25


def test_an_outcome_that_can_name_one_label_does_not_make_it_common():
    truth, opinions = world(0, 100)
    assert Driven().play(opinions, truth, reportable=[2]) == pytest.approx(Driven().play(opinions))


def test_outcomes_that_leave_two_labels_open_still_teach_whom_to_trust():
    rng = np.random.default_rng(0)
    truth, opinions = world(0, 400, sources=2, skill=[3, 0])
    driven, right = Driven(2), []
    for t in range(400):
        case = case_of(opinions[t], t)
        record, serial = driven.decide(case)
        possible = np.isin(np.arange(4), [truth[t], (truth[t] + rng.integers(1, 4)) % 4])
        driven.model.learn(record, serial, Grade(possible, np.ones(4, bool), case.heard))
        right.append(record.vote.argmax() == truth[t])
    assert np.mean(right[200:]) > accuracy(Driven(2).play(opinions), truth) + 0.1


def test_without_outcomes_a_source_that_never_agrees_counts_for_less():
    driven = Driven(4)
    driven.play(world(0, 400, sources=4, skill=[2, 2, 2, 0])[1])
    says_0, says_1, silent = [0.8, 0.1, 0.05, 0.05], [0.05, 0.9, 0.03, 0.02], [0] * 4
    assert driven.vote([says_0, silent, silent, says_1]).argmax() == 0


class TestSafeLabel:
    CLEAR, BLOCKED = (0.9, 0.1), (0.1, 0.9)

    def test_a_rare_one_is_not_buried(self):
        rng = np.random.default_rng(0)
        driven = Driven(3, 2, {"safe_label": "l1"})
        unguarded = Driven(3, 2)
        truth = (np.arange(600) % 100 == 50).astype(int)
        opinions = opinions_of(rng, truth, 3, 2, skill=1.3)
        hazards = opinions_of(rng, np.ones(100, int), 3, 2, skill=1.3)
        untaught = np.mean([driven.vote(hazard).argmax() for hazard in hazards])
        for taught in (driven, unguarded):
            taught.play(opinions, truth)
        assert np.mean([unguarded.vote(hazard).argmax() for hazard in hazards]) < untaught - 0.2
        assert np.mean([driven.vote(hazard).argmax() for hazard in hazards]) > untaught - 0.05

    def test_outcomes_still_silence_an_alarm_that_is_always_false(self):
        rng = np.random.default_rng(0)
        truth = (np.arange(600) % 8 == 0).astype(int)
        opinions = opinions_of(rng, truth, 3, 2, skill=3)
        glare = np.arange(600) % 8 == 4
        opinions[glare, :2] = 0.02, 0.98
        votes = Driven(3, 2, {"safe_label": "l1"}).play(opinions, truth)
        assert votes[glare].argmax(1)[0] == 1
        assert votes[glare].argmax(1)[-25:].mean() < 0.2

    def test_a_one_sided_clear_is_weak_and_its_warning_is_not(self):
        settings = {"safe_label": "l1", "sources.s0.one_sided": True, "sources.s1.one_sided": True}
        one_sided, plain = Driven(3, 2, settings), Driven(3, 2)
        glass = [self.CLEAR, self.CLEAR, self.BLOCKED]
        assert (plain.vote(glass).argmax(), one_sided.vote(glass).argmax()) == (0, 1)
        wall = [self.BLOCKED, self.BLOCKED, self.CLEAR]
        assert one_sided.vote(wall) == pytest.approx(plain.vote(wall))

    def test_a_bumper_teaches_whose_warning_to_heed(self):
        rng = np.random.default_rng(0)
        driven = Driven(3, 2, {"safe_label": "l1"})
        truth = (np.arange(900) % 300 >= 290).astype(int)
        opinions = opinions_of(rng, np.zeros_like(truth), 3, 2, skill=3)
        glass = [self.CLEAR, self.CLEAR, self.BLOCKED]
        opinions[truth == 1] = glass
        assert driven.vote(glass).argmax() == 0
        votes = driven.play(opinions, truth, reportable=[1])
        assert votes[-10:].argmax(1).all()
        assert votes[truth == 0].argmax(1).mean() < 0.03
        driven.last_vote = None
        assert driven.vote(glass[::-1]).argmax() == 0
