import pytest

from example_bags import write_undefined
from example_messages import DETECTIONS, NOW, OWN_TYPES, detection, types
from mpdf_ros.adapters.detections import hypotheses
from mpdf_ros.errors import InputError
from mpdf_ros.replay.bags import open_bag
from mpdf_ros.replay.formats.base import Channel
from mpdf_ros.replay.message_types import MessageTypes

RANGE = "sensor_msgs/msg/Range"


def only_message(bag):
    (message,) = bag.messages(bag.topics)
    return message.content


def undefined(tmp_path, type_name, fields, distro="jazzy"):
    return write_undefined(tmp_path / "bag", [("/in", type_name, NOW, fields)], types(distro))


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_a_range_without_a_definition_is_read_in_either_layout(tmp_path, distro):
    path = undefined(tmp_path, RANGE, {"range": 1.5}, distro)
    assert only_message(open_bag(path)).range == 1.5
    assert hasattr(only_message(open_bag(path, distro=distro)), "variance") == (distro == "jazzy")
    with pytest.raises(InputError, match=r"/in do not fit .* --distro"):
        only_message(open_bag(path, distro="jazzy" if distro == "humble" else "Humble"))


@pytest.mark.parametrize(
    ("distro", "found"),
    [("foxy", {"results": [{"id": "car", "score": 0.5}]}), ("humble", detection("car", 0.5))],
)
def test_detections_without_a_definition_are_read(tmp_path, distro, found):
    path = undefined(tmp_path, DETECTIONS, {"detections": [found]}, distro)
    assert hypotheses(only_message(open_bag(path)).detections[0]) == (["car"], [0.5])


def test_a_type_of_the_users_own_needs_its_msg_files(tmp_path):
    path = undefined(tmp_path, "my_msgs/msg/Lights", {"lights": [{"id": 7}]})
    with pytest.raises(InputError, match=r"does not define my_msgs/msg/Lights; .* --msg-dir"):
        only_message(open_bag(path))
    folder = tmp_path / "src" / "my_msgs" / "msg"
    folder.mkdir(parents=True)
    for name, text in OWN_TYPES.items():
        (folder / f"{name.rpartition('/')[2]}.msg").write_text(f"# é\n{text}", newline="\r\n")
    for given in (folder, folder.parent, tmp_path):
        assert only_message(open_bag(path, msg_dir=given)).lights[0].id == 7
    (folder / "Lamp.msg").write_text("uint8[ color")
    with pytest.raises(InputError, match=r"Lamp\.msg is not a valid"):
        only_message(open_bag(path, msg_dir=folder))


def idl_channel(field):
    idl = f"module my {{ module msg {{ struct Count {{ {field}; }}; }}; }};"
    return Channel("/in", "my/msg/Count", "cdr", f"{'=' * 80}\nIDL: my/msg/Count\n{idl}\n")


def test_an_idl_definition_is_read():
    assert MessageTypes().decoder(idl_channel("uint8 value")).decode(b"\0\1\0\0\7").value == 7


@pytest.mark.parametrize(
    ("channel", "cause"),
    [
        (Channel("/in", "foxglove.Log", "protobuf"), "stored as protobuf"),
        (Channel("/in", "a/msg/B'\nimport os", "cdr", "bool data"), "not the name of a ROS type"),
        (idl_channel("wstring text"), "cannot decode /in"),
    ],
)
def test_what_is_no_ros_message_is_refused(channel, cause):
    with pytest.raises(InputError, match=cause):
        MessageTypes().decoder(channel)


def test_wrong_options_are_refused(tmp_path):
    with pytest.raises(InputError, match="did you mean 'humble'"):
        MessageTypes("humbel")
    with pytest.raises(InputError, match=r"no \.msg files"):
        MessageTypes(msg_dir=tmp_path)
