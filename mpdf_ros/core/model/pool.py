"""The untaught vote: what the opinions say before any outcome has been seen."""

from functools import lru_cache

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.model.constants import DOUBT, ONE_SIDED, OVERLAP, REFINED, SHARPENING, SUPERSEDED
from mpdf_ros.core.model.misses import Misses

MOST_CACHED = 512


class Pool:
    """A tempered product of opinions: logits = n^−OVERLAP Σ w_i log(p_i + DOUBT / C)."""

    def __init__(self, config: Config) -> None:
        self._sources = len(config.sources)
        self._safe = config.safe_index
        self._one_sided = np.tile([source.one_sided for source in config.sources.values()], 2)
        self.misses = None if self._safe is None else Misses(self._sources, self._safe)
        self.standing = np.ones(2 * self._sources)
        """The weight of each channel. A refined one's stays 1."""

    def evidence(self, opinions: Floats) -> Floats:
        """(..., 2N, C) What each channel adds to the logits."""
        logs: Floats = np.log1p(opinions * (opinions.shape[-1] / DOUBT))
        weights = self.standing
        if self.misses:
            against = logs.max(-1) - logs[..., self._safe]
            heed = np.concatenate([self.misses.heed] * 2) * (against == 0)
            logs[..., self._safe] += heed + against * self._one_sided * (1 - ONE_SIDED)
            # Standing comes from agreement alone, so it may only make the vote more cautious.
            # With a third label and no order, nothing says which way that is.
            cautious = np.where(against > 0, np.minimum(weights, 1), np.maximum(weights, 1))
            return logs * cautious[..., None] if opinions.shape[-1] == 2 else logs
        return logs * weights[:, None]

    def shares(self, masks: Flags) -> Floats:
        """(..., 2N) How much of each channel's evidence enters the vote."""
        compute = _shares if masks.size <= MOST_CACHED else _shares.__wrapped__
        return compute(masks.tobytes(), masks.shape)


@lru_cache(maxsize=512)
def _shares(content: bytes, shape: tuple[int, ...]) -> Floats:
    """A robot has the same few masks again and again."""
    masks = np.frombuffer(content, bool).reshape(shape)
    first, refined = masks[..., : shape[-1] // 2], masks[..., shape[-1] // 2 :]
    count = np.maximum((first | refined).sum(-1, keepdims=True), 1)
    shares = np.concatenate([np.where(refined, SUPERSEDED, 1) * first, REFINED * refined], -1)
    mean = np.maximum(shares.sum(-1, keepdims=True) / count, 1)
    tempered: Floats = shares * (count**-OVERLAP * mean ** (SHARPENING - 1))
    return tempered
