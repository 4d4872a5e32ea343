"""An arbiter between two events, as plain data.

    [{"version": 1, "arrays": {name: array}}, running, ledger, ledger, ...]

`arrays` is all that was learned. `running` has the fields of `core.arbiter.Running`, or of
`objects.arbiter.ObjectsRunning`, and each ledger those of `core.ledger.Pending`. A change to those
fields needs a new `VERSION`. Of another version only the arrays and `mounts` are used.
"""

import functools
import time
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from mpdf_ros import kernels
from mpdf_ros.core.driving import Driven
from mpdf_ros.storage import migration
from mpdf_ros.storage.journal import frames
from mpdf_ros.storage.journal.tagged import Untagged

VERSION = 1
ARITHMETIC = "numpy" if kernels.WHY_NOT else "compiled"
"""What does the sums. The two differ in the last digits."""
PAUSE_S = 1e-4


class Checkpoint:
    """Taking one is quick, as the decisions in the ledgers are only listed."""

    def __init__(self, arbiter: Driven) -> None:
        arrays = {name: a.values.copy() for name, a in arbiter.arrays(everything=True).items()}
        running = arbiter.running()
        self._head = {"version": VERSION, "arrays": arrays}
        self._running = frames.encoded(_plain(running, type(running)))
        self._ledgers = [(ledger.pending(), ledger.kind) for ledger in arbiter.ledgers]

    def packed(self) -> bytes:
        """For another thread. It lets go of Python's lock after each decision."""
        parts = [frames.encoded(self._head), self._running]
        for pending, kind in self._ledgers:
            items = []
            for item in pending.items:
                items.append(frames.encoded(_plain(item, type(item))))
                time.sleep(PAUSE_S)
            rest = _plain(replace(pending, items=[]), kind)
            parts.append(frames.joined([frames.encoded(rest), *items]))
        return frames.pack_list(parts)


def restore(stored: Any, arbiter: Driven) -> bool:
    """Into a new arbiter. Says whether all was restored, and not only what had been learned."""
    if isinstance(stored, dict) or stored[0]["version"] != VERSION:
        is_tagged = isinstance(stored, dict)
        arrays = Untagged(stored["learned"]).value if is_tagged else stored[0]["arrays"]
        learned = migration.upgraded(arrays)
        for name, array in arbiter.arrays().items():
            if name in learned and learned[name].shape == array.values.shape:
                array.values[...] = learned[name]
        return False
    head, running, *ledgers = stored
    for name, array in arbiter.arrays(everything=True).items():
        array.values[...] = head["arrays"][name]
    arbiter.resume(_typed(running, type(arbiter.running())))
    for ledger, (rest, *items) in zip(arbiter.ledgers, ledgers, strict=True):
        ledger.resume(_typed(rest | {"items": items}, ledger.kind))
    return True


@functools.cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    """In a tuple, as pydantic takes no settings for a bare dataclass."""
    return TypeAdapter(tuple[kind], config=ConfigDict(arbitrary_types_allowed=True))


def _plain(value: Any, kind: Any) -> Any:
    return _adapter(kind).dump_python((value,), warnings=False)[0]


def _typed(plain: Any, kind: Any) -> Any:
    return _adapter(kind).validate_python((plain,))[0]
