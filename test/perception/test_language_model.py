import json
import queue
import time
from contextlib import closing

import pytest

from mpdf_ros.config import load_config
from mpdf_ros.doctor.models import check_perception
from mpdf_ros.errors import InputError
from mpdf_ros.perception.endpoint import NoAnswer
from mpdf_ros.perception.looks import BLIND, load_looks
from mpdf_ros.perception.pipeline import Pipeline
from support.chat_server import ChatServer, completion, http, picture_in, prompt_in
from support.paths import ROOT
from support.small_models import RED, classifier, image, plain

KEY, MODEL = "sk-not-for-logs", "perception.language_model"
FRAME = image(plain(RED))
PATIENCE_S = 30


@pytest.fixture
def server():
    with closing(ChatServer()) as server:
        yield server


@pytest.fixture
def configure(server, monkeypatch):
    """The shipped example, with changes to its expert."""
    monkeypatch.setenv("EXPERT_KEY", KEY)

    def configure(changes=(), **model):
        model = {"endpoint": server.endpoint, "api_key_env": "EXPERT_KEY", **model}
        changes = {**{f"{MODEL}.{key}": value for key, value in model.items()}, **dict(changes)}
        overrides = {f"sources.expert.{key}": value for key, value in changes.items()}
        return load_config(ROOT / "config" / "language_model.yaml", overrides)

    return configure


@pytest.fixture
def connect(configure):
    return lambda *args, **model: load_looks(configure(*args, **model), "expert").language_model


def test_the_request_has_the_image_the_question_and_the_key(server, connect):
    server.reply = http(completion("Blocked.", {"Blocked": 0.9, "Clear": 0.1}, {".": 1}))
    assert connect(max_side=4).at(FRAME) == pytest.approx({"clear": 0.1, "blocked": 0.9})
    (request,) = server.requests
    assert prompt_in(request) == "Is the way ahead clear or blocked? Answer only clear or blocked."
    assert (request["model"], request["logprobs"], request["temperature"]) == ("smolvlm", True, 0)
    assert max(picture_in(request).size) == 4
    assert picture_in(request).getpixel((0, 0)) == pytest.approx(RED, abs=5)
    connect(api_key_env="").at(FRAME)
    assert server.keys == [f"Bearer {KEY}", None]


def test_a_server_without_token_scores_is_asked_for_a_confidence(server, connect):
    look = connect()
    assert look.at(FRAME)["clear"] == pytest.approx(0.8)
    server.reply = http(completion("Clear, 95%"))
    assert look.at(FRAME)["clear"] == pytest.approx(0.95)
    connect(token_scores=False).at(FRAME)
    asked = [("percent" in prompt_in(r), "logprobs" in r) for r in server.requests]
    assert asked == [(False, True), (True, True), (True, False)]


def error(message):
    return json.dumps({"error": {"message": message}}).encode()


FAULTS = {
    "busy": (http(error("Loading\n\x1bmodel"), 503), r"503: Loading \?model"),
    "echo": (http(error("x" * 150 + KEY), 400), r"400: x+\[key\]$"),
    "refusal": (http(error(f"{KEY[:9]}*** is wrong"), 401), "401: it refuses the key$"),
    "no_model": (http(b'{"error": "no such model"}', 404), "no such model; check 'model'"),
    "page": (http(b"<html>"), "no chat completion"),
    "no_choice": (http(b'{"choices": []}'), "no chat completion"),
    "deep": (http(b"[" * 100_000), "no chat completion"),
    "no_text": (http(completion(["clear"])), "no chat completion"),
    "cut": (http(completion("clear"))[:-9], "no chat completion"),
    "no_http": (KEY.encode() + b"\r\n", "no whole HTTP$"),
    "hangs_up": (b"", "closed connection"),
    "nonsense": (http(completion(f"Your key is {KEY}")), "none of: clear, blocked$"),
    "flood": ("flood", "over 4 MiB"),
}


@pytest.mark.parametrize(("reply", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_server_costs_one_answer_and_never_shows_the_key(server, connect, reply, cause):
    look, sound = connect(), server.reply
    server.reply = getattr(server, reply) if isinstance(reply, str) else reply
    with pytest.raises(NoAnswer, match=cause) as raised:
        look.at(FRAME)
    assert KEY[:9] not in f"{raised.value} {look.figures()}"
    server.reply = sound
    assert look.at(FRAME)["clear"] > 0.5


@pytest.mark.parametrize("manner", ["silence", "trickle"])
def test_the_timeout_is_for_the_whole_answer(server, connect, manner):
    server.reply = getattr(server, manner)
    with pytest.raises(NoAnswer, match="'timeout_ms', 100 ms"):
        connect(timeout_ms=100).at(FRAME)


def test_a_server_that_is_down_is_named(server, connect):
    server.shutdown()
    server.socket.shutdown(2)  # it keeps its port, and stops listening
    with pytest.raises(NoAnswer, match=r"no reply from 127\.0\.0\.1:\d+: Connection refused"):
        connect().at(FRAME)


def test_neither_a_redirect_nor_a_proxy_gets_the_key(server, connect, monkeypatch):
    with closing(ChatServer()) as other:
        monkeypatch.setenv("http_proxy", other.endpoint)
        monkeypatch.setenv("no_proxy", "")
        server.reply = http(b"", 307, Location=f"{other.endpoint}/chat/completions")
        with pytest.raises(NoAnswer, match="redirect"):
            connect().at(FRAME)
        assert not other.requests


def test_a_silent_server_gets_one_request_and_does_not_hold_up_closing(server, configure):
    server.reply, replies, complaints = server.silence, queue.Queue(), []
    looks = load_looks(configure(timeout_ms=600_000), "expert")
    pipeline = Pipeline(looks, 50, pytest.fail, lambda *said: replies.put(said), complaints.append)
    for stamp_ns in range(50):
        pipeline.see(stamp_ns, FRAME)
        pipeline.refine(stamp_ns)
        assert server.asked.wait(PATIENCE_S)
    assert [*replies.queue] == [(stamp_ns, BLIND) for stamp_ns in range(1, 49)]
    started = time.monotonic()
    pipeline.close()
    assert time.monotonic() - started < PATIENCE_S
    assert (len(server.requests), complaints) == (1, [])


def test_it_refines_the_frame_of_a_small_classifier(server, configure, tmp_path):
    small = {"perception.small.model": str(classifier(tmp_path / "colours.onnx"))}
    own = {"topic": "first", "remote": True, "label_map.0": "blocked", "other": "clear"}
    looks, said = load_looks(configure({**small, **own}), "expert"), queue.Queue()
    with closing(Pipeline(looks, 1, *[lambda _, s: said.put(s)] * 2, pytest.fail)) as pipeline:
        pipeline.see(7, FRAME)
        assert said.get(timeout=PATIENCE_S)["blocked"] > 0.5
        pipeline.refine(7)
        assert said.get(timeout=PATIENCE_S)["clear"] > 0.5


def test_the_doctor_asks_the_server(server, configure):
    (found,) = check_perception(configure(), "expert")
    assert found.level == "ok" and "'clear'" in found.text and "without token" in found.text
    (found,) = check_perception(configure(endpoint=server.endpoint[:-3]), "expert")
    assert found.level == "warn" and "ends in /v1" in found.text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({f"{MODEL}.endpoint": "localhost:8080"}, "expected an address like"),
        ({f"{MODEL}.endpoint": "http://localhost:port/v1"}, "expected an address like"),
        ({f"{MODEL}.endpoint": f"http://me:{KEY}@localhost/v1"}, "no password"),
        ({f"{MODEL}.api_key": KEY}, "did you mean 'api_key_env'"),
        ({f"{MODEL}.api_key_env": KEY}, "not a key"),
        ({f"{MODEL}.api_key_env": "UNSET_KEY"}, "variable UNSET_KEY is not set"),
        ({f"{MODEL}.api_key_env": "BROKEN_KEY"}, "has a line break"),
        ({f"{MODEL}.question": None}, "question: this key is required"),
        ({MODEL: None}, "give it a model"),
        ({"perception.large.model": "large.onnx"}, "one refiner"),
        ({"refine.request_topic": ""}, "request and reply"),
        ({"refine.other": "clear"}, "'other' do not apply"),
        ({"refine.label_map.yes": "bloked"}, "did you mean 'blocked'"),
    ],
)
def test_a_mistake_is_named_without_the_key(connect, monkeypatch, changes, cause):
    monkeypatch.setenv("BROKEN_KEY", f"{KEY}\nmore")
    with pytest.raises(InputError, match=cause) as raised:
        connect(changes)
    assert KEY not in str(raised.value)
