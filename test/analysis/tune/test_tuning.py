import re
import subprocess
import sys

import pytest

from mpdf_ros.analysis.estimates import Estimate
from mpdf_ros.analysis.metrics import METRICS
from mpdf_ros.analysis.tune.aim import parse_aim
from mpdf_ros.analysis.tune.bench import Bench, count, split
from mpdf_ros.analysis.tune.space import TO_ACT, build_space
from mpdf_ros.analysis.tune.tuning import more_misses
from mpdf_ros.config import load_config
from mpdf_ros.core.events import Outcome
from mpdf_ros.errors import InputError
from support.bags import planted_robot

optuna = pytest.importorskip("optuna")

EASY = "--aim", "error under 45%, least compute", "--hold-out", "0.65", "--jobs", "1"


def test_the_written_config_meets_the_aim_on_what_was_held_out(robot, history, tmp_path):
    out = tmp_path / "tuned.yaml"
    aim = "--aim", "error under 15%, most coverage"
    result = robot.mpdf("tune", *aim, "--trials", 2, "--jobs", 1, "--out", out)
    assert result.exit_code == 0
    assert re.search(r"Other thresholds.*\n.*\n.* 100.0% +0.0 ", result.stdout)
    assert "Judged on 180 decisions held out" in result.stdout
    assert re.search(r"refine_budget: [\d.]+  # a guess\n", out.read_text())
    assert out.read_text().startswith("# Which ground is it?")

    tuned = planted_robot.Robot(robot.bag, out, None, None).playback().history()
    error = METRICS["error"].value(tuned.where(slice(420, None)))
    assert error < 0.15 < METRICS["error"].value(history.where(slice(420, None)))
    assert re.search(rf"error .*\) +{error:.1%} \(", result.stdout)


def test_more_misses_are_named_unless_the_aim_limits_them():
    few, many = ({"misses": Estimate(share, 0, 1, 100)} for share in (0.0, 0.045))
    assert "4.5% against 0.0%" in more_misses(parse_aim("least compute"), few, many)
    assert not more_misses(parse_aim("least compute"), many, few)
    assert not more_misses(parse_aim("misses under 5%, least compute"), few, many)


def test_a_state_that_only_the_node_would_load_is_named(brief_robot):
    for command in "replay", "audit":
        assert (
            "give --load-state a.state"
            in brief_robot.mpdf(command, "--set", "state.path=a.state").output
        )
        assert "--load-state" not in brief_robot.mpdf(command).output


def test_trials_never_see_what_is_held_out(brief_robot):
    (part,) = split([brief_robot.playback()], [], 0.25)
    tuned_on, held_out = part.tuning_history({}), part.held_out_history({})
    assert (len(tuned_on), len(held_out)) == (30, 10)
    assert tuned_on.rows["stamp_ns"].max() < held_out.rows["stamp_ns"].min()

    whole, apart = split([brief_robot.playback()], [brief_robot.playback()], 0.25)
    bench = Bench([whole, apart], parse_aim("most accuracy"), threshold=TO_ACT)
    assert (
        [len(run) for run in bench.histories({})] == [len(run) for run in bench.judge({})] == [40]
    )


def test_a_threshold_found_without_replaying_does_the_same_in_the_core(markup_robot):
    playback = markup_robot.playback({"safe_label": "=1+1"})
    bench = Bench(split([playback], [], 0.1), parse_aim("least error"), threshold=TO_ACT)
    result = bench.trial({})
    assert 0.8 <= result.counts["coverage"][0] / result.counts["coverage"][1] < 1
    assert count(bench.histories(result.changes)) == result.counts


def test_a_study_resumes_unless_its_question_changed(markup_robot, tmp_path):
    def tune(*more):
        return markup_robot.mpdf("tune", *EASY, "--out", tmp_path / "tuned.yaml", *more).stdout

    assert "Resuming" not in tune("--trials", 2)
    again = tune("--trials", 3)
    assert "Resuming after 2 trials" in again
    assert "(3 trials)" in again
    assert "Resuming" not in tune("--trials", 1, "--set", "deadline_ms=90")


def test_two_machines_share_a_database_and_each_uses_its_cores(markup_robot, tmp_path):
    url = f"sqlite:///{tmp_path / 'shared.db'}"
    arguments = [*EASY, "--storage", url, "--out", tmp_path / "tuned.yaml"]
    markup_robot.mpdf("tune", *arguments, "--trials", 1)
    moved = markup_robot.bag.rename(tmp_path / "elsewhere")
    try:
        command = ["tune", moved, "--config", markup_robot.config, *arguments]
        command = [sys.executable, "-m", "mpdf_ros", *command, "--trials", "4", "--jobs", "2"]
        other = subprocess.run(command, capture_output=True, text=True)
    finally:
        moved.rename(markup_robot.bag)
    assert other.returncode == 0, other.stderr
    assert "Resuming after 1 trial." in other.stdout
    (summary,) = optuna.get_all_study_summaries(url)
    assert summary.n_trials >= 4
    assert "(4 trials)" in other.stdout


def test_an_aim_out_of_reach_writes_nothing(markup_robot, tmp_path):
    out = tmp_path / "tuned.yaml"
    out.write_text("mine")
    result = markup_robot.mpdf(
        "tune", *EASY, "--aim", "error under 1%", "--trials", 1, "--out", out
    )
    assert (result.exit_code, out.read_text()) == (1, "mine")
    assert "No trial meets the aim" in result.stdout


def test_an_aim_that_fails_on_other_data_writes_nothing(tmp_path):
    robot, other = (planted_robot.record(tmp_path / str(seed), 60, seed=seed) for seed in (1, 2))
    truths = []
    for name, run, shift in (("true.csv", robot, 0), ("shifted.csv", other, 1)):
        outcomes = (e for _, e in run.playback().events() if isinstance(e, Outcome))
        labels = (planted_robot.LABELS[(truth + shift) % 3] for truth in run.truth)
        lines = (f"{o.start_ns},{label}\n" for o, label in zip(outcomes, labels, strict=True))
        (tmp_path / name).write_text("stamp_ns,label\n" + "".join(lines))
        truths += ["--truth", tmp_path / name]
    out = tmp_path / "tuned.yaml"
    result = robot.mpdf(
        "tune", *EASY, "--judge-on", other.bag, *truths, "--trials", 1, "--out", out
    )
    assert "The limit on error does not hold on what was held out" in result.stdout
    assert (result.exit_code, out.exists()) == (1, False)


def test_a_bag_that_lacks_most_refinements_gets_a_warning(brief_robot, tmp_path):
    warnings = []
    split([brief_robot.playback(warn=warnings.append)], [], 0.3)
    assert warnings == []
    live = planted_robot.record(tmp_path, 20, refined_every=4)
    split([live.playback(warn=warnings.append)], [], 0.3)
    assert "refinements for only 25% of honest's opinions" in warnings[0]
    assert "collection run" in warnings[0]


def test_any_setting_can_be_searched_and_a_set_one_is_not(brief_robot):
    searches = "deliberation.rounds=1..3", "vote.method=[margin, learned]", "deadline_ms=50..150"
    space = build_space(load_config(brief_robot.config), searches, {"deliberation.concede"})
    assert space["deliberation.rounds"].values == (1, 2, 3)
    assert space["vote.method"].values == ("margin", "learned")
    assert space["deadline_ms"].values[::50] == (50, 100, 150)
    assert "deliberation.concede" not in space


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--search", "deadline=1..2"], "did you mean 'deadline_ms'"),
        (["--search", "deliberation.rounds=1..9"], "less than or equal to 3"),
        (["--search", "deadline_ms=5"], "KEY=LOW..HIGH"),
        (["--search", "outcomes.tolerance_ms=1..9"], "defines what is measured"),
        (["--hold-out", "0.1"], "too few outcomes to tune: the part held out has 8"),
        (["--aim", "misses under 1%"], "needs a safe_label"),
        (["--storage", "notes.txt"], r"named \*.study"),
        (["--storage", "nosuchdb://"], "cannot open the study"),
    ],
)
def test_a_mistake_names_its_cause(markup_robot, tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        markup_robot.mpdf("tune", *EASY, "--out", tmp_path / "tuned.yaml", *arguments)
    assert not list(tmp_path.iterdir())
