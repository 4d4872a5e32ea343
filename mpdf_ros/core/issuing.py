"""From settled votes to decisions, each with its expiry."""

from dataclasses import replace
from itertools import compress

from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.backing import Backers, Backing, Said, Witness
from mpdf_ros.core.case import Case
from mpdf_ros.core.deliberation import Deliberation
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.gathering import DEADLINE_SHARE, Gatherer
from mpdf_ros.core.guard import SILENCE, Guard, Verdict
from mpdf_ros.core.subject import Subject

_Names = tuple[str, ...]
_Details = tuple[tuple[float, ...], _Names, _Names, _Names, int]
"""The fields of a decision that follow those of its verdict."""


class Issuer:
    def __init__(self, guard: Guard, gatherer: Gatherer) -> None:
        self._guard, self._gatherer, config = guard, gatherer, guard.config
        self._names = tuple(config.sources)
        self._deadline_ns = nanoseconds(config.deadline_ms)
        self._valid_ns = None if config.valid_ms is None else nanoseconds(config.valid_ms)
        self._even = (1 / len(config.labels),) * len(config.labels)
        self._backers = Backers(config) if config.lights else None

    def valid_ns(self, subject: Subject | None) -> int:
        """How long a decision may be acted on."""
        return self._valid_ns or self._deadline_ns + 2 * self._gatherer.gap_ns(subject)

    def decide(self, settled: Deliberation, verified: bool, now_ns: int) -> list[Decision]:
        """One for each subject."""
        names, cases, batch = self._names, settled.gathered, settled.batch
        gap = batch.gap if batch and True in settled.speakers else ""
        if batch and batch.gap:  # then "clear" would be a guess
            cases = settled.gathered = replace(cases, heard=cases.heard & False)
        refined, decisions = tuple([names[i] for i in settled.asked]), []
        rows = zip(settled.subjects, settled.answers.tolist(), cases.heard.tolist(), strict=True)
        said = _said(cases) if self._backers else []
        for place, (subject, vote, heard) in enumerate(rows):
            verdict = self._guard.judge(
                subject, cases[place], settled.answers[place], verified, now_ns
            )
            if said:
                verdict = self._backed(subject, said[place], verdict, now_ns)
            if verdict.reason == SILENCE and (blind := self._blind(subject, now_ns)):
                verdict = verdict._replace(reason=f"no_opinion: {', '.join(blind)} cannot see")
            elif verdict.reason == SILENCE and gap:
                verdict = verdict._replace(reason=f"no_opinion: {gap}")
            left = settled.conceded_in(place) if settled.conceded else ()
            details = (
                tuple(vote),
                tuple(compress(names, heard)),
                refined,
                tuple([names[i] for i in left]),
                settled.rounds_of(place),
            )
            decisions.append(self._issue(subject, verdict, cases.stamp_ns, now_ns, details))
        return decisions

    def fall_back(self, subject: Subject, reason: str, stamp_ns: int, now_ns: int) -> Decision:
        """With no vote at all."""
        verdict = self._guard.fallback(subject, reason, now_ns)
        return self._issue(subject, verdict, stamp_ns, now_ns, (self._even, (), (), (), 0))

    def _backed(
        self, subject: Subject, said: dict[int, Said], verdict: Verdict, now_ns: int
    ) -> Verdict:
        assert self._backers
        backing = subject.backing = subject.backing or Backing({}, now_ns)
        for source, stream in enumerate(subject.streams):
            if source not in backing.witnesses and (stream.stamps or source in said):
                backing.witnesses[source] = Witness(now_ns)
        label = self._guard.rank(verdict.label)
        if self._backers.allow(backing, said, label, now_ns) or verdict.status == "operator":
            return verdict
        reason = f"alone: {verdict.label} lacks a second source that is sure of it"
        if against := [self._names[source] for source in said if said[source].label > label]:
            reason = f"disputed: {verdict.label} is contradicted by {', '.join(against)}"
        return verdict._replace(
            status="abstained", reason=reason, label=self._guard.config.fallback
        )

    def _issue(
        self, subject: Subject, verdict: Verdict, stamp_ns: int, now_ns: int, details: _Details
    ) -> Decision:
        valid_ns = self.valid_ns(subject)
        subject.acting_on = verdict.label
        subject.quiet_ns = now_ns + round(DEADLINE_SHARE * valid_ns)
        fields = stamp_ns, now_ns, now_ns + valid_ns, *verdict, *details
        return Decision(*fields, subject=subject.key)

    def _blind(self, subject: Subject, now_ns: int) -> list[str]:
        """The sources that still speak, and say that they cannot see."""
        streams = zip(self._names, subject.streams, strict=True)
        return [name for name, s in streams if s.is_blind and s.is_live(now_ns, self._deadline_ns)]


def _said(cases: Case) -> list[dict[int, Said]]:
    """For each case, by source. A refined opinion takes the place of the first."""
    ages_ns = [cases.stamp_ns - stamp_ns for stamp_ns in cases.stamps]
    sources = [*enumerate(ages_ns)] * 2
    rows = zip(cases.opinions.argmax(2).tolist(), cases.opinions.max(2).tolist(), strict=True)
    return [
        {
            source: Said(label, confidence, age_ns)
            for (source, age_ns), label, confidence in zip(sources, *row, strict=True)
            if confidence
        }
        for row in rows
    ]
