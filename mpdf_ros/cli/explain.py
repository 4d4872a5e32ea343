"""`mpdf explain`."""

from typing import Annotated

import typer

from mpdf_ros.cli import _choosing as choosing
from mpdf_ros.cli import _options as options


def register(app: typer.Typer) -> None:
    app.command()(explain)


def explain(
    path: options.Recording,
    config_path: options.Config = None,
    at: Annotated[
        str | None,
        typer.Option(help="Time into the run (95.5 or 1:35.5), or a date and time."),
    ] = None,
    stamp: Annotated[
        str | None, typer.Option(help="A stamp: nanoseconds, or seconds with a decimal point.")
    ] = None,
    subject: choosing.Subject = None,
    settings: options.Settings = None,
    truth: options.Truth = None,
    load_state: options.State = None,
    learning: options.Learning = True,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Tell one decision in words. With no time given, the most confident mistake."""
    from mpdf_ros.analysis.explain import find_incident, parse_moment, tell
    from mpdf_ros.analysis.history import check_has_subjects
    from mpdf_ros.cli._opening import open_playback
    from mpdf_ros.replay.console import plain_console

    moment = parse_moment(at, stamp)
    playback = open_playback(
        path, config_path, settings, truth, distro, msg_dir, load_state, learning
    )
    check_has_subjects(subject, playback.config)
    if playback.config.objects:
        from mpdf_ros.analysis.objects.explain import explain_frame

        explain_frame(plain_console(), playback, moment)
    else:
        tell(plain_console(), find_incident(playback, moment, subject))
