import pytest

from mpdf_ros.errors import InputError
from mpdf_ros.storage.atomic import refuse_overwriting, replacing


def test_a_file_is_replaced_whole_or_not_at_all_and_keeps_its_permissions(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    with replacing(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize("name", ["run_1.mcap", "metadata.yaml"])
def test_other_files_of_a_bag_that_is_named_by_one_file_are_protected(tmp_path, name):
    (tmp_path / name).write_text("recorded")
    with pytest.raises(InputError, match="part of a recording"):
        refuse_overwriting(tmp_path / name, tmp_path / "run_0.mcap")
