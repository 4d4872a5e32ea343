"""The confusion table: what was true, against what was decided."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.analysis.history import History

MOST_LABELS = 24


@dataclass(frozen=True)
class Cell:
    count: int
    share: float
    """Of its row."""
    kind: str


@dataclass(frozen=True)
class Confusion:
    headings: list[str]
    rows: dict[str, list[Cell]]
    """By true label."""
    left_out: int


def confusion(history: History) -> Confusion | None:
    """Of many labels, it has those that are most often true."""
    labels, rows = history.config.labels, history.rows[history.graded]
    if not len(rows):
        return None
    counts = np.zeros((len(labels), len(labels) + 1), np.int64)
    np.add.at(
        counts, (rows["truth"], np.where(history.acted[history.graded], rows["label"], -1)), 1
    )
    shown = np.sort(np.argsort(-counts.sum(1), kind="stable")[:MOST_LABELS]).tolist()
    others, abstained = counts[:, :-1].sum(1) - counts[:, shown].sum(1), counts[:, -1]
    columns = [(labels[label], label, counts[:, label]) for label in shown]
    columns += [("(another)", None, others)] * bool(others[shown].any())
    columns += [("(abstained)", -1, abstained)] * bool(abstained.any())
    cells = {
        labels[truth]: [
            Cell(
                int(column[truth]),
                float(column[truth] / total),
                {truth: "hit", -1: "passed"}.get(label, "miss") if label is not None else "miss",
            )
            for _, label, column in columns
        ]
        for truth in shown
        if (total := counts[truth].sum())
    }
    return Confusion([name for name, *_ in columns], cells, len(labels) - len(shown))
