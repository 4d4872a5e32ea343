import json
from types import SimpleNamespace as Fields

import pytest

from mpdf_ros.adapters import Inputs
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.effects import Notice
from mpdf_ros.core.events import Malformed, Opinions, Outcome
from mpdf_ros.errors import InputError
from mpdf_ros.policy import load_policy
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


@pytest.mark.parametrize(
    ("keys", "count", "words"),
    [
        (["a", ""], 1, "element 1 of its list has no key"),
        (["it's", "it's", "b", "b"], 2, 'subject "it\'s": one message names it twice'),
        (["k" * 101], 1, "kkk': its key has over 100 characters"),
        (range(300), 44, "subject '256': a message may list 256"),
    ],
)
def test_a_key_that_is_missing_repeated_or_past_the_limit_is_counted_and_named(keys, count, words):
    arbiter = Arbiter(obstacle_config(LISTED, ["camera"]), load_policy())
    said = events({}, "/camera", *((key, "clear") for key in keys))
    (notice,) = [e for event in said for e in arbiter.handle(event, 5) if isinstance(e, Notice)]
    assert words in notice.text
    assert arbiter.status()[0].malformed == count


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
