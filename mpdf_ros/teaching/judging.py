"""What the blocks that a fit did not see say of it: how to calibrate it, and its gain."""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats
from mpdf_ros.core.model.memory import terms
from mpdf_ros.core.model.warnings import Warnings
from mpdf_ros.kernels.voting import softmax
from mpdf_ros.teaching.mixing import Mix, Unseen

STICKINESS, SHARPNESSES = 1 / 3, (1, 0.8, 1.25, 0.64, 1.6, 2)
"""A taught vote flickers less, so it needs less hysteresis. Of the others, the best is taken."""
REFINED_EVERY = 4


def _refinings(unseen: Unseen) -> tuple[bool, Flags]:
    """A robot that never refines, and one that does now and then."""
    return False, np.arange(unseen.heard.shape[1])[:, None] % REFINED_EVERY == 0


def best_tuning(unseen: Unseen, mix: Mix, stay: float) -> Floats:
    """The factors on memory with which the vote is best calibrated, with and without refining."""
    tunings = np.array([(STICKINESS, sharpness) for sharpness in SHARPNESSES])
    losses = sum(
        -np.einsum("btc,btgc,bt->g", unseen.labels, np.log(votes + 1e-3), unseen.weights)
        for refined in _refinings(unseen)
        for votes in [remembered(unseen, mix, refined, stay, tunings)]
    )
    return np.asarray(tunings[np.argmin(losses)])


def rightness(
    unseen: Unseen, mix: Mix, tuning: Floats, stay: float, warnings: Warnings | None
) -> Floats:
    """(2, B, T) The chance that the untaught vote is right, and that the taught one is."""
    count, plain = unseen.weights.size, Mix.untaught(len(mix.curves))
    opinions = unseen.opinions.reshape(count, *unseen.opinions.shape[2:])

    def votes(mix: Mix, refined: Flags | bool, stay: float, tuning: Floats) -> Floats:
        return remembered(unseen, mix, refined, stay, tuning[None]).reshape(count, 1, -1)

    chosen, untuned = [], np.ones(2)
    for refined in _refinings(unseen):
        untaught, taught = votes(plain, refined, stay, untuned), votes(mix, refined, stay, tuning)
        if warnings:  # only on a taught robot may a refinement silence one
            first, alone = votes(plain, False, 0, untuned), votes(plain, refined, 0, untuned)
            taught = warnings.uphold(taught, [alone, untaught], opinions)
            untaught = warnings.uphold(untaught, [first, alone], opinions)
        chosen.append([untaught.argmax(2), taught.argmax(2)])
    right = np.take_along_axis(unseen.labels.reshape(1, 1, count, -1), np.array(chosen), 3)
    return np.asarray(right.mean(0).reshape(2, *unseen.weights.shape))


def remembered(
    unseen: Unseen, mix: Mix, refined: Flags | bool, stay: float, tunings: Floats
) -> Floats:
    """(B, T, G, C) The votes as a robot would cast them, for each of (G, 2) factors on memory."""
    masks = unseen.masks(refined)
    present = softmax(unseen.logits(mix, masks))[:, :, None].repeat(len(tunings), 2)
    is_refined = masks[..., masks.shape[2] // 2 :].max(2)[..., None, None]
    for t in range(1, present.shape[1] if stay else 0):
        now, past, sharpness = terms(
            is_refined[:, t], present[:, t - 1], stay, *tunings.T[..., None]
        )
        present[:, t] = softmax(sharpness * (now * np.log(present[:, t] + 1e-12) + past))
    return present
