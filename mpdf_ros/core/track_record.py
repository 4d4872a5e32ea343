"""What refining each source has been worth, and what it promises for the case at hand."""

import numpy as np

from mpdf_ros.core.arrays import Floats, Integers, Learned, prefixed
from mpdf_ros.core.case import Grade
from mpdf_ros.core.record import Record, Step
from mpdf_ros.core.yields import Yields

RATES = ("accuracy", "fix", "keep", "rescue", "confirm", "help", "change", "move", "sharpness")
"""For a refined opinion: how often it is right; right when the first opinion was wrong, and right;
right when the vote was wrong, and right; the probability that it won for the truth, over the
vote's doubt. Then, needing no outcome: how often it names another label than the first opinion;
how far it moves the vote, over the vote's doubt; and its own confidence."""
# Hopeful, so that a source which has not been tried is tried.
PRIORS = np.array([0.85, 0.75, 0.95, 0.75, 0.95, 0.4, 0.4, 0.8, 0.8])
PRIOR_WEIGHT = 4.0
LABEL_PRIOR_WEIGHT = 3.0
DECAY = 0.995
"""For each refinement of the source."""
FADE = 0.9995
"""For each outcome, so that a source which was given up is tried again."""
MOST_LABELS_IN_PAIRS = 64
"""Above this, only the accuracy for each label is kept, and not which label is taken for which."""


class TrackRecord:
    def __init__(self, sources: int, labels: int) -> None:
        self._sums = np.zeros((sources, len(RATES)))
        self._counts = np.zeros((sources, len(RATES)))
        self._seen = np.zeros((sources, labels))
        self._hits = np.zeros((sources, labels))
        self.yields = Yields(sources, labels)
        self._said = np.zeros((sources, labels, labels)) if labels <= MOST_LABELS_IN_PAIRS else None

    @property
    def rates(self) -> Floats:
        """(N, len(RATES))"""
        rates: Floats = (self._sums + PRIOR_WEIGHT * PRIORS) / (self._counts + PRIOR_WEIGHT)
        return rates

    @property
    def graded(self) -> Floats:
        """(N,) How many recent refinements have had an outcome."""
        return self._counts[:, 0]

    def graded_for(self, labels: Integers) -> Floats:
        """(K, N, L) The same for each of these (K, L) true labels."""
        return self._seen[:, labels].swapaxes(0, 1)

    def confusion(self, labels: Integers, accuracy: Floats) -> Floats:
        """(K, N, L, L) How often a refinement names the column's label when the row's is true."""
        seen = self._seen[:, labels] + LABEL_PRIOR_WEIGHT
        right = (self._hits[:, labels] + LABEL_PRIOR_WEIGHT * accuracy[:, None, None]) / seen
        # Errors favour a few rivals, and the labels that lead the vote are likely to be those.
        wrong = ((1 - right) / min(self._seen.shape[1] - 1, 4))[..., None]
        if self._said is not None:
            said = self._said[:, labels[..., None], labels[:, None]]
            wrong = (said + LABEL_PRIOR_WEIGHT * wrong) / seen[..., None]
        same = labels[..., None] == labels[:, None]
        return np.where(same, right[..., None], wrong).swapaxes(0, 1)

    def observe(self, records: list[Record]) -> None:
        for record in records:
            for step in record.steps:
                self.note(step)

    def learn(self, record: Record, grade: Grade) -> None:
        if grade.truth is None or grade.selective:
            return
        self._sums *= FADE
        self._counts *= FADE
        for step in record.steps:
            if grade.fresh[len(self._sums) + step.source]:
                self.grade(step, grade.truth)

    def arrays(self) -> dict[str, Learned]:
        arrays = {
            "sums": Learned(self._sums, ("source", "other")),
            "counts": Learned(self._counts, ("source", "other")),
            "seen": Learned(self._seen, ("source", "label")),
            "hits": Learned(self._hits, ("source", "label")),
            **prefixed("yields", self.yields.arrays()),
        }
        if self._said is not None:
            arrays["said"] = Learned(self._said, ("source", "label", "label"))
        return arrays

    def note(self, step: Step) -> None:
        self.note_conduct(step)
        gain = (step.after.max() - step.after[step.before.argmax()]) / step.together
        self.yields.note(step.source, step.earlier, step.before, gain)

    def note_conduct(self, step: Step) -> None:
        moved, doubt = np.abs(step.after - step.before).sum() / 2, 1 - step.before.max()
        sums = (step.first.argmax() != step.refined.argmax(), 2 * moved, step.refined.max())
        self._count(step.source, slice(6, 9), sums, (1, 2 * doubt, 1))

    def grade(self, step: Step, truth: int) -> None:
        source, before, said = step.source, step.before, int(step.refined.argmax())
        right = said == truth
        first, vote = bool(step.first.argmax() == truth), bool(before.argmax() == truth)
        counts = (True, not first, first, not vote, vote)
        sums = (*(right and counted for counted in counts), step.after[truth] - before[truth])
        self._count(source, slice(0, 6), sums, (*counts, 1 - before[truth]))
        self._seen[source] *= DECAY**0.5
        self._hits[source] *= DECAY**0.5
        self._seen[source, truth] += 1
        self._hits[source, truth] += right
        if self._said is not None:
            self._said[source] *= DECAY**0.5
            self._said[source, truth, said] += 1

    def _count(
        self, source: int, rates: slice, sums: tuple[float, ...], counts: tuple[float, ...]
    ) -> None:
        self._sums[source, rates] = DECAY * self._sums[source, rates] + sums
        self._counts[source, rates] = DECAY * self._counts[source, rates] + counts
