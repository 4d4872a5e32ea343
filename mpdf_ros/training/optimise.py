"""The two stages of training, imitation and SoftRankPO, and the loop that runs either."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mpdf_ros.core.agents import FAILING
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.record import Action
from mpdf_ros.core.views import COLUMN
from mpdf_ros.training.advantages import soft_rank_advantages
from mpdf_ros.training.corpus import Corpus
from mpdf_ros.training.network import PolicyNetwork

BATCH = 256
RATE = 3e-3
WEIGHT_DECAY = 0.3
LASTING = 5.0

Loss = Callable[[PolicyNetwork, Tensor, Tensor], Tensor]
"""The network, (B, N, F) views and their targets, to a (B, N) loss."""


@dataclass(frozen=True)
class Lesson:
    """States with the same number of agents, and what to learn of each."""

    views: Tensor
    targets: Tensor


def rewards(corpus: Corpus, own_weight: float) -> Floats:
    """(S, N, D, 3) No cost for refining: ranks would blow it up to the size of a right answer."""
    return corpus.team.astype(np.float64) + own_weight * corpus.own


def best_in_hindsight(corpus: Corpus, rewards: Floats) -> Floats:
    """(S, N, 3) How often each action was best. In a tie, only a failing source concedes."""
    failing = corpus.views[..., COLUMN["suspicion"], None, None] > FAILING
    rewards = rewards + 1e-6 * failing * np.eye(len(Action))[Action.CONCEDE]
    shares: Floats = np.eye(rewards.shape[-1])[rewards.argmax(-1)].mean(2)
    return shares


def stakes(corpus: Corpus) -> Floats:
    """(S, N, D, 1) Ranks say which action was better, and this says over how many decisions.

    Each robot's price moves by itself, so those whose world lasts can be scaled down to the rest.
    """
    decisions = np.maximum(
        np.ptp(corpus.team, axis=3, keepdims=True), np.abs(corpus.own).max(3, keepdims=True) / 2
    )
    return np.asarray(decisions / (1 + LASTING * corpus.views[..., COLUMN["stay"], None, None]))


def mean_advantages(corpus: Corpus, rewards: Floats, tau: float) -> Floats:
    advantages: Floats = (soft_rank_advantages(rewards, tau) * stakes(corpus)).mean(2)
    return advantages


def imitation_loss(network: PolicyNetwork, views: Tensor, best: Tensor) -> Tensor:
    loss: Tensor = -(best * network.reference(views).log_softmax(-1)).sum(-1)
    return loss


def soft_rank_loss(network: PolicyNetwork, views: Tensor, advantages: Tensor) -> Tensor:
    """Equation 4 of the paper: the centred β log(π / π_ref), regressed on the advantages.

    Its optimum, π ∝ π_ref · exp(A / β), is that of the KL-regularised objective.
    """
    return (network.reward(views) - advantages).square().mean(-1)


def lessons(
    corpora: Sequence[Corpus], targets: Callable[[Corpus], Floats], device: str = "cpu"
) -> list[Lesson]:
    sizes = sorted({corpus.views.shape[1] for corpus in corpora if len(corpus.views)})
    groups = [[c for c in corpora if c.views.shape[1] == n and len(c.views)] for n in sizes]
    return [
        Lesson(
            torch.tensor(np.concatenate([c.views for c in group]), device=device),
            torch.tensor(np.concatenate([targets(c) for c in group]), device=device).float(),
        )
        for group in groups
    ]


def mean_loss(network: PolicyNetwork, loss: Loss, lesson: Lesson, rows: Tensor) -> Tensor:
    """Over the agents that are in the vote."""
    views = lesson.views[rows]
    voting = views[..., COLUMN["voting"]]
    return (loss(network, views, lesson.targets[rows]) * voting).sum() / voting.sum()


def validation_loss(network: PolicyNetwork, loss: Loss, held_out: Sequence[Lesson]) -> float:
    with torch.no_grad():
        total = sum(
            len(x.views) * mean_loss(network, loss, x, torch.arange(len(x.views))).item()
            for x in held_out
        )
    return total / sum(len(lesson.views) for lesson in held_out)


def optimiser_for(part: torch.nn.Module) -> torch.optim.Optimizer:
    weights, biases = ([p for p in part.parameters() if p.ndim == n] for n in (2, 1))
    groups: list[dict[str, Any]] = [
        {"params": weights, "weight_decay": WEIGHT_DECAY},
        {"params": biases},
    ]
    return torch.optim.AdamW(groups, weight_decay=0)


def train_epochs(
    network: PolicyNetwork,
    optimiser: torch.optim.Optimizer,
    loss: Loss,
    course: Sequence[Lesson],
    *,
    epochs: int,
    seed: int,
    rate: float = RATE,
    done: int = 0,
) -> Iterator[float]:
    """Yields the mean loss of each epoch after the first `done`.

    The order of batches and the falling rate depend only on the seed and the epoch, so a run that
    is resumed ends like one that was not.
    """
    for epoch in range(done, epochs):
        rng = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(rng.integers(2**32)))
        network.train()
        batches = [
            (lesson, rows)
            for lesson in course
            for rows in torch.split(torch.tensor(rng.permutation(len(lesson.views))), BATCH)
        ]
        total = 0.0
        for step, place in enumerate(rng.permutation(len(batches))):
            for group in optimiser.param_groups:
                group["lr"] = rate * (1 - (epoch + step / len(batches)) / epochs)
            optimiser.zero_grad()
            value = mean_loss(network, loss, *batches[place])
            value.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            total += value.item()
        network.eval()
        yield total / len(batches)
