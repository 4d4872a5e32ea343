"""What earlier releases stored must open in this one. Never write these samples again."""

import json
from pathlib import Path

import numpy as np
import pytest

from mpdf_ros.config import load_config, with_changes
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision, Lights
from mpdf_ros.core.events import MovingTransform, StaticTransform
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.recording import Recording
from mpdf_ros.storage import state
from mpdf_ros.storage.journal import open_journal
from mpdf_ros.storage.log import decision_log
from support.bags.lights import LEFT
from support.lasting import accuracy, lasting_run
from support.scenario import Scene

SAMPLES = Path(__file__).parents[1] / "samples"
CONFIG = load_config(SAMPLES / "version_1.yaml")
CASCADE = load_policy("cascade")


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


def test_decision_log_keeps_every_field_of_an_object(tmp_path):
    (segment,) = open_journal(SAMPLES / "version_1_objects.journal")
    with decision_log(tmp_path / "log", segment.header.config, CASCADE) as log:
        log(replayed(segment)[0])
    now = json.loads((tmp_path / "log").read_text())
    then = json.loads((SAMPLES / "version_1_objects.jsonl").read_text())
    for new, old in (now, then), (now["objects"][0], then["objects"][0]):
        assert {key: type(new[key]) for key in old} == {key: type(old[key]) for key in old}


def replayed(segment):
    happenings = drive(segment.restore(CASCADE), segment.events(), live=True)
    return [happening for happening in happenings if isinstance(happening, Decision)]


def fused(decisions):
    """How many objects in each frame both a camera and the lidar saw."""
    return [
        sum("lidar" in found.seen_by and len(found.seen_by) > 1 for found in decision.objects)
        for decision in decisions
        if decision.heard
    ]


def test_journal_of_objects_of_version_1_keeps_the_rig_that_only_its_checkpoint_has():
    (segment,) = open_journal(SAMPLES / "version_1_objects.journal")
    assert not any(isinstance(event, StaticTransform) for _, event in segment.events())
    assert fused(replayed(segment)) == fused(segment.decisions())
    assert all(fused(segment.decisions()))


@pytest.mark.parametrize("version", [1, 2])
def test_another_config_on_a_journal_that_begins_in_mid_drive_is_told_of_the_rig(version):
    recording = Recording(SAMPLES / f"version_{version}_objects.journal", warn=pytest.fail)
    config = with_changes(recording.config, {"objects.min_confidence": 0.4})
    ((arbiter, events),) = recording.runs(config, CASCADE)
    assert fused(h for h in drive(arbiter, events) if isinstance(h, Decision))[-1]


def test_journal_of_objects_of_version_2_has_moving_transforms_and_details():
    (segment,) = open_journal(SAMPLES / "version_2_objects.journal", pytest.fail)
    events = [event for _, event in segment.events()]
    assert any(isinstance(event, MovingTransform) for event in events)
    assert {d.shape for event in events for d in getattr(event, "details", ())} == {"polygon"}
    (then,), (now,) = list(segment.decisions())[-1].objects, replayed(segment)[-1].objects
    assert (now.id, now.seen_by) == (then.id, ("front", "lidar"))
    for field in ("pose", "velocity", "outline"):
        assert getattr(now, field) == pytest.approx(getattr(then, field), abs=0.1)


def test_journal_of_lights_of_version_2_has_lamps_and_predictions():
    (segment,) = open_journal(SAMPLES / "version_2_lights.journal", pytest.fail)
    then = [(decision.subject, decision.label) for decision in segment.decisions()]
    assert [(decision.subject, decision.label) for decision in replayed(segment)] == then
    happenings = drive(segment.restore(CASCADE), segment.events(), live=True)
    (shown,) = [h for h in happenings if isinstance(h, Lights)][-1].shown
    assert (shown.subject, shown.lamps, shown.predictions[0].origin) == ("7", LEFT, "V2I")
