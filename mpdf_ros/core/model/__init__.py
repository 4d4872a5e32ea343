"""All that is learned about the sources, and the vote that uses it."""

from mpdf_ros.core.model.health import Health
from mpdf_ros.core.model.model import Model, Recent

__all__ = ["Health", "Model", "Recent"]
