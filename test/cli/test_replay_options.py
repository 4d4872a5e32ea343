import json
import shutil

import pytest
from rosbags.highlevel import AnyReader

from mpdf_ros import __version__
from mpdf_ros.adapters.detections import corners
from mpdf_ros.errors import InputError
from mpdf_ros.policy import SHIPPED
from mpdf_ros.replay.bags import open_bag
from support.bags.examples import LABELS, opinions, write_entries
from support.bags.planted_robot import mpdf
from support.messages import DETECTIONS, NOW, detection

CONFIG = f"labels: [{', '.join(LABELS)}]\nsources: {{a: {{topic: /a}}}}\n"


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_entries(tmp_path / "bag", opinions("/a"))
    (tmp_path / "config.yaml").write_text(CONFIG)
    (tmp_path / "truth.csv").write_text("Time;Label\r\n0,1;Grass\r\n1,2;Mud\r\n")

    return lambda *words: mpdf("replay", "bag", *words)


def test_decisions_are_written_as_a_bag_that_another_reader_opens(replay, tmp_path):
    result = replay("--config", "config.yaml", "--out-bag", "out", "--truth", "truth.csv")
    assert "2 graded" in result.output
    logged = list(map(json.loads, (tmp_path / "decisions.jsonl").read_text().splitlines()))
    with AnyReader([tmp_path / "out"]) as reader:
        messages = [(t, reader.deserialize(data, c.msgtype)) for c, t, data in reader.messages()]
    decisions = [(t, m.label, m.confidence) for t, m in messages if hasattr(m, "label")]
    assert decisions == [(d["decided_ns"], d["label"], d["confidence"]) for d in logged]
    assert [m.data for _, m in messages if hasattr(m, "data")] == [d["label"] for d in logged]


def test_without_learning_the_truth_grades_decisions_and_changes_none(replay, tmp_path):
    def run(*words):
        output = replay("--config", "config.yaml", *words).output
        return (tmp_path / "decisions.jsonl").read_text(), output

    (tmp_path / "truth.csv").write_text("start,end,label\n0,5,mud\n")
    (blind, _), (taught, _) = run(), run("--truth", "truth.csv")
    graded, output = run("--truth", "truth.csv", "--no-learning")
    assert graded == blind != taught
    assert " 0 graded" not in output


def test_fused_objects_are_written_with_their_boxes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    car = {"header": {"stamp": NOW}, "detections": [detection("car", 0.9, x=30, y=20, size=10)]}
    write_entries(tmp_path / "bag", [("/a", DETECTIONS, NOW, car)])
    for words in (["init", "bag"], ["replay", "bag", "--config=config.yaml", "--out-bag=out"]):
        mpdf(*words)
    (message,) = open_bag("out").messages(["/arbiter/objects_2d", "/arbiter/objects_3d"])
    (fused,) = message.content.detections
    assert fused.results[0].hypothesis.class_id == "car"
    assert corners(fused.bbox) == pytest.approx((25, 15, 35, 25))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out-bag", "bag"], "never overwritten"),
        (["--truth", "truth.csv", "--out", "truth.csv"], "one of the inputs"),
        (["--set", "deliberation.policy=own.onnx", "--out", "own.onnx"], "one of the inputs"),
        (["--out", "out/log.jsonl", "--out-bag", "out"], "holds only the bag"),
        (["--save-state", "bag/.."], "is a folder"),
        (["--truth", "config.yaml", "--out-bag", "out"], "found no header"),
        (["--set", "sources.a.field=nope", "--out-bag", "out"], "no message gave an opinion"),
    ],
)
def test_a_mistake_leaves_every_file_as_it_was(replay, tmp_path, words, cause):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = files()
    with pytest.raises(InputError, match=cause):
        replay("--config", "config.yaml", *words)
    assert files() == before


def test_a_bag_needs_a_config(replay):
    with pytest.raises(InputError, match="'mpdf init bag' writes one"):
        replay()


@pytest.mark.parametrize(
    "words", [["report"], ["compare", "--new-set=deadline_ms=50"], ["tune", "--aim=least error"]]
)
def test_no_tool_writes_over_the_policy(replay, tmp_path, words):
    pytest.importorskip("plotly")
    pytest.importorskip("optuna")
    own = shutil.copyfile(SHIPPED, tmp_path / "own.onnx")
    run = "bag", "--config=config.yaml", f"--set=deliberation.policy={own}"
    with pytest.raises(InputError, match="one of the inputs"):
        mpdf(*words, *run, "--out", own)


def test_the_release_can_be_asked_for():
    assert mpdf("--version").output == f"mpdf {__version__}\n"
