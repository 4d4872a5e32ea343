"""MARGIN beside the five online baselines of its paper, after a source's calibration shifts.

Each calibrates one source's stated confidence. It scores first and learns afterwards.
"""

from collections import deque

import numpy as np
from scipy.special import expit

from benchmarks.targets import Targets
from mpdf_ros.core.model.margin import Margin
from mpdf_ros.replay.object_scores import calibration_error
from support.playing import recorded_run

WINDOW = 200
BEFORE = AFTER = 1400


class Raw:
    def calibrate(self, stated):
        return stated

    def learn(self, stated, right):
        pass


class OurMargin:
    def __init__(self):
        self._margin = Margin(1)

    def calibrate(self, stated):
        return self._margin.calibrate(np.array([stated]))[0]

    def learn(self, stated, right):
        self._margin.learn(np.array([stated]), np.array([right]), np.array([True]))


class Windowed:
    def __init__(self):
        self.window = deque(maxlen=WINDOW)

    def learn(self, stated, right):
        self.window.append((stated, right))


class WindowHistogram(Windowed):
    def calibrate(self, stated):
        alike = [right for past, right in self.window if _bin(past) == _bin(stated)]
        return sum(alike) / len(alike) if alike else stated


class WindowAccuracy(Windowed):
    def calibrate(self, stated):
        return sum(right for _, right in self.window) / len(self.window) if self.window else stated


class WindowRatio(Windowed):
    def calibrate(self, stated):
        claims, hits = map(sum, zip(*self.window, strict=True)) if self.window else (1, 1)
        return min(stated * hits / claims, 1)


class DecayedHistogram:
    def __init__(self):
        self._bins = np.zeros((10, 2))

    def calibrate(self, stated):
        hits, count = self._bins[_bin(stated)]
        return hits / count if count else stated

    def learn(self, stated, right):
        self._bins *= 0.98
        self._bins[_bin(stated)] += right, 1


class Platt:
    def __init__(self):
        self._weights = np.array([1.0, 0.0])

    def calibrate(self, stated):
        return expit(self._weights @ (stated, 1))

    def learn(self, stated, right):
        slope = (self.calibrate(stated) - right) * np.array([stated, 1])
        self._weights -= 0.1 * (slope + 1e-4 * self._weights)


METHODS = {
    "raw": Raw,
    "MARGIN": OurMargin,
    "window histogram": WindowHistogram,
    "decayed histogram": DecayedHistogram,
    "window accuracy": WindowAccuracy,
    "window ratio": WindowRatio,
    "Platt": Platt,
}


def _bin(stated):
    return min(int(10 * stated), 9)


def recorded_shifts():
    """Each source of two recordings, as if its refined model were swapped for its first."""
    for run in map(recorded_run, ("terrain", "activity")):
        opinions = np.concatenate([run.refined[0, :BEFORE], run.first[BEFORE : BEFORE + AFTER]])
        right = opinions.argmax(2) == run.truth[: len(opinions), None]
        yield from zip(opinions.max(2).T, right.T, strict=True)


def language_models():
    """The six models of `exam` as they are, with no shift. The second half is scored."""
    halves = [recorded_run(f"exam_{n}") for n in (1, 2)]
    opinions = np.concatenate([run.first + run.refined[0] for run in halves])
    right = opinions.argmax(2) == np.concatenate([run.truth for run in halves])[:, None]
    yield from zip(opinions.max(2).T, right.T, strict=True)


def simulated_shifts(stated_range, accuracy_after):
    """Five sources that are calibrated, then right with a chance set by what they state."""
    for seed in range(5):
        rng = np.random.default_rng(seed)
        stated = rng.uniform(*stated_range, BEFORE + AFTER)
        chance = np.concatenate([stated[:BEFORE], accuracy_after(stated[BEFORE:])])
        yield stated, rng.random(len(stated)) < chance


def errors_after(method, stated, right):
    """ECE and Brier score in the second half, which is after the shift, in percent."""
    calibrated = np.empty(len(stated))
    for t, outcome in enumerate(zip(stated.tolist(), right.tolist(), strict=True)):
        calibrated[t] = method.calibrate(outcome[0])
        method.learn(*outcome)
    calibrated, right = calibrated[len(right) // 2 :], right[len(right) // 2 :]
    return 100 * calibration_error(calibrated, right), 100 * np.mean((calibrated - right) ** 2)


def main():
    targets = Targets("Calibration after a shift")
    shifts = {
        "recorded, a weaker model": recorded_shifts(),
        "exam's language models": language_models(),
        "overconfident": simulated_shifts((0.5, 1), lambda stated: 0.4 * stated),
        "only a label": simulated_shifts((0.9, 0.9), lambda stated: 0.6 * stated),
        "most wrong when most sure": simulated_shifts((0.35, 1), lambda stated: 1.2 - stated),
    }
    for shift, sources in shifts.items():
        sources, errors = list(sources), {}
        for name, make in METHODS.items():
            errors[name], brier = np.mean([errors_after(make(), *s) for s in sources], axis=0)
            targets.note(f"{shift}: {name}: ECE, Brier", f"{errors[name]:.1f}, {brier:.1f}")
        targets.at_most(f"{shift}: MARGIN's ECE over raw", errors["MARGIN"] / errors["raw"], 0.5)
    targets.finish()


if __name__ == "__main__":
    main()
