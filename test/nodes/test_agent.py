"""Agents in processes of their own, with a real arbiter in another."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from onnx import TensorProto
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from mpdf_msgs.msg import AgentAnswer, AgentAsk, AgentStatus, Hypothesis, Opinion
from mpdf_ros.config import Config, with_changes
from mpdf_ros.config.loader import validate
from mpdf_ros.core import events
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.views import FEATURE_COUNTS, FEATURE_VERSION, FEATURES
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.agent import spoken_for
from mpdf_ros.nodes.agent_link import QOS
from mpdf_ros.nodes.stamps import to_ns
from mpdf_ros.policy import load_policy
from mpdf_ros.storage.journal import open_journal
from support import small_models
from support.ros.graphs import wait_until
from support.ros.robots import SETTINGS, opinion, write_config
from support.small_models import GREEN, RED, classifier

REMOTE_A = {"sources.a.remote": True, "deliberation.policy": "always"}
REFINING_A = {**REMOTE_A, "sources.a.refine.topic": "a_refined", "deliberation.refine_budget": 1}


def start_agent(graph, source, remap=None, **parameters):
    """With the config that the arbiter was given."""
    parameters = {"config": graph.folder / "config.yaml", "source": source, **parameters}
    return graph.start("agent", parameters, {"__node": f"agent_{source}", **(remap or {})})


def reported(robot, source, text="", **values):
    """The first status from now on of this source's agent that holds the text and the values."""
    start = len(robot.reports)

    def find():
        for status in (s for report in robot.reports[start:] for s in report.status):
            told = {pair.key: pair.value for pair in status.values}
            if status.name.endswith(f": agent {source}") and text in status.message:
                return values.items() <= told.items() and (status.level, told)
        return None

    return wait_until(find, f"the agent to say {text!r} with {values}")


def waited_s(decision):
    return (to_ns(decision.decided_at) - to_ns(decision.header.stamp)) / 1e9


def test_local_and_remote_agents_mix_and_decide_alike(graph, robot, tmp_path):
    labels, rng = ["x", "y", "z"], np.random.default_rng(0)
    settings = {
        "labels": labels,
        "safe_label": None,
        "deadline_ms": 60_000,  # so that no result depends on this machine's speed
        "deliberation.policy": str(small_models.policy(tmp_path / "policy.onnx")),
        "node.journal": str(tmp_path / "journal"),
        **{f"sources.{name}.topic": name for name in "abc"},
        **{f"sources.{name}.refine.topic": f"{name}_refined" for name in "abc"},
        **{f"sources.{name}.remote": True for name in "ab"},
    }
    publishers = [graph.publisher(Opinion, n + end) for end in ("_refined", "") for n in "abc"]
    arbiter = robot.start(settings)
    for name in "ab":
        start_agent(graph, name)
    for name in "ab":
        arbiter.wait_for(f"sources.{name}: its agent is connected")
    wait_until(lambda: all(publisher.get_subscription_count() for publisher in publishers))
    for _ in range(60):
        header = Header(stamp=graph.node.get_clock().now().to_msg())
        for publisher in publishers:
            scores = zip(labels, rng.dirichlet([0.7] * 3).tolist(), strict=True)
            results = [Hypothesis(class_id=label, score=score) for label, score in scores]
            publisher.publish(Opinion(header=header, results=results))
        wait_until(lambda at=header.stamp: any(d.header.stamp == at for d in robot.decisions))
    assert arbiter.stop() == 0

    (segment,) = open_journal(tmp_path / "journal", pytest.fail)
    local = with_changes(segment.header.config, {f"sources.{n}.remote": False for n in "ab"})
    heard = [timed for timed in segment.events() if not isinstance(timed[1], events.Answer)]
    happened = drive(Arbiter(local, load_policy(local.policy)), heard, live=True)
    alone, mixed = (
        [replace(d, decided_ns=0, valid_until_ns=0) for d in found if isinstance(d, Decision)]
        for found in (happened, segment.decisions())
    )
    assert mixed == alone
    assert {name for d in mixed for name in d.refined} == {"a", "b", "c"}


def test_a_killed_or_frozen_agent_delays_no_decision_and_rejoins(graph, robot):
    deadline_s = 2
    robot.say(a="clear", a_refined="clear", b="clear")
    robot.start({**REFINING_A, "deadline_ms": 1000 * deadline_s})
    robot.diagnoses("source a", "its agent has not been heard from")
    assert not robot.decides(heard=["a", "b"]).refined

    agent = start_agent(graph, "a")
    robot.decides(refined=["a"])
    before = len(robot.decisions)
    agent.send(signal.SIGSTOP)
    robot.diagnoses("source a", "its agent has gone silent")
    agent.send(signal.SIGCONT)
    robot.decides(refined=["a"])

    agent.kill()
    robot.diagnoses("source a", "its agent has gone silent")
    robot.decides(lambda d: waited_s(d) < deadline_s / 8, heard=["a", "b"], refined=[])
    start_agent(graph, "a")
    robot.decides(refined=["a"])
    since = robot.decisions[before:]
    assert max(map(waited_s, since)) < deadline_s
    assert {decision.label for decision in since} == {"clear"}


def test_an_agent_runs_its_own_policy_and_both_ends_report_a_mismatch(graph, robot, tmp_path):
    robot.say(a=opinion("clear", 0.6), a_refined="clear", b=opinion("clear", 0.6))
    reluctant = small_models.policy(tmp_path / "reluctant.onnx", eagerness=-1)
    robot.start({**REFINING_A, "deadline_ms": 2000, "deliberation.policy": str(reluctant)})
    agent = start_agent(graph, "a", **{"deliberation.policy": "always"})
    robot.decides(refined=["a"])
    robot.diagnoses("source a", "its agent runs the policy always")
    assert reported(robot, "a", "the arbiter runs another policy")[0] == DiagnosticStatus.WARN
    assert agent.output.count("the arbiter runs another policy") == 1

    other = AgentStatus(source="a", instance="other", feature_version=FEATURE_VERSION)
    robot.say({"arbiter/agents/status": other})
    robot.diagnoses("source a", "several agents speak for it")
    assert agent.stop() == 0
    other.feature_version += 1
    robot.diagnoses("source a", f"its agent has feature version {FEATURE_VERSION + 1}")


def test_a_managed_agent_answers_only_sound_asks_and_only_while_active(graph, robot, tmp_path):
    file = small_models.policy(tmp_path / "policy.onnx")
    write_config(tmp_path, {**SETTINGS, **REMOTE_A, "deliberation.policy": str(file)})
    agent = start_agent(
        graph, "", {"__ns": "/rover", "__node": "a"}, arbiter="door", autostart=False
    )
    asks = graph.publisher(AgentAsk, "/rover/door/agents/ask_a", QOS)
    answers = graph.listen(AgentAnswer, "/rover/door/agents/answer", QOS)
    views, policy = np.random.default_rng(0).random((3, len(FEATURES))), load_policy(str(file))

    def change(*transitions):
        for number in transitions:
            transition = Transition(id=number)
            assert graph.call(ChangeState, "/rover/a/change_state", transition=transition).success

    def ask(stamp_ns, **changes):
        fields = {"feature_version": FEATURE_VERSION, "rows": 3, "row": 1, **changes}
        flat = views[:, : FEATURE_COUNTS.get(fields["feature_version"])].ravel().tolist()
        asks.publish(AgentAsk(source="a", stamp_ns=stamp_ns, views=flat, **fields))

    def is_answered(stamp_ns):
        ask(stamp_ns, policy_digest=policy.digest)
        return answers and answers[-1].stamp_ns == stamp_ns

    change(Transition.TRANSITION_CONFIGURE)
    agent.wait_for("policy.onnx runs on cpu")
    assert not asks.get_subscription_count()
    change(Transition.TRANSITION_ACTIVATE)
    wait_until(lambda: is_answered(1))
    assert answers[0].scores.tolist() == policy.scores(views)[1].tolist()

    ask(2, feature_version=FEATURE_VERSION + 1)
    ask(2, rows=2)
    ask(2, row=3)
    wait_until(lambda: is_answered(3))
    ask(4, feature_version=1)  # as the first release's arbiter does
    wait_until(lambda: answers[-1].stamp_ns == 4)
    assert {answer.stamp_ns for answer in answers} == {1, 3, 4}
    agent.wait_for(f"the arbiter has feature version {FEATURE_VERSION + 1}")
    agent.wait_for("the views do not have the shape")
    reported(robot, "a", "no arbiter listens on /rover/door/", policy_provider="cpu")

    change(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
    wait_until(lambda: not asks.get_subscription_count())
    change(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
    wait_until(lambda: is_answered(4))
    assert agent.stop() == 0
    assert "Traceback" not in agent.output


def perception(folder, large_work=0):
    """The small model takes red to be barely clear. The large one knows that it is blocked."""
    weak, sure, bytewise = 0.0002, 0.05, TensorProto.UINT8
    small = classifier(folder / "small.onnx", [[weak, 0], [sure, 0], [0, 0]], kind=bytewise)
    large = classifier(
        folder / "large.onnx", [[0, sure], [sure, 0], [0, 0]], kind=bytewise, work=large_work
    )
    return {
        **REFINING_A,
        "sources.a.refine.request_topic": "a_request",
        "sources.a.classes": ["floor", "box"],
        "sources.a.label_map": {"box": "blocked"},
        "sources.a.other": "clear",
        "sources.a.perception.image_topic": "image",
        "sources.a.perception.frames": 1000,
        "sources.a.perception.small.model": str(small),
        "sources.a.perception.large.model": str(large),
    }


def picture(colour, **changes):
    pixels = small_models.plain(colour)[..., ::-1]
    return Image(**small_models.image_fields(pixels, "bgr8", 5, **changes))


def test_the_large_model_runs_only_when_asked_and_changes_the_decision(graph, robot, tmp_path):
    robot.say(image=picture(GREEN), qos=qos_profile_sensor_data)
    robot.say(b="cannot_see")
    robot.start({**perception(tmp_path), "deadline_ms": 2000, "deliberation.refine_budget": 0})
    agent = start_agent(graph, "a")
    robot.decides(label="clear", heard=["a"])
    robot.diagnoses("source a", "ok")
    providers = {"small_provider": "cpu", "large_provider": "cpu"}
    assert int(reported(robot, "a", large_runs="0", **providers)[1]["small_runs"]) > 0

    robot.say(image=picture(RED))
    assert robot.set({"deliberation.refine_budget": 1.0}).successful
    robot.decides(label="blocked", status="decided", refined=["a"])

    robot.say(image=picture(GREEN, step=1))
    robot.decides(label="blocked", status="abstained", heard=[])
    reported(robot, "a", "/image: its step is too small")
    robot.offsets_ns["image"] = None
    robot.say(image=picture(GREEN))
    robot.decides(label="clear", heard=["a"])
    agent.wait_for("the header.stamp of /image is zero")
    assert agent.stop() == 0


def test_a_slow_large_model_blocks_neither_the_small_one_nor_the_policy(graph, robot, tmp_path):
    write_config(tmp_path, {**SETTINGS, **perception(tmp_path, large_work=120)})
    opinions, refinements = graph.listen(Opinion, "a"), graph.listen(Opinion, "a_refined")
    answers = graph.listen(AgentAnswer, "arbiter/agents/answer", QOS)
    requests = graph.publisher(Header, "a_request")
    views = [0.5] * len(FEATURES)
    ask = AgentAsk(source="a", feature_version=FEATURE_VERSION, views=views, rows=1)
    robot.say({"image": picture(RED), "arbiter/agents/ask_a": ask})
    start_agent(graph, "a")
    wait_until(lambda: opinions and answers and requests.get_subscription_count())

    asked, before = opinions[-1].header, (len(opinions), len(answers))
    requests.publish(asked)
    wait_until(lambda: refinements)
    assert min(len(opinions) - before[0], len(answers) - before[1]) >= 3
    assert refinements[0].header.stamp == asked.stamp
    assert max(refinements[0].results, key=lambda result: result.score).class_id == "blocked"

    offered = graph.node.get_subscriptions_info_by_topic
    reliable = [ReliabilityPolicy.RELIABLE]
    wait_until(lambda: [s.qos_profile.reliability for s in offered("/image")] == reliable)


def test_a_missing_provider_stops_the_agent_before_it_is_active(graph, tmp_path):
    required = {"sources.a.perception.large.provider": "tensorrt"}
    write_config(tmp_path, {**SETTINGS, **perception(tmp_path), **required})
    agent = start_agent(graph, "a")
    assert agent.wait() == 2
    assert "large.onnx on tensorrt" in agent.output
    assert "Traceback" not in agent.output and "speaks for" not in agent.output


@pytest.mark.parametrize(
    ("remote", "name", "cause"),
    [
        ("a", "b", "sources.b: set 'remote: true'"),
        ("", "", "set 'remote: true'"),
        ("ab", "", "which to speak for: a, b"),
        ("a", "A", "'A' is no source; did you mean 'a'"),
    ],
)
def test_an_agent_speaks_for_one_remote_source(remote, name, cause):
    config = validate(Config, {**SETTINGS, **{f"sources.{n}.remote": True for n in remote}}, "")
    with pytest.raises(InputError, match=cause):
        spoken_for(config, name)
