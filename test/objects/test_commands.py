"""The commands, and the journal, on recordings of detections."""

import json
import re
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from mpdf_ros.analysis.history import Chronicle
from mpdf_ros.analysis.objects.simple_fusion import fuse
from mpdf_ros.analysis.report import pictures
from mpdf_ros.config import load_config
from mpdf_ros.core.driving import drive
from mpdf_ros.errors import InputError
from mpdf_ros.kernels.boxes import BOX, BOXED, IMAGE, LABEL, SCORE, SOLID, WIDTH
from mpdf_ros.objects import FrameDecision, FrameRecord, GradedFrame, make_arbiter, make_inputs
from mpdf_ros.objects.outputs import detection_array
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.bag_writer import build
from mpdf_ros.replay.message_types import known_types
from mpdf_ros.replay.object_scores import hits
from mpdf_ros.storage.journal import JournalWriter, open_journal
from support.bags import planted_robot
from support.browser import Report, overlap
from support.journals import journalled
from support.street import (
    CAMERA,
    CAR,
    PERSON,
    START,
    Run,
    Thing,
    configure,
    detections,
    message,
    record,
    street,
    timed,
)

FRAMES = 30
LOOKS = "all => all.map(one => getComputedStyle(one)).map(s => `${s.stroke} ${s.strokeDasharray}`)"


def mpdf(*arguments):
    return planted_robot.mpdf(*arguments).output


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("street"), street(FRAMES))


@pytest.fixture(scope="module")
def zoned(tmp_path_factory):
    zone = {"frame": "base", "polygon": [0, -3, 25, -3, 25, 3, 0, 3]}
    return record(tmp_path_factory.mktemp("zone"), street(FRAMES), {"objects.zone": zone})


def test_replay_logs_what_the_core_decides(recording, tmp_path):
    said = mpdf("replay", *recording, "--out", tmp_path / "log")
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert f"{FRAMES} labelled" in said and "AP person" in said
    for line, frame in zip(lines, Run(timed(street(FRAMES))).frames, strict=True):
        assert [o["label"] for o in line["objects"]] == [o.label for o in frame.objects]
        assert line["objects"][0]["box"] == pytest.approx(frame.objects[0].box)


def test_init_writes_a_config_that_replays(recording, tmp_path):
    mpdf("init", recording[0], "--out", tmp_path / "made.yaml", "--outcomes", "/truth")
    mpdf("replay", recording[0], "--config", tmp_path / "made.yaml", "--out", tmp_path / "log")
    last = json.loads((tmp_path / "log").read_text().splitlines()[-1])
    assert set(last["objects"][0]["seen_by"]) == {"small", "large", "lidar"}


def test_audit_scores_each_detector_by_label_and_size(recording):
    rows = json.loads(mpdf("audit", *recording, "--json"))["detectors"]
    found = {(row["source"], row["label"], row["size"]): row for row in rows}
    assert found["lidar", "car", "all"]["precision"] > found["lidar", "person", "all"]["precision"]
    assert ("mpdf", "car", "small") in found
    assert "Precision" in mpdf("audit", *recording, "--no-learning")


def test_explain_tells_who_saw_and_who_missed(recording):
    said = mpdf("explain", *recording)
    assert "most contested" in said and "saw nothing there" in said and "It was there" in said
    assert f"Stamp {START + 10**9}" in mpdf("explain", *recording, "--at", "1")
    with pytest.raises(InputError, match="no frame near"):
        mpdf("explain", *recording, "--at", "500")


def test_explain_names_what_is_in_the_zone_and_what_a_refinement_brought(tmp_path):
    person, car = Thing(PERSON, 10, 0), Thing(CAR, 11, 0)
    said = {"small": [person, car], "lidar": [car], "large": [person, car, Thing(PERSON, 30, 9)]}
    zone = {"frame": "base", "polygon": [0, -1, 12, -1, 12, 1, 0, 1], "labels": ["person"]}
    changes = {"sources.large.topic": "", "sources.large.refine.topic": "/large"}
    changes |= {"objects.zone": zone, "deliberation.refine_budget": 1, "outcomes.topic": ""}
    events = [detections(name, n, things) for n in (0, 1) for name, things in said.items()]
    told = mpdf("explain", *record(tmp_path, events, changes), "--at", "0.1")
    assert "large refined, with 3 detections." in told
    assert re.search(r"In it: person \d \([\d.]+%\)\.", told)


def test_with_no_camera_explain_places_objects_in_metres(tmp_path):
    events = [detections("lidar", 0, [Thing(CAR, 20, 5)])]
    changes = {"objects.camera_info": "", "outcomes.topic": ""}
    changes |= {f"sources.{name}.topic": "/lidar" for name in ("small", "large")}
    assert "car 1 at (20.0, 5.0) m:" in mpdf("explain", *record(tmp_path, events, changes))


def test_the_report_draws_the_frame_of_the_chosen_decision(recording, browser, tmp_path):
    mpdf("report", *recording, "--out", tmp_path / "report.html")
    report, frames = Report(browser, tmp_path / "report.html"), Run(timed(street(FRAMES))).frames
    assert report.text("header p") == f"{FRAMES} frames in 0:03, {FRAMES} with labels"
    assert "sample of" in report.text("#sample")
    assert re.search(r"config (\w+)", report.text("footer"))[1] in report.explained()
    seen, looks = set(), {}
    for row in range(0, 80, 8):
        report.go(f"#{row}")
        at = report.text("#when").removeprefix("Decision at ")
        assert report.text("#picture-when") == f"Frame at {at}"
        seen.add(frame := frames[round(10 * float(at[2:]))])
        for kind, low, high in ("believed", 0.5, 2), ("doubtful", 0.2, 0.5), ("rejected", 0, 0.2):
            drawn = report.page.locator(f"#views .image polygon.{kind}")
            assert drawn.count() == sum(low <= o.confidence < high for o in frame.objects)
            looks |= dict.fromkeys(drawn.evaluate_all(LOOKS), kind)
        chosen = next(o for o in frame.objects if f"Object {o.id}\n" in report.text("#decision"))
        assert report.page.text_content("#views .image text.chosen").startswith(chosen.label)
        captions = report.boxes("#views text")
        assert len(captions) > 2 and not any(overlap(*two) for two in combinations(captions, 2))
    assert len(seen) == 10 and {"believed", "rejected"} <= set(looks.values())
    report.page.click("#layers button:has-text('lidar')")
    assert report.page.locator("#views title", has_text="lidar").count() == 0
    assert report.problems == []


def test_with_a_zone_the_report_follows_its_decisions(zoned, browser, tmp_path):
    mpdf("report", *zoned, "--out", tmp_path / "report.html")
    report = Report(browser, tmp_path / "report.html", fragment="#12")
    assert report.text("#picture-when") == "Frame at 0:01.200"
    assert report.page.locator("#confusion th").all_inner_texts()[1:3] == ["clear", "occupied"]
    assert report.boxes("#views .ground .zone")[0]["height"] > 50
    assert report.page.locator("#sample").count() == 0 and report.problems == []


def test_a_long_run_keeps_fewer_pictures_and_each_decision_finds_its_own(monkeypatch):
    monkeypatch.setattr(pictures, "MOST_ROWS", 300)
    album, chronicle = pictures.Album(configure()), Chronicle(configure())
    for happening in Run(timed(street(FRAMES))).happened:
        album.add(happening)
        chronicle.add(happening)
    history = chronicle.history().where(slice(FRAMES))
    tables, about = album.packed()
    shown_ms = tables["frames"]["ms"][album.pictures_of(history)]
    assert about["stride"] > 1
    assert shown_ms.tolist() == [100 * (n - n % about["stride"]) for n in range(FRAMES)]


def test_each_camera_has_a_view_and_poses_on_a_map_stay_in_sight():
    config, happened = configure(), Run(timed(street(3))).happened
    album = pictures.Album(configure({"sources.large.camera_info": "/rear"}))
    for frame in (h for h in happened if isinstance(h, FrameRecord) and h.sightings):
        frame.sightings["large"][:, IMAGE] = 1
        for rows in (frame.fused, *frame.sightings.values()):
            rows[:, SOLID.start] += 500_000
        album.add(frame)
    tables, about = album.packed()
    assert [view.get("title") for view in about["views"]] == ["/camera_info", "/rear", None]
    shapes = tables["shapes"]
    assert set(shapes["layer"][shapes["view"] == 1]) == {list(config.sources).index("large")}
    assert pictures.LEVELS / about["views"][2]["scale"] < 100


def test_compare_sets_the_objects_beside_each_detector_and_a_simple_fusion(recording):
    tally = Run(timed(street(FRAMES))).tally()
    told = mpdf("compare", *recording)
    for name, source in ("lidar alone", "lidar"), ("mpdf", None):
        figures = (f"{tally.score(source, label).average_precision:.1%}" for label in (CAR, PERSON))
        assert re.search(" +".join((name, *figures)), told)
    assert re.search(r"weighted boxes fusion +9\d", told)


def test_the_simple_fusion_is_that_of_ensemble_boxes():
    peer = pytest.importorskip("ensemble_boxes").weighted_boxes_fusion
    rows = np.zeros((4, WIDTH))
    rows[:, SCORE], rows[:, LABEL], rows[:, BOXED] = (0.9, 0.6, 0.5, 0.8), (0, 0, 1, 0), 1
    rows[:, BOX] = np.array([[1, 1, 5, 5], [1, 1.5, 5, 5], [1, 1, 5, 5], [6, 6, 9, 9]]) / 10
    detectors = rows[:1], rows[1:3], rows[3:]
    boxes, scores, _ = peer(*([r[:, c].tolist() for r in detectors] for c in (BOX, SCORE, LABEL)))
    fused = fuse(detectors)
    assert fused[:, SCORE] == pytest.approx(scores) and fused[:, BOX] == pytest.approx(boxes)


def test_compare_judges_objects_by_average_precision_and_a_zone_by_its_decisions(recording, zoned):
    worse = "--new-set", "sources.large.topic=/small", "--new-set", "sources.lidar.topic=/small"
    tally = Run(timed(street(FRAMES))).tally()
    mean = np.mean([tally.score(None, label).average_precision for label in (CAR, PERSON)])
    assert f"ap went from {mean:.1%} to" in mpdf("compare", *recording, *worse)
    same = mpdf("compare", *recording, "--new-set", "objects.min_confidence=0.2")
    assert same.startswith(f"0 of {FRAMES} frames differ") and "No regression" in same
    told = mpdf("compare", *zoned, "--new-set", "abstention.min_confidence=0.999")
    assert "accuracy went from" in told and "ap went" not in told
    with pytest.raises(InputError, match="must agree"):
        mpdf("compare", *recording, "--new-config", zoned[2])
    with pytest.raises(InputError, match=r"needs objects\.zone"):
        mpdf("compare", *recording, "--against", "/small")


def test_tune_finds_the_confidence_to_publish_at(recording, tmp_path):
    pytest.importorskip("optuna")
    out = tmp_path / "tuned.yaml"
    quick = "--trials", 1, "--jobs", 1, "--hold-out", 0.5, "--out", out
    told = mpdf("tune", *recording, "--aim", "precision over 90%", *quick)
    least = load_config(out).objects.min_confidence
    graded = [h for h in Run(timed(street(FRAMES))).happened if isinstance(h, GradedFrame)][15:]
    kept = [(g.record.fused[g.record.fused[:, SCORE] >= least], g.truth) for g in graded]
    precision = np.mean(np.concatenate([hits(*frame) for frame in kept]) >= 0)
    assert "most recall" in told and "Judged on 15 frames" in told and least > 0.2
    assert re.search(rf"precision .*\) +{precision:.1%} \(", told)
    with pytest.raises(InputError, match="no figure 'error'; it has ap, ece"):
        mpdf("tune", *recording, "--aim", "error under 2%", *quick)


def test_a_topic_of_the_wrong_type_is_refused(recording, tmp_path):
    with pytest.raises(InputError, match=r"sources\.small.*detection array"):
        mpdf(
            "replay", *recording, "--out", tmp_path / "log", "--set=sources.small.topic=/tf_static"
        )


def test_a_journal_repeats_the_frames_exactly(tmp_path):
    policy, stream = load_policy("cascade"), timed(street(FRAMES))
    arbiter = make_arbiter(configure(), policy)
    list(drive(arbiter, stream[:61], live=True))
    journal = JournalWriter(tmp_path, 10**8, pytest.fail)
    for now_ns, event in stream[61:]:
        journalled(journal, arbiter, now_ns, event)
    journal.close()
    (segment,) = open_journal(tmp_path, pytest.fail)
    again = drive(segment.restore(policy), segment.events(), live=True)
    published = list(segment.decisions())
    assert published[0].objects
    assert [h for h in again if isinstance(h, FrameDecision)] == published


@pytest.mark.parametrize(
    "kind",
    [
        "vision_msgs/msg/Detection2DArray",
        "vision_msgs/msg/Detection3DArray",
        "yolo_msgs/msg/DetectionArray",
    ],
)
def test_each_type_that_is_published_reads_back(kind):
    car, config = Thing(CAR, 20, 5), configure()
    frame = Run(timed([detections(name, 0, [car]) for name in config.sources])).frames[0]
    sent = build(known_types("jazzy"), kind, detection_array(frame, kind, config))
    (event,) = make_inputs(config).events("/small", kind, sent, START)
    assert (event.labels, event.scores) == ((CAR,), (frame.objects[0].confidence,))
    assert event.boxes is None if "3D" in kind else event.boxes[0] == pytest.approx(car.box)
    assert event.solids is None if "2D" in kind else event.solids[0] == pytest.approx(car.solid)


def test_a_cropped_and_binned_camera_is_modelled_as_its_images_are():
    kind, fields = message(CAMERA)
    roi = {"x_offset": 80, "y_offset": 40, "width": 800, "height": 400}
    info = build(known_types("jazzy"), kind, fields | {"roi": roi, "binning_x": 2, "binning_y": 2})
    (model,) = make_inputs(configure()).events("/camera_info", kind, info, START)
    assert (model.width, model.height) == (400, 200)
    assert model.projection[:8] == (250, 0, 200, 0, 0, 250, 100, 0)


def test_an_unknown_class_is_counted_and_a_strange_layout_is_no_opinion():
    inputs = make_inputs(configure())
    kind, fields = message(detections("small", 0, [Thing(CAR, 20, 5)] * 2))
    fields["detections"][0]["results"][0]["hypothesis"]["class_id"] = "dog"
    sent = build(known_types("jazzy"), kind, fields)
    (event,) = inputs.events("/small", kind, sent, START)
    assert event.labels == (CAR,) and "'dog'" in event.skipped[0][0]
    strange = SimpleNamespace(header=sent.header, detections=[1])
    malformed, opinion = inputs.events("/small", kind, strange, START)
    assert "layout" in malformed.problem and opinion.probabilities is None


def test_an_empty_message_of_a_users_own_3d_type_is_still_3d():
    inputs, types = make_inputs(configure()), known_types("jazzy")
    for things in [Thing(CAR, 20, 5)], []:
        sent = build(types, *message(detections("lidar", 0, things)))
        (event,) = inputs.events("/lidar", "my_msgs/msg/Obstacles", sent, START)
        assert (event.boxes, len(event.solids)) == (None, len(things))


def test_a_message_past_every_limit_is_refused_before_it_is_read():
    inputs = make_inputs(configure())
    header = build(known_types("jazzy"), *message(detections("small", 0, []))).header
    endless = SimpleNamespace(header=header, detections=range(10**9), transforms=range(10**9))
    malformed, opinion = inputs.events("/small", "Detection2DArray", endless, START)
    assert "at most 32768" in malformed.problem and opinion.probabilities is None
    assert "at most 32768" in inputs.events("/tf_static", "TFMessage", endless, START)[0].problem
