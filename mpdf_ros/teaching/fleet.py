"""Several recordings and their truth files, digested on every core."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise, repeat
from pathlib import Path
from typing import TypeVar

from mpdf_ros.config import Config
from mpdf_ros.core.model.constants import MOST_FITTED_LABELS
from mpdf_ros.errors import InputError
from mpdf_ros.replay.recording import Recording
from mpdf_ros.replay.truth import read_truth
from mpdf_ros.replay.truth_times import OutsideError, Span
from mpdf_ros.teaching.digest import Digest, digest_of
from mpdf_ros.teaching.takes import Answers

FAR_NS = 2**62
"""A time that no recording has, so that only times from the start can fit it."""

Result = TypeVar("Result")


def refuse_unteachable(command: str, config: Config) -> None:
    if config.vote.method != "learned":
        raise InputError(f"'mpdf {command}' needs 'vote.method: learned'")
    if not config.objects and len(config.labels) > MOST_FITTED_LABELS:
        raise InputError(f"'mpdf {command}' takes at most {MOST_FITTED_LABELS} labels")


def answers_for(
    recordings: Sequence[Recording], truths: Sequence[Path], config: Config
) -> list[Answers]:
    """For each recording. A file goes to those whose time it covers.

    Times that count from the start fit many, so then the files must pair off with the recordings.
    """
    found: list[Answers] = [{} for _ in recordings]
    spans = [recording.span(config) for recording in recordings] if truths else []
    warn = recordings[0].warn if len(recordings) == 1 else _quiet
    for number, truth in enumerate(truths):
        fits, outside = {}, InputError(f"{truth}: its times lie outside every recording")
        for place, span in enumerate(spans):
            try:
                fits[place] = read_truth(truth, config.labels, span, warn, config.has_subjects)
            except OutsideError as error:
                outside = error if len(spans) == 1 else outside
        if not fits:
            raise outside
        if len(fits) > 1 and len(truths) == len(spans) and number in fits:
            fits = {number: fits[number]}
        elif len(fits) > 1 and _is_ambiguous(truth, [spans[place] for place in fits], config):
            raise InputError(
                f"{truth}: its times fit several recordings; give one --truth for each, in order"
            )
        for place, outcomes in fits.items():
            found[place][truth] = outcomes
    return found


def digest_all(recordings: Sequence[Recording], answers: list[Answers], config: Config) -> Digest:
    return _sum(on_every_core(_digest, recordings, answers, repeat(config)), answers)


def on_every_core(
    work: Callable[..., Result], recordings: Sequence[Recording], *arguments: Iterable[object]
) -> Iterator[Result]:
    """Like `map`."""
    jobs = min(len(recordings), len(os.sched_getaffinity(0)))
    if jobs == 1:
        yield from map(work, recordings, *arguments)
        return
    # onnxruntime's threads do not survive a fork.
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(work, recordings, *arguments)


def _is_ambiguous(truth: Path, spans: list[Span], config: Config) -> bool:
    """Not if it has stamps, and the recordings follow one another, as the parts of one do."""
    stamps = sorted((span.start_ns - span.skew_ns, span.end_ns - span.skew_ns) for span in spans)
    if any(later[0] < earlier[1] for earlier, later in pairwise(stamps)):
        return True
    try:
        far = Span(FAR_NS, FAR_NS + stamps[0][1] - stamps[0][0])
        read_truth(truth, config.labels, far, _quiet, config.has_subjects)
    except OutsideError:
        return False
    return True


def _quiet(_warning: str) -> None:
    """Rows outside one recording may be in another."""


def _digest(recording: Recording, answers: Answers, config: Config) -> Digest:
    return digest_of(config, recording.events(config), answers)


def _sum(digests: Iterable[Digest], answers: list[Answers]) -> Digest:
    total = Digest()
    for digest in digests:
        total.absorb(digest)
    if idle := [path for files in answers for path in files if path not in total.used]:
        raise InputError(
            f"{idle[0]}: none of its times is within 'outcomes.tolerance_ms' of a decided instant"
            + " of its subject"
            * any(o.subject for files in answers for o in files.get(idle[0], ()))
        )
    return total
