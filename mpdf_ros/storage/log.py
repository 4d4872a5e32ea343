"""The decision log: one JSON object on a line for each instant and subject."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mpdf_ros.config import Config, config_hash
from mpdf_ros.core.views import Policy
from mpdf_ros.storage.atomic import replacing

VERSION = 1


@contextmanager
def decision_log(path: Path, config: Config, policy: Policy) -> Iterator[Callable[[Any], None]]:
    """A function that logs a decision. Each line names the format, the config and the policy."""
    origin = {"version": VERSION, "config": config_hash(config), "policy": policy.digest}
    encoder = json.JSONEncoder(allow_nan=False, default=vars)
    with replacing(path) as file:

        def write(decision: Any) -> None:
            line = vars(decision) | origin
            if not line["subject"]:
                del line["subject"]
            file.write(encoder.encode(line).encode() + b"\n")

        yield write
