"""Loads each model as a node would, then times it on every provider that is installed."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import TypeVar

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.perception import ClassifierConfig, ExecutionConfig
from mpdf_ros.config.schema import DeliberationConfig
from mpdf_ros.core.views import FEATURES
from mpdf_ros.doctor import Finding
from mpdf_ros.errors import InputError
from mpdf_ros.inference import PROVIDERS, Model, installed_providers
from mpdf_ros.perception.classifier import Classifier
from mpdf_ros.perception.endpoint import NoAnswer
from mpdf_ros.perception.language_model import LanguageModel
from mpdf_ros.perception.looks import load_looks
from mpdf_ros.policy import load_policy, model_of

TIMING_S, LEAST_RUNS = 0.3, 5
USUAL_AGENTS = 3

Run = Callable[[], object]
Settings = TypeVar("Settings", bound=ExecutionConfig)


def check_providers() -> Finding:
    installed = installed_providers()
    text = ", ".join(installed)
    if absent := [name for name in PROVIDERS if name not in installed]:
        text += f" (not in this build: {', '.join(absent)})"
    return Finding("ok", "providers", text)


def check_policy(config: Config | None) -> Iterator[Finding]:
    settings = config.deliberation if config else DeliberationConfig.model_validate({})
    name = config.policy if config else ""
    views = np.full((len(config.sources) if config else USUAL_AGENTS, len(FEATURES)), 0.5)

    def load(execution: ExecutionConfig) -> Run:
        return partial(load_policy(name, execution).scores, views)

    try:
        policy = load_policy(name, settings.execution)
    except InputError as error:
        yield Finding("FAIL", "policy", str(error))
        return
    if model := model_of(policy):
        yield _placed("policy", model)
        yield from _time_each(load, settings.execution)
    else:
        yield Finding("ok", "policy", f"the rule {policy.name}")


def check_perception(config: Config, source: str) -> Iterator[Finding]:
    try:
        looks = load_looks(config, source)
    except InputError as error:
        yield Finding("FAIL", source, str(error))
        return
    for size, look in looks.by_name().items() if looks else ():
        subject, classifier = f"{source} {size}", look.classifier
        yield _placed(subject, classifier.model)
        yield from _time_each(_load_classifier, classifier.settings)
        if size == "large" and (ms := _median_ms(_running(classifier))) > config.deadline_ms:
            text = f"takes {ms:.0f} ms, so it cannot answer within deadline_ms"
            yield Finding("warn", subject, text)
    if looks and looks.language_model:
        yield _ask(f"{source} language_model", looks.language_model)


def _ask(subject: str, look: LanguageModel) -> Finding:
    """About a black image. A server that is away stops no node, so it is only a warning."""
    side, started = look.settings.max_side, time.perf_counter()
    image = SimpleNamespace(
        encoding="mono8", width=side, height=side, step=side, data=bytes(side * side)
    )
    try:
        completion = look.endpoint.complete(look.request(image))
    except NoAnswer as error:
        return Finding("warn", subject, str(error))
    ms, said = 1000 * (time.perf_counter() - started), look.endpoint.quote(completion.text)
    scores = "with" if completion.tokens else "without"
    return Finding("ok", subject, f"answers {said!r} in {ms:.0f} ms, {scores} token scores")


def _placed(subject: str, model: Model) -> Finding:
    text = f"{model.path.name} ({model.digest}) runs on {model.provider}"
    return Finding("warn" if model.passed_over else "ok", subject, text)


def _load_classifier(settings: ClassifierConfig) -> Run:
    return _running(Classifier(settings))


def _running(classifier: Classifier) -> Run:
    return partial(classifier.model.run, classifier.example)


def _time_each(load: Callable[[Settings], Run], settings: Settings) -> Iterator[Finding]:
    for provider in installed_providers():
        started = time.perf_counter()
        try:
            run = load(settings.model_copy(update={"provider": provider}))
        except InputError as error:
            yield Finding("warn", f"  {provider}", str(error))
        else:
            ready_s = time.perf_counter() - started
            text = f"{_median_ms(run):.3f} ms a run, ready in {ready_s:.2f} s"
            yield Finding("ok", f"  {provider}", text)


def _median_ms(run: Run) -> float:
    times: list[float] = []
    ends = time.perf_counter() + TIMING_S
    while (started := time.perf_counter()) < ends or len(times) < LEAST_RUNS:
        run()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)
