"""Whether each source still agrees with each witness: the other sources, or the outcomes."""

import numpy as np

from mpdf_ros.core.arrays import Axis, Flags, Floats, Integers, Learned, passing
from mpdf_ros.core.model.constants import (
    ACCUSATION,
    BROKEN_LAPSE,
    FORGET_LINKS,
    LATE_SUPPORT_RATE,
    LEAST_BROKEN,
    LINK_PRIOR_COUNT,
    LINK_SLACK,
    MOST_BROKEN,
    MOSTLY_SUPPORTED,
    STRONGEST_LINK,
    SUPPORT_KEPT,
    SUPPORT_LOST,
    USUAL_SUPPORT_RATE,
    WORST_CASE,
)


class Agreement:
    """A sequential test (Page's CUSUM) for each source and witness.

    A source names label `l` with its usual frequency `f(l)`. While it is sound, that rises by
    λ (q(l) − m(l)), where `q` is the witness's opinion, `m` its average one and λ their usual link.
    A failing source takes no notice of the witness. So each case adds, to the log odds of failure,

        −log(1 + λ (q(l) − m(l)) / f(l))
    """

    def __init__(self, sources: int, witnesses: int, labels: int) -> None:
        self.broken = np.zeros((sources, witnesses))
        """The log odds that each link is broken."""
        self._said = np.zeros((witnesses, labels))
        self._excess = np.zeros((sources, witnesses))
        self._room = np.zeros((sources, witnesses))
        self._support = np.zeros((2, sources, witnesses))
        """The mean of `q(l)`: lately, and usually."""

    @property
    def links(self) -> Floats:
        """λ, by moments: the mean of `q(l) − m(l)` over that of `q·q − q·m`."""
        links: Floats = np.maximum(self._excess, 0) / (
            np.maximum(self._room, 0) + LINK_PRIOR_COUNT / 4
        )
        return links

    def observe(
        self,
        labels: Integers,
        frequencies: Floats,
        witnesses: Floats,
        compared: Flags,
        excused: Flags,
        usual: Flags,
        pace: float,
    ) -> None:
        """Compare (T, N) labels, of these usual frequencies, with (T, W, C) opinions.

        Each of the (T, N, W) pairs that is `compared` counts for `pace`, and never against the
        source where it is `excused`. Only the (N, W) `usual` pairs update their link.
        """
        self._said *= 1 - FORGET_LINKS * len(labels)
        self._said += witnesses.sum(0)
        smoothed = self._said + LINK_PRIOR_COUNT / witnesses.shape[2]
        average = smoothed / smoothed.sum(1, keepdims=True)
        support = witnesses[np.arange(len(labels))[:, None], :, labels]
        chance = average.T[labels]
        counted = compared & usual
        excused = excused | self._is_content(support, compared, counted)
        link = LINK_SLACK * np.minimum(self.links, STRONGEST_LINK)
        favour = np.log1p(
            np.maximum(link * (support - chance) / frequencies[..., None], WORST_CASE)
        )
        self.broken -= pace * (favour * (compared & ~(excused & (favour < 0)))).sum(0)
        self.broken[:] = np.minimum(np.maximum(self.broken, LEAST_BROKEN), MOST_BROKEN)

        room = (witnesses * (witnesses - average)).sum(2)[:, None]
        self._excess += (counted * (support - chance - FORGET_LINKS * self._excess)).sum(0)
        self._room += (counted * (room - FORGET_LINKS * self._room)).sum(0)

    def accuse(self, suspects: Flags) -> None:
        """Count something else against these sources, wherever they have also lost support."""
        lately, usually = self._support
        self.broken += ACCUSATION * (suspects[:, None] & (lately < SUPPORT_LOST * usually))

    def age(self, cases: int) -> None:
        """With no news, a verdict either way lapses."""
        self.broken *= 1 - BROKEN_LAPSE * cases

    def arrays(self, axis: Axis) -> dict[str, Learned]:
        return {
            "support": Learned(self._support, ("other", "source", axis)),
            "said": Learned(self._said, (axis, "label")),
            "excess": Learned(self._excess, ("source", axis)),
            "room": Learned(self._room, ("source", axis)),
            **passing(broken=self.broken),
        }

    def _is_content(self, support: Floats, compared: Flags, counted: Flags) -> Flags:
        """While the world stands still no source has anything to do with another, but they agree.

        So nothing counts against a source that is mostly supported, and about as well as usual.
        """
        for mean, where, rate in zip(
            self._support, (compared, counted), (LATE_SUPPORT_RATE, USUAL_SUPPORT_RATE), strict=True
        ):
            mean += (where * (support - mean)).sum(0) / np.maximum(where.sum(0), 1 / rate)
        content: Flags = self._support[0] > np.maximum(
            SUPPORT_KEPT * self._support[1], MOSTLY_SUPPORTED
        )
        return content
