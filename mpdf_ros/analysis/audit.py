"""Does each source's confidence track its accuracy? The figures, with their intervals."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mpdf_ros.analysis import estimates
from mpdf_ros.analysis.conflict import Conflict, Dissent, measure_conflict
from mpdf_ros.analysis.estimates import Estimate
from mpdf_ros.analysis.failures import Failure, find_failures
from mpdf_ros.analysis.history import NONE, History
from mpdf_ros.analysis.subjects import SubjectGrade, grade_subjects
from mpdf_ros.core.arrays import Flags, Floats, Integers

VERSION = 1
"""Of `Audit` as JSON."""
LEAST_OUTCOMES = 50
LEAST_OF_A_KIND = 10
"""Of right answers, of wrong ones, or of one label, before anything is said of that kind."""


@dataclass(frozen=True, eq=False)
class Answers:
    """What one speaker said where the truth is known, in order. A held opinion is there once."""

    name: str
    said: Integers
    truth: Integers
    stated: Floats
    calibrated: Floats

    @property
    def right(self) -> Flags:
        return np.equal(self.said, self.truth)


@dataclass(frozen=True)
class Confusion:
    truth: str
    recall: Estimate
    taken_for: str


@dataclass(frozen=True)
class Finding:
    """About a source, its refined opinions, or the vote."""

    name: str
    opinions: int
    outcomes: int
    accuracy: Estimate | None = None
    overconfidence: Estimate | None = None
    """Mean confidence less accuracy."""
    calibration_error: Estimate | None = None
    calibration_error_after: Estimate | None = None
    """Once calibrated, by what had been learned at the time."""
    resolution: Estimate | None = None
    weakest: Confusion | None = None
    safe: Confusion | None = None


@dataclass(frozen=True)
class SharedErrors:
    sources: tuple[str, str]
    both_wrong: Estimate
    times_chance: Estimate
    same_answer: Estimate | None
    """Of the times that both are wrong."""


@dataclass(frozen=True)
class Spending:
    source: str
    asked: float
    """The share of the cases."""
    cost: float
    """For each case."""


@dataclass(frozen=True)
class Audit:
    decisions: int
    outcomes: int
    selective_outcomes: int
    sources: tuple[Finding, ...]
    refined: tuple[Finding, ...]
    refining_gains: dict[str, Estimate]
    """Accuracy of a source's refined opinions less that of its first, on the same cases. For an
    expert on call, less that of the vote before anyone was asked."""
    vote: Finding
    best_source: str | None
    vote_gain: Estimate | None
    """Accuracy of the vote less that of the best source, on the same cases."""
    surer_is_right: Estimate | None
    """Where one source is right and another wrong."""
    surer_is_right_after: Estimate | None
    shared_errors: tuple[SharedErrors, ...]
    """The worst first."""
    on_call: tuple[str, ...]
    spending: tuple[Spending, ...]
    """Only where refinements have prices."""
    failures: tuple[Failure, ...]
    conflict: Conflict | None
    subjects: tuple[SubjectGrade, ...]


def audit(history: History) -> Audit:
    names, rows = list(history.config.sources), history.rows
    graded, count = rows[history.graded], len(names)
    right = graded["said"] == graded["truth"][:, None]
    heard = graded["said"] != NONE
    opinions = [*rows["new"].sum(0), *(rows["asked"] & (rows["said"][:, count:] != NONE)).sum(0)]
    findings = [
        _find(answers, int(total), history)
        for answers, total in zip(channel_answers(history), opinions, strict=True)
    ]
    on_call, before = sorted(history.config.on_call), right[:, :count].copy()
    before[:, on_call] = (graded["round_leading"][:, 0] == graded["truth"])[:, None]
    gains = {
        name: estimates.mean((1.0 * right[:, count + i] - before[:, i])[heard[:, count + i]])
        for i, name in enumerate(names)
        if findings[count + i].accuracy
    }
    scores = {i: found.accuracy.value for i, found in enumerate(findings[:count]) if found.accuracy}
    best = max(scores, key=scores.__getitem__, default=None)
    vote_right = 1.0 * (graded["leading"] == graded["truth"])
    right, wrong = right[:, :count], (heard & ~right)[:, :count]
    dissent = Dissent(history)
    return Audit(
        decisions=len(rows),
        outcomes=len(graded),
        selective_outcomes=int(graded["selective"].sum()),
        sources=tuple(found for i, found in enumerate(findings[:count]) if i not in on_call),
        refined=tuple(found for found in findings[count:] if found.opinions),
        refining_gains={name: gain for name, gain in gains.items() if gain},
        vote=_find(vote_answers(history), int((rows["leading"] != NONE).sum()), history),
        best_source=None if best is None else names[best],
        vote_gain=(
            None if best is None else estimates.mean((vote_right - right[:, best])[heard[:, best]])
        ),
        surer_is_right=_surer_is_right(graded["stated"][:, :count], right, wrong),
        surer_is_right_after=_surer_is_right(graded["worth"][:, :count], right, wrong),
        shared_errors=_shared_errors(names, graded["said"], wrong),
        on_call=tuple(names[i] for i in on_call),
        spending=_spending(history),
        failures=find_failures(history, dissent),
        conflict=measure_conflict(history, dissent),
        subjects=grade_subjects(history, dissent),
    )


def _spending(history: History) -> tuple[Spending, ...]:
    config, cases = history.config, max(np.count_nonzero(history.rows["leading"] != NONE), 1)
    shares = (history.spent[1].sum(0) / cases).tolist()
    return tuple(
        Spending(name, share, share * price)
        for name, share, price in zip(config.sources, shares, config.prices, strict=True)
        if price and config.is_priced
    )


def channel_answers(history: History) -> list[Answers]:
    """Of each source, then of each one's refinements."""
    sources, rows = history.config.sources, history.rows
    answers = []
    for channel, name in enumerate([*sources, *(f"{name}, refined" for name in sources)]):
        said, stated, worth = (rows[field][:, channel] for field in ("said", "stated", "worth"))
        fresh = rows["fresh"][:, channel]
        answers.append(
            Answers(name, said[fresh], rows["truth"][fresh], stated[fresh], worth[fresh])
        )
    return answers


def vote_answers(history: History) -> Answers:
    """The leading label, whether or not it was acted on."""
    rows = history.rows[history.graded]
    confidence = rows["confidence"]
    return Answers("the vote", rows["leading"], rows["truth"], confidence, confidence)


def _find(answers: Answers, opinions: int, history: History) -> Finding:
    right, config = answers.right, history.config
    if len(right) < LEAST_OUTCOMES:
        return Finding(answers.name, opinions, len(right))
    counts = np.bincount(answers.truth, minlength=len(config.labels))
    found = np.bincount(answers.truth[right], minlength=len(config.labels))
    recalls = np.where(counts >= LEAST_OF_A_KIND, found / np.maximum(counts, 1), np.inf)
    mixed = min(right.sum(), (~right).sum()) >= LEAST_OF_A_KIND
    return Finding(
        name=answers.name,
        opinions=opinions,
        outcomes=len(right),
        accuracy=estimates.share(right),
        overconfidence=estimates.mean(answers.stated - right),
        calibration_error=estimates.calibration_error(answers.stated, right),
        calibration_error_after=estimates.calibration_error(answers.calibrated, right),
        resolution=estimates.resolution(answers.stated, right) if mixed else None,
        weakest=_confusion(answers, int(recalls.argmin()), config.labels),
        safe=_confusion(answers, config.safe_index, config.labels),
    )


def _confusion(answers: Answers, label: int | None, labels: tuple[str, ...]) -> Confusion | None:
    said = answers.said[answers.truth == label]
    recall = estimates.share(said == label)
    if label is None or recall is None or recall.count < LEAST_OF_A_KIND or recall.value == 1:
        return None
    return Confusion(labels[label], recall, labels[np.bincount(said[said != label]).argmax()])


def _surer_is_right(confidence: Floats, right: Flags, wrong: Flags) -> Estimate | None:
    """MARGIN's pairwise resolution: over each pair of a right and a wrong source in one case."""
    wins = np.zeros(len(right))
    for source in range(right.shape[1]):
        lead = np.sign(confidence[:, [source]] - confidence)
        wins += right[:, source] * ((1 + lead) / 2 * wrong).sum(1)
    found = estimates.ratio(wins, 1.0 * right.sum(1) * wrong.sum(1))
    return found if found and found.count >= LEAST_OUTCOMES else None


def _shared_errors(names: list[str], said: Integers, wrong: Flags) -> tuple[SharedErrors, ...]:
    pairs = []
    for a, b in combinations(range(len(names)), 2):
        spoke = (said[:, a] != NONE) & (said[:, b] != NONE)
        first, second = wrong[spoke, a], wrong[spoke, b]
        if spoke.sum() < LEAST_OUTCOMES or min(first.sum(), second.sum()) < LEAST_OF_A_KIND:
            continue
        both, lift = estimates.share(first & second), estimates.coincidence(first, second)
        same = estimates.share((said[spoke, a] == said[spoke, b])[first & second])
        if both and lift:
            pairs.append(SharedErrors((names[a], names[b]), both, lift, same))
    return tuple(sorted(pairs, key=lambda pair: -pair.times_chance.value))
