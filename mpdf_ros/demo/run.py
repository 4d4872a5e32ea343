"""`mpdf demo`: record the simulated robot to a bag, replay it, and show the result."""

import shutil
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.text import Text

from mpdf_ros.config import load_config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Flags
from mpdf_ros.core.record import Record
from mpdf_ros.demo import CONFIG
from mpdf_ros.demo.world import SENSORS, World
from mpdf_ros.errors import InputError
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.replay.console import plain_console
from mpdf_ros.replay.events import bag_events
from mpdf_ros.replay.run import replay

START_NS = 1_700_000_000 * 10**9
MARK = ".mpdf-demo"
"""Marks a folder as the demo's own, so that running it again may replace what is there."""
COLUMNS = 54


def record(world: World, path: Path) -> None:
    with write_bag(path) as bag:
        for message in world.messages():
            fields = {
                "header": {"stamp": START_NS + message.stamp_ns},
                "results": [{"class_id": k, "score": v} for k, v in message.scores.items()],
            }
            received_ns = START_NS + message.received_ns
            bag.write(message.topic, "vision_msgs/msg/Classification", received_ns, fields)


def run(folder: Path, world: World) -> None:
    bag, config_path = folder / "bag", folder / "config.yaml"
    _claim(folder)
    console = plain_console()
    rates = ", ".join(f"{sensor.name} at {sensor.rate_hz:g} Hz" for sensor in SENSORS)
    console.print(f"Simulating {world.seconds:g} s of driving: {rates}.")
    console.print("Twice, glare blinds the camera, which goes on saying 'clear' with confidence.\n")
    shutil.rmtree(bag, ignore_errors=True)
    record(world, bag)
    shutil.copyfile(CONFIG, config_path)

    config = load_config(config_path)
    arbiter = Arbiter(config, load_policy(config.deliberation.policy))
    happened: list[object] = []
    out = folder / "decisions.jsonl"
    summary = replay(arbiter, bag_events(bag, config), out, watchers=[happened.append])
    _draw(console, world, [r for r in happened if isinstance(r, Record) and r.case.heard.any()])
    summary.print(console, arbiter.status(summary.ended_ns))
    console.print(f"\nThe bag, its config and the decisions are in {folder}. Try:")
    console.print(
        f"  mpdf replay {bag} --config {config_path} --out {out} --set vote.method=majority",
        soft_wrap=True,
    )


def _claim(folder: Path) -> None:
    if not (folder / MARK).exists():
        for name in ("bag", "config.yaml", "decisions.jsonl"):
            if (folder / name).exists():
                raise InputError(f"the demo would replace {folder / name}; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()


def _draw(console: Console, world: World, records: list[Record]) -> None:
    """Strips over time: the glare, then where each way of deciding was wrong."""
    times_s = np.array([(r.case.stamp_ns - START_NS) / 1e9 for r in records])
    blocked, glare = world.blocked(times_s), world.glare(times_s)
    opinions = np.array([r.case.opinions[: len(SENSORS)] for r in records])
    loudest = opinions[np.arange(len(records)), opinions.max(2).argmax(1)]
    says_blocked = {
        "camera first": opinions[:, 0].argmax(1) == 1,
        "most confident": loudest.argmax(1) == 1,
        "mpdf": np.array([r.decision.label == "blocked" for r in records]),
    }
    console.print(f"{'Errors over time':<{16 + COLUMNS}} in glare")
    console.print(_strip("glare", glare, "yellow"))
    for name, said in says_blocked.items():
        wrong = said != blocked
        console.print(_strip(name, wrong, "red").append(f" {wrong[glare].mean():.0%}"))
    console.print()


def _strip(name: str, flags: Flags, colour: str) -> Text:
    shares = [part.mean() if len(part) else 0 for part in np.array_split(flags, COLUMNS)]
    marks = "".join(" .:#"[np.searchsorted((0, 0.1, 0.25), share)] for share in shares)
    return Text(f"{name:<16}").append(marks, colour)
