"""`mpdf replay` as scripts outside the project use it."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from mpdf_ros.config import load_config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import Opinion, Outcome, Refinement
from mpdf_ros.demo import CONFIG
from mpdf_ros.demo.recording import record
from mpdf_ros.demo.world import World
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.events import bag_events
from support.paths import ROOT

FIELDS = {"stamp_ns", "decided_ns", "status", "label", "confidence", "refined", "version"}


def mpdf(*words):
    command = [sys.executable, "-m", "mpdf_ros", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT)


def replay(bag, config, out, *words):
    result = mpdf("replay", bag, "--config", config, "--out", out, *words)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in out.read_text().splitlines()], result.stdout


def score(folder, decisions):
    rows = list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
    assert [d["stamp_ns"] for d in decisions] == [int(row["stamp_ns"]) for row in rows]
    return 100 * np.mean(
        [d["label"] == row["label"] for d, row in zip(decisions, rows, strict=True)]
    )


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "bag"
    record(World(seconds=15), path)
    return path


def test_terrain_reaches_its_target_within_the_budget_and_the_deadline(data, tmp_path):
    folder = data / "terrain"
    decisions, table = replay(folder / "bag", folder / "config.yaml", tmp_path / "out.jsonl")
    assert score(folder, decisions) >= 83.5
    assert sum(len(d["refined"]) for d in decisions) <= 0.25 * 3 * len(decisions)
    assert max(d["decided_ns"] - d["stamp_ns"] for d in decisions) <= 100e6
    rows = {line.split()[0]: line for line in table.splitlines() if line.strip()}
    assert f"{score(folder, decisions):.1f}%" in rows["mpdf"]
    for row, published in {"gyro": 54.0, "max_confidence": 47.9, "margin": 57.4}.items():
        assert f"{published}%" in rows[row]


def test_margin_gives_its_known_figure_on_digits(data, tmp_path):
    folder, settings = data / "digits", ("vote.method=margin", "deliberation.refine_budget=0")
    words = [word for setting in settings for word in ("--set", setting)]
    decisions, _ = replay(folder / "bag", folder / "config.yaml", tmp_path / "out.jsonl", *words)
    assert score(folder, decisions) == pytest.approx(97.4, abs=0.5)


def test_two_replays_are_identical_and_a_saved_state_carries_on(bag, tmp_path):
    first, second, third, state = (tmp_path / name for name in "abcs")
    decisions, _ = replay(bag, CONFIG, first, "--save-state", state)
    replay(bag, CONFIG, second)
    assert first.read_bytes() == second.read_bytes()
    assert all(decision.keys() >= FIELDS for decision in decisions)
    resumed, _ = replay(bag, CONFIG, third, "--load-state", state)
    assert resumed[0]["confidence"] != decisions[0]["confidence"]
    assert sum(d["verified"] for d in resumed) > sum(d["verified"] for d in decisions)


def test_name_stays_text_in_the_table(bag, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(CONFIG.read_text().replace("  sonar:", '  "[red]\\e[2J":'))
    assert "[red]\\x1b[2J" in replay(bag, config, tmp_path / "out.jsonl")[1]


def test_nothing_unasked_or_later_changes_a_decision(data):
    config = load_config(data / "terrain" / "config.yaml")
    events = list(islice(bag_events(data / "terrain" / "bag", config), 2000))

    def decide(scrambled):
        stream = [(now, scramble(e) if scrambled(now, e) else e) for now, e in events]
        return [d for d in drive(Arbiter(config, load_policy()), stream) if isinstance(d, Decision)]

    def scramble(event):
        if isinstance(event, Outcome):
            return replace(event, labels=("ice",))
        return replace(event, probabilities=np.roll(event.probabilities, 1))

    plain = decide(lambda now, event: False)
    asked = {(source, d.stamp_ns) for d in plain for source in d.refined}
    assert len(asked) > 100
    assert (
        decide(lambda _, e: isinstance(e, Refinement) and (e.source, e.stamp_ns) not in asked)
        == plain
    )
    assert decide(lambda _, e: isinstance(e, Refinement)) != plain
    later = decide(
        lambda now, e: now > plain[150].decided_ns and isinstance(e, Opinion | Refinement | Outcome)
    )
    assert later[:151] == plain[:151]
    assert later[151:] != plain[151:]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "deadlin_ms=5"], "did you mean 'deadline_ms'"),
        (["--set", "sources.lidar.topic=/lidar/opinon"], "/lidar/opinion"),
        (["--set", f"deliberation.policy={CONFIG}"], "ONNX"),
        (["--set", 'safe_label="\\e[2J"'], "'\\x1b[2J' is no label"),
        (["--config", "missing.yaml"], "missing.yaml"),
        (["--load-state", CONFIG], "no saved state"),
        (["--out", CONFIG], "one of the inputs"),
    ],
)
def test_mistake_gets_one_message_and_status_2_and_loses_nothing(bag, tmp_path, words, message):
    out = tmp_path / "out.jsonl"
    out.write_text("yesterday's log")
    result = mpdf("replay", bag, "--config", CONFIG, "--out", out, *words)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert message in line
    assert out.read_text() == "yesterday's log"
