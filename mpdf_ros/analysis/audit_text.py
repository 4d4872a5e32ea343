"""An audit in plain words. A claim is made only where its whole interval supports it."""

from rich.console import Console

from mpdf_ros.analysis import conflict_text
from mpdf_ros.analysis.audit import LEAST_OUTCOMES, Audit, Confusion, Finding, SharedErrors
from mpdf_ros.analysis.estimates import Estimate
from mpdf_ros.analysis.history import History
from mpdf_ros.analysis.subjects import subject_table
from mpdf_ros.analysis.text import counted, percent, ranged, say, say_points, say_table, say_titled
from mpdf_ros.escaping import printable

CALIBRATED = 0.05
"""Confidence that is this close to accuracy can be taken at its word."""
TELLING = 0.65
TOGETHER = 1.25
MOST_PAIRS = 10

HEADINGS = ("", "Outcomes", "Accuracy", "Calibration error", "Once calibrated", "Surer is right")
INTERVALS = (
    "In brackets: the 95% interval. 'Surer is right' is how often the more confident of a right "
    "and a wrong answer is the right one; 50% is chance."
)
HOW_TO_LABEL = "To get some, label a few moments of this run. 'mpdf teach' learns from them too:"


def print_audit(console: Console, history: History, audit: Audit, label_command: str) -> None:
    """After its `headline`. `label_command` is empty where `mpdf label` would not help."""
    say(console, f"{counted(audit.decisions, 'decision')}, {audit.outcomes:,} with an outcome.")
    if audit.conflict:
        conflict_text.print_strips(console, history, audit.conflict)
    for table in conflict_text.tables(audit.failures, audit.conflict):
        say_titled(console, table)
    if audit.subjects:
        say_titled(console, subject_table(audit.subjects))
    if audit.outcomes:
        say(console, "Does confidence track accuracy?", heading=True)
        if audit.outcomes >= LEAST_OUTCOMES:
            say_table(console, HEADINGS, (figures(found, audit) for found in findings(audit)))
            say(console, INTERVALS)
        say_points(console, (f"{f.name}: {verdict(f, audit)}" for f in findings(audit)))
    if audit.shared_errors:
        say(console, "Shared errors", heading=True)
        headings = ("", "Both wrong", "Times chance", "Then the same answer")
        say_table(console, headings, map(_pair_figures, audit.shared_errors[:MOST_PAIRS]))
    if spending := audit.spending:
        total = sum(part.cost for part in spending)
        say(console, f"Refinements cost {total:.3g} for each case", heading=True)
        rows = ((part.source, percent(part.asked), f"{part.cost:.3g}") for part in spending)
        say_table(console, ("", "Asked", "Cost for each case"), rows)
    say(console, "What to believe", heading=True)
    say_points(console, advice(audit))
    if label_command and not audit.best_source:
        say(console, HOW_TO_LABEL)
        console.print(f"  {printable(label_command)}", soft_wrap=True)


def headline(audit: Audit) -> str:
    return conflict_text.headline(audit.failures, audit.conflict)


def findings(audit: Audit) -> tuple[Finding, ...]:
    return (*audit.sources, *audit.refined, audit.vote)


def figures(found: Finding, audit: Audit) -> list[str]:
    """A row under `HEADINGS`."""
    after = None if found is audit.vote else found.calibration_error_after
    measured = (found.accuracy, found.calibration_error, after, found.resolution)
    return [found.name, f"{found.outcomes:,}", *map(ranged, measured)]


def verdict(found: Finding, audit: Audit) -> str:
    if not found.opinions:
        return "It gave no opinion."
    if not (found.accuracy and found.overconfidence and found.calibration_error):
        return f"Too few outcomes: {found.outcomes} of the {LEAST_OUTCOMES} needed."
    sentences = [
        _calibration(found.accuracy, found.overconfidence, found.calibration_error),
        _resolution(found.resolution),
    ]
    if found.safe and found.safe.recall.high < 1 - CALIBRATED:
        sentences.append(f"It misses the safe label {_confusion(found.safe)}.")
    weakest = found.weakest
    if weakest and weakest != found.safe and weakest.recall.high < found.accuracy.low:
        sentences.append(f"It misses {_confusion(weakest)}.")
    return " ".join(sentences)


def advice(audit: Audit) -> list[str]:
    if not audit.outcomes:
        return ["To say who is right, it needs outcomes: set outcomes.topic, or give --truth."]
    if not (audit.best_source and audit.vote_gain):
        return [f"Too few outcomes to say: a source needs {LEAST_OUTCOMES}."]
    points = [_best(audit, audit.best_source, audit.vote_gain)]
    if audit.surer_is_right:
        points.append(
            "When one source is right and another wrong, the surer of the two is the right one "
            f"{ranged(audit.surer_is_right)} of the time, and "
            f"{ranged(audit.surer_is_right_after)} once they are calibrated."
        )
    points += [
        f"{pair.sources[0]} and {pair.sources[1]} are wrong together "
        f"{pair.times_chance.value:.1f} times as often as by chance, so their agreement is worth "
        "less than two opinions."
        for pair in audit.shared_errors[:MOST_PAIRS]
        if pair.times_chance.low > TOGETHER
    ]
    points += [_refining(name, gain, audit) for name, gain in audit.refining_gains.items()]
    if audit.selective_outcomes:
        points.append(
            f"{audit.selective_outcomes:,} of the outcomes come from a topic that cannot report "
            "every label. They are no fair sample, so trust these figures less."
        )
    return points


def _calibration(accuracy: Estimate, excess: Estimate, error: Estimate) -> str:
    claim = (
        f"it claims {percent(accuracy.value + excess.value, 0)} "
        f"and is right {percent(accuracy.value, 0)} of the time."
    )
    if excess.low > 0 and excess.value > CALIBRATED:
        return f"Overconfident: {claim}"
    if excess.high < 0 and excess.value < -CALIBRATED:
        return f"Underconfident: {claim}"
    if error.low > CALIBRATED:
        return f"Miscalibrated, too sure at some levels and too shy at others: overall {claim}"
    if error.high <= 2 * CALIBRATED:
        return f"{'Well' if error.value <= CALIBRATED else 'Roughly'} calibrated: {claim}"
    return f"The outcomes cover too few separate stretches to judge its calibration: so far {claim}"


def _resolution(found: Estimate | None) -> str:
    if found is None:
        return "Too few of both right and wrong answers to tell whether surer ones are better."
    if found.high < 0.5:
        return "Its confidence runs backwards: the surer it is, the more often it is wrong."
    if found.low > TELLING:
        return "Its surer answers are clearly the better ones."
    if found.low > 0.5:
        return "Its surer answers are somewhat better."
    if found.high < TELLING:
        return "Its confidence does not tell right from wrong, so a threshold on it is useless."
    return "Too few outcomes to tell whether its surer answers are better."


def _confusion(confusion: Confusion) -> str:
    missed = percent(1 - confusion.recall.value, 0)
    return f"'{confusion.truth}' {missed} of the time, mostly saying '{confusion.taken_for}'"


def _best(audit: Audit, name: str, gain: Estimate) -> str:
    accuracy = next(found.accuracy for found in audit.sources if found.name == name)
    best = f"the best single source, {name}, at {ranged(accuracy)}"
    if gain.low > 0:
        return f"Believe the vote: it is {_points(gain)} more accurate than {best}."
    if gain.high < 0:
        return f"Believe {best}: the vote trails it, at {_points(gain)}."
    return f"The vote cannot be told from {best}: the difference is {_points(gain)}."


def _refining(name: str, gain: Estimate, audit: Audit) -> str:
    if name in audit.on_call:
        return f"Where {name} was asked, it led the vote before it by {_points(gain)}."
    if gain.low > 0:
        return f"Refining {name} pays: {_points(gain)} on the cases where it was asked."
    return f"Refining {name} shows no gain in its own accuracy: {_points(gain)}."


def _points(gain: Estimate) -> str:
    return f"{100 * gain.value:.1f} points ({100 * gain.low:.1f} to {100 * gain.high:.1f})"


def _pair_figures(pair: SharedErrors) -> list[str]:
    lift = pair.times_chance
    return [
        " and ".join(pair.sources),
        ranged(pair.both_wrong),
        f"{lift.value:.2f} ({lift.low:.2f}–{lift.high:.2f})",
        ranged(pair.same_answer),
    ]
