"""`mpdf demo`: record a drive with no truth, label and teach, and show a second drive."""

import shutil
import sys
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.text import Text

from mpdf_ros.config import Config, load_config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Flags
from mpdf_ros.core.record import Record
from mpdf_ros.demo import CONFIG
from mpdf_ros.demo.recording import START_NS, record, write_truth
from mpdf_ros.demo.world import SENSORS, TRUTH_TOPIC, World
from mpdf_ros.errors import InputError
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.console import plain_console
from mpdf_ros.replay.recording import Recording
from mpdf_ros.replay.run import replay
from mpdf_ros.storage import state
from mpdf_ros.teaching import fleet
from mpdf_ros.teaching.choosing import choose
from mpdf_ros.teaching.page import write_page
from mpdf_ros.teaching.takes import Taker
from mpdf_ros.teaching.teaching import teach
from mpdf_ros.teaching.telling import told

MARK = ".mpdf-demo"
"""Marks a folder as the demo's own, so that running it again may replace what is there."""
BAGS = "bag", "second_bag"
FILES = "config.yaml", "ask.html", "answers.csv", "robot.state", "decisions.jsonl", "truth.csv"
ASKED, COLUMNS = 50, 44
_OUTCOMES = f"    outcomes:\n      topic: {TRUTH_TOPIC}\n"


def run(folder: Path, first: World, second: World) -> None:
    _claim(folder)
    console = plain_console()
    console.print(f"1. Record {first.seconds:g} s of a simulated drive, with no truth.")
    console.print("Its sensors:", ", ".join(f"{s.name} at {s.rate_hz:g} Hz" for s in SENSORS) + ".")
    console.print("Twice, glare blinds the camera, which goes on saying 'clear' with confidence.")
    console.print("In long grass, the sonar says 'blocked'.\n")
    for name, world in zip(BAGS, (first, second), strict=True):
        shutil.rmtree(folder / name, ignore_errors=True)
        record(world, folder / name, outcomes=False)
    (folder / "config.yaml").write_text(CONFIG.read_text().replace(_OUTCOMES, ""))
    config = load_config(folder / "config.yaml")
    _label_and_teach(console, folder, config, first)

    console.print("\n4. A second drive, with no outcomes.")
    untaught, taught = (_drive(folder, config, is_taught) for is_taught in (False, True))
    write_truth(second, (record.case.stamp_ns for record in taught), folder / "truth.csv")
    _draw(console, second, untaught, taught)
    console.print(f"All the files are in {folder}. Open ask.html, or try:")
    command = "mpdf" if shutil.which("mpdf") else f"{sys.executable} -m mpdf_ros"
    console.print(
        f"  {command} report {folder / 'second_bag'} --config {folder / 'config.yaml'} "
        f"--no-learning --load-state {folder / 'robot.state'} --truth {folder / 'truth.csv'}",
        soft_wrap=True,
    )


def _claim(folder: Path) -> None:
    if not (folder / MARK).exists():
        for name in (*BAGS, *FILES):
            if (folder / name).exists():
                raise InputError(f"the demo would replace {folder / name}; name another folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()


def _label_and_teach(console: Console, folder: Path, config: Config, world: World) -> None:
    bag, answers = Recording(folder / "bag"), folder / "answers.csv"
    moments = choose(Taker(config, {}).takes(bag.events(config)), config, ASKED)
    write_page(folder / "ask.html", bag, config, moments)
    write_truth(world, (moment.stamp_ns for moment in moments), answers)
    console.print(f"2. mpdf label picks {len(moments)} moments. The simulator answers for you.\n")
    digest = fleet.digest_all([bag], fleet.answers_for([bag], [answers], config), config)
    arbiter, findings = teach(config, digest)
    state.save_state(folder / "robot.state", state.snapshot(config, arbiter.arrays()))
    console.print("3. mpdf teach:", *told(config, digest, findings), sep="\n")


def _drive(folder: Path, config: Config, is_taught: bool) -> list[Record]:
    arbiter = Arbiter(config, load_policy(config.policy))
    if is_taught:
        state.restore(state.read_state(folder / "robot.state"), config, arbiter.arrays())
    happened: list[object] = []
    events = Recording(folder / "second_bag").events(config)
    replay(arbiter, events, folder / "decisions.jsonl", watchers=[happened.append])
    return [r for r in happened if isinstance(r, Record) and r.case.heard.any()]


def _draw(console: Console, world: World, untaught: list[Record], taught: list[Record]) -> None:
    """Strips over time: the glare and the grass, then where each way of deciding was wrong."""
    times_s = np.array([(r.case.stamp_ns - START_NS) / 1e9 for r in taught])
    blocked = world.blocked(times_s)
    opinions = np.array([r.case.opinions[: len(SENSORS)] for r in taught])
    loudest = opinions[np.arange(len(taught)), opinions.max(2).argmax(1)]
    says_blocked = {
        "camera first": opinions[:, 0].argmax(1) == 1,
        "most confident": loudest.argmax(1) == 1,
        "any one stops": opinions.argmax(2).any(1),
        "mpdf untaught": np.array([r.decision.label == "blocked" for r in untaught]),
        "mpdf taught": np.array([r.decision.label == "blocked" for r in taught]),
    }
    console.print(f"{'Errors over time':<{16 + COLUMNS}} missed false stops")
    console.print(_strip("glare", world.glare(times_s), "yellow"))
    console.print(_strip("grass", world.grass(times_s), "green"))
    for name, said in says_blocked.items():
        shares = f" {1 - said[blocked].mean():>6.1%} {said[~blocked].mean():>11.1%}"
        console.print(_strip(name, said != blocked, "red").append(shares))
    console.print()


def _strip(name: str, flags: Flags, colour: str) -> Text:
    shares = [part.mean() if len(part) else 0 for part in np.array_split(flags, COLUMNS)]
    marks = "".join(" .:#"[np.searchsorted((0, 0.1, 0.25), share)] for share in shares)
    return Text(f"{name:<16}").append(marks, colour)
