"""From some recordings with labelled frames to a taught arbiter of objects."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats
from mpdf_ros.errors import InputError
from mpdf_ros.escaping import printable
from mpdf_ros.objects.arbiter import ObjectArbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.recording import Recording
from mpdf_ros.teaching.fleet import on_every_core
from mpdf_ros.teaching.objects.examples import Examples, examples_in, survey
from mpdf_ros.teaching.objects.fitting import Fit

FEWEST_FRAMES = 10
FOLDS = 5


class Findings(NamedTuple):
    frames: int
    found: list[int]
    """How many of the examples are true objects of each label."""
    untaught: float
    taught: float
    """The mean log loss, by stretches of time that were not fitted."""


def teach(config: Config, recordings: Sequence[Recording]) -> tuple[ObjectArbiter, Findings]:
    """Each recording is played three times: for the boxes, and for two fits of the weights.

    The tracks repeat the last vote, so what they are worth depends on the weights. The first fit
    leaves them out, and the second sees them as the first has made them.
    """
    share = repeat(1 / len(recordings))
    surveys = list(on_every_core(survey, recordings, repeat(config), share))
    if (frames := sum(each.frames for each in surveys)) < FEWEST_FRAMES:
        raise InputError(
            f"teaching needs at least {FEWEST_FRAMES} labelled frames, and {frames} match a "
            "decided one; give their boxes in pixels, on 'outcomes.topic' or with --truth"
        )
    arbiter = ObjectArbiter(config, load_policy("cascade"))
    arrays = arbiter.arrays()
    for name in surveys[0].boxes:
        values = [each.boxes[name].values for each in surveys]
        arrays[name].values[:] = np.average(values, 0, [each.frames for each in surveys])
    weights, tellers = arrays["worth.weights"].values, [each.tellers for each in surveys]

    def gathered() -> Examples:
        found = on_every_core(examples_in, recordings, repeat(config), repeat(arrays), tellers)
        columns = [np.concatenate(c) for c in zip(*chain.from_iterable(found), strict=True)]
        if not (columns and (examples := Examples._make(columns)).right.any()):
            raise InputError(
                "no labelled box overlaps a detection of its label; are they in the same pixels?"
            )
        return examples

    first = gathered()
    untaught = Fit(first, weights.shape).losses(weights).mean()
    first.voting[:, arbiter.fusion.track_channel] = False
    weights[:] = Fit(first, weights.shape).best()
    second = gathered()
    taught = _unseen(second, weights.shape).mean()
    if taught < untaught:
        fit = Fit(second, weights.shape)
        weights[:] = fit.best()
        arrays["worth.curvature"].values[:] = fit.curvature(weights)
    else:
        weights[:] = 0
    found = np.bincount(second.labels[second.right], None, len(arbiter.fusion.labels))
    return arbiter, Findings(frames, found.tolist(), untaught, taught)


def told(config: Config, findings: Findings) -> Iterator[str]:
    assert config.objects
    yield f"{findings.frames:,} labelled frames."
    counts = zip(config.objects.labels, findings.found, strict=True)
    if missing := [label for label, count in counts if not count]:
        yield printable(f"None has a detected {', '.join(missing[:20])}; label that too.")
    figures = (
        f"On stretches that it did not fit, the log loss is {findings.untaught:.3f} untaught and "
        f"{findings.taught:.3f} taught."
    )
    if findings.taught < findings.untaught:
        yield f"{figures} Lower is better."
    else:
        yield f"{figures} That is no gain, so the state only corrects the boxes."


def _unseen(examples: Examples, shape: tuple[int, ...]) -> Floats:
    """The loss of each example under a fit that lacks its stretch of time."""
    turns = np.cumsum(np.diff(examples.tellers, prepend=examples.tellers[0]) != 0)
    folds = turns * FOLDS // (turns[-1] + 1)
    return np.concatenate(
        [
            Fit(examples.of(held), shape).losses(Fit(examples.of(~held), shape).best())
            for held in folds == np.unique(folds)[:, None]
        ]
    )
