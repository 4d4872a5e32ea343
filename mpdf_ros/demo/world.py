"""The demo's robot: what is really ahead of it, and what its sensors make of that."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from mpdf_ros.core.arrays import Flags, Floats

LABELS = ("clear", "blocked")
GLARE = ((0.35, 0.55), (0.75, 0.9))
"""When the camera is blinded, as shares of the run."""
GRASS = ((0.1, 0.28), (0.6, 0.7))
"""When the sonar takes long grass for a wall."""
TRUTH_TOPIC, TRUTH_HZ, TRUTH_DELAY_S = "/truth", 5, 1.0


@dataclass(frozen=True)
class Sensor:
    name: str
    rate_hz: float
    phase_s: float
    delay_s: float
    skill: float
    """How many standard deviations of noise lie between its evidence and a toss-up."""
    refined_skill: float | None = None


SENSORS = (
    Sensor("camera", 30, 0.007, 0.020, skill=1.6, refined_skill=2.3),
    Sensor("lidar", 10, 0.0, 0.030, skill=1.1, refined_skill=2.0),
    Sensor("sonar", 15, 0.021, 0.005, skill=0.9),
)
REFINE_DELAY_S = 0.025


@dataclass(frozen=True)
class Message:
    """Times are from the start of the run."""

    received_ns: int
    topic: str
    stamp_ns: int
    scores: dict[str, float]


class World:
    def __init__(self, seconds: float = 180, seed: int = 0) -> None:
        self.seconds = seconds
        self._seed = seed
        spells = np.random.default_rng(seed).uniform((1.5, 0.8), (5, 3), (int(seconds) + 1, 2))
        self._changes_s = spells.ravel().cumsum()

    def blocked(self, times_s: Floats) -> Flags:
        blocked: Flags = np.searchsorted(self._changes_s, times_s) % 2 == 1
        return blocked

    def glare(self, times_s: Floats) -> Flags:
        return _within(times_s / self.seconds, GLARE)

    def grass(self, times_s: Floats) -> Flags:
        return _within(times_s / self.seconds, GRASS)

    def picture(self, time_s: float) -> NDArray[np.uint8]:
        """The ground, the sky and perhaps a crate. In glare a person can still make it out."""
        picture, now = np.full((24, 32), 170.0), np.array(time_s)
        picture[12:] = 110
        if self.blocked(now):
            picture[7:19, 10:22] = 20
        if self.grass(now):
            picture[17:, ::2] = 70
        return (215 + picture / 5 if self.glare(now) else picture).astype(np.uint8)

    def messages(self) -> list[Message]:
        """Everything that is published, in the order of its receipt."""
        rng = np.random.default_rng([self._seed, 1])
        times_s = np.arange(0, self.seconds, 1 / TRUTH_HZ)
        messages = [
            Message(_ns(time + TRUTH_DELAY_S), TRUTH_TOPIC, _ns(time), {LABELS[int(blocked)]: 1.0})
            for time, blocked in zip(times_s, self.blocked(times_s), strict=True)
        ]
        for sensor in SENSORS:
            times_s = np.arange(sensor.phase_s, self.seconds, 1 / sensor.rate_hz)
            received_s = times_s + sensor.delay_s + rng.uniform(0, 0.003, len(times_s))
            looks = (
                ("opinion", sensor.skill, 0.0),
                ("refined", sensor.refined_skill, REFINE_DELAY_S),
            )
            for kind, skill, extra_s in looks:
                if skill is not None:
                    topic, beliefs = (
                        f"/{sensor.name}/{kind}",
                        self._look(sensor, skill, times_s, rng),
                    )
                    messages += [
                        Message(
                            _ns(got + extra_s), topic, _ns(time), {"clear": 1 - p, "blocked": p}
                        )
                        for time, got, p in zip(times_s, received_s, beliefs.tolist(), strict=True)
                    ]
        return sorted(messages, key=lambda message: message.received_ns)

    def _look(
        self, sensor: Sensor, skill: float, times_s: Floats, rng: np.random.Generator
    ) -> Floats:
        """The sensor's probability of `blocked`. In glare the camera sees a bright, empty road."""
        noise = rng.standard_normal(len(times_s))
        logits = 2 * skill * (skill * np.where(self.blocked(times_s), 1, -1) + noise)
        if sensor.name == "camera":
            logits = np.where(self.glare(times_s), noise - 6, logits)
        if sensor.name == "sonar":
            logits = np.where(self.grass(times_s), noise + 6, logits)
        probabilities: Floats = expit(logits)
        return probabilities


def _within(shares: Floats, spells: tuple[tuple[float, float], ...]) -> Flags:
    return np.asarray(np.any([(start <= shares) & (shares < end) for start, end in spells], axis=0))


def _ns(seconds: float) -> int:
    return round(seconds * 1e9)
