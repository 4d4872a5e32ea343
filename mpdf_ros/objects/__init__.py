"""Detections to one question per object."""

from collections.abc import Callable

from mpdf_ros.adapters import Inputs
from mpdf_ros.config import Config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import Driven
from mpdf_ros.core.views import Policy
from mpdf_ros.lights import LightArbiter, LightInputs
from mpdf_ros.objects.inputs import ObjectInputs
from mpdf_ros.objects.results import FrameDecision, FrameRecord, FusedObject, GradedFrame

__all__ = [
    "FrameDecision",
    "FrameRecord",
    "FusedObject",
    "GradedFrame",
    "make_arbiter",
    "make_inputs",
]


def make_arbiter(config: Config, policy: Policy) -> Driven:
    """The arbiter that the config calls for."""
    if not config.objects:
        return (LightArbiter if config.lights else Arbiter)(config, policy)
    from mpdf_ros.objects.arbiter import ObjectArbiter  # it brings scipy, which is slow to load

    return ObjectArbiter(config, policy)


def make_inputs(config: Config, warn: Callable[[str], None] | None = None) -> Inputs:
    """What turns the config's messages into that arbiter's events."""
    kind = ObjectInputs if config.objects else LightInputs if config.lights else Inputs
    return kind(config, warn)
