"""Where the arbiter and the old logic differ, who was earlier, and who was right.

Both are taken as the robot would have acted on them: from when each came, until the next.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpdf_ros.analysis.against.reading import OldLogic, Signal
from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.analysis.stretches import runs
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Flags, Integers
from mpdf_ros.errors import InputError


@dataclass(frozen=True)
class Spell:
    """A label, for as long as one side kept to it."""

    label: int
    start_ns: int
    end_ns: int


@dataclass(frozen=True)
class Change:
    """To a label. `lead_ns` is how much earlier the arbiter made it, if both did."""

    label: int
    ours: bool
    theirs: bool
    lead_ns: int = 0


class Contest:
    """Its arrays have an entry for each decision, and labels are places in `old.labels`."""

    def __init__(self, history: History, old: OldLogic) -> None:
        self.history, self.old = history, old
        self.ours, self.truth = (self._coarse(history.rows[key]) for key in ("label", "truth"))
        self.theirs: Integers = np.full(len(history), NONE)
        self.changes: list[Change] = []
        self.stretches: list[Integers] = []
        """The places of each run of decisions in which the two differ in the same way."""
        for subject, places in history.by_subject.items():
            if subject in old.signals:
                self._follow(places, old.signals[subject])
        self.compared: Flags = self.theirs != NONE
        self.differs: Flags = self.compared & (self.ours != self.theirs)
        if not self.compared.any():
            raise InputError(
                f"--against {old.topic}: it has no label for any decision, as it speaks too late "
                "or of other subjects"
            )

    @property
    def slack_ns(self) -> int:
        """Changes that are no further apart came together."""
        return nanoseconds(self.history.config.gather.tolerance_ms)

    def label(self, place: int) -> str:
        return "no label" if place == NONE else self.old.labels[place]

    def _coarse(self, labels: Integers) -> Integers:
        """A flag tells only the safe label from the rest, so no more is asked of either side."""
        config = self.history.config
        if self.old.labels == config.labels:
            return labels
        return np.where(np.isin(labels, (NONE, config.safe_index or 0)), labels, len(config.labels))

    def _follow(self, places: Integers, signal: Signal) -> None:
        times = self.history.rows["decided_ns"][places]
        gaps = np.diff(times)
        end_ns = times[-1] + (int(np.median(gaps)) if len(gaps) else 0)
        # Halfway through each decision, so that neither gains from a few milliseconds' delay.
        self.theirs[places] = theirs = signal.at(times + np.diff(times, append=end_ns) // 2)
        ours = self.ours[places]
        kinds = np.where((theirs == NONE) | (theirs == ours), NONE, theirs * 2**16 + ours + 1)
        self.stretches += [places[rows] for rows in runs(kinds) if kinds[rows.start] != NONE]
        sides = Signal(times, ours), signal
        start_ns = max(side.received_ns[0] for side in sides)
        our_spells, their_spells = (list(_spells(side, start_ns, end_ns)) for side in sides)
        self.changes += _changes(our_spells, their_spells, start_ns)


def _spells(signal: Signal, start_ns: int, end_ns: int) -> Iterator[Spell]:
    """Within the time that both sides cover."""
    times = np.append(signal.received_ns, end_ns).clip(start_ns, end_ns).tolist()
    for rows in runs(signal.labels):
        if signal.labels[rows.start] != NONE and times[rows.start] < times[rows.stop]:
            yield Spell(int(signal.labels[rows.start]), times[rows.start], times[rows.stop])


def _changes(ours: list[Spell], theirs: list[Spell], start_ns: int) -> Iterator[Change]:
    """Two spells of one label that overlap are the same change. Each spell has one partner.

    So a side that flickers makes changes of its own. What held from the start is no change.
    """
    taken, first = set[int](), 0
    for spell in ours:
        while first < len(theirs) and theirs[first].end_ns <= spell.start_ns:
            first += 1
        partner = None
        for place in range(first, len(theirs)):
            if theirs[place].start_ns >= spell.end_ns:
                break
            if theirs[place].label == spell.label and place not in taken:
                taken.add(place)
                partner = theirs[place]
                break
        if partner and max(spell.start_ns, partner.start_ns) > start_ns:
            yield Change(spell.label, True, True, partner.start_ns - spell.start_ns)
        elif spell.start_ns > start_ns:
            yield Change(spell.label, True, False)
    for place, spell in enumerate(theirs):
        if place not in taken and spell.start_ns > start_ns:
            yield Change(spell.label, False, True)
