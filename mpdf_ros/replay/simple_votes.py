"""The simple votes that ours is compared with. They get the first opinions, which cost nothing."""

from collections.abc import Sequence

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.model.simple import SimpleVote
from mpdf_ros.core.record import Record

SIMPLE_VOTES = ("max_confidence", "majority", "dempster_shafer", "margin")
MOST_RECORDS, MOST_CELLS = 256, 2**18


class SimpleVotes:
    def __init__(self, config: Config) -> None:
        self._count = len(config.sources)
        self._votes = [SimpleVote(method, list(config.sources)) for method in SIMPLE_VOTES]
        cells = 2 * self._count * len(config.learned_labels)
        self.batch = max(min(MOST_RECORDS, MOST_CELLS // cells), 1)
        """How many records to give `vote` at once: enough for speed, and few for memory."""

    def vote(self, records: Sequence[Record]) -> Floats:
        """(records, votes, C), in the order of `SIMPLE_VOTES`."""
        opinions = np.array([record.case.opinions for record in records])
        worth = np.array([record.worth for record in records])
        heard = np.array([record.case.heard for record in records])
        heard[:, self._count :] = False
        return np.stack(
            [vote.vote(opinions, worth, heard[:, None])[:, 0] for vote in self._votes], 1
        )
