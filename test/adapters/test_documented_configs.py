import re

import pytest

from mpdf_ros.adapters import Inputs
from mpdf_ros.config import load_config
from mpdf_ros.core.mobility import why_it_cannot_move
from support.paths import ROOT

PAGES = [ROOT / "docs" / name for name in ("inputs.md", "safety.md", "lights.md")]
EXAMPLES = [text for p in PAGES for text in re.findall(r"```yaml\n(.*?)```", p.read_text(), re.S)]


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_is_a_valid_config_that_lets_the_robot_move(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    config = load_config(tmp_path / "config.yaml")
    assert set(Inputs(config).topics) == set(re.findall(r"(?<=[ \[])/[\w/]+", text))
    assert why_it_cannot_move(config) == ""
