"""What `mpdf teach` fitted on whole recordings. It lasts until evidence speaks against it."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.model.constants import CONTRADICTED, KNOTS, MOST_CREDIT, MOST_FITTED_LABELS


class Fitted:
    """A taught channel's evidence is `√p · weights + bias + kept · its untaught evidence`.

    Its leading label also gains by a curve over how sure it is, beside how sure it usually is. Its
    share of the vote is discounted for each refinement that says much the same.
    """

    def __init__(self, sources: int, labels: int) -> None:
        size = labels if labels <= MOST_FITTED_LABELS else 0
        self.weights = np.zeros((2 * sources, size, size))
        self.bias = np.zeros((2 * sources, size))
        self.kept = np.ones(2 * sources)
        self.knots, self.curves = np.zeros((2, 2 * sources, KNOTS))
        self.discounts = np.zeros((sources, 2 * sources))
        """For each refinement in the vote: the log of what each channel's share is divided by."""
        self.taught = np.zeros(2 * sources)
        """1 for each channel that was."""
        self.commonness = np.zeros(size)
        """What each label gains for being common."""
        self._lead = np.zeros(1)
        """In log odds, by how much it has foretold later outcomes better than the untaught vote."""

    @property
    def exists(self) -> bool:
        return any(self.taught.tolist())

    @property
    def contradicted(self) -> bool:
        return bool(self._lead.item() < CONTRADICTED)

    def evidence(self, opinions: Floats, own: Floats, unchanged: Flags) -> Floats:
        """(K, 2N, C). A source that is not `unchanged` has its untaught evidence, `own`."""
        if not self.exists or self.contradicted:
            return own
        fitted = (np.sqrt(opinions)[:, :, None] @ self.weights)[:, :, 0] + self.bias
        fitted += leading(opinions) * (rungs(opinions, self.knots) * self.curves).sum(2)[..., None]
        applies = (self.taught.reshape(2, -1) * unchanged).reshape(-1, 1) > 0
        return np.where(applies, fitted + self.kept[:, None] * own, own)

    def logits(self, shares: Floats, evidence: Floats) -> Floats:
        if not self.exists or self.contradicted:
            return shares @ evidence
        return discounted(shares, self.discounts) @ evidence + self.commonness

    def judge(self, lead: float) -> None:
        self._lead[0] = min(max(self._lead.item() + lead, 2 * CONTRADICTED), MOST_CREDIT)

    def arrays(self) -> dict[str, Learned]:
        arrays = {
            "weights": Learned(self.weights, ("channel", "label", "label")),
            "bias": Learned(self.bias, ("channel", "label")),
            "kept": Learned(self.kept, ("channel",)),
            "knots": Learned(self.knots, ("channel", "other")),
            "curves": Learned(self.curves, ("channel", "other")),
            "discounts": Learned(self.discounts, ("source", "channel")),
            "taught": Learned(self.taught, ("channel",)),
            "commonness": Learned(self.commonness, ("label",)),
            "lead": Learned(self._lead, ("other",)),
        }
        return arrays if self.bias.size else {}


def sureness(opinions: Floats) -> Floats:
    """It spreads out the confidences near 1, where a language model keeps most of its own."""
    return np.asarray(-np.log(1 + 1e-9 - np.minimum(opinions.max(-1), 1)))


def leading(opinions: Floats) -> Floats:
    """1 for the label that each opinion names, shared in a tie."""
    is_top = (opinions == opinions.max(-1, keepdims=True)) & (opinions > 0)
    return np.asarray(is_top / np.maximum(is_top.sum(-1, keepdims=True), 1))


def rungs(opinions: Floats, knots: Floats) -> Floats:
    """(..., 2N, KNOTS) A constant, then how far it is from each knot to the next, less a half."""
    lower = np.concatenate([knots[:, :1] - 1e3, knots[:, :-1]], 1)
    return np.asarray(
        ((sureness(opinions)[..., None] - lower) / (knots - lower + 1e-6)).clip(0, 1) - 0.5
    )


def discounted(shares: Floats, discounts: Floats) -> Floats:
    return np.asarray(shares * np.exp(-((shares[..., len(discounts) :] > 0) @ discounts)))
