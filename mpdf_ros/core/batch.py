"""The subjects that one case is made of, such as the objects in a frame."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.case import Case


@dataclass(frozen=True, eq=False)
class Batch:
    """`K` subjects, which the `N` agents settle in place of the case that they were found in.

    That case has two labels, and its answer is a reduction of theirs: it is the second label if
    any of them has a label that is `counted`.
    """

    cases: Case
    counted: Flags
    """(K, C)"""
    gap: str
    """Why something that counts may have gone unseen, if so. The case then has no answer."""
    stakes: Floats
    """(K,) What settling each subject is worth. At 0 the agents leave it alone."""
    may_refine: Flags
    """(K, N) Whose refinement could say anything of each subject."""
    may_concede: Flags
    """(K, N)"""
    extra_bids: Floats
    """(N,) What a refinement promises beyond these subjects, since it may find others."""
    urgency: Floats
    """(N,) A factor on each agent's whole bid."""
    origin: Any
    """What they were made from. The core only hands it back."""

    def reduce(self, votes: Floats) -> Floats:
        """From their (K, C) votes to the (1, 2) vote on the case."""
        neither = (1 - (votes * self.counted).sum(1)).prod()
        return np.array([[neither, 1 - neither]])


Associate = Callable[[Case, Batch | None], Batch]
"""Finds the subjects in a case. After a refinement it is also given those that it found before,
which must keep their places."""
