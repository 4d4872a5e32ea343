"""The options with which the tools choose a subject, or a topic to stand beside."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

Subject = Annotated[
    str | None, Option("--subject", metavar="KEY", help="Only this one, where there are several.")
]
Against = Annotated[
    str | None,
    Option("--against", metavar="TOPIC", help="Your own stop flag or label, in the bag."),
]
AgainstSettings = Annotated[
    list[str] | None,
    Option("--against-set", metavar="KEY=VALUE", help="How to read it, by a source's keys."),
]


def label_command(
    path: Path, config_path: Path | None, settings: list[str] | None, vote: str
) -> str:
    """What asks a person about the same run. It takes only the learned vote."""
    settings = [*(settings or ()), *["vote.method=learned"] * (vote != "learned")]
    words = ["mpdf", "label", str(path), *(("--config", str(config_path)) if config_path else ())]
    words += [word for setting in settings for word in ("--set", setting)]
    return shlex.join([*words, "--out", "ask.html"])
