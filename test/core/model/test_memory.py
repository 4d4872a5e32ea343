import numpy as np
import pytest

from support.opinions import Driven, accuracy, world

FORGETFUL = {"vote.memory": False}


def changes(votes):
    return np.count_nonzero(np.diff(votes.argmax(1)))


@pytest.mark.parametrize("sources", [1, 3])
def test_memory_steadies_the_answer_in_a_persistent_world_with_no_outcomes(sources):
    truth, opinions = world(0, 1200, sources, skill=2.4 / sources**0.5, stay=40)
    steady = Driven(sources).play(opinions)[400:]
    plain = Driven(sources, settings=FORGETFUL).play(opinions)[400:]
    assert accuracy(steady, truth[400:]) > accuracy(plain, truth[400:]) + 0.02
    assert changes(steady) < 0.7 * changes(plain)


def test_a_world_that_does_not_persist_is_not_remembered_though_an_opinion_is_held():
    opinions = world(0, 600)[1]
    stamps = np.arange(600)[:, None] // [1, 1, 5] * [1, 1, 5]
    opinions[:, 2] = opinions[stamps[:, 2], 2]
    remembering = Driven().play(opinions, stamps=stamps)
    plain = Driven(settings=FORGETFUL).play(opinions, stamps=stamps)
    assert remembering[100:] == pytest.approx(plain[100:])


@pytest.mark.parametrize("costs", [{}, {"costs.l0": 5}])
def test_memory_never_delays_the_safe_label(costs):
    opinions = world(0, 600, skill=1.2, stay=30)[1]
    settings = {"safe_label": "l0", **costs}
    stakes = np.array([costs.get("costs.l0", 1), 1, 1, 1])
    steady = (Driven(settings=settings).play(opinions) * stakes).argmax(1)
    plain = (Driven(settings=settings | FORGETFUL).play(opinions) * stakes).argmax(1)
    assert (steady[plain == 0] == 0).all()
    assert (steady != plain).any()
