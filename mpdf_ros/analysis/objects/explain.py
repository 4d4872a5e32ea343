"""One frame in words: who saw each object, who should have, and what each was worth."""

from collections.abc import Iterator

import numpy as np
from rich.console import Console

from mpdf_ros.analysis.explain.moment import Moment
from mpdf_ros.analysis.objects.survey import Scene, survey
from mpdf_ros.analysis.odometer import Odometer
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.text import clock, counted, health_note, listed, percent, say, say_points
from mpdf_ros.config import Config, config_hash
from mpdf_ros.config.section import SECOND_NS
from mpdf_ros.errors import InputError
from mpdf_ros.kernels.boxes import BOX, BOXED, SOLID
from mpdf_ros.objects import FrameRecord, FusedObject, GradedFrame
from mpdf_ros.objects.sightings import labels_of
from mpdf_ros.replay.object_scores import hits

MOST_TOLD = 12


def explain_frame(console: Console, playback: Playback, moment: Moment | None) -> None:
    if moment is None:
        scene = survey(playback).contested
        say(console, "This is the run's most contested frame. Pick another with --at or --stamp.")
    else:
        scene = _nearest(playback, moment)
    config, decision = playback.config, scene.record.decision
    found = decision.objects + decision.off_image
    probable = counted(sum(o.confidence >= 0.5 for o in found), "object")
    headline = f"At {clock(scene.elapsed_ns)} the arbiter believed in {probable}, of {len(found)}."
    say(console, headline, heading=moment is None)
    origin = f"config {config_hash(config)}, policy {playback.policy.name}"
    sections = {
        "The objects, the most doubtful first": _objects(scene, config),
        "The sources": _sources(scene),
        "The zone": _zone(scene, config),
        "What nobody found": _unfound(scene, config),
        "Where this comes from": iter([f"Stamp {decision.stamp_ns}, {origin}."]),
    }
    for heading, sentences in sections.items():
        if points := list(sentences):
            say(console, heading, heading=True)
            say_points(console, points)


def _nearest(playback: Playback, moment: Moment) -> Scene:
    odometer, scene, least_ns, passed = Odometer(), None, SECOND_NS, 0
    for arbiter, happening in playback.play():
        if isinstance(happening, FrameRecord):
            distance_ns = moment.distance_ns(happening.decision.stamp_ns, odometer)
            odometer.advance(happening.decision.stamp_ns)
            passed += 1
            if distance_ns < least_ns:
                scene = Scene(happening, odometer.elapsed_ns, arbiter.status())
                least_ns, passed = distance_ns, 0
        elif isinstance(happening, GradedFrame) and scene and happening.record is scene.record:
            scene.graded = happening
        if scene and passed > (2 if scene.graded else playback.config.outcomes.max_pending):
            break
    if scene is None:
        last = clock(odometer.elapsed_ns)
        raise InputError(
            f"{playback.recording.path} has no frame near that time; it ends at {last}"
        )
    return scene


def _objects(scene: Scene, config: Config) -> Iterator[str]:
    record, graded = scene.record, scene.graded
    found = {o.id: o for o in record.decision.objects + record.decision.off_image}
    right = hits(record.fused, graded.truth) >= 0 if graded else None
    order = np.argsort(
        [abs(found[number].confidence - 0.5) for number in record.ids], kind="stable"
    )
    for row in order[:MOST_TOLD].tolist():
        fused = found[record.ids[row]]
        where = _where(fused, bool(record.fused[row, BOXED]))
        words = [f"{fused.label} {fused.id} {where}: {percent(fused.confidence)}."]
        words += _opinions(record, row, config)
        if right is not None:
            words.append("It was there." if right[row] else "The labels have no such object.")
        yield " ".join(words)
    if len(order) > MOST_TOLD:
        yield f"{len(order) - MOST_TOLD} more were clearer."


def _where(fused: FusedObject, in_image: bool) -> str:
    edges = ", ".join(f"{edge:.0f}" for edge in fused.box or ())
    box = f"in [{edges}]" if in_image else ""
    pose = f"at ({fused.pose[0]:.1f}, {fused.pose[1]:.1f}) m" if fused.pose else ""
    return " ".join(filter(None, (box, pose)))


def _opinions(record: FrameRecord, row: int, config: Config) -> Iterator[str]:
    labels, silent = config.learned_labels, []
    for name, (score, label, chance) in zip(record.channels, record.opinions[row], strict=True):
        worth = f"which was worth {percent(chance, 0)}"
        if np.isnan(chance):
            silent += [name] if name in record.sightings else []
        elif name not in record.sightings:
            had = f"had it at {percent(score, 0)}" if score else "did not have it"
            yield f"The last frame {had}, {worth}."
        elif score:
            yield f"{name} saw a {labels[int(label)]} at {percent(score, 0)}, {worth}."
        else:
            yield f"{name} saw nothing there, which left {percent(chance, 0)}."
    if silent:
        yield f"{listed(silent)} could not have seen it."


def _sources(scene: Scene) -> Iterator[str]:
    decision, sightings = scene.record.decision, scene.record.sightings
    for source in scene.sources:
        rows, refined = (sightings.get(source.name + part) for part in ("", ".refine"))
        deeds = [] if rows is None else [f"sent {counted(len(rows), 'detection')}"]
        if refined is not None:
            deeds.append(f"refined, with {counted(len(refined), 'detection')}")
        elif source.name in decision.refined:
            deeds.append("was asked to refine, in vain")
        if source.name in decision.conceded:
            deeds.append("conceded")
        done = listed(deeds or ["had no opinion"])
        yield f"{source.name} {done}.{health_note(source)}"


def _zone(scene: Scene, config: Config) -> Iterator[str]:
    decision = scene.record.decision
    if config.objects and config.objects.zone:
        yield (
            f"The arbiter {decision.status} ({decision.reason}), and the label to act on was "
            f"{decision.label}. It was {percent(decision.probabilities[1])} likely to be occupied."
        )
        labels = config.objects.zone.labels or config.objects.labels
        found = decision.objects + decision.off_image
        inside = [o for o in found if o.id in scene.record.in_zone and o.label in labels]
        told = [f"{o.label} {o.id} ({percent(o.confidence)})" for o in inside[:MOST_TOLD]]
        yield f"In it: {listed(told)}." if told else "Nothing that counts was in it."


def _unfound(scene: Scene, config: Config) -> Iterator[str]:
    if scene.graded:
        truth = scene.graded.truth
        rows = np.delete(truth.rows, [int(i) for i in hits(scene.record.fused, truth) if i >= 0], 0)
        for label, row in zip(labels_of(rows), rows, strict=True):
            place = row[SOLID][:2].round(1) if truth.solid else row[BOX].round()
            yield f"The labels have a {config.learned_labels[label]} at {place.tolist()}."
