"""All learning about objects, which happens after their frame has been published."""

from bisect import bisect_left
from collections import deque
from dataclasses import dataclass
from itertools import compress

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.events import NewSubject
from mpdf_ros.core.ledger import Entry
from mpdf_ros.objects.frame import Frame
from mpdf_ros.objects.leads import Leads
from mpdf_ros.objects.matching import affinities, assign, least_hit
from mpdf_ros.objects.memory import Memory
from mpdf_ros.objects.panel import Panel
from mpdf_ros.objects.results import FrameRecord, GradedFrame
from mpdf_ros.objects.sample import Published, Sample
from mpdf_ros.objects.sightings import BOX, LABEL, SCORE, Sightings, labels_of

MOST_BYTES = 32 * 2**20
"""Of the frames that wait for their labels."""
MOST_EARLY = 64
FORGET = 0.9998
"""For each frame, of how many objects of each label there have been."""
BY_PEERS_EVERY = 5
"""Sources teach each other on one frame in so many, as the next few would say the same."""


@dataclass(frozen=True, eq=False)
class Labels:
    """A labelled frame, or what a trusted source saw."""

    key: str
    stamp_ns: int
    seen: Sightings


@dataclass(eq=False)
class _Ungraded:
    frame: Frame
    record: FrameRecord
    entries: dict[int, Entry]
    objects: Flags
    """Those that no labels have covered."""
    origins: set[str]
    """The sections whose labels may still come."""


class Study:
    def __init__(self, config: Config, panel: Panel) -> None:
        self.queue: list[Published | Labels | NewSubject] = []
        self.sample = Sample(panel)
        self.learns = True
        """If not, labels only grade the objects."""
        self._panel = panel
        self._tolerance_ns = nanoseconds(config.outcomes.tolerance_ms)
        self._same_ns = min(self._tolerance_ns, nanoseconds(config.gather.tolerance_ms))
        self._most_frames = config.outcomes.max_pending
        self._origins = set(panel.eyes) - set(panel.channels)
        self._frames = 0
        self._last_labels: Labels | None = None
        self._drop_frames()

    def forget_recent(self) -> None:
        """Both now and after the frames that are queued, which would leave a memory."""
        self._drop_frames()
        self.queue.append(NewSubject())

    def catch_up(self) -> list[FrameRecord | GradedFrame]:
        queue, self.queue = self.queue, []
        learned: list[FrameRecord | GradedFrame] = []
        for item in queue:
            due: list[Labels] = []
            if isinstance(item, Published):
                learned.append(self._observe(item))
                due += self._early
                self._early.clear()
            elif isinstance(item, Labels):
                due.append(item)
            else:
                self._drop_frames()
            learned += filter(None, map(self._grade, due))
        return learned

    def _drop_frames(self) -> None:
        self._panel.memory, self._panel.leads = Memory(), Leads(self._panel.recaller)
        self._stamps: deque[int] = deque()
        """Of the last frames. Those that still wait for labels are also in `_ungraded`."""
        self._ungraded: dict[int, _Ungraded] = {}
        self._bytes = 0
        self._early: deque[Labels] = deque(maxlen=MOST_EARLY)

    def _observe(self, published: Published) -> FrameRecord:
        panel, frame = self._panel, published.talk.frame
        entries = self.sample.take(published, self._worth_studying(frame))
        record = _frame_record(published, panel.names, entries)
        if not frame.seen:
            return record
        saw = frame.evidence.saw[frame.asked]
        saw[:, panel.recaller] = False
        recalled = frame.recalled[frame.asked]
        panel.memory = frame.memory.after(
            frame.stamp_ns, record.fused, np.array(record.ids, np.int64), recalled, saw.any(1)
        )
        probable = record.fused[record.fused[:, SCORE] > 0.5]
        panel.shapes.measure(probable)
        panel.met[:] = FORGET * panel.met + np.bincount(labels_of(probable), None, len(panel.met))
        self._frames += 1
        self._compare(frame)
        self._follow_leads(published.talk.unrefined, frame)
        self._keep(_Ungraded(frame, record, entries, frame.asked.copy(), set(self._origins)))
        return record

    def _keep(self, ungraded: _Ungraded) -> None:
        self._stamps.append(ungraded.frame.stamp_ns)
        self._ungraded[ungraded.frame.stamp_ns] = ungraded
        self._bytes += ungraded.frame.size
        while len(self._stamps) > self._most_frames or self._bytes > MOST_BYTES:
            self._release(self._stamps.popleft())

    def _release(self, stamp_ns: int) -> None:
        if ungraded := self._ungraded.pop(stamp_ns, None):
            self._bytes -= ungraded.frame.size

    def _worth_studying(self, frame: Frame) -> list[int]:
        """Those that labels could grade. Others would look foreign, and undo the vote's trust."""
        places = range(len(frame.asked))
        if self._last_labels is None:
            return list(compress(places, frame.asked))
        return list(compress(places, frame.asked & self._covers(self._last_labels, frame)))

    def _covers(self, labels: Labels, frame: Frame) -> Flags:
        panel = self._panel
        return panel.eyes[labels.key].can_see(labels.seen, frame.places, panel.shapes.heights_m)

    def _compare(self, frame: Frame) -> None:
        """What the 2D detectors show of the 3D ones."""
        panel = self._panel
        solid = [channel for channel, seen in frame.seen.items() if seen.solid]
        flat = [channel for channel, seen in frame.seen.items() if not seen.solid]
        if not (panel.rig.camera and solid and flat):
            return
        drawn = frame.table[:, flat]
        drawn = drawn[np.arange(len(drawn)), drawn[..., SCORE].argmax(1)]
        for channel in solid:
            panel.alignments[channel].observe(frame.seen[channel].rows, drawn, panel.rig.camera)
        if self._frames % BY_PEERS_EVERY == 0:
            panel.shapes.compare(frame.table, drawn, solid)

    def _follow_leads(self, unrefined: Frame, frame: Frame) -> None:
        panel = self._panel
        for source in panel.council.refinements.offering:
            if panel.count + source not in frame.seen:
                panel.leads.skip(source)
                continue
            added = frame.confidences.copy()
            added[: len(unrefined.asked)] -= unrefined.confidences * unrefined.asked
            saw = frame.evidence.saw[:, panel.count + source]
            panel.leads.follow(source, added[saw], panel.stakes[frame.labels[saw]])

    def _grade(self, labels: Labels) -> GradedFrame | None:
        self._last_labels = labels
        waiting = self._find(labels)
        if waiting is None or labels.key not in waiting.origins:
            return None
        waiting.origins.remove(labels.key)
        if not waiting.origins:
            self._release(waiting.frame.stamp_ns)
        panel, frame, true = self._panel, waiting.frame, labels.seen.rows
        objects, rows = _pair(frame, labels.seen)
        truths = np.full(len(frame.table), len(panel.labels))
        truths[objects] = labels_of(true[rows])
        covered = self._covers(labels, frame)
        covered[objects] = True
        covered &= waiting.objects
        waiting.objects &= ~covered
        if self.learns and True in covered.tolist():
            panel.worth.learn(frame.evidence, frame.votes, truths, frame.voting & covered[:, None])
        if self.learns and not labels.seen.solid and len(objects):
            table = frame.table[objects]
            alike = table[..., LABEL] == true[rows, LABEL, None]
            alike[:, panel.recaller] = False
            panel.shapes.learn(table, true[rows, BOX], alike)
        graded = tuple(
            self.sample.grade(entry, int(truths[place]), self.learns)
            for place, entry in waiting.entries.items()
            if covered[place]
        )
        return GradedFrame(waiting.record, labels.seen, panel.eyes[labels.key].knows, graded)

    def _find(self, labels: Labels) -> _Ungraded | None:
        """The frame nearest to the labels. They wait if a nearer one may yet come."""
        stamp_ns = labels.stamp_ns
        if not self._stamps or self._stamps[-1] < stamp_ns - self._same_ns:
            self._early.append(labels)
            return None
        place = bisect_left(self._stamps, stamp_ns)
        near = [self._stamps[i] for i in (place - 1, place) if 0 <= i < len(self._stamps)]
        nearest_ns = min(near, key=lambda other: abs(other - stamp_ns))
        within = abs(nearest_ns - stamp_ns) <= self._tolerance_ns
        return self._ungraded.get(nearest_ns) if within else None


def _frame_record(
    published: Published, names: tuple[str, ...], entries: dict[int, Entry]
) -> FrameRecord:
    frame, ids = published.talk.frame, published.ids
    opinions = np.empty((*frame.heard.shape, 3))
    opinions[..., 0], opinions[..., 1] = frame.table[..., SCORE], frame.evidence.labels
    opinions[..., 2] = np.where(frame.heard, 1 - frame.opinions[..., -1], np.nan)
    return FrameRecord(
        published.decision,
        {names[channel]: seen.rows for channel, seen in frame.seen.items()},
        tuple(compress(ids, frame.asked.tolist())),
        _decided_places(frame)[frame.asked],
        names,
        opinions[frame.asked],
        {ids[place]: entry.record for place, entry in entries.items()},
    )


def _decided_places(frame: Frame) -> Floats:
    places = frame.places.copy()
    places[:, SCORE], places[:, LABEL] = frame.confidences, frame.labels
    return places


def _pair(frame: Frame, truth: Sightings) -> tuple[Integers, Integers]:
    """Objects with the true rows that they found. Of two on one row, the more probable has it."""
    places = _decided_places(frame)
    near = affinities(places, truth.rows, 1.0)
    merits = (near >= least_hit(truth)) & frame.asked[:, None]
    same = places[:, LABEL, None] == truth.rows[:, LABEL]
    return assign(merits * (2 * same + frame.confidences[:, None] + near / 10))
