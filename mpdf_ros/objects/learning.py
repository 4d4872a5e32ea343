"""What frames and their labels teach, once they have been published."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.core.docket import Settled
from mpdf_ros.core.events import NewSubject, Outcome
from mpdf_ros.core.learning import Learner
from mpdf_ros.core.ledger import Ledger, Pending
from mpdf_ros.core.record import Record
from mpdf_ros.kernels.boxes import BOX, IMAGE, LABEL, SCORE
from mpdf_ros.objects.frame import Frame, frame_of, leading
from mpdf_ros.objects.fusion import Fusion
from mpdf_ros.objects.late import await_late
from mpdf_ros.objects.matching import affinities, assign, least_hit
from mpdf_ros.objects.publishing import object_decision
from mpdf_ros.objects.results import FrameDecision, FrameRecord, GradedFrame
from mpdf_ros.objects.scoring import Evidence
from mpdf_ros.objects.sightings import Sightings, labels_of, views_of

FORGET = 0.9998
"""For each frame, of how many objects of each label there have been."""
BY_PEERS_EVERY = 5
"""Sources teach each other on one frame in so many, as the next few would say the same."""
MOST_SAMPLED = 4
"""Objects of one frame that the vote learns from. It takes them in turn."""
WELL_TAUGHT = 1000
"""After this many graded objects, one of each frame is enough."""
MOST_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Labels(Outcome):
    """A labelled frame, or what a trusted source saw. Its `origin` is its key in the config."""

    seen: Sightings = field(kw_only=True)


@dataclass(eq=False)
class Waiting:
    """A frame in the ledger. Its arrays are of the objects in its record."""

    stamp_ns: int
    size: int
    record: FrameRecord
    table: Floats
    evidence: Evidence
    votes: Floats
    voting: Flags
    ungraded: Flags
    graded_by: tuple[str, ...] = ()
    subject: str = ""


class FrameLearner:
    def __init__(self, config: Config, fusion: Fusion) -> None:
        self.lessons: list[Settled | Labels | NewSubject] = []
        self.objects = Learner(fusion.guard.config, fusion.guard.threshold, fusion.agents)
        self.frames: Ledger[Waiting, Labels] = Ledger(config, MOST_BYTES, Pending[Waiting, Labels])
        self._fusion = fusion
        self.last_labels: Labels | None = None

    def catch_up(self) -> list[FrameRecord | GradedFrame]:
        lessons, self.lessons = self.lessons, []
        learned: list[FrameRecord | GradedFrame] = []
        for lesson in lessons:
            match lesson:
                case Settled(deliberation, [FrameDecision() as decision]):
                    learned += self._observe(deliberation, decision)
                case Labels():
                    self.last_labels = lesson
                    learned += [
                        g for w in self.frames.match(lesson) for g in self._grade(w, lesson)
                    ]
                case NewSubject():
                    self._fusion.forget_recent()
                    self.frames.clear()
                    self.objects.grader.ledger.clear()
        return learned

    def _observe(
        self, settled: Deliberation, decision: FrameDecision
    ) -> list[FrameRecord | GradedFrame]:
        frame, fusion = frame_of(settled), self._fusion
        fusion.scenery.frames += bool(frame.seen)
        sample = {k: object_decision(decision, settled, k, fusion) for k in self._sample(frame)}
        records = settled.records(sample) if sample else []
        self.objects.observe(records)
        record = _frame_record(frame, settled.votes, decision, fusion.names, records)
        if not frame.seen:
            return [record]
        self._remember(frame, record)
        if settled.pending:
            await_late(fusion, frame)
        self._compare(frame)
        self._follow_leads(frame, settled)
        asked = frame.asked
        table, evidence = frame.table[asked], Evidence._make(a[asked] for a in frame.evidence)
        size = 2 * (table.nbytes + evidence.features.nbytes)
        voted = settled.votes[asked], settled.voting[asked], asked[asked]
        early = self.frames.add(Waiting(frame.stamp_ns, size, record, table, evidence, *voted))
        return [record, *(graded for met in early for graded in self._grade(*met))]

    def _sample(self, frame: Frame) -> list[int]:
        """A few of those that labels could grade. Others would look foreign, and undo its trust."""
        gradable = frame.asked
        if self.last_labels:
            gradable = gradable & self._covers(self.last_labels, frame.places)
        places: list[int] = gradable.nonzero()[0].tolist()
        most = MOST_SAMPLED if max(self.objects.credit[:, 0].tolist()) < WELL_TAUGHT else 1
        # A stride keeps the sample fair to every kind of object, which calibration needs.
        stride = max(-(-len(places) // most), 1)
        return places[self._fusion.scenery.frames % stride :: stride]

    def _remember(self, frame: Frame, record: FrameRecord) -> None:
        fusion, fused, saw = self._fusion, record.fused, frame.evidence.saw[frame.asked]
        detected = saw.sum(1) > saw[:, fusion.track_channel]
        ids, recalled = np.array(record.ids, np.int64), frame.recalled[frame.asked]
        fusion.scenery.tracks = frame.tracks.after(
            frame.stamp_ns, fused[detected], ids[detected], recalled[detected]
        )
        probable = fused[fused[:, SCORE] > 0.5]
        fusion.shapes.measure(probable)
        fusion.met[:] = FORGET * fusion.met + np.bincount(
            labels_of(probable), None, len(fusion.met)
        )

    def _covers(self, labels: Labels, places: Floats) -> Flags:
        fusion = self._fusion
        sight, views = (
            fusion.detectors[labels.origin].sight,
            views_of(places, len(fusion.rig.images)),
        )
        return sight.covers(labels.seen, views, fusion.shapes.heights_m)

    def _compare(self, frame: Frame) -> None:
        """What the 2D detectors show of the 3D ones."""
        fusion, scenery = self._fusion, self._fusion.scenery
        solid = [channel for channel, seen in frame.seen.items() if seen.solid]
        for image, camera in enumerate(fusion.rig.cameras if solid else ()):
            flat = [c for c, seen in frame.seen.items() if not seen.solid and image in seen.images]
            if not (camera and flat):
                continue
            table = frame.matched.tables[image]
            drawn = table[:, flat]
            drawn = drawn[np.arange(len(drawn)), drawn[..., SCORE].argmax(1)]
            for channel in solid:
                projected = frame.seen[channel].views[image]
                scenery.alignments[channel][image].observe(projected, drawn, camera)
            if scenery.frames % BY_PEERS_EVERY == 0:
                fusion.shapes.compare(table, drawn, solid)

    def _follow_leads(self, frame: Frame, settled: Deliberation) -> None:
        fusion, leads = self._fusion, self._fusion.scenery.leads
        for source in fusion.agents.refinements.offering:
            if fusion.count + source not in frame.seen:
                leads.skip(source)
                continue
            labels, added = leading(settled.votes)
            added[: len(frame.asked_first)] -= leading(settled.first_votes)[1] * frame.asked_first
            saw = frame.evidence.saw[:, fusion.count + source]
            leads.follow(source, added[saw], fusion.stakes[labels[saw]])

    def _grade(self, waiting: Waiting, labels: Labels) -> list[GradedFrame]:
        if labels.origin in waiting.graded_by:
            return []
        waiting.graded_by += (labels.origin,)
        fusion, record = self._fusion, waiting.record
        objects, rows = _pair(record.fused, labels.seen)
        true = labels.seen.rows[rows]
        truths = np.full(len(record.ids), len(fusion.labels))
        truths[objects] = labels_of(true)
        covered = self._covers(labels, record.fused)
        covered[objects] = True
        covered &= waiting.ungraded
        waiting.ungraded = waiting.ungraded & ~covered
        if self.objects.learns and covered.any():
            graded = waiting.voting & covered[:, None]
            fusion.scoring.learn(waiting.evidence, waiting.votes, truths, graded)
        if self.objects.learns and len(objects) and not labels.seen.solid:
            self._learn_boxes(waiting.table[objects], true)
        answers, stamp_ns = fusion.guard.config.labels, waiting.stamp_ns
        by_id = dict(compress(zip(record.ids, truths.tolist(), strict=True), covered))
        outcomes = [
            Outcome(stamp_ns, (answers[truth],), stamp_ns, subject=str(number))
            for number, truth in by_id.items()
            if number in record.records
        ]
        cases = tuple(case for outcome in outcomes for case in self.objects.grade(outcome))
        knows = fusion.detectors[labels.origin].knows
        return [GradedFrame(record, labels.seen, knows, cases, by_id)]

    def _learn_boxes(self, table: Floats, true: Floats) -> None:
        alike = table[..., LABEL] == true[:, LABEL, None]
        alike &= table[..., IMAGE] == true[:, IMAGE, None]
        alike[:, self._fusion.track_channel] = False
        self._fusion.shapes.learn(table, true[:, BOX], alike)


def _frame_record(
    frame: Frame,
    votes: Floats,
    decision: FrameDecision,
    names: tuple[str, ...],
    records: list[Record],
) -> FrameRecord:
    opinions = np.empty((*frame.heard.shape, 3))
    opinions[..., 0], opinions[..., 1] = frame.table[..., SCORE], frame.evidence.labels
    opinions[..., 2] = np.where(frame.heard, 1 - frame.opinions[..., -1], np.nan)
    places = frame.places.copy()
    places[:, LABEL], places[:, SCORE] = leading(votes)
    return FrameRecord(
        decision,
        {names[channel]: seen.rows for channel, seen in frame.seen.items()},
        tuple(compress(frame.ids, frame.asked.tolist())),
        places[frame.asked],
        tuple(compress(frame.ids, (frame.asked & frame.inside).tolist())),
        names,
        opinions[frame.asked],
        {int(record.decision.subject): record for record in records},
    )


def _pair(places: Floats, truth: Sightings) -> tuple[Integers, Integers]:
    """Objects with the true rows that they found. Of two on one row, the more probable has it."""
    near = affinities(places, truth.rows, 1.0)
    same = places[:, LABEL, None] == truth.rows[:, LABEL]
    return assign((near >= least_hit(truth)) * (2 * same + places[:, SCORE, None] + near / 10))
