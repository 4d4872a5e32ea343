import shlex
import sys
from dataclasses import replace

import numpy as np
import pytest

from mpdf_ros.analysis.text import clock
from mpdf_ros.config import load_config
from mpdf_ros.errors import InputError
from support.bags.examples import opinions, truths, write_entries
from support.bags.planted_robot import LABELS, mpdf

pytest.importorskip("plotly")
pytest.importorskip("playwright")

from mpdf_ros.analysis.report.page import Origin, write_page
from mpdf_ros.analysis.report.sweep import Sweep, sweep_budgets
from support.browser import Report

ORIGIN = Origin("bag", "cascade", "cascade", ["bag"])


@pytest.fixture(scope="module")
def report(browser, history, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_page(path, history, ORIGIN, Sweep())
    opened = Report(browser, path)
    yield opened
    assert opened.problems == []


def test_zooming_in_and_clicking_a_decision_shows_its_rounds(report, robot, history):
    rows = history.rows
    row = 310 + int(rows["asked"][310:, 0].argmax())
    assert "A cell is 2 decisions" in report.text("#extent")
    report.zoom(row / 10 - 2, row / 10 + 2)
    assert "A cell is one decision" in report.text("#extent")
    assert report.span() == pytest.approx([row / 10 - 2, row / 10 + 2], abs=0.2)

    report.click(row / 10 + 0.05)
    assert report.text("#when") == f"Decision at {clock(history.elapsed_ns[row])}"
    assert report.text("#decision .answer").startswith(LABELS[rows["label"][row]])
    cells = report.page.locator("#decision td").all_inner_texts()
    assert cells[:3] == ["honest", LABELS[robot.said[row, 0]], f"{rows['stated'][row, 0]:.0%}"]
    assert cells[4:7] == ["↳ refined", LABELS[rows["said"][row, 3]], "98%"]
    assert "honest refined\nbraggart, echo persisted" in report.text("#decision ol")
    assert report.text("#decision code") == f"mpdf explain bag --stamp {rows['stamp_ns'][row]}"

    report.page.select_option("#kind", "wrong")
    report.page.keyboard.press("ArrowRight")
    mistake = row + 1 + history.wrong[row + 1 :].argmax()
    assert report.text("#when") == f"Decision at {clock(history.elapsed_ns[mistake])}"
    assert f"Wrong: the truth was {LABELS[robot.truth[mistake]]}." in report.text("#decision")
    report.page.click("#zoom-all")
    assert report.span() == pytest.approx([0, 60])


def test_the_charts_show_the_runs_own_figures(report, robot, history):
    *diagrams, votes, curves, credit = report.charts()
    accuracy, rows = history.right.mean(), history.rows
    assert f"{accuracy:.1%} accuracy" in report.text("header")
    assert votes[0]["x"][0] == pytest.approx(accuracy)
    assert votes[0]["x"][5] == pytest.approx((robot.said[:, 0] == robot.truth).mean())
    assert credit[0]["x"][0] == pytest.approx(rows["team_credit"][:, 0].mean())

    ours = curves[-2]
    kept = rows["confidence"] >= ours["customdata"][50]
    expected = kept.mean(), history.wrong[kept].mean()
    assert (ours["x"][50], ours["y"][50]) == pytest.approx(expected, abs=1e-5)

    _, stated, calibrated = diagrams[1]
    assert np.average(stated["x"], weights=stated["customdata"]) == pytest.approx(0.95, abs=0.01)
    assert np.average(calibrated["x"], weights=calibrated["customdata"]) < 0.65
    assert report.page.locator(".chart .main-svg .trace").count() > 15


def test_markup_in_names_stays_text_and_the_command_shown_works(browser, markup_robot, tmp_path):
    markup_robot.mpdf("report", "--out", tmp_path / "report.html")
    report = Report(browser, tmp_path / "report.html", fragment="#7")
    config, page = load_config(markup_robot.config), report.page
    assert report.text("h1") == str(markup_robot.bag)
    assert page.locator("#legend li").all_text_contents()[:3] == list(config.labels)
    assert report.lanes()[2:] == list(config.sources)
    assert page.locator("#curves li").all_text_contents()[1:] == list(config.sources)
    assert page.locator(".chart").last.locator(".ytick").all_text_contents() == list(config.sources)
    assert all(name in report.text("#decision") for name in config.sources)
    assert report.text("#when") == "Decision at 0:00.700"

    row = 20 + int(markup_robot.truth[20:].argmin())
    report.click(row / 10 + 0.05)
    page.mouse.move(*report.point(row / 10 + 0.04))
    assert page.text_content("#timeline .hovertext") == f"truth: {config.labels[0]}"
    assert page.locator("img, i").count() == 0
    assert report.problems == []
    assert f"At {clock(row * 10**8)} the arbiter" in report.explained()


def test_markup_in_a_topic_stays_text(browser, tmp_path):
    topic = "/</script><img src=x onerror=alert(1)>"
    bag = write_entries(tmp_path / "bag", [*opinions(topic), *truths()])
    config, out = tmp_path / "config.yaml", tmp_path / "report.html"
    mpdf("init", bag, "--out", config)
    (source,) = load_config(config).sources
    setting = f"sources.{source}.topic={topic}"
    mpdf("report", bag, "--config", config, "--set", setting, "--out", out)
    report = Report(browser, out)
    assert setting in shlex.split(report.page.text_content("#decision code"))
    assert report.page.locator("img").count() == 0
    assert report.problems == []


def test_one_decision_with_no_outcome_makes_a_page(browser, history, tmp_path):
    rows = history.rows[:1].copy()
    rows["truth"], rows["fresh"] = -1, False
    write_page(tmp_path / "report.html", replace(history, rows=rows), ORIGIN, Sweep())
    report = Report(browser, tmp_path / "report.html", width=420)
    assert "it needs outcomes" in report.text("#advice")
    assert "No outcome." in report.text("#decision")
    assert report.page.evaluate("document.documentElement.scrollWidth") <= 420
    assert report.problems == []


def test_the_sweep_replays_at_each_budget(markup_robot):
    playback = markup_robot.playback({"deliberation.policy": "always"})
    history = playback.history()
    points = sweep_budgets(playback, history).points
    assert [point.compute for point in points] == pytest.approx([0, 0.1, 0.25, 1], abs=0.03)
    assert points[2].accuracy.value == history.right.mean()
    assert points[3].accuracy.value > points[0].accuracy.value


@pytest.mark.parametrize(
    ("package", "command"), [("plotly", ["report"]), ("optuna", ["tune", "--aim", "least error"])]
)
def test_a_missing_extra_is_named(brief_robot, monkeypatch, package, command):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf"needs {package}.*pip install '\.\[tools\]'"):
        brief_robot.mpdf(*command)
