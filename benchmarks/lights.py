"""Traffic lights: false greens and needless reds beside Autoware's arbiter, and 100 lights live."""

from benchmarks.junctions import scoring
from benchmarks.targets import run_parts


def live(targets):
    from benchmarks.junctions import live  # it needs ROS

    live.measure(targets)


if __name__ == "__main__":
    run_parts("Traffic lights", {"faults": scoring.measure, "live": live})
