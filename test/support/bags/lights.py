"""Bags of Autoware's traffic lights, and what an arbiter makes of them."""

from mpdf_ros.config.lights import KEY, LIST
from mpdf_ros.lights.outputs import TYPE
from mpdf_ros.replay.bag_writer import write_bag

START_NS = 1_700_000_000 * 10**9
INTERNAL = "/perception/traffic_light_recognition/internal/traffic_signals"
EXTERNAL = "/perception/traffic_light_recognition/external/traffic_signals"

# Colour, shape and status, as in TrafficLightElement.
RED, AMBER, GREEN = ((1, 1, 2),), ((2, 1, 2),), ((3, 1, 2),)
LEFT, RIGHT = (*RED, (3, 2, 2)), (*RED, (3, 3, 2))
UNKNOWN = ((0, 0, 0),)


def elements(lamps, confidence=1.0):
    return [
        {"color": color, "shape": shape, "status": status, "confidence": confidence}
        for color, shape, status in lamps
    ]


def array(stamp_ns, lights):
    """`lights` has each one's lamps and their confidence, by its id."""
    groups = [{KEY: key, "elements": elements(*said)} for key, said in lights.items()]
    return {"stamp": stamp_ns, LIST: groups}


def write_lights(path, messages, definitions=None):
    """Each message is its time of receipt, its topic and its fields."""
    with write_bag(path, definitions) as bag:
        for received_ns, topic, fields in sorted(messages, key=lambda message: message[0]):
            bag.write(topic, TYPE, received_ns, fields)
    return path


def lamps_in(message):
    """Of a decoded message, by id."""
    return {
        getattr(group, KEY): tuple((e.color, e.shape, e.status) for e in group.elements)
        for group in getattr(message, LIST)
    }
