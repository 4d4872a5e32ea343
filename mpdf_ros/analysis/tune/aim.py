"""An aim in the user's words, such as "error under 2%, least compute", as a loss."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mpdf_ros.analysis.estimates import wilson
from mpdf_ros.analysis.metrics import METRICS, decides, metrics_of
from mpdf_ros.config import Config
from mpdf_ros.config.section import suggest
from mpdf_ros.errors import InputError

Counts = Mapping[str, tuple[float, int]]
"""For each metric, its sum, and over how many occasions."""

CAUTION_Z = 1.645
"""A limit must be met with this many standard errors to spare, or the luckiest trial would win."""
USUAL_COVERAGE = 0.8
"""Never deciding makes no errors and needs no compute. So this much is kept, if limits allow."""
OVER_A_LIMIT, SHORT_OF_COVERAGE = 100, 10
SPENDING = ("cost", "compute")
OF_PUBLISHING = ("precision", "recall")
"""They depend on `objects.min_confidence`."""
EXAMPLE = 'write it like "error under 2%, least compute"'

_LIMIT = re.compile(
    r"(?P<metric>[a-z]+) ?(?:(?P<under>under|below|at most|<=?)|over|above|at least|>=?) ?"
    r"(?P<number>\d*[.,]?\d+) ?(?P<percent>%?)"
)
_GOAL = re.compile(r"(?:(?P<least>least|lowest|fewest)|most|highest) (?P<metric>[a-z]+)")


@dataclass(frozen=True)
class Aim:
    limits: Mapping[str, float]
    goal: str = "accuracy"
    quality: str = "accuracy"
    """What breaks ties."""

    def __str__(self) -> str:
        limits = [f"{name} {self.limit_text(name)}" for name in self.limits]
        most = "most" if METRICS[self.goal].more_is_better else "least"
        return ", ".join([*limits, f"{most} {self.goal}"])

    @property
    def guards_coverage(self) -> bool:
        return self.quality == "accuracy" and not {"coverage", "accuracy"} & self.names

    @property
    def names(self) -> set[str]:
        return {*self.limits, self.goal}

    def limit_text(self, name: str) -> str:
        metric, limit = METRICS[name], self.limits[name]
        number = f"{100 * limit:g}%" if metric.is_share else f"{limit:g}"
        return f"{'over' if metric.more_is_better else 'under'} {number}"

    def excess(self, name: str, value: float) -> float:
        """How far a value is on the wrong side of its limit."""
        return max(_badness(name, value) - _badness(name, self.limits[name]), 0.0)

    def loss(self, counts: Counts) -> float:
        """The limits come first, then coverage, then the goal. Quality and compute break ties."""
        if excess := sum(self.excess(name, _cautious(counts, name)) for name in self.limits):
            return OVER_A_LIMIT + excess
        values = {name: share_of(counts, name) for name in counts}
        if self.guards_coverage and values["coverage"] < USUAL_COVERAGE:
            return SHORT_OF_COVERAGE + 1 - values["coverage"]
        ties = (1 - values[self.quality]) / 100 + _spending(values) / 1000
        if self.names & set(OF_PUBLISHING):
            ties += sum(1 - values[name] for name in OF_PUBLISHING) / 10_000
        return _badness(self.goal, values[self.goal]) + ties


def share_of(counts: Counts, name: str) -> float:
    hits, total = counts[name]
    return hits / max(total, 1)


def parse_aim(text: str, config: Config | None = None) -> Aim:
    """With no config, it is taken to be about labels."""
    limits: dict[str, float] = {}
    goals = []
    text = " ".join(text.lower().split())
    text = text.replace("average precision", "ap").replace("calibration error", "ece")
    for clause in re.split(r",(?!\d)|;|\b(?:and|with|then)\b", text):
        if limit := _LIMIT.fullmatch(clause.strip()):
            name = _metric(limit["metric"], more=not limit["under"])
            number = float(limit["number"].replace(",", "."))
            limits[name] = number / 100 if METRICS[name].is_share else number
            if not METRICS[name].is_share:
                if limit["percent"]:
                    raise InputError(
                        f"--aim: give the limit on {name} with no %, as refine.cost is"
                    )
            elif not limit["percent"] or not 0 < limits[name] < 1:
                raise InputError(f"--aim: give the limit on {name} with a %, between 0% and 100%")
        elif goal := _GOAL.fullmatch(clause.strip()):
            goals.append(_metric(goal["metric"], more=not goal["least"]))
        elif clause.strip():
            raise InputError(f"--aim: cannot read '{clause.strip()}'; {EXAMPLE}")
    if len(goals) > 1 or not (limits or goals):
        raise InputError(f"--aim takes limits, and one figure to make least or most; {EXAMPLE}")
    if config is None:
        return Aim(limits, *goals)
    known = metrics_of(config)
    for name in sorted({*limits, *goals} - known.keys()):
        raise InputError(f"--aim: this config has no figure '{name}'; it has {', '.join(known)}")
    quality = "accuracy" if decides(config) else "ap"
    # Publishing nothing is precise, and publishing everything finds the most.
    unlimited = [name for name in OF_PUBLISHING if name not in limits]
    return Aim(limits, (*goals, *unlimited * (len(unlimited) == 1), quality)[0], quality)


def _metric(word: str, more: bool) -> str:
    name = word if word in METRICS else word.removesuffix("s")
    if name not in METRICS:
        raise InputError(f"--aim: there is no figure '{word}'; {suggest(word, [*METRICS])}")
    if METRICS[name].more_is_better != more:
        raise InputError(f"--aim asks for {'more' if more else 'less'} {name}, which is worse")
    return name


def _badness(name: str, value: float) -> float:
    """From 0 to 1."""
    if not METRICS[name].is_share:
        return value / (1 + value)
    return 1 - value if METRICS[name].more_is_better else value


def _spending(values: Mapping[str, float]) -> float:
    return _badness("cost", values.get("cost", 0)) or values["compute"]


def _cautious(counts: Counts, name: str) -> float:
    if name in SPENDING:  # the budget holds it, whatever the luck
        return share_of(counts, name)
    low, high = wilson(*counts[name], CAUTION_Z)
    return low if METRICS[name].more_is_better else high
