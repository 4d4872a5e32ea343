"""Time and memory, each beside a peer in the same run.

`python -m benchmarks.speed PART...` runs only those parts.
"""

import importlib
import sys

from benchmarks.targets import run_parts
from mpdf_ros.kernels import WHY_NOT


def part(module, function="measure"):
    """Imported only if it runs, since the node's parts bring ROS."""
    name = f"benchmarks.speeds.{module}"
    return lambda targets: getattr(importlib.import_module(name), function)(targets)


PARTS = {
    # First, because rclpy's wheels start Python anew when they are imported.
    "node": part("node"),
    "endurance": part("endurance"),
    "deciding": part("deciding"),
    "subjects": part("subjects"),
    "replaying": part("replaying"),
    "scaling": part("scaling"),
    "depth": part("depth"),
}

if __name__ == "__main__":
    if WHY_NOT:
        print(f"The compiled core is not in use: {WHY_NOT}.", file=sys.stderr)
    run_parts("Speed", PARTS)
