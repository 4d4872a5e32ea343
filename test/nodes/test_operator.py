"""Abstentions put to a person."""

import itertools

from mpdf_msgs.msg import (
    OperatorRequest,
    SubjectDecision,
    SubjectOperatorRequest,
    SubjectOpinion,
    SubjectOpinions,
)
from mpdf_msgs.srv import AnswerOperator, AnswerSubject, GiveOutcome, GiveSubjectOutcome
from mpdf_ros.nodes.qos import LATCHED
from mpdf_ros.nodes.stamps import to_ns
from support.ros.graphs import wait_until
from support.ros.robots import opinion


def start_torn(robot, **operator):
    """An arbiter that abstains, and the requests that it makes."""
    requests = robot.graph.listen(OperatorRequest, "/arbiter/operator_request", LATCHED)
    robot.say(a=opinion("clear", 0.6), b=opinion("clear", 0.7))
    settings = {"abstention.min_confidence": 1, "sources.b.veto": True}
    robot.start({**settings, "node.operator": {"enabled": True, **operator}})
    robot.decides(heard=["a", "b"], status="abstained", label="blocked")
    return requests


def test_an_answer_applies_for_its_time_never_against_a_veto_and_is_an_outcome(robot):
    requests = start_torn(robot, min_gap_ms=300, expires_ms=600_000, max_hold_ms=600_000)

    def answer(hold_s):
        count = len(requests)
        wait_until(lambda: len(requests) > count and len(requests[-1].evidence) == 2)
        fields = {"stamp": requests[-1].decision.header.stamp, "label": "clear", "hold_s": hold_s}
        assert robot.call(AnswerOperator, "answer", **fields).success
        return fields

    fields = answer(0.5)
    assert [said.class_id for said in requests[-1].evidence] == ["clear", "clear"]
    assert "answered already" in robot.call(AnswerOperator, "answer", **fields).message
    robot.diagnoses("source a", graded="1".__eq__)
    robot.decides(status="abstained", label="blocked")
    obeyed = [to_ns(d.decided_at) for d in robot.decisions if d.status == "operator"]
    assert 0 <= max(obeyed) - min(obeyed) <= 0.5e9

    answer(600.0)
    robot.decides(status="operator", label="clear")
    robot.say(b="blocked")
    robot.decides(label="blocked", reason="veto: b")
    asked = [to_ns(request.decision.decided_at) for request in requests]
    assert min(later - earlier for earlier, later in itertools.pairwise(asked)) >= 0.3e9


def test_late_and_wrong_answers_are_refused(robot):
    requests = start_torn(robot, expires_ms=1, min_gap_ms=600_000)
    wait_until(lambda: requests)
    robot.next_decisions(2)
    for fields, words in (
        ({"label": "claer"}, "did you mean 'clear'"),
        ({"label": "clear", "hold_s": 61.0}, "up to 60 s"),
        ({"label": "clear", "hold_s": float("nan")}, "up to 60 s"),
        ({"label": "clear"}, "expired"),
    ):
        response = robot.call(AnswerOperator, "answer", **fields)
        assert not response.success
        assert words in response.message
    assert {decision.status for decision in robot.next_decisions(3)} == {"abstained"}


def test_the_console_shows_the_evidence_and_sends_what_is_typed(graph, robot):
    start_torn(robot, min_gap_ms=500, expires_ms=600_000)
    robot.next_decisions(15)
    console = graph.python("-m", "mpdf_ros", "operator", "--hold", "50", "--wait", "60")
    console.wait_for("Which is it (clear, blocked)?")
    console.type("claer")
    console.wait_for("did you mean 'clear'")
    console.type(" Clear")
    console.wait_for("clear applies for 50 s")
    assert "a says clear (0.60)" in console.output
    robot.decides(status="operator", label="clear")
    assert console.stop() == 0

    lost = graph.python("-m", "mpdf_ros", "operator", "--arbiter", "/other", "--wait", "0")
    assert lost.wait() == 2
    assert "/other takes no answers" in lost.output


def test_an_answer_and_an_outcome_are_about_one_subject_of_many(graph, robot):
    decisions = graph.listen(SubjectDecision, "/arbiter/subject_decision")
    requests = graph.listen(SubjectOperatorRequest, "/arbiter/subject_operator_request", LATCHED)
    doors = [SubjectOpinion(subject=key, results=opinion("clear", 0.6).results) for key in "xy"]
    robot.say(a=SubjectOpinions(opinions=doors), b=SubjectOpinions(opinions=doors))
    settings = {f"sources.{name}.subject_field": "opinions[].subject" for name in "ab"}
    settings["node.operator"] = {"enabled": True, "min_gap_ms": 300, "expires_ms": 600_000}
    robot.start({**settings, "abstention.min_confidence": 1})
    wait_until(lambda: requests and requests[-1].subject == "y", "each to have its turn")
    assert "name the one" in robot.call(AnswerSubject, "answer_subject", label="clear").message

    console = graph.python("-m", "mpdf_ros", "operator", "--hold", "50", "--wait", "60")
    console.wait_for("abstained on y")
    console.type("clear")
    console.wait_for("clear applies to y for 50 s")
    wait_until(lambda: any(d.decision.status == "operator" for d in decisions[:-2]))
    assert {d.subject for d in decisions if d.decision.status == "operator"} == {"y"}

    def give(subject):
        return robot.call(
            GiveSubjectOutcome, "give_subject_outcome", subject=subject, labels=["clear"]
        )

    assert (give("x").message, give("z").message) == (
        "graded: 1",
        "nothing has been decided about 'z'",
    )
    assert "give_subject_outcome" in robot.call(GiveOutcome, "give_outcome").message
