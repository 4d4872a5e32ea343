"""All that happened to one case. Learning, credit, logs and explanations read only this."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from operator import gt
from typing import NamedTuple

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.calibration import calibrated
from mpdf_ros.core.case import Case
from mpdf_ros.core.effects import Decision


class Action(IntEnum):
    PERSIST = 0
    REFINE = 1
    CONCEDE = 2


class Finding:
    """What an arbiter may reflect beside records and grades, such as a frame of objects."""


@dataclass(frozen=True, eq=False)
class Round:
    voting: Flags
    """(2N,) The channels in the vote as the round began."""
    probabilities: Floats
    """(C,) That vote."""
    views: Floats
    """(N, F) What the agents saw."""
    bids: Floats
    """(N,) How much more each agent expected of refining than of persisting."""
    actions: Integers
    """(N,) The `Action` of each, after the budget and the fixed rules had their say."""


class Step(NamedTuple):
    """A refinement that joined the vote: its source's two opinions, and the vote around it."""

    source: int
    first: Floats
    refined: Floats
    before: Floats
    after: Floats
    earlier: Flags
    """(N,) The sources whose refinements were in the vote before."""
    together: int = 1
    """How many joined at once."""


@dataclass(eq=False)
class Record:
    case: Case
    """With the refinements that were asked for and came in time."""
    rounds: tuple[Round, ...]
    voting: Flags
    """(2N,) The channels in the final vote."""
    decision: Decision
    vote: Floats
    factors: Floats
    """MARGIN's, at the time."""
    without: Floats
    """(N, C) The final vote without each agent, at the time."""

    @property
    def worth(self) -> Floats:
        """(2N,) The calibrated confidence of each channel."""
        return calibrated(self.case.opinions.max(1), self.factors)

    def channel_of(self, source: int) -> int:
        """That of its refined opinion if one came in time, and else of its first."""
        refined = source + len(self.case.stamps)
        return refined if self.case.heard[refined] else source

    @property
    def steps(self) -> tuple[Step, ...]:
        count, opinions, final = len(self.without), self.case.opinions, self.voting.tolist()
        if not any(final[count:]):
            return ()
        stages = [(step.voting.tolist(), step.probabilities) for step in self.rounds]
        stages = [stage for stage in stages if stage[0] != final]
        stages.append((final, self.vote))
        return tuple(
            Step(
                source,
                opinions[source],
                opinions[count + source],
                before,
                after,
                np.array(earlier[count:]),
                sum(map(gt, later, earlier)),
            )
            for (earlier, before), (later, after) in pairwise(stages)
            for source in range(count)
            if later[count + source] > earlier[count + source]
        )
