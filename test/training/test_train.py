import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

torch = pytest.importorskip("torch")

import onnx  # noqa: E402

from mpdf_ros.cli import build_app  # noqa: E402
from mpdf_ros.core.views import COLUMN, FEATURES  # noqa: E402
from mpdf_ros.demo import CONFIG  # noqa: E402
from mpdf_ros.demo.recording import record  # noqa: E402
from mpdf_ros.demo.world import World  # noqa: E402
from mpdf_ros.errors import InputError  # noqa: E402
from mpdf_ros.policy import SHIPPED, load_policy  # noqa: E402
from mpdf_ros.training import export, optimise  # noqa: E402
from mpdf_ros.training.fine_tuning import Judgement  # noqa: E402
from mpdf_ros.training.network import PolicyNetwork  # noqa: E402
from support.paths import ROOT  # noqa: E402

pytestmark = pytest.mark.training

SAMPLES = ROOT / "test" / "samples"
SMALL = ["--robots", 3, "--instants", 60, "--epochs", 3, "--jobs", 1]
VIEWS = np.random.default_rng(0).random((5, len(FEATURES)))


def train(folder, *words):
    words = ["train", "--out", folder / "policy.onnx", "--work", folder / "work", *words]
    result = CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(folder, *SMALL)
    return folder


def test_training_makes_a_policy_for_old_runtimes_and_curves(trained):
    model = onnx.load(trained / "policy.onnx")
    assert (model.ir_version, model.opset_import[0].version) == (8, 17)
    assert load_policy(str(trained / "policy.onnx")).scores(VIEWS).any()
    curves = b"".join(path.read_bytes() for path in trained.glob("work/run-*/curves/*"))
    assert b"SoftRankPO/loss" in curves


def test_interrupted_run_resumes_and_ends_like_a_whole_one(trained, tmp_path, monkeypatch):
    whole_epochs, epochs_run = optimise.train_epochs, []

    def interrupted(*args, **keywords):
        for loss in whole_epochs(*args, **keywords):
            epochs_run.append(loss)
            yield loss
            if len(epochs_run) == 2:
                raise TimeoutError

    monkeypatch.setattr(optimise, "train_epochs", interrupted)
    with pytest.raises(TimeoutError):
        train(tmp_path, *SMALL)
    assert not (tmp_path / "policy.onnx").exists()
    train(tmp_path, *SMALL)
    assert len(epochs_run) == 1 + 3
    assert (tmp_path / "policy.onnx").read_bytes() == (trained / "policy.onnx").read_bytes()


def test_going_on_from_a_released_policy_changes_it_a_little(tmp_path):
    start, views = SAMPLES / "version_1.onnx", VIEWS.copy()
    train(tmp_path, *SMALL, "--from", start)
    before, after = (load_policy(str(path)) for path in (start, tmp_path / "policy.onnx"))
    views[:, [COLUMN["reach"], COLUMN["may_refine"]]] = 1
    assert after.version == 2
    assert 0 < np.abs(after.scores(views) - before.scores(views)).max() < 0.05


def test_soft_rank_reaches_the_optimum_of_its_trust_region():
    torch.manual_seed(0)
    network, views = PolicyNetwork(beta=0.5), torch.tensor(VIEWS[None]).float()
    views[..., [COLUMN["voting"], COLUMN["reach"]]] = 1
    views[..., COLUMN["lead"]] = 0.5
    network.start_from_reference()
    reference = network.reference(views).softmax(-1)
    assert torch.allclose(network.logits(views).softmax(-1), reference)
    advantages = torch.tensor([-0.7, 1.4, -0.7]).expand(1, 5, 3)
    course, optimiser = [optimise.Lesson(views, advantages)], optimise.optimiser_for(network.gain)
    list(
        optimise.train_epochs(
            network, optimiser, optimise.soft_rank_loss, course, epochs=300, seed=0
        )
    )
    optimum = reference * (advantages / 0.5).exp()
    assert torch.allclose(
        network.logits(views).softmax(-1), optimum / optimum.sum(-1, True), atol=0.02
    )
    assert torch.equal(network.reference(views).softmax(-1), reference)


@pytest.mark.parametrize("path", [SHIPPED, SAMPLES / "version_1.onnx", SAMPLES / "version_2.onnx"])
def test_policy_of_any_version_is_the_same_in_torch(path):
    views = VIEWS.copy()
    views[:, COLUMN["reach"]] = views[:, COLUMN["may_refine"]]
    in_torch = export.TorchPolicy(export.load_network(path))
    assert in_torch.scores(views) == pytest.approx(load_policy(str(path)).scores(views), abs=1e-4)


def test_export_fails_when_onnx_and_torch_disagree():
    class Untraceable(torch.nn.Module):
        def forward(self, views):
            return views[..., :3] + views.sum().item()

    with pytest.raises(RuntimeError, match="disagree"):
        export.export(Untraceable(), [VIEWS], {})


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "bag"
    record(World(seconds=30), path)
    return path


def test_fine_tuning_judges_on_the_later_part(bag, tmp_path):
    output = train(tmp_path, "--bag", bag, "--config", CONFIG, "--epochs", 2)
    assert "On the last 30%, 45 graded decisions" in output
    assert "the shipped policy is as good" in output
    tuned = load_policy(str(tmp_path / "policy.onnx"))
    assert not np.allclose(tuned.scores(VIEWS), load_policy().scores(VIEWS))


def test_fine_tuning_without_outcomes_says_what_to_record_and_loses_nothing(bag, tmp_path):
    shutil.copy(SHIPPED, tmp_path / "policy.onnx")
    with pytest.raises(InputError, match="record with outcomes"):
        train(tmp_path, "--bag", bag, "--config", CONFIG, "--set", "outcomes.topic=")
    assert (tmp_path / "policy.onnx").read_bytes() == SHIPPED.read_bytes()


@pytest.mark.parametrize(("after", "words"), [(81.0, "keep it"), (83.0, "is better than")])
def test_only_a_gain_beyond_the_interval_counts(after, words):
    assert words in Judgement(500, 80.0, after, 2.0, 25, 25).text("the shipped policy")
