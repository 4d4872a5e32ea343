"""From what each channel saw of each object to its opinion. Rows are those of `boxes`."""

import numpy as np

from mpdf_ros.kernels import kernel
from mpdf_ros.kernels.boxes import BOX, BOXED, IMAGE, LABEL, SCORE, overlaps, sides
from mpdf_ros.kernels.voting import Flags, Floats, Integers


@kernel
def corrected(rows: Floats, bias: Floats) -> Floats:
    """With each box moved by its label's row of the (labels, 4) bias, in shares of its sides."""
    moved = rows.copy()
    moved[:, BOX] += bias[rows[:, LABEL].astype(np.int64)] * sides(rows[:, BOX])
    return moved


@kernel
def described(
    table: Floats,
    places: Floats,
    missed: Floats,
    bands: Floats,
    covers: Integers,
    surest: float,
    scales: Floats,
) -> tuple[Integers, Flags, Floats, Floats]:
    """The labels, who saw, the priors and the features, of (K, channels, WIDTH) sightings.

    A prior is the logit of a score of at most `surest`, or of the channel's `missed`. The features
    are 1, the prior of a score, the misfit and the cover, each times its one of `scales`, and then
    the object's (K, B) `bands`. The misfit is how far a box is from its object's in `places`, up to
    2. The cover is the most that the object overlaps one of `covers` with a greater sum of scores.
    """
    scores, boxes = table[..., SCORE], places[:, BOX]
    saw, support = scores > 0, scores.sum(1)
    labels = np.where(saw, table[..., LABEL], places[:, LABEL, None]).astype(np.int64)
    chances = np.where(saw, scores * (2 * surest - 1) + (1 - surest), missed)
    priors = np.log(chances / (1 - chances))
    apart = (np.abs(table[..., BOX] - boxes[:, None]) / (sides(boxes[:, None]) + 1)).sum(2)
    shared = overlaps(boxes, boxes[covers]) * (support[covers] > support[:, None])
    shared *= places[covers, IMAGE] == places[:, IMAGE, None]
    features = np.empty((*saw.shape, 4 + bands.shape[1]))
    features[..., 0] = 1
    features[..., 1] = priors * saw * scales[0]
    features[..., 2] = np.minimum(apart * scales[1], 2) * table[..., BOXED]
    features[..., 3] = shared.max(1, initial=0)[:, None] * scales[2]
    features[..., 4:] = bands[:, None]
    return labels, saw, priors, features


@kernel
def scored(
    weights: Floats, labels: Integers, saw: Flags, priors: Floats, features: Floats, heard: Flags
) -> Floats:
    """(K, channels, C) opinions, from (channels, C, 2, features) weights and `described` sightings.

    Each is split between its label and the last one, or is all zero if it is not `heard`.
    """
    own = weights[np.arange(len(weights)), labels, saw.astype(np.int64)]
    chances = heard * (1 + np.tanh((priors + (own * features).sum(2)) / 2)) / 2
    opinions = np.zeros((*heard.shape, weights.shape[1]))
    np.put_along_axis(opinions, labels[..., None], chances[..., None], 2)
    opinions[..., -1] = heard - chances
    return opinions
