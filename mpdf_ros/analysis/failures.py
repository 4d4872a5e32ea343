"""Which source failed, and when.

A source is held against the truth, or against the other sources where outcomes are few. It has
failed where its answers are far better explained by a fault than by its own usual mistakes. The
faults are to keep naming one label, and to be wrong much more often. What the arbiter itself noted
of its health, such as that it was dead, counts too.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mpdf_ros.analysis.conflict import Dissent
from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.analysis.stretches import runs, stretches
from mpdf_ros.core.arrays import Flags, Floats, Integers

WRONG, OUTVOTED = "mistaken", "outvoted"
"""Against the truth, and against the others. Any other kind of failure is a state of health."""
NO_FAILURE = ("ok", "copy", "unused")
LEAST_GRADED_SHARE, LEAST_GRADED = 0.05, 50
LEAST_EVIDENCE = 15.0
"""In nats. Independent mistakes give as much about once in a million decisions."""
LEAST_NS = 10**9
NOTED_WITHIN_NS = 10 * 10**9
LEAST_EXCESS = 0.2
"""How much more often than usual a source must be wrong, while it fails."""
STUCK = 0.9
"""The share of its answers that a stuck source gives to one label."""
STUCK_LABELS_TRIED = 3
BARRIER = -1e4


@dataclass(frozen=True)
class Failure:
    source: str
    kind: str
    start_ns: int
    """Since the first decision, as is `end_ns`."""
    end_ns: int
    share: float | None = None
    """How often it was wrong, or outvoted."""
    usual: float | None = None
    """The same, outside its failures. None if it failed throughout."""
    stuck_on: str | None = None
    missed_warnings: bool = False
    """Whether most of its mistakes were to miss the safe label."""
    subjects: tuple[str, ...] = ()
    """Empty unless it failed on only some of them."""


def find_failures(history: History, dissent: Dissent) -> tuple[Failure, ...]:
    """By source, the gravest first, and then in order of time."""
    rows, names = history.rows, list(history.config.sources)
    fair = history.graded & ~rows["selective"]
    by_truth = fair.sum() >= max(LEAST_GRADED, LEAST_GRADED_SHARE * len(rows))
    truth = np.where(fair, rows["truth"], NONE)
    kind, own = WRONG if by_truth else OUTVOTED, rows["new"] | rows["asked"]
    tracks = []
    for source, name in enumerate(names):
        said, reference = dissent.said[:, source], truth if by_truth else dissent.others[:, source]
        # An opinion that is held counts once.
        fresh = rows["fresh"][:, source :: len(names)].any(1) if by_truth else own[:, source]
        judged = fresh & (said != NONE) & (reference != NONE)
        if judged.any():
            tracks.append(_Track(name, kind, history, judged, said, reference))
    found = [failure for track in tracks for failure in track.failures()]
    if not by_truth and len(tracks) <= 3:
        found = _without_echoes(found)
    # An expert on call answers only the hard cases, so its share of mistakes is not comparable.
    regulars = [track for track in tracks if names.index(track.name) not in history.config.on_call]
    found += _throughout(regulars, {failure.source for failure in found})
    found += [spell for spell in _ill_health(history) if not _is_within(spell, found)]
    gravity = {name: _gravity([f for f in found if f.source == name]) for name in names}
    return tuple(sorted(found, key=lambda f: (gravity[f.source], f.source, f.start_ns)))


class _Track:
    """One source's answers, beside those that it is held against."""

    def __init__(
        self,
        name: str,
        kind: str,
        history: History,
        judged: Flags,
        said: Integers,
        reference: Integers,
    ) -> None:
        self.name, self._kind, self._history = name, kind, history
        self._said, self._reference = said[judged], reference[judged]
        self._times, self._subjects = history.elapsed_ns[judged], history.rows["subject"][judged]
        self.wrong: Flags = self._said != self._reference

    def failures(self) -> Iterator[Failure]:
        # Its failures are in the first measure of what is usual, so that is taken again.
        failing = self._failing(np.ones(len(self.wrong), bool), LEAST_EVIDENCE)
        if failing.any():
            failing = self._failing(~failing, LEAST_EVIDENCE)
            failing = self._failing(~failing, LEAST_EVIDENCE * self._burstiness(~failing))
        for rows in runs(failing):
            usual = float(self.wrong[~failing].mean()) if not failing.all() else 0.0
            places = np.arange(rows.start, rows.stop)
            if failing[rows.start] and (failure := self._failure(places, usual)):
                yield failure

    def describe(self, places: Integers, usual: float | None, some: bool = False) -> Failure:
        config, wrong = self._history.config, self.wrong[places]
        said = np.bincount(self._said[places])
        missed = self._reference[places][wrong] == config.safe_index
        subjects = np.unique(self._subjects[places]) if some else ()
        return Failure(
            self.name,
            self._kind,
            int(self._times[places[0]]),
            int(self._times[places[-1]]),
            float(wrong.mean()),
            usual,
            config.labels[said.argmax()] if said.max() >= STUCK * len(places) else None,
            bool(missed.mean() > 0.5),
            tuple(self._history.subjects[subject] for subject in subjects),
        )

    def _failure(self, places: Integers, usual: float) -> Failure | None:
        some = False
        if self._history.has_subjects:
            subjects = self._subjects[places]
            excess = np.bincount(subjects, self.wrong[places] - usual - LEAST_EXCESS / 2)
            affected = excess[subjects] > excess.max() / 10
            places, some = places[affected], not affected.all()
        mistakes = places[self.wrong[places]]
        if not len(mistakes) or self._times[mistakes[-1]] - self._times[mistakes[0]] < LEAST_NS:
            return None
        places = places[(mistakes[0] <= places) & (places <= mistakes[-1])]
        grave = self.wrong[places].mean() >= usual + LEAST_EXCESS
        return self.describe(places, usual, some) if grave else None

    def _burstiness(self, usual: Flags) -> float:
        """How many answers tell as much as one, where mistakes come in runs: (1 + ρ) / (1 − ρ)."""
        surprises = (self.wrong - self._usual_rate(self.wrong, usual)) * usual
        if self._history.has_subjects:
            surprises = surprises[np.argsort(self._subjects, kind="stable")]
        alike = float(surprises[1:] @ surprises[:-1] / (surprises @ surprises + 1))
        return max((1 + alike) / (1 - alike), 1.0)

    def _failing(self, usual: Flags, least: float) -> Flags:
        """Over time, and with subjects over each of them too, as it may fail on only one."""
        failing = np.zeros(len(usual), bool)
        for evidence in self._evidence(usual):
            for rows in stretches(evidence, least):
                failing[rows] = True
            if self._history.has_subjects:
                order = np.argsort(self._subjects, kind="stable")
                starts = np.diff(self._subjects[order], prepend=self._subjects[order[0]]) != 0
                for rows in stretches(np.where(starts, BARRIER, evidence[order]), least):
                    failing[order[rows.start] : order[rows.stop - 1] + 1] = True
        return failing

    def _evidence(self, usual: Flags) -> Iterator[Floats]:
        """For each fault, log P(answer | fault) / P(answer | as usual), given the reference."""
        rate = self._usual_rate(self.wrong, usual)
        yield np.log(np.where(self.wrong, (1 + rate) / (2 * rate), 0.5))
        counts = np.bincount(self._said[self.wrong], minlength=1)
        for label in np.argsort(-counts)[:STUCK_LABELS_TRIED]:
            named = self._said == label
            yield np.log(named * STUCK / self._usual_rate(named, usual) + 1 - STUCK)

    def _usual_rate(self, happened: Flags, usual: Flags) -> Floats:
        """For each answer, how often this happens where the reference names the same label."""
        size = len(self._history.config.labels)
        hits, totals = (np.bincount(self._reference, v, size) for v in (happened & usual, usual))
        return np.asarray(((hits + 1) / (totals + 2))[self._reference])


def _without_echoes(found: list[Failure]) -> list[Failure]:
    """Among so few, a source that is stuck is in every majority, and makes the rest look odd."""
    stuck = [failure for failure in found if failure.stuck_on]
    return [f for f in found if f.stuck_on or not any(_overlap(f, other) for other in stuck)]


def _throughout(tracks: list[_Track], named: set[str]) -> Iterator[Failure]:
    """A source that is bad from start to end has no better self to be measured by."""
    for track in tracks:
        others = [other.wrong.mean() for other in tracks if other is not track]
        if track.name not in named and others and len(track.wrong) >= LEAST_GRADED:
            usual = float(np.median(others))
            if track.wrong.mean() > max(2 * usual, usual + LEAST_EXCESS):
                yield track.describe(np.arange(len(track.wrong)), None)


def _ill_health(history: History) -> Iterator[Failure]:
    for name, states in zip(history.config.sources, history.rows["health"].T, strict=True):
        for rows in runs(states):
            state, times = history.words[states[rows.start]], history.elapsed_ns[rows]
            if state not in NO_FAILURE and times[-1] - times[0] >= LEAST_NS:
                yield Failure(name, state, int(times[0]), int(times[-1]))


def _is_within(spell: Failure, found: list[Failure]) -> bool:
    """The arbiter notes a fault some time after it began, so its answers tell the time better."""
    same = (f for f in found if f.source == spell.source and f.usual is not None)
    silent = spell.kind in ("dead", "blind", "late", "off_clock")
    return not silent and any(_overlap(spell, failure, NOTED_WITHIN_NS) for failure in same)


def _overlap(one: Failure, other: Failure, after_ns: int = 0) -> bool:
    return one.start_ns <= other.end_ns + after_ns and other.start_ns <= one.end_ns


def _gravity(failures: list[Failure]) -> tuple[bool, float]:
    """The least is the gravest: a source that missed warnings, and then the longest wrong."""
    spoiled_ns = sum((f.end_ns - f.start_ns) * (f.share or 1) for f in failures)
    return not any(failure.missed_warnings for failure in failures), -spoiled_ns
