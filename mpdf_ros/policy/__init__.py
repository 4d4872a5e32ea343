"""The policies that choose what each agent does."""

from pathlib import Path
from typing import TYPE_CHECKING

from mpdf_ros.config.perception import ExecutionConfig
from mpdf_ros.core.views import Policy
from mpdf_ros.policy.rules import RULES

if TYPE_CHECKING:
    from mpdf_ros.inference import Model

SHIPPED = Path(__file__).parents[1] / "models" / "policy.onnx"


def load_policy(name: str = "", execution: ExecutionConfig | None = None) -> Policy:
    """The policy that `Config.policy` names: a rule, an ONNX file, or the shipped one.

    An ONNX policy is warm, and on the CPU unless `execution` says otherwise.
    """
    if name in RULES:
        return RULES[name]
    from mpdf_ros.policy.onnx_policy import OnnxPolicy

    return OnnxPolicy(file_of(name), execution)


def file_of(name: str) -> Path:
    """The shipped policy's, unless `name` is that of another file."""
    return SHIPPED if name in ("", "shipped", *RULES) else Path(name).expanduser()


def model_of(policy: Policy) -> "Model | None":
    """The ONNX model of a policy. A rule has none."""
    return getattr(policy, "model", None)


def provider_of(policy: Policy) -> str:
    """Where a policy runs: `tensorrt`, `cuda` or `cpu`."""
    model = model_of(policy)
    return model.provider if model else "cpu"
