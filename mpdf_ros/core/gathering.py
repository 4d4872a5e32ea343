"""From a subject's opinions, at different rates and stamps, to its cases."""

from collections import deque
from typing import NamedTuple

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.case import Case
from mpdf_ros.core.stream import KEPT, Stream
from mpdf_ros.core.subject import Instant, Subject

DEADLINE_SHARE = 0.9
"""Cases close this far into the deadline. The rest is for the driver to wake and publish."""
LONGEST_DEFAULT_HOLD_NS = 2_000_000_000
SILENCE_CONFIDENCE = 0.9


class Moment(NamedTuple):
    """What the cases of a batch have in common."""

    stamp_ns: int
    due_ns: int
    stamps: tuple[int, ...]


Gathered = tuple[Subject, list[Floats | None]]
"""A subject, and each source's opinion of it."""


class Gatherer:
    """Opens a subject's case at each trigger, and hands it over once waiting can add nothing."""

    def __init__(self, config: Config) -> None:
        self._sources = tuple(config.sources.values())
        self._labels = config.labels
        self._deadline_ns = nanoseconds(config.deadline_ms)
        self._tolerance_ns = nanoseconds(config.gather.tolerance_ms)
        lead, rate_hz = config.gather.lead, config.gather.rate_hz
        self._lead = None if lead is None else list(config.sources).index(lead)
        self._beat_ns = None if rate_hz is None else round(1e9 / rate_hz)
        self._on_call = config.on_call
        self._nothing = np.zeros(len(config.labels))
        vital = [(s.veto or s.required) and s.silence is None for s in self._sources]
        self._vital = [i for i, is_vital in enumerate(vital) if is_vital]
        self._others = deque(i for i, is_vital in enumerate(vital) if not is_vital)
        """The one that was last waited for comes first: most likely it still is."""

    def add(
        self,
        subject: Subject,
        source: int,
        stamp_ns: int,
        probabilities: Floats | None,
        period_ns: int | None,
        now_ns: int,
    ) -> None:
        """Take an opinion that the timeline has admitted."""
        if subject.started_ns is None:
            subject.started_ns = now_ns
            subject.next_beat_ns = None if self._beat_ns is None else now_ns + self._beat_ns
        stream, latest_ns = subject.streams[source], subject.latest_ns
        # Of parts that speak at one instant, a later one may change what the first had said.
        amends = period_ns and stream.differs(probabilities)
        stream.add(stamp_ns, probabilities, now_ns)
        if period_ns:
            stream.period_ns = period_ns
        if self._sources[source].silence is not None and latest_ns is not None:
            gap_ns = self.gap_ns(subject)
            next_ns = subject.open[0].stamp_ns if subject.open else latest_ns + gap_ns
            holds_ns = max(self.max_ages_ns(subject)[source], gap_ns + self._tolerance_ns)
            if next_ns - stamp_ns > holds_ns:
                stream.unusable_ns = now_ns
        if self._beat_ns is not None:
            return
        if self._lead not in (None, source) and self._is_expected(subject, self._lead or 0, now_ns):
            return
        if latest_ns is None or stamp_ns > latest_ns + self._tolerance_ns:
            self._open(subject, stamp_ns, now_ns)
        elif amends and not subject.open and stamp_ns >= latest_ns - self._tolerance_ns:
            self._open(subject, max(stamp_ns, latest_ns + 1), now_ns)

    def open_without_lead(self, subject: Subject, now_ns: int) -> bool:
        """In place of the fallback, open a case if the lead is overdue and another still speaks."""
        if self._lead is None or subject.latest_ns is None:
            return False
        stamps = [s.stamps[-1] for s in subject.streams if s.stamps and s.keeps_pace(now_ns)]
        if not stamps or max(stamps) <= subject.latest_ns + self._tolerance_ns:
            return False
        self._open(subject, max(stamps), now_ns)
        return True

    def open_now(self, subject: Subject, now_ns: int, offset_ns: int) -> None:
        """Open a case about the present, whatever the trigger."""
        self._open(subject, self.present_stamp(subject, now_ns, offset_ns), now_ns)

    def collect(
        self,
        subject: Subject,
        batches: dict[Moment, list[Gathered]],
        now_ns: int,
        offset_ns: int,
        everything: bool,
    ) -> None:
        """Move the cases whose gathering is over into `batches`."""
        beat_ns, next_ns = self._beat_ns, subject.next_beat_ns
        if beat_ns and next_ns is not None and now_ns >= next_ns:
            subject.next_beat_ns = next_ns + ((now_ns - next_ns) // beat_ns + 1) * beat_ns
            self.open_now(subject, now_ns, offset_ns)
            everything = True
        while subject.open:
            instant = subject.open[0]
            subject.waits_until_ns = self._worth_waiting_until(subject, instant, now_ns)
            if now_ns < subject.waits_until_ns and not everything and len(subject.open) < KEPT:
                return
            del subject.open[0]
            subject.deliberating += 1
            said, stamps = self._opinions_at(subject, instant.stamp_ns, now_ns)
            moment = Moment(instant.stamp_ns, instant.due_ns, stamps)
            batches.setdefault(moment, []).append((subject, said))

    def stack(self, moment: Moment, gathered: list[Gathered]) -> Case:
        """The cases of a batch."""
        count, nothing = len(self._sources), self._nothing
        opinions = np.zeros((len(gathered), 2 * count, len(nothing)))
        opinions[:, :count] = [[nothing if p is None else p for p in said] for _, said in gathered]
        unrefined = [False] * count
        heard = np.array([[p is not None for p in said] + unrefined for _, said in gathered])
        votes, last = [subject.recall() for subject, _ in gathered], None
        if any(vote is not None for vote in votes):
            last = np.array([nothing if vote is None else vote for vote in votes])
        return Case(moment.stamp_ns, opinions, heard, moment.stamps, last)

    def gap_ns(self, subject: Subject | None) -> int:
        """The longest usual time between two cases, on this subject or on a new one."""
        if self._beat_ns is not None:
            return self._beat_ns
        if subject is None:
            return self._deadline_ns
        streams = subject.streams if self._lead is None else [subject.streams[self._lead]]
        newest_ns = max([stream.arrived_ns or 0 for stream in streams])
        gap_ns = 0
        for stream in streams:
            quicker = stream.period_ns and (not gap_ns or stream.period_ns < gap_ns)
            if quicker and stream.is_live(newest_ns, self._deadline_ns):
                gap_ns = stream.period_ns or 0
        return gap_ns or self._deadline_ns

    def present_stamp(self, subject: Subject, now_ns: int, offset_ns: int) -> int:
        """The present on the sources' clock, later than every case so far.

        `offset_ns` is the timeline's, for when no source is live.
        """
        live = (s.delay_ns for s in subject.streams if s.is_live(now_ns, self._deadline_ns))
        stamp_ns = now_ns - min(live, default=offset_ns)
        return stamp_ns if subject.latest_ns is None else max(stamp_ns, subject.latest_ns + 1)

    def drop_cases(self, subject: Subject, now_ns: int) -> None:
        subject.open.clear()
        if self._beat_ns and subject.next_beat_ns is not None and subject.next_beat_ns <= now_ns:
            subject.next_beat_ns = now_ns + self._beat_ns

    def max_ages_ns(self, subject: Subject) -> list[int]:
        """How long each source's opinion holds.

        By default that is two periods, plus the time by which the source trails the quickest. Where
        all speak of the same instants, it is only until the next is due: a missing opinion is then
        better left out than replaced with one about another instant.
        """
        streams = subject.streams
        periods = [stream.period_ns for stream in streams if stream.period_ns]
        shortest = min(periods, default=0)
        in_step = self._beat_ns is None and max(periods, default=0) <= 1.25 * shortest
        in_step = in_step and self._share_stamps(streams)
        quickest = min((s.delay_ns for s in streams if s.stamps), default=0)
        ages = []
        for source, stream in zip(self._sources, streams, strict=True):
            period = stream.period_ns or shortest or self._beat_ns or 0
            if source.max_age_ms is not None:
                ages.append(nanoseconds(source.max_age_ms))
            elif in_step:
                ages.append(min(period * 9 // 10, LONGEST_DEFAULT_HOLD_NS))
            else:
                ages.append(min(2 * period + stream.delay_ns - quickest, LONGEST_DEFAULT_HOLD_NS))
        return ages

    def _opinions_at(
        self, subject: Subject, stamp_ns: int, now_ns: int
    ) -> tuple[list[Floats | None], tuple[int, ...]]:
        """Each source's opinion that holds at this instant, and its stamp."""
        said: list[Floats | None] = [None] * len(self._sources)
        stamps, max_ages = [stamp_ns] * len(said), None
        for i, stream in enumerate(subject.streams):
            place = stream.find(stamp_ns, self._tolerance_ns, 0)
            if place is None and stream.stamps:
                max_ages = max_ages or self.max_ages_ns(subject)
                place = stream.find(stamp_ns, self._tolerance_ns, max_ages[i])
            if place is not None:
                stamps[i], said[i] = stream.stamps[place], stream.opinions[place]
            elif (label := self._sources[i].silence) and self._is_silent(stream, now_ns):
                opinion = self._nothing + (1 - SILENCE_CONFIDENCE) / (len(self._labels) - 1)
                opinion[self._labels.index(label)], said[i] = SILENCE_CONFIDENCE, opinion
        return said, tuple(stamps)

    def _is_expected(self, subject: Subject, source: int, now_ns: int) -> bool:
        """Whether it is live, or has not had the time to start."""
        stream, started_ns = subject.streams[source], subject.started_ns
        if stream.arrived_ns is not None:
            return stream.is_live(now_ns, self._deadline_ns)
        starting = started_ns is None or now_ns - started_ns <= 3 * self._deadline_ns
        return starting and source not in self._on_call

    def _is_silent(self, stream: Stream, now_ns: int) -> bool:
        """A detector whose messages are late, malformed or on another clock has found something."""
        patience_ns = max(self._deadline_ns, min(stream.period_ns or 0, LONGEST_DEFAULT_HOLD_NS))
        return stream.unusable_ns is None or now_ns - stream.unusable_ns > 3 * patience_ns

    def _share_stamps(self, streams: list[Stream]) -> bool:
        """Whether the live sources' stamps fall on one beat, and not only at one rate."""
        newest_ns = max(stream.arrived_ns or 0 for stream in streams)
        live = [s for s in streams if s.stamps and s.is_live(newest_ns, self._deadline_ns)]
        stamp_ns = min((stream.stamps[-1] for stream in live), default=0)
        return all(stream.is_on_beat(stamp_ns, self._tolerance_ns) for stream in live)

    def _open(self, subject: Subject, stamp_ns: int, now_ns: int) -> None:
        subject.latest_ns = stamp_ns
        due_ns = now_ns + round(DEADLINE_SHARE * self._deadline_ns)
        subject.open.append(Instant(stamp_ns, now_ns, due_ns))

    def _worth_waiting_until(self, subject: Subject, instant: Instant, now_ns: int) -> int:
        """Half the deadline for a source that owes an opinion, and all of it for a vital one."""
        for source in self._vital:
            if self._is_awaited(subject, source, instant.stamp_ns, instant.due_ns, now_ns):
                return instant.due_ns
        halfway_ns = instant.opened_ns + self._deadline_ns // 2
        for source in self._others:
            if self._is_awaited(subject, source, instant.stamp_ns, halfway_ns, now_ns):
                if source != self._others[0]:
                    self._others.rotate(-self._others.index(source))
                return halfway_ns
        return now_ns

    def _is_awaited(
        self, subject: Subject, source: int, stamp_ns: int, limit_ns: int, now_ns: int
    ) -> bool:
        """Not if its next opinion would come too late, and the one that it has still holds."""
        stream = subject.streams[source]
        if not stream.owes(stamp_ns, self._tolerance_ns):
            return False
        return self._is_expected(subject, source, now_ns) and not (
            stream.stamps
            and stream.stamps[-1] + (stream.period_ns or 0) + stream.delay_ns > limit_ns
            and stamp_ns - stream.stamps[-1] <= self.max_ages_ns(subject)[source]
        )
