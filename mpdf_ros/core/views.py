"""What an agent sees. No feature says which label or source is which, so one policy serves all."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.budget import Budget
from mpdf_ros.core.case import Case
from mpdf_ros.core.model import Model
from mpdf_ros.core.refinements import Refinements
from mpdf_ros.core.track_record import RATES, TrackRecord
from mpdf_ros.core.yields import HOPE, stake

FEATURE_VERSION = 2
"""A policy file names the version that it was trained on. A new version only adds features."""

_GROUP = (
    "lead",  # the vote's three highest probabilities
    "second",
    "third",
    "log_doubt",
    "chance",  # 1 / labels
    "share",  # 1 / agents in the vote
    "share_refined",
    "verified",
)
_OWN = (
    "voting",
    "may_refine",
    "has_refined",
    "suspicion",
    "confidence",  # of its newest opinion, as are the next four
    "worth",
    "for_lead",
    "for_second",
    "agrees",
    "backing",  # the vote's probability for its label
    "lead_without",  # the vote without this agent: for the leading label, and for its own
    "backing_without",
    "decisive",
    "promise",  # the accuracy that its refinement should add, by its record for the leading labels
    "promise_if_stubborn",  # the same, given how often it repeats a wrong first opinion
    "confirms_lead",  # its refinement's record for the two leading labels
    "finds_second",
    "drops_lead",
    "misses_second",
    "experience",
    "experience_lead",
    "experience_second",
)
_PLANNING = (
    "stay",  # how far the world persists
    "budget",  # its share of all that could be refined
    "remembered",  # the last vote's probability for the leading label
    "sensed",  # how far the first opinions favour it over the second
    "any_recent",  # near 1 just after any source was asked
    "recent",  # the same for this one
    "rested",  # it grows slowly with the cases since
    "last_for_lead",  # its last refinement's probability for the two leading labels
    "last_for_second",
    "price",
    "reach",  # how much of its answer would count, for its delay
    "yield",
    "gain",  # the accuracy that its refinement should add, by its yield
)
FEATURES = (*_GROUP, *_OWN, *RATES, *_PLANNING)
FEATURE_COUNTS = {1: len(FEATURES) - len(_PLANNING), 2: len(FEATURES)}
"""Each version has the first so many."""
COLUMN = {name: place for place, name in enumerate(FEATURES)}
LEADING = 4


class Policy(Protocol):
    """Chooses for all agents at once. It keeps no state."""

    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str: ...

    @property
    def stepwise(self) -> bool:
        """Whether refinements are granted a few at a time, to see if more are needed."""

    @property
    def eager(self) -> bool:
        """Whether it also acts on cases that are already settled."""

    def scores(self, views: Floats) -> Floats:
        """(..., N, F) to (..., N, 3): what each expects of each `Action`, up to a constant."""


def widened(views: Floats) -> Floats:
    """(N, F) from those of an earlier version, whose arbiter used only timely answers."""
    if views.shape[1] == len(FEATURES):
        return views
    views = np.pad(views, ((0, 0), (0, len(FEATURES) - views.shape[1])))
    views[:, COLUMN["reach"]], views[:, COLUMN["price"]] = views[:, COLUMN["may_refine"]], 0.5
    views[:, COLUMN["gain"]], views[:, COLUMN["yield"]] = views[:, COLUMN["promise"]], HOPE
    return views


def present_features(
    cases: Case,
    voting: Flags,
    votes: Floats,
    without: Floats,
    may_refine: Flags,
    model: Model,
    track: TrackRecord,
) -> tuple[Any, ...]:
    """Each fits (K, N). From the (K, C) votes on a batch, and the (K, N, C) without each agent."""
    size, count = may_refine.shape
    rows, agents = np.arange(size)[:, None], np.arange(count)
    leading = (-votes).argsort(1, kind="stable")[:, :LEADING]
    first, second, top = leading[:, :1], leading[:, 1:2], votes[rows, leading]
    present, refined = voting[:, :count] | voting[:, count:], voting[:, count:]
    if (silent := may_refine > present).any():
        # An agent with no opinion may still refine. It bids as if split between the two leaders.
        split = np.zeros_like(votes)
        split[rows, leading[:, :2]] = 0.5
        padded = cases.opinions.copy()
        padded[:, :count] += silent[..., None] * split[:, None]
        cases, present = replace(cases, opinions=padded), present | silent
    newest = agents + count * refined
    opinions = cases.opinions[rows, newest]
    said = opinions.argmax(2)
    rates = track.rates

    confusion = track.confusion(leading, rates[:, 0])
    # A refinement that repeats its first opinion says nothing new.
    fresh = np.minimum(rates[:, 1] / rates[:, 0], 1)[:, None, None]
    repeated = (said[..., None] == leading[:, None])[:, :, None]
    stubborn = fresh * confusion + (1 - fresh) * repeated
    experience = np.log1p(track.graded_for(leading[:, :2])) / 4

    voters = np.maximum(present.sum(1, keepdims=True), 1)
    return (
        top[:, :1],
        top[:, 1:2],
        top[:, 2:3] if top.shape[1] > 2 else 0.0,
        np.log(np.maximum(1 - top[:, :1], 1e-4)) / 4,
        1 / votes.shape[1],
        1 / voters,
        refined.sum(1, keepdims=True) / voters,
        model.verified,
        present,
        may_refine,
        refined,
        model.suspicion,
        opinions[rows, agents, said],
        model.worth(cases)[rows, newest],
        opinions[rows, agents, first],
        opinions[rows, agents, second],
        said == first,
        votes[rows, said],
        without[rows, agents, first],
        without[rows, agents, said],
        without.argmax(2) != first,
        *_promise(np.array([confusion, stubborn]), top),
        confusion[..., 0, 0],
        confusion[..., 1, 1],
        confusion[..., 0, 1],
        confusion[..., 1, 0],
        np.log1p(track.graded) / 4,
        experience[..., 0],
        experience[..., 1],
        *rates.T,
    )


def planning_features(
    cases: Case,
    voting: Flags,
    votes: Floats,
    reach: Floats,
    keys: list[str],
    model: Model,
    track: TrackRecord,
    refinements: Refinements,
    budget: Budget,
) -> tuple[Any, ...]:
    size, count = reach.shape
    rows, leading = np.arange(size)[:, None], (-votes).argsort(1, kind="stable")[:, :2]
    said = cases.opinions[:, :count].sum(1)[rows, leading] / np.maximum(
        cases.heard[:, :count].sum(1, keepdims=True), 1
    )
    ages = np.array([refinements.serial - refiner.asked_at for refiner in refinements.of])
    looks = np.zeros((2, size, count))
    for row, key in enumerate(keys):
        for source in refinements.offering:
            if (look := refinements.of[source].newest.get(key)) is not None:
                looks[:, row, source] = look[leading[row]]
    yields, costs = track.yields.expected(votes, voting[:, count:]), np.array(budget.costs)
    return (
        model.setting.stay * model.remembers,
        min(budget.share, 1) ** 0.5,
        0.0 if cases.last_vote is None else cases.last_vote[rows, leading[:, :1]],
        (1 + said[:, :1] - said[:, 1:]) / 2,
        np.exp(-ages.min() / 4),
        np.exp(-ages / 4),
        ages / (ages + 30),
        *looks,
        costs / (costs + 1),
        reach,
        yields,
        yields * stake(votes)[:, None],
    )


def _promise(confusion: Floats, top: Floats) -> Floats:
    """The value of information: Σ_said (max_y P(y) P(said | y) − P(lead) P(said | lead))."""
    joint = confusion * top[:, None, :, None]
    gain: Floats = (joint.max(-2) - joint[..., 0, :]).sum(-1)
    return gain
