"""What a taught robot does on later days."""

from dataclasses import replace

import numpy as np
import pytest

from support.lasting import (
    FOR_EVER,
    SAFE,
    accuracy,
    drive_through,
    graded,
    labels_of,
    lasting_run,
    taught_by_answers,
)

WORLD = {"labels": 4, "skills": (2.4, 2.4, 1.6), "stays": (20, 80), "noise": 3}


def odd(seed, instants=1200):
    """Two of the three sources swap two labels."""
    run = lasting_run(seed, instants, **WORLD)
    run.first[:, :2] = run.first[:, :2][..., [1, 0, 2, 3]]
    return run


@pytest.fixture(scope="module")
def teacher():
    return taught_by_answers(odd(0, 2000))[0]


def test_driving_with_no_outcomes_leaves_what_was_taught(teacher):
    aged, decisions = drive_through(odd(1, 3000), after=teacher)
    assert np.mean([decision.verified for decision in decisions]) > 0.8
    assert accuracy(odd(2), after=aged) == pytest.approx(accuracy(odd(2), after=teacher), abs=1)
    assert accuracy(odd(2), after=aged) > accuracy(odd(2)) + 20


def test_a_swapped_model_is_named_and_nothing_is_verified(teacher):
    run = odd(1, 600)
    sharp = lasting_run(2, 600, **WORLD).first[:, 2] ** 8
    run.first[:, 2] = sharp / sharp.sum(1, keepdims=True)
    arbiter, decisions = drive_through(run, after=teacher)
    assert not any(decision.verified for decision in decisions)
    first, second, swapped = arbiter.agents.model.health()
    assert (first.state, second.state) == ("ok", "ok") and "mpdf teach" in swapped.reason


def test_outcomes_that_contradict_the_teaching_set_it_aside(teacher):
    mended = lasting_run(1, 1500, **WORLD)
    arbiter, decisions = drive_through(graded(mended), after=teacher)
    assert arbiter.agents.model.votes[0].fitted.contradicted
    assert np.mean((labels_of(decisions) == mended.truth)[-500:]) > 0.85


def test_a_source_s_scale_does_not_matter():
    def squeezed(run):
        return replace(run, first=np.where([[0], [0], [1]], 0.1 * run.first + 0.9 / 4, run.first))

    days = [lasting_run(seed, 1500, **WORLD | {"skills": (1, 1, 3)}) for seed in (0, 1)]
    plain, timid = (
        accuracy(second, after=taught_by_answers(first)[0])
        for first, second in (days, map(squeezed, days))
    )
    assert timid > plain - 2 and timid > accuracy(squeezed(days[1])) + 10


def test_a_tenth_of_the_answers_may_be_wrong():
    settings = SAFE | {"abstention.max_error": 0.05}
    first, second = (lasting_run(seed, 1500, stays=(20, 200)) for seed in (0, 1))
    teacher, _ = taught_by_answers(first, 50, settings, wrong=0.1)
    assert accuracy(second, settings, teacher) > accuracy(second, settings) - 1


@pytest.mark.parametrize("by_answers", [False, True])
def test_a_hazard_of_a_kind_never_taught_keeps_its_warning(by_answers):
    settings = SAFE | {f"sources.source_{i}.one_sided": True for i in (1, 2)}
    world = {"skills": (3.5, 3.5, 3.5), "stays": (20, 120)}
    lesson, glass = lasting_run(0, 2000, **world), lasting_run(1, 800, **world)
    glass.first[:, 1:] = lasting_run(2, 800, **world | {"stays": FOR_EVER}).first[:, 1:]
    teacher, _ = (
        taught_by_answers(lesson, 50, settings)
        if by_answers
        else drive_through(graded(lesson), settings)
    )
    untaught, taught = (
        labels_of(drive_through(glass, settings, after)[1])[glass.truth == 1].mean()
        for after in (None, teacher)
    )
    assert taught > untaught - 0.03 > 0.8


def test_of_two_sources_that_disagree_from_the_start_neither_is_blamed():
    run = lasting_run(0, 1500, 3, (4, 4), stays=(20, 200))
    run.first[:, 1] = run.first[:, 1][:, [2, 1, 0]]  # left for right
    arbiter, decisions = drive_through(run)
    assert not any(decision.conceded for decision in decisions)
    assert [status.state for status in arbiter.status()] == ["ok", "ok"]
