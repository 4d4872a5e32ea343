"""From a vote to a decision, through the rules that nothing learned can override.

In order of rank: a veto; a missing veto; a vote for the safe label; the operator; a missing
required source; the confidence threshold.
"""

from dataclasses import dataclass

from mpdf_ros.config import Config
from mpdf_ros.core.abstention import Threshold
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.case import Case
from mpdf_ros.core.costs import Costs
from mpdf_ros.core.effects import Status


@dataclass(frozen=True)
class Verdict:
    status: Status
    reason: str
    label: str | None
    leading: str | None
    confidence: float
    verified: bool


@dataclass(frozen=True)
class _Veto:
    stamp_ns: int
    until_ns: int


class Guard:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.threshold = Threshold()
        self._costs = Costs(config)
        self._names = tuple(config.sources)
        self._safe = config.safe_index
        self.holders = [i for i, source in enumerate(config.sources.values()) if source.veto]
        """The sources that hold a veto."""
        self._required = [i for i, source in enumerate(config.sources.values()) if source.required]
        self._vetoes: dict[int, _Veto] = {}
        self._operator: tuple[str, int] | None = None

    def is_veto(self, source: int, probabilities: Floats | None) -> bool:
        if source not in self.holders or probabilities is None:
            return False
        return bool(probabilities[self._safe] >= probabilities[probabilities.argmax()])

    def hold_veto(self, source: int, stamp_ns: int, until_ns: int) -> None:
        """It applies to every decision until then, or until the source says something newer."""
        held = self._vetoes.get(source)
        self._vetoes[source] = _Veto(max(stamp_ns, held.stamp_ns) if held else stamp_ns, until_ns)

    def lift_veto(self, source: int, stamp_ns: int) -> None:
        if source in self._vetoes and stamp_ns > self._vetoes[source].stamp_ns:
            del self._vetoes[source]

    def obey(self, label: str, until_ns: int) -> None:
        self._operator = label, until_ns

    def release(self) -> None:
        """Drop the vetoes and the operator's answer: they were about another time or subject."""
        self._vetoes.clear()
        self._operator = None

    def vetoes(self, case: Case, now_ns: int) -> list[str]:
        count = len(self._names)
        return [
            self._names[i]
            for i in self.holders
            if (i in self._vetoes and now_ns <= self._vetoes[i].until_ns)
            or any(case.heard[c] and self.is_veto(i, case.opinions[c]) for c in (i, count + i))
        ]

    def judge(self, case: Case, vote: Floats, verified: bool, now_ns: int) -> Verdict:
        config = self.config
        if self._safe is not None and (vetoes := self.vetoes(case, now_ns)):
            label, reason = config.safe_label, f"veto: {', '.join(vetoes)}"
            return Verdict("decided", reason, label, label, float(vote[self._safe]), verified)

        leading, confidence = None, 0.0
        if any(heard := case.heard.tolist()):
            choice = self._costs.choose(vote)
            leading, confidence = config.labels[choice], vote.item(choice)
        least, verified = self._least_confidence(verified)
        unheard_vetoes = [self._names[i] for i in self.holders if not heard[i]]
        if leading is None:
            doubt = "no_opinion: no source has an opinion"
        elif missing := unheard_vetoes + [self._names[i] for i in self._required if not heard[i]]:
            doubt = f"missing: {', '.join(dict.fromkeys(missing))}"
        elif confidence < least:
            doubt = f"unsure: {confidence:.3f} is below {min(least, 1):.3f}"
        else:
            doubt = ""

        overrules = not unheard_vetoes and (doubt or leading != config.safe_label)
        if overrules and self._operator and now_ns <= self._operator[1]:
            return Verdict("operator", "operator", self._operator[0], leading, confidence, verified)
        if doubt:
            return Verdict("abstained", doubt, config.fallback, leading, confidence, verified)
        return Verdict("decided", "vote", leading, leading, confidence, verified)

    def _least_confidence(self, verified: bool) -> tuple[float, bool]:
        """The threshold, and whether outcomes back it. Unbacked, it trusts the confidence."""
        abstention = self.config.abstention
        least, max_error = abstention.min_confidence, abstention.max_error
        if max_error is None:
            return least, verified
        if not (verified and self.threshold.is_backed(max_error)):
            return max(least, 1 - max_error), False
        return max(least, self.threshold.measured(max_error)), True
