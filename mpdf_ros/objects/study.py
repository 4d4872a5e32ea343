"""All learning about objects, which happens after their frame has been published."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.case import Grade
from mpdf_ros.core.credit import Graded, assign_credit
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.learning import Learner
from mpdf_ros.core.ledger import Entry
from mpdf_ros.core.record import Action, Record, Round
from mpdf_ros.core.views import FEATURES
from mpdf_ros.objects.deliberation import FrameDeliberation
from mpdf_ros.objects.frame import Frame
from mpdf_ros.objects.matching import affinities, assign, least_hit
from mpdf_ros.objects.panel import Panel
from mpdf_ros.objects.results import FrameDecision, FrameRecord, GradedFrame
from mpdf_ros.objects.sightings import BOX, LABEL, SCORE, Sightings, labels_of

MOST_STUDIED = 4
"""Objects of one frame that the vote learns from. It takes them in turn."""
WELL_TAUGHT = 1000
"""After this many graded objects, one of each frame is enough."""
MOST_BYTES = 32 * 2**20
"""Of the frames that wait for their labels."""
MOST_EARLY = 64
FORGET = 0.9998


@dataclass(frozen=True, eq=False)
class Published:
    talk: FrameDeliberation
    decision: FrameDecision
    ids: Integers


@dataclass(frozen=True, eq=False)
class Labels:
    """A labelled frame, or what a trusted source saw."""

    key: str
    stamp_ns: int
    seen: Sightings


@dataclass(eq=False)
class _Waiting:
    frame: Frame
    record: FrameRecord
    entries: dict[int, Entry]
    ungraded: Flags
    origins: set[str]


class Study(Learner):
    """The core's learner, given a few objects of each frame as its cases."""

    def __init__(self, config: Config, panel: Panel) -> None:
        super().__init__(panel.guard.config, panel.council, panel.guard.threshold)
        self.pending: list[Published | Labels] = []
        self._panel = panel
        self._tolerance_ns = nanoseconds(config.outcomes.tolerance_ms)
        self._same_ns = min(self._tolerance_ns, nanoseconds(config.gather.tolerance_ms))
        self._most_frames = config.outcomes.max_pending
        self._serial = self._frames = 0
        self.learns = True
        """If not, labels only grade the objects."""
        self.drop_frames()

    def drop_frames(self) -> None:
        self._waiting: deque[_Waiting] = deque()
        self._bytes = 0
        self._early: deque[Labels] = deque(maxlen=MOST_EARLY)

    def catch_up_frames(self) -> list[FrameRecord | GradedFrame]:
        pending, self.pending = self.pending, []
        learned: list[FrameRecord | GradedFrame] = []
        for item in pending:
            if isinstance(item, Published):
                learned.append(self._observe(item))
                due = list(self._early)
                self._early.clear()
            else:
                due = [item]
            learned += [graded for labels in due if (graded := self._grade(labels))]
        return learned

    def _observe(self, published: Published) -> FrameRecord:
        panel, frame, ids = self._panel, published.talk.frame, published.ids
        entries = self._study(published)
        places, asked = frame.places.copy(), frame.asked
        places[:, SCORE], places[:, LABEL] = frame.confidences, frame.labels
        chances = np.where(frame.heard, 1 - frame.opinions[..., -1], np.nan)
        record = FrameRecord(
            published.decision,
            {panel.names[channel]: seen.rows for channel, seen in frame.seen.items()},
            tuple(ids[asked].tolist()),
            places[asked],
            panel.names,
            np.stack((frame.table[..., SCORE], frame.evidence.labels, chances), 2).astype(float)[
                asked
            ],
            {int(ids[place]): entry.record for place, entry in entries.items()},
        )
        if not frame.seen:
            return record
        panel.memory = frame.memory.after(
            frame.stamp_ns, record.fused, ids[asked], frame.recalled[asked], frame.detected[asked]
        )
        probable = places[asked & (frame.confidences > 0.5)]
        panel.shapes.measure(probable)
        panel.met[:] = FORGET * panel.met + np.bincount(labels_of(probable), None, len(panel.met))
        self._compare(frame)
        self._waiting.append(_Waiting(frame, record, entries, frame.asked.copy(), set()))
        self._bytes += frame.size
        while len(self._waiting) > self._most_frames or self._bytes > MOST_BYTES:
            self._bytes -= self._waiting.popleft().frame.size
        return record

    def _compare(self, frame: Frame) -> None:
        """What the 2D detectors show of the 3D ones."""
        panel = self._panel
        solid, flat = np.zeros((2, 2 * panel.count), bool)
        for channel, seen in frame.seen.items():
            solid[channel], flat[channel] = seen.solid, not seen.solid
        if not (panel.rig.camera and solid.any() and flat.any()):
            return
        panel.shapes.compare(frame.table, flat, solid)
        drawn = frame.table[np.arange(len(frame.table)), (frame.table[..., SCORE] * flat).argmax(1)]
        drawn = drawn[frame.evidence.saw[:, flat].any(1)]
        for channel in np.flatnonzero(solid).tolist():
            panel.alignments[channel].observe(frame.seen[channel].rows, drawn, panel.rig.camera)

    def _study(self, published: Published) -> dict[int, Entry]:
        frame, count = published.talk.frame, self._panel.count
        places = np.flatnonzero(frame.asked)
        if not len(places):
            return {}
        # A stride keeps the sample fair to every kind of object, which calibration needs.
        stride = -(-len(places) // (MOST_STUDIED if self.credit[:, 0].max() < WELL_TAUGHT else 1))
        self._frames += 1
        places = places[self._frames % stride :: stride]
        masks = np.ones((count + 1, 2 * count), bool)
        masks[0, count:] = False
        masks[1:] = ~np.tile(np.eye(count, dtype=bool), 2)
        masks = (frame.voting[places, None] & masks).reshape(-1, 2 * count)
        votes = frame.votes_of(places.repeat(count + 1), masks).reshape(len(places), count + 1, -1)
        entries = {}
        for place, (unrefined, *without) in zip(places.tolist(), votes, strict=True):
            record = self._object_record(published, place, unrefined, np.array(without))
            self.council.track.observe(record)
            trace = self.council.beliefs.observe(record.case, record.voting[None], frame.votes[place, None])
            entries[place] = Entry(record, trace, [])
        return entries

    def _object_record(
        self, published: Published, place: int, unrefined: Floats, without: Floats
    ) -> Record:
        panel, talk, count = self._panel, published.talk, self._panel.count
        self._serial += 1
        frame = talk.frame
        case, voting, vote = (
            frame.case(place, self._serial),
            frame.voting[place],
            frame.votes[place],
        )
        refined, rounds = voting[count:], talk.steps.get(place, [])
        if refined.any():  # perhaps for the sake of another object
            first = voting & (np.arange(2 * count) < count)
            nothing = np.zeros((count, len(FEATURES))), np.zeros(count), np.zeros(count, np.int64)
            step, *rounds = rounds or [Round(first, unrefined, *nothing)]
            rounds = [
                replace(step, actions=np.where(refined, Action.REFINE, step.actions)),
                *rounds,
            ]
        beliefs, whole = self.council.beliefs, published.decision
        heard = [i for i in range(count) if case.heard[i]]
        decision = Decision(
            whole.stamp_ns,
            whole.decided_ns,
            whole.valid_until_ns,
            **vars(panel.guard.judge(case, vote, beliefs.verified, whole.decided_ns)),
            probabilities=tuple(vote.tolist()),
            heard=tuple(panel.names[i] for i in heard),
            refined=whole.refined,
            conceded=tuple(panel.names[i] for i in heard if not voting[i]),
            rounds=len(rounds),
        )
        return Record(case, tuple(rounds), voting, decision, beliefs.worth(case), without)

    def _grade(self, labels: Labels) -> GradedFrame | None:
        waiting = self._find(labels)
        if waiting is None or labels.key in waiting.origins:
            return None
        waiting.origins.add(labels.key)
        panel, frame, true = self._panel, waiting.frame, labels.seen.rows
        eye, nothing = panel.eyes[labels.key], len(panel.labels)
        objects, rows = _pair(frame, labels.seen)
        truths = np.full(len(frame.table), nothing)
        truths[objects] = labels_of(true[rows])
        covered = eye.can_see(labels.seen, frame.places, panel.shapes.heights_m)
        covered = (covered | (truths != nothing)) & waiting.ungraded
        waiting.ungraded &= ~covered
        if self.learns and covered.any():
            panel.worth.learn(frame.evidence, frame.votes, truths, frame.voting & covered[:, None])
        if self.learns and not labels.seen.solid and len(objects):
            table = frame.table[objects]
            alike = table[..., LABEL] == true[rows, LABEL, None]
            alike[:, panel.recaller] = False
            panel.shapes.learn(table, true[rows, BOX], alike)
        answers = np.arange(nothing + 1)
        graded = tuple(
            self._judge(entry, Grade(answers == truths[place], answers >= 0, frame.heard[place]))
            for place, entry in waiting.entries.items()
            if covered[place]
        )
        return GradedFrame(waiting.record, labels.seen, eye.knows, graded)

    def _judge(self, entry: Entry, grade: Grade) -> Graded:
        if self.learns:
            return self.learn(entry, grade)
        credit = assign_credit(entry.record, int(grade.possible.argmax()), self.council.costs)
        return Graded(entry.record, grade, credit)

    def _find(self, labels: Labels) -> _Waiting | None:
        """The frame nearest to the labels. They wait if a nearer one may yet come."""
        stamp_ns = labels.stamp_ns
        if not self._waiting or self._waiting[-1].frame.stamp_ns < stamp_ns - self._same_ns:
            self._early.append(labels)
            return None
        found, least_ns = None, self._tolerance_ns
        for waiting in reversed(self._waiting):
            ahead_ns = waiting.frame.stamp_ns - stamp_ns
            if abs(ahead_ns) <= least_ns:
                found, least_ns = waiting, abs(ahead_ns)
            if ahead_ns <= 0:
                break
        return found


def _pair(frame: Frame, truth: Sightings) -> tuple[Integers, Integers]:
    """Objects with the true rows that they found. Of two on one row, the more probable has it."""
    places = frame.places.copy()
    places[:, LABEL] = frame.labels
    near = affinities(places, truth.rows, 1.0)
    merits = (near >= least_hit(truth)) & frame.asked[:, None]
    same = places[:, LABEL, None] == truth.rows[:, LABEL]
    return assign(merits * (2 * same + frame.confidences[:, None] + near / 10))
