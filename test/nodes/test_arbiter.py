"""What goes wrong on real robots, with the arbiter in another process."""

import math
import signal
from pathlib import Path

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, Range
from std_msgs.msg import String
from std_srvs.srv import Trigger

from mpdf_msgs.msg import Opinion, SubjectDecision, SubjectOpinion, SubjectOpinions
from mpdf_msgs.srv import GiveOutcome
from mpdf_ros.core.events import Retune
from mpdf_ros.nodes.stamps import to_ns, to_time
from mpdf_ros.storage.journal import open_journal
from mpdf_ros.storage.state import read_state
from support.ros.graphs import wait_until
from support.ros.robots import SETTINGS, opinion, write_config

SECOND = 10**9


def positive(text):
    return float(text) > 0


@pytest.mark.parametrize("robot", ["/rover/door"], indirect=True)
def test_it_decides_in_a_namespace_from_reliable_and_best_effort_sources(graph, robot):
    labels = graph.listen(String, "/rover/door/label")
    robot.say({"/rover/a": "clear"})
    robot.say({"/rover/b": "clear"}, qos=qos_profile_sensor_data)
    robot.start(remap={"__ns": "/rover", "__node": "door"})
    decision = robot.decides(heard=["a", "b"], status="decided", label="clear")
    assert decision.labels == ["clear", "blocked"]
    assert decision.confidence == decision.probabilities[0] > 0.5
    assert to_ns(decision.header.stamp) < to_ns(decision.decided_at) < to_ns(decision.valid_until)
    wait_until(lambda: labels and labels[-1].data == "clear")
    assert robot.diagnoses("source b", "ok", rate_hz=positive).level == DiagnosticStatus.OK

    late = graph.publisher(Opinion, "/rover/a", qos_profile_sensor_data)
    wait_until(
        late.get_subscription_count, "a best-effort publisher to be heard on a reliable topic"
    )


def test_a_node_without_objects_does_not_spend_memory_on_scipy(graph, robot):
    robot.say(a="clear", b="clear")
    robot.start()
    robot.decides(label="clear")
    mapped = Path(f"/proc/{graph.processes[0].popen.pid}/maps").read_text()
    assert "/numpy/" in mapped
    assert "/scipy/" not in mapped


def test_each_subject_of_a_list_gets_its_own_decisions(graph, robot):
    decisions, labels = (
        graph.listen(SubjectDecision, "/arbiter/subject_decision"),
        ("clear", "blocked"),
    )
    said = [SubjectOpinion(subject=f"{x} door", results=opinion(x).results) for x in labels]
    robot.say(a=SubjectOpinions(opinions=said), b=SubjectOpinions(opinions=said))
    robot.start({f"sources.{name}.subject_field": "opinions[].subject" for name in "ab"})
    expected = {(f"{label} door", label, 2) for label in labels}
    wait_until(
        lambda: (
            expected <= {(d.subject, d.decision.label, len(d.decision.heard)) for d in decisions}
        )
    )
    assert all(decision.label == "blocked" for decision in robot.decisions)


def test_a_dead_source_is_named_and_rejoins_and_with_all_dead_the_fallback_keeps_coming(robot):
    robot.say(a="clear", b="clear")
    robot.start()
    robot.decides(heard=["a", "b"])
    robot.say(b=None)
    assert robot.diagnoses("source b", "dead").level == DiagnosticStatus.ERROR
    robot.decides(heard=["a"], status="decided", label="clear")
    robot.say(a=None)
    robot.decides(heard=[])
    for decision in robot.next_decisions(3):
        assert (decision.status, decision.label) == ("abstained", "blocked")
        assert decision.reason.startswith("no_opinion")
    robot.say(a="clear", b="clear")
    robot.decides(heard=["a", "b"], label="clear")


def test_silence_is_no_opinion_unless_the_config_says_so_and_empty_is_nothing_there(robot):
    robot.say(a=Opinion())
    robot.start({"sources.c.topic": "c", "sources.c.silence": "clear"})
    robot.decides(heard=["a", "c"], label="clear", status="decided")
    robot.diagnoses("source b", "nobody publishes /b")


def test_faulty_clocks_are_named_once_and_stamp_receive_mends_them(robot):
    boot_ns = -robot.graph.node.get_clock().now().nanoseconds + 50 * SECOND
    robot.offsets_ns = {"zero": None, "boot": boot_ns, "ahead": 30 * SECOND, "mended": boot_ns}
    robot.say(a="clear", b="clear")
    settings = {f"sources.{name}.topic": name for name in robot.offsets_ns}
    node = robot.start({**settings, "sources.mended.stamp": "receive"})
    robot.decides(heard=["a", "b"])
    robot.say(dict.fromkeys(robot.offsets_ns, "clear"))
    faults = ("of zero is zero", "of boot counts from boot", "of ahead runs ahead")
    for fault in faults:
        node.wait_for(fault)
    robot.decides(heard=["a", "b", "zero", "mended"])
    assert robot.diagnoses("source ahead", "off_clock").level == DiagnosticStatus.ERROR
    assert [node.output.count(fault) for fault in faults] == [1, 1, 1]
    assert "of mended" not in node.output


def test_bad_messages_are_counted_and_named_once_and_percentages_need_declaring(robot):
    bad = {"unknown": "forklift", "nan": opinion("clear", math.nan), "over": opinion("clear", 90.0)}
    robot.say(bad, a="clear", b=opinion("clear", 90.0), odd=Imu(), bytes=String(data="clear"))
    settings = {f"sources.{name}.topic": name for name in (*bad, "odd", "bytes")}
    node = robot.start({**settings, "sources.b.score": "percent"})
    robot.decides(heard=["a", "b", "bytes"], label="clear")
    robot.say(bytes=None)
    cut_off = b"\0\1\0\0\xff\0\0\0abc\0"
    publisher = robot.graph.publisher(String, "bytes")
    wait_until(publisher.get_subscription_count)
    publisher.publish(cut_off)
    for name in bad:
        robot.diagnoses(f"source {name}", "malformed", malformed=lambda count: int(count) > 5)
    robot.diagnoses("source odd", "set 'field'")
    robot.decides(heard=["a", "b"], label="clear")
    for problem in ("'forklift' is no label", "NaN", "'score: percent'", "set 'field'"):
        assert node.output.count(problem) == 1
    assert "[ERROR]" in node.output  # rclpy raises if one call logs at two severities
    assert "[WARN]" in node.output


def distance(metres):
    return Range(min_range=0.05, max_range=5.0, range=metres)


def test_hysteresis_holds_the_safe_label_and_never_delays_it(robot):
    threshold = {"at": 1.0, "labels": ["blocked", "clear"], "hysteresis": 0.3, "width": 0.01}
    robot.say(a=distance(1.5))
    robot.start({"sources.a.threshold": threshold})
    robot.decides(label="clear")
    robot.say(a=distance(0.97))
    robot.decides(leading="blocked")
    robot.say(a=distance(1.1))
    assert {decision.label for decision in robot.next_decisions(8)} == {"blocked"}
    robot.say(a=distance(1.4))
    robot.decides(label="clear")


def test_only_the_sonar_sees_the_glass_door(robot):
    robot.say(a="clear", b="clear", sonar="clear")
    weak = {"sources.a.one_sided": True, "sources.b.one_sided": True}
    robot.start({**weak, "sources.sonar.topic": "sonar"})
    robot.decides(heard=["a", "b", "sonar"], label="clear")
    robot.say(sonar="blocked")
    robot.decides(leading="blocked")
    heard_by_all = [d for d in robot.next_decisions(20) if len(d.heard) == 3]
    assert {decision.leading for decision in heard_by_all} == {"blocked"}


def test_without_a_clock_it_says_so_and_when_time_goes_back_it_keeps_what_it_learned(robot):
    node = robot.start({"outcomes.topic": "truth"}, {"use_sim_time": True})
    node.wait_for("nothing has come on /clock")
    assert robot.diagnoses("decisions", "/clock").level == DiagnosticStatus.ERROR
    assert not robot.decisions

    clock = robot.graph.publisher(Clock, "/clock")
    publishers = [robot.graph.publisher(Opinion, topic) for topic in ("a", "b", "truth")]
    for publisher in (clock, *publishers):
        wait_until(publisher.get_subscription_count)

    def play(start_ns, publishers):
        stamps = iter(range(start_ns, start_ns + 100 * SECOND, SECOND // 20))

        def step():
            message = opinion("clear")
            message.header.stamp = to_time(next(stamps))
            clock.publish(Clock(clock=message.header.stamp))
            for publisher in publishers:
                publisher.publish(message)
            latest = robot.decisions[-10:]
            in_loop = [d for d in latest if 0 <= to_ns(d.decided_at) - start_ns < 100 * SECOND]
            return sum(decision.label == "clear" for decision in in_loop) == 10

        wait_until(step)

    play(500 * SECOND, publishers)
    status = robot.diagnoses("source a", graded=positive)
    graded = next(int(pair.value) for pair in status.values if pair.key == "graded")
    play(10 * SECOND, publishers[:2])
    assert "time went backwards" in node.output
    robot.diagnoses("source a", graded=lambda count: int(count) >= graded)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_state_and_leaves_the_fallback_as_the_last_word(robot, tmp_path, number):
    robot.say(a="clear", b="clear")
    node = robot.start({"state.path": str(tmp_path / "new" / "state")})
    robot.decides(heard=["a", "b"], label="clear")
    assert robot.call(GiveOutcome, "give_outcome", labels=["clear"]).message == "graded: 1"
    node.send(number)
    node.send(number)  # the terminal and `ros2 launch` each send one
    assert node.wait() == 0
    assert "Traceback" not in node.output
    assert read_state(tmp_path / "new" / "state").arrays["credit"].values[:, 0].max() == 1
    last = wait_until(
        lambda: robot.decisions[-1].reason.startswith("inactive") and robot.decisions[-1]
    )
    assert (last.label, last.valid_until) == ("blocked", last.decided_at)


def test_what_it_learned_is_saved_survives_a_kill_and_can_be_reset(robot, tmp_path):
    settings = {"state.path": str(tmp_path / "state"), "sources.b.topic": "a"}
    robot.say(a="clear")
    node = robot.start(settings)
    stamp = robot.decides(heard=["a", "b"]).header.stamp
    refusal = robot.call(GiveOutcome, "give_outcome", stamp=stamp, labels=["claer"])
    assert not refusal.success
    assert "did you mean 'clear'" in refusal.message
    assert robot.call(GiveOutcome, "give_outcome", stamp=stamp, labels=["clear"]).success
    assert robot.call(Trigger, "save").success
    node.kill()

    robot.start({**settings, "state.save_every_ms": 100}).wait_for("deciding")
    robot.diagnoses("source a", graded="1".__eq__)
    assert robot.call(Trigger, "reset").success
    wait_until(lambda: not read_state(tmp_path / "state").arrays["credit"].values.any())


def test_parameters_change_live_all_or_nothing_and_are_journalled(robot, tmp_path):
    robot.say(a="clear", b="clear")
    node = robot.start(
        {"node.journal": str(tmp_path / "journal")}, {"abstention.min_confidence": 0.1}
    )
    robot.decides(status="decided")
    for refused, reason in (
        ({"deliberation.refine_budget": 1.5}, "less than or equal to 1"),
        ({"abstention.fallback": "blokced"}, "did you mean 'blocked'"),
        ({"use_sim_time": True}, "fixed once configured"),
    ):
        result = robot.set({"abstention.min_confidence": 1, **refused})
        assert not result.successful
        assert reason in result.reason
    robot.decides(status="decided")
    assert robot.set({"abstention.min_confidence": 1, "abstention.max_error": 0.5}).successful
    robot.decides(status="abstained", leading="clear", label="blocked")
    assert robot.set({"abstention.min_confidence": 0.0, "abstention.max_error": ""}).successful
    robot.decides(status="decided")
    shown = robot.call(GetParameters, "get_parameters", names=["deliberation.refine_budget"])
    assert shown.values[0].double_value == 0.25

    rival = robot.start({"node.journal": str(tmp_path / "journal")}, remap={"__node": "rival"})
    assert rival.wait() == 2
    assert "another arbiter is writing" in rival.output
    assert node.stop() == 0
    (segment,) = open_journal(tmp_path / "journal")
    assert [event.changes for _, event in segment.events() if isinstance(event, Retune)] == [
        {"abstention.min_confidence": 1, "abstention.max_error": 0.5},
        {"abstention.min_confidence": 0, "abstention.max_error": None},
    ]


def test_a_manager_drives_the_lifecycle_and_the_file_is_read_at_each_configure(robot, tmp_path):
    def change(label):
        return robot.call(ChangeState, "change_state", transition=Transition(label=label)).success

    robot.say(a="clear", b="clear")
    node = robot.start({"deadlin_ms": 5}, {"autostart": False})
    assert robot.call(GetState, "get_state").current_state.label == "unconfigured"
    assert not change("configure")
    node.wait_for("did you mean 'deadline_ms'")
    write_config(tmp_path, SETTINGS)
    assert change("configure")
    assert not robot.decisions
    for _ in range(2):
        assert change("activate")
        robot.decides(label="clear")
        assert change("deactivate")
        wait_until(lambda: robot.decisions[-1].reason.startswith("inactive"))
    assert change("cleanup")
    write_config(tmp_path, {**SETTINGS, "abstention.min_confidence": 1})
    assert change("configure")
    assert change("activate")
    robot.decides(status="abstained", leading="clear")
    assert change("shutdown")
    assert node.stop() == 0
