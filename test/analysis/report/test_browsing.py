"""Zooming, resizing and linking, and what the page shows of conflicts, subjects and old logic."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from mpdf_ros.analysis.text import clock
from support.bags import planted_site

pytest.importorskip("plotly")
pytest.importorskip("playwright")

from mpdf_ros.analysis.report.colours import label_colours, source_colours
from mpdf_ros.analysis.report.page import Origin, write_page
from mpdf_ros.analysis.report.sweep import Sweep
from support.browser import Report, overlap

NAMES = [f"the_long_range_forward_looking_{end}" for end in ("camera", "lidar", "radar")]
CLIPPED = """selector => [...document.querySelectorAll(selector)]
  .filter(box => box.scrollWidth > box.clientWidth + 1).length"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return planted_site.patrol(tmp_path_factory.mktemp("long_names"), NAMES)


@pytest.fixture(scope="module")
def run(site):
    return site.playback().history()


@pytest.fixture(scope="module")
def opened(browser, site):
    site.mpdf("report", "--against", "/stop", "--out", out := site.bag.parent / "report.html")
    return Report(browser, out)


@pytest.fixture
def report(opened):
    opened.resize(1400)
    opened.go("#1")
    opened.go("#0")
    yield opened
    assert opened.problems == []


@pytest.mark.parametrize("width", [1100, 768, 390])
def test_after_a_zoom_and_a_resize_nothing_is_covered_or_cut_off(report, width):
    height = report.boxes("#timeline")[0]["height"]
    report.page.click("#zoom-in")
    span = report.span()
    report.resize(width)
    timeline, drawing = report.boxes("#timeline, #timeline .main-svg")[:2]
    assert (timeline["height"], report.span()) == (height, span)
    assert drawing == pytest.approx(timeline, abs=1)
    assert not any(overlap(*pair) for pair in combinations(report.boxes(".card"), 2))
    assert report.page.evaluate("document.documentElement.scrollWidth") <= width
    assert report.page.evaluate(CLIPPED, ".card:has(.audit), aside, .chart, #timeline") == 0
    words = report.boxes("#timeline .annotation-text, #timeline .ytick text, #curves li")
    assert not any(overlap(*pair) for pair in combinations(words, 2))
    assert min(box["x"] for box in words) >= timeline["x"]


def test_the_filter_has_room_for_its_longest_text(report):
    lacking = report.page.evaluate("""() => {
      const menu = document.getElementById("kind");
      const pen = document.createElement("canvas").getContext("2d");
      pen.font = getComputedStyle(menu).font;
      return [...menu.options].map(({ text }) => pen.measureText(text).width - menu.clientWidth);
    }""")
    assert len(lacking) > 3 and max(lacking) < -25  # its padding and its arrow


def test_another_address_in_the_same_tab_shows_its_decision(report):
    for row in (370, 58):
        report.go(f"#{row}")
        assert report.text("#when") == f"Decision at {clock(row * 10**8)}"
    report.page.go_back()
    report.page.wait_for_selector("#when:has-text('0:37.000')")
    report.go("#99999&from=x&to=3&step=constructor&subject=nobody")
    assert (report.span(), report.page.input_value("#kind")) == (pytest.approx([0, 40]), "all")


def test_a_link_keeps_the_decision_the_zoom_and_the_filter(report):
    report.zoom(10, 20)
    report.click(15.05)
    report.page.select_option("#kind", "in conflict")
    link, span = report.page.evaluate("location.hash"), report.span()
    report.go("#0")
    assert report.span() == pytest.approx([0, 40])
    report.go(link)
    assert report.span() == pytest.approx(span, abs=0.002)
    assert report.page.input_value("#kind") == "in conflict"
    assert report.text("#when") == "Decision at 0:15.000"


def test_a_key_that_is_held_down_writes_the_address_when_it_is_let_go(report):
    for _ in range(4):
        report.page.keyboard.down("ArrowRight")
    assert report.text("#when") == "Decision at 0:00.400"
    assert report.page.evaluate("location.hash") == "#1"
    report.page.keyboard.up("ArrowRight")
    assert report.page.evaluate("location.hash") == "#4"


def test_zoom_in_after_a_drag_stays_there_and_a_double_click_keeps_the_decision(report):
    report.zoom(20, 32)
    report.page.click("#zoom-in")
    assert report.span() == pytest.approx([24.5, 27.5], abs=0.1)
    report.double_click(25)
    assert report.span() == pytest.approx([0, 40])
    assert report.text("#when") == "Decision at 0:00.000"


def test_the_failure_is_named_framed_and_linked(report):
    assert report.text(".lead").startswith(f"{NAMES[0]} failed from 0:14 to 0:24")
    frame, _cursor = report.timeline("layout.shapes")
    assert (frame["x0"], frame["x1"]) == pytest.approx((13.5, 23.9))
    report.page.click("section:has(> h3:text-is('Failures')) a")
    report.until("document.getElementById('timeline').layout.xaxis.range[0] > 0")
    start, end = report.span()
    assert 10 < start < 13.5 and 24 < end < 28


def test_the_old_logic_is_a_band(report, site):
    assert report.lanes()[:3] == ["truth", "decision", "/stop"]
    band = next(t for t in report.timeline("data") if t["text"][0][0].startswith("/stop: "))
    assert band["z"][0][3:300] == site.truth[:297].tolist()
    report.go("#307")
    assert "/stop said blocked, which differs." in report.text("#decision")
    assert "mpdf was earlier by 300 ms" in report.text("#against")


def test_the_confusion_table_counts_the_decisions(report, run):
    pairs = 2 * run.rows["truth"] + run.rows["label"]
    cells = report.page.locator("#confusion td").all_inner_texts()
    assert list(map(int, cells)) == np.bincount(pairs).tolist()


def test_the_page_names_the_threshold_and_what_accuracy_is_of(report):
    assert "abstention.min_confidence" in report.text("figure:has-text('Error against coverage')")
    assert "right, of the decisions with an outcome" in report.text("header")


def test_a_source_has_one_colour_in_every_chart(report, run):
    colours = source_colours(run.config)
    *diagrams, _vote, votes, curves, credit = report.charts()
    assert [diagram[-1]["line"]["color"] for diagram in diagrams] == colours
    assert votes[0]["marker"]["color"][-3:] == credit[0]["marker"]["color"] == colours
    assert not {curve.get("line", {}).get("color") for curve in curves} & set(colours)
    lines = {(t["name"], t["line"]["color"]) for t in report.timeline("data") if "line" in t}
    assert {line for line in lines if line[0] in NAMES} == set(zip(NAMES, colours, strict=True))


def test_with_no_truth_the_page_shows_conflict_and_no_trust_or_dashes(browser, patrol, tmp_path):
    patrol.mpdf("report", "--set", "outcomes.topic=", "--out", tmp_path / "report.html")
    report = Report(browser, tmp_path / "report.html")
    assert report.text(".lead").startswith("camera disagreed with the others from 0:14 to 0:24")
    headings = report.page.locator("#timeline .annotation-text").all_text_contents()
    assert [heading.split()[0] for heading in headings] == ["Conflict,", "Confidence"]
    odd = next(trace for trace in report.timeline("data") if trace.get("name") == "camera")
    assert np.interp(18, odd["x"], odd["y"]) > 0.35 > 0.15 > np.interp(32, odd["x"], odd["y"])
    assert report.page.locator(".audit, #confusion").count() == 0
    assert report.page.locator(".conflict h3").all_inner_texts()[1:] == [
        "The worst stretches",
        "Who parts from whom",
    ]
    assert "Worth" not in report.text("#decision")
    assert report.text("#label").startswith("mpdf label ")
    assert report.problems == []


def test_19_labels_have_19_colours_and_ill_health_is_no_mistake(browser, run, tmp_path):
    labels = tuple(f"activity {number}" for number in range(19))
    config = run.config.model_copy(update={"labels": labels, "safe_label": None})
    rows = run.rows[:19].copy()
    rows["label"], rows["truth"], rows["health"][:, 0] = range(19), -1, len(run.words)
    rows["fresh"] = False
    history = replace(run, config=config, rows=rows, words=(*run.words, "wrong"))
    write_page(tmp_path / "report.html", history, Origin("bag", "", "", []), Sweep())
    report = Report(browser, tmp_path / "report.html")
    swatches = report.page.locator("#legend [class='swatch ']")
    assert len(set(swatches.evaluate_all("all => all.map(one => one.style.color)"))) == 19
    band = report.timeline("data")[0]
    assert len({band["colorscale"][label][1] for label in band["z"][0]}) == 19
    assert "health: unreliable" in report.text("#decision")
    assert "wrong" not in report.text("main").lower()
    many = config.model_copy(update={"labels": tuple(map(str, range(300)))})
    assert len(set(label_colours(many))) == 300


def test_subjects_have_a_band_each_and_can_be_shown_alone(browser, junction, tmp_path):
    junction.mpdf("report", "--out", tmp_path / "report.html")
    report, west = Report(browser, tmp_path / "report.html"), planted_site.LIGHTS[2]
    assert report.lanes() == ["east", "north", west, *planted_site.SOURCES]
    report.page.select_option("#subject", label=west)
    assert report.lanes() == ["truth", "decision", *planted_site.SOURCES]
    assert report.timeline("data")[0]["z"][0] == junction.truth[:, 2].tolist()
    assert "changed (19)" in report.text("#kind")
    report.page.select_option("#kind", "changed")
    report.click(4.55)
    report.page.keyboard.press("ArrowRight")
    assert report.text("#when") == "Decision at 0:05.000"
    assert report.text("#decision .subject") == f"Subject {west}"
    assert f"At 0:05.000, on '{west}'," in report.explained()
    report.page.click("section:has(> h3:text-is('Each subject')) a")
    report.page.wait_for_selector("#decision .subject:has-text('east')")
    assert report.problems == []
