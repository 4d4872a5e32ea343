"""Simulated opinions, and `Model` driven by them as the arbiter would."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.loader import validate
from mpdf_ros.core.case import Case, Grade
from mpdf_ros.core.model import Model
from mpdf_ros.core.record import Record


def config_of(sources=3, labels=4, settings=None):
    """Sources `s0`, `s1`… and labels `l0`, `l1`…, or the names given. Settings have dotted keys."""
    sources = [f"s{i}" for i in range(sources)] if isinstance(sources, int) else sources
    labels = [f"l{i}" for i in range(labels)] if isinstance(labels, int) else labels
    parameters = {"labels": labels} | {f"sources.{name}.topic": f"/{name}" for name in sources}
    return validate(Config, parameters | (settings or {}), "the test")


def world(seed, instants, sources=3, labels=4, skill=2.0, stay=1):
    """The (T,) truth, which is drawn anew every `stay` instants, and (T, N, C) opinions of it."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(rng.integers(labels, size=instants // stay), stay)
    return truth, opinions_of(rng, truth, sources, labels, skill)


def opinions_of(rng, truth, sources, labels, skill=2.0):
    signal = np.reshape(skill, (-1, 1)) * (truth[:, None, None] == np.arange(labels))
    odds = np.exp(2 * (signal + rng.standard_normal((len(truth), sources, labels))))
    return odds / odds.sum(-1, keepdims=True)


def case_of(first, stamp=0, refined=None):
    """A row of zeros is unheard."""
    first = np.array(first, float)
    opinions = np.concatenate([first, np.zeros_like(first) if refined is None else refined])
    return Case(0, opinions, opinions.any(1), tuple(np.broadcast_to(stamp, len(first)).tolist()))


class Driven:
    def __init__(self, sources=3, labels=4, settings=None):
        self.config = config_of(sources, labels, settings)
        self.model = Model(self.config)
        self.instant, self.last_vote = 0, None

    def vote(self, first, refined=None):
        case = replace(case_of(first, refined=refined), last_vote=self.last_vote)
        return self.model.vote(case, case.heard[None])[0]

    def play(self, opinions, truth=None, reportable=None, stamps=None):
        """The (T, C) votes. Each is graded at once, if there is a `truth` and it is reportable."""
        labels = np.arange(len(self.config.labels))
        reportable = np.isin(labels, labels if reportable is None else reportable)
        votes = []
        for t, first in enumerate(opinions):
            self.instant += 1
            case = case_of(first, self.instant if stamps is None else stamps[t])
            record, serial = self.decide(case)
            votes.append(record.vote)
            if truth is not None and reportable[truth[t]]:
                self.model.learn(record, serial, Grade(labels == truth[t], reportable, case.heard))
        return np.array(votes)

    def decide(self, case):
        """Its record, with no more in it than the model reads, and its serial number."""
        case = replace(case, last_vote=self.last_vote)
        (vote,) = self.model.vote(case, case.heard[None])
        self.last_vote = vote if self.model.remembers else None
        record = Record(case, (), case.heard, SimpleNamespace(subject=""), vote, None, None)
        return record, self.model.observe([record])

    @property
    def states(self):
        return [health.state for health in self.model.health()]


def accuracy(votes, truth):
    return (votes.argmax(1) == truth).mean()
