"""Find the stretches of a series in which the evidence for something adds up."""

from collections.abc import Iterator

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers


def stretches(evidence: Floats, least: float) -> Iterator[slice]:
    """Those that add up to at least `least`, and have no part that takes as much away."""
    pending = [(0, len(evidence))]
    while pending:
        low, high = pending.pop()
        start, end, gain = _best(evidence, low, high, 1)
        if gain < least:
            continue
        gap_start, gap_end, loss = _best(evidence, start, end, -1)
        if loss >= least:
            start, end = gap_start, gap_end
        else:
            yield slice(start, end)
        pending += [(end, high), (low, start)]


def runs(values: Integers | Flags) -> Iterator[slice]:
    """Each stretch of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return map(slice, edges[:-1], edges[1:] if len(values) else ())


def _best(evidence: Floats, low: int, high: int, sign: int) -> tuple[int, int, float]:
    """The stretch within these bounds that has the largest sum, and that sum."""
    sums = np.concatenate(([0], sign * np.cumsum(evidence[low:high])))
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    start = end - int(sums[end::-1].argmin())
    return low + start, low + end, float(sums[end] - sums[start])
