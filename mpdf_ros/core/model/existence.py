"""For the question "what is there, if anything?", whose last label means nothing.

The model is shown every subject as if it had the first label. It would otherwise learn how common
each label has lately been, and bury a rare one that a few labelled frames happen to lack.
"""

import numpy as np

from mpdf_ros.core.arrays import Flags, Floats, Integers
from mpdf_ros.core.model.constants import OVERLAP, WHOLLY_TAUGHT


def swap(opinions: Floats) -> tuple[Floats, Integers]:
    """Swap each subject's best supported label with the first. Also gives the (K, C) new orders."""
    count, channels, answers = opinions.shape
    rows, own = np.arange(count), opinions[..., :-1].sum(1).argmax(1)
    orders = np.arange(answers)[None].repeat(count, 0)
    orders[rows, own], orders[:, 0] = 0, own
    return opinions[rows[:, None, None], np.arange(channels)[:, None], orders[:, None]], orders


def restore(votes: Floats, masks: Flags, shown: Floats, orders: Integers, trust: float) -> Floats:
    """Undo the swap in (K, M, C) votes. A label that nobody gave cannot win.

    The untaught pool takes sources to err together, but false detections seldom coincide. So its
    tempering is undone too: p ^ (n ^ OVERLAP) for `n` sources, as far as it is untaught.
    """
    count, rows, channels = masks.shape
    if trust < WHOLLY_TAUGHT:
        sources = (masks[..., : channels // 2] | masks[..., channels // 2 :]).sum(2, keepdims=True)
        votes = votes ** (np.maximum(sources, 1) ** (OVERLAP * (1 - trust)))
    proposed = shown.max(1, keepdims=True) > 0
    proposed[..., -1] = True
    places = np.arange(count)[:, None, None], np.arange(rows)[:, None], orders[:, None]
    votes = (votes * proposed + 1e-12)[places]
    shares: Floats = votes / votes.sum(2, keepdims=True)
    return shares
