"""Play a recording or a simulated robot through the real arbiter, from arrays."""

import csv
from dataclasses import dataclass
from functools import cache

import numpy as np

from mpdf_ros.config import load_config, with_changes
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Opinion, Refinement
from mpdf_ros.core.record import Record
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.events import bag_events
from mpdf_ros.training.simulator import PERIOD_NS, Run
from support.paths import recording


@cache
def recorded_run(name):
    """A real recording as a `Run`, with an outcome for every instant."""
    folder = recording(name)
    config = load_config(folder / "config.yaml")
    rows = list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
    instants = {int(row["stamp_ns"]): place for place, row in enumerate(rows)}
    sources = {source: place for place, source in enumerate(config.sources)}
    looks = np.zeros((2, len(rows), len(sources), len(config.labels)))
    for _, event in bag_events(folder / "bag", config):
        if isinstance(event, Opinion | Refinement) and event.probabilities is not None:
            place = int(isinstance(event, Refinement)), instants[event.stamp_ns]
            looks[(*place, sources[event.source])] = event.probabilities
    truth = np.array([config.labels.index(row["label"]) for row in rows])
    return Run(truth, looks[0], looks[1:], np.ones(len(rows), bool), tuple(config.prices))


@dataclass(frozen=True)
class Played:
    records: list[Record]
    right: np.ndarray
    """(T,) An instant with no decision is wrong."""
    refined: float
    """In percent of the opinions."""

    def accuracy(self, start=0):
        return 100 * self.right[start:].mean()


def play(run, settings=None, policy=None):
    """`settings` has dotted keys. `policy` is an object to use in place of the config's."""
    config = with_changes(run.config(), settings or {})
    arbiter = Arbiter(config, policy or load_policy(config.policy))
    records = [r for r in drive(arbiter, run.events(config)) if isinstance(r, Record)]
    records = [record for record in records if record.case.heard.any()]
    right = np.zeros(len(run.truth), bool)
    for record in records:
        instant = record.case.stamp_ns // PERIOD_NS
        right[instant] = record.decision.label == config.labels[run.truth[instant]]
    refined = sum(len(record.decision.refined) for record in records)
    return Played(records, right, 100 * refined / run.first.any(2).sum())


def decisions(run, settings=None):
    """Made one at a time, from events that are ready."""
    config = with_changes(run.config(), settings or {})
    happenings = drive(Arbiter(config, load_policy()), list(run.events(config)))
    return (happening for happening in happenings if isinstance(happening, Decision))
