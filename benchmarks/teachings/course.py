"""Drive the course with noisy sensors and no vetoes, label fifty moments, teach, and drive on."""

from itertools import count

import numpy as np

from benchmarks.courses.rules import Ours
from benchmarks.courses.sensors import Noise, Sensors, time_ns
from benchmarks.courses.world import World
from benchmarks.teachings.worlds import SEEDS, each
from mpdf_ros.core.arrays import copy_into
from mpdf_ros.core.events import Outcome
from mpdf_ros.teaching.choosing import choose
from mpdf_ros.teaching.digest import digest_of
from mpdf_ros.teaching.takes import Taker
from mpdf_ros.teaching.teaching import teach

HAZARDS, NOISE = 8, Noise(level=2)
NO_VETOES = {f"sources.{name}.veto": False for name in ("camera", "lidar", "sonar", "cliff")}
NO_VETOES |= {f"sources.{name}.confirm": 1 for name in ("camera", "lidar", "sonar")}
SLOW_M, STOP_M = 1.5, 0.6


def measure(targets):
    (hit, lost_s), (taught_hit, taught_lost_s) = each(_robot, SEEDS[:6]).sum(0)
    targets.note("course, untaught: collisions, seconds in false stops", f"{hit:.0f}, {lost_s:.0f}")
    targets.at_most("course, taught: collisions", taught_hit, hit)
    share = taught_lost_s / lost_s
    targets.at_most("course, taught: time in false stops, over untaught", share, 1.6, aim=1)


def _robot(seed):
    rule = Ours(NO_VETOES)
    config, (_, gaps) = rule.arbiter.config, _drive(rule, seed)
    moments = choose(Taker(config, {}).takes(rule.told), config, 50)
    answers = [Outcome(m.stamp_ns, (_label(gaps, m.stamp_ns),)) for m in moments]
    teacher, _ = teach(config, digest_of(config, rule.told, {"answers": answers}))
    untaught, taught = Ours(NO_VETOES), Ours(NO_VETOES)
    copy_into(taught.arbiter.arrays(), teacher.arrays())
    worlds = (_drive(each_rule, seed + 100)[0] for each_rule in (untaught, taught))
    return [(world.collisions.total(), world.lost_s["false"]) for world in worlds]


def _drive(rule, seed):
    """Also gives the true distance to the hazard at each time."""
    world, gaps = World(seed, HAZARDS), {}
    sensors = Sensors(world, NOISE, seed)
    steps = count()
    while world.hazards:
        step = next(steps)
        shows = world.gap_m <= world.hazards[0].shows_from_m
        gaps[time_ns(step)] = world.gap_m if shows else SLOW_M
        for arrival in sensors.arriving(step):
            rule.hear(*arrival, time_ns(step))
        world.step(rule.percent(time_ns(step)))
    return world, gaps


def _label(gaps, stamp_ns):
    gap_m = np.interp(stamp_ns, list(gaps), list(gaps.values()))
    return "blocked" if gap_m < STOP_M else "slow" if gap_m < SLOW_M else "clear"
