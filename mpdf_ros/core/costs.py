"""What each kind of mistake costs, and so which label to act on."""

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats, Integers
from mpdf_ros.core.ranking import Ranking

HYSTERESIS = 0.8


class Costs:
    def __init__(self, config: Config) -> None:
        labels = config.labels
        self._safe = config.safe_index
        self._ranking = Ranking(config)
        self._order = self._ranking.order
        self._costly = [labels.index(truth) for truth in config.costs]
        # Only the rows of the cost matrix that differ from "every mistake costs 1".
        self._extra = np.zeros((len(self._costly), len(labels)))
        for row, (truth, cost) in zip(self._extra, config.costs.items(), strict=True):
            for said, value in (
                cost if isinstance(cost, dict) else dict.fromkeys(labels, cost)
            ).items():
                row[labels.index(said)] = 0 if said == truth else value - 1
        self._weights = np.ones(len(labels))
        self._weights[self._costly] += self._extra.sum(1) / (len(labels) - 1)
        self.bars = [self._bar(place) for place in range(1, len(self._order))]
        """For each step up the order: it is taken from this probability that it is needed."""

    def choose(self, probabilities: Floats, standing: int = 0) -> int:
        """The label with the least expected cost. A tie goes to the safe label.

        With an order it is the highest step that is worth taking, so that a vote which grows more
        cautious never chooses less caution. Up to the `standing` one, a step is slower to be left.
        """
        if self._order:
            steps = zip(self._ranking.tails(probabilities)[1:], self.bars, strict=True)
            taken = (
                place
                for place, (tail, bar) in enumerate(steps, 1)
                if tail >= bar * (HYSTERESIS if place <= standing else 1)
            )
            return self._order[max(taken, default=0)]
        merit = probabilities
        if self._costly:
            merit = probabilities - probabilities[self._costly] @ self._extra
        best = int(merit.argmax())
        return self._safe if self._safe is not None and merit[self._safe] >= merit[best] else best

    def choose_each(self, votes: Floats) -> Integers:
        """As `choose`, for (..., C) votes."""
        if self._order:
            taken = votes[..., self._order[:0:-1]].cumsum(-1)[..., ::-1] >= self.bars
            steps = (taken * np.arange(1, len(self._order))).max(-1)
            return np.asarray(np.take(self._order, steps))
        merit = votes - votes[..., self._costly] @ self._extra if self._costly else votes
        best = np.asarray(merit.argmax(-1))
        if self._safe is None:
            return best
        return np.where(merit[..., self._safe] >= merit.max(-1), self._safe, best)

    def covered(self, choice: int, probabilities: Floats) -> list[int]:
        """The truths for which this choice is no error to the abstention threshold.

        Slowing for a clear way is a precaution that the costs asked for. Were it an error, the
        threshold would turn every precaution into the fallback.
        """
        if self._order:
            return self._order[: self._ranking.ranks[choice] + 1]
        if self._safe in (None, choice):
            return [choice]
        return list({choice, int(probabilities.argmax())} - {self._safe})

    def assurance(self, choice: int, probabilities: Floats) -> float:
        """What is held against the abstention threshold."""
        return float(sum(map(probabilities.item, self.covered(choice, probabilities))))

    def stakes(self, probabilities: Floats) -> Floats:
        """Probabilities weighted by the cost of missing each label: doubt where it matters."""
        if not self._costly:
            return probabilities
        weighted = probabilities * self._weights
        stakes: Floats = weighted / weighted.sum(-1, keepdims=True)
        return stakes

    def _bar(self, place: int) -> float:
        """Weighs the worst cost of taking the step for nothing against that of stopping short."""
        matrix = np.ones((len(self._order),) * 2)
        matrix[self._costly] += self._extra
        needless = matrix[self._order[:place], self._order[place]].max()
        missed = matrix[self._order[place:], self._order[place - 1]].max()
        return float(needless / (needless + missed))
