"""What a real vision-language model answers, and how long it takes, on a server that you run.

    MPDF_ENDPOINT=http://127.0.0.1:8080/v1 MPDF_MODEL=NAME make benchmark NAME=language_model

`MPDF_API_KEY` is sent if it is set. The images are the photographs of the `perception` benchmark,
and the truth is their published class: ImageNet's first 398 are animals.
"""

import argparse
import os
import statistics
import time
from types import SimpleNamespace

from benchmarks.perception import photographs
from benchmarks.targets import Targets
from mpdf_ros.adapters.reading import BadMessage
from mpdf_ros.config import Config
from mpdf_ros.config.loader import validate
from mpdf_ros.errors import InputError
from mpdf_ros.perception.language_model import LanguageModel
from mpdf_ros.perception.looks import load_looks

ANIMAL_CLASSES = 398
KEY = "MPDF_API_KEY"
LEAST_READ, LEAST_RIGHT = 90, 80
"""In percent of the photographs."""


def connect(endpoint: str, model: str) -> LanguageModel:
    language_model = {
        "endpoint": endpoint,
        "model": model,
        "question": "Is there an animal in the picture?",
        "api_key_env": KEY if os.environ.get(KEY) else "",
        "timeout_ms": 120_000,
    }
    words = {"yes": "animal", "no": "none"}
    expert = {
        "refine": {"topic": "answer", "request_topic": "request", "label_map": words},
        "perception": {"image_topic": "image", "language_model": language_model},
    }
    config = validate(Config, {"labels": ["none", "animal"], "sources": {"expert": expert}}, "")
    return load_looks(config, "expert").language_model


def report(look: LanguageModel, count: int) -> None:
    targets = Targets(f"{look.settings.model}: {look.settings.question}")
    seconds, right = [], []
    scenes = photographs()[:count]
    for number, picture in scenes:
        truth = "animal" if int(number) < ANIMAL_CLASSES else "none"
        shape = {"width": picture.width, "height": picture.height, "step": 3 * picture.width}
        started = time.perf_counter()
        try:
            scores = look.at(SimpleNamespace(encoding="rgb8", data=picture.tobytes(), **shape))
        except BadMessage as error:
            result = str(error)
        else:
            right.append(max(scores, key=scores.get) == truth)
            result = f"animal {scores['animal']:.3f} ({look.figures()['confidence']})"
        seconds.append(time.perf_counter() - started)
        said = look.figures()["said"]
        targets.note(f"Class {number}, {truth}", f"{said!r} in {seconds[-1]:.1f} s: {result}")
    targets.note("Median seconds for an answer", statistics.median(seconds))
    targets.note("Longest", max(seconds))
    targets.at_least("% read as a label", 100 * len(right) / len(scenes), LEAST_READ)
    targets.at_least("% right", 100 * sum(right) / len(scenes), LEAST_RIGHT)
    targets.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("endpoint", nargs="?", default=os.environ.get("MPDF_ENDPOINT"))
    parser.add_argument("model", nargs="?", default=os.environ.get("MPDF_MODEL"))
    parser.add_argument("--photographs", type=int, choices=range(1, 21), default=20, metavar="N")
    given = parser.parse_args()
    if not (given.endpoint and given.model):
        parser.error("name a server and its model, here or in MPDF_ENDPOINT and MPDF_MODEL")
    try:
        report(connect(given.endpoint, given.model), given.photographs)
    except InputError as error:
        parser.error(str(error))
