import re

import pytest

from mpdf_ros.demo.run import run
from mpdf_ros.demo.world import World
from mpdf_ros.errors import InputError
from mpdf_ros.replay.bags import open_bag


def test_teaching_from_a_bag_with_no_truth_improves_the_second_drive(tmp_path, capsys):
    run(tmp_path, World(seed=0), World(seed=1))
    rows = re.findall(r"^(\w[\w ]+?) [ .:#]+ ([\d.]+)% +([\d.]+)%$", capsys.readouterr().out, re.M)
    missed, false = ({row[0]: float(row[column]) for row in rows} for column in (1, 2))
    assert missed["mpdf taught"] < missed["most confident"] / 10
    assert false["mpdf taught"] < false["mpdf untaught"] < false["any one stops"] / 2
    assert len((tmp_path / "decisions.jsonl").read_text().splitlines()) == 1800
    assert "/truth" not in open_bag(tmp_path / "bag").topics


def test_demo_replaces_its_own_files_and_no_others(tmp_path):
    worlds = World(10), World(10, seed=1)
    for _ in range(2):
        run(tmp_path / "own", *worlds)
    (tmp_path / "bag").mkdir()
    with pytest.raises(InputError, match="would replace"):
        run(tmp_path, *worlds)
