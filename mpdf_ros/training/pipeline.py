"""`mpdf train`: simulate, imitate, freeze, SoftRankPO, export."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from rich.progress import Progress

from mpdf_ros.training import optimise
from mpdf_ros.training.corpus import Corpus
from mpdf_ros.training.export import BETA_KEY, RECIPE_KEY, export
from mpdf_ros.training.network import PolicyNetwork
from mpdf_ros.training.recipe import Recipe
from mpdf_ros.training.workshop import Workshop

HELD_OUT = 10
"""One robot in this many is kept for the curves of held-out loss."""


def prepare(seed: int) -> str:
    """Seed torch, and name the device to train on."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # as quick for so small a network, and the same on any machine size
    return "cuda" if torch.cuda.is_available() else "cpu"


def train(recipe: Recipe, folder: Path, jobs: int, progress: Progress) -> bytes:
    """The ONNX file of a policy trained on the simulator."""
    workshop = Workshop(folder, recipe, progress)
    corpora = workshop.simulate(recipe.robots, jobs)
    kept = len(corpora) - len(corpora) // HELD_OUT
    parts = corpora[:kept], corpora[kept:]
    device = prepare(recipe.seed)
    network = PolicyNetwork(recipe.beta).to(device)

    course, held_out = (imitation_lessons(part, recipe, device) for part in parts)
    epochs = max(recipe.epochs // 2, 1)
    loss: optimise.Loss = optimise.imitation_loss
    workshop.teach("imitation", network, network.reference, loss, course, held_out, epochs)

    network.start_from_reference()
    course, held_out = (soft_rank_lessons(part, recipe, device) for part in parts)
    loss = optimise.soft_rank_loss
    workshop.teach("SoftRankPO", network, network.gain, loss, course, held_out, recipe.epochs)
    return exported(network, corpora, asdict(recipe))


def imitation_lessons(
    corpora: Sequence[Corpus], recipe: Recipe, device: str
) -> list[optimise.Lesson]:
    return optimise.lessons(
        corpora,
        lambda c: optimise.best_in_hindsight(c, optimise.rewards(c, recipe.own_weight)),
        device,
    )


def soft_rank_lessons(
    corpora: Sequence[Corpus], recipe: Recipe, device: str
) -> list[optimise.Lesson]:
    return optimise.lessons(
        corpora,
        lambda c: optimise.mean_advantages(c, optimise.rewards(c, recipe.own_weight), recipe.tau),
        device,
    )


def exported(network: PolicyNetwork, corpora: Sequence[Corpus], origin: dict[str, object]) -> bytes:
    samples = [views.astype(float) for corpus in corpora for views in corpus.views[::200]]
    return export(network, samples, {BETA_KEY: str(network.beta), RECIPE_KEY: json.dumps(origin)})
