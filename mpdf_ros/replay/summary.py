"""How a replay went: each source alone, each simple vote, and ours, on the graded decisions."""

from collections import Counter

import numpy as np
from rich.console import Console
from rich.table import Table

from mpdf_ros.config import Config
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.record import Record
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.replay.simple_votes import SIMPLE_VOTES, SimpleVotes

OURS = "mpdf"


class Summary:
    """Counts as the replay streams by, in constant memory."""

    def __init__(self, config: Config) -> None:
        self.statuses: Counter[str] = Counter()
        self.graded = 0
        self.ended_ns: int | None = None
        self._config = config
        self._heard: Counter[str] = Counter()
        self._cases = 0
        self._votes = SimpleVotes(config)
        self._batch: list[tuple[Record, int]] = []
        rows = len(config.sources) + len(SIMPLE_VOTES) + 1
        self._right = np.zeros(rows)
        self._answered = np.zeros(rows)

    def add(self, happening: object) -> None:
        if isinstance(happening, Decision):
            self.statuses[happening.status] += 1
            self._heard.update(happening.heard)
            self._cases += bool(happening.heard)
            self.ended_ns = happening.decided_ns
        elif isinstance(happening, Graded) and (truth := happening.grade.truth) is not None:
            self.graded += 1
            self._batch.append((happening.record, truth))
            if len(self._batch) == self._votes.batch:
                self._count()

    def accuracy(self) -> dict[str, float]:
        """Of each simple vote and of `OURS`, in percent. No answer counts as wrong."""
        self._count()
        right = 100 * self._right[len(self._config.sources) :] / max(self.graded, 1)
        return dict(zip((*SIMPLE_VOTES, OURS), right.tolist(), strict=True))

    def print(self, console: Console, sources: tuple[SourceStatus, ...]) -> None:
        self._count()
        statuses = ", ".join(f"{count} {status}" for status, count in self.statuses.most_common())
        console.print(f"{self.statuses.total()} instants: {statuses}; {self.graded} graded.")
        if not self.graded:
            console.print("Accuracy needs outcomes: set outcomes.topic, or give --truth.")
        table = Table(
            "", "Accuracy", "Answered", "Refined", "Conceded", "Skipped", "Health", box=None
        )
        for column in table.columns[1:-1]:
            column.justify = "right"
        config = self._config
        chances = [
            self._cases if place in config.on_call else self._heard[name] * (price > 0)
            for place, (name, price) in enumerate(zip(config.sources, config.prices, strict=True))
        ]
        for row, source in enumerate(sources):
            refined = f"{100 * source.refined / max(chances[row], 1):.1f}%"
            if source.refinements_failed:
                refined += f" ({source.refinements_failed} failed)"
            counts = refined, str(source.conceded), str(source.malformed), source.state
            table.add_row(f"{source.name} alone", *self._shares(row), *counts)
        for row, method in enumerate(SIMPLE_VOTES, len(sources)):
            table.add_row(method, *self._shares(row))
        refined = f"{100 * sum(source.refined for source in sources) / max(sum(chances), 1):.1f}%"
        table.add_row(
            f"{OURS} ({self._config.vote.method})", *self._shares(-1), refined, style="bold"
        )
        console.print(table)
        if config.is_priced:
            cost = np.dot([source.refined for source in sources], config.prices)
            console.print(f"Refinements cost {cost / max(self._cases, 1):.3g} for each case.")

    def _shares(self, row: int) -> list[str]:
        counts = self._right[row], self._answered[row]
        return [f"{100 * count / self.graded:.1f}%" if self.graded else "-" for count in counts]

    def _count(self) -> None:
        if not self._batch:
            return
        count, labels = len(self._config.sources), self._config.labels
        records = [record for record, _ in self._batch]
        truth = np.array([[truth] for _, truth in self._batch])
        channels = [i + count * (i in self._config.on_call) for i in range(count)]
        said = np.array([record.case.opinions for record in records])[:, channels].argmax(2)
        heard = np.array([record.case.heard for record in records])[:, channels]
        self._right[:count] += ((said == truth) & heard).sum(0)
        self._answered[:count] += heard.sum(0)
        self._right[count:-1] += (self._votes.vote(records).argmax(2) == truth).sum(0)
        self._answered[count:-1] += len(records)
        for record, right in self._batch:
            answered = record.decision.status != "abstained"
            self._right[-1] += answered and record.decision.label == labels[right]
            self._answered[-1] += answered
        self._batch.clear()
