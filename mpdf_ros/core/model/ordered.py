"""The vote on labels that have an order: one vote of two labels for each step up.

For `clear, slow, blocked` it asks "at least slow?" and "blocked?". In a single vote, "slow" would
be evidence against "blocked", so a source that grew more cautious could make the decision less so.
"""

from dataclasses import replace

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.case import Grade
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.model.learned import LearnedVote, Lesson, Setting
from mpdf_ros.core.model.window import Window
from mpdf_ros.core.ranking import Ranking


class OrderedVote:
    """It has the methods of `LearnedVote`."""

    def __init__(self, config: Config) -> None:
        self._ranking = Ranking(config)
        self._splits = self._ranking.splits
        self.cuts = [LearnedVote(_question(config, bar)) for bar in Costs(config).bars]
        self._prefixes = [f"from.{label}." for label in config.order[1:-1]] + [""]
        """The last cut is the safe label's, so it takes what a state with no order knew of that."""

    @property
    def trusted(self) -> float:
        return min(vote.trusted for vote in self.cuts)

    @property
    def contradicted(self) -> bool:
        return any(vote.contradicted for vote in self.cuts)

    def vote(self, opinions: Floats, masks: Flags, last: Floats | None, now: Setting) -> Floats:
        tails = [
            cut.vote(opinions @ split, masks, _cut(last, split), now)[..., 1]
            for cut, split in zip(self.cuts, self._splits, strict=True)
        ]
        return self._ranking.join(np.stack(tails, -1))

    def observe(self) -> None:
        for cut in self.cuts:
            cut.observe()

    def take_stock(self, window: Window, standing: Floats, serial: int, now: Setting) -> None:
        for cut, split in zip(self.cuts, self._splits, strict=True):
            said = window.opinions @ split
            seen = Window(said, window.heard, window.fresh, said.argmax(2))
            cut.take_stock(seen, standing, serial, now)

    def learn(self, lesson: Lesson, grade: Grade, now: Setting) -> None:
        for cut, split in zip(self.cuts, self._splits, strict=True):
            told = Grade(grade.possible @ split > 0, grade.reportable @ split > 0, grade.fresh)
            # An origin that reports only some labels on each side would pass for a fair sample.
            if told.truth is not None and told.selective == grade.selective:
                seen = replace(lesson, opinions=lesson.opinions @ split, vote=lesson.vote @ split)
                cut.learn(replace(seen, last_vote=_cut(lesson.last_vote, split)), told, now)

    def arrays(self) -> dict[str, Learned]:
        return {
            prefix + name: array.without_labels()
            for prefix, cut in zip(self._prefixes, self.cuts, strict=True)
            for name, array in cut.arrays().items()
        }


def _cut(vote: Floats | None, split: Floats) -> Floats | None:
    return None if vote is None else vote @ split


def _question(config: Config, bar: float) -> Config:
    """Of one cut, with the costs that make `above` the choice from a probability of `bar`."""
    question = {"labels": ("below", "above"), "safe_label": "above", "order": ()}
    return config.model_copy(update={**question, "costs": {"above": (1 - bar) / bar}})
