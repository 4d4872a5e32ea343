"""Teaching from a few answers, and what learning may never do.

`python -m benchmarks.teaching PART...` runs only those parts. SEEDS in the environment sets how
many simulated robots each takes.
"""

from benchmarks.targets import run_parts
from benchmarks.teachings import course, days, worlds

PARTS = {
    "days": days.measure,
    "harm": worlds.measure_harm,
    "hazards": worlds.measure_hazards,
    "bursts": worlds.measure_bursts,
    "swap": worlds.measure_swap,
    "scale": worlds.measure_scale,
    "lasting": worlds.measure_lasting,
    "course": course.measure,
    "speed": days.measure_speed,
}

if __name__ == "__main__":
    run_parts("Teaching", PARTS)
