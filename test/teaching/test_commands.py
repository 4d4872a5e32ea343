"""`mpdf label` and `mpdf teach`, as a user types them."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from mpdf_ros.config import load_config
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.errors import InputError
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.bag_writer import write_bag
from mpdf_ros.replay.events import bag_events
from mpdf_ros.storage.journal import JournalWriter
from support.bags.planted_robot import mpdf
from support.lasting import lasting_run

LABELS, SOURCES = ("grass", "gravel", "mud", "snow"), ("gyro", "wheels", "eye")
PERIOD_NS, TYPE = 10**8, "vision_msgs/msg/Classification"


@dataclass
class Day:
    bag: Path
    truth: dict[int, str]

    def answers(self, path, stamps):
        path.write_text("stamp_ns,label\n" + "".join(f"{at},{self.truth[at]}\n" for at in stamps))
        return path


def record(folder, number, instants=900):
    """Two of the three sources take grass for gravel, nearly as often as not."""
    run = lasting_run(number, instants, 4, (2.2, 2.2, 1.6), stays=(20, 60), noise=3)
    run.first[:, :2, :2] = run.first[:, :2, :2] @ [[0.45, 0.55], [0.05, 0.95]]
    stamps = (1_700_000_000 + 1000 * number) * 10**9 + 7 + np.arange(instants) * PERIOD_NS
    with write_bag(folder / f"day_{number}") as bag:
        for at, said, truth in zip(stamps.tolist(), run.first, np.eye(4)[run.truth], strict=True):
            for topic, scores in zip((*SOURCES, "truth"), (*said, truth), strict=True):
                results = [{"class_id": k, "score": v} for k, v in zip(LABELS, scores, strict=True)]
                bag.write(
                    f"/{topic}", TYPE, at + 10**7, {"header": {"stamp": at}, "results": results}
                )
    truth = dict(zip(stamps.tolist(), np.array(LABELS)[run.truth].tolist(), strict=True))
    return Day(folder / f"day_{number}", truth)


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    return [record(tmp_path_factory.mktemp("days"), number) for number in range(3)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = {name: {"topic": f"/{name}"} for name in SOURCES}
    parameters = {"labels": LABELS, "sources": sources}
    Path("robot.yaml").write_text(json.dumps({"/**": {"ros__parameters": parameters}}))


def run(command, *words):
    return mpdf(command, *words, "--config", "robot.yaml").output


def ask(day, *words, count=50):
    run("label", day.bag, "--ask", count, "--out", "ask.csv", *words)
    rows = list(csv.DictReader(Path("ask.csv").read_text().splitlines()))
    assert {row["label"] for row in rows} == {""}
    return [int(row["stamp_ns"]) for row in rows]


def accuracy(day, *words):
    run("replay", day.bag, *words)
    lines = map(json.loads, Path("decisions.jsonl").read_text().splitlines())
    return 100 * np.mean([line["label"] == day.truth[line["stamp_ns"]] for line in lines])


def test_fifty_answers_about_one_day_improve_the_next_by_about_what_teach_expects(days):
    asked = ask(days[0])
    assert len(set(asked)) == 50 and {days[0].truth[at] for at in asked} == set(LABELS)
    said = run("teach", days[0].bag, "--truth", days[0].answers(Path("a.csv"), asked))
    gain = accuracy(days[1], "--load-state", "robot.state") - accuracy(days[1])
    assert gain > 5
    assert float(said.split("Expect ")[1].split()[0]) == pytest.approx(gain, abs=10)


def test_given_answers_it_asks_about_other_moments(days):
    first = ask(days[0], count=20)
    second = ask(days[0], "--truth", days[0].answers(Path("a.csv"), first), count=20)
    assert np.abs(np.subtract.outer(first, second)).min() > 2 * PERIOD_NS


def test_a_table_with_answers_in_it_is_never_replaced(days):
    days[0].answers(Path("ask.csv"), ask(days[0], count=3))
    with pytest.raises(InputError, match="may hold answers"):
        ask(days[0])


def test_a_fleet_s_answers_find_their_own_bags_in_any_order(days):
    files = [day.answers(Path(f"{n}.csv"), list(day.truth)[::40]) for n, day in enumerate(days[:2])]
    said = run("teach", days[1].bag, days[0].bag, "--truth", files[0], "--truth", files[1])
    assert "46 answers" in said and "1,800 instants" in said
    assert accuracy(days[2], "--load-state", "robot.state") > accuracy(days[2]) + 5


def test_a_journal_and_an_outcome_topic_teach_as_a_bag_and_a_table_do(days):
    day, with_topic = days[0], {"outcomes.topic": "/truth"}
    config = load_config(Path("robot.yaml"), with_topic)
    arbiter, journal = Arbiter(config, load_policy()), JournalWriter(Path("j"), 10**9, pytest.fail)
    for now_ns, event in bag_events(day.bag, config):
        journal.keep_up(arbiter, now_ns)
        journal.record(now_ns, event)
        arbiter.handle(event, now_ns)
    journal.close()
    by_table = run("teach", day.bag, "--truth", day.answers(Path("a.csv"), day.truth))
    assert "900 answers" in by_table
    assert mpdf("teach", "j").output == by_table


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (lambda t: [(at + 5 * 10**7, "mud") for at in t], "none of its times is within"),
        (lambda t: [(at + 10**12, "mud") for at in t], "outside"),
        (lambda t: [(at, "mudd") for at in t], "mudd"),
        (lambda t: list(t.items())[::100], "at least 10 instants, and has them for only 9"),
        (lambda t: [(at, "mud") for at in t], "every answer is 'mud'"),
        (lambda t: [(at, "") for at in t], "no row with a label"),
    ],
)
def test_bad_answers_get_a_clear_error_and_the_state_stays(days, rows, message):
    shutil.copy(Path(__file__).parents[1] / "samples" / "version_1.state", "robot.state")
    before, lines = Path("robot.state").read_bytes(), rows(days[0].truth)
    Path("a.csv").write_text("stamp_ns,label\n" + "".join(f"{at},{label}\n" for at, label in lines))
    with pytest.raises(InputError, match=message):
        run("teach", days[0].bag, "--truth", "a.csv", "--set", "outcomes.tolerance_ms=20")
    assert Path("robot.state").read_bytes() == before


def test_a_file_that_is_no_state_is_never_replaced(days):
    Path("notes.txt").write_text("mine")
    with pytest.raises(InputError, match="no saved state"):
        run("teach", days[0].bag, "--out", "notes.txt")
    assert Path("notes.txt").read_text() == "mine"


def test_stamps_that_a_spreadsheet_cut_to_fifteen_digits_still_match(days):
    rows = "".join(f"{at // 10**4}0000;{days[0].truth[at]}\r\n" for at in ask(days[0]))
    Path("a.csv").write_text("stamp_ns;label\r\n" + rows, "utf-8-sig")
    assert "50 answers" in run("teach", days[0].bag, "--truth", "a.csv")


@pytest.mark.parametrize("command", ["label", "teach"])
def test_too_many_labels_are_refused(days, command):
    with pytest.raises(InputError, match="at most 100 labels"):
        run(command, days[0].bag, "--set", f"labels={[f'l{n}' for n in range(101)]}")
