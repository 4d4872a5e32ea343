import numpy as np
import pytest

from mpdf_ros.config import Config
from mpdf_ros.core.costs import Costs

COSTS = {"costs": {"c": 4, "b": {"a": 2}}}


@pytest.mark.parametrize(
    "settings",
    [{}, COSTS, {"safe_label": "b"}, {"safe_label": "c", **COSTS}, {"order": [*"bac"], **COSTS}],
)
def test_a_batch_chooses_as_each_vote_would_ties_included(settings):
    costs = Costs(Config.model_validate({"labels": [*"abc"], "sources": {"s": {}}, **settings}))
    votes = np.random.default_rng(0).multinomial(8, [1 / 3] * 3, (50, 4)) / 8
    assert costs.choose_each(votes).tolist() == [[*map(costs.choose, row)] for row in votes]
    assert costs.choose_each(votes[0, 0]) == costs.choose(votes[0, 0])
