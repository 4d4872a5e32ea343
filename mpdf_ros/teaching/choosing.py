"""Which moments to ask about: those where an answer clears up the most doubt."""

import heapq
from collections.abc import Iterable

import numpy as np
from scipy.signal import lfilter

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.model.pool import Pool
from mpdf_ros.teaching.hindsight import in_hindsight
from mpdf_ros.teaching.moment import AROUND_NS, Moment
from mpdf_ros.teaching.takes import UNANSWERED, Take

REACH = 0.6
"""How far an answer clears up doubt within its stretch, in lifetimes of a label."""
LEAST_DOUBT = 0.02
"""Even where all agree they may all be wrong."""
BALANCE = 0.5
"""A label's doubt counts for more the rarer it is, by this power."""


def choose(takes: Iterable[Take], config: Config, count: int) -> list[Moment]:
    """In order of time. Instants that have an answer are not asked about again."""
    best: list[tuple[float, Moment]] = []
    for take in takes:
        found = [(gain, _moment(take, place)) for gain, place in _best_of(take, config, count)]
        best = heapq.nlargest(count, best + found, key=lambda entry: entry[0])
    return sorted((moment for _, moment in best), key=lambda moment: moment.stamp_ns)


def _best_of(take: Take, config: Config, count: int) -> list[tuple[float, int]]:
    """Greedily: each answer takes away the doubt within its reach."""
    seen = in_hindsight(take, Pool(config))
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
    for _ in range(min(count, unasked.sum())):
        place = int(np.where(unasked, gains, -1).argmax())
        found.append((gains.item(place), place))
        span, unasked[place] = spans[seen.stretches.item(place)], False
        doubt[span] *= 1 - fade ** abs(instants[span] - place)
        gains[span] = _within_reach(doubt[span], fade)
    return found


def _within_reach(doubt: Floats, fade: float) -> Floats:
    before, after = lfilter([1], [1, -fade], [doubt, doubt[::-1]])
    return np.asarray(before + after[::-1] - doubt)


def _moment(take: Take, place: int) -> Moment:
    near = abs(take.stamps - take.stamps[place]) <= AROUND_NS
    return Moment(take.stamps.item(place), take.stamps[near], take.opinions[near])
