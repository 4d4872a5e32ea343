"""The compiled decoder against rosbags, on random types and on every type that ROS bundles."""

import dataclasses
import random

import numpy as np
import pytest
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError

from mpdf_ros import twins
from mpdf_ros.replay.bag_writer import build
from mpdf_ros.replay.cdr import CdrLayout
from mpdf_ros.replay.message_types import known_types

pytestmark = pytest.mark.skipif(bool(twins.WHY_NOT), reason=f"no twin: {twins.WHY_NOT}")

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
BASES = [*INTEGERS, "bool", "byte", "char", "float32", "float64", "string", "string<=9"]
REFUSED = "refused"


def random_types(rng, count):
    """Each is made of base types and of a few earlier ones. Some have no field, or a constant."""
    definitions = {}
    for number in range(count):
        kinds = BASES + [f"T{rng.randrange(n)}" for n in [min(number, 12)] * 4 if n]
        lines = [
            f"{rng.choice(kinds)}{rng.choice(['', '', '[]', '[2]', '[<=3]'])} {name}"
            for name in rng.sample(["a", "b", "c", "from", "count"], rng.randrange(5))
        ]
        definitions[f"my/msg/T{number}"] = "\n".join([*lines, "uint8 ON=1" * rng.randrange(2)])
    return definitions


def random_value(rng, store, description):
    kind, detail = description
    if kind == Nodetype.NAME:
        return {name: random_value(rng, store, inner) for name, inner in store.fielddefs[detail][1]}
    if kind != Nodetype.BASE:
        count = detail[1] if kind == Nodetype.ARRAY else rng.randrange(3)
        return [random_value(rng, store, detail[0]) for _ in range(count)]
    if detail[0] == "string":
        return "".join(rng.choices("ab é\0", k=rng.randrange(6)))
    if detail[0] in INTEGERS:
        return rng.randint(np.iinfo(detail[0]).min, np.iinfo(detail[0]).max)
    return rng.uniform(-9, 9) if "float" in detail[0] else rng.randrange(2)


def damaged(rng, data):
    place = rng.randrange(len(data))
    changed = data[:place] + bytes([rng.choice([0, 1, 2, 255])]) + data[place + 1 :]
    return rng.choice([changed, changed, data[:place], data + bytes(rng.randrange(6))])


def spelled_out(value):
    """With each type, and so that NaN equals NaN."""
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return type(value), [spelled_out(getattr(value, field.name)) for field in fields]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return [*map(spelled_out, value)] if isinstance(value, list) else repr(value)


def decoded(decode, *arguments):
    try:
        return spelled_out(decode(*arguments))
    except (SerdeError, ValueError):
        return REFUSED


def compare(rng, store, type_name, damages):
    """Returns how many of the damaged messages were refused."""
    message = build(store, type_name, random_value(rng, store, (Nodetype.NAME, type_name)))
    data = bytes(store.serialize_cdr(message, type_name, little_endian=rng.random() < 0.7))
    versions = [data, *(damaged(rng, data) for _ in range(damages))]
    layout = CdrLayout(store, type_name)
    ours = [decoded(layout.decode, version) for version in versions]
    assert ours == [decoded(store.deserialize_cdr, version, type_name) for version in versions]
    assert ours[0] != REFUSED
    return ours.count(REFUSED)


def test_it_gives_what_rosbags_gives_and_refuses_what_rosbags_refuses():
    rng = random.Random(0)
    store = known_types("jazzy", random_types(rng, 60))
    refused = [compare(rng, store, type_name, damages=20) for type_name in store.fielddefs]
    assert 5 < np.mean(refused) < 15
