"""`mpdf operator`."""

from typing import TYPE_CHECKING, Annotated

import typer

from mpdf_ros.errors import InputError
from mpdf_ros.escaping import printable

if TYPE_CHECKING:
    from mpdf_ros.nodes.console import Console


def register(app: typer.Typer) -> None:
    app.command()(operator)


def operator(
    arbiter: Annotated[str, typer.Option(help="The arbiter's node name.")] = "/arbiter",
    answer: Annotated[
        str | None, typer.Option(help="Give this label for the newest request, and exit.")
    ] = None,
    subject: Annotated[
        str, typer.Option(help="With many subjects, the one that --answer is for.")
    ] = "",
    hold: Annotated[
        float, typer.Option(min=0, help="Seconds that an answer applies. 0: as in the config.")
    ] = 0,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the arbiter.")] = 10,
) -> None:
    """Answer a running arbiter when it abstains."""
    from mpdf_ros.nodes.main import ros_context

    if subject and answer is None:
        raise InputError("--subject goes with --answer; without both, each request is shown")
    with ros_context([]):
        from mpdf_ros.nodes.console import open_console

        with open_console(arbiter, wait) as console:
            if answer is not None:
                _say(console.answer(answer, hold, subject))
                return
            print(f"Waiting for {arbiter} to ask. Ctrl-C ends this.", flush=True)
            try:
                while True:
                    _converse(console, hold)
            except (EOFError, KeyboardInterrupt):
                print()


def _say(text: str) -> None:
    """Names and labels come from another machine."""
    print(printable(text, keep="\n"), flush=True)


def _converse(console: "Console", hold_s: float) -> None:
    from mpdf_ros.nodes.console import describe

    asked = console.next_request()
    _say(f"\n{describe(asked)}")
    labels = asked.request.decision.labels
    shown = ", ".join(labels[:20]) + (", ..." if len(labels) > 20 else "")
    while typed := input(f"Which is it ({printable(shown)})? Enter skips: ").strip():
        alike = [label for label in labels if label.casefold() == typed.casefold()]
        label = alike[0] if len(alike) == 1 else typed
        try:
            _say(console.answer(label, hold_s, asked.subject, asked.request))
        except InputError as error:
            _say(str(error))
        if label in labels:
            return
