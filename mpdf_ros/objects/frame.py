"""One frame's objects, each a case with an opinion from every channel that could see it."""

from collections.abc import Mapping

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.case import Case
from mpdf_ros.objects.matching import match
from mpdf_ros.objects.memory import Memory
from mpdf_ros.objects.panel import Panel
from mpdf_ros.objects.sightings import Sightings


class Frame:
    """With `K` objects. `seen` is by channel, and a refined one only adds objects at the end."""

    def __init__(
        self, panel: Panel, stamp_ns: int, seen: Mapping[int, Sightings], memory: Memory
    ) -> None:
        self.stamp_ns, self.seen, self.memory = stamp_ns, seen, memory
        self._panel = panel
        self.expected = memory.predict(stamp_ns) if seen else None
        """The memory's rows at this instant, unless it is too old."""
        self.table, rows = self._match()
        """(K, 2N, WIDTH) What each channel saw of each object."""
        self.recalled: Integers = rows[:, panel.recaller]
        """(K,) The row of each in the memory, or -1."""
        self.places = panel.shapes.fuse(self.table, panel.trust, panel.rig.limits)
        self.evidence = panel.worth.evidence(self.table, self.places)
        self.heard, self.asked = self._witnesses()
        """(K, 2N) Who saw each, or should have, and (K,) whether it is an object at all."""
        self.voting = self.heard.copy()
        self.opinions = panel.worth.opinions(self.evidence, self.heard)
        """(K, 2N, C)"""
        self.inside = panel.zone.holds(self.places)
        self.vote()

    def vote(self) -> None:
        cases = Case(self.stamp_ns, self.opinions, self.heard, self._panel.no_stamps)
        self.votes = self._panel.council.beliefs.vote(cases, self.voting)
        """(K, C)"""
        chances = self.votes[:, :-1]
        self.labels: Integers = chances.argmax(1)
        self.confidences: Floats = chances.max(1)

    def case(self, place: int, serial: int = 0) -> Case:
        """`serial` stands for the stamps, as no two objects share an opinion."""
        stamps = self._panel.no_stamps + serial
        return Case(self.stamp_ns, self.opinions[place], self.heard[place], stamps)

    @property
    def occupied(self) -> float:
        """The probability that the zone holds any object that counts."""
        chances = (self.votes @ self._panel.zone.counted_answers).tolist()
        clear = 1.0
        for chance, inside, asked in zip(chances, self.inside, self.asked, strict=True):
            clear *= 1 - chance if inside and asked else 1
        return 1 - clear

    @property
    def watches_zone(self) -> bool:
        """Whether, for each label that counts, some source could have seen one in the zone."""
        panel = self._panel
        unwatched = panel.zone.counted.copy()
        for channel, sightings in self.seen.items():
            if panel.zone.on_ground or sightings.in_image:
                unwatched &= ~panel.eye(channel).knows
        return not unwatched.any()

    @property
    def size(self) -> int:
        """Most of the bytes that it holds."""
        return self.table.nbytes + self.opinions.nbytes + self.evidence.features.nbytes

    def _match(self) -> tuple[Floats, Integers]:
        panel = self._panel
        rows = {channel: sightings.rows for channel, sightings in self.seen.items()}
        if self.expected is not None:
            rows[panel.recaller] = self.expected
        return match(sorted(rows.items()), 2 * panel.count)

    def _witnesses(self) -> tuple[Flags, Flags]:
        """What only the memory has is an object while it lasts, if some source could see it."""
        panel, heard = self._panel, self.evidence.saw.copy()
        heard[:, panel.recaller] = False
        asked = np.asarray(heard.any(1))
        for channel, sightings in self.seen.items():
            eye = panel.eye(channel)
            heard[:, channel] |= eye.can_see(sightings, self.places, panel.shapes.heights_m)
        if self.expected is not None and panel.remembers:
            for place, detected in enumerate(asked.tolist()):
                if not detected and self.memory.lasts(self.recalled[place], self.places[place]):
                    asked[place] = any(heard[place].tolist())
            heard[:, panel.recaller] = True
        return heard, asked
