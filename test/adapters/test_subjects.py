import json
from types import SimpleNamespace as Fields

import pytest

from mpdf_ros.adapters import Inputs
from mpdf_ros.core.events import Malformed, Opinions, Outcome
from mpdf_ros.errors import InputError
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.replay.bags import open_bag
from support.bags.planted_robot import mpdf
from support.scenario import obstacle_config

LISTED = {"sources.camera.subject_field": "doors[].id", "sources.camera.field": "state"}


def events(settings, topic, *doors):
    message = Fields(doors=[Fields(id=key, state=state) for key, state in doors])
    config = obstacle_config(LISTED | settings, ["camera"])
    return Inputs(config).events(topic, "site/msg/Doors", message, 5)


def test_each_element_is_a_subject():
    (said,) = events({}, "/camera", (7, "clear"), (8, "blocked"))
    assert (said.subjects, said.probabilities.argmax(1).tolist()) == (("7", "8"), [0, 1])


def test_each_subject_has_its_own_threshold():
    settings = {"sources.camera.threshold": {"at": 1.0, "labels": ["blocked", "clear"]}}
    (said,) = events(settings, "/camera", ("a", 0.2), ("b", 3.0))
    assert said.probabilities.argmax(1).tolist() == [1, 0]


@pytest.mark.parametrize("bad", [[("b", "ajar")], [("b", "clear"), ("b", "blocked")]])
def test_a_bad_element_is_counted_and_blinds_only_its_own_subject(bad):
    fault, said = events({}, "/camera", ("a", "clear"), *bad)
    assert isinstance(fault, Malformed) and isinstance(said, Opinions)
    assert said.probabilities.sum(1).tolist() == pytest.approx([1, 0])


def test_outcomes_name_their_subjects():
    settings = {"outcomes": {"topic": "/truth", "subject_field": "doors[].id", "field": "state"}}
    assert events(settings, "/truth", ("a", "blocked")) == [Outcome(5, ("blocked",), subject="a")]


def test_a_topic_without_subjects_beside_one_with_them_is_refused():
    with pytest.raises(InputError, match=r"sources\.lidar: set 'subject_field'"):
        obstacle_config(LISTED)


def test_a_replay_logs_and_writes_a_decision_for_each_subject(tmp_path):
    said = [
        {"subject": key, "results": [{"class_id": label, "score": 0.9}]}
        for key, label in (("north", "red"), ("east", "green"))
    ]
    with write_bag(tmp_path / "bag") as bag:
        for stamp_ns in (10**18 + i * 10**8 for i in range(5)):
            message = {"header": {"stamp": stamp_ns}, "opinions": said}
            bag.write("/lights", "mpdf_msgs/msg/SubjectOpinions", stamp_ns, message)
    (tmp_path / "config.yaml").write_text(
        "labels: [red, green]\n"
        "sources:\n  camera:\n    topic: /lights\n    subject_field: opinions[].subject\n"
    )
    words = "replay", tmp_path / "bag", "--config", tmp_path / "config.yaml"
    words += "--out", tmp_path / "log", "--out-bag", tmp_path / "out"
    mpdf(*words)
    lines = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert [(x["subject"], x["label"]) for x in lines] == [("north", "red"), ("east", "green")] * 5
    assert "/arbiter/subject_decision" in open_bag(tmp_path / "out").topics
