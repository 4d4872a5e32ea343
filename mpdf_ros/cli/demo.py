"""`mpdf demo`."""

from pathlib import Path
from typing import Annotated

import typer


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("out/demo"),
    seconds: Annotated[float, typer.Option(min=10, max=3600, help="Simulated time.")] = 180,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Simulate a robot with quirky sensors: record a drive, label and teach, and drive again."""
    from mpdf_ros.demo.run import run
    from mpdf_ros.demo.world import World

    run(out, World(seconds, seed), World(seconds, seed + 1))
