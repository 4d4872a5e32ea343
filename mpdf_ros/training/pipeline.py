"""`mpdf train`: simulate, imitate, freeze, SoftRankPO, export."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from rich.progress import Progress

from mpdf_ros.policy.onnx_policy import OnnxPolicy
from mpdf_ros.training import optimise
from mpdf_ros.training.corpus import Corpus
from mpdf_ros.training.export import BETA_KEY, RECIPE_KEY, export, load_network
from mpdf_ros.training.network import PolicyNetwork
from mpdf_ros.training.recipe import Recipe
from mpdf_ros.training.workshop import Workshop

HELD_OUT = 10
"""One robot in this many is kept for the curves of held-out loss."""
GENTLE_RATE = 3e-5
"""For going on from a policy. Returns over later cases are noisy, and longer steps did worse."""


def prepare(seed: int) -> str:
    """Seed torch, and name the device to train on."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # as quick for so small a network, and the same on any machine size
    return "cuda" if torch.cuda.is_available() else "cpu"


def train(
    recipe: Recipe, folder: Path, jobs: int, progress: Progress, start: Path | None = None
) -> bytes:
    """The ONNX file of a policy trained on the simulator, from nothing or on from `start`."""
    device = prepare(recipe.seed)
    network = (load_network(start) if start else PolicyNetwork(recipe.beta)).to(device)
    origin = {"tuned_from": OnnxPolicy(start).digest} if start else {}
    workshop = Workshop(folder, recipe, progress, [*origin.values()])
    corpora = workshop.simulate(recipe.robots, jobs)
    kept = len(corpora) - len(corpora) // HELD_OUT
    parts = corpora[:kept], corpora[kept:]

    loss: optimise.Loss = optimise.imitation_loss
    if not start:
        course, held_out = (imitation_lessons(part, recipe, device) for part in parts)
        epochs = max(recipe.epochs // 2, 1)
        workshop.teach("imitation", network, network.reference, loss, course, held_out, epochs)
        network.start_from_reference()

    course, held_out = (soft_rank_lessons(part, recipe, device) for part in parts)
    loss, rate = optimise.soft_rank_loss, GENTLE_RATE if start else optimise.RATE
    workshop.teach("SoftRankPO", network, network.gain, loss, course, held_out, recipe.epochs, rate)
    return exported(network, corpora, asdict(recipe) | origin)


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
