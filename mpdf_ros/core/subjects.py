"""The subjects of one arbiter: they are found as sources name them, and expire."""

from collections.abc import Iterator
from dataclasses import dataclass

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.stream import Stream
from mpdf_ros.core.subject import EXPIRY_NS, MOST_SUBJECTS, Subject


@dataclass(init=False)
class Subjects:
    """While no source names a subject there is one with no key, so the fallback still goes out."""

    by_key: dict[str, Subject]
    newest: list[Stream]
    """For each source, its stream in the subject that it last spoke of."""
    latest_ns: int | None
    """The stamp of the newest case on any subject."""
    lifetime_ns: int

    def __init__(self, config: Config) -> None:
        self.by_key, self.latest_ns = {}, None
        self.newest = [Stream() for _ in config.sources]
        holds_ms = [source.max_age_ms or 0 for source in config.sources.values()]
        self.lifetime_ns = max(EXPIRY_NS, nanoseconds(max(*holds_ms, 2 * config.deadline_ms)))

    def __iter__(self) -> Iterator[Subject]:
        return iter(self.by_key.values())

    def add(self, key: str, quiet_ns: int) -> Subject | None:
        """None if there is no room."""
        if key and (unnamed := self.by_key.get("")) and unnamed.started_ns is None:
            del self.by_key[""]
        if len(self.by_key) >= MOST_SUBJECTS:
            return None
        streams = [Stream(unusable_ns=stream.unusable_ns) for stream in self.newest]
        subject = self.by_key[key] = Subject(key, streams, quiet_ns, quiet_ns)
        return subject

    def note(self, subject: Subject, source: int, now_ns: int) -> None:
        """The source has spoken of it."""
        self.newest[source], subject.wake_ns = subject.streams[source], now_ns
        if self.latest_ns is None or (subject.latest_ns or 0) > self.latest_ns:
            self.latest_ns = subject.latest_ns

    def note_nothing(self, source: int, now_ns: int) -> None:
        """The source has spoken, and has no subject in view."""
        last = self.newest[source]
        self.newest[source] = Stream(
            period_ns=last.period_ns, arrived_ns=now_ns, unusable_ns=last.unusable_ns
        )

    def expire(self, subject: Subject, now_ns: int) -> bool:
        """Forget an idle subject that no source has named for long, and say if that was done."""
        if not subject.key or any(veto.until_ns >= now_ns for veto in subject.vetoes.values()):
            return False
        spoke_ns = [stream.arrived_ns or 0 for stream in subject.streams]
        if expired := now_ns - max(subject.started_ns or 0, *spoke_ns) > self.lifetime_ns:
            del self.by_key[subject.key]
        return expired

    def mark_unusable(self, source: int, now_ns: int) -> None:
        """A message of this source came that no case could use."""
        for stream in (self.newest[source], *(subject.streams[source] for subject in self)):
            stream.unusable_ns = now_ns
