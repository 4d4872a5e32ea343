"""What all frames of one arbiter share: the agents that settle objects, and what is learned."""

from dataclasses import dataclass

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.objects import MEMORY
from mpdf_ros.config.schema import GatherConfig, OutcomesConfig, SourceConfig
from mpdf_ros.core.agents import Agents
from mpdf_ros.core.arrays import Floats, Learned, prefixed
from mpdf_ros.core.guard import Guard
from mpdf_ros.core.views import Policy
from mpdf_ros.objects.alignment import Alignment
from mpdf_ros.objects.leads import Leads
from mpdf_ros.objects.placing import Detector
from mpdf_ros.objects.rig import Rig
from mpdf_ros.objects.scoring import Scoring
from mpdf_ros.objects.shapes import Shapes
from mpdf_ros.objects.store import Store
from mpdf_ros.objects.tracks import Tracks
from mpdf_ros.objects.zone import Zone

MOST_STAKE = 10.0


def object_question(config: Config) -> Config:
    """The config of the question put to each object: which label is it, if it is anything?"""
    sources, limits = {}, {"cost", "max_in_flight", "timeout_ms"}
    for name, source in config.sources.items():
        refine = source.refine and {"topic": "/refined", **source.refine.model_dump(include=limits)}
        topic = "/first" * bool(source.all_topics)
        sources[name] = SourceConfig.model_validate({"topic": topic, "refine": refine})
    return Config(
        labels=config.learned_labels,
        deadline_ms=config.deadline_ms,
        sources={**sources, MEMORY: SourceConfig.model_validate({})},
        vote=config.vote.model_copy(update={"memory": False}),
        gather=GatherConfig(rate_hz=None, tolerance_ms=config.gather.tolerance_ms),
        outcomes=OutcomesConfig(max_pending=config.outcomes.max_pending),
        deliberation=config.deliberation,
        abstention=config.abstention.model_copy(update={"fallback": None}),
    )


@dataclass
class Scenery:
    """What the frames so far have left behind, beside what was learned from them."""

    store: Store
    tracks: Tracks
    leads: Leads
    alignments: dict[int, Alignment]
    """By channel."""
    next_id: int = 1
    frames: int = 0


class Fusion:
    """Its sources are the config's and then the tracks. Channels are numbered as in a `Case`."""

    def __init__(self, config: Config, policy: Policy) -> None:
        assert config.objects
        question = object_question(config)
        self.labels = config.objects.labels
        self.count = len(question.sources)
        self.track_channel = self.count - 1
        self.names = (*question.sources, *(f"{name}.refine" for name in question.sources))
        self.agents = Agents(question, policy, existence=True)
        self.guard = Guard(question)
        self.rig = Rig(config.objects)
        self.zone = Zone(config.objects, self.rig)
        self.detectors = {
            key: Detector(part, config.objects, self.rig) for key, part in config.inputs()
        }
        keys = [f"sources.{name}" for name in self.names]
        self.channels = {key: channel for channel, key in enumerate(keys) if key in self.detectors}
        """By section of the config."""
        self._detectors_by_channel = {
            channel: self.detectors[key] for key, channel in self.channels.items()
        }
        self.has_zone = bool(config.objects.zone)
        self.counted = np.append(self.zone.counted, False)
        """Which answers of an object occupy the zone."""
        self.refiners_know = np.zeros((len(self.labels), self.count), bool)
        for source in self.agents.refinements.offering:
            self.refiners_know[:, source] = self.detector(self.count + source).knows
        silent = [source.silence is not None for source in config.sources.values()]
        self.scenery = Scenery(
            Store(silent, [{} for _ in self.names]),
            Tracks(),
            Leads(*np.zeros((2, self.count))),
            {channel: Alignment(self.has_zone) for channel in self.channels.values()},
        )
        self.scoring = Scoring(2 * self.count, len(question.labels), self.track_channel)
        self.shapes = Shapes(2 * self.count, len(question.labels))
        self.met = np.zeros(len(question.labels))
        """How many objects of each label there have lately been."""
        self.remembers = config.vote.memory
        self.trust = np.where(np.arange(2 * self.count) == self.track_channel, 1e-6, 1.0)
        """In each channel's boxes. The tracks' count only where there is no other."""

    @property
    def stakes(self) -> Floats:
        """What settling an object of each label is worth. Rare labels count as much in all."""
        shares = (self.met + 1) / (self.met.max() + 1)
        return np.asarray(1 / np.maximum(shares, 1 / MOST_STAKE))

    def detector(self, channel: int) -> Detector:
        return self._detectors_by_channel[channel]

    def retune(self, config: Config) -> None:
        self.guard.config = object_question(config)

    def forget_recent(self) -> None:
        self.scenery.tracks, self.scenery.leads = Tracks(), Leads(*np.zeros((2, self.count)))

    def arrays(self) -> dict[str, Learned]:
        return {
            "met": Learned(self.met, ("label",)),
            **prefixed("worth", self.scoring.arrays()),
            **prefixed("boxes", self.shapes.arrays()),
        }
