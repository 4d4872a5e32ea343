"""A recording and a config, ready to be driven through the core as often as is needed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mpdf_ros.analysis.history import Chronicle, History
from mpdf_ros.config import Config, with_changes
from mpdf_ros.core.driving import Driven, Happening, drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Event
from mpdf_ros.core.views import Policy
from mpdf_ros.errors import InputError
from mpdf_ros.objects import make_arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.grading import drive_and_grade
from mpdf_ros.replay.recording import Recording
from mpdf_ros.replay.run import with_warnings, without_run_out
from mpdf_ros.storage import state

Stream = Iterable[tuple[int, Event]]

Watcher = Callable[[Driven, Happening], None]

HEALTH_EVERY = 5
"""Instants."""


@dataclass(frozen=True, eq=False)
class Playback:
    recording: Recording
    config: Config
    state_path: Path | None = None
    learning: bool = True
    """If not, outcomes only grade the decisions, and the arbiter never sees them."""

    @property
    def policy(self) -> Policy:
        return load_policy(self.config.policy)

    @property
    def exact(self) -> bool:
        """Whether this repeats a node's run. Its policy's file may since have moved."""
        recorded, config = self.recording.config, self.config
        if recorded is None or self.state_path or not self.learning:
            return False
        if self.policy.digest == self.recording.segments[0].header.policy_digest:
            config = with_changes(config, {"deliberation.policy": recorded.deliberation.policy})
        return self.recording.repeats(config)

    def warn(self, text: str) -> None:
        self.recording.warn(text)

    def changed(self, changes: Mapping[str, Any]) -> "Playback":
        return replace(self, config=with_changes(self.config, changes))

    def quiet(self) -> "Playback":
        """For further passes, perhaps in another process: with no warnings and no progress bar."""
        return replace(self, recording=self.recording.quiet())

    def events(self) -> Stream:
        return self.recording.events(self.config)

    def runs(self, first_segment: int = 0) -> Iterator[tuple[Driven, Stream]]:
        """Arbiters to `drive` in turn: a journal's from their checkpoints, or else a new one."""
        if not self.exact:
            yield self.new_arbiter(), self.events()
            return
        for segment in self.recording.segments[first_segment:]:
            yield segment.restore(self.policy), segment.events()

    def new_arbiter(self) -> Driven:
        """It knows the saved state, or else what a journal's node knew at the start."""
        arbiter, known = make_arbiter(self.config, self.policy), None
        if self.state_path:
            known = state.read_state(self.state_path)
        elif self.recording.segments:
            node = self.recording.segments[0].restore(self.policy)
            known = state.snapshot(node.config, node.arrays())
        for note in state.restore(known, self.config, arbiter.arrays()) if known else ():
            self.warn(note)
        return arbiter

    def drive(self, arbiter: Driven, stream: Stream, live: bool) -> Iterator[Happening]:
        """All that happens, with a warning for each notice."""
        happenings = (drive if self.learning else drive_and_grade)(arbiter, stream, live)
        return with_warnings(happenings, self.warn)

    def play(self) -> Iterator[tuple[Driven, Happening]]:
        """The whole recording, with the arbiter as it stands after each thing that happens."""
        live = self.exact
        for arbiter, events in self.runs():
            yield from ((arbiter, happening) for happening in self.drive(arbiter, events, live))

    def history(self, stream: Stream | None = None, watch: Watcher | None = None) -> History:
        """Of the whole recording, or of a new arbiter that is given this stream."""
        live = stream is None and self.exact
        chronicle, decisions, instants, last_ns = Chronicle(self.config), 0, 0, None
        for arbiter, events in self.runs() if stream is None else [(self.new_arbiter(), stream)]:
            happenings = self.drive(arbiter, events, live)
            for happening in happenings if live else without_run_out(happenings):
                if isinstance(happening, Decision):
                    if happening.decided_ns != last_ns:
                        if instants % HEALTH_EVERY == 0:
                            chronicle.note_health(arbiter.status())
                        instants, last_ns = instants + 1, happening.decided_ns
                    decisions += 1
                chronicle.add(happening)
                if watch:
                    watch(arbiter, happening)
        if not decisions:
            raise InputError(f"{self.recording.path} leads to no decision")
        return chronicle.history().where(slice(decisions))
