"""`mpdf compare`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mpdf_ros.cli import _options as options
from mpdf_ros.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    path: options.Recording,
    config_path: options.Config = None,
    settings: options.Settings = None,
    new_config: Annotated[
        Path | None, typer.Option(help="The config to compare with that of --config.")
    ] = None,
    new_settings: Annotated[
        list[str] | None,
        typer.Option("--new-set", metavar="KEY=VALUE", help="Override a setting in the new run."),
    ] = None,
    truth: options.Truth = None,
    tolerance: Annotated[
        float,
        typer.Option(min=0, max=100, help="Points by which accuracy, error or misses may worsen."),
    ] = 0.5,
    compute_tolerance: Annotated[
        float | None, typer.Option(min=0, max=100, help="Points by which compute may rise.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Any difference is a regression.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write every difference to this CSV.")] = None,
    load_state: options.State = None,
    learning: options.Learning = True,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """List where two configs or policies decide differently. Exits with 1 on a regression."""
    from mpdf_ros.analysis import compare as comparing
    from mpdf_ros.cli._opening import check_output, config_for, open_playback, refuse_objects
    from mpdf_ros.replay.console import plain_console

    if not (new_config or new_settings):
        raise InputError("say what to compare with: --new-config FILE, or --new-set KEY=VALUE")
    if math.isnan(tolerance + (compute_tolerance or 0)):
        raise InputError("a tolerance must be a number")
    old = open_playback(path, config_path, settings, truth, distro, msg_dir, load_state, learning)
    changes = [*(settings or ()), *(new_settings or ())]
    new = replace(old, config=config_for(old.recording, new_config or config_path, changes))
    for playback in (old, new):
        refuse_objects("compare", playback)
        check_output(out, playback.config, path, config_path, new_config, truth, load_state)
    comparison = comparing.compare(old, new)
    regressions = comparison.regressions(comparing.Tolerance(tolerance, compute_tolerance, exact))
    if out:
        comparing.write_differences(out, comparison.differences)
    comparing.print_comparison(plain_console(), comparison, regressions)
    raise typer.Exit(1 if regressions else 0)
