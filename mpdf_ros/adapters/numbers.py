"""Distances and other numbers, to probabilities. `inf` and `nan` mean what REP 117 says."""

import bisect
import math
from typing import Any

import numpy as np

from mpdf_ros.adapters.classes import ClassMap
from mpdf_ros.adapters.reading import BadMessage, Reading, Signal, refuse_too_many
from mpdf_ros.config.inputs import ScanConfig, ThresholdConfig
from mpdf_ros.config.section import nanoseconds

DEFAULT_WIDTH = 0.05


def range_distance(message: Any) -> float:
    """A `sensor_msgs/Range`: -inf is too close, +inf is nothing in range, NaN is no reading."""
    distance = float(message.range)
    if math.isinf(distance) or message.max_range <= 0:  # some drivers leave the limits unset
        return distance
    if distance > message.max_range:
        return math.inf
    return distance if distance >= message.min_range else math.nan


def scan_distance(message: Any, scan: ScanConfig, threshold: ThresholdConfig) -> float:
    """The distance within which a `sensor_msgs/LaserScan` has `min_points` points."""
    refuse_too_many(len(message.ranges))
    ranges = np.asarray(message.ranges, dtype=np.float64)
    first = message.angle_min - math.radians(scan.direction_deg)
    if not (abs(message.angle_min) < 2 * math.tau and abs(message.angle_increment) <= math.tau):
        raise BadMessage("the scan's angles are not in radians")
    angles = first + message.angle_increment * np.arange(len(ranges))
    along = np.cos(angles)
    inside = along >= math.cos(math.radians(scan.sector_deg / 2)) - 1e-6
    too_close = ranges == -math.inf
    valid = too_close | ((ranges >= message.range_min) & (ranges > 0))
    hit = valid & (ranges < math.inf) & (ranges <= (message.range_max or math.inf))
    distances = np.where(hit & ~too_close, ranges, 0.0)
    looking = inside
    if scan.corridor_m is not None:
        across, half = np.abs(np.sin(angles)), scan.corridor_m / 2
        inside = inside & (along > 0)
        looking = inside & (across * threshold.at[0] <= half * along)
        hit &= distances * across <= half
        distances *= along
    points = distances[hit & inside]
    nearest = math.inf
    if len(points) >= scan.min_points:
        nearest = float(np.partition(points, scan.min_points - 1)[scan.min_points - 1])
    blind = np.count_nonzero(looking & ~valid) >= scan.max_invalid * np.count_nonzero(looking)
    return math.nan if blind and nearest >= threshold.at[0] else nearest


class Threshold:
    """P(number is above t) = sigmoid((number - t) / width), for each threshold t."""

    def __init__(
        self, config: ThresholdConfig, classes: ClassMap, topics: int, safe_index: int | None
    ) -> None:
        self._config = config
        self._size = len(classes.labels)
        self._meanings = [classes.resolve("threshold.labels", [word]) for word in config.labels]
        self._safe = [i for i, meaning in enumerate(self._meanings) if meaning == (safe_index,)]
        self._topics = topics
        self._latest: dict[str, tuple[int, float]] = {}
        self._stretch: int | None = None

    def forget(self) -> None:
        self._latest.clear()
        self._stretch = None

    def read(self, topic: str, number: float, stamp_ns: int) -> Reading:
        if self._topics > 1:
            number = self._least(topic, number, stamp_ns)
        if math.isnan(number):
            return Signal.CANNOT_SEE
        edges = self._edges()
        self._stretch = bisect.bisect_right(edges, number)
        current = self._meanings[self._stretch]
        if isinstance(current, Signal):
            return current
        above = [1.0, *map(self._above, [number - edge for edge in edges], self._config.at), 0.0]
        values = np.zeros(self._size)
        for stretch, meaning in enumerate(self._meanings):
            if not isinstance(meaning, Signal):
                values[meaning[0]] += max(above[stretch] - above[stretch + 1], 0.0)
        # In a narrow stretch the tails would outweigh it, and at a threshold they would tie.
        values[current[0]] = max(values[current[0]], 1.001 * np.delete(values, current).max(), 1e-9)
        return values / float(values.sum())

    def _above(self, excess: float, threshold: float) -> float:
        width = DEFAULT_WIDTH * abs(threshold) if self._config.width is None else self._config.width
        return 0.5 + 0.5 * math.tanh(excess / width / 2) if width else float(excess >= 0)

    def _edges(self) -> list[float]:
        """The thresholds, moved away from the current stretch unless the safe label lies beyond."""
        edges = list(self._config.at)
        if self._stretch is not None:
            for i in range(len(edges)):
                if i >= self._stretch and not any(safe > i for safe in self._safe):
                    edges[i] += self._config.hysteresis
                elif i < self._stretch and not any(safe <= i for safe in self._safe):
                    edges[i] -= self._config.hysteresis
        return sorted(edges)

    def _least(self, topic: str, number: float, stamp_ns: int) -> float:
        """While one topic is missing, the others can vouch only for the lowest stretch."""
        self._latest[topic] = (stamp_ns, number)
        hold_ns = nanoseconds(self._config.hold_ms)
        fresh = [
            value
            for then_ns, value in self._latest.values()
            if abs(stamp_ns - then_ns) <= hold_ns and not math.isnan(value)
        ]
        least = min(fresh, default=math.nan)
        return least if len(fresh) == self._topics or least < self._config.at[0] else math.nan
