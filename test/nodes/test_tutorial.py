"""Runs the commands of docs/tutorial.md, in order, with a shorter search.

There is no `ros2` command here, so the test's own node does what each of those lines says. The two
blocks that install are not run; the robot's must be the one that docs/install.md has.
"""

import json
import shlex
import subprocess

import pytest
from typer.testing import CliRunner

from mpdf_ros.cli import build_app
from mpdf_ros.config import parse_overrides
from mpdf_ros.nodes.discovery import import_type
from mpdf_ros.nodes.stamps import to_ns
from support.manual import FENCED, shell_blocks
from support.paths import ROOT
from support.ros.graphs import wait_until

PAGE = ROOT / "docs" / "tutorial.md"
SHORTER = {"--trials 10": "--trials 2 --jobs 1", "report.html": "report.html --no-sweep"}


class Reader:
    """Follows the page."""

    def __init__(self, robot):
        self.robot, self.graph = robot, robot.graph
        self.variables, self.printed = {}, ""

    def type(self, command):
        for written, shorter in {**SHORTER, **self.variables}.items():
            command = command.replace(written, shorter)
        match shlex.split(command, comments=True):
            case [assignment] if "=" in assignment:
                name, value = assignment.split("=", 1)
                self.variables[f"${name}"] = value
            case ["cat" | "cp", *_]:
                subprocess.run(["sh", "-c", command], check=True)
            case ["mpdf", *words]:
                self._press_ctrl_c()
                result = CliRunner().invoke(build_app(), words, catch_exceptions=False)
                assert result.exit_code == 0, f"{command}\n{result.output}"
                self.printed += " ".join(result.output.split())
            case ["ros2", *words]:
                self._ros2(words)
            case _:
                pytest.fail(f"teach this test the command: {command}")

    def _ros2(self, words):
        match words:
            case ["launch", "mpdf_ros", file, *arguments]:
                self.graph.launch(file, **dict(word.split(":=") for word in arguments))
                self.robot.decides(heard=[], label="blocked")
            case ["run", "mpdf_ros", executable]:
                self.graph.start(executable).wait_for("of the last")
                self.robot.decides(heard=["camera", "lidar", "sonar"], status="decided")
            case ["topic", "echo", "--once", topic, type_name]:
                heard = self.graph.listen(import_type(type_name), topic)
                wait_until(lambda: heard, topic)
            case ["param", "set", self.robot.node, key, value]:
                assert self.robot.set(parse_overrides([f"{key}={value}"])).successful
            case ["service", "call", service, type_name]:
                assert self.graph.call(import_type(type_name), service).success
            case _:
                pytest.fail(f"teach this test the command: ros2 {shlex.join(words)}")

    def _press_ctrl_c(self):
        for process in self.graph.processes:
            assert process.stop() == 0


def test_the_tutorial_leads_from_a_bag_to_a_robot_and_back(robot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, reader = shell_blocks(PAGE), Reader(robot)
    _, building = installs = [block for block in blocks if "pip install" in "".join(block)]
    assert [*building, "mpdf doctor"] in shell_blocks(ROOT / "docs" / "install.md")
    for block in blocks:
        for command in () if block in installs else block:
            reader.type(command)

    (shown,) = (text for kind, text in FENCED.findall(PAGE.read_text()) if kind == "text")
    assert " ".join(shown.split()) in reader.printed
    assert "camera: Overconfident" in reader.printed
    assert "saved" not in robot.graph.processes[0].output  # no warning about the state
    replayed = map(json.loads, (tmp_path / "live.jsonl").read_text().splitlines())
    again = {(line["stamp_ns"], line["label"], line["confidence"]) for line in replayed}
    live = {(to_ns(d.header.stamp), d.label, d.confidence) for d in robot.decisions if d.heard}
    assert len(live) > 10
    assert live <= again
