"""A policy in an ONNX file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mpdf_ros.config.perception import ExecutionConfig
from mpdf_ros.config.schema import MAX_SOURCES
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.record import Action
from mpdf_ros.core.subject import MOST_SUBJECTS
from mpdf_ros.core.views import FEATURE_COUNTS, FEATURE_VERSION, FEATURES
from mpdf_ros.errors import InputError
from mpdf_ros.inference import PROVIDERS, Feed, Model

VERSION_KEY = "mpdf_feature_version"
INPUT, OUTPUT = "views", "scores"


class OnnxPolicy:
    stepwise = True
    eager = False

    def __init__(self, path: Path, execution: ExecutionConfig | None = None) -> None:
        if not path.is_file():
            raise InputError(
                f"cannot read the policy {path}: there is no such file; "
                "give an ONNX file, or one of the rules gate, cascade, periodic and always"
            )
        self.name, self._path = path.name, path
        self.model = Model(path, execution or ExecutionConfig(), self._examples)
        self.digest = self.model.digest
        scores = self.scores(np.full((2, len(FEATURES)), 0.5))
        if scores.shape != (2, len(Action)) or not np.isfinite(scores).all():
            raise InputError(f"the policy {path} does not give three finite scores for each agent")

    def scores(self, views: Floats) -> Floats:
        known = np.ascontiguousarray(views[..., : FEATURE_COUNTS[self.version]], np.float32)
        batch = known.reshape(-1, *known.shape[-2:])
        if self._takes_batches:
            scores = self.model.run({INPUT: batch}, OUTPUT)
        else:  # a file from release 0.1 takes one case at a time
            scores = np.array([self.model.run({INPUT: case}, OUTPUT) for case in batch])
        return scores.astype(np.float64) if views.ndim == 3 else scores[0].astype(np.float64)

    def _examples(self, session: Any) -> Iterator[Feed]:
        version = session.get_modelmeta().custom_metadata_map.get(VERSION_KEY)
        if version is None or OUTPUT not in [output.name for output in session.get_outputs()]:
            raise InputError(f"{self._path} is not an mpdf policy; make one with 'mpdf train'")
        if version not in map(str, FEATURE_COUNTS):
            raise InputError(
                f"{self._path} was trained on feature version {version}, and this release gives "
                f"up to version {FEATURE_VERSION}; train it again with 'mpdf train'"
            )
        self.version = int(version)
        self._takes_batches = len(session.get_inputs()[0].shape) == 3
        # Only TensorRT must see the largest batch. Any provider would keep its memory for good.
        most = MOST_SUBJECTS if PROVIDERS["tensorrt"] in session.get_providers() else 2
        for cases, agents in (1, 1), (most, MAX_SOURCES):
            batch = np.full((cases, agents, FEATURE_COUNTS[self.version]), 0.5, np.float32)
            yield {INPUT: batch if self._takes_batches else batch[0]}
