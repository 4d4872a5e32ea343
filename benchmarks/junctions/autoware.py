"""The modes of autoware_traffic_light_arbiter, written from its source, with its default times.

It answers each message at once. A light's lamps are merged shape by shape, by priority and then by
confidence. "Must match" gives unknown unless both sources have the same colours and shapes.
Autoware's unknown keeps the shapes, and its planner lets a lane go for an arrow of any colour. Here
it is a stop, which favours Autoware.
"""

from support.bags.lights import EXTERNAL, UNKNOWN

EXTERNAL_NS, PERCEPTION_NS = 5 * 10**9, 10**9
MODES = "roadside first", "camera first", "highest confidence", "must match"


def arbitrate(messages, mode, external_ns=EXTERNAL_NS):
    """Each output's time, and its lamps by id. `external_ns` is both of the unit's tolerances."""
    camera, camera_ns, roadside = {}, 0, {}
    for message in messages:
        if message.topic != EXTERNAL:
            camera, camera_ns = message.lights, message.stamp_ns
            now_ns = camera_ns
        elif abs((now_ns := message.received_ns) - message.stamp_ns) > external_ns:
            continue
        else:
            roadside |= {key: (message.stamp_ns, said) for key, said in message.lights.items()}
        roadside = {k: held for k, held in roadside.items() if abs(now_ns - held[0]) <= external_ns}
        newest_ns = max((stamp_ns for stamp_ns, _ in roadside.values()), default=0)
        seen = camera if newest_ns - camera_ns <= PERCEPTION_NS else {}
        told = {key: said for key, (_, said) in roadside.items()}
        merged = {key: _merge(seen.get(key), told.get(key), mode) for key in seen | told}
        yield message.received_ns, merged


def _merge(seen, told, mode):
    if mode == "must match":
        both = [sorted(lamp[:2] for lamp in said[0]) for said in (seen, told) if said]
        return seen[0] if len(both) == 2 and both[0] == both[1] else UNKNOWN
    offers = [
        (mode == first, said[1], lamp)
        for first, said in (("camera first", seen), ("roadside first", told))
        for lamp in (said[0] if said else ())
    ]
    return tuple(sorted({lamp[1]: lamp for *_, lamp in sorted(offers)}.values()))
