import pytest
from typer.testing import CliRunner

from mpdf_ros.adapters.reading import MAX_ELEMENTS
from mpdf_ros.cli import build_app
from mpdf_ros.config import load_config
from mpdf_ros.config.inputs import MAX_MESSAGE_BYTES
from mpdf_ros.core.events import Malformed, Opinion
from mpdf_ros.errors import InputError
from mpdf_ros.replay.bags import open_bag
from mpdf_ros.replay.events import bag_events
from support.bags.examples import (
    LABELS,
    MS,
    ground,
    opinions,
    truths,
    write_entries,
    write_undefined,
)
from support.messages import (
    CLASSIFICATION,
    DETECTIONS,
    NOW,
    OWN_TYPES,
    STRING,
    detection,
    results,
    types,
)


def mpdf(*words):
    result = CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


@pytest.fixture
def init(tmp_path):
    """The config for some messages, once it is seen to read them all."""

    def run(entries, *options):
        bag, out = write_entries(tmp_path / "bag", entries, OWN_TYPES), tmp_path / "config.yaml"
        run.output = mpdf("init", bag, "--out", out, *options)
        run.text, config = out.read_text(), load_config(out)
        if not config.objects:
            events = [event for _, event in bag_events(open_bag(bag), config)]
            assert [event for event in events if isinstance(event, Malformed)] == []
            assert {e.source for e in events if isinstance(e, Opinion)} == set(config.sources)
        return config

    return run


def every_instant(topic, type_name, fields):
    for instant in range(30):
        yield topic, type_name, NOW + instant * 100 * MS, fields(instant)


def stamped(topic, type_name, **fields):
    return every_instant(
        topic, type_name, lambda i: {"header": {"stamp": NOW + i * 100 * MS}, **fields}
    )


def test_the_config_for_a_real_recording_is_the_one_written_by_hand(data, tmp_path):
    out = tmp_path / "config.yaml"
    said = mpdf("init", data / "terrain" / "bag", "--out", out)
    assert "19921 messages" in said and "no 'safe_label'" in " ".join(said.split())
    assert (
        load_config(out).model_dump() == load_config(data / "terrain" / "config.yaml").model_dump()
    )


def test_a_bag_without_opinions_is_counted_and_gives_a_template(data, tmp_path):
    output = mpdf("init", data / "formats" / "sqlite3", "--out", tmp_path / "config.yaml")
    assert "20 messages" in output
    assert "only a template" in output


def test_named_roles_are_taken_and_no_truth_becomes_a_source(init):
    entries = [
        *opinions("/robot/left_cam/small"),
        *opinions("/robot/right_cam/small", delay_ms=150),
        *opinions("/robot/right_cam/large", delay_ms=400),
        *truths("/checked", count=10),
        *truths("/all_checked"),
        *every_instant("/mode", STRING, lambda i: {"data": ["auto", "manual"][i % 2]}),
        *every_instant("/chatter", STRING, lambda i: {"data": f"hello {i}"}),
    ]
    config = init(entries, "--outcomes", "checked", "--refined", "*/large")
    assert (config.labels, config.outcomes.topic) == (LABELS, "/checked")
    assert list(config.sources) == ["left", "right"]
    assert config.sources["right"].refine.topic == "/robot/right_cam/large"
    assert config.deadline_ms == 500
    assert "10 Hz, 150 ms late" in init.text
    assert "/mode: says auto, manual" in init.text


def test_scales_spellings_types_and_clocks_are_found(init):
    entries = [
        *opinions("/plain"),
        *opinions("/percent", scores=lambda label: {label.upper(): 90}),
        *opinions("/logit", scores=lambda label: dict.fromkeys(LABELS, -1.5) | {label: 3}),
        *opinions("/zero", clock=lambda ns: 0),
        *opinions("/boot", clock=lambda ns: ns - NOW + 10**9),
        *opinions("/ahead", clock=lambda ns: ns + 10**10),
        *every_instant("/text", STRING, lambda i: {"data": ground(i)}),
        *stamped("/own", "my_msgs/msg/Verdict", label="mud", confidence=0.5),
    ]
    sources = init(entries).sources
    assert {n: s.score for n, s in sources.items() if s.score != "probability"} == {
        "percent": "percent",
        "logit": "logit",
    }
    assert {n for n, s in sources.items() if s.stamp == "receive"} == {"zero", "boot", "ahead"}
    assert (sources["own"].field, sources["own"].score_field) == ("label", "confidence")
    assert len(sources) == 8


def test_our_own_answers_and_other_questions_are_no_sources(init):
    entries = [
        *opinions("/camera", scores=lambda label: {label: 0.8, "unknown": 0.1, "cannot_see": 0.1}),
        *stamped("/arbiter/decision", "mpdf_msgs/msg/Decision", label="mud"),
        *every_instant("/arbiter/label", STRING, lambda i: {"data": ground(i)}),
        *every_instant("/mode", STRING, lambda i: {"data": ["auto", "unknown"][i % 2]}),
    ]
    config = init(entries)
    assert (list(config.sources), config.labels) == (["camera"], (*LABELS, "unknown"))


def test_stamps_on_a_simulators_clock_are_kept(init):
    simulated = {"clock": lambda ns: ns - NOW + 10**9}
    config = init(
        [*opinions("/a", **simulated), *opinions("/b", **simulated), *truths(**simulated)]
    )
    assert {section.stamp for _, section in config.inputs()} == {"header"}
    assert (config.outcomes.topic, config.deadline_ms) == ("/truth", 100)


def test_distances_join_a_question_about_obstacles(init):
    entries = [
        *opinions("/camera", scores=lambda label: {"Free": 0.3, "Obstacle": 0.7}),
        *stamped("/sonar", "sensor_msgs/msg/Range", range=0.5, max_range=1.2),
        *stamped("/scan", "sensor_msgs/msg/LaserScan", ranges=[3, 3], range_max=9),
    ]
    config = init(entries)
    assert (config.labels, config.safe_label) == (("Free", "Obstacle"), "Obstacle")
    assert [config.sources[name].threshold.at for name in ("scan", "sonar")] == [(1,), (0.6,)]


def test_detectors_give_a_config_for_objects(init):
    entries = [
        *stamped("/front/yolo", DETECTIONS, detections=[detection("car", 0.5)]),
        *stamped(
            "/front/detr", DETECTIONS, detections=[detection("car", 0.9), detection("cat", 1)]
        ),
        *stamped("/back/camera_info", "sensor_msgs/msg/CameraInfo"),
        *stamped("/front/camera_info", "sensor_msgs/msg/CameraInfo"),
    ]
    config = init(entries)
    assert config.objects.labels == ("car", "cat")
    assert config.objects.camera_info == "/front/camera_info"
    assert config.sources["yolo"].labels == ("car",)


def test_text_from_the_bag_stays_text(init):
    labels = ["=1+1", "<b>x</b>", "[/red]", "a\n  b: #", "no", "007", "Null", "é😀\x1b\x85'\"\\"]
    topic = "/[/red]\n\x1b[2J: <i>"
    config = init(opinions(topic, scores=lambda _: dict.fromkeys(labels, 0.1)))
    assert set(config.labels) == set(labels)
    assert [source.topic for source in config.sources.values()] == [topic]
    assert "\x1b" not in init.output + init.text


def test_a_topic_that_cannot_be_decoded_is_left_out_with_advice(tmp_path):
    entries = [*opinions("/a"), *stamped("/own", "my_msgs/msg/Verdict", label="mud")]
    mpdf("init", write_undefined(tmp_path / "bag", entries, types()), "--out", tmp_path / "c.yaml")
    assert list(load_config(tmp_path / "c.yaml").sources) == ["a"]
    assert "--msg-dir" in (tmp_path / "c.yaml").read_text()


def test_messages_past_a_limit_cost_only_themselves(tmp_path):
    crowd = {"results": results(dict.fromkeys(map(str, range(MAX_ELEMENTS + 1)), 0.0))}
    entries = [
        *opinions("/a"),
        ("/a", CLASSIFICATION, NOW + 10**9, crowd),
        ("/huge", STRING, NOW, {"data": " " * MAX_MESSAGE_BYTES}),
    ]
    output = mpdf("init", write_entries(tmp_path / "bag", entries), "--out", tmp_path / "c.yaml")
    assert load_config(tmp_path / "c.yaml").labels == LABELS
    assert "source a" in output
    assert "at most 4 MiB" in (tmp_path / "c.yaml").read_text()


def test_an_earlier_config_is_kept(init, tmp_path):
    (tmp_path / "config.yaml").write_text("tuned by hand")
    init(opinions("/a"))
    assert (tmp_path / "config.yaml.1.bak").read_text() == "tuned by hand"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--outcomes", "/truht"], "did you mean '/truth'"),
        (["--outcomes", "/mode"], "no other topic names any of its labels"),
        (["--refined", "*/large"], "no topic with opinions matches"),
    ],
)
def test_a_wrong_option_writes_nothing(init, tmp_path, options, cause):
    mode = every_instant("/mode", STRING, lambda i: {"data": "auto"})
    with pytest.raises(InputError, match=cause):
        init([*opinions("/a"), *truths(), *mode], *options)
    assert not (tmp_path / "config.yaml").exists()
