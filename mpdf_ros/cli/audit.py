"""`mpdf audit`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from mpdf_ros.cli import _choosing as choosing
from mpdf_ros.cli import _options as options


def register(app: typer.Typer) -> None:
    app.command()(audit)


def audit(
    path: options.Recording,
    config_path: options.Config = None,
    settings: options.Settings = None,
    truth: options.Truth = None,
    subject: choosing.Subject = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    load_state: options.State = None,
    learning: options.Learning = True,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Find out which source failed and when, where they disagree, and which to believe."""
    from mpdf_ros.analysis import audit as auditing
    from mpdf_ros.analysis.audit_text import headline, print_audit
    from mpdf_ros.analysis.history import check_has_subjects
    from mpdf_ros.analysis.text import say
    from mpdf_ros.cli._opening import open_playback
    from mpdf_ros.replay.console import plain_console

    playback = open_playback(
        path, config_path, settings, truth, distro, msg_dir, load_state, learning
    )
    check_has_subjects(subject, playback.config)
    if playback.config.objects:
        from mpdf_ros.analysis.objects.audit import audit_objects

        audit_objects(plain_console(), playback, as_json)
        return
    history = playback.history().about(subject)
    found = auditing.audit(history)
    if as_json:
        print(json.dumps({"version": auditing.VERSION, **asdict(found)}, indent=2))
    else:
        say(console := plain_console(), headline(found))
        asking = choosing.label_command(path, config_path, settings, history.config.vote.method)
        print_audit(console, history, found, asking)
