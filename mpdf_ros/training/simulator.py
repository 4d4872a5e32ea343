"""Random robots to train on. Nothing here is taken from a recording.

Labels are points in a small space, and each source sees that space through a lens of its own, so
it tells some labels apart and confuses others. What it observes is the true label's point, plus
noise that is partly shared with other sources, plus a bias that changes with the surroundings. Its
opinion is the posterior that it would have if it knew of neither, and then miscalibrated. Where the
labels last, so do the errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.special import softmax

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.events import Event, Opinion, Outcome, Refinement

PERIOD_NS = 100_000_000
OUTCOME_LAG = 11
DIMENSIONS = 6
FAULTS = ("wrong", "noisy", "frozen", "lagging", "copy", "dead")


@dataclass(frozen=True, eq=False)
class Run:
    """`T` instants of one robot, with `N` sources and `C` labels."""

    truth: Integers
    """(T,)"""
    first: Floats
    """(T, N, C) All zero where a source says nothing."""
    refined: Floats
    """(D, T, N, C) What refining gives, then `D − 1` other things that it might have given."""
    graded: Flags
    """(T,) Where an outcome comes."""
    prices: tuple[float, ...] = ()
    """What each source's refinement costs. 0 means that it has none. By default, 1."""
    delays: tuple[int, ...] = ()
    """How many instants each takes. By default, none."""

    def __getitem__(self, rows: slice) -> "Run":
        cut = {name: getattr(self, name)[rows] for name in ("truth", "first", "graded")}
        return replace(self, **cut, refined=self.refined[:, rows])

    def config(self, **settings: Any) -> Config:
        """A source that never speaks, and has a price, is on call."""
        _, count, labels = self.first.shape
        sources: dict[str, Any] = {f"source_{i}": {"refine": {}} for i in range(count)}
        for i, (name, price) in enumerate(zip(sources, self.prices, strict=False)):
            topic = "" if self.first[:, i].any() else name
            sources[name] = {"refine": {"cost": price, "topic": topic}} if price else {}
        return Config.model_validate(
            {"labels": [f"label_{i}" for i in range(labels)], "sources": sources, **settings}
        )

    def events(self, config: Config) -> Iterator[tuple[int, Event]]:
        """Instant `t` is stamped `t × PERIOD_NS`."""
        names, speaks = list(config.sources), self.first.sum(2).tolist()
        refines, delays = self.refined[0].any(2).tolist(), self.delays or (0,) * len(names)
        for t in range(len(self.truth)):
            stamp_ns = t * PERIOD_NS
            if t >= OUTCOME_LAG and self.graded[t - OUTCOME_LAG]:
                label = config.labels[self.truth[t - OUTCOME_LAG]]
                yield stamp_ns, Outcome(stamp_ns - OUTCOME_LAG * PERIOD_NS, (label,))
            for i, delay in enumerate(delays if config.deliberation.refine_budget else ()):
                if (then := t - delay) >= 0 and refines[then][i]:
                    said = self.refined[0, then, i]
                    yield stamp_ns, Refinement(names[i], then * PERIOD_NS, said)
            for i, name in enumerate(names):
                if speaks[t][i]:
                    yield stamp_ns, Opinion(name, stamp_ns, self.first[t, i])


def random_run(rng: np.random.Generator, instants: int, draws: int = 1) -> tuple[Run, Run]:
    """Two days of a random robot: a collection run, then one with perhaps delays or a fault."""
    sources = int(rng.choice([2, 3, 3, 3, 3, 4, 4, 5, 5, 6, 8]))
    labels = int(rng.choice([2, 2, 3, 4, 4, 5, 6, 7, 8, 10, 14, 20]))
    lifetime = rng.choice([1, 1, 1, 5, 20, 50, 50, 100, 100, 200])
    run = healthy_run(rng, 2 * instants, sources, labels, draws, lifetime)
    run = _priced(replace(run, graded=~run.graded), rng)
    lesson, run = run[:instants], run[instants:]
    rate = rng.choice([1, 0.1, 0], p=[0.2, 0.05, 0.75])
    run = replace(run, graded=rng.random(instants) < rate)
    if lifetime > 1 and rng.random() < 0.2:
        delays = rng.integers(2, 15, sources) * (rng.random(sources) < 0.7)
        run = replace(run, delays=tuple(delays.tolist()))
    if rng.random() < 0.25:
        start = int(rng.uniform(0.2, 0.7) * instants)
        stop = instants if rng.random() < 0.6 else int(rng.uniform(start, instants))
        together = 1 if rng.random() < 0.8 else sources // 2 + 1
        fault = str(rng.choice(FAULTS, p=[0.45, 0.2, 0.1, 0.1, 0.1, 0.05]))
        run = with_fault(run, rng, fault, rng.permutation(sources)[:together], slice(start, stop))
    return lesson, run


def _priced(run: Run, rng: np.random.Generator) -> Run:
    """Better refinements tend to cost more, and on some robots they are experts on call."""
    accuracy = (run.refined[0].argmax(2) == run.truth[:, None]).mean(0)
    count, kind = len(accuracy), rng.choice(["equal", "priced", "experts"], p=[0.6, 0.15, 0.25])
    prices = np.exp(rng.uniform(0, 8) * (accuracy - accuracy.max()) + rng.normal(0, 0.5, count))
    if kind == "experts":
        is_free = np.arange(count) < rng.integers(1, count // 2 + 1)
        prices, run = prices * ~is_free, replace(run, first=run.first * is_free[:, None])
    return replace(run, prices=(1.0,) * count if kind == "equal" else tuple(prices.tolist()))


def healthy_run(
    rng: np.random.Generator,
    instants: int,
    sources: int,
    labels: int,
    draws: int = 1,
    lifetime: float = 1,
) -> Run:
    """With an outcome for every instant. A label is drawn anew every `lifetime` instants or so."""
    shares = rng.dirichlet(np.full(labels, rng.choice([2.0, 10.0, 100.0])))
    stretches = (rng.random(instants) < 1 / lifetime).cumsum()
    truth = rng.choice(labels, instants + 1, p=shares)[stretches]
    slow, lasts = rng.uniform(0.6, 0.99), min(lifetime - 1, np.exp(rng.uniform(0.5, 3.5)))

    def noise_of(*shape: int) -> Floats:
        """Standard normal, with time as the second last axis."""
        kept, (lasting, quick) = lasts / (lasts + 1), rng.standard_normal((2, *shape))
        lasting = lfilter([np.sqrt(1 - kept**2)], [1, -kept], lasting, axis=-2)
        return np.asarray(slow * lasting + np.sqrt(1 - slow**2) * quick)

    points = rng.standard_normal((labels, DIMENSIONS))
    twins = rng.random(labels) < rng.uniform(0, 0.5)  # labels that are much like the one before
    points[twins] = np.roll(points, 1, 0)[twins] + 0.4 * points[twins]
    shared = noise_of(instants, DIMENSIONS)
    hardness = np.exp(rng.uniform(0, 0.4) * noise_of(instants, 1))
    surroundings = (rng.random(instants) < rng.choice([0, 0.001, 0.003])).cumsum()
    if lifetime > 10 and rng.random() < 0.6:
        surroundings = stretches
    sharing, drift = rng.uniform(0, 0.65), rng.uniform(0, 0.7)
    typical = rng.uniform(0.3, 0.85)
    # Refining is mostly worth much, and on some robots nothing or less than nothing.
    typical_gain = rng.choice([rng.uniform(0.35, 0.85), rng.uniform(-0.3, 0.15)], p=[0.8, 0.2])

    first = np.empty((instants, sources, labels))
    refined = np.empty((draws, instants, sources, labels))
    for source in range(sources):
        lens = np.exp(rng.uniform(0.2, 1) * rng.standard_normal(DIMENSIONS))
        seen = lens * (points + rng.uniform(0, 0.8) * rng.standard_normal(points.shape))
        bias = (
            drift * rng.standard_normal((surroundings[-1] + 1, *points.shape))[surroundings, truth]
        )
        own = noise_of(*shared.shape)
        noise = hardness * (sharing * shared + np.sqrt(1 - sharing**2) * own) + bias
        skill = float(np.clip(typical + rng.normal(0, 0.12), 0.05, 0.97))
        first[:, source] = _opinions(rng, seen, truth, noise[None], skill)[0]

        gain = typical_gain + rng.normal(0, 0.2) if rng.random() < 0.9 else rng.uniform(-0.6, 0.1)
        kept = rng.uniform(0.1, 0.7) if gain > 0.15 else rng.uniform(0.5, 1)
        seen = seen + rng.uniform(0, 0.7) * np.sqrt(1 - kept) * rng.standard_normal(points.shape)
        fresh = hardness * noise_of(draws, *shared.shape)
        noise = kept * (noise - bias) + np.sqrt(1 - kept**2) * fresh + rng.uniform(0.7, 1.6) * bias
        better = float(np.clip(skill + gain * (1 - skill), 0.02, 0.995))
        refined[:, :, source] = _opinions(rng, seen, truth, noise, better)
    return Run(truth, first, refined, np.ones(instants, bool))


def with_fault(
    run: Run, rng: np.random.Generator, fault: str, sources: Integers, when: slice
) -> Run:
    """The same run, with these sources failing together in one of the `FAULTS` ways."""
    looks = np.concatenate([run.first[None], run.refined])
    _, instants, count, labels = looks.shape
    shift = rng.integers(1, labels, instants if rng.random() < 0.5 else 1)
    stuck = rng.random() < 0.3
    for source in sources:
        own = looks[:, :, source]
        if fault == "wrong":
            wrong = shift[:1] if stuck else (run.truth + shift) % labels
            noise = rng.standard_normal(own.shape)
            failed = softmax(noise + (np.log(labels) + 3) * np.eye(labels)[wrong], -1)
        elif fault == "noisy":
            failed = softmax(2 * rng.standard_normal(own.shape), -1)
        elif fault == "frozen":
            failed = np.broadcast_to(own[:, when][:, :1], own.shape) if own[0, when].size else own
        elif fault == "lagging":
            failed = np.roll(own, int(rng.integers(2, 30)), 1)
        elif fault == "copy":
            failed = looks[:, :, (source + 1) % count]
        else:
            failed = np.zeros_like(own)
        looks[:, when, source] = failed[:, when]
    return replace(run, first=looks[0], refined=looks[1:])


def _opinions(
    rng: np.random.Generator, points: Floats, truth: Integers, noise: Floats, skill: float
) -> Floats:
    """(D, T, C), with the noise scaled so that accuracy is `skill` of the way from chance to 1."""
    labels = len(points)
    signal = (points @ points.T - (points**2).sum(1) / 2)[truth]
    disturbance = noise @ points.T
    low, high = -5.0, 5.0
    for _ in range(10):
        scale = np.exp((low + high) / 2)
        accuracy = ((signal[::3] + scale * disturbance[0, ::3]).argmax(1) == truth[::3]).mean()
        too_good = accuracy > 1 / labels + skill * (1 - 1 / labels)
        low, high = (np.log(scale), high) if too_good else (low, np.log(scale))
    logits = (signal + scale * disturbance) / scale**2
    logits += rng.uniform(0, 0.4) * rng.standard_normal(labels)
    opinions: Floats = softmax(logits * np.exp(rng.normal(-0.1, 0.5)), -1)
    style = rng.random()
    if style < 0.08:  # gives only a label
        opinions = np.eye(labels)[opinions.argmax(-1)] * 0.8 + 0.2 / labels
    elif style < 0.3:  # counts votes, as a forest or a nearest-neighbour classifier does
        votes = int(rng.choice([15, 50, 100]))  # row by row, as numpy 1.21 needs
        opinions = np.apply_along_axis(lambda row: rng.multinomial(votes, row), -1, opinions) + 1e-3
    opinions /= opinions.sum(-1, keepdims=True)
    return opinions
