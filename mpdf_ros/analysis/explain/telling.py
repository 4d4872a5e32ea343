"""An incident in words: who said what, what each was worth, and what the agents did."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np
from rich.console import Console

from mpdf_ros.analysis.explain.incident import Incident
from mpdf_ros.analysis.explain.what_if import WhatIf
from mpdf_ros.analysis.text import clock, health_note, listed, percent, say, say_points, some_of
from mpdf_ros.config import config_hash
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.record import Action

YEAR_2000_NS = 946_684_800 * 10**9
"""An earlier stamp counts from a boot or from the start of a simulation, and is no date."""
MOST_SUBJECTS = 10
ROUNDING = 1e-4
"""A robot and a laptop may add up a vote in another order."""


def tell(console: Console, incident: Incident) -> None:
    if incident.chosen_as:
        say(console, f"This is the run's {incident.chosen_as}. Pick another with --at or --stamp.")
    say(console, _headline(incident), heading=bool(incident.chosen_as))
    if others := incident.other_subjects:
        say(
            console,
            f"It was the least sure subject at that time. Pick another with --subject: "
            f"{some_of(sorted(others), MOST_SUBJECTS)}.",
        )
    sections = {
        "Who said what": _opinions(incident),
        "What the agents did": _rounds(incident),
        "What would have changed the answer": WhatIf(incident).sentences(),
        "How it turned out": _outcome(incident),
        "Where this comes from": _origin(incident),
    }
    for heading, points in sections.items():
        say(console, heading, heading=True)
        say_points(console, points)


def _headline(incident: Incident) -> str:
    decision, at = incident.record.decision, f"At {clock(incident.elapsed_ns)}"
    at += f", on '{decision.subject}'," if decision.subject else ""
    kind, _, detail = decision.reason.partition(": ")
    if kind == "veto":
        return f"{at} the arbiter decided {decision.label}, on a veto from {detail}."
    if kind == "late_warning":
        return f"{at} the arbiter decided {decision.label}, on a late answer from {detail}."
    if decision.status == "operator":
        return f"{at} the arbiter followed the operator, who said {decision.label}."
    if decision.status == "decided":
        backing = "" if decision.verified else " (unverified)"
        confidence = percent(decision.confidence)
        return f"{at} the arbiter decided {decision.label}, at {confidence} confidence{backing}."
    why = {"unsure": f"its confidence of {detail}", "missing": f"it had no opinion from {detail}"}
    fallback = f" The label to act on was {decision.label}." if decision.label else ""
    return f"{at} the arbiter abstained: {why.get(kind, detail)}.{fallback}"


def _opinions(incident: Incident) -> Iterator[str]:
    case, count = incident.record.case, len(incident.sources)
    for i, source in enumerate(incident.sources):
        health = health_note(source)
        if i in incident.config.on_call:
            was_asked = source.name in incident.record.decision.refined
            silent = "did not answer in time" if was_asked else "was not asked"
            said = f"said {_said(incident, count + i)}" if case.heard[count + i] else silent
            yield f"{source.name}, on call, {said}.{health}"
            continue
        if not case.heard[i]:
            yield f"{source.name} had no opinion.{health}"
            continue
        age_ms = (case.stamp_ns - int(case.stamps[i])) / 1e6
        held = f" That was {age_ms:.0f} ms earlier." if age_ms >= 1 else ""
        refined = (
            f" Refined, it said {_said(incident, count + i)}." if case.heard[count + i] else ""
        )
        yield f"{source.name} said {_said(incident, i)}.{held}{refined}{health}"


def _said(incident: Incident, channel: int) -> str:
    opinion, worth = incident.record.case.opinions[channel], incident.record.worth[channel]
    label = incident.config.labels[opinion.argmax()]
    stated, earned = percent(opinion.max(), 0), percent(worth, 0)
    return f"{label} at {stated}" + f", which was worth {earned}" * (earned != stated)


def _rounds(incident: Incident) -> Iterator[str]:
    record, names = incident.record, np.array(list(incident.config.sources))
    if not record.case.heard.any():
        yield "Nothing: there was no case to settle."
        return
    for number, step in enumerate(record.rounds, 1):
        present = step.voting[: len(names)] | (step.actions == Action.REFINE)
        deeds = [
            f"{listed(names[doing].tolist())} {verb}"
            for action, verb in zip(Action, ("persisted", "refined", "conceded"), strict=True)
            if (doing := present & (step.actions == action)).any()
        ]
        standing = _standing(incident, step.probabilities)
        yield f"Round {number}, with the vote at {standing}: {'; '.join(deeds[::-1])}."
    if not record.rounds:
        yield "There was no round: the vote was sure, or there was nothing to do or no time."
    for i, name in enumerate(names):
        if name in record.decision.refined and not record.case.heard[len(names) + i]:
            yield f"The refinement of {name} did not come in time."
    if incident.config.is_priced and (asked := record.decision.refined):
        prices = dict(zip(incident.config.sources, incident.config.prices, strict=True))
        each = listed([f"{prices[name]:g} for {name}" for name in asked])
        yield f"Refining cost {each}."
    yield f"The vote ended at {_standing(incident, np.array(record.decision.probabilities))}."


def _standing(incident: Incident, vote: Floats) -> str:
    first, second = np.argsort(-vote, kind="stable")[:2]
    return " to ".join(
        f"{percent(vote[i], 0)} {incident.config.labels[i]}" for i in (first, second)
    )


def _outcome(incident: Incident) -> Iterator[str]:
    graded, decision, labels = incident.graded, incident.record.decision, incident.config.labels
    if graded is None:
        yield "The recording has no outcome for it."
        return
    if graded.grade.truth is None or graded.credit is None:
        ruled_out = [labels[i] for i in np.flatnonzero(~graded.grade.possible)]
        yield f"An outcome ruled out {listed(ruled_out)}."
        return
    truth = labels[graded.grade.truth]
    if decision.status == "abstained":
        verdict = f"the vote would have been {'right' if decision.leading == truth else 'wrong'}"
    else:
        verdict = f"the decision was {'right' if decision.label == truth else 'wrong'}"
    yield f"The truth was {truth}, so {verdict}."
    for name, own, team in zip(
        incident.config.sources, graded.credit.own, graded.credit.team, strict=True
    ):
        if team:
            yield f"Without {name}, the vote would have been {'wrong' if team > 0 else 'right'}."
        if own:
            change = "wrong to right" if own > 0 else "right to wrong"
            yield f"By its own action, {name} went from {change}."


def _origin(incident: Incident) -> Iterator[str]:
    decision, published = incident.record.decision, incident.published
    date = ""
    if decision.stamp_ns > YEAR_2000_NS:
        when = datetime.fromtimestamp(decision.stamp_ns / 1e9).astimezone()
        date = f" ({when.isoformat(' ', 'milliseconds')})"
    yield f"Stamp {decision.stamp_ns}{date}."
    yield f"Config {config_hash(incident.config)}, policy {incident.policy}."
    if incident.retuned:
        changes = ", ".join(f"{key} to {value}" for key, value in incident.retuned.items())
        yield f"Since the journal began, parameters had changed: {changes}."
    if published == decision:
        yield "Replayed from the journal's checkpoint, it is exactly what the node published."
    elif published and _same_but_for_rounding(published, decision):
        yield "Replayed from the journal, it is what the node published, but for rounding."
    elif published:
        yield (
            f"This replay differs from what the node published: {published.status}, "
            f"{published.label}, at {percent(published.confidence)}."
        )


def _same_but_for_rounding(one: Decision, other: Decision) -> bool:
    rest = replace(one, confidence=other.confidence, probabilities=other.probabilities)
    near = np.allclose(one.probabilities, other.probabilities, rtol=0, atol=ROUNDING)
    return rest == other and near
