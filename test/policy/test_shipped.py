import json
from dataclasses import asdict, replace

import numpy as np
import onnxruntime
import pytest

from mpdf_ros.core.views import COLUMN, FEATURES
from mpdf_ros.policy import SHIPPED, load_policy
from mpdf_ros.training.recipe import Recipe
from mpdf_ros.training.simulator import with_fault
from support import behaviours
from support.paths import ROOT
from support.playing import play
from support.scenario import Scene


@pytest.fixture(scope="module")
def played():
    return play(behaviours.robot(100, 300, sources=3))


def test_it_was_made_as_its_model_card_says():
    metadata = onnxruntime.InferenceSession(SHIPPED).get_modelmeta().custom_metadata_map
    start = {"tuned_from": load_policy(str(ROOT / "test/samples/version_1.onnx")).digest}
    assert json.loads(metadata["mpdf_recipe"]) == asdict(Recipe(robots=240, epochs=1)) | start


def test_no_round_when_all_agree_and_are_sure():
    rounds = behaviours.rounds_when_all_are_sure(0, 100)
    assert len(rounds) >= 10
    assert not rounds.any()


@pytest.mark.parametrize("budget", [0.1, 1])
def test_split_vote_draws_a_high_bid_from_an_agent_with_no_record(budget):
    settings = {"sources.camera.refine.topic": "/refined", "deliberation.refine_budget": budget}
    scene = Scene(settings, policy=load_policy())
    scene.say(0, camera=(0.6, 0.4), lidar=(0.4, 0.6), sonar=(0.5, 0.5))
    assert scene.until(100).record(0).rounds[0].bids[0] > 0.1


def test_no_agent_goes_back_and_forth(played):
    assert max(len(record.rounds) for record in played.records) == 3
    assert behaviours.changes_of_mind(played) == 0


def test_reliable_minority_persists_and_overturns_an_unreliable_majority():
    assert behaviours.minority_wins(0, 300).mean() > 0.9


def test_accuracy_grows_from_2_agents_to_32():
    accuracy = behaviours.with_more_agents(100, 120, (2, 8, 32))[:, 0]
    assert accuracy[0] < accuracy[1] <= accuracy[2]


def test_source_that_turns_wrong_concedes_without_outcomes_and_the_others_stay():
    run = replace(behaviours.robot(103, 700, sources=5), graded=np.zeros(700, bool))
    run = with_fault(run, np.random.default_rng(0), "wrong", [0], slice(400, None))
    records = play(run, {"deliberation.refine_budget": 0}).records
    left = ~np.array([record.voting[:5] for record in records])
    assert left[:400].mean() < 0.02
    assert left[500:, 0].mean() > 0.9
    assert left[400:, 1:].mean() < 0.05


def test_agents_are_interchangeable_and_attend_only_to_peers_in_the_vote():
    views = np.random.default_rng(0).random((4, len(FEATURES)))
    views[:, COLUMN["voting"]] = 1, 1, 1, 0
    scores = load_policy().scores
    assert scores(views[::-1])[::-1] == pytest.approx(scores(views), abs=1e-5)
    assert scores(views[:3]) == pytest.approx(scores(views)[:3], abs=1e-5)
    assert scores(views[:2]) != pytest.approx(scores(views)[:2], abs=1e-5)
