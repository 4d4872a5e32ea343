"""The policy's network. Agents share its weights and attend over their peers, however many.

It is small, and its inputs are dropped at random in training. Most actions change nothing, so
rewards are sparse and noisy, and a network twice as wide learned its training robots by heart.
"""

import torch
from torch import Tensor, nn

from mpdf_ros.core.record import Action
from mpdf_ros.core.views import COLUMN, FEATURES

WIDTH, KEY_WIDTH = 32, 8
DROPOUT = 0.1
PROSPECTS = 13


class Agents(nn.Module):
    """(..., N, F) views to (..., N, outputs) numbers."""

    def __init__(self, outputs: int, dropout: float) -> None:
        super().__init__()
        self.drop = nn.Dropout(dropout)
        self.embed = nn.Linear(len(FEATURES), WIDTH)
        self.attend = nn.Linear(WIDTH, 3 * KEY_WIDTH)
        self.head = nn.Linear(WIDTH + KEY_WIDTH, outputs)

    def forward(self, views: Tensor) -> Tensor:
        own = nn.functional.silu(self.embed(self.drop(2 * views - 1)))
        query, key, value = self.attend(own).split(KEY_WIDTH, -1)
        affinity = query @ key.transpose(-1, -2) / KEY_WIDTH**0.5
        absent = 1 - _column(views, "voting").transpose(-1, -2)
        peers = (affinity - 1e4 * absent).softmax(-1) @ value
        numbers: Tensor = self.head(torch.cat([own, peers], -1))
        return numbers


class PolicyNetwork(nn.Module):
    """π ∝ π_ref · exp(r / β): a frozen reference, and the implicit reward `r` on top of it.

    Holding `r` as a network of its own, and not as the difference of two, keeps small bids exact.
    """

    def __init__(self, beta: float) -> None:
        super().__init__()
        self.beta = beta
        self.reference = Agents(len(Action), dropout=0)
        self.gain = Agents(PROSPECTS + 1, DROPOUT)

    def start_from_reference(self) -> None:
        """Freeze the reference, and make the policy equal to it."""
        self.reference.requires_grad_(False)
        nn.init.zeros_(self.gain.head.weight)
        nn.init.zeros_(self.gain.head.bias)

    def reward(self, views: Tensor) -> Tensor:
        """The centred implicit reward, β log(π / π_ref)."""
        leads = self._leads(views)
        return leads - leads.mean(-1, keepdim=True)

    def logits(self, views: Tensor) -> Tensor:
        logits: Tensor = self.reference(views) + self.reward(views) / self.beta
        return logits

    def forward(self, views: Tensor) -> Tensor:
        """The scores of `core.views.Policy`, relative to persisting.

        Refining has a price that only the arbiter knows, so its score is a bid: the implicit
        reward's lead. Conceding is free, so its score is the policy's own choice: β times its lead
        in log probability.
        """
        prior = self.reference(views)
        only_concede = torch.tensor([0.0, 0.0, self.beta], device=views.device)
        scores: Tensor = self._leads(views) + (prior - prior[..., :1]) * only_concede
        return scores

    def _leads(self, views: Tensor) -> Tensor:
        """The network weighs what there is to gain, so a sure vote draws no bids from noise."""
        weights = self.gain(views)
        refining = (weights[..., :PROSPECTS] * _prospects(views)).sum(-1, keepdim=True)
        refining = refining * _column(views, "reach")
        conceding = weights[..., PROSPECTS:] * _column(views, "suspicion")
        return torch.cat([0 * refining, refining, conceding], -1)


def _prospects(views: Tensor) -> Tensor:
    """(..., N, PROSPECTS) Rough estimates of what a refinement could win or lose."""
    doubt, stay = 1.002 - _column(views, "lead"), _column(views, "stay")
    prospects = [
        _column(views, "promise"),
        _column(views, "promise_if_stubborn"),
        _column(views, "second") * _column(views, "finds_second"),
        doubt * _column(views, "help"),
        doubt * _column(views, "rescue"),
        doubt * _column(views, "accuracy").square(),
        doubt,
        doubt.sqrt() * _column(views, "drops_lead"),
        doubt.sqrt() * 0.3,
        2 * _column(views, "gain"),
        stay * doubt.sqrt(),
        stay * (1 - _column(views, "any_recent")) * 0.2,
        stay * (1 - _column(views, "sensed")),
    ]
    return torch.cat(prospects, -1)


def _column(views: Tensor, name: str) -> Tensor:
    return views[..., COLUMN[name] : COLUMN[name] + 1]
