import base64
import io
import json
import re
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from rosbags.typesys import Stores, get_typestore

from mpdf_ros.config import Config
from mpdf_ros.errors import InputError
from mpdf_ros.replay.recording import Recording
from mpdf_ros.replay.truth import read_truth
from mpdf_ros.replay.truth_times import Span
from mpdf_ros.teaching.moment import Moment
from mpdf_ros.teaching.page import frames, write_page
from support.bags.examples import write_entries, write_typed_sqlite
from support.bags.sensors import IMAGE, MS, SCAN, beams, depth_image, depths, stream
from support.messages import NOW, STRING

COMPRESSED = "sensor_msgs/msg/CompressedImage"
LABELS = ("grass", "gravel", "mud")
NEXT_CAPTION = """new Promise((tell, fail) => {
  setTimeout(fail, 10000);
  const caption = document.querySelector("figcaption");
  new MutationObserver(() => tell(caption.textContent)).observe(caption, { childList: true });
})"""
STAMPS = [NOW + ms * MS + 1 for ms in (3000, 4000, 6500)]


def configured(labels=LABELS, sources=("eye", "wheels")):
    sections = {name: {"topic": f"/source_{i}"} for i, name in enumerate(sources)}
    return Config.model_validate({"labels": labels, "sources": sections})


def moment(stamp_ns, config, hz=10):
    """The first source says label 0, and 1 when refined. The others are silent."""
    stamps = stamp_ns + np.arange(-3 * hz, 3 * hz + 1) * (10**9 // hz)
    opinions = np.zeros((len(stamps), 2 * len(config.sources), len(config.labels)))
    opinions[:, 0, :2] = 0.7, 0.3
    opinions[3 * hz, len(config.sources), 1] = 1
    return Moment(stamp_ns, stamps, opinions)


def raw(t):
    """Its red tells the time, in steps of 0.05 s."""
    pixels = np.full((12, 16, 3), (round(20 * t), 0, 0), np.uint8)
    return {"height": 12, "width": 16, "step": 48, "encoding": "rgb8", "data": pixels.ravel()}


def packed(picture, kind="PNG", name="png", header=b""):
    picture.save(file := io.BytesIO(), kind)
    return {"format": name, "data": np.frombuffer(header + file.getvalue(), np.uint8)}


def compressed(t):
    return packed(Image.new("RGB", (16, 12), (round(20 * t), 0, 0)), "JPEG", "jpeg")


def camera(topic="/camera/image_raw", type_name=IMAGE, content=raw, **keys):
    return stream(topic, type_name, content, **{"seconds": 10, "hz": 4, **keys})


def restamped(entries, clock):
    for topic, type_name, received_ns, fields in entries:
        header = {"stamp": clock(fields["header"]["stamp"])}
        yield topic, type_name, received_ns, {**fields, "header": header}


def picture_of(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2])))


def time_of(uri):
    return pytest.approx(picture_of(uri).getpixel((0, 0))[0] / 20, abs=0.11)


class Asked:
    """A page about a bag of these streams."""

    def __init__(self, folder, *streams, config=None, topics=(), stamps=STAMPS, path=None):
        entries = [("/words", STRING, NOW, {}), *(entry for one in streams for entry in one)]
        self.warnings, self.path, config = [], folder / "ask.html", config or configured()
        path = path or write_entries(folder / "bag", entries)
        recording = Recording(path, warn=self.warnings.append)
        write_page(self.path, recording, config, [moment(ns, config) for ns in stamps], topics)
        found = re.search(r'application/json">(.*?)</script>', self.path.read_text())
        self.views = {view["topic"]: view for view in json.loads(found[1])["views"]}

    def drawings(self, topic="/camera/image_raw"):
        """Those around the first moment, by their milliseconds from it."""
        view = self.views[topic]
        return {frame["ms"]: view["drawings"][frame["drawing"]] for frame in view["frames"][0]}


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):
    """One for all the tests, which also shows that pages do not mix their answers."""
    from support.browser import Report

    opened = Report(browser, Asked(tmp_path_factory.mktemp("first")).path)
    yield opened
    opened.page.close()


@pytest.fixture
def visit(tab):
    def visit(asked):
        tab.page.goto(asked.path.as_uri())
        tab.page.wait_for_selector("body[data-ready]")
        return tab.page

    yield visit
    assert tab.problems == []


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, folder, key="Control+s"):
    with page.expect_download() as download:
        press(page, key)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def truth_in(path, labels):
    outcomes = read_truth(path, labels, Span(NOW, NOW + 10**10), pytest.fail)
    return [(outcome.start_ns, *outcome.labels) for outcome in outcomes]


def test_keys_answer_skip_and_correct_and_the_csv_is_read_back_to_the_nanosecond(visit, tmp_path):
    page = visit(Asked(tmp_path))
    assert page.locator("#choices [aria-pressed=true]").count() == 0
    press(page, "1", "ArrowLeft", "2", "Space", "3", "1")
    assert page.inner_text("#summary") == "2 labelled, 1 skipped, 0 to go"
    path = saved(page, tmp_path, "Enter")
    assert path.read_text() == "stamp_ns,label\n{},gravel\n{},\n{},mud\n".format(*STAMPS)
    assert truth_in(path, LABELS) == [(STAMPS[0], "gravel"), (STAMPS[2], "mud")]


def test_a_held_key_answers_once_and_space_skips_after_a_click(visit, tmp_path):
    page = visit(Asked(tmp_path))
    page.keyboard.down("1")
    page.keyboard.down("1")
    page.keyboard.up("1")
    page.click("#choices button:has-text('mud')")
    press(page, "Space")
    assert page.inner_text("#summary") == "2 labelled, 1 skipped, 0 to go"


def test_progress_survives_a_reload_and_stays_with_its_page(visit, tmp_path):
    first, second = Asked(tmp_path / "first"), Asked(tmp_path / "second")
    press(visit(first), "3")
    assert visit(second).inner_text("#place") == "Moment 1 of 3"
    page = visit(first)
    assert page.inner_text("#place") == "Moment 2 of 3"
    press(page, "Backspace")
    assert page.text_content("#choices [aria-pressed=true]") == "3mud"


def test_it_works_and_says_so_where_storage_is_refused(browser, tmp_path):
    with browser.new_page() as page:
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1 }})")
        page.goto(Asked(tmp_path).path.as_uri())
        page.wait_for_selector("#unkept")
        press(page, "2")
        assert truth_in(saved(page, tmp_path), LABELS) == [(STAMPS[0], "gravel")]


def test_users_text_stays_text_in_the_page_and_in_a_spreadsheet(visit, tmp_path):
    labels = ("</script><img src=x>", "=1+1", "-1", '@a, "b"; $style', "Geröll")
    config, stamps = configured(labels, ["<i>eye"]), [NOW + i * 10**9 for i in range(5)]
    page = visit(Asked(tmp_path, config=config, stamps=stamps))
    assert page.text_content(".source") == f"<i>eye {labels[0]} 70%=1+1 30%"
    press(page, *"12345")
    path = saved(page, tmp_path)
    assert not re.search(r',"?[=+@-]', path.read_text())
    assert truth_in(path, labels) == list(zip(stamps, labels, strict=True))


def test_a_digit_is_its_own_key_and_labels_past_the_keys_are_clicked(visit, tmp_path):
    labels = ("0", "1", *(f"activity {i}" for i in range(38)))
    page = visit(Asked(tmp_path, config=configured(labels)))
    press(page, "0", "Z")
    page.click("#choices button:has-text('activity 37')")
    answers = [label for _, label in truth_in(saved(page, tmp_path), labels)]
    assert answers == ["0", "activity 33", "activity 37"]
    colours = page.eval_on_selector_all("#choices .swatch", "s => s.map(e => e.style.background)")
    assert len(set(colours)) == len(labels)


def test_it_shows_the_sources_and_steps_and_plays_through_the_frames(visit, tmp_path):
    page = visit(Asked(tmp_path, camera(), camera("/scan", SCAN, beams({0: 1.0}))))
    said = ["eye grass 70%gravel 30%", "↳ refined gravel 100%", "wheels no opinion"]
    assert page.locator(".source").all_text_contents() == said
    assert page.locator("#sources rect").count() == 61 + 1
    assert time_of(page.get_attribute("img", "src")) == 3
    press(page, ",", ",")
    assert time_of(page.get_attribute("img", "src")) == 1
    press(page, "Enter")
    assert page.evaluate(NEXT_CAPTION).startswith("/camera/image_raw · ")
    press(page, "ArrowRight")
    assert time_of(page.get_attribute("img", "src")) == 4
    for width in (768, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
        assert page.evaluate(size) == [width, 900]


def test_a_frame_from_another_time_is_marked(visit, tmp_path):
    page = visit(Asked(tmp_path, camera(seconds=2.25)))
    assert "−1.00 s, the nearest" in page.inner_text("figcaption.warning")
    press(page, "1", "1")
    assert "nothing around this moment" in page.inner_text("figcaption.warning")
    assert not page.is_visible("img")


@pytest.mark.parametrize(
    "entries",
    [
        pytest.param(camera(late=lambda t: 0.9), id="late"),
        pytest.param(camera(late=lambda t: 0.4 * (t % 1 == 0)), id="out of order"),
        pytest.param(camera(late=lambda t: 10**6), id="simulated"),
        pytest.param(camera(type_name=COMPRESSED, content=compressed), id="compressed"),
        pytest.param(restamped(camera(late=lambda t: 0), lambda ns: 0), id="unstamped"),
        pytest.param(restamped(camera(late=lambda t: 0), lambda ns: ns - NOW), id="from boot"),
    ],
)
def test_frames_are_matched_by_stamp_or_else_by_receive_time(entries, tmp_path):
    drawings = Asked(tmp_path, entries).drawings()
    assert list(drawings) == list(range(-3000, 3001, 1000))
    assert [time_of(uri) for uri in drawings.values()] == list(range(7))


@pytest.mark.parametrize(("type_name", "sound"), [(IMAGE, raw), (COMPRESSED, compressed)])
def test_a_broken_frame_costs_only_itself(type_name, sound, tmp_path):
    def content(t):
        return {**sound(t), "data": sound(t)["data"][:99]} if t == 3 else sound(t)

    asked = Asked(tmp_path, camera(type_name=type_name, content=content))
    assert list(asked.drawings()) == [-3000, -2000, -1000, 250, 1000, 2000, 3000]
    assert "some frames on /camera/image_raw are left out" in asked.warnings[0]


def test_a_topic_that_cannot_be_decoded_costs_only_itself(tmp_path):
    store = get_typestore(Stores.LATEST)
    file = write_typed_sqlite(tmp_path / "bag", [*camera("/bad"), *camera()], store)
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE messages SET data = x'0001' WHERE topic_id = 1")
    asked = Asked(tmp_path, path=file)
    assert len(asked.drawings()) == 7
    assert "/bad is not shown: the messages on /bad do not fit" in asked.warnings[0]


def test_colour_is_chosen_before_depth_and_each_camera_once(tmp_path):
    names = ("/a/depth/image", "/a/infra1/image", "/b/image_raw", "/b/image_rect", "/c/image")
    scans = (camera(name, SCAN, beams(), hz=1) for name in ("/scan", "/source_1"))
    asked = Asked(tmp_path, *(camera(name, hz=1) for name in names), *scans)
    assert list(asked.views) == ["/b/image_raw", "/c/image", "/source_1"]


MILLIMETRES = Image.fromarray((1000 * depths(0.5)).astype(np.uint16))


@pytest.mark.parametrize(
    ("type_name", "content"),
    [
        (IMAGE, depth_image(depths(0.5))),
        (IMAGE, depth_image(depths(0.5), "16UC1")),
        (COMPRESSED, packed(MILLIMETRES, name="16UC1; compressedDepth png", header=bytes(12))),
    ],
)
def test_depth_is_lighter_where_it_is_nearer(type_name, content, tmp_path):
    asked = Asked(tmp_path, camera("/depth", type_name, content, hz=1))
    picture = picture_of(asked.drawings("/depth")[0])
    assert picture.getpixel((80, 80)) > 240 > 60 > picture.getpixel((5, 5))


def test_a_dense_scan_keeps_a_thin_obstacle_and_drops_invalid_beams(tmp_path):
    ranges = np.resize([np.inf, np.nan, 0, 99], 3601)
    ranges[901] = 1.5
    scan = {**beams(), "angle_min": 0, "angle_increment": np.pi / 1802, "ranges": ranges}
    asked = Asked(tmp_path, camera("/scan", SCAN, scan, hz=1))
    assert json.loads(asked.drawings("/scan")[0]) == [[0, 150]]


def test_thumbnails_shrink_to_keep_the_page_small(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "MOST_BYTES", 7 * 40_000)
    noise = packed(Image.effect_noise((800, 600), 60), "JPEG")
    asked = Asked(tmp_path, camera("/noise", COMPRESSED, noise, hz=1), stamps=STAMPS[:1])
    assert 10_000 < len(asked.drawings("/noise")[0]) < 40_000


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("/camera/image", "did you mean '/camera/image_raw'"),
        ("words", "/words is a std_msgs/msg/String, which cannot be shown"),
        ("/camera/image_raw", "cannot be shown: the encoding 'h264'"),
    ],
)
def test_a_topic_that_cannot_be_shown_is_refused(topic, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Asked(tmp_path, camera(content={**raw(0), "encoding": "h264"}), topics=[topic])
    assert not (tmp_path / "ask.html").exists()


def test_a_journal_shows_only_the_sources_and_a_fast_one_is_thinned(visit, tmp_path):
    config, page = configured(), tmp_path / "ask.html"
    warnings = []
    journal = SimpleNamespace(path=tmp_path, bag=None, warn=warnings.append)
    moments = [moment(STAMPS[0], config, hz=200)]
    write_page(page, journal, config, moments, start_ns=STAMPS[0] - 12_500_000_000)
    shown = visit(SimpleNamespace(path=page))
    assert "no image or scan" in warnings[0] and "at 12.5 s" in shown.inner_text("#about")
    assert not shown.is_visible("#seen")
    assert 100 < shown.locator("#sources rect").count() <= 151
    assert shown.locator("#sources svg").nth(1).locator("rect").count() == 1
    with pytest.raises(InputError, match="is a journal"):
        write_page(page, journal, config, moments, ["/scan"])
