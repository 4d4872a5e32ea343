import itertools

import numpy as np
import pytest

from mpdf_ros.config.lights import LIGHT_LABELS
from mpdf_ros.core.events import Lamp
from mpdf_ros.lights.lamps import choose, meaning
from support.bags.lights import AMBER, GREEN, LEFT, RED, RIGHT, UNKNOWN

BOTH = (*LEFT, (3, 3, 2))
GREEN_IS_OFF = (*RED, (3, 1, 1))


def lamps(numbers):
    return tuple(itertools.starmap(Lamp, numbers))


@pytest.mark.parametrize(
    ("numbers", "label"),
    [
        (GREEN, "green"),
        (((3, 1, 0),), "green"),  # classifiers leave the status unset
        (((3, 1, 3),), "green"),
        (((2, 1, 3),), "amber"),
        (LEFT, "arrow"),
        ((*AMBER, (3, 3, 2)), "arrow"),
        (((3, 4, 2),), "arrow"),
        ((*RED, *GREEN), "red"),
        ((*RED, (1, 2, 2)), "red"),
        ((*LEFT, (1, 3, 2)), "red"),
        (GREEN_IS_OFF, "red"),
        ((*RED, *UNKNOWN), "red"),
        ((*GREEN, *UNKNOWN), None),
        (((3, 0, 2),), None),
        (((3, 1, 1),), None),
        (((4, 1, 2),), None),
        ((), None),
    ],
)
def test_a_set_of_lamps_has_a_label(numbers, label):
    assert meaning(lamps(numbers)).label == label


@pytest.mark.parametrize(
    ("label", "reported", "published"),
    [
        ("green", [GREEN, RED], GREEN),
        ("green", [RED, AMBER], AMBER),
        ("arrow", [GREEN, LEFT], LEFT),
        ("arrow", [GREEN, RED], RED),
        ("arrow", [BOTH, LEFT], LEFT),
        ("arrow", [LEFT, RIGHT], UNKNOWN),
        ("arrow", [LEFT, RIGHT, RIGHT], RIGHT),
        ("red", [GREEN, AMBER], AMBER),
        ("red", [GREEN], UNKNOWN),
        ("red", [GREEN_IS_OFF], UNKNOWN),
        ("red", [GREEN_IS_OFF, RED], RED),
    ],
)
def test_a_decision_is_published_as_a_reported_set(label, reported, published):
    assert choose(label, [lamps(numbers) for numbers in reported]) == published


def test_no_set_is_made_up_and_none_lets_the_planner_go_against_the_decision():
    rng = np.random.default_rng(0)
    for _ in range(3000):
        drawn = [rng.integers((5, 5, 4), size=(rng.integers(4), 3)).tolist() for _ in range(3)]
        label, reported = rng.choice(LIGHT_LABELS), [lamps(numbers) for numbers in drawn]
        published = choose(label, reported)
        assert published in (*reported, UNKNOWN)
        assert label == "green" or not any(lamp[:2] == (3, 1) for lamp in published)
        assert label in ("green", "arrow") or not any(lamp.shape > 1 for lamp in published)
