"""A subject's memory: each vote leaves it, and a late refinement corrects it."""

from dataclasses import replace

from mpdf_ros.core.agents import Agents
from mpdf_ros.core.record import Record
from mpdf_ros.core.refinements import Request
from mpdf_ros.core.stream import KEPT
from mpdf_ros.core.subject import Subject


def remember(subjects: list[Subject], records: list[Record], agents: Agents, now_ns: int) -> None:
    """Keep each vote and, while a refinement may yet come, the cases since the one it is about."""
    if not agents.model.remembers:
        for subject in subjects:
            subject.forget()
        return
    since_ns = agents.refinements.awaited_since(now_ns)
    for subject, record in zip(subjects, records, strict=True):
        if record.decision.heard:
            subject.last_vote = record.vote
            subject.recent.append((record.case, record.voting))
        kept = subject.recent[-KEPT:] if since_ns is not None else []
        subject.recent = [step for step in kept if max(step[0].stamps) >= (since_ns or 0)]


def reconsider(subject: Subject, request: Request, agents: Agents) -> None:
    """Put a refinement into the decided cases that it is about, and vote again from there on."""
    probabilities, source = (request.look or {}).get(subject.key), request.source
    vote = None
    for place, (case, voting) in enumerate(subject.recent):
        channel = len(case.stamps) + source
        is_about = case.stamps[source] == request.stamp_ns and not case.heard[channel]
        if is_about and probabilities is not None:
            case, voting = case.with_opinion(channel, probabilities), voting.copy()
            voting[channel] = voting[source] or not case.heard[source]
        elif vote is None:
            continue
        case = case if vote is None else replace(case, last_vote=vote)
        subject.recent[place] = case, voting
        subject.last_vote = vote = agents.model.vote(case, voting[None])[0]
