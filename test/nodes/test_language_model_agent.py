"""A real agent node that asks a server on loopback, for a real arbiter."""

import io
from contextlib import closing

import PIL.Image
import pytest
from sensor_msgs.msg import CompressedImage, Image

from mpdf_msgs.msg import Opinion
from mpdf_ros import decide_recording
from mpdf_ros.config.loader import read_parameters
from mpdf_ros.nodes.stamps import to_ns
from mpdf_ros.replay.bag_writer import write_bag
from support.chat_server import ChatServer, completion, http, picture_in
from support.paths import ROOT
from support.ros.graphs import wait_until
from support.ros.robots import opinion, write_config
from support.small_models import GREEN, RED, image_fields, plain

KEY = "sk-not-for-logs"
EXPERT = "sources.expert.perception.language_model"


def red_is_blocked(request):
    red, green, _ = picture_in(request).getpixel((0, 0))
    said, other = ("Blocked", "Clear") if red > green else ("Clear", "Blocked")
    return [http(completion(f"{said}.", {said: 0.999, other: 0.001}, {".": 1}))]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("EXPERT_KEY", KEY)
    with closing(ChatServer()) as server:
        server.reply = red_is_blocked
        yield server


def launch(graph, server, changes):
    """The shipped example, asking whenever it can."""
    settings = {
        **read_parameters(ROOT / "config" / "language_model.yaml"),
        "deliberation.policy": "always",
        "deliberation.cost_budget": 1,
        f"{EXPERT}.endpoint": server.endpoint,
        f"{EXPERT}.api_key_env": "EXPERT_KEY",
        **changes,
    }
    config = write_config(graph.folder, settings)
    nodes = graph.launch("arbiter.launch.xml", config=config)
    nodes |= graph.launch("agent.launch.xml", config=config, source="expert")
    return nodes["arbiter"], nodes["agent_expert"]


def agent_says(robot, text):
    start = len(robot.reports)

    def find():
        statuses = (s for report in robot.reports[start:] for s in report.status)
        return [s for s in statuses if s.name == "agent_expert: agent expert" and text in s.message]

    return {pair.key: pair.value for pair in wait_until(find, text)[0].values}


def subscribed_types(graph):
    return [s.topic_type for s in graph.node.get_subscriptions_info_by_topic("/camera/image_raw")]


def record(path, heard):
    with write_bag(path) as bag:
        for topic, message in sorted(heard, key=lambda pair: to_ns(pair[1].header.stamp)):
            stamp_ns = to_ns(message.header.stamp)
            results = [{"class_id": r.class_id, "score": r.score} for r in message.results]
            fields = {"header": {"stamp": stamp_ns}, "results": results}
            bag.write(topic, "mpdf_msgs/msg/Opinion", stamp_ns, fields)


def test_an_expert_on_call_changes_the_decision_live_and_in_replay(graph, robot, server, tmp_path):
    topics = {
        topic: graph.listen(Opinion, topic) for topic in ("/camera/opinion", "/expert/answer")
    }
    PIL.Image.fromarray(plain(RED)).save(jpeg := io.BytesIO(), "JPEG")
    compressed = CompressedImage(format="bgr8; jpeg compressed bgr8", data=jpeg.getvalue())
    robot.say({"camera/image_raw": compressed})
    arbiter, agent = launch(graph, server, {"node.journal": str(tmp_path / "journal")})
    wait_until(lambda: subscribed_types(graph) == ["sensor_msgs/msg/CompressedImage"])
    robot.diagnoses("source expert", without="nobody")
    robot.say({"camera/opinion": opinion("clear", 0.6)})
    live = robot.decides(label="blocked", status="decided", refined=["expert"])
    assert (arbiter.stop(), agent.stop()) == (0, 0)

    assert set(server.keys) == {f"Bearer {KEY}"}
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert any(path.parent.name == "journal" for path in written)
    assert not any(KEY.encode() in path.read_bytes() for path in written)

    stamp = live.header.stamp
    record(tmp_path / "bag", [(t, m) for t in topics for m in topics[t] if m.header.stamp == stamp])
    replayed = next(decide_recording(tmp_path / "bag", tmp_path / "config.yaml"))
    assert (replayed.label, replayed.refined) == ("blocked", ("expert",))


def test_a_refiner_whose_server_fails_delays_no_decision_and_says_why(graph, robot, server):
    robot.say({"camera/image_raw": Image(**image_fields(plain(GREEN), "rgb8"))})
    robot.say({"camera/opinion": opinion("clear", 0.6), "first": opinion("clear", 0.6)})
    server.reply = lambda request: [*server.silence(request), http(completion("I cannot say."))]
    own = {"sources.expert.topic": "first", "sources.expert.remote": True}
    _, agent = launch(graph, server, {**own, "deadline_ms": 300, f"{EXPERT}.timeout_ms": 600_000})
    wait_until(server.asked.is_set, "a request")
    decisions = robot.next_decisions(10)
    assert {decision.label for decision in decisions} == {"clear"}
    assert max(to_ns(d.decided_at) - to_ns(d.header.stamp) for d in decisions) < 2e9
    assert len(server.requests) == 1

    server.released.set()
    values = agent_says(robot, "the model's answer is none of: clear, blocked")
    assert int(values["language_model_failed"]) > 0
    assert values["language_model_said"] == "I cannot say."
    assert agent.stop() == 0
    assert "Traceback" not in agent.output
