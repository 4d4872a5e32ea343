"""Which moments to ask about: those where an answer clears up the most doubt."""

import heapq
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from scipy.signal import lfilter

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.model.constants import SAME_WARNING
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.teaching.hindsight import Hindsight, in_hindsight
from mpdf_ros.teaching.moment import AROUND_NS, Moment
from mpdf_ros.teaching.takes import UNANSWERED, Take

REACH = 0.6
"""How far an answer clears up doubt within its stretch, in lifetimes of a label."""
LEAST_DOUBT = 0.02
"""Even where all agree they may all be wrong."""
WARNINGS_SHARE = 0.3
"""Of the moments, at most, that go to warnings which hindsight takes for false."""
REPEATS = 0.3
"""What each earlier answer takes from the worth of one where the sources said the same."""
BALANCE = 0.5
"""A label's doubt counts for more the rarer it is, by this power."""

Item = TypeVar("Item")


def choose(takes: Iterable[Take], config: Config, count: int) -> list[Moment]:
    """In order of time. Instants that have an answer are not asked about again."""
    best: list[tuple[float, Moment]] = []
    warnings: list[Moment] = []
    for take in takes:
        seen = in_hindsight(take, Pool(config))
        found = [(gain, _moment(take, place)) for gain, place in _best_of(take, seen, count)]
        best = heapq.nlargest(count, best + found, key=lambda entry: entry[0])
        places = _spread(_doubtful_warnings(take, seen, config), int(WARNINGS_SHARE * count))
        warnings += [_moment(take, place) for place in places]
        warnings = _spread(warnings, int(WARNINGS_SHARE * count))
    chosen = {(m.stamp_ns, m.subject): m for m in (*warnings, *(m for _, m in best))}
    return [chosen[key] for key in sorted(list(chosen)[:count])]


def _spread(items: list[Item], most: int) -> list[Item]:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def _best_of(take: Take, seen: Hindsight, count: int) -> list[tuple[float, int]]:
    """Greedily: each answer takes away the doubt within its reach."""
    instants, likeliest = np.arange(len(take.stamps)), seen.labels.argmax(1)
    doubt = (1 + LEAST_DOUBT - seen.pooled[instants, likeliest]) * (1 - seen.reach)
    doubt *= (np.bincount(likeliest)[likeliest] / len(instants) + 0.02) ** -BALANCE
    fade = np.exp(-1 / (REACH * (seen.lifetime - 1) + 1e-3))
    starts = [*np.flatnonzero(np.diff(seen.stretches, prepend=-1)).tolist(), len(instants)]
    spans = dict(
        zip(seen.stretches[starts[:-1]].tolist(), map(slice, starts, starts[1:]), strict=True)
    )
    gains = np.concatenate([_within_reach(doubt[span], fade) for span in spans.values()])
    unasked, found = take.answers == UNANSWERED, []
    said = take.opinions[:, : take.fresh.shape[1]].argmax(2)
    kinds = np.unique(np.c_[said, likeliest], axis=0, return_inverse=True)[1].ravel()
    asked = np.bincount(kinds, ~unasked)
    for _ in range(min(count, unasked.sum())):
        worth = np.where(unasked, gains / (1 + REPEATS * asked[kinds]), -1)
        found.append((worth.max(), place := int(worth.argmax())))
        span, unasked[place] = spans[seen.stretches.item(place)], False
        doubt[span] *= 1 - fade ** abs(instants[span] - place)
        gains[span] = _within_reach(doubt[span], fade)
        asked[kinds[place]] += 1
    return found


def _doubtful_warnings(take: Take, seen: Hindsight, config: Config) -> list[int]:
    """Only an answer can show a warning to be false, and a brief one has little doubt in reach."""
    if config.safe_label is None:
        return []
    ranks = np.array(Ranking(config).ranks)
    doubtful = ranks[Costs(config).choose_each(seen.pooled)] > ranks[seen.labels.argmax(1)]
    starts = np.flatnonzero(np.diff(doubtful.astype(int), prepend=0) > 0)
    starts = starts[(np.diff(starts, prepend=-SAME_WARNING) >= SAME_WARNING)]
    return list(starts[take.answers[starts] == UNANSWERED].tolist())


def _within_reach(doubt: Floats, fade: float) -> Floats:
    before, after = lfilter([1], [1, -fade], [doubt, doubt[::-1]])
    return np.asarray(before + after[::-1] - doubt)


def _moment(take: Take, place: int) -> Moment:
    near = abs(take.stamps - take.stamps[place]) <= AROUND_NS
    return Moment(take.stamps.item(place), take.stamps[near], take.opinions[near], take.subject)
