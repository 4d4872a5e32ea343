"""What `mpdf teach` fitted on whole recordings. It lasts until evidence speaks against it."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Learned
from mpdf_ros.core.model.constants import CONTRADICTED, MOST_CREDIT, MOST_FITTED_LABELS


class Fitted:
    """A taught channel's evidence is `√p · weights + bias + kept · its untaught evidence`."""

    def __init__(self, sources: int, labels: int) -> None:
        size = labels if labels <= MOST_FITTED_LABELS else 0
        self.weights = np.zeros((2 * sources, size, size))
        self.bias = np.zeros((2 * sources, size))
        self.kept = np.ones(2 * sources)
        self.taught = np.zeros(2 * sources)
        """1 for each channel that was."""
        self.commonness = np.zeros(size)
        """What each label gains for being common. Only a vote with warnings to uphold has it."""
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
        applies = (self.taught.reshape(2, -1) * unchanged).reshape(-1, 1) > 0
        return np.where(applies, fitted + self.kept[:, None] * own, own)

    def logits(self, shares: Floats, evidence: Floats) -> Floats:
        logits: Floats = shares @ evidence
        return logits + self.commonness if self.exists and not self.contradicted else logits

    def judge(self, lead: float) -> None:
        self._lead[0] = min(max(self._lead.item() + lead, 2 * CONTRADICTED), MOST_CREDIT)

    def arrays(self) -> dict[str, Learned]:
        arrays = {
            "weights": Learned(self.weights, ("channel", "label", "label")),
            "bias": Learned(self.bias, ("channel", "label")),
            "kept": Learned(self.kept, ("channel",)),
            "taught": Learned(self.taught, ("channel",)),
            "commonness": Learned(self.commonness, ("label",)),
            "lead": Learned(self._lead, ("other",)),
        }
        return arrays if self.bias.size else {}
