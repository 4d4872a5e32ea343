"""`mpdf tune`."""

import os
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from mpdf_ros.cli import _options as options
from mpdf_ros.cli._extras import require_extra
from mpdf_ros.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(tune)


def tune(
    paths: Annotated[list[Path], typer.Argument(metavar="BAG...", help="Bags or journals.")],
    aim_text: Annotated[
        str, typer.Option("--aim", help='Such as "error under 2%, least compute".')
    ],
    config_path: options.Config = None,
    out: Annotated[
        Path, typer.Option(help="The config to write. It may be the one that was read.")
    ] = Path("tuned.yaml"),
    settings: options.Settings = None,
    searches: Annotated[
        list[str] | None,
        typer.Option("--search", metavar="KEY=LOW..HIGH", help="Search this setting too."),
    ] = None,
    truths: Annotated[
        list[Path] | None, typer.Option("--truth", help="A CSV for each recording, in order.")
    ] = None,
    hold_out: Annotated[
        float, typer.Option(min=0.05, max=0.9, help="The share of each recording to judge on.")
    ] = 0.3,
    judge_on: Annotated[
        list[Path] | None, typer.Option(help="Judge on this recording instead, and on no other.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, help="How many, earlier ones included.")] = 30,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes. Unset: all cores.")] = None,
    storage: Annotated[
        str | None, typer.Option(help="A *.study file or a database URL. Unset: beside --out.")
    ] = None,
    load_state: options.State = None,
    learning: options.Learning = True,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Search the thresholds for an aim, and write the config back. Exits with 1 on a miss."""
    require_extra("tune", "tools", "optuna")
    from mpdf_ros.analysis.text import say
    from mpdf_ros.analysis.tune import rewrite, search, space, tuning
    from mpdf_ros.analysis.tune.aim import parse_aim
    from mpdf_ros.analysis.tune.bench import Bench, split
    from mpdf_ros.cli._opening import check_output, open_playback
    from mpdf_ros.config import parse_overrides
    from mpdf_ros.replay.console import plain_console
    from mpdf_ros.storage.atomic import replacing

    pinned = parse_overrides(settings or ())
    recordings = [*paths, *(judge_on or ())]
    if len({path.resolve() for path in recordings}) < len(recordings):
        raise InputError("a recording is given twice")
    if truths and len(truths) != len(recordings):
        raise InputError(f"give --truth once for each of the {len(recordings)} recordings")
    playbacks = [
        open_playback(path, config_path, settings, truth, distro, msg_dir, load_state, learning)
        for path, truth in zip_longest(recordings, truths or ())
    ]
    config = playbacks[0].config
    aim = parse_aim(aim_text, config)
    check_output(out, config, *recordings, *(truths or ()), load_state)
    searched = space.build_space(config, searches or (), pinned)
    threshold = space.threshold_of(config, aim)
    threshold = None if threshold in {**pinned, **searched} else threshold

    def text_with(changes: dict[str, object]) -> bytes:
        return rewrite.config_text(config_path, config, {**pinned, **changes})

    # A file that cannot be written back should fail now, not after the search.
    first = {key: setting.values[0] for key, setting in searched.items()}
    text_with(first | ({threshold: 0.5} if threshold else {}))
    parts = split(playbacks[: len(paths)], playbacks[len(paths) :], hold_out)
    console, study = plain_console(), storage or f"{out}{search.SUFFIX}"
    bench = Bench(parts, aim, threshold)
    changes = tuning.tune(console, bench, searched, study, trials, jobs or os.cpu_count() or 1)
    if changes is None:
        say(console, "Nothing was written.", heading=True)
        raise typer.Exit(1)
    with replacing(out) as file:
        file.write(text_with(changes))
    say(console, f"Wrote {out}.", heading=True)
