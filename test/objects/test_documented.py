"""What docs/objects.md shows is so."""

import pytest
from ruamel.yaml import YAML

from mpdf_ros.config import Config
from mpdf_ros.objects import make_arbiter, make_inputs
from mpdf_ros.policy import load_policy
from support.manual import FENCED
from support.paths import ROOT
from support.street import PERSON, Run, Thing, detections, timed

PAGE = (ROOT / "docs" / "objects.md").read_text()
EXAMPLES = [YAML(typ="safe").load(text) for kind, text in FENCED.findall(PAGE) if kind == "yaml"]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_is_valid_when_added_to_the_first(example):
    first = EXAMPLES[0]
    both = {key: first[key] | example.get(key, {}) for key in ("objects", "sources")}
    config = Config.model_validate(first | example | both)
    topics = {section.topic for _, section in config.inputs() if section.topic}
    assert topics | {"/tf", *config.camera_topics} <= set(make_inputs(config).topics)
    assert len(make_arbiter(config, load_policy("cascade")).status()) == len(both["sources"])


@pytest.mark.parametrize(
    ("row", "sees", "range_m"),
    [("too, at 0.9", 1, 60), ("could not have seen it", 0, 5), ("and did not", 0, 60)],
)
def test_the_first_frames_probabilities(row, sees, range_m):
    people = [Thing(PERSON, 10, 0)]
    events = [detections("small", 0, people), detections("lidar", 0, people * sees)]
    changes = {"sources.large.topic": None, "sources.lidar.view.max_range_m": range_m}
    (found,) = Run(timed(events), changes).frames[0].objects
    assert f"{row} | {found.confidence:.2f} |" in PAGE
