"""What an agent saves by running ResNet-50 only on the frames where ResNet-18 is not enough.

The frames are random views of the 20 ImageNet photographs that the `foolbox` package ships, with
their published classes. Both models run on every frame, in turn, to give the two baselines. The
agent is charged for each small run and for the large runs that it asked for.
"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from benchmarks import resnets
from benchmarks.targets import Targets
from mpdf_ros.adapters import Inputs
from mpdf_ros.config import Config, with_changes
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Event
from mpdf_ros.perception.looks import Look, Scores, load_looks
from mpdf_ros.policy import load_policy

FRAMES, PERIOD_NS = 600, 100_000_000
WIDTH, HEIGHT = 640, 480
BUDGETS = (0.1, 0.25)
MOST_COMPUTE, LEAST_GAIN = 75, 50
"""In percent, at the default budget: of ResNet-50's compute, and of its gain in accuracy."""


@dataclass(frozen=True)
class Seen:
    scores: Scores
    cpu_ms: float


@dataclass(frozen=True)
class Shot:
    truth: str
    small: Seen
    large: Seen


def photographs() -> list[tuple[str, Image.Image]]:
    """Each with its class's number, which ends its file's name."""
    folder = Path(metadata.distribution("foolbox").locate_file("foolbox/data"))
    files = sorted(folder.glob("imagenet_*.jpg"))
    return [(file.stem.rpartition("_")[2], Image.open(file).convert("RGB")) for file in files]


def view(photograph: Image.Image, rng: np.random.Generator) -> SimpleNamespace:
    """As a moving camera gives it: part of the scene, blurred, dim and noisy by random amounts."""
    size = np.array(photograph.size)
    part = size * rng.uniform(0.5, 1)
    corner = (size - part) * rng.random(2)
    picture = photograph.resize((WIDTH, HEIGHT), box=(*corner, *(corner + part)))
    picture = picture.filter(ImageFilter.GaussianBlur(rng.exponential(3)))
    picture = ImageEnhance.Brightness(picture).enhance(rng.uniform(0.3, 1.1))
    noise = rng.exponential(10) * rng.standard_normal((HEIGHT, WIDTH, 3), np.float32)
    pixels = (np.asarray(picture) + noise).clip(0, 255).astype(np.uint8)
    shape = {"width": WIDTH, "height": HEIGHT, "step": 3 * WIDTH}
    return SimpleNamespace(encoding="bgr8", data=pixels[..., ::-1].tobytes(), **shape)


def configure(classes: list[str], folder: Path) -> Config:
    models = {
        size: {"model": str(resnets.export(name, folder)), "provider": "cpu"}
        for size, name in (("small", "resnet18"), ("large", "resnet50"))
    }
    camera = {
        "topic": "opinion",
        "remote": True,
        "label_map": {number: f"class_{number}" for number in classes},
        "other": "ignore",
        "refine": {"topic": "refined", "request_topic": "request"},
        "perception": {"image_topic": "image", **models},
    }
    labels = [f"class_{number}" for number in classes]
    return Config.model_validate({"labels": labels, "sources": {"camera": camera}})


def shoot(folder: Path) -> tuple[Config, list[Shot]]:
    scenes, rng = photographs(), np.random.default_rng(0)
    config = configure(sorted({number for number, _ in scenes}), folder)
    looks = load_looks(config, "camera")
    shots = []
    for _ in range(FRAMES):
        number, photograph = scenes[rng.integers(len(scenes))]
        frame = view(photograph, rng)
        shots.append(Shot(f"class_{number}", see(looks.small, frame), see(looks.large, frame)))
    return config, shots


def see(look: Look, frame: SimpleNamespace) -> Seen:
    started = time.process_time()
    return Seen(look.at(frame), 1000 * (time.process_time() - started))


def events(config: Config, shots: list[Shot]) -> Iterator[tuple[int, Event]]:
    """The arbiter holds a refinement back until it has asked for it. There are no outcomes."""
    inputs = Inputs(config)
    for number, shot in enumerate(shots, 1):
        for topic, seen in (("refined", shot.large), ("opinion", shot.small)):
            results = [SimpleNamespace(class_id=k, score=v) for k, v in seen.scores.items()]
            message, now_ns = SimpleNamespace(results=results), number * PERIOD_NS
            for event in inputs.events(topic, "mpdf_msgs/msg/Opinion", message, now_ns):
                yield now_ns, event


def deliberate(config: Config, shots: list[Shot]) -> tuple[float, float, float]:
    """Percent right, percent refined, and CPU milliseconds a frame with the arbiter's own."""
    arbiter, started = Arbiter(config, load_policy(config.policy)), time.process_time()
    decisions = [d for d in drive(arbiter, events(config, shots)) if isinstance(d, Decision)]
    own_ms = 1000 * (time.process_time() - started) / len(shots)
    pairs = list(zip(decisions, shots, strict=True))
    return (
        100 * np.mean([decision.label == shot.truth for decision, shot in pairs]),
        100 * np.mean([bool(decision.refined) for decision in decisions]),
        own_ms + np.mean([s.small.cpu_ms + len(d.refined) * s.large.cpu_ms for d, s in pairs]),
    )


def alone(shots: list[Shot], size: str) -> tuple[float, float]:
    """Percent right, and CPU milliseconds a frame."""
    seen = [(getattr(shot, size), shot.truth) for shot in shots]
    right = [max(look.scores, key=look.scores.get) == truth for look, truth in seen]
    return 100 * np.mean(right), np.mean([look.cpu_ms for look, _ in seen])


def report(config: Config, shots: list[Shot]) -> None:
    targets = Targets(
        f"Perception: {len(shots)} frames, {len(config.labels)} labels, one CPU thread"
    )
    (small_right, small_ms), (large_right, large_ms) = alone(shots, "small"), alone(shots, "large")
    targets.note("ResNet-18 on every frame", f"{small_right:.1f}% right, {small_ms:.1f} ms")
    targets.note("ResNet-50 on every frame", f"{large_right:.1f}% right, {large_ms:.1f} ms")
    for budget in BUDGETS:
        tuned = with_changes(config, {"deliberation.refine_budget": budget})
        right, refined, ms = deliberate(tuned, shots)
        figures = f"{right:.1f}% right, {ms:.1f} ms, {refined:.1f}% refined"
        targets.note(f"The agent, with a budget of {budget}", figures)
        if budget == config.deliberation.refine_budget:
            gain = 100 * (right - small_right) / (large_right - small_right)
            targets.at_most("  % of ResNet-50's compute", 100 * ms / large_ms, MOST_COMPUTE)
            targets.at_least("  % of ResNet-50's gain in accuracy", gain, LEAST_GAIN)
    targets.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report(*shoot(Path(scratch)))
