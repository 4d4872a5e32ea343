import queue

from mpdf_ros.perception.frames import Frame, Frames

SECOND_NS = 10**9


def kept(tolerance_ns, *stamps):
    """Each frame's image is its stamp."""
    found = queue.Queue()
    frames = Frames(10, tolerance_ns, lambda *pair: found.put(pair))
    for stamp_ns in stamps:
        frames.add(Frame(stamp_ns, stamp_ns))
    return frames, found


def test_the_nearest_frame_serves_within_the_tolerance():
    frames, found = kept(20, 100, 130, 200)
    for stamp_ns in (110, 120, 165, 200):
        frames.find(stamp_ns)
    assert [*found.queue] == [(110, 100), (120, 130), (165, None), (200, 200)]


def test_a_request_waits_for_a_frame_that_is_on_its_way_until_the_next_request():
    frames, found = kept(100 * SECOND_NS, 100)
    frames.find(150)
    frames.find(200)
    frames.add(Frame(160, 160))
    assert [*found.queue] == [(150, 100)]
    frames.add(Frame(201, 201))
    assert [*found.queue] == [(150, 100), (200, 201)]


def test_a_request_is_settled_even_if_the_camera_has_stopped():
    frames, found = kept(SECOND_NS // 100, 100)
    frames.find(SECOND_NS)
    assert found.get(timeout=30) == (SECOND_NS, None)
