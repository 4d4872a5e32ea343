"""`mpdf doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from mpdf_ros.doctor import Finding, show
from mpdf_ros.errors import InputError


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    config_path: Annotated[
        Path | None, typer.Option("--config", help="Also check this config, and time its models.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Load only this source's models, as its agent does.")
    ] = None,
) -> None:
    """Check the install, and time each model on each provider. Exits with 1 if a check fails."""
    from mpdf_ros.doctor import install

    if source and not config_path:
        raise InputError("--source needs --config")
    host = install.Host.here()
    usable = show(install.check_packages(host))
    if usable:
        show([install.check_core(host)])
    passed = show(install.check_ros(host))
    if not usable:
        print(Finding("note", "models", "not checked until the packages above are mended"))
    if not (usable and show(_check_models(config_path, source)) and passed):
        raise typer.Exit(1)


def _check_models(config_path: Path | None, source: str | None) -> Iterator[Finding]:
    from mpdf_ros.config import load_config
    from mpdf_ros.config.section import suggest
    from mpdf_ros.doctor import models
    from mpdf_ros.objects import make_inputs

    yield models.check_providers()
    if config_path is None:
        yield from models.check_policy(None)
        return
    config = load_config(config_path)
    make_inputs(config, print)  # it checks the label maps and the field paths
    if source and source not in config.sources:
        raise InputError(f"--source: '{source}' is no source; {suggest(source, [*config.sources])}")
    yield Finding("ok", "config", f"sources: {', '.join(config.sources)}")
    yield from models.check_policy(config)
    for name in [source] if source else config.sources:
        yield from models.check_perception(config, name)
