"""Collects Python's garbage when the arbiter has time, and not when Python would.

Python collects once allocations outnumber frees. With a full ledger they balance, so it waits for
thousands of decisions and then walks them all at once, which takes tens of milliseconds.
"""

import gc
import sys

GROWTH = 1.5
NEVER = 2**31 - 1


class Collector:
    def start(self) -> None:
        gc.freeze()  # or a full collection walks every import
        self._thresholds = gc.get_threshold()
        gc.set_threshold(*self._thresholds[:2], NEVER)
        self._blocks = sys.getallocatedblocks()

    def stop(self) -> None:
        gc.set_threshold(*self._thresholds)
        gc.unfreeze()

    def collect_young(self) -> None:
        """Call it after each decision, and it has only that decision's objects to walk."""
        gc.collect(1)

    def collect_if_grown(self) -> None:
        """Deciding makes no cycles, so this is for those of a library, or of a later mistake."""
        if sys.getallocatedblocks() > GROWTH * self._blocks:
            gc.collect()
            self._blocks = sys.getallocatedblocks()
