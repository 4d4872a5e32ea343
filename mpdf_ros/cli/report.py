"""`mpdf report`."""

from pathlib import Path
from typing import Annotated

import typer

from mpdf_ros.cli import _choosing as choosing
from mpdf_ros.cli import _options as options
from mpdf_ros.cli._extras import require_extra


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    path: options.Recording,
    config_path: options.Config = None,
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("report.html"),
    settings: options.Settings = None,
    truth: options.Truth = None,
    against: choosing.Against = None,
    against_settings: choosing.AgainstSettings = None,
    subject: choosing.Subject = None,
    sweep: Annotated[
        bool, typer.Option(help="Replay its start at other budgets, for accuracy against compute.")
    ] = True,
    load_state: options.State = None,
    learning: options.Learning = True,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Write one offline page: a timeline, conflicts, calibration and the trade-offs."""
    require_extra("report", "tools", "plotly", "jinja2")
    from mpdf_ros.analysis.against.contest import Contest
    from mpdf_ros.analysis.against.reading import read_old_logic
    from mpdf_ros.analysis.history import check_has_subjects
    from mpdf_ros.analysis.objects.survey import survey
    from mpdf_ros.analysis.report.page import Objects, Origin, write_page
    from mpdf_ros.analysis.report.pictures import Album
    from mpdf_ros.analysis.report.sweep import Sweep, sweep_budgets
    from mpdf_ros.cli._opening import check_output, open_playback
    from mpdf_ros.escaping import printable

    playback = open_playback(
        path, config_path, settings, truth, distro, msg_dir, load_state, learning
    )
    check_output(out, playback.config, path, config_path, truth, load_state)
    check_has_subjects(subject, playback.config)
    old_logic = read_old_logic(playback, against, against_settings, subject)
    given = {
        "--config": config_path,
        "--truth": truth,
        "--load-state": load_state,
        "--distro": distro,
        "--msg-dir": msg_dir,
    }
    arguments = [str(path), *(str(word) for pair in given.items() if pair[1] for word in pair)]
    arguments += [word for setting in settings or () for word in ("--set", setting)]
    arguments += [] if learning else ["--no-learning"]
    asking = choosing.label_command(path, config_path, settings, playback.config.vote.method)
    origin = Origin(str(path), playback.policy.name, playback.policy.digest, arguments, asking)
    objects, swept = None, Sweep()
    if playback.config.objects:
        album = Album(playback.config)
        objects = Objects(found := survey(playback, also=album.add), album)
        history = found.frames if playback.config.objects.zone else found.sample
    else:
        history = playback.history().about(subject)
        swept = sweep_budgets(playback, history) if sweep and subject is None else swept
    contest = Contest(history, old_logic) if old_logic else None
    write_page(out, history, origin, swept, contest, objects)
    print(f"Wrote {printable(str(out))}. Open it in a browser; it needs no network.")
