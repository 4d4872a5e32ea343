import random

import pytest

from mpdf_ros.core.events import Detections, Outcome
from mpdf_ros.errors import InputError
from mpdf_ros.replay import truth, truth_table
from mpdf_ros.replay.truth_times import Span

SECOND = 10**9
START = 1_700_000_000 * SECOND
SPAN = Span(START, START + 100 * SECOND)
LABELS = ("grass", "wet mud", "=1+1")
CLEAN = "time,label\n1.5,grass\n61.25,wet mud\n"
EXPECTED = [
    Outcome(START + 1_500_000_000, ("grass",)),
    Outcome(START + 61_250_000_000, ("wet mud",)),
]


@pytest.fixture
def read(tmp_path):
    def read(content, span=SPAN, warn=pytest.fail, labels=LABELS):
        path = tmp_path / "truth.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return truth.read_truth(path, labels, span, warn)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\nTime;Label\n1,5;grass\n61,250;wet mud",
        'time,label\n"1,5",grass\n"61,25","wet mud"\n',
        "Ground truth, from 9 to 10 in the yard,\n,\n" + CLEAN + ",\n\n",
        "Note,LABEL , Time (s)\nrain, Grass ,1.5\n,,30\n,WET_MUD, 61.250\n",
        "time,label\n61.25,wet mud\n# lunch,grass\ntime,label\n1.5,grass\n",
        "time,label\n0:01.5,grass\n00:01:01.25,wet mud\n",
        "offset_ms,truth\n1500,grass\n6.125E+04,wet mud\n",
        "time_ms;label\n1 500;grass\n61 250,0;wet mud\n",
        "stamp_ns,label\n1700000001500000000,grass\n'1700000061250000000,wet mud\n",
        "stampNs,label\n1.7000000015E+18,grass\n1.70000006125E+18,wet mud\n",
        'stamp,label\n"1,700,000,001.5",grass\n1700000061.25,wet mud\n',
        "timestamp,label\n1700000001500,grass\n1700000061250,wet mud\n",
        "time,label\n2023-11-14T22:13:21.5Z,grass\n2023-11-14 23:14:21.25+01:00,wet mud\n",
        "start,end,label\n1.5,1.5,grass\n61.25,61.25,wet mud\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "save it as 'CSV UTF-8'"),
        ("", "found no header"),
        ("1.5,grass\n", "found no header"),
        ("time,label\n", "no row with a label"),
        ("time,stamp,label\n1,2,grass\n", "both 'time' and 'stamp'"),
        ("time,label\n1,gras\n", "line 2: 'gras' is no label; did you mean 'grass'"),
        ("time,label\n1,5,grass\n", "line 2 has more cells"),
        ("time,label\n1,grass\n2;grass\n", "line 3 has another separator"),
        ("time,label\n\nnoon,grass\n", "line 3: 'noon' is no time"),
        ("time,label\n,grass\n", "line 2: '' is no time"),
        ("time,label\n#VALUE!,grass\n", "line 2: '#VALUE!' is no time"),
        ('time,label,note\n1,grass,"wet\n2,grass,\n', "line 2 .* check its quotes"),
        ("time,label\nNaN,grass\n", "is no time"),
        ('time,label\n"1,500",grass\n', "'1,500' is ambiguous"),
        ("time;label\n1,5;grass\n1.500;grass\n", "'1.500' is ambiguous"),
        ("time_ms\tlabel\n1,500\tgrass\n", "'1,500' is ambiguous"),
        ("stamp_ns,label\n1.7E+18,grass\n", "has lost its digits"),
        ("stamp_ns,label\n1.70001E+18,grass\n", "has lost its digits"),
        ("time,label\n2023-11-14 22:13:21,grass\n", "no time zone"),
        ("time,label\n2023-13-14T22:13:21Z,grass\n", "is no date"),
        ("time,label\n1500,grass\n", "outside the recording"),
        ("start,end,label\n5,2,grass\n", "line 2 ends before it starts"),
        ("start,end,label\n5,,grass\n", "line 2 has no end"),
        ("start_s,end_ms,label\n5,6,grass\n", "same unit"),
        ("from,to,label\n1,9,grass\n2,3,grass\n8,12,wet mud\n", "lines 2 and 4 give different"),
        ("time,label,x1,y1,x2,y2\n1,grass,0,0,1,1", "it has boxes"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, cause):
    with pytest.raises(InputError, match=f"truth.csv.*{cause}"):
        read(content)


def test_ranges_meet_without_overlapping_and_are_told_second_by_second(read):
    assert read("start,end,label\n1,2.5,grass\n2.5,3,=1+1\n") == [
        Outcome(START + SECOND, ("grass",), START + 2 * SECOND - 1),
        Outcome(START + 2 * SECOND, ("grass",), START + 2_500_000_000 - 1),
        Outcome(START + 2_500_000_000, ("=1+1",), START + 3 * SECOND - 1),
    ]
    assert len(read("start,end,label\n0,1e15,grass\n")) == 102


def test_rows_outside_the_recording_are_counted(read):
    said = []
    assert read(CLEAN + "500,grass\n", warn=said.append) == EXPECTED
    assert "1 of its rows" in said[0]


def test_labels_that_differ_only_in_case_stay_apart(read):
    assert [o.labels for o in read("t,label\n1,a\n2,A\n", labels="aA")] == [("a",), ("A",)]


def test_on_a_simulators_clock_the_origin_must_be_clear(read):
    span = Span(START, START + 100 * SECOND, skew_ns=START - 20 * SECOND)
    with pytest.raises(InputError, match="'offset' or 'stamp'"):
        read("time,label\n50,grass\n", span)
    for text, seconds in [("stamp,label\n50", 50), ("offset,label\n50", 70), ("t,label\n5", 25)]:
        assert read(f"{text},grass", span)[0].start_ns == seconds * SECOND
    assert read("stamp,label\n1700000005,grass", span)[0].start_ns == 25 * SECOND


def test_rows_with_boxes_are_labelled_frames(tmp_path):
    def frames(text):
        (tmp_path / "boxes.csv").write_text(text)
        return truth.read_frames(tmp_path / "boxes.csv", ("car", "cat"), SPAN, pytest.fail)

    header = "Time;Label;X1;Y1;X2;Y2\n"
    assert frames(header + "2;Nothing\n1;cat;1;2;3,5;4\n1;car;5;6;7;8") == [
        Detections("outcomes", START + SECOND, (1, 0), (1, 1), ((1, 2, 3.5, 4), (5, 6, 7, 8))),
        Detections("outcomes", START + 2 * SECOND, (), (), ()),
    ]
    for text, cause in [
        (header + "1;cat;1;2;;4", "line 2: '' is no number"),
        (header + "1;cat;9;2;3;4", "line 2: a box needs x1 < x2"),
        ("time,label\n1,cat", "objects need the columns"),
    ]:
        with pytest.raises(InputError, match=cause):
            frames(text)


def test_ranges_that_overlap_are_told_once(read):
    header = "start,end,label\n"
    assert read(header + "2,9,grass\n" * 50 + "1,3,grass\n") == read(header + "1,9,grass\n")


@pytest.mark.parametrize(
    ("filler", "count", "cause"),
    [
        (b" ", truth_table.MAX_BYTES, "at most 64 MiB"),
        (b"\n", truth_table.MAX_LINES, "at most 1048576 lines"),
        (b"\r", truth_table.MAX_LINES + 1, "at most 1048576 lines"),
        (b",", truth_table.MAX_COLUMNS, "line 4 has too many cells"),
    ],
)
def test_a_file_past_a_limit_is_refused(read, filler, count, cause):
    with pytest.raises(InputError, match=cause):
        read(CLEAN.encode() + filler * count)


def test_any_text_gives_outcomes_or_an_input_error(read):
    rng = random.Random(0)
    parts = [*',;\t\n\r".:-e09\0٣ ', "grass", "1e99", "start", "0001-01-01T00:00:00+23:59", "1:30"]
    accepted = 0
    for _ in range(600):
        text = rng.choice([CLEAN, "start;end;label\n1,5;0:09;grass\n"])
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(text))
            text = text[:place] + rng.choice(parts) + text[place + rng.randrange(4) :]
        try:
            outcomes = read(text, warn=print)
        except InputError:
            continue
        accepted += 1
        assert all(o.labels[0] in LABELS and SPAN.touches(o.start_ns, o.start_ns) for o in outcomes)
    assert accepted > 10
