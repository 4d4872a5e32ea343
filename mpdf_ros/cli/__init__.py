"""The `mpdf` command.

Each module here adds its commands in `register(app)`. It imports what is slow or optional inside
the command, so that `mpdf --help` is quick and works on a robot without the extras.
"""

import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from mpdf_ros import __version__
from mpdf_ros.errors import InputError
from mpdf_ros.escaping import printable


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mpdf {__version__}")
        raise typer.Exit


def _mpdf(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the release and exit.")
    ] = False,
) -> None:
    """Settle disagreements between a robot's sensors."""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_mpdf)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").register(app)
    return app


def main() -> None:
    # Little of what a command makes is in a cycle. Full collections stay about as frequent.
    gc.set_threshold(50_000, 1, 1)
    try:
        build_app()(prog_name="mpdf")
    except (InputError, OSError) as error:
        print(printable(f"mpdf: {error}", keep="\n"), file=sys.stderr)
        sys.exit(2)
