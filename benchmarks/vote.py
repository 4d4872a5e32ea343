"""The default vote through the real arbiter: with few outcomes or none, and failing sources.

`python -m benchmarks.vote PART...` runs only those parts.
"""

from benchmarks.targets import run_parts
from benchmarks.voting import faults, hazards, outcomes, river_peers

PARTS = {
    "outcomes": outcomes.measure_rates,
    "stale": outcomes.measure_staleness,
    "drive": outcomes.measure_memory,
    "abstention": outcomes.measure_abstention,
    "hazards": hazards.measure,
    "faults": faults.measure,
    "river": river_peers.measure,
}

if __name__ == "__main__":
    run_parts("The vote", PARTS)
