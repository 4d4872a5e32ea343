import pytest

from mpdf_ros.core.views import FEATURE_VERSION
from mpdf_ros.errors import InputError
from mpdf_ros.policy import SHIPPED, load_policy

WHOLE = SHIPPED.read_bytes()
VERSION = b"mpdf_feature_version\x12\x01%d" % FEATURE_VERSION


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "cannot run"),
        (WHOLE[: len(WHOLE) // 2], "cannot run"),
        (WHOLE.replace(b"mpdf_feature", b"some_feature"), "not an mpdf policy"),
        (WHOLE.replace(VERSION, VERSION[:-1] + b"9"), "trained on feature version 9"),
    ],
    ids=["empty", "cut", "another model", "another feature version"],
)
def test_broken_policy_is_refused_at_load(tmp_path, content, message):
    path = tmp_path / "policy.onnx"
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_policy(str(path))


def test_misspelt_rule_names_the_rules():
    with pytest.raises(InputError, match="gate, cascade, periodic and always"):
        load_policy("casade")
