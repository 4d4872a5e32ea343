"""Objects from frame to frame. They keep their ids, and speak in the next like one more source."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.kernels.boxes import BOX, BOXED, IMAGE, POSED, SCORE, SOLID, WIDTH, continuity
from mpdf_ros.objects.geometry import REACH_M
from mpdf_ros.objects.matching import OTHER_LABEL, assign
from mpdf_ros.objects.scoring import IF_NEW, SUREST

MOST_KEPT = 200
LONGEST_HIDDEN_S = 2.0
"""A probable object keeps its id for this long while nobody detects it."""
PATIENCE = 3
"""But for at most so many frames for each in which it was detected."""
LONGEST_GAP_S = 0.5
"""Frames further apart do not vote in one another, and an older solid is not carried on."""
MOST_UNSEEN = 2
"""For this many frames, a probable object that nobody detects is still asked about."""
PROBABLE = 0.3
FADE = 0.7
"""Of its vote, for each such frame."""
STEER = 0.5
"""The share of a prediction's error that goes into the velocity."""
LEAST_CONTINUITY = 0.15
SLACK, SLACK_PER_S = 0.7, 0.5
"""How much larger boxes are taken to be while a velocity is unknown, and while one is hidden."""
ANY_SPEED, SPEED_ERROR = 20.0, 4.0
"""In m/s: how fast a solid may leave its predicted place, before and after it has a velocity."""
WEAKEST = 0.3
"""Strong objects and strong tracks pair first. This is added to the weight of each."""

_GROUND = slice(SOLID.start, SOLID.start + 2)


@dataclass(frozen=True, eq=False)
class Tracks:
    """A value: each frame makes the next one, so frames that overlap in time do not interfere."""

    stamp_ns: int
    ids: Integers
    rows: Floats
    """Where each was, or was expected, at that stamp."""
    velocities: Floats
    """Of each number in a row, beside the robot's own motion where that is known."""
    unseen: Integers
    """Frames since it was detected."""
    counts: Floats
    """(T, 2) How often it has been detected, and how often with a solid."""
    ages_s: Floats
    """(T, 2) The time since each of those."""

    @classmethod
    def new(cls, stamp_ns: int, rows: Floats, ids: Integers) -> "Tracks":
        count = len(rows)
        counts = np.ones((count, 2))
        counts[:, 1] = rows[:, POSED]
        unseen, ages_s = np.zeros(count, np.int64), np.zeros((count, 2))
        return cls(stamp_ns, ids, rows, np.zeros((count, WIDTH)), unseen, counts, ages_s)

    @classmethod
    def none(cls) -> "Tracks":
        return cls.new(0, np.zeros((0, WIDTH)), np.zeros(0, np.int64))

    @property
    def lasting(self) -> Flags:
        """Whether each makes an object of its own, if nothing matches it."""
        return (self.rows[:, SCORE] > PROBABLE) & (self.unseen < MOST_UNSEEN)

    def at(self, stamp_ns: int) -> "Tracks":
        """As they are expected then. There are none if it is too long ago to say."""
        gap_s = (stamp_ns - self.stamp_ns) / 1e9
        if not 0 < gap_s <= LONGEST_HIDDEN_S:
            return Tracks.none()
        rows = self.rows + self.velocities * gap_s
        boxes = rows[:, BOX]
        np.maximum(boxes[:, 2:], boxes[:, :2], out=boxes[:, 2:])  # it cannot shrink inside out
        return Tracks(
            stamp_ns, self.ids, rows, self.velocities, self.unseen, self.counts, self.ages_s + gap_s
        )

    def recall(self, places: Floats, support: Floats, taken: Integers) -> Integers:
        """(K,) The track of each object, or -1. `support` is the sum of its detections' scores."""
        recalled = np.full(len(places), -1)
        if not (len(places) and len(self.ids)):
            return recalled
        is_new = self.counts < 2
        leeway = np.where(is_new, (0, ANY_SPEED), (SLACK_PER_S, SPEED_ERROR)) * self.ages_s
        leeway += is_new * (SLACK, 0) + (0, REACH_M)
        merits = continuity(places, self.rows, leeway, OTHER_LABEL, LEAST_CONTINUITY)
        merits *= np.minimum(support + WEAKEST, 2)[:, None] * (self.rows[:, SCORE] + WEAKEST)
        if len(taken):
            merits[:, taken[taken >= 0]] = 0
        objects, tracks = assign(merits)
        recalled[objects] = tracks
        return recalled

    def after(self, stamp_ns: int, places: Floats, ids: Integers, recalled: Integers) -> "Tracks":
        """From those expected in a frame, and its scored objects that some source detected."""
        found = Tracks.new(stamp_ns, places.copy(), ids)
        known = (recalled >= 0).nonzero()[0]
        old = recalled[known]
        rows, expected = places[known], self.rows[old]
        gains = np.where(self.counts[old] < 2, 1, STEER) / self.ages_s[old]
        boxed = rows[:, BOXED] * expected[:, BOXED] * (rows[:, IMAGE] == expected[:, IMAGE])
        posed = rows[:, POSED] * expected[:, POSED]
        # A solid outlives a few frames in which only cameras see its object.
        carried = (rows[:, POSED] < expected[:, POSED]) & (self.ages_s[old, 1] <= LONGEST_GAP_S)
        errors, before = rows - expected, self.velocities[old]
        found.velocities[known, BOX] = (before + gains[:, :1] * errors)[:, BOX] * boxed[:, None]
        found.velocities[known, _GROUND] = (
            before * (posed + carried)[:, None] + (posed * gains[:, 1])[:, None] * errors
        )[:, _GROUND]
        found.counts[known, 0] += self.counts[old, 0]
        found.counts[known, 1] += self.counts[old, 1] * (posed + carried)
        found.rows[known[carried], SOLID] = expected[carried, SOLID]
        found.rows[known[carried], POSED] = 1
        found.ages_s[known[carried], 1] = self.ages_s[old[carried], 1]
        hidden = np.ones(len(self.ids), bool)
        hidden[old] = False
        return found.joined(self._hidden(hidden))

    def joined(self, others: "Tracks") -> "Tracks":
        """The most probable of both."""
        pairs = zip(self._columns, others._columns, strict=True)
        both = Tracks(self.stamp_ns, *(np.concatenate(pair) for pair in pairs))
        if len(both.ids) <= MOST_KEPT:
            return both
        return both._picked(np.argsort(-both.rows[:, SCORE], kind="stable")[:MOST_KEPT])

    def told(self, stamp_ns: int, ids: Integers, chances: Floats) -> "Tracks":
        """With a late opinion of how probable it is that each of these was there then."""
        mine, theirs = (self.ids[:, None] == ids).nonzero()
        rows, unseen, ages_s = self.rows.copy(), self.unseen.copy(), self.ages_s.copy()
        both = np.clip((rows[mine, SCORE], chances[theirs]), 1 - SUREST, SUREST)
        rows[mine, SCORE] = expit(logit(both).sum(0))
        seen = mine[chances[theirs] >= 0.5]
        unseen[seen] = 0
        ages_s[seen, 0] = ages_s[seen, 0].clip(0, max(self.stamp_ns - stamp_ns, 0) / 1e9)
        return replace(self, rows=rows, unseen=unseen, ages_s=ages_s)

    @property
    def _columns(self) -> tuple[Any, ...]:
        return self.ids, self.rows, self.velocities, self.unseen, self.counts, self.ages_s

    def _picked(self, which: Flags | Integers) -> "Tracks":
        return Tracks(
            self.stamp_ns,
            self.ids[which],
            self.rows[which],
            self.velocities[which],
            self.unseen[which],
            self.counts[which],
            self.ages_s[which],
        )

    def _hidden(self, undetected: Flags) -> "Tracks":
        """Those that are worth waiting for. One that comes back is no less probable than new."""
        scores = self.rows[:, SCORE]
        patience = np.where(scores > PROBABLE, PATIENCE * self.counts[:, 0], 1)
        waited = (self.unseen < patience) & (self.ages_s[:, 0] <= LONGEST_HIDDEN_S)
        kept = self._picked(undetected & waited)
        scores = kept.rows[:, SCORE]
        scores[:] = np.maximum(FADE * scores, np.minimum(scores, IF_NEW))
        kept.unseen[:] += 1
        return kept
