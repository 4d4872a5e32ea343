"""What all frames of one arbiter share: the agents that settle objects, and what is learned."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.objects import MEMORY
from mpdf_ros.config.schema import GatherConfig, OutcomesConfig, SourceConfig
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.agents import Agents
from mpdf_ros.core.arrays import Floats, Integers, Learned, prefixed
from mpdf_ros.core.guard import Guard
from mpdf_ros.core.views import Policy
from mpdf_ros.kernels.boxes import BOXED, POSED, WIDTH
from mpdf_ros.objects.alignment import Alignment
from mpdf_ros.objects.following import Unfollowed, followed
from mpdf_ros.objects.leads import Leads
from mpdf_ros.objects.matching import Matched
from mpdf_ros.objects.placing import Detector
from mpdf_ros.objects.rig import Rig
from mpdf_ros.objects.scoring import Scoring
from mpdf_ros.objects.shapes import Shapes
from mpdf_ros.objects.sightings import Sightings, moved_details
from mpdf_ros.objects.store import Store
from mpdf_ros.objects.tracks import LONGEST_GAP_S, Tracks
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
        vote=config.vote,
        gather=GatherConfig(rate_hz=None, tolerance_ms=config.gather.tolerance_ms),
        outcomes=OutcomesConfig(max_pending=config.outcomes.max_pending),
        deliberation=config.deliberation,
        abstention=config.abstention.model_copy(update={"fallback": None}),
    )


@dataclass(frozen=True, eq=False)
class AskedAbout:
    """A frame that went out with a refinement still to come."""

    stamp_ns: int
    stamps: tuple[int, ...]
    """Of each source's opinion in it, which its refinement will have."""
    ids: Integers
    views: Floats


@dataclass
class Scenery:
    """What the frames so far have left behind, beside what was learned from them."""

    store: Store
    tracks: Tracks
    leads: Leads
    alignments: dict[int, list[Alignment]]
    """By channel and camera."""
    asked_about: list[AskedAbout] = field(default_factory=list)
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
        self.rig = Rig(config)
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
        self.vital = [n for n, s in enumerate(config.sources.values()) if s.veto or s.required]
        """The sources without which there is no answer."""
        self.counted = np.append(self.zone.counted, False)
        """Which answers of an object occupy the zone."""
        self.refiners_know = np.zeros((len(self.labels), self.count), bool)
        for source in self.agents.refinements.offering:
            self.refiners_know[:, source] = self.detector(self.count + source).knows
        empty = np.zeros((len(self.rig.images), 0, WIDTH))
        self.nothing = Matched.unseen(empty, 2 * self.count)
        silences = {
            place: Sightings(empty, False, (self.detector(place).image,), "", 0)
            for place, source in enumerate(config.sources.values())
            if source.silence is not None
        }
        self.scenery = Scenery(
            Store([{} for _ in self.names], silences),
            Tracks.none(),
            Leads(*np.zeros((2, self.count))),
            {c: [Alignment(self.has_zone) for _ in empty] for c in self.channels.values()},
        )
        self.scoring = Scoring(2 * self.count, len(question.labels), self.track_channel)
        self.shapes = Shapes(2 * self.count, len(question.labels))
        self.met = np.zeros(len(question.labels))
        """How many objects of each label there have lately been."""
        self.adrift: dict[int, str] = {}
        """By channel, why its held detections were left out of the last frame, if they were."""
        self._remembers = config.vote.memory
        self.tolerance_ns = nanoseconds(config.gather.tolerance_ms)

    @property
    def stakes(self) -> Floats:
        """What settling an object of each label is worth. Rare labels count as much in all."""
        shares = (self.met + 1) / (self.met.max() + 1)
        return np.asarray(1 / np.maximum(shares, 1 / MOST_STAKE))

    def detector(self, channel: int) -> Detector:
        return self._detectors_by_channel[channel]

    def remembers_at(self, stamp_ns: int) -> bool:
        """Whether the tracks vote in a frame with this stamp."""
        gap_s = (stamp_ns - self.scenery.tracks.stamp_ns) / 1e9
        return self._remembers and 0 < gap_s <= LONGEST_GAP_S

    def expected(self, stamp_ns: int) -> Tracks:
        """The tracks at that stamp."""
        before = self.scenery.tracks
        tracks = before.at(stamp_ns)
        return replace(tracks, rows=self.follow(tracks.rows, before.stamp_ns, stamp_ns))

    def follow(self, rows: Floats, from_ns: int, to_ns: int) -> Floats:
        """Where these rows are now. If the robot's motion is unknown, where they were."""
        if self.rig.moves and len(rows):
            with suppress(Unfollowed):
                return followed(rows, from_ns, to_ns, self.rig, self.shapes.heights_m)
        return rows

    def brought_forward(self, channel: int, seen: Sightings, stamp_ns: int) -> Sightings | None:
        """Detections that are held from another instant. None if the odometry has stopped."""
        self.adrift.pop(channel, None)
        if not self.rig.moves or abs(seen.stamp_ns - stamp_ns) <= self.tolerance_ns:
            return seen
        rig, times, heights_m = self.rig, (seen.stamp_ns, stamp_ns), self.shapes.heights_m
        try:
            views = np.array([followed(rows, *times, rig, heights_m) for rows in seen.views])
        except Unfollowed as why:
            self.adrift[channel] = f"its held detections cannot follow the robot's motion: {why}"
            return None
        if seen.solid and views[0, :, POSED].all():  # some may have come into an image
            self.detector(channel).draw(views, seen.images, rig.frame, stamp_ns)
            self.shapes.correct(channel, views)
        views = views[:, views[..., [BOXED, POSED]].any((0, 2))]
        if (details := seen.details) and (motion := rig.motion(rig.frame, *times)) is not None:
            details = moved_details(details, motion)
        return replace(seen, views=views, stamp_ns=stamp_ns, details=details)

    def retune(self, config: Config) -> None:
        self.guard.config = object_question(config)

    def forget_recent(self) -> None:
        scenery = self.scenery
        scenery.tracks, scenery.leads = Tracks.none(), Leads(*np.zeros((2, self.count)))
        scenery.asked_about = []

    def arrays(self) -> dict[str, Learned]:
        return {
            "met": Learned(self.met, ("label",)),
            **prefixed("worth", self.scoring.arrays()),
            **prefixed("boxes", self.shapes.arrays()),
        }
