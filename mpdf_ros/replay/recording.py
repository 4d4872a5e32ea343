"""A recording as a stream of events, whether it is a bag or a node's journal."""

import heapq
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from mpdf_ros.config import Config
from mpdf_ros.config.section import SECOND_NS, nanoseconds
from mpdf_ros.core.driving import Driven
from mpdf_ros.core.events import (
    Answer,
    Detections,
    Event,
    Opinion,
    Opinions,
    Outcome,
    Refinement,
    Retune,
    Tick,
)
from mpdf_ros.core.timeline import SKEW_NS
from mpdf_ros.core.views import Policy
from mpdf_ros.errors import InputError
from mpdf_ros.objects import make_arbiter
from mpdf_ros.replay.bags import Bag, Progress, open_bag
from mpdf_ros.replay.events import bag_events
from mpdf_ros.replay.truth import read_frames, read_truth
from mpdf_ros.replay.truth_times import Span
from mpdf_ros.storage.journal import Segment, is_journal, open_journal

Stream = Iterator[tuple[int, Event]]

EVENTS_FOR_SKEW = 200


class Recording:
    """A bag or a journal, perhaps with a CSV whose truth replaces that of `outcomes.topic`."""

    def __init__(
        self,
        path: Path | str,
        truth: Path | None = None,
        distro: str | None = None,
        msg_dir: Path | None = None,
        warn: Callable[[str], None] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.path = Path(path)
        self._truth = truth
        self._arguments = (self.path, truth, distro, msg_dir)
        self.warn: Callable[[str], None] = cache(warn or logging.getLogger(__name__).warning)
        """It gives each warning once, however often the recording is played."""
        self.bag: Bag | None = None
        self.segments: list[Segment] = []
        if is_journal(path):
            self.segments = _latest_question(open_journal(path, self.warn), self.warn)
        else:
            self.bag = open_bag(
                path, distro=distro, msg_dir=msg_dir, warn=self.warn, progress=progress
            )

    def quiet(self) -> "Recording":
        """The same recording with no warnings or progress, for further passes."""
        return _quietly(*self._arguments)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process opens it anew, quietly."""
        return _quietly, self._arguments

    @property
    def config(self) -> Config | None:
        """The one that a journal was written with. A bag has none."""
        return self.segments[0].header.config if self.segments else None

    def events(self, config: Config) -> Stream:
        """What a fresh arbiter with this config would be given. Each call starts anew."""
        if self._truth is not None:
            outcomes = config.outcomes.model_copy(update={"topic": "", "topics": ()})
            config = config.model_copy(update={"outcomes": outcomes})
        stream = bag_events(self.bag, config) if self.bag else self._journal_events(config)
        return stream if self._truth is None else self._with_truth(stream, self._truth, config)

    def span(self, config: Config) -> Span:
        first = itertools.islice(self.events(config), EVENTS_FOR_SKEW)
        return Span(*self._times(), _skew_ns(first))

    def repeats(self, config: Config) -> bool:
        """Whether `runs` will repeat a node's run exactly, with `live` streams."""
        unused = {"node", "state"}
        return (
            self.config is not None
            and self._truth is None
            and self.config.model_dump(exclude=unused) == config.model_dump(exclude=unused)
        )

    def runs(self, config: Config, policy: Policy) -> Iterator[tuple[Driven, Stream]]:
        """Arbiters to drive in turn: a journal's from their checkpoints, or else one fresh one."""
        if self.repeats(config):
            yield from ((segment.restore(policy), segment.events()) for segment in self.segments)
        else:
            yield make_arbiter(config, policy), self.events(config)

    def _journal_events(self, config: Config) -> Stream:
        known = self.segments[0].header.config
        if known.learned_labels != config.learned_labels:
            raise InputError(
                f"labels: {self.path} was recorded with [{', '.join(known.learned_labels)}]"
            )
        if unknown := [name for name in config.sources if name not in known.sources]:
            raise InputError(f"sources.{unknown[0]}: {self.path} has no such source")
        entries = (entry for segment in self.segments for entry in segment.events())
        inputs = (entry for entry in entries if self._is_input(entry[1], config))
        return itertools.chain(self.segments[0].mounts(), inputs)

    def _is_input(self, event: Event, config: Config) -> bool:
        """Timers, agents' answers and retuning belong to the run that was recorded."""
        if isinstance(event, Opinion | Refinement | Opinions):
            return event.source in config.sources
        if isinstance(event, Detections) and event.key.startswith("sources."):
            return event.key.split(".")[1] in config.sources
        if isinstance(event, Detections):
            return self._truth is None or event.key != "outcomes"
        if isinstance(event, Outcome):
            return self._truth is None or bool(event.origin)
        return not isinstance(event, Tick | Answer | Retune)

    def _with_truth(self, stream: Stream, truth: Path, config: Config) -> Stream:
        """An outcome arrives a second after the deadline, so none helps to decide its instant."""
        first = list(itertools.islice(stream, EVENTS_FOR_SKEW))
        span = Span(*self._times(), _skew_ns(first))
        about: list[tuple[int, Event]]
        if config.objects:
            frames = read_frames(truth, config.objects.labels, span, self.warn)
            about = [(frame.stamp_ns, frame) for frame in frames]
        else:
            outcomes = read_truth(truth, config.labels, span, self.warn, config.has_subjects)
            about = [(outcome.end_ns or outcome.start_ns, outcome) for outcome in outcomes]
        deadline_ns = nanoseconds(config.deadline_ms)
        told = (
            (min(stamp_ns + span.skew_ns + SECOND_NS, span.end_ns) + deadline_ns, event)
            for stamp_ns, event in about
        )
        merged = heapq.merge(itertools.chain(first, stream), told, key=lambda entry: entry[0])
        return self._naming_strays(merged, truth) if config.has_subjects else iter(merged)

    def _naming_strays(self, stream: Iterable[tuple[int, Event]], truth: Path) -> Stream:
        """A misspelt key would otherwise grade nothing, and say nothing."""
        named: set[str] = set()
        told: set[str] = set()
        for now_ns, event in stream:
            if isinstance(event, Opinions):
                named.update(event.subjects)
            elif isinstance(event, Outcome) and not event.origin:
                told.add(event.subject)
            yield now_ns, event
        if strays := sorted(told - named):
            some = ", ".join(f"{key[:60]!r}" for key in strays[:5])
            self.warn(f"{truth}: no source names {len(strays)} of its subjects, such as {some}")

    def _times(self) -> tuple[int, int]:
        if self.bag:
            return self.bag.start_ns, self.bag.end_ns
        last = self.segments[-1]
        end_ns = max((now_ns for now_ns, _ in last.events()), default=last.header.started_ns)
        return self.segments[0].header.started_ns, end_ns


def _quietly(path: Path, truth: Path | None, distro: str | None, msg_dir: Path | None) -> Recording:
    return Recording(path, truth, distro, msg_dir, warn=lambda _: None)


def _latest_question(segments: list[Segment], warn: Callable[[str], None]) -> list[Segment]:
    """A node that restarts with other labels or sources goes on in the same folder."""
    asked = [(s.header.config.learned_labels, list(s.header.config.sources)) for s in segments]
    kept = []
    for segment, question in zip(segments, asked, strict=True):
        if question == asked[-1]:
            kept.append(segment)
        else:
            warn(f"{segment.path} has other labels or sources, and is left out; open it alone")
    return kept


def _skew_ns(events: Iterable[tuple[int, Event]]) -> int:
    lags = sorted(
        now - e.stamp_ns for now, e in events if isinstance(e, Opinion | Opinions | Detections)
    )
    usual_ns = lags[len(lags) // 2] if lags else 0
    return usual_ns if abs(usual_ns) > SKEW_NS else 0
