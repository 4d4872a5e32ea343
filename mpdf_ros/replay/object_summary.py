"""How a replay of objects went: each detector alone, and all fused, on the labelled frames."""

from rich.console import Console
from rich.table import Table

from mpdf_ros.config import Config
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.status import SourceStatus
from mpdf_ros.objects import GradedFrame
from mpdf_ros.replay.object_scores import Tally
from mpdf_ros.replay.summary import OURS, Summary

MOST_LABELS = 4
"""The commonest get a column each."""


class ObjectSummary(Summary):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.tally = Tally()

    def add(self, happening: object) -> None:
        if isinstance(happening, Decision):
            super().add(happening)
        elif isinstance(happening, GradedFrame):
            self.tally.add(happening)

    def print(self, console: Console, sources: tuple[SourceStatus, ...]) -> None:
        frames, names = self.statuses.total(), self._config.learned_labels[:-1]
        statuses = ", ".join(f"{count} {status}" for status, count in self.statuses.most_common())
        console.print(f"{frames} frames: {statuses}; {self.tally.frames} labelled.")
        if not self.tally.frames:
            console.print("Average precision needs labels: set outcomes.topic, or give --truth.")
        labels = self.tally.commonest(len(names), MOST_LABELS)
        headings = [f"AP {names[label]}" for label in labels]
        table = Table("", *headings, "ECE", "Refined", "Skipped", "Health", box=None)
        for column in table.columns[1:-1]:
            column.justify = "right"
        for source in sources:
            refined = f"{100 * source.refined / max(frames, 1):.1f}%"
            counts = refined, str(source.malformed), source.state
            table.add_row(f"{source.name} alone", *self._figures(source.name, labels), *counts)
        table.add_row(OURS, *self._figures(None, labels), style="bold")
        console.print(table)
        for source in sources:
            if source.state != "ok":
                console.print(f"{source.name} is {source.state}: {source.reason}", soft_wrap=True)

    def _figures(self, source: str | None, labels: list[int]) -> list[str]:
        figures = [self.tally.score(source, label).average_precision for label in labels]
        figures.append(self.tally.score(source).calibration_error)
        return ["-" if figure is None else f"{100 * figure:.1f}" for figure in figures]
