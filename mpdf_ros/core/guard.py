"""From a vote to a decision, through the rules that nothing learned can override.

In order of rank: a veto or a late warning, which is a floor under all the rest; a missing veto; a
vote for a warning; the operator; a missing required source; the confidence threshold.
"""

from typing import NamedTuple

from mpdf_ros.config import Config
from mpdf_ros.core.abstention import Threshold
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.case import Case
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.effects import Status
from mpdf_ros.core.ranking import Ranking
from mpdf_ros.core.record import Step
from mpdf_ros.core.subject import Subject, Veto
from mpdf_ros.core.unanimity import at_face_value

SILENCE = "no_opinion: no source has an opinion"


class Verdict(NamedTuple):
    status: Status
    reason: str
    label: str | None
    leading: str | None
    confidence: float
    verified: bool


class Guard:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.threshold = Threshold()
        self.holders = [i for i, source in enumerate(config.sources.values()) if source.veto]
        """The sources that hold a veto."""
        self._costs = Costs(config)
        self._ranking = Ranking(config)
        self._ranks = dict(zip(config.labels, self._ranking.ranks, strict=True))
        self._names = tuple(config.sources)
        self._required = [i for i, source in enumerate(config.sources.values()) if source.required]

    def rank(self, label: str | None) -> int:
        """How cautious a label is. Above 0 it is a warning."""
        return 0 if label is None else self._ranks[label]

    def veto_in(self, source: int, probabilities: Floats | None) -> int | None:
        """The label below which this opinion forbids the decision to go, if any."""
        if source not in self.holders or probabilities is None:
            return None
        label = self._ranking.label_of(probabilities)
        return label if self._ranking.ranks[label] else None

    def hold_veto(self, subject: Subject, source: int, veto: Veto) -> None:
        """It applies to every decision until its time is up, or the source says something newer."""
        held = subject.vetoes.get(source)
        if held and veto.stamp_ns <= held.stamp_ns:
            label = max(veto.label, held.label, key=self._ranking.ranks.__getitem__)
            veto = Veto(label, held.stamp_ns, veto.until_ns)
        subject.vetoes[source] = veto

    def lift_veto(self, subject: Subject, source: int, stamp_ns: int) -> None:
        if source in subject.vetoes and stamp_ns > subject.vetoes[source].stamp_ns:
            del subject.vetoes[source]

    def late_warning(self, subject: Subject, step: Step, stamp_ns: int) -> int | None:
        """The label that a late refinement would have raised its own case to, if any."""
        before, after = map(self._costs.choose, (step.before, step.after))
        if self._ranking.ranks[after] > self._ranking.ranks[before]:
            return after
        if step.source not in self.holders and not self._ranking.ranks[after]:
            self.lift_veto(subject, step.source, stamp_ns)
        return None

    def floor(
        self, subject: Subject, case: Case | None, now_ns: int
    ) -> tuple[str | None, list[str]]:
        """The most cautious label that a veto asks for, and the sources that ask for it."""
        if not (self.holders or subject.vetoes):
            return None, []
        asked: dict[str, list[str]] = {}
        for source in sorted({*self.holders, *subject.vetoes}):
            channels = (source, len(self._names) + source)
            said = [
                self.veto_in(source, case.opinions[c]) for c in channels if case and case.heard[c]
            ]
            if (held := subject.vetoes.get(source)) and now_ns <= held.until_ns:
                said.append(held.label)
            for label in set(said):
                if label is not None:
                    asked.setdefault(self.config.labels[label], []).append(self._names[source])
        floor = max(asked, key=self.rank, default=None)
        return floor, [] if floor is None else asked[floor]

    def stops(self, subject: Subject, case: Case, vote: Floats, now_ns: int) -> bool:
        """Whether the vote or a veto asks for the safe label."""
        safe = self.config.safe_label
        chosen = self.config.labels[self._costs.choose(vote)]
        return safe in (chosen, self.floor(subject, case, now_ns)[0])

    def judge(
        self, subject: Subject, case: Case, vote: Floats, verified: bool, now_ns: int
    ) -> Verdict:
        floor, vetoes = self.floor(subject, case, now_ns)
        if floor is None:
            return self._without_vetoes(subject, case, vote, verified, now_ns)
        if floor != self.config.safe_label:
            verdict = self._without_vetoes(subject, case, vote, verified, now_ns)
            if self.rank(verdict.label) > self.rank(floor):
                return verdict
            if verdict.reason.startswith(("missing", "no_opinion")):
                return verdict._replace(label=floor)
        confidence = vote.item(self.config.labels.index(floor))
        kind = "veto" if any(self.config.sources[name].veto for name in vetoes) else "late_warning"
        return Verdict(
            "decided", f"{kind}: {', '.join(vetoes)}", floor, floor, confidence, verified
        )

    def fallback(self, subject: Subject, reason: str, now_ns: int) -> Verdict:
        """For a case that could not be voted on."""
        label, (floor, _) = self.config.fallback, self.floor(subject, None, now_ns)
        return Verdict("abstained", reason, max(label, floor, key=self.rank), None, 0.0, False)

    def _without_vetoes(
        self, subject: Subject, case: Case, vote: Floats, verified: bool, now_ns: int
    ) -> Verdict:
        least, backed = self._least_confidence(verified)
        heard = case.heard.tolist()
        unheard_vetoes = [self._names[i] for i in self.holders if not heard[i]]
        missing = unheard_vetoes + [self._names[i] for i in self._required if not heard[i]]
        if not any(heard):
            verdict = Verdict("abstained", SILENCE, self.config.fallback, None, 0.0, backed)
        else:
            verdict = self._by_vote(vote, least, backed, self.rank(subject.acting_on))
            if missing:
                reason = f"missing: {', '.join(dict.fromkeys(missing))}"
                verdict = verdict._replace(
                    status="abstained", reason=reason, label=self.config.fallback
                )
            elif not (backed and self.config.abstention.max_error is not None):
                verdict = self._unless_unanimous(verdict, case, vote, least, verified)
        if subject.operator and now_ns <= subject.operator[1] and not unheard_vetoes:
            answer, warned = subject.operator[0], self.rank(verdict.label)
            if verdict.status == "abstained" or not warned or self.rank(answer) > warned:
                return verdict._replace(status="operator", reason="operator", label=answer)
        return verdict

    def _by_vote(self, vote: Floats, least: float, verified: bool, standing: int = 0) -> Verdict:
        config, choice = self.config, self._costs.choose(vote, standing)
        leading, confidence = config.labels[choice], vote.item(choice)
        assurance = self._costs.assurance(choice, vote) if least else 1.0
        if assurance >= least:
            return Verdict("decided", "vote", leading, leading, confidence, verified)
        label = config.fallback
        if self._ranking.order and label == config.safe_label:
            # Unsure between clear and slow is no reason to stop: a sure "slow" would not be.
            higher = self._ranking.order[self._ranking.ranks[choice] + 1 :]
            enough = (config.labels[i] for i in higher if self._costs.assurance(i, vote) >= least)
            label = next(enough, label)
        reason = f"unsure: {assurance:.3f} is below {min(least, 1):.3f}"
        return Verdict("abstained", reason, label, leading, confidence, verified)

    def _unless_unanimous(
        self, verdict: Verdict, case: Case, vote: Floats, least: float, verified: bool
    ) -> Verdict:
        """A zone's vote is not softened, and with no fallback an abstention stops nothing."""
        config = self.config
        as_expected = verdict.status == "decided" and not self.rank(verdict.label)
        if as_expected and (not config.costs or verdict.label == config.labels[vote.argmax()]):
            return verdict
        if config.objects or config.fallback is None:
            return verdict
        stated = at_face_value(case, vote, self._ranking, verified)
        other = verdict if stated is vote else self._by_vote(stated, least, verdict.verified)
        if other.label == verdict.label or other.label is None:
            return verdict
        if other.status == "abstained":
            return verdict._replace(label=other.label) if self._ranking.order else verdict
        confidence = vote.item(config.labels.index(other.label))
        return other._replace(reason="unanimous", confidence=confidence)

    def _least_confidence(self, verified: bool) -> tuple[float, bool]:
        """The threshold, and whether outcomes back it. Unbacked, it trusts the confidence."""
        abstention = self.config.abstention
        least, max_error = abstention.min_confidence, abstention.max_error
        if max_error is None:
            return least, verified
        if not (verified and self.threshold.is_backed(max_error)):
            return max(least, 1 - max_error), False
        return max(least, self.threshold.measured(max_error)), True
