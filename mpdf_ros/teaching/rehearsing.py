"""Trying each refinement on recorded instants, so that the agents know what each is worth."""

import numpy as np

from mpdf_ros.core.agents import Agents
from mpdf_ros.core.case import Case
from mpdf_ros.core.record import Step
from mpdf_ros.teaching.digest import Block

MOST_INSTANTS, MOST_CELLS = 3000, 2**22
STEPS = 300
"""The track record remembers no more than these."""


def rehearse(agents: Agents, blocks: list[Block]) -> dict[int, float]:
    """Each refinement is tried first, and after one other that is drawn at random.

    Gives the accuracy that each adds alone to a vote with no memory, where the recording has it.
    """
    opinions, labels, weights = (
        np.concatenate([getattr(block, name) for block in blocks])
        for name in ("opinions", "labels", "weights")
    )
    count, rng = len(agents.names), np.random.default_rng(0)
    most = min(MOST_INSTANTS, MOST_CELLS // (2 * count * opinions[0].size) + 1)
    places = rng.permutation(len(weights))
    places = places[rng.random(len(places)) * weights.max() <= weights[places]][:most]
    opinions, labels = opinions[places], labels[places]
    heard, each = opinions.max(2) > 0, np.eye(count + 1, count, -1, dtype=bool)
    offered = heard[:, count:]
    other = each[1 + (rng.random(offered.shape) * offered).argmax(1)] & offered
    agents.model.drift.confirm()  # a refinement lifts a warning only on a verified vote
    alone = {}
    for earlier in offered & False, other:
        masks = np.concatenate(
            [np.ones((len(heard), *each.shape), bool), earlier[:, None] | each], 2
        )
        votes = agents.model.vote(Case(0, opinions, heard, ()), masks & heard[:, None])
        right = np.take_along_axis(labels, agents.costs.stakes(votes).argmax(2), 1)
        for source in agents.refinements.offering:
            rows = np.flatnonzero(offered[:, source] > earlier[:, source])
            for row in rows[:STEPS].tolist() if earlier is not other else ():
                said, around = opinions[row, source::count], votes[row, [0, 1 + source]]
                step = Step(source, said[0], said[1], around[0], around[1], earlier[row])
                agents.track.note_conduct(step)
                agents.track.grade(step, int(labels[row].argmax()))
            gains = right[rows, 1 + source] - right[rows, 0]
            agents.track.yields.teach(source, earlier[rows], votes[rows, 0], gains)
            if len(rows) and earlier is not other:
                alone[source] = float(gains.mean())
    return alone
