"""Objects whose truth is known, from a recording with a few labelled frames.

An object keeps its id, so a label also speaks for the frames just before and after its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats, Integers, Learned, copy_into
from mpdf_ros.core.driving import Happening, drive
from mpdf_ros.core.events import Reset
from mpdf_ros.objects.arbiter import ObjectArbiter
from mpdf_ros.objects.frame import leading
from mpdf_ros.objects.learning import Waiting
from mpdf_ros.objects.results import FrameRecord, GradedFrame
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.recording import Recording

REACH, REACH_NS = 5, 1_000_000_000
"""How far a label speaks, at most: in frames, and in time."""
MOST_CELLS = 2**20
"""Objects times channels that are kept, over all recordings. Beyond that, frames are skipped."""


class Examples(NamedTuple):
    """`K` objects, and what each channel said of them."""

    tellers: Integers
    """(K,) The stamp of the labelled frame that tells of each."""
    labels: Integers
    """(K,) The one that led the vote."""
    right: Flags
    voting: Flags
    """(K, channels) Those that voted on that label."""
    saw: Flags
    priors: Floats
    features: Floats
    """These three are as in `Evidence`."""

    def of(self, chosen: Flags) -> "Examples":
        return Examples._make(array[chosen] for array in self)


@dataclass(frozen=True)
class Survey:
    """What a first play of one recording shows."""

    frames: int
    """How many of its labelled frames were decided."""
    boxes: dict[str, Learned]
    """How each detector's boxes err."""
    tellers: dict[int, int]
    """For the stamp of each frame within reach of a labelled one, the stamp of the nearest."""


def survey(recording: Recording, config: Config, share: float) -> Survey:
    """`share` is its part of the memory."""
    arbiter, stamps, sizes = ObjectArbiter(config, load_policy(config.policy)), [], {}
    for happening in _play(arbiter, recording):
        if isinstance(happening, FrameRecord) and happening.sightings:
            stamps.append(happening.decision.stamp_ns)
        elif isinstance(happening, GradedFrame):
            sizes[happening.record.decision.stamp_ns] = len(happening.truths)
    boxes = {name: array for name, array in arbiter.arrays().items() if name.startswith("boxes.")}
    cells = sum(sizes.values()) * (2 * REACH + 1) * len(arbiter.fusion.names)
    kept = sorted(sizes)[:: int(cells / (share * MOST_CELLS)) + 1]
    return Survey(len(sizes), boxes, _tellers(np.unique(stamps), np.array(kept)) if kept else {})


def examples_in(
    recording: Recording, config: Config, arrays: dict[str, Learned], tellers: dict[int, int]
) -> list[Examples]:
    """Of each frame in `tellers`, as an arbiter that starts from these arrays sees it."""
    arbiter = ObjectArbiter(config, load_policy(config.policy))
    arbiter.learner.objects.learns = False
    copy_into(arbiter.arrays(), arrays)
    frames: dict[int, Waiting] = {}
    truths: dict[int, dict[int, int]] = {stamp_ns: {} for stamp_ns in tellers.values()}
    for happening in _play(arbiter, recording) if tellers else ():
        if isinstance(happening, GradedFrame):
            truths.get(happening.record.decision.stamp_ns, {}).update(happening.truths)
        elif (newest := arbiter.learner.frames.newest) and newest.stamp_ns in tellers:
            frames[newest.stamp_ns] = newest
    return [_told(frame, tellers[at], truths[tellers[at]]) for at, frame in frames.items()]


def _play(arbiter: ObjectArbiter, recording: Recording) -> Iterator[Happening]:
    events = recording.events(arbiter.config)
    return drive(arbiter, (entry for entry in events if not isinstance(entry[1], Reset)))


def _tellers(stamps: Integers, labelled: Integers) -> dict[int, int]:
    nearest = labelled[(labelled[:-1] + np.diff(labelled) // 2).searchsorted(stamps)]
    near = np.abs(stamps.searchsorted(nearest) - np.arange(len(stamps))) <= REACH
    near &= np.abs(nearest - stamps) <= REACH_NS
    return dict(zip(stamps[near].tolist(), nearest[near].tolist(), strict=True))


def _told(frame: Waiting, teller: int, truths: dict[int, int]) -> Examples:
    true = np.array([truths.get(number, -1) for number in frame.record.ids], np.int64)
    labels, evidence = leading(frame.votes)[0], frame.evidence
    voting = frame.voting & (evidence.labels == labels[:, None])
    arrays = labels, true == labels, voting, evidence.saw, evidence.priors, evidence.features
    return Examples(np.full(len(true), teller), *arrays).of(true >= 0)
