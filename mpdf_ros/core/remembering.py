"""A subject's memory: each vote leaves it, and a late refinement corrects it."""

from mpdf_ros.core.agents import Agents
from mpdf_ros.core.record import Record, Step
from mpdf_ros.core.refinements import Request
from mpdf_ros.core.subject import Decided, Subject


def remember(subjects: list[Subject], records: list[Record], agents: Agents) -> None:
    """Keep each vote, and each case that a refinement in flight is about."""
    remembers, awaited = agents.model.remembers, agents.refinements.awaited()
    for subject, record in zip(subjects, records, strict=True):
        if record.decision.heard or not remembers:
            subject.last_vote = record.vote if remembers else None
        if awaited or subject.asked_about:
            cases = [*subject.asked_about, Decided(record.case, record.voting, record.vote)]
            about = {place for r in awaited if (place := _about(cases, r)) is not None}
            subject.asked_about = [cases[place] for place in sorted(about)]


def reconsider(subject: Subject, request: Request, agents: Agents) -> Step | None:
    """Put a late refinement into the decided case that it is about, if there is one.

    What it changes there reaches the next case's memory, as far as the world has stayed the same.
    """
    said, source = (request.look or {}).get(subject.key), request.source
    if said is None or (place := _about(subject.asked_about, request)) is None:
        return None
    then, channel = subject.asked_about[place], len(agents.names) + source
    case, voting = then.case.with_opinion(channel, said), then.voting.copy()
    voting[channel] = voting[source] or not case.heard[source]
    vote = agents.model.vote(case, voting[None])[0]
    subject.asked_about[place] = Decided(case, voting, vote)
    if carried := agents.model.carried(agents.refinements.serial - request.serial + 1):
        news = 1 - carried + carried * (vote + 1e-6) / (then.vote + 1e-6)
        subject.news = news if subject.news is None else subject.news * news
    step = Step(
        source, case.opinions[source], said, then.vote, vote, then.voting[len(agents.names) :]
    )
    agents.track.note(step)
    return step


def _about(cases: list[Decided], request: Request) -> int | None:
    """The place of the newest case that holds the opinion in question."""
    stamps = [decided.case.stamps[request.source] for decided in cases]
    return max(
        (i for i, stamp_ns in enumerate(stamps) if stamp_ns == request.stamp_ns), default=None
    )
