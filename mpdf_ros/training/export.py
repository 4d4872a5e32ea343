"""Between torch and ONNX."""

import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.views import FEATURE_VERSION, FEATURES
from mpdf_ros.errors import InputError
from mpdf_ros.policy.onnx_policy import INPUT, OUTPUT, VERSION_KEY, OnnxPolicy
from mpdf_ros.training.network import PolicyNetwork

# The newest that the runtimes of Humble and JetPack 6 are sure to load.
OPSET, IR_VERSION = 17, 8
TOLERANCE = 1e-4
BETA_KEY, RECIPE_KEY = "mpdf_beta", "mpdf_recipe"


class TorchPolicy:
    """A network as a policy for the core, before it is exported."""

    name = digest = "torch"
    stepwise, eager = True, False

    def __init__(self, network: torch.nn.Module) -> None:
        self._network = network

    def scores(self, views: Floats) -> Floats:
        with torch.no_grad():
            scores: Floats = self._network(torch.tensor(views).float()).double().numpy()
        return scores


def export(network: torch.nn.Module, samples: list[Floats], metadata: dict[str, str]) -> bytes:
    """The ONNX file, after checking on the (N, F) `samples` that it agrees with torch."""
    network = network.cpu().eval()
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the newer exporter cannot go down to opset 17
        torch.onnx.export(
            network,
            (torch.zeros(2, 3, len(FEATURES)),),
            traced,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={name: {0: "cases", 1: "agents"} for name in (INPUT, OUTPUT)},
            opset_version=OPSET,
            do_constant_folding=False,  # it would rename the weights, which fine-tuning reads
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    model.ir_version = IR_VERSION
    onnx.helper.set_model_props(model, {VERSION_KEY: str(FEATURE_VERSION), **metadata})
    content: bytes = model.SerializeToString()
    exported, original = as_policy(content), TorchPolicy(network)
    worst = max(np.abs(exported.scores(views) - original.scores(views)).max() for views in samples)
    if not worst <= TOLERANCE:
        raise RuntimeError(f"ONNX and torch disagree by {worst:g}")
    return content


def as_policy(content: bytes) -> OnnxPolicy:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "policy.onnx"
        path.write_bytes(content)
        return OnnxPolicy(path)


def load_network(path: Path) -> PolicyNetwork:
    """The network inside a policy file that `export` wrote, to train on from."""
    OnnxPolicy(path)  # refuses what is no policy
    model = onnx.load(path)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    weights = {w.name: torch.tensor(numpy_helper.to_array(w)) for w in model.graph.initializer}
    network = PolicyNetwork(float(metadata.get(BETA_KEY, 1)))
    if BETA_KEY not in metadata or weights.keys() != network.state_dict().keys():
        raise InputError(f"{path} was not made by 'mpdf train', so it cannot be fine-tuned")
    # What a later feature version added starts at zero: inputs, and the prospects before conceding.
    for name, fresh in network.state_dict().items():
        old = weights[name]
        if name.endswith("embed.weight"):
            weights[name] = torch.nn.functional.pad(old, (0, fresh.shape[1] - old.shape[1]))
        elif name.startswith("gain.head"):
            weights[name] = torch.cat([old[:-1], 0 * fresh[len(old) :], old[-1:]])
    network.load_state_dict(weights)
    network.reference.requires_grad_(False)
    return network.eval()
