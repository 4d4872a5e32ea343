"""States from the real core, each with the return of every action of every agent."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.config import Config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Floats, Learned, copy_into
from mpdf_ros.core.driving import drive
from mpdf_ros.core.events import Event, Outcome
from mpdf_ros.core.record import Action, Record
from mpdf_ros.core.views import COLUMN, FEATURES
from mpdf_ros.policy.rules import RULES
from mpdf_ros.storage.atomic import replacing
from mpdf_ros.teaching.digest import digest_of
from mpdf_ros.teaching.teaching import FEWEST_ANSWERS, teach
from mpdf_ros.training.returns import Looks, Witness
from mpdf_ros.training.simulator import PERIOD_NS, Run, random_run

DRAWS = 2
"""Refinements drawn for each simulated state. More of them make the rewards less noisy."""
TAUGHT = 0.5
"""The share of the robots with no outcomes that are taught before they run."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """`S` states of `N` agents. The rewards are the two parts of credit."""

    views: NDArray[np.float32]
    """(S, N, F)"""
    team: NDArray[np.float32]
    """(S, N, D, 3) For each draw and `Action`, as is `own`."""
    own: NDArray[np.float32]


class Explorer:
    """The behaviour policy: `cascade` with noisy bids, so that every agent gets its turns."""

    name = digest = "explorer"
    stepwise, eager = True, False

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noise = rng.choice([0.2, 0.5, 1.0])

    def scores(self, views: Floats) -> Floats:
        scores = RULES["cascade"].scores(views)
        noise = self._rng.standard_normal(views.shape[:-1])
        scores[..., Action.REFINE] += 0.01 * views[..., COLUMN["stay"]]
        scores[..., Action.REFINE] *= np.exp(self._noise * noise)
        return scores


def collect(
    config: Config,
    events: Iterable[tuple[int, Event]],
    looks: Looks,
    truth: Mapping[int, int],
    rng: np.random.Generator,
    learned: dict[str, Learned] | None = None,
) -> Corpus:
    """Run the core over `events`, and keep the states whose stamp is in `truth`."""
    arbiter = Arbiter(config, Explorer(rng))
    if learned:
        copy_into(arbiter.arrays(), learned)
    witness = Witness(arbiter.agents, looks, truth)
    for happened in drive(arbiter, events):
        if isinstance(happened, Record) and happened.case.heard.any():
            witness.note(happened)
    count, nothing = len(config.sources), np.zeros((0, len(config.sources), 1, len(Action)))
    views = np.reshape([state.views for state in witness.states], (-1, count, len(FEATURES)))
    returns = witness.returns() if witness.states else (nothing, nothing)
    return Corpus(*(array.astype(np.float32) for array in (views, *returns)))


def simulated_corpus(seed: int, robot: int, instants: int) -> Corpus:
    """The states of one random robot, which lives for about this many instants."""
    rng = np.random.default_rng([seed, robot])
    instants = int(instants * rng.uniform(0.5, 1.5))
    lesson, run = random_run(rng, instants, DRAWS)
    share = float(rng.choice([0.03, 0.05, 0.1, 0.1, 0.1, 0.25, 0.25, 0.25, 0.5, 1]))
    config = run.config(deliberation={"cost_budget": share * sum(run.prices)})
    is_taught = not run.graded.any() and rng.random() < TAUGHT
    learned = _taught(config, lesson, rng) if is_taught else None
    return collect(config, run.events(config), _looks_of(run), _truth_of(run), rng, learned)


def _taught(config: Config, lesson: Run, rng: np.random.Generator) -> dict[str, Learned] | None:
    """From a collection run, with fifty answers or with all."""
    asked = np.sort(rng.permutation(len(lesson.truth))[: rng.choice([50, len(lesson.truth)])])
    if len(asked) < FEWEST_ANSWERS or len(set(lesson.truth[asked])) < 2:
        return None
    answers = [Outcome(t * PERIOD_NS, (config.labels[lesson.truth[t]],)) for t in asked.tolist()]
    return teach(config, digest_of(config, lesson.events(config), {Path(): answers}))[0].arrays()


def write_simulated(folder: Path, seed: int, instants: int, robot: int) -> None:
    corpus = simulated_corpus(seed, robot, instants)
    with replacing(folder / f"{robot}.npz") as file:
        np.savez(file, **vars(corpus))


def _looks_of(run: Run) -> Looks:
    return lambda case: run.refined[:, case.stamp_ns // PERIOD_NS]


def _truth_of(run: Run) -> dict[int, int]:
    return {t * PERIOD_NS: label for t, label in enumerate(run.truth.tolist())}
