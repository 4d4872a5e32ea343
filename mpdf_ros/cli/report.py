"""`mpdf report`."""

from pathlib import Path
from typing import Annotated

import typer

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
    sweep: Annotated[
        bool, typer.Option(help="Replay its start at other budgets, for accuracy against compute.")
    ] = True,
    load_state: options.State = None,
    learning: options.Learning = True,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Write one offline page: a timeline, calibration, trust, credit and the trade-offs."""
    require_extra("report", "tools", "plotly", "jinja2")
    from mpdf_ros.analysis.report.page import Origin, write_page
    from mpdf_ros.analysis.report.sweep import Sweep, sweep_budgets
    from mpdf_ros.cli._opening import check_output, open_playback
    from mpdf_ros.escaping import printable

    playback = open_playback(
        path, config_path, settings, truth, distro, msg_dir, load_state, learning
    )
    check_output(out, playback.config, path, config_path, truth, load_state)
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
    origin = Origin(str(path), playback.policy.name, playback.policy.digest, arguments)
    if playback.config.objects:
        from mpdf_ros.analysis.objects.report import report_objects

        report_objects(out, playback, origin)
    else:
        history = playback.history()
        write_page(out, history, origin, sweep_budgets(playback, history) if sweep else Sweep())
    print(f"Wrote {printable(str(out))}. Open it in a browser; it needs no network.")
