"""One frame's objects, each a case with an opinion from every channel that could see it."""

import numpy as np

from mpdf_ros.core.agents import FAILING
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.batch import Batch
from mpdf_ros.core.case import Case
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.kernels.boxes import BOX, BOXED, POSED, SCORE, sides
from mpdf_ros.objects.fusion import Fusion
from mpdf_ros.objects.matching import Matched, match
from mpdf_ros.objects.sightings import Sightings, first_shown, views_of
from mpdf_ros.objects.tracks import Tracks

_NO_TRACKS = np.zeros(0, np.int64)


def associate(fusion: Fusion, case: Case, earlier: Batch | None) -> Batch:
    """The objects in the zone's case."""
    frame = Frame(fusion, case, earlier.origin if earlier else None)
    count, labels = fusion.count, frame.opinions[..., :-1].sum(1).argmax(1)
    counted = (frame.inside & frame.asked)[:, None] & fusion.counted
    may_concede = np.zeros((len(labels), count), bool)
    if fusion.agents.has_suspects:
        may_concede[:, :-1] = fusion.agents.model.suspicion[:-1] > FAILING
        if fusion.has_zone:  # a warning is never withdrawn
            saw = frame.evidence.saw
            may_concede &= ~((saw[:, :count] | saw[:, count:]) & frame.inside[:, None])
    leads = fusion.scenery.leads
    return Batch(
        cases=Case(case.stamp_ns, frame.opinions, frame.heard, (*case.stamps, case.stamp_ns)),
        counted=counted,
        gap=frame.gap,
        stakes=fusion.stakes[labels] * frame.asked,
        may_refine=fusion.refiners_know[labels],
        may_concede=may_concede,
        extra_bids=leads.gains,
        urgency=leads.urgency(fusion.agents.budget.share),
        origin=frame,
    )


class Frame:
    """With `K` objects. `seen` is by channel, and a refined one only adds objects at the end."""

    def __init__(self, fusion: Fusion, case: Case, earlier: "Frame | None") -> None:
        self._fusion, self.stamp_ns, self.stamps = fusion, case.stamp_ns, case.stamps
        self._speakers: list[int] = case.heard[: len(case.stamps)].nonzero()[0].tolist()
        known: dict[int, Sightings] = earlier.seen if earlier else {}
        # Only refinements join later, whatever the sources send.
        new = {
            channel: now
            for channel, seen in fusion.scenery.store.sightings(case).items()
            if channel not in known and (not earlier or channel >= fusion.count)
            if (now := fusion.brought_forward(channel, seen, case.stamp_ns))
        }
        self.seen: dict[int, Sightings] = known | new
        self.tracks: Tracks = earlier.tracks if earlier else fusion.expected(case.stamp_ns)
        self.remembers: bool = earlier.remembers if earlier else fusion.remembers_at(case.stamp_ns)
        self.recalled: Integers = earlier.recalled if earlier else _NO_TRACKS
        """(K,) The place of each in the tracks, or -1."""
        self.matched: Matched = match(_in_turn(new), earlier.matched if earlier else fusion.nothing)
        self.views = self._recall(is_first=not earlier)
        """(cameras, K, WIDTH)"""
        self.places, self.table = first_shown(self.views), self._table()
        """(K, WIDTH), and (K, 2N, WIDTH) what each channel saw of each, in the same image."""
        self.evidence = fusion.scoring.evidence(self.table, self.places)
        self.heard, self.asked = self._witnesses()
        """(K, 2N) Who saw each, or should have, and (K,) whether it is an object at all."""
        self.asked_first: Flags = earlier.asked_first if earlier else self.asked
        """The same before any refinement."""
        self.opinions = fusion.scoring.opinions(self.evidence, self.heard)
        """(K, 2N, C)"""
        self.inside = fusion.zone.holds(self.places, self.stamp_ns)
        self.ids: list[int] = []
        """They are given when it is published."""

    @property
    def gap(self) -> str:
        """Why it cannot show that nothing is there, if it cannot."""
        fusion = self._fusion
        adrift = [source for source in self._speakers if source not in self.seen]
        if lacking := [fusion.names[s] for s in adrift if s in fusion.vital or not self.seen]:
            return f"{', '.join(lacking)} cannot see"
        return "no live source watches all of the zone" * (
            fusion.has_zone and not self._watches_zone()
        )

    @property
    def has_poses(self) -> bool:
        """Whether any source in it could have given a 3D box."""
        return any(seen.details is not None for seen in self.seen.values())

    def _watches_zone(self) -> bool:
        fusion = self._fusion
        alignments = fusion.scenery.alignments.values()
        if not fusion.zone.on_ground and any(by_image[0].apart for by_image in alignments):
            return False  # nothing shows whose pixels are the zone's
        watchers = [(fusion.detector(channel).knows, seen) for channel, seen in self.seen.items()]
        return fusion.zone.is_watched(watchers, self.stamp_ns)

    def _recall(self, is_first: bool) -> Floats:
        """Give the new objects their tracks, add the tracks that last, and place them all."""
        fusion, tracks, (tables, firsts) = self._fusion, self.tracks, self.matched
        views, count = fusion.shapes.fuse(tables, fusion.rig.limits), len(self.recalled)
        support = tables[0, count:, :, SCORE].sum(1)
        found = tracks.recall(first_shown(views)[count:], support, self.recalled)
        self.recalled = np.concatenate((self.recalled, found))
        if not is_first:
            return np.where(views[:1, :, SCORE, None] > 0, views, firsts)
        taken = found.tolist()
        lasting = tracks.lasting.nonzero()[0].tolist() if self.remembers else []
        if not (alone := [track for track in lasting if track not in taken]):
            return views
        rows = tracks.rows[alone]
        # The image is the better guide, so only what is not in it keeps a solid.
        rows[rows[:, BOXED] > 0, POSED] = 0
        added = Matched.unseen(views_of(rows, len(views)), tables.shape[2])
        fusion.shapes.cut(added.firsts, fusion.rig.limits)
        self.matched = Matched(*map(np.hstack, zip(self.matched, added, strict=True)))
        self.recalled = np.array(taken + alone)
        return np.hstack((views, added.firsts))

    def _table(self) -> Floats:
        table, known = first_shown(self.matched.tables).copy(), self.recalled >= 0
        table[known, self._fusion.track_channel] = self.tracks.rows[self.recalled[known]]
        return table

    def _witnesses(self) -> tuple[Flags, Flags]:
        """What only a track has is an object if some source could see it."""
        fusion, heard = self._fusion, self.evidence.saw.copy()
        heard[:, fusion.track_channel] = False
        asked = np.asarray(heard.any(1))
        for channel, seen in self.seen.items():
            sight = fusion.detector(channel).sight
            heard[:, channel] |= sight.covers(seen, self.views, fusion.shapes.heights_m)
        if False in asked.tolist():
            # It may have shrunk, or left the image.
            whole = (sides(self.places[:, BOX]).min(1) >= 1) | (self.places[:, BOXED] == 0)
            asked |= whole & heard.any(1)
        heard[:, fusion.track_channel] = self.remembers
        return heard, asked


def _in_turn(seen: dict[int, Sightings]) -> list[tuple[int, Floats]]:
    """Only a solid can tie together what two cameras see, so with several, solids come first."""
    views = [(channel, sightings.views) for channel, sightings in seen.items()]
    return sorted(views, key=lambda entry: len(entry[1]) > 1 and not entry[1][..., POSED].any())


def leading(votes: Floats) -> tuple[Integers, Floats]:
    """The most probable label of each object, and its probability."""
    return votes[:, :-1].argmax(1), votes[:, :-1].max(1)


def frame_of(settled: Deliberation) -> Frame:
    assert settled.batch
    frame: Frame = settled.batch.origin
    return frame
