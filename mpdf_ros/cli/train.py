"""`mpdf train`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from mpdf_ros.cli import _options as options
from mpdf_ros.cli._extras import require_extra
from mpdf_ros.errors import InputError
from mpdf_ros.training.recipe import Recipe

OUT, WORK, JOBS = Path("policy.onnx"), Path("out/training"), os.cpu_count() or 1


def register(app: typer.Typer) -> None:
    app.command()(train)


def train(
    out: Annotated[Path, Option(help="The ONNX file to write.")] = OUT,
    work: Annotated[Path, Option(help="The folder for the corpus, checkpoints and curves.")] = WORK,
    bags: Annotated[list[Path] | None, Option("--bag", help="Fine-tune on this. Repeats.")] = None,
    config_path: options.Config = None,
    settings: options.Settings = None,
    truth: options.Truth = None,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = Recipe.seed,
    robots: Annotated[int, Option(min=2, help="How many to simulate.")] = Recipe.robots,
    instants: Annotated[int, Option(min=50, help="The mean for each robot.")] = Recipe.instants,
    epochs: Annotated[int, Option(min=1)] = Recipe.epochs,
    tau: Annotated[float, Option(min=0.01, max=10, help="Shapes the ranks.")] = Recipe.tau,
    beta: Annotated[float, Option(min=1e-4, max=10, help="The KL weight.")] = Recipe.beta,
    own_weight: Annotated[float, Option(min=0, max=100, help="Of own credit.")] = Recipe.own_weight,
    jobs: Annotated[int, Option(min=1, help="Processes that simulate.")] = JOBS,
    start: Annotated[Path | None, Option("--from", help="A policy to go on from.")] = None,
) -> None:
    """Train a policy on the simulator, or fine-tune one on your bags. Run it again to resume."""
    require_extra("train", "train", "torch", "onnx", "tensorboardX")
    if not bags and (config_path or settings or truth):
        raise InputError("--config, --set and --truth are for fine-tuning; name a --bag too")
    from rich.progress import Progress

    from mpdf_ros.cli._opening import config_for, open_recording
    from mpdf_ros.policy import SHIPPED, file_of
    from mpdf_ros.replay.console import plain_console
    from mpdf_ros.storage.atomic import refuse_overwriting, replacing
    from mpdf_ros.training import fine_tuning, pipeline

    recipe = Recipe(seed, robots, instants, epochs, tau, beta, own_weight)
    console, progress = plain_console(), Progress(console=plain_console(stderr=True))
    if bags:
        recordings = [open_recording(bag, truth, distro, msg_dir) for bag in bags]
        config = config_for(recordings[0], config_path, settings)
        if config.objects:
            raise InputError("fine-tuning needs a config with labels; this one is for objects")
        start = start or file_of(config.policy)
        refuse_overwriting(out, *bags, config_path, truth, start)
        streams = [list(recording.events(config)) for recording in recordings]
        with replacing(out) as file, progress:
            content, verdict = fine_tuning.fine_tune(start, config, streams, recipe, work, progress)
            file.write(content)
        name = "the shipped policy" if start == SHIPPED else start.name
        console.print(verdict.text(name), soft_wrap=True)
    else:
        refuse_overwriting(out, start)
        with replacing(out) as file, progress:
            file.write(pipeline.train(recipe, work, jobs, progress, start))
    console.print(f"Wrote {out}. For the curves: tensorboard --logdir {work}", soft_wrap=True)
