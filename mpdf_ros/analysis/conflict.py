"""Where the sources disagree, and who is the odd one out. None of it needs an outcome."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.config.objects import MEMORY
from mpdf_ros.core.arrays import Flags, Integers

MOST_STRETCHES = 5
WINDOWS, LEAST_WINDOW = 30, 20
"""A worst stretch is this part of the run, and has at least so many instants."""


class Dissent:
    """Row by row. Arrays are (T, N), unless they say otherwise."""

    def __init__(self, history: History) -> None:
        names = list(history.config.sources)
        first, refined = np.split(history.rows["said"], 2, axis=1)
        self.said: Integers = np.where(first == NONE, refined, first)
        """An expert on call has only its refined answer. The last frame is no sensor."""
        self.said[:, [name == MEMORY for name in names]] = NONE
        self.spoke: Flags = self.said != NONE
        speakers = self.spoke.sum(1, keepdims=True)
        backers = np.stack([(self.said == column[:, None]).sum(1) for column in self.said.T], 1)
        backers *= self.spoke
        self.compared: Flags = speakers[:, 0] > 1
        """(T,) Whether at least two sources spoke."""
        self.conflict: Flags = backers.max(1) < speakers[:, 0]
        """(T,) Whether they named more than one label."""
        self.others: Integers = np.stack(
            [self._majority(source, backers, speakers[:, 0] - 1) for source in range(len(names))], 1
        )
        """The label that more than half of the other speakers named."""
        self.outvoted: Flags = self.spoke & (self.others != NONE) & (self.said != self.others)
        """Of two speakers that differ, both are."""
        self.odd: Flags = self.outvoted & (speakers > 2)

    def _majority(self, source: int, backers: Integers, others: Integers) -> Integers:
        backers = backers - (self.said == self.said[:, [source]])
        backers[:, source] = 0
        label = np.take_along_axis(self.said, backers.argmax(1)[:, None], 1)[:, 0]
        return np.where(self.spoke[:, source] & (2 * backers.max(1) > others), label, NONE)


@dataclass(frozen=True)
class Parting:
    sources: tuple[str, str]
    share: float
    """Of the decisions in which both spoke."""
    commonest: tuple[str, str] | None
    """What each says, in their commonest disagreement."""


@dataclass(frozen=True)
class Stretch:
    start_ns: int
    """Since the first decision, as is `end_ns`."""
    end_ns: int
    share: float
    odd_one_out: str | None


@dataclass(frozen=True)
class Conflict:
    share: float
    """Of the decisions in which at least two sources spoke."""
    odd_one_out: dict[str, float]
    """Of the decisions in which the source and two others spoke."""
    partings: tuple[Parting, ...]
    """The most frequent first."""
    worst: tuple[Stretch, ...]


def measure_conflict(history: History, dissent: Dissent) -> Conflict | None:
    """None if no two sources ever spoke of the same case."""
    if not dissent.compared.any():
        return None
    chances = (dissent.spoke & (dissent.spoke.sum(1, keepdims=True) > 2)).sum(0).tolist()
    counts = zip(history.config.sources, dissent.odd.sum(0).tolist(), chances, strict=True)
    return Conflict(
        float(dissent.conflict[dissent.compared].mean()),
        {name: odd / total for name, odd, total in counts if total},
        _partings(history, dissent),
        _worst(history, dissent),
    )


def _partings(history: History, dissent: Dissent) -> tuple[Parting, ...]:
    names, labels, partings = list(history.config.sources), history.config.labels, []
    for a, b in combinations(range(len(names)), 2):
        both = dissent.spoke[:, a] & dissent.spoke[:, b]
        first, second = (dissent.said[both, source].astype(np.int64) for source in (a, b))
        differ, commonest = first != second, None
        if differ.any():
            pair = int(np.bincount((first * len(labels) + second)[differ]).argmax())
            commonest = labels[pair // len(labels)], labels[pair % len(labels)]
        if both.any():
            partings.append(Parting((names[a], names[b]), float(differ.mean()), commonest))
    return tuple(sorted(partings, key=lambda parting: -parting.share))


def _worst(history: History, dissent: Dissent) -> tuple[Stretch, ...]:
    """The windows with the most conflict that lie a window apart."""
    instants = 1 + int(np.count_nonzero(np.diff(history.elapsed_ns)))
    width = max(len(history) // WINDOWS, len(history) * min(LEAST_WINDOW, instants) // instants)
    sums = np.concatenate(([0], np.cumsum(dissent.conflict)))
    counts, names = sums[width:] - sums[:-width], list(history.config.sources)
    found: list[Stretch] = []
    while len(found) < MOST_STRETCHES and counts[first := int(counts.argmax())] > 0:
        rows = slice(first, first + width)
        odd, times = dissent.odd[rows].sum(0), history.elapsed_ns[rows]
        share = float(counts[first] / dissent.compared[rows].sum())
        name = names[odd.argmax()] if odd.any() else None
        found.append(Stretch(int(times[0]), int(times[-1]), share, name))
        counts[max(first - 2 * width + 1, 0) : first + 2 * width] = 0
    return tuple(sorted(found, key=lambda stretch: -stretch.share))
