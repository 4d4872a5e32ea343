"""`mpdf label` and `mpdf teach`."""

from pathlib import Path
from typing import Annotated

import typer

from mpdf_ros.cli import _options as options
from mpdf_ros.errors import InputError

MOST_ASKED = 1000

Answers = Annotated[
    list[Path] | None, typer.Option("--truth", help="A CSV of answers. It may be repeated.")
]


def register(app: typer.Typer) -> None:
    app.command()(label)
    app.command()(teach)


def label(
    path: options.Recording,
    config_path: options.Config = None,
    ask: Annotated[int, typer.Option(min=1, max=MOST_ASKED, help="How many moments.")] = 50,
    out: Annotated[Path, typer.Option(help="A page (.html) or a table (.csv).")] = Path("ask.html"),
    truths: Answers = None,
    show: Annotated[list[str] | None, typer.Option(help="An image or scan topic to show.")] = None,
    settings: options.Settings = None,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Pick the moments whose answers would teach most. Given earlier answers, pick the next."""
    from mpdf_ros.cli._opening import check_output, config_for, open_recording
    from mpdf_ros.teaching import fleet
    from mpdf_ros.teaching.asking import check_unanswered, write_table
    from mpdf_ros.teaching.choosing import choose
    from mpdf_ros.teaching.page import write_page
    from mpdf_ros.teaching.takes import Taker

    if out.suffix.lower() not in (".csv", ".html", ".htm"):
        raise InputError(f"--out {out} must end in .html or .csv")
    recording = open_recording(path, None, distro, msg_dir)
    config = config_for(recording, config_path, settings)
    if config.objects:
        raise InputError(
            "'mpdf label' cannot ask for boxes; give 'mpdf teach' frames from your labelling tool"
        )
    fleet.refuse_unteachable("label", config)
    check_output(out, config, path, config_path, *(truths or ()))
    is_table = out.suffix.lower() == ".csv"
    if is_table:
        check_unanswered(out)
    (answers,) = fleet.answers_for([recording], truths or (), config)
    moments = choose(Taker(config, answers).takes(recording.events(config)), config, ask)
    if not moments:
        raise InputError(f"{path} has no instant left to ask about")
    if is_table:
        write_table(out, moments)
    else:
        span = recording.span(config)
        write_page(out, recording, config, moments, show or (), span.start_ns - span.skew_ns)
    how = "Fill in its labels" if is_table else "Open it in a browser, answer, save the CSV"
    print(f"{out} asks about {len(moments)} moments. {how}, and give that to 'mpdf teach --truth'.")


def teach(
    paths: Annotated[list[Path], typer.Argument(metavar="BAG...", help="Bags, or journals.")],
    config_path: options.Config = None,
    truths: Answers = None,
    out: Annotated[Path, typer.Option(help="The state to write.")] = Path("robot.state"),
    settings: options.Settings = None,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Fit the vote on whole recordings, from answers or outcomes, into a state for every robot."""
    from mpdf_ros.cli._opening import check_output, config_for, open_recording
    from mpdf_ros.storage import state
    from mpdf_ros.teaching import fleet, teaching
    from mpdf_ros.teaching.telling import told

    recordings = [open_recording(path, None, distro, msg_dir) for path in paths]
    config = config_for(recordings[0], config_path, settings)
    fleet.refuse_unteachable("teach", config)
    check_output(out, config, *paths, config_path, *(truths or ()))
    if out.exists():
        state.read_state(out)  # what is no state is never replaced
    if config.objects:
        from mpdf_ros.teaching.objects import teaching as objects  # it brings scipy

        if truths and len(truths) != len(paths):
            raise InputError("for objects, give one --truth for each recording, in order")
        pairs = zip(paths, truths or (), strict=False)
        labelled = [open_recording(path, truth, distro, msg_dir) for path, truth in pairs]
        taught, found = objects.teach(config, labelled or recordings)
        arrays, lines = taught.arrays(), objects.told(config, found)
    else:
        answers = fleet.answers_for(recordings, truths or (), config)
        digest = fleet.digest_all(recordings, answers, config)
        arbiter, findings = teaching.teach(config, digest)
        arrays, lines = arbiter.arrays(), told(config, digest, findings)
    state.save_state(out, state.snapshot(config, arrays))
    print(*lines, sep="\n")
    print(f"Wrote {out}. Use it as 'state.path' on a robot, or with --load-state.")
