"""What an agent sees. No feature says which label or source is which, so one policy serves all."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.case import Case
from mpdf_ros.core.model import Model
from mpdf_ros.core.track_record import RATES, TrackRecord

FEATURE_VERSION = 1
"""A policy file names the version that it was trained on. Any change below needs a new one."""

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
FEATURES = (*_GROUP, *_OWN, *RATES)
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


def build_views(
    cases: Case,
    voting: Flags,
    votes: Floats,
    without: Floats,
    may_refine: Flags,
    model: Model,
    track: TrackRecord,
) -> Floats:
    """(K, N, F), from the (K, C) votes on a batch and the (K, N, C) votes without each agent."""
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
    columns = (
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
    )
    views = np.empty((len(FEATURES), size, count))
    for place, column in enumerate(columns):
        views[place] = column
    views[-len(RATES) :] = rates.T[:, None]
    return views.transpose(1, 2, 0)


def _promise(confusion: Floats, top: Floats) -> Floats:
    """The value of information: Σ_said (max_y P(y) P(said | y) − P(lead) P(said | lead))."""
    joint = confusion * top[:, None, :, None]
    gain: Floats = (joint.max(-2) - joint[..., 0, :]).sum(-1)
    return gain
