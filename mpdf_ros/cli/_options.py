"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Recording = Annotated[
    Path, Argument(metavar="BAG", help="A bag's folder or file, or a node's journal.")
]
Config = Annotated[
    Path | None, Option("--config", help="The arbiter's config. A journal has its own.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a setting.")
]
Truth = Annotated[
    Path | None, Option("--truth", help="A CSV of times and labels, in place of outcomes.topic.")
]
Distro = Annotated[
    str | None, Option("--distro", help="The ROS distribution of a bag without type definitions.")
]
MsgDir = Annotated[
    Path | None, Option("--msg-dir", help="A folder with the .msg files that such a bag needs.")
]
State = Annotated[Path | None, Option("--load-state", help="Start from this saved state.")]
Learning = Annotated[
    bool,
    Option(
        "--learning/--no-learning",
        help="Whether the arbiter sees the outcomes, or they only grade it.",
    ),
]
