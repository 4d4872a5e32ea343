"""Sources that agree, and are sure, are taken at their word.

The vote softens every opinion, so that no source can rule out a label that another names. Two
sources that are certain then give only 93%, and high costs or a strict threshold would never let
the robot move. Where nobody names another label, that softening protects no one.
"""

import numpy as np

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.case import Case
from mpdf_ros.core.model.constants import OVERLAP
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.kernels.voting import softmax

SURE = 0.8
"""A class that comes with no score has this much."""
SURE_WHEN_VERIFIED = 0.99
"""Outcomes know better what a source's confidence is worth, short of its being certain."""
ROUNDING = 1e-6


def at_face_value(case: Case, vote: Floats, ranking: Ranking, verified: bool) -> Floats:
    """The vote, or the sources' own probabilities where they all back its most probable label.

    With an order that is asked of each cut: all may be sure that the way is not blocked, and
    differ on whether to slow.
    """
    opinions = case.opinions[case.heard]
    first = opinions[: case.heard[: len(case.stamps)].sum()]
    sure = (SURE_WHEN_VERIFIED if verified else SURE) - ROUNDING
    if not ranking.order:
        return _product(first) if opinions[:, vote.argmax()].min() >= sure else vote
    splits = ranking.splits
    tails = (vote @ splits)[:, 1]
    agreed = ((opinions @ splits)[..., 0].min(1) >= sure) & (tails < 0.5)
    stated = _product(first @ splits)[:, 1]
    return ranking.join(np.where(agreed, np.minimum(stated, tails), tails))


def _product(opinions: Floats) -> Floats:
    """Of (..., n, C) opinions, tempered as in the pool."""
    return softmax(np.log(opinions + 1e-12).sum(-2) * max(opinions.shape[-2], 1) ** -OVERLAP)
