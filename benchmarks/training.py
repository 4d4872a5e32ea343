"""The claims of SoftRankPO's paper, tested: four methods on equal data, five seeds each.

Every method gets the same states with the rewards of all three actions, the same network and the
same number of steps, and its best β of three. PPO and GRPO use the clipped surrogate with a KL
term, in expectation over the actions, so neither suffers from sampling, and PPO's critic is exact.
"""

import copy
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from scipy import stats

from benchmarks.targets import Targets
from mpdf_ros.core.agents import SUSPECT
from mpdf_ros.core.record import Action
from mpdf_ros.core.views import COLUMN
from mpdf_ros.training import optimise
from mpdf_ros.training.advantages import standardise
from mpdf_ros.training.export import as_policy, export
from mpdf_ros.training.network import PolicyNetwork
from mpdf_ros.training.pipeline import prepare
from mpdf_ros.training.recipe import Recipe
from mpdf_ros.training.workshop import Workshop
from support.playing import play, recorded_run

METHODS = ("imitation", "PPO", "GRPO", "SoftRankPO")
BETAS = (0.03, 0.15, 1.0)
SEEDS = range(5)
TRAINING, CHOOSING, TESTING = slice(0, 60), slice(60, 80), slice(80, 160)
EPOCHS = 3
CLIP = 0.2
SPEND = 0.3
"""The share of the states in which one agent may refine."""


@dataclass(frozen=True)
class Trial:
    method: str = "SoftRankPO"
    rewards: str = "clean"
    team: float = 1.0
    own: float = 0.0
    concede: bool = True


class Imitator(torch.nn.Module):
    """The reference alone. It bids its probability of refining, and concedes by its logits."""

    def __init__(self, reference):
        super().__init__()
        self.reference = reference

    def forward(self, views):
        shares = self.reference(views).softmax(-1)
        return shares - shares[..., :1] * torch.tensor([1.0, 0.0, 1.0])


def rewards_of(trial, corpus, seed):
    rewards = trial.team * corpus.team.astype(float) + trial.own * corpus.own
    rng = np.random.default_rng([seed, len(rewards)])
    if trial.rewards == "rescaled":  # by a factor from 0.01 to 100 for each state
        rewards *= 10 ** rng.uniform(-2, 2, (len(rewards), 1, 1, 1))
    if trial.rewards == "heavy-tailed":  # Cauchy noise on one reward in ten
        rewards += (rng.random(rewards.shape) < 0.1) * rng.standard_cauchy(rewards.shape)
    return rewards


def clipped_loss(old, beta, critic):
    def loss(network, views, targets):
        with torch.no_grad():
            before = old.logits(views).log_softmax(-1)
            reference = old.reference(views).log_softmax(-1)
        now = network.logits(views).log_softmax(-1)
        advantages = targets - critic * (before.exp() * targets).sum(-1, keepdim=True)
        ratio = (now - before).clamp(max=10).exp()
        surrogate = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        return (beta * now.exp() * (now - reference) - before.exp() * surrogate).sum(-1)

    return loss


class Trainer:
    def __init__(self, corpora):
        self._corpora = corpora
        self._references = {}

    def train(self, trial, beta, seed):
        network = copy.deepcopy(self._imitate(replace(trial, method="", concede=True), seed))
        if trial.method == "imitation":
            return Imitator(network.reference)
        network.beta = beta
        network.start_from_reference()
        old = copy.deepcopy(network)
        targets, loss = {
            "PPO": (lambda _, r: r.mean(2), clipped_loss(old, beta, critic=True)),
            "GRPO": (
                lambda c, r: (standardise(r) * optimise.stakes(c)).mean(2),
                clipped_loss(old, beta, critic=False),
            ),
            "SoftRankPO": (
                lambda c, r: optimise.mean_advantages(c, r, Recipe.tau),
                optimise.soft_rank_loss,
            ),
        }[trial.method]

        def with_fresh_old(network, views, targets):
            with_fresh_old.steps += 1
            if trial.method != "SoftRankPO" and with_fresh_old.steps % 8 == 0:
                old.load_state_dict(network.state_dict())
            return loss(network, views, targets)

        with_fresh_old.steps = 0
        self._fit(network, network.gain, with_fresh_old, targets, trial, seed)
        return network

    def _imitate(self, trial, seed):
        if (trial, seed) not in self._references:
            prepare(seed)
            network = self._references[trial, seed] = PolicyNetwork(Recipe.beta)
            loss, targets = optimise.imitation_loss, optimise.best_in_hindsight
            self._fit(network, network.reference, loss, targets, trial, seed)
        return self._references[trial, seed]

    def _fit(self, network, part, loss, targets, trial, seed):
        course = optimise.lessons(self._corpora, lambda c: targets(c, rewards_of(trial, c, seed)))
        optimiser = optimise.optimiser_for(part)
        list(optimise.train_epochs(network, optimiser, loss, course, epochs=EPOCHS, seed=seed))


def gain(network, corpora, concede=True):
    """Points of accuracy that one action in each state wins, by the clean rewards.

    The agent that most wants to concede does so; else the best bidder refines, if its bid is among
    the highest `SPEND` of its robot's.
    """
    gains = []
    for corpus in (corpus for corpus in corpora if len(corpus.views)):
        with torch.no_grad():
            scores = network(torch.tensor(corpus.views)).numpy()
        worth = (corpus.team - corpus.team[..., :1]).mean(2)
        states, wishes = np.arange(len(scores)), []
        voting, suspicion, may_refine = (
            corpus.views[..., COLUMN[name]] for name in ("voting", "suspicion", "may_refine")
        )
        for action, able in (
            (Action.REFINE, may_refine),
            (Action.CONCEDE, voting * suspicion > SUSPECT),
        ):
            leads = np.where(able, scores[..., action] - scores[..., 0], -9)
            wishes.append((leads.max(1), worth[states, leads.argmax(1), action]))
        (bids, refining), (relief, conceding) = wishes
        granted = (bids > np.quantile(bids, 1 - SPEND)) & (bids > -9)
        leaving = concede & (relief > 0) & ~(granted & (bids > relief))
        gains.append(np.where(leaving, conceding, granted * refining))
    return 100 * np.concatenate(gains).mean()


def on_terrain(network, concede):
    run = recorded_run("terrain")
    policy = as_policy(export(network, [np.full((3, len(COLUMN)), 0.5)], {}))
    return play(run, {"deliberation.concede": concede}, policy).accuracy()


def interval(values):
    return f"{np.mean(values):.2f} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.2f}"


def main():
    with Progress() as progress:
        workshop = Workshop(Path("out/training"), Recipe(), progress)
        corpora = workshop.simulate(TESTING.stop, os.cpu_count())
    trainer, targets = (
        Trainer(corpora[TRAINING]),
        Targets("Methods of training, with 95% intervals"),
    )
    betas = {
        method: max(
            BETAS, key=lambda b: gain(trainer.train(Trial(method), b, 0), corpora[CHOOSING])
        )
        for method in METHODS
    }
    targets.note("β", ", ".join(f"{method} {betas[method]:g}" for method in METHODS[1:]))
    trials = {
        f"{m}, {r}": Trial(m, r) for r in ("clean", "rescaled", "heavy-tailed") for m in METHODS
    }
    trials["SoftRankPO, own credit only"] = Trial(team=0, own=1)
    trials["SoftRankPO, team and own credit"] = Trial(own=1)
    trials["SoftRankPO, no conceding"] = Trial(concede=False)
    for name, trial in trials.items():
        networks = [trainer.train(trial, betas[trial.method], seed) for seed in SEEDS]
        gains = [gain(network, corpora[TESTING], trial.concede) for network in networks]
        targets.note(f"{name}: simulated gain", interval(gains))
        if trial.rewards == "clean":
            accuracies = [on_terrain(network, trial.concede) for network in networks]
            targets.note(f"{name}: terrain at 25%", interval(accuracies))
    targets.finish()


if __name__ == "__main__":
    main()
