"""Truth files, `mpdf label` and `mpdf teach` on a list of doors."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from mpdf_ros.errors import InputError
from mpdf_ros.replay.bag_writer import write_bag
from support.bags.planted_robot import mpdf
from support.lasting import lasting_run

LABELS, SOURCES, DOORS = ("open", "ajar", "shut"), ("a", "b", "c"), ("7", "=1+1", "tür, <b>")
STAMPS = (1_700_000_000 * 10**9 + np.arange(400) * 10**8).tolist()


@pytest.fixture(scope="module")
def doors(tmp_path_factory):
    """The words that name the bag and its config, and the truth by stamp and door.

    Two of the three sources take an open door for one that is ajar, more often than not.
    """
    folder = tmp_path_factory.mktemp("doors")
    runs = [
        lasting_run(i, len(STAMPS), 3, (2.2, 2.2, 1.6), stays=(20, 60), noise=3) for i in range(3)
    ]
    for run in runs:
        run.first[:, :2, :2] = run.first[:, :2, :2] @ [[0.4, 0.6], [0.05, 0.95]]
    with write_bag(folder / "bag") as bag:
        for instant, at in enumerate(STAMPS):
            for source, name in enumerate(SOURCES):
                opinions = [
                    {
                        "subject": door,
                        "results": [
                            {"class_id": k, "score": v}
                            for k, v in zip(LABELS, run.first[instant, source], strict=True)
                        ],
                    }
                    for door, run in zip(DOORS, runs, strict=True)
                ]
                message = {"header": {"stamp": at}, "opinions": opinions}
                bag.write(f"/{name}", "mpdf_msgs/msg/SubjectOpinions", at, message)
    sources = {name: {"topic": name, "subject_field": "opinions[].subject"} for name in SOURCES}
    (folder / "config.yaml").write_text(json.dumps({"labels": LABELS, "sources": sources}))
    truth = {
        (at, door): LABELS[label]
        for door, run in zip(DOORS, runs, strict=True)
        for at, label in zip(STAMPS, run.truth, strict=True)
    }
    return (folder / "bag", "--config", folder / "config.yaml"), truth


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(rows):
    with Path("truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def test_answers_about_some_doors_teach_the_vote_on_all(doors):
    words, truth = doors

    def accuracy(*more):
        mpdf("replay", *words, *more)
        lines = map(json.loads, Path("decisions.jsonl").read_text().splitlines())
        return np.mean([x["label"] == truth[x["stamp_ns"], x["subject"]] for x in lines])

    for _ in range(2):  # a table with no answers may be replaced
        mpdf("label", *words, "--ask", 40, "--out", "ask.csv")
    header, *rows = csv.reader(Path("ask.csv").read_text("utf-8-sig").splitlines())
    assert (header, len(rows)) == (["stamp_ns", "subject", "label"], 40)
    assert {door for _, door, _ in rows} == {"7", "\t=1+1", "tür, <b>"}
    write([header, *([at, door, truth[int(at), door.strip()]] for at, door, _ in rows)])
    with pytest.raises(InputError, match="may hold answers"):
        mpdf("label", *words, "--out", "truth.csv")
    assert "40 answers" in mpdf("teach", *words, "--truth", "truth.csv").output
    assert accuracy("--load-state", "robot.state") > accuracy() + 0.05


@pytest.mark.parametrize("learning", ["--learning", "--no-learning"])
def test_a_truth_file_grades_each_door_by_its_own_rows(doors, learning):
    rows = [(0, 2, "7", "open"), (1, 4, "=1+1", "shut"), (0, 9, "8", "shut")]
    write([("start", "end", "Door id", "label"), *rows])
    output = mpdf("replay", *doors[0], "--truth", "truth.csv", learning).output
    assert "; 50 graded" in output
    assert "no source names 1 of its subjects, such as '8'" in output


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([("time", "label"), (1, "open")], "add a column 'subject'"),
        ([("time", "subject", "label"), (1, "", "open")], "line 2 has no subject"),
        ([("time", "subject", "label"), (1, "7", "open"), (1, "7", "shut")], "different labels"),
    ],
)
def test_a_truth_file_that_does_not_tell_the_doors_apart_is_refused(doors, rows, words):
    write(rows)
    with pytest.raises(InputError, match=words):
        mpdf("replay", *doors[0], "--truth", "truth.csv")


def test_the_page_names_the_door_and_saves_it_with_each_answer(doors, browser):
    from support.browser import Report

    mpdf("label", *doors[0], "--ask", 12, "--out", "ask.html")
    page, asked = Report(browser, Path("ask.html").resolve()).page, []
    for _ in range(12):
        asked.append(page.text_content("#subject").removeprefix(" of “").removesuffix("”"))
        page.keyboard.press("3")
    with page.expect_download() as saving:
        page.keyboard.press("Enter")
    header, *rows = csv.reader(Path(saving.value.path()).read_text("utf-8-sig").splitlines())
    page.close()
    assert (header, set(asked)) == (["stamp_ns", "subject", "label"], set(DOORS))
    assert [(door.strip(), label) for _, door, label in rows] == [(door, "shut") for door in asked]
