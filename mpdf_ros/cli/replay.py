"""`mpdf replay`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from mpdf_ros.cli import _options as options
from mpdf_ros.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(replay)


def replay(
    path: options.Recording,
    config_path: options.Config = None,
    out: Annotated[Path, typer.Option(help="The decision log to write.")] = Path("decisions.jsonl"),
    settings: options.Settings = None,
    truth: options.Truth = None,
    out_bag: Annotated[Path | None, typer.Option(help="Write the decisions as a bag too.")] = None,
    load_state: options.State = None,
    save_state: Annotated[Path | None, typer.Option(help="Save what was learned here.")] = None,
    learning: options.Learning = True,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Decide every instant of a recording, and compare the result with simpler ways."""
    from mpdf_ros.cli._opening import (
        check_output,
        config_for,
        open_recording,
        warn_of_unloaded_state,
    )
    from mpdf_ros.policy import load_policy
    from mpdf_ros.replay import run
    from mpdf_ros.replay.console import plain_console
    from mpdf_ros.storage import state

    if out_bag and any(out_bag.resolve() in f.resolve().parents for f in (out, save_state) if f):
        raise InputError(f"--out-bag {out_bag} holds only the bag; write the other files elsewhere")
    recording = open_recording(path, truth, distro, msg_dir)
    config = config_for(recording, config_path, settings)
    check_output(out, config, path, config_path, truth, load_state, save_state, out_bag)
    check_output(save_state, config, path, config_path, truth, out_bag)
    warn_of_unloaded_state(recording, config, load_state)
    live = recording.repeats(config)
    if live and load_state:
        raise InputError("--load-state: a journal starts from the state that it recorded")
    (arbiter, stream), *later = recording.runs(config, load_policy(config.policy))
    if load_state:
        for note in state.restore(state.read_state(load_state), config, arbiter.arrays()):
            recording.warn(note)
    with ExitStack() as stack:
        watchers = []
        if out_bag:
            from mpdf_ros.replay.decision_bag import decision_bag

            watchers.append(stack.enter_context(decision_bag(out_bag, config, recording.bag)))
        summary = run.replay(arbiter, stream, out, live, watchers, later, learning)
    arbiter = later[-1][0] if later else arbiter
    if save_state:
        state.save_state(save_state, state.snapshot(config, arbiter.arrays()))
    summary.print(plain_console(), arbiter.status(summary.ended_ns))
