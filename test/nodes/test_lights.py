"""The shipped example of traffic lights, on real DDS."""

import pytest

from mpdf_ros import decide_recording
from mpdf_ros.lights.outputs import TYPE
from mpdf_ros.nodes.discovery import import_type
from mpdf_ros.nodes.object_messages import to_message
from support.bags.lights import (
    EXTERNAL,
    GREEN,
    INTERNAL,
    LEFT,
    RED,
    UNKNOWN,
    array,
    elements,
    lamps_in,
)
from support.paths import ROOT
from support.ros import interfaces
from support.ros.graphs import wait_until


def test_the_example_takes_the_place_of_autowares_arbiter_and_its_journal_replays(graph, robot):
    interfaces.use("autoware_perception_msgs")
    kind, config = import_type(TYPE), graph.folder / "config.yaml"
    text = (ROOT / "config" / "autoware_lights.yaml").read_text()
    config.write_text(f"{text}    node: {{journal: {graph.folder / 'journal'}}}\n")
    heard = graph.listen(kind, "/perception/traffic_light_recognition/judged/traffic_signals")
    arbiter = graph.launch("lights.launch.xml", config=config)["arbiter"]

    def says(camera, roadside):
        told = array(0, roadside)
        told["traffic_light_groups"][0]["predictions"] = [{"simultaneous_elements": elements(RED)}]
        robot.say({INTERNAL: to_message(kind, array(0, camera)), EXTERNAL: to_message(kind, told)})

    def shows(lights):
        wait_until(lambda: heard and lamps_in(heard[-1]) == lights, lights)

    says({1: (GREEN,), 2: (LEFT,), 3: (UNKNOWN,)}, {1: (GREEN,), 2: (RED,)})
    shows({1: GREEN, 2: RED, 3: UNKNOWN})
    says({1: (GREEN,), 2: (LEFT,)}, {1: (GREEN,), 2: (LEFT,)})
    shows({1: GREEN, 2: LEFT})
    assert len(heard[-1].traffic_light_groups[0].predictions) == 1
    assert heard[-1].stamp.sec == pytest.approx(graph.node.get_clock().now().to_msg().sec, abs=10)
    assert arbiter.stop() == 0
    shows({1: UNKNOWN, 2: UNKNOWN})
    labels = {(d.subject, d.label) for d in decide_recording(graph.folder / "journal")}
    assert {("1", "green"), ("2", "red"), ("2", "arrow")} <= labels
