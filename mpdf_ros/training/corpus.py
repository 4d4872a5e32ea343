"""States from the real core, each with what every action of every agent would have earned."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.config import Config
from mpdf_ros.core.agents import Agents
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.case import Case
from mpdf_ros.core.driving import drive
from mpdf_ros.core.events import Event
from mpdf_ros.core.record import Action
from mpdf_ros.core.views import COLUMN, FEATURES
from mpdf_ros.policy.rules import RULES
from mpdf_ros.storage.atomic import replacing
from mpdf_ros.training.simulator import PERIOD_NS, Run, random_run

DRAWS = 3
"""Refinements drawn for each simulated state. More of them make the rewards less noisy."""

Looks = Callable[[Case], Floats]
"""(D, N, C) What refining each source of a case might give. All zero where that is unknown."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """`S` states of `N` agents. The rewards are the two parts of credit."""

    views: NDArray[np.float32]
    """(S, N, F)"""
    team: NDArray[np.int8]
    """(S, N, D, 3) For each draw and `Action`, as is `own`."""
    own: NDArray[np.int8]


class Explorer:
    """The behaviour policy: `cascade` with noisy bids, so that every agent gets its turns."""

    name = digest = "explorer"
    stepwise, eager = True, False

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._noise = rng.choice([0.1, 0.3, 0.8])

    def scores(self, views: Floats) -> Floats:
        scores = RULES["cascade"].scores(views)
        noise = self._rng.standard_normal(views.shape[:-1])
        scores[..., Action.REFINE] += 2 * views[..., COLUMN["promise"]]
        scores[..., Action.REFINE] *= np.exp(self._noise * noise)
        return scores


@dataclass(frozen=True, eq=False)
class _State:
    stamp_ns: int
    views: Floats
    group: Integers
    """(N, D, 3) The group's label after each action, and in `agent`, the agent's own."""
    agent: Integers
    without: Integers
    """(N,) The group's label without each agent."""


class _Witness(Agents):
    """Agents that note, whenever they look at a case, where each action would lead."""

    def __init__(self, config: Config, policy: Explorer, looks: Looks) -> None:
        super().__init__(config, policy)
        self.states: list[_State] = []
        self._looks = looks

    def views(
        self, cases: Case, voting: Flags, votes: Floats, without: Floats, may_refine: Flags
    ) -> Floats:
        views = super().views(cases, voting, votes, without, may_refine)
        for k in range(len(views)):
            self._note(cases[k], voting[k], np.vstack((votes[k], without[k])), views[k])
        return views

    def _note(self, case: Case, voting: Flags, votes: Floats, views: Floats) -> None:
        count, looks = len(self.names), self._looks(case)
        able = np.flatnonzero(views[:, COLUMN["may_refine"]])
        if not looks[0, able].any(1).all():
            return
        chosen = self.costs.stakes(votes).argmax(1)
        group = np.full((count, len(looks), len(Action)), chosen[0])
        agent = group.copy()
        said = case.opinions[np.arange(count) + count * voting[count:]].argmax(1)
        agent[..., Action.PERSIST] = agent[..., Action.REFINE] = said[:, None]
        # An action that the rules forbid comes to the same as persisting.
        leaves = self.may_concede(case[None], voting[None])[0] & (voting[:count].sum() > 1)
        group[..., Action.CONCEDE] = np.where(leaves, chosen[1:], chosen[0])[:, None]
        agent[..., Action.CONCEDE] = np.where(leaves, chosen[1:], said)[:, None]
        masks = voting | np.eye(2 * count, dtype=bool)[count + able]
        for draw, look in enumerate(looks if len(able) else ()):
            opinions = case.opinions.copy()
            opinions[count + able] = look[able]
            after = self.model.vote(
                replace(case, opinions=opinions, heard=opinions.sum(1) > 0), masks
            )
            group[able, draw, Action.REFINE] = self.costs.stakes(after).argmax(1)
            agent[able, draw, Action.REFINE] = look[able].argmax(1)
        self.states.append(_State(case.stamp_ns, views, group, agent, chosen[1:]))


def collect(
    config: Config,
    events: Iterable[tuple[int, Event]],
    looks: Looks,
    truth: Mapping[int, int],
    rng: np.random.Generator,
) -> Corpus:
    """Run the core over `events`, and keep the states whose stamp is in `truth`."""
    explorer = Explorer(rng)
    witness = _Witness(config, explorer, looks)
    for _ in drive(Arbiter(config, explorer, witness), events):
        pass
    states = [state for state in witness.states if state.stamp_ns in truth]
    if not states:
        rewards = np.zeros((0, len(config.sources), 1, len(Action)), np.int8)
        return Corpus(
            np.zeros((0, len(config.sources), len(FEATURES)), np.float32), rewards, rewards
        )
    right = np.array([truth[state.stamp_ns] for state in states])[:, None, None, None]
    group = (np.array([state.group for state in states]) == right).astype(np.int8)
    agent = (np.array([state.agent for state in states]) == right).astype(np.int8)
    without = np.array([state.without for state in states])[..., None, None] == right
    return Corpus(
        views=np.array([state.views for state in states], np.float32),
        team=group - without,
        own=agent - agent[..., Action.PERSIST, None],
    )


def simulated_corpus(seed: int, robot: int, instants: int) -> Corpus:
    """The states of one random robot, which lives for about this many instants."""
    rng = np.random.default_rng([seed, robot])
    run = random_run(rng, int(instants * rng.uniform(0.5, 1.5)), DRAWS)
    budget = float(rng.choice([0, 0.05, 0.1, 0.1, 0.25, 0.25, 0.25, 0.5, 0.5, 1]))
    config = run.config(deliberation={"refine_budget": budget})
    return collect(config, run.events(config), _looks_of(run), _truth_of(run), rng)


def write_simulated(folder: Path, seed: int, instants: int, robot: int) -> None:
    corpus = simulated_corpus(seed, robot, instants)
    with replacing(folder / f"{robot}.npz") as file:
        np.savez(file, **vars(corpus))


def _looks_of(run: Run) -> Looks:
    return lambda case: run.refined[:, case.stamp_ns // PERIOD_NS]


def _truth_of(run: Run) -> dict[int, int]:
    return {t * PERIOD_NS: label for t, label in enumerate(run.truth.tolist())}
