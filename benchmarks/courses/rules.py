"""What sets the robot's speed: the arbiter and the brake, or a rule that a user would write."""

import math
from collections import deque

import numpy as np

from benchmarks.courses.sensors import ANGLES, SCHEDULE, TYPES
from mpdf_ros.adapters import Inputs
from mpdf_ros.config import load_config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Tick
from mpdf_ros.nodes.brake_rule import BrakeRule, Heard, Now
from mpdf_ros.policy import load_policy
from support.paths import ROOT

EXAMPLE = ROOT / "config" / "obstacle.yaml"
CLIFF = {"topic": "cliff", "threshold": {"at": 0.6, "labels": ["clear", "blocked"]}, "veto": True}
"""The example has no sensor for a drop, so every rule gets this one."""
CLEAR, SLOW, BLOCKED = range(3)
PERCENTS = (100, 30, 0)
TIMEOUT_NS = 500_000_000


class Ours:
    def __init__(self, changes=None):
        config = load_config(EXAMPLE, {"sources.cliff": CLIFF, **(changes or {})})
        self._inputs, self.arbiter = Inputs(config), Arbiter(config, load_policy())
        self._brake = BrakeRule(config.node.brake)
        self.told = []
        """Every event, with its time."""

    def hear(self, topic, sensor, message, now_ns):
        for event in self._inputs.events(topic, TYPES[sensor], message, now_ns):
            self._handle(event, now_ns)

    def percent(self, now_ns):
        if (self.arbiter.wake_ns or 0) <= now_ns:
            self._handle(Tick(), now_ns)
        return self._brake.allowance(Now(now_ns)).percent

    def _handle(self, event, now_ns):
        self.told.append((now_ns, event))
        for effect in self.arbiter.handle(event, now_ns):
            if isinstance(effect, Decision):
                heard = Heard(effect.label, effect.decided_ns, effect.valid_until_ns)
                self._brake.hear(heard, Now(now_ns))


class AnyStops:
    """As Nav2's collision monitor: the same zones, NaN left out, and a stop for a silent source.

    With `confirm`, a level counts once two of a topic's last four messages reach it.
    """

    def __init__(self, confirm=False):
        self._recent = {topic: deque(maxlen=4) for topic, *_ in SCHEDULE}
        self._levels, self._confirm = {}, confirm

    def hear(self, topic, sensor, message, now_ns):
        self._recent[topic].append(level := _level(sensor, message))
        if self._confirm:
            level = min(level, sorted(self._recent[topic])[-2:][0])
        self._levels[topic] = now_ns, sensor, level

    def percent(self, now_ns):
        levels = [level for _, level in self._fresh(now_ns)]
        return PERCENTS[max(levels)] if len(levels) == len(SCHEDULE) else 0

    def _fresh(self, now_ns):
        return [(s, level) for t, s, level in self._levels.values() if now_ns - t < TIMEOUT_NS]


class Majority(AnyStops):
    """The median of the camera, the lidar and the sonars. A drop stops it by itself."""

    def percent(self, now_ns):
        by_sensor = {}
        for sensor, level in self._fresh(now_ns):
            by_sensor[sensor] = max(level, by_sensor.get(sensor, CLEAR))
        cliff, levels = by_sensor.pop("cliff", BLOCKED), sorted(by_sensor.values())
        return PERCENTS[max(cliff, levels[len(levels) // 2])] if levels else 0


def _level(sensor, message):
    if sensor == "camera":
        return BLOCKED * any(d.results[0].score >= 0.3 for d in message.detections)
    if sensor == "cliff":
        return BLOCKED * (message.range > 0.6)
    if sensor == "sonar":
        return int(message.range < 1.2) + int(message.range < 0.4)
    ahead = (message.ranges * np.cos(ANGLES))[np.abs(message.ranges * np.sin(ANGLES)) <= 0.35]
    third = np.sort([*ahead, math.inf, math.inf, math.inf])[2]
    return int(third < 1.5) + int(third < 0.6)
