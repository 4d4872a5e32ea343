"""The arbiter in a plain Python program, with no ROS."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mpdf_ros.config import Config, load_config, with_changes
from mpdf_ros.config.loader import validate
from mpdf_ros.config.schema import GatherConfig
from mpdf_ros.config.section import nanoseconds, suggest
from mpdf_ros.core import events
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.effects import AskRefinement, Decision, Notice
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.errors import InputError
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.recording import Recording
from mpdf_ros.replay.run import play
from mpdf_ros.storage import state

__all__ = ["Config", "Decider", "Decision", "InputError", "decide_recording", "load_config"]

Said = str | Mapping[str, float] | Sequence[float] | Floats | None
"""A label; probabilities by label, or in the order of the labels; or None for no opinion."""
Settings = Config | Mapping[str, Any] | Path | str

ROUNDING = 0.02

_log = logging.getLogger(__name__)


class Decider:
    """Settles one instant at each call, and learns from the outcomes that it is told.

    It keeps a clock of its own, which moves on by `deadline_ms` at each call.
    """

    def __init__(self, config: Settings) -> None:
        config = _as_config(config)
        if config.objects:
            raise InputError("a Decider settles labels; for objects, use decide_recording")
        local = {f"sources.{name}.remote": False for name in config.sources}
        held = {f"sources.{name}.max_age_ms": 0 for name in config.sources}
        cameras = {f"sources.{name}.perception": None for name in config.sources}
        self.config = with_changes(config, {**local, **held, **cameras}).model_copy(
            update={"gather": GatherConfig(rate_hz=None, tolerance_ms=0.001)}
        )
        self._arbiter = Arbiter(self.config, load_policy(config.policy))
        self._step_ns = nanoseconds(config.deadline_ms)
        self._stamp_ns = self._now_ns = 0

    def decide(
        self, opinions: Mapping[str, Said], refine: Callable[[str], Said] | None = None
    ) -> Decision:
        """`refine` is called with a source's name when a better look is worth paying for."""
        sources = self.config.sources
        for name in opinions:
            if name not in sources:
                raise InputError(f"there is no source '{name}'; {suggest(str(name), [*sources])}")
        # A veto closes the case at once, so those who hold one speak last.
        said = {
            name: self._probabilities(name, opinions.get(name, source.silence))
            for name, source in sorted(sources.items(), key=lambda item: item[1].veto)
        }
        self._stamp_ns = self._now_ns = stamp_ns = self._stamp_ns + self._step_ns
        queue: list[events.Event] = [events.Opinion(name, stamp_ns, p) for name, p in said.items()]
        decisions = []
        while queue or self._arbiter.busy:
            if not queue:
                self._now_ns = self._arbiter.wake_ns or self._now_ns
            event = queue.pop(0) if queue else events.Tick()
            for effect in self._arbiter.handle(event, self._now_ns):
                if isinstance(effect, AskRefinement):
                    better = self._probabilities(effect.source, refine and refine(effect.source))
                    # A nanosecond on, so that it also serves as the source's next frame.
                    queue.append(events.Refinement(effect.source, stamp_ns + 1, better))
                elif isinstance(effect, Decision):
                    decisions.append(effect)
                elif isinstance(effect, Notice):
                    _log.warning(effect.text)
        self._arbiter.reflect()
        return decisions[-1]

    def learn(self, decision: Decision, truth: str) -> None:
        """Tell it what was true, at once or up to `outcomes.max_pending` decisions later."""
        self._place(truth)
        outcome = events.Outcome(decision.stamp_ns, (truth,), end_ns=decision.stamp_ns)
        self._arbiter.handle(outcome, self._now_ns)
        self._arbiter.reflect()

    def status(self) -> tuple[SourceStatus, ...]:
        """Each source's health, counts and credit."""
        return self._arbiter.status()

    def save(self, path: Path | str) -> None:
        """What was learned, in the file that the node's `state.path` and `--load-state` read."""
        state.save_state(Path(path), state.snapshot(self.config, self._arbiter.arrays()))

    def load(self, path: Path | str) -> None:
        saved = state.read_state(Path(path))
        for note in state.restore(saved, self.config, self._arbiter.arrays()):
            _log.warning(note)

    def _place(self, label: str) -> int:
        labels = self.config.labels
        if label not in labels:
            raise InputError(f"{label!r} is no label; {suggest(str(label), [*labels])}")
        return labels.index(label)

    def _probabilities(self, source: str, said: Said) -> Floats | None:
        """Labels that a mapping leaves out share what is left."""
        if said is None:
            return None
        if isinstance(said, str):
            said = {said: self.config.sources[source].confidence}
        count = len(self.config.labels)
        try:
            if isinstance(said, Mapping):
                rest = max(1 - sum(said.values()), 0) / max(count - len(said), 1)
                scores = np.full(count, rest, np.float64)
                scores[[self._place(label) for label in said]] = list(said.values())
            else:
                scores = np.array(said, np.float64)
        except (TypeError, ValueError):
            scores = np.zeros(0)
        if scores.shape != (count,) or not (
            scores.min() >= 0 and abs(scores.sum() - 1) <= ROUNDING
        ):
            raise InputError(f"{source}: expected a label, or {count} probabilities that sum to 1")
        probabilities: Floats = scores / scores.sum()
        return probabilities


def decide_recording(
    path: Path | str, config: Settings | None = None, truth: Path | str | None = None
) -> Iterator[Decision]:
    """The decisions that `mpdf replay` would log, for a bag or a journal."""
    recording = Recording(path, None if truth is None else Path(truth))
    settled = recording.config if config is None else _as_config(config)
    if settled is None:
        raise InputError(f"{path} is a bag, so it needs a config")
    live = recording.repeats(settled)
    runs = recording.runs(settled, load_policy(settled.policy))
    happenings = play(runs, live, recording.warn)
    return (happening for happening in happenings if isinstance(happening, Decision))


def _as_config(config: Settings) -> Config:
    if isinstance(config, Config):
        return config
    if isinstance(config, Mapping):
        return validate(Config, config, "the config")
    return load_config(config)
