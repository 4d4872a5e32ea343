"""One light, a camera and a roadside unit at 10 Hz, from a bag to what the planner is sent."""

import csv
import json

import pytest

from mpdf_ros.adapters.layouts import EARLIER
from mpdf_ros.config import load_config
from mpdf_ros.core.driving import drive
from mpdf_ros.core.effects import Decision, Lights
from mpdf_ros.core.subject import MOST_SUBJECTS
from mpdf_ros.errors import InputError
from mpdf_ros.lights.outputs import TYPE
from mpdf_ros.objects import make_arbiter
from mpdf_ros.policy import load_policy
from mpdf_ros.replay.bag_writer import build
from mpdf_ros.replay.bags import open_bag
from mpdf_ros.replay.events import bag_events
from mpdf_ros.replay.formats.base import Channel
from mpdf_ros.replay.message_types import MessageTypes, known_types
from support.bags.lights import (
    AMBER,
    EXTERNAL,
    GREEN,
    INTERNAL,
    LEFT,
    RED,
    RIGHT,
    START_NS,
    UNKNOWN,
    array,
    elements,
    lamps_in,
    write_lights,
)
from support.bags.planted_robot import mpdf
from support.paths import ROOT

CONFIG = ROOT / "config" / "autoware_lights.yaml"
MS = 10**6
NARROW = "/narrow"


def said(topic, *phases):
    """Each phase is its seconds, its lamps or None for silence, and perhaps their confidence."""
    frames = [phase[1:] for phase in phases for _ in range(round(10 * phase[0]))]
    for frame, lamps in enumerate(frames):
        stamp_ns = START_NS + frame * 100 * MS + 30 * MS * (topic == EXTERNAL)
        if lamps[0] is not None:
            yield stamp_ns + 10 * MS, topic, array(stamp_ns, {7: lamps})


@pytest.fixture
def junction(tmp_path):
    def play(camera, roadside, settings=None, narrow=()):
        """A function that gives the sets which went out between two times."""
        messages = [*said(INTERNAL, *camera), *said(EXTERNAL, *roadside), *said(NARROW, *narrow)]
        bag = write_lights(tmp_path / "bag", messages)
        third = {"sources.narrow": {"topic": NARROW, "max_age_ms": 300}} if narrow else {}
        config = load_config(CONFIG, third | (settings or {}))
        happenings = drive(make_arbiter(config, load_policy()), bag_events(bag, config))
        out = [h for h in happenings if isinstance(h, Lights)]
        return lambda start_s, end_s: {
            lights.shown[0].lamps if lights.shown else None
            for lights in out
            if start_s <= (lights.decided_ns - START_NS) / 1e9 < end_s
        }

    return play


def test_sources_that_agree_are_passed_on(junction):
    phases = (1, GREEN), (1, AMBER), (1, LEFT), (1, RED)
    between = junction(phases, phases)
    assert [between(i + 0.1, i + 1) for i in range(4)] == [{lamps} for _, lamps in phases]


@pytest.mark.parametrize("stop", [(AMBER, 0.5), (RED, 0.9)])
def test_a_green_ends_with_the_first_amber_or_sure_red(junction, stop):
    between = junction([(5, GREEN), (1, *stop)], [(6, GREEN)])
    assert between(4, 5) == {GREEN}
    assert between(5, 5.011) == between(5, 6) == {stop[0]}


def test_an_unsure_red_that_lasts_is_no_flicker(junction):
    assert junction([(5, GREEN), (1, RED, 0.5)], [(6, GREEN)])(5.4, 6) == {RED}


@pytest.mark.parametrize(("confidence", "lamps"), [(0.6, UNKNOWN), (0.8, GREEN), (0.0, GREEN)])
def test_a_camera_with_no_unit_must_be_sure_and_steady(junction, confidence, lamps):
    between = junction([(1, RED, confidence), (1, GREEN, confidence)], [(2, None), (0.1, RED)])
    assert (between(1, 1.25), between(1.4, 2)) == ({UNKNOWN}, {lamps})


@pytest.mark.parametrize("flicker", [(0.1, UNKNOWN, 0.0), (0.1, RED, 0.5), (0.5, None)])
def test_a_flicker_does_not_end_a_green(junction, flicker):
    assert junction([(3, GREEN), flicker, (1, GREEN)], [(4, GREEN)])(0.1, 4) == {GREEN}


def test_a_green_in_glare_does_not_beat_a_red(junction):
    assert junction([(1, RED), (2, GREEN)], [(3, RED, 0.9)])(0, 3) == {RED}


def test_a_green_in_glare_is_not_believed_while_the_unit_is_away(junction):
    between = junction([(2, RED), (3, GREEN)], [(1, RED), (4, None)])
    assert between(2.1, 5) == {UNKNOWN}


def test_a_frozen_unit_carries_a_green_for_less_than_an_amber(junction):
    between = junction([(5, GREEN), (4, UNKNOWN, 0.0)], [(9, GREEN)])
    assert (between(5, 6.9), between(7.1, 9)) == ({GREEN}, {UNKNOWN})


def test_a_dazzled_camera_does_not_back_a_frozen_unit(junction):
    between = junction([(5, GREEN), (4, GREEN, 0.6)], [(9, GREEN)])
    assert between(7.1, 9) == {UNKNOWN}


def test_a_camera_carries_on_when_the_unit_dies(junction):
    assert junction([(6, GREEN)], [(1, GREEN)])(0.1, 6) == {GREEN}


def test_a_unit_that_turns_green_is_believed_while_the_camera_is_blind(junction):
    between = junction([(3, UNKNOWN, 0.0)], [(1, RED), (2, GREEN)])
    assert (between(0.1, 1), between(1.1, 3)) == ({RED}, {GREEN})


@pytest.mark.parametrize(
    ("seen", "at_last"), [((UNKNOWN,), GREEN), ((RED,), UNKNOWN), ((RED, 0.6), UNKNOWN)]
)
def test_in_the_end_one_source_is_enough_unless_it_was_contradicted(junction, seen, at_last):
    between = junction([(1, *seen), (3, UNKNOWN)], [(4, GREEN)], {"lights.patience_ms": 2000})
    assert (between(1.1, 1.9), between(3.1, 4)) == ({UNKNOWN}, {at_last})


def test_two_cameras_in_the_same_glare_do_not_outvote_the_unit(junction):
    glare = (1, RED), (3, GREEN)
    assert junction(glare, [(4, RED, 0.9)], narrow=glare)(0, 4) == {RED}


def test_a_camera_and_the_unit_outvote_another_camera(junction):
    assert junction([(3, GREEN)], [(3, GREEN)], narrow=[(3, RED, 0.9)])(0.2, 3) == {GREEN}


def test_two_cameras_need_no_unit(junction):
    phases = (1, RED), (2, GREEN)
    assert junction(phases, [(0.5, RED)], narrow=phases)(1.1, 3) == {GREEN}


def test_arrows_for_different_lanes_are_no_agreement_to_carry_on(junction):
    assert junction([(6, LEFT)], [(3, RIGHT)])(0, 6) == {UNKNOWN}


def test_an_agreed_arrow_does_not_vouch_for_a_camera_that_sees_another(junction):
    between = junction([(4, LEFT), (2, RIGHT)], [(2, LEFT)])
    assert (between(0.1, 4), between(4, 6)) == ({LEFT}, {UNKNOWN})


def test_a_second_arrow_that_both_see_follows_without_a_stop(junction):
    both = (*LEFT, RIGHT[1])
    phases = (1, LEFT), (1, both)
    between = junction(phases, phases)
    assert (between(0.1, 2), between(1.1, 2)) == ({LEFT, both}, {both})


def test_a_light_that_nobody_names_is_unknown_and_then_left_out(junction):
    between = junction([(1, GREEN), (5, None), (0.1, RED)], [(1, GREEN)])
    assert (between(1.4, 3.8), between(4.3, 6)) == ({UNKNOWN}, {None})


def replayed(folder, messages, definitions=None):
    """With the config that `mpdf init` writes: the messages of the bag that comes out."""
    bag = write_lights(folder / "bag", messages, definitions)
    mpdf("init", bag, "--out", folder / "config.yaml")
    words = "--config", folder / "config.yaml", "--out", folder / "log", "--out-bag", folder / "out"
    mpdf("replay", bag, *words)
    return [message.content for message in open_bag(folder / "out").messages(["/arbiter/lights"])]


@pytest.mark.parametrize("definitions", [None, EARLIER])
def test_init_and_replay_turn_an_autoware_bag_into_one_for_its_planner(tmp_path, definitions):
    judged = INTERNAL.replace("internal", "judged")
    messages = [
        message for topic in (INTERNAL, EXTERNAL, judged) for message in said(topic, (1, LEFT))
    ]
    for _, topic, fields in messages:
        if topic == EXTERNAL:  # it knows of a light that is out of view
            fields["traffic_light_groups"] += array(0, {2**40: (RED,)})["traffic_light_groups"]
    out = replayed(tmp_path, messages, definitions)
    config = load_config(tmp_path / "config.yaml")
    assert (list(config.sources), config.lights.roadside) == (
        ["external", "internal"],
        ("external",),
    )
    assert all(lamps_in(message) == {7: LEFT, 2**40: RED} for message in out[2:]) and out[2:]
    assert hasattr(out[-1].traffic_light_groups[0], "predictions") == (definitions is None)
    assert (out[-1].stamp.sec, out[-1].stamp.nanosec) == (START_NS // 10**9, 930 * MS)
    last = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()[-2:]]
    assert {(line["subject"], line["label"]) for line in last} == {
        ("7", "arrow"),
        (str(2**40), "red"),
    }


def test_init_times_a_unit_whose_clock_is_ahead_by_receipt(tmp_path):
    ahead = [
        (at_ns, topic, {**fields, "stamp": fields["stamp"] + 500 * MS})
        for at_ns, topic, fields in said(EXTERNAL, (1, RED))
    ]
    out = replayed(tmp_path, [*said(INTERNAL, (1, UNKNOWN)), *ahead])
    assert lamps_in(out[-1]) == {7: RED}


def test_init_says_what_to_record_if_the_bag_has_only_outputs(tmp_path):
    topics = INTERNAL.replace("internal", "judged"), INTERNAL.replace("internal/", "")
    with pytest.raises(InputError, match="record the inputs too"):
        replayed(tmp_path, [message for topic in topics for message in said(topic, (1, RED))])


def test_a_source_whose_lights_find_no_room_is_not_called_dead(tmp_path):
    crowd = dict.fromkeys(range(100, 100 + MOST_SUBJECTS), (RED,))
    full = [(START_NS + i * 10**8, EXTERNAL, array(START_NS + i * 10**8, crowd)) for i in range(6)]
    bag = write_lights(tmp_path / "bag", [*full, *said(INTERNAL, (0.6, RED))])
    assert "dead" not in mpdf("replay", bag, "--config", CONFIG).output


def test_compare_reads_autowares_output_as_its_planner_does(tmp_path):
    judged, merged = INTERNAL.replace("internal", "judged"), (*UNKNOWN, *GREEN)
    theirs = said(judged, (1, RED), (1, UNKNOWN), (1, merged, 0.3))
    bag = write_lights(
        tmp_path / "bag", [*said(INTERNAL, (3, RED)), *said(EXTERNAL, (3, RED)), *theirs]
    )
    words = "--config", CONFIG, "--against", judged, "--out", tmp_path / "differ.csv"
    assert mpdf("compare", bag, *words).output.count("judged") == 1
    rows = list(csv.DictReader((tmp_path / "differ.csv").read_text().splitlines()))
    assert {(row["label"], row["against"]) for row in rows} == {("red", "green")}
    assert float(rows[0]["at"]) == pytest.approx(2, abs=0.1)


def test_predictions_are_passed_on(tmp_path):
    messages = [*said(INTERNAL, (0.5, GREEN)), *said(EXTERNAL, (0.5, GREEN))]
    soon = {"predicted_stamp": START_NS + 9 * 10**9, "simultaneous_elements": elements(RED)}
    for _, _, fields in messages[5:]:
        fields["traffic_light_groups"][0]["predictions"] = [{**soon, "information_source": "V2I"}]
    (state,) = replayed(tmp_path, messages)[-1].traffic_light_groups[0].predictions
    assert (state.predicted_stamp.sec, state.information_source) == (START_NS // 10**9 + 9, "V2I")
    assert [lamp.color for lamp in state.simultaneous_elements] == [1]


def test_a_unit_that_is_stale_for_most_of_the_bag_keeps_its_stamps_and_is_left_out(tmp_path):
    stuck = [
        (at_ns, topic, {**fields, "stamp": min(fields["stamp"], START_NS + 2030 * MS)})
        for at_ns, topic, fields in said(EXTERNAL, (10, GREEN))
    ]
    out = replayed(tmp_path, [*said(INTERNAL, (3, GREEN), (7, UNKNOWN)), *stuck])
    late = [lamps_in(message) for message in out if message.stamp.sec >= START_NS // 10**9 + 3]
    assert len(late) > 20 and all(lights == {7: UNKNOWN} for lights in late)


@pytest.mark.parametrize("distro", [None, "humble", "jazzy"])
@pytest.mark.parametrize("definitions", [None, EARLIER])
def test_both_layouts_are_read_from_a_bag_that_defines_neither(distro, definitions):
    store, lights = known_types("jazzy", definitions), {1: (LEFT,), 2: (GREEN,)}
    data = bytes(store.serialize_cdr(build(store, TYPE, array(START_NS, lights)), TYPE))
    warnings = []
    decoder = MessageTypes(distro).decoder(Channel("/lights", TYPE, "cdr", ""), warnings.append)
    assert (lamps_in(decoder.decode(data)), warnings) == ({1: LEFT, 2: GREEN}, [])


def test_a_bad_lamp_blinds_only_its_own_light(tmp_path):
    lights = {1: (RED, float("nan")), 2: (RED * 17,), 3: (RED,)}
    messages = [
        (START_NS + i * 10**8, INTERNAL, array(START_NS + i * 10**8, lights)) for i in range(5)
    ]
    assert lamps_in(replayed(tmp_path, messages)[-1]) == {1: UNKNOWN, 2: UNKNOWN, 3: RED}


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (UNKNOWN, "alone: green lacks a second source that is sure of it"),
        (AMBER, "disputed: green is contradicted by camera"),
    ],
)
def test_a_green_that_is_held_back_says_why(tmp_path, seen, reason):
    messages = [*said(INTERNAL, (1, seen, 0.5)), *said(EXTERNAL, (1, GREEN))]
    bag, config = write_lights(tmp_path / "bag", messages), load_config(CONFIG)
    happenings = drive(make_arbiter(config, load_policy()), bag_events(bag, config))
    last = [h for h in happenings if isinstance(h, Decision)][-1]
    assert (last.status, last.label, last.leading) == ("abstained", "red", "green")
    assert last.reason == reason
    told = mpdf("explain", bag, "--config", CONFIG, "--at", "0.9").output
    assert reason.partition(": ")[2] in told and "would have abstained" not in told


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"lights.roadside": ["raodside"]}, "did you mean 'roadside'"),
        ({"labels": ["red", "green"]}, "labels: leave it out"),
        ({"abstention.fallback": "green"}, "always a stop"),
        ({"objects.labels": ["car"]}, "not both"),
    ],
)
def test_a_config_that_does_not_suit_lights_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        load_config(CONFIG, settings)
