"""A bag whose sources have known virtues and faults, for the tools to find.

The first source is calibrated, and can refine. The second is sure of itself whether right or wrong.
The third repeats the second. The vote and the policy are simple ones, which are quick and fixed.
"""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from mpdf_ros.analysis.playback import Playback
from mpdf_ros.cli import build_app
from mpdf_ros.config import load_config
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.replay.recording import Recording

LABELS = ("grass", "gravel", "mud")
SOURCES = ("honest", "braggart", "echo")
START_NS = 1_700_000_000 * 10**9
MS = 1_000_000
CONFIG = """\
# Which ground is it?
/**:
  ros__parameters:
    labels: {labels}  # as the classifiers name them
    sources:
      {0}:
        topic: /s0
        refine:
          topic: /refined
      {1}: {{topic: /s1}}
      {2}: {{topic: /s2}}
    outcomes:
      topic: /truth
    vote:
      method: margin
    deliberation:
      policy: cascade
      refine_budget: 0.25  # a guess
"""


@dataclass(frozen=True)
class Robot:
    bag: Path
    config: Path
    truth: np.ndarray
    said: np.ndarray

    def playback(self, changes=None, warn=print, **options):
        return Playback(
            Recording(self.bag, warn=warn), load_config(self.config, changes), **options
        )

    def mpdf(self, command, *arguments):
        return mpdf(command, self.bag, "--config", self.config, *arguments)


def with_an_expert(robot, folder):
    """The same bag, whose refinements now come from an expert on call that costs 2."""
    text = robot.config.read_text().replace("refine_budget: 0.25", "cost_budget: 0.5")
    config = folder / "expert.yaml"
    config.write_text(
        text.replace("        refine:", "      expert:\n        refine:\n          cost: 2")
    )
    return replace(robot, config=config)


def mpdf(*arguments):
    """The command's result. An `InputError` is raised, as is any other."""
    words = list(map(str, arguments))
    return CliRunner().invoke(build_app(), words, env={"COLUMNS": "250"}, catch_exceptions=False)


def record(folder, instants, labels=LABELS, sources=SOURCES, refined_every=1, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=instants)
    sure = rng.uniform(0.4, 1, instants)

    def answers(accuracy):
        slips = (truth + rng.integers(1, 3, instants)) % 3
        return np.where(rng.random(instants) < accuracy, truth, slips)

    honest, braggart, refined = answers(sure), answers(0.55), answers(0.98)
    echo = np.where(rng.random(instants) < 0.8, braggart, answers(0.55))
    topics = {
        "/s0": (5, honest, sure),
        "/s1": (6, braggart, rng.uniform(0.9, 1, instants)),
        "/s2": (7, echo, rng.uniform(0.45, 0.65, instants)),
        "/refined": (20, refined, np.full(instants, 0.98)),
        "/truth": (95, truth, np.ones(instants)),
    }
    with write_bag(folder / "bag") as bag:
        for i in range(instants):
            stamp_ns = START_NS + i * 100 * MS
            for topic, (delay_ms, said, scores) in topics.items():
                if topic != "/refined" or i % refined_every == 0:
                    results = [{"class_id": labels[said[i]], "score": float(scores[i])}]
                    fields = {"header": {"stamp": stamp_ns}, "results": results}
                    received_ns = stamp_ns + delay_ms * MS
                    bag.write(topic, "vision_msgs/msg/Classification", received_ns, fields)
    config = folder / "config.yaml"
    config.write_text(CONFIG.format(*map(json.dumps, sources), labels=json.dumps(labels)))
    return Robot(folder / "bag", config, truth, np.array([honest, braggart, echo]).T)
