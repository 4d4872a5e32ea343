"""Traffic lights, a camera and a roadside unit. Their faults are independent, and so overlap.

The camera has glare in spells of about 4 s, for a fifth of the time: it is blind, or sees one lamp
whatever is lit, or stutters between the two. It is then 50 to 100% confident, and otherwise 85 to
100%; with `sure_glare` its confidence gives nothing away. At other times 4% of its frames flicker,
to unknown or to a wrong lamp. The unit is stale in spells of about 6 s, for a fifth of the time: it
falls silent, repeats its last message, or repeats its last state under new stamps.
"""

from dataclasses import dataclass

import numpy as np

from support.bags.lights import AMBER, EXTERNAL, GREEN, INTERNAL, RED, RIGHT, START_NS, UNKNOWN

STEP_NS = 10_000_000
STEPS_PER_S = 10**9 // STEP_NS
SETS = GREEN, AMBER, RIGHT, RED


@dataclass(frozen=True)
class Faults:
    glare: bool = False
    flicker: bool = False
    stale: bool = False
    roadside_hz: int = 10
    sure_glare: bool = False


@dataclass(frozen=True)
class Message:
    received_ns: int
    topic: str
    stamp_ns: int
    lights: dict
    """Each one's lamps and their confidence, by its id."""


def drive(seed, faults, lights, seconds):
    """(lights, steps) places in `SETS` for the truth, and the messages in order of receipt."""
    rng, steps = np.random.default_rng(seed), seconds * STEPS_PER_S
    truth = np.array([_phases(rng, steps, has_arrow=light % 2) for light in range(lights)])
    messages = [*_camera(rng, truth, faults), *_roadside(rng, truth, faults)]
    return truth, sorted(messages, key=lambda message: message.received_ns)


def _phases(rng, steps, has_arrow):
    shown = []
    while len(shown) < steps + 40 * STEPS_PER_S:
        arrow = [(RIGHT, rng.uniform(5, 8)), (AMBER, 3)] * has_arrow
        for lamps, seconds in (
            (GREEN, rng.uniform(8, 20)),
            (AMBER, 3),
            *arrow,
            (RED, rng.uniform(8, 20)),
        ):
            shown += [SETS.index(lamps)] * round(seconds * STEPS_PER_S)
    return shown[rng.integers(40 * STEPS_PER_S) :][:steps]


def _spells(rng, steps, mean_s, share):
    """For each step: where its spell began, or -1, and three numbers drawn for that spell."""
    spells, step = [(-1, 0, 0, 0)] * steps, 0
    while share and (step := step + round(rng.exponential(mean_s / share) * STEPS_PER_S)) < steps:
        length = min(round(rng.exponential(mean_s) * STEPS_PER_S), steps - step)
        drawn = *rng.integers(3, size=2).tolist(), rng.uniform(0.55, 0.95)
        spells[step : step + length] = [(step, *drawn)] * length
        step += length
    return spells


def _camera(rng, truth, faults):
    steps = truth.shape[1]
    glare = [_spells(rng, steps, 4, faults.glare / 4) for _ in truth]
    for step in range(rng.integers(10), steps, 10):
        lights = {}
        for light, shown in enumerate(truth[:, step].tolist()):
            began, kind, phantom, sure = glare[light][step]
            said = SETS[shown], rng.uniform(0.85, 1)
            if began >= 0:
                is_blind = kind == 0 or (kind == 1 and rng.random() < 0.5)
                sure += rng.uniform(-0.05, 0.05)
                seen = (GREEN, AMBER, RED)[phantom], said[1] if faults.sure_glare else sure
                said = (UNKNOWN, 0.0) if is_blind else seen
            elif faults.flicker and rng.random() < 0.04:
                wrong = SETS[(shown + rng.integers(1, 4)) % 4], rng.uniform(0.4, 0.9)
                said = (UNKNOWN, 0.0) if rng.random() < 0.5 else wrong
            lights[100 + light] = said
        stamp_ns = START_NS + step * STEP_NS
        yield Message(stamp_ns + round(rng.uniform(60e6, 90e6)), INTERNAL, stamp_ns, lights)


def _roadside(rng, truth, faults):
    steps, period = truth.shape[1], STEPS_PER_S // faults.roadside_hz
    stale = _spells(rng, steps, 6, faults.stale / 4)
    for step in range(rng.integers(period), steps, period):
        began, kind, *_ = stale[step]
        if began >= 0 and kind == 0:
            continue
        seen = step if began < 0 else began
        lights = {
            100 + light: (SETS[shown], rng.uniform(0.9, 1))
            for light, shown in enumerate(truth[:, seen].tolist())
        }
        received_ns = START_NS + step * STEP_NS + round(rng.uniform(20e6, 50e6))
        yield Message(
            received_ns, EXTERNAL, START_NS + (seen if kind == 1 else step) * STEP_NS, lights
        )
