"""What a refinement is worth beyond the doubts of the frame at hand.

A costly detector sees objects of which the cheap ones give no sign. Where it has just done so it
will do so again, and the longer it has not looked, the more may have come unseen.
"""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.core.agents import SURE_IF_AGREED
from mpdf_ros.core.arrays import Floats

LEAST_GAIN = 1 - SURE_IF_AGREED
FADE = 0.5
"""Of a gain, for each frame."""
IMPATIENCE = 4.0
"""A bid grows by this factor for each usual gap, of 1 / budget frames, without a refinement."""
LONGEST_WAIT = 3
"""In usual gaps."""


@dataclass(eq=False)
class Leads:
    gains: Floats
    """(N,) The confidence that each source's last refinements added to objects, at their stakes."""
    skipped: Floats

    def urgency(self, budget: float) -> Floats:
        """(N,) The factor on each source's bid."""
        return np.asarray(IMPATIENCE ** np.minimum(self.skipped * budget, LONGEST_WAIT))

    def skip(self, source: int) -> None:
        """A frame has passed without its refinement."""
        self.skipped[source] += 1
        self.gains[source] *= FADE

    def follow(self, source: int, added: Floats, stakes: Floats) -> None:
        """A frame was refined. `added` is the confidence gained by each object that it saw."""
        self.skipped[source] = 0
        gain = float(stakes @ (added * (added > LEAST_GAIN)))
        self.gains[source] = max(FADE * self.gains[source], gain)
