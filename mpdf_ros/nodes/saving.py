"""Loads what was learned, and saves it from another thread while deciding goes on."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from rclpy.node import Node
from std_srvs.srv import Trigger

from mpdf_ros.core.driving import Driven
from mpdf_ros.errors import InputError
from mpdf_ros.storage.state import Snapshot, resume, save_state, snapshot


class Saver:
    def __init__(self, node: Node, core: Driven) -> None:
        self.problem = ""
        self.core, self._logger = core, node.get_logger()
        self._path = Path(core.config.state.path).expanduser() if core.config.state.path else None
        self._saved_s = time.monotonic()
        self._thread = ThreadPoolExecutor(1)
        self._latest: Future[Trigger.Response] | None = None
        if self._path:
            _check_writable(self._path)
            for note in resume(self._path, core.config, core.arrays()):
                self._logger.warning(note)
        node.create_service(Trigger, "~/save", lambda *_: self._save())

    def save_if_due(self) -> None:
        due_s = self._saved_s + self.core.config.state.save_every_ms / 1000
        if time.monotonic() >= due_s and (self._latest is None or self._latest.done()):
            self._save()

    def close(self) -> None:
        self._save()
        self._thread.shutdown()

    def _save(self) -> "Future[Trigger.Response] | Trigger.Response":
        self._saved_s = time.monotonic()
        if self._path is None:
            return Trigger.Response(message="nothing is kept, because 'state.path' is not set")
        state = snapshot(self.core.config, self.core.arrays())
        self._latest = self._thread.submit(self._write, self._path, state)
        return self._latest

    def _write(self, path: Path, state: Snapshot) -> Trigger.Response:
        try:
            save_state(path, state)
        except (OSError, InputError) as error:
            if not self.problem:
                self._logger.error(f"cannot save to {path}: {error}")
            self.problem = f"cannot save to {path}: {error}"
            return Trigger.Response(message=self.problem)
        self.problem = ""
        return Trigger.Response(success=True, message=f"saved to {path}")


def _check_writable(path: Path) -> None:
    """Say so at the start, not after a day of learning."""
    nearest = next(folder for folder in path.resolve().parents if folder.exists())
    if path.is_dir():
        raise InputError(f"state.path: {path} is a folder; name a file")
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"state.path: cannot write in {nearest}")
