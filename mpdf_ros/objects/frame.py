"""One frame's objects, each a case with an opinion from every channel that could see it."""

import numpy as np

from mpdf_ros.core.agents import FAILING
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.batch import Batch
from mpdf_ros.core.case import Case
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.kernels.boxes import BOX, BOXED, sides
from mpdf_ros.objects.fusion import Fusion
from mpdf_ros.objects.matching import match
from mpdf_ros.objects.sightings import Sightings
from mpdf_ros.objects.tracks import Tracks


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
        complete=not fusion.has_zone or frame.watches_zone,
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
        self._fusion, self.stamp_ns = fusion, case.stamp_ns
        self.tracks: Tracks = earlier.tracks if earlier else fusion.scenery.tracks
        seen = fusion.scenery.store.sightings(case)
        if earlier:  # only refinements join later, whatever the sources send
            seen = earlier.seen | {c: seen[c] for c in seen if c >= fusion.count} | earlier.seen
        self.seen: dict[int, Sightings] = seen
        expected = self.tracks.predict(case.stamp_ns) if seen else None
        self.table, self.recalled = self._match(expected)
        """(K, 2N, WIDTH) What each channel saw of each object, and (K,) its row in the tracks."""
        self.places = fusion.shapes.fuse(self.table, fusion.trust, fusion.rig.limits)
        self.evidence = fusion.scoring.evidence(self.table, self.places)
        heights_m, remembers = fusion.shapes.heights_m, expected is not None and fusion.remembers
        able = [(c, fusion.detector(c).can_see(seen[c], self.places, heights_m)) for c in seen]
        self.heard, self.asked = self._witnesses(able, fusion.track_channel, remembers)
        """(K, 2N) Who saw each, or should have, and (K,) whether it is an object at all."""
        self.asked_first: Flags = earlier.asked_first if earlier else self.asked
        """The same before any refinement."""
        self.opinions = fusion.scoring.opinions(self.evidence, self.heard)
        """(K, 2N, C)"""
        self.inside = fusion.zone.holds(self.places)
        self.ids: list[int] = []
        """They are given when it is published."""

    @property
    def watches_zone(self) -> bool:
        """Whether, for each label that counts, some source could have seen one in the zone."""
        fusion = self._fusion
        unwatched = fusion.zone.counted.copy()
        if not fusion.zone.on_ground and any(a.apart for a in fusion.scenery.alignments.values()):
            return False  # nothing shows whose pixels are the zone's
        for channel, sightings in self.seen.items():
            if fusion.zone.on_ground or sightings.in_image:
                unwatched &= ~fusion.detector(channel).knows
        return not unwatched.any()

    def _match(self, expected: Floats | None) -> tuple[Floats, Integers]:
        fusion = self._fusion
        rows = {channel: sightings.rows for channel, sightings in self.seen.items()}
        if expected is not None:
            rows[fusion.track_channel] = expected
        # Refinements stay in the order in which they came.
        in_turn = sorted(rows.items(), key=lambda entry: min(entry[0], fusion.count))
        table, numbers = match(in_turn, 2 * fusion.count)
        # What only a track has, and does not last, comes at the end and is not worth a vote.
        kept, lasting = numbers.tolist(), self.tracks.lasting.tolist()
        while kept and (row := kept[-1].pop(fusion.track_channel)) >= 0:
            if lasting[row] or max(kept[-1]) >= 0:
                break
            kept.pop()
        return table[: len(kept)], numbers[: len(kept), fusion.track_channel]

    def _witnesses(
        self, able: list[tuple[int, Flags]], track_channel: int, remembers: bool
    ) -> tuple[Flags, Flags]:
        """What only a track has is an object while it lasts, if some source could see it."""
        heard = self.evidence.saw.copy()
        heard[:, track_channel] = False
        asked = np.asarray(heard.any(1))
        for channel, could_see in able:
            heard[:, channel] |= could_see
        if remembers and not asked.all():
            # It may have shrunk, or left the image.
            whole = (sides(self.places[:, BOX]).min(1) >= 1) | (self.places[:, BOXED] == 0)
            asked |= self.tracks.lasting[self.recalled] & whole & heard.any(1)
        heard[:, track_channel] = remembers
        return heard, asked


def leading(votes: Floats) -> tuple[Integers, Floats]:
    """The most probable label of each object, and its probability."""
    return votes[:, :-1].argmax(1), votes[:, :-1].max(1)


def frame_of(settled: Deliberation) -> Frame:
    assert settled.batch
    frame: Frame = settled.batch.origin
    return frame
