"""From a command's arguments to what it works on. Import it inside the command: it is slow."""

from pathlib import Path
from typing import TYPE_CHECKING

from mpdf_ros.config import Config, load_config, parse_overrides, with_changes
from mpdf_ros.errors import InputError
from mpdf_ros.replay.console import progress, warn
from mpdf_ros.replay.recording import Recording
from mpdf_ros.storage.atomic import refuse_overwriting

if TYPE_CHECKING:
    from mpdf_ros.analysis.playback import Playback


def open_recording(
    path: Path, truth: Path | None, distro: str | None, msg_dir: Path | None
) -> Recording:
    """With warnings and a progress bar on standard error."""
    return Recording(path, truth, distro, msg_dir, warn, progress)


def config_for(recording: Recording, path: Path | None, settings: list[str] | None) -> Config:
    """From `--config`, or else the journal's own, with the changes of `--set`."""
    overrides = parse_overrides(settings or ())
    if path is not None:
        return load_config(path, overrides)
    if recording.config is None:
        raise InputError(f"a bag needs --config FILE; 'mpdf init {recording.path}' writes one")
    return with_changes(recording.config, overrides) if overrides else recording.config


def open_playback(
    path: Path,
    config_path: Path | None,
    settings: list[str] | None,
    truth: Path | None,
    distro: str | None,
    msg_dir: Path | None,
    state: Path | None,
    learning: bool,
) -> "Playback":
    from mpdf_ros.analysis.playback import Playback  # it brings scipy, which replay does without

    recording = open_recording(path, truth, distro, msg_dir)
    config = config_for(recording, config_path, settings)
    warn_of_unloaded_state(recording, config, state)
    return Playback(recording, config, state, learning)


def warn_of_unloaded_state(recording: Recording, config: Config, state: Path | None) -> None:
    """Or the user would take an untaught run for what the robot does."""
    if config.state.path and state is None and not recording.repeats(config):
        recording.warn(
            f"only the node loads 'state.path'; to start from it here, give --load-state "
            f"{config.state.path}"
        )


def check_output(output: Path | None, config: Config, *inputs: Path | None) -> None:
    """Before the work begins. The config's policy is an input too."""
    if output is None:
        return
    if output.is_dir():
        raise InputError(f"{output} is a folder; name a file to write")
    refuse_overwriting(output, Path(config.deliberation.policy).expanduser(), *inputs)
