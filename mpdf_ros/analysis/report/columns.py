"""Tables, packed for the page: typed arrays, end to end, deflated, in base64."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpdf_ros.analysis.conflict import Dissent
from mpdf_ros.analysis.history import History

Columns = dict[str, NDArray[Any]]
"""Of whole numbers, each with an entry for each row: one number, or one for each lane."""

COPIED = (
    *("subject", "status", "reason", "label", "leading", "truth", "said", "asked", "conceded"),
    *("without", "health", "round_leading", "actions"),
)
PERCENTAGES = ("stated", "worth", "round_confidence")
ARRAY_TYPES = {1: "Int8", 2: "Int16", 4: "Int32", 8: "BigInt64"}


def decisions(history: History) -> Columns:
    """Times are stored as steps, which repeat, and so deflate."""
    rows, dissent = history.rows, Dissent(history)
    narrow = {
        "permille": np.round(1000 * rows["confidence"]),
        "changed": history.changed,
        "conflict": dissent.conflict,
        "odd": dissent.odd,
        **{name: rows[name] for name in COPIED},
        **{name: np.round(100 * rows[name]) for name in PERCENTAGES},
    }
    return {
        "elapsed_steps": np.diff(rows["elapsed_ns"], prepend=0),
        "origin_steps": np.diff(rows["stamp_ns"] - rows["elapsed_ns"], prepend=0),
        **{name: narrowest(values) for name, values in narrow.items()},
    }


def pack(tables: Mapping[str, Columns]) -> tuple[list[dict[str, Any]], str]:
    """The layout of the columns, and their bytes. A column is stored one lane after another."""
    layout, content = [], bytearray()
    for table, columns in tables.items():
        for name, values in columns.items():
            layout.append(
                {
                    "table": table,
                    "name": name,
                    "type": ARRAY_TYPES[values.itemsize],
                    "offset": len(content),
                    "count": len(values),
                    "lanes": int(np.prod(values.shape[1:])) if values.ndim > 1 else None,
                }
            )
            content += np.moveaxis(values, 0, -1).astype(f"<i{values.itemsize}").tobytes()
            content += bytes(-len(content) % 8)  # an array must start at a multiple of its size
    return layout, base64.b64encode(zlib.compress(content, 3)).decode()


def narrowest(values: NDArray[Any]) -> NDArray[Any]:
    largest = int(np.abs(values).max(initial=0))
    return values.astype(np.int8 if largest < 2**7 else np.int16 if largest < 2**15 else np.int32)
