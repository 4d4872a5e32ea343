import gc
import weakref

import pytest

from mpdf_ros.nodes import garbage
from scenario import Scene


@pytest.fixture
def collector():
    collector = garbage.Collector()
    gc.collect()
    collector.start()
    yield collector
    collector.stop()


def test_deciding_and_learning_leave_no_cycles(collector):
    scene = Scene({"outcomes.max_pending": 5, "sources.camera.refine.topic": "/refined"})
    gc.collect()
    for ms in range(0, 4000, 100):
        scene.say(ms, camera=(0.6, 0.4), lidar=(0.3, 0.7), sonar=(0.5, 0.5))
        collector.collect_young()
        scene.truth(ms + 99, ms, "clear")
        scene.happened.clear()
    assert gc.collect() == 0


def test_an_old_cycle_goes_once_memory_has_grown(collector, monkeypatch):
    def cycle():
        pass

    cycle.itself, gone = cycle, weakref.ref(cycle)
    collector.collect_young()
    cycle = None
    collector.collect_if_grown()
    assert gone()
    monkeypatch.setattr(garbage, "GROWTH", 0)
    collector.collect_if_grown()
    assert not gone()
