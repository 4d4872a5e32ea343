"""What comes out of `Arbiter.handle`, for the driver to carry out in order."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import Lamps, Prediction

Status = Literal["decided", "abstained", "operator"]


@dataclass(frozen=True)
class Decision:
    stamp_ns: int
    """The instant decided: the stamp of its first opinion."""
    decided_ns: int
    valid_until_ns: int
    """On the clock of `decided_ns`. Past it, act as if there were no arbiter."""
    status: Status
    reason: str
    """A word that programs can match, then perhaps a colon and the detail."""
    label: str | None
    """What to act on: the winner, else the fallback, else None."""
    leading: str | None
    """The vote's answer, acted on or not. None when nobody had an opinion."""
    confidence: float
    """The calibrated probability that `leading` is right."""
    verified: bool
    """Whether enough answers or outcomes back `confidence`."""
    probabilities: tuple[float, ...]
    heard: tuple[str, ...]
    refined: tuple[str, ...]
    """The sources that were asked to refine."""
    conceded: tuple[str, ...]
    rounds: int
    subject: str = field(default="", kw_only=True)
    """What it is about, where the sources speak of several things."""


@dataclass(frozen=True, eq=False)
class AskAgent:
    """Have a remote agent run its policy on `views`, and send back row `row` as an `Answer`."""

    source: str
    stamp_ns: int
    round: int
    views: Floats
    row: int


@dataclass(frozen=True)
class AskRefinement:
    """Get a better look at the source's opinion with this stamp, as a `Refinement`."""

    source: str
    stamp_ns: int
    until_ns: int


@dataclass(frozen=True)
class Notice:
    """Something that the user should hear. Each is given once."""

    text: str


class Shown(NamedTuple):
    subject: str
    lamps: Lamps
    confidence: float
    predictions: tuple[Prediction, ...]


@dataclass(frozen=True)
class Lights:
    """Every traffic light as it now stands. It follows the decisions that changed any."""

    stamp_ns: int
    decided_ns: int
    shown: tuple[Shown, ...]


Effect = Decision | AskAgent | AskRefinement | Notice | Lights
