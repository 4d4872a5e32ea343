"""The simple votes, kept for comparison. In each, a refined opinion replaces its source's first."""

from collections.abc import Sequence

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.model.constants import RELIABILITY, SURER_SIDE, TIE_BREAK


class SimpleVote:
    """One of the `vote.method`s other than `learned`.

    A tied majority goes to the surer side. Other ties go to the first source: by name in MARGIN's
    vote, as published, and otherwise in the config's order.
    """

    def __init__(self, method: str, sources: Sequence[str]) -> None:
        self._method = method
        rank = np.argsort(np.argsort(sources)) if method == "margin" else np.arange(len(sources))
        self._precedence = TIE_BREAK * (1 - rank / len(sources))

    def vote(self, opinions: Floats, worth: Floats, masks: Flags) -> Floats:
        """(K, M, C) from (K, 2N, C) opinions, their calibrated confidences and (K, M, 2N) masks."""
        count, shape = len(self._precedence), (*masks.shape[:2], opinions.shape[2])
        opinions, worth = opinions.repeat(shape[1], 0), worth.repeat(shape[1], 0)
        masks = masks.reshape(-1, 2 * count)
        refined = masks[:, count:]
        voting = masks[:, :count] | refined
        said = np.where(refined[..., None], opinions[:, count:], opinions[:, :count])
        said = said * voting[..., None]
        names = (said.argmax(-1)[..., None] == np.arange(said.shape[-1])) & voting[..., None]

        scores: Floats
        if self._method == "dempster_shafer":
            scores = _dempster_shafer(said)
        elif self._method == "max_confidence":
            surest = (said.max(-1) + self._precedence * voting).argmax(1)
            scores = said[np.arange(len(said)), surest]
        elif self._method == "margin":
            weights = np.where(refined, worth[..., count:], worth[..., :count])
            scores = (names * weights[..., None]).sum(1)
        else:
            scores = (names * (1 + SURER_SIDE * said)).sum(1)
        scores = scores + (names * self._precedence[:, None]).max(1) + TIE_BREAK**2
        shares: Floats = scores / scores.sum(1, keepdims=True)
        return shares.reshape(shape)


def _dempster_shafer(said: Floats) -> Floats:
    """Dempster's rule on singletons and ignorance, then the pignistic probabilities.

    mass(label) ∝ Π (r p + 1 − r) − Π (1 − r), and mass(ignorance) ∝ Π (1 − r).
    """
    plausible = (1 + said * (RELIABILITY / (1 - RELIABILITY))).prod(1)
    mass = plausible - 1 + 1 / said.shape[-1]
    shares: Floats = mass / mass.sum(1, keepdims=True)
    return shares
