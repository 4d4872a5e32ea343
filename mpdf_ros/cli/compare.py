"""`mpdf compare`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mpdf_ros.cli import _choosing as choosing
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
    against: choosing.Against = None,
    against_settings: choosing.AgainstSettings = None,
    subject: choosing.Subject = None,
    truth: options.Truth = None,
    tolerance: Annotated[
        float,
        typer.Option(min=0, max=100, help="Points by which a figure may worsen."),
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
    """Set a config beside another, or beside your own topic. Exits with 1 on a regression."""
    from mpdf_ros.analysis import compare as comparing
    from mpdf_ros.analysis.against import contest, reading, telling
    from mpdf_ros.analysis.history import check_has_subjects
    from mpdf_ros.analysis.objects.compare import compare_objects, rank_alone
    from mpdf_ros.analysis.text import say_titled
    from mpdf_ros.cli._opening import check_output, config_for, open_playback
    from mpdf_ros.replay.console import plain_console

    if against and (new_config or new_settings):
        raise InputError("give --against, or --new-config and --new-set, not both")
    if math.isnan(tolerance + (compute_tolerance or 0)):
        raise InputError("a tolerance must be a number")
    old = open_playback(path, config_path, settings, truth, distro, msg_dir, load_state, learning)
    changes = [*(settings or ()), *(new_settings or ())]
    new = replace(old, config=config_for(old.recording, new_config or config_path, changes))
    for playback in (old, new):
        check_output(out, playback.config, path, config_path, new_config, truth, load_state)
    check_has_subjects(subject, old.config)
    console = plain_console()

    if old_logic := reading.read_old_logic(old, against, against_settings, subject):
        found = contest.Contest(old.history().about(subject), old_logic)
        if out:
            telling.write_differences(out, found)
        telling.print_contest(console, found)
        raise typer.Exit(1 if exact and found.differs.any() else 0)
    if not (new_config or new_settings):
        if out or not old.config.objects:
            raise InputError(
                "say what to compare with: --against TOPIC, --new-config FILE, or "
                "--new-set KEY=VALUE"
            )
        say_titled(console, rank_alone(old))
        return

    comparing.check_comparable(old, new)
    comparison, ranking = (
        compare_objects(old, new)
        if old.config.objects
        else (comparing.compare(old, new, subject), None)
    )
    regressions = comparison.regressions(comparing.Tolerance(tolerance, compute_tolerance, exact))
    if out:
        comparing.write_differences(out, comparison)
    comparing.print_comparison(console, comparison, regressions, ranking)
    raise typer.Exit(1 if regressions else 0)
