"""What earlier releases stored must open in this one. Never write these samples again."""

import json
from pathlib import Path

import numpy as np
import pytest

from mpdf_ros.config import load_config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.storage import state
from mpdf_ros.storage.log import decision_log
from support.lasting import accuracy, lasting_run
from support.scenario import Scene

SAMPLES = Path(__file__).parents[1] / "samples"
CONFIG = load_config(SAMPLES / "version_1.yaml")


def test_config_keeps_its_meaning():
    assert (CONFIG.fallback, CONFIG.gather.lead, CONFIG.costs) == (
        "blocked",
        "lidar",
        {"blocked": 2},
    )
    assert CONFIG.sources["lidar"].refine.topic == "/lidar/refined"


def test_saved_state_opens_whole():
    arbiter, saved = Arbiter(CONFIG, load_policy()), state.read_state(SAMPLES / "version_1.state")
    assert state.restore(saved, CONFIG, arbiter.arrays()) == []
    for name, array in saved.arrays.items():
        assert np.array_equal(arbiter.arrays()[name].values, array.values), name
    assert [source.graded for source in arbiter.status()] == [100, 100]


def test_taught_state_of_version_2_still_knows_that_two_sources_swap_labels():
    run = lasting_run(1, 300, 3, stays=(20, 80))
    run.first[:, :2] = run.first[:, :2][..., [1, 0, 2]]
    arbiter, saved = Arbiter(run.config(), load_policy()), SAMPLES / "version_2.state"
    assert state.restore(state.read_state(saved), run.config(), arbiter.arrays()) == []
    assert accuracy(run, after=arbiter) > 85 > 60 > accuracy(run)


@pytest.mark.parametrize("version", [1, 2])
def test_policy_still_deliberates(version):
    settings = {"sources.camera.refine.topic": "/refined", "deliberation.refine_budget": 1}
    scene = Scene(settings, policy=load_policy(str(SAMPLES / f"version_{version}.onnx")))
    scene.say(0, camera=(0.6, 0.4), lidar=(0.4, 0.6), sonar=(0.5, 0.5))
    assert scene.until(100).at(0).refined == ("camera",)


def test_decision_log_keeps_every_field_and_its_type(tmp_path):
    scene = Scene()
    scene.agree(0, 100)
    with decision_log(tmp_path / "log", scene.config, load_policy()) as log:
        log(scene.at(0))
    now = json.loads((tmp_path / "log").read_text())
    then = json.loads((SAMPLES / "version_1.jsonl").read_text().splitlines()[0])
    assert {key: type(now[key]) for key in then} == {key: type(then[key]) for key in then}
