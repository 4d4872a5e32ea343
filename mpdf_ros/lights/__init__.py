"""Autoware's traffic lights, in and out."""

from mpdf_ros.lights.arbiter import LightArbiter
from mpdf_ros.lights.inputs import LightInputs

__all__ = ["LightArbiter", "LightInputs"]
