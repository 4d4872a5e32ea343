import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.arrays import Learned
from mpdf_ros.core.case import Case
from mpdf_ros.core.driving import drive
from mpdf_ros.errors import InputError
from mpdf_ros.policy import load_policy
from mpdf_ros.storage import state
from mpdf_ros.training.simulator import healthy_run
from support.scenario import obstacle_config

RUN = healthy_run(np.random.default_rng(3), 150, sources=3, labels=3)


def fresh(labels="xyz", sources="abc"):
    settings = {"labels": list(labels), "vote.memory": False}
    settings |= {f"sources.{name}.refine.topic": "/r" for name in sources}
    return Arbiter(obstacle_config(settings, sources), load_policy("cascade"))


def values(arbiter):
    return {name: array.values.tolist() for name, array in arbiter.arrays().items()}


def vote(arbiter):
    """On one fixed case, whatever the order of the labels and sources."""
    config, said = (
        arbiter.config,
        {"a": (0.6, 0.3, 0.1), "b": (0.2, 0.5, 0.3), "c": (0.1, 0.2, 0.7)},
    )
    opinions = np.zeros((6, 3))
    opinions[:3] = [[said[s]["xyz".index(x)] for x in config.labels] for s in config.sources]
    case = Case(0, opinions, opinions.any(1), np.zeros(3, np.int64))
    return dict(
        zip(config.labels, arbiter.agents.model.vote(case, case.heard[None])[0], strict=True)
    )


@pytest.fixture(scope="module")
def taught():
    arbiter = fresh()
    list(drive(arbiter, RUN.events(arbiter.config)))
    return arbiter


@pytest.fixture
def path(taught, tmp_path):
    path = tmp_path / "state.safetensors"
    state.save_state(path, state.snapshot(taught.config, taught.arrays()))
    return path


def test_what_was_learned_survives_a_restart(taught, path):
    arbiter = fresh()
    assert vote(arbiter) != pytest.approx(vote(taught))
    assert state.resume(path, arbiter.config, arbiter.arrays()) == []
    assert values(arbiter) == values(taught)
    assert vote(arbiter) == pytest.approx(vote(taught))


def test_state_follows_names_when_the_config_is_reordered(taught, path):
    arbiter = fresh("zxy", "cab")
    state.resume(path, arbiter.config, arbiter.arrays())
    assert vote(arbiter) == pytest.approx(vote(taught), abs=1e-5)  # sums of float32


def test_new_and_lost_names_are_reported_and_the_rest_is_kept(taught, path):
    arbiter = fresh("xyzw", "db")
    assert state.resume(path, arbiter.config, arbiter.arrays()) == [
        "nothing was saved for the sources d",
        "the saved sources a, c are not in the config",
        "nothing was saved for the labels w",
    ]
    assert [s.graded for s in arbiter.status()] == [0, taught.status()[1].graded]
    assert all(np.isfinite(d.confidence) for d in decisions_of(arbiter))


def decisions_of(arbiter):
    run = healthy_run(np.random.default_rng(0), 30, sources=2, labels=4)
    found = [d for d in drive(arbiter, run.events(arbiter.config)) if hasattr(d, "confidence")]
    assert len(found) == 30
    return found


def test_damaged_file_is_set_aside_and_never_overwritten(path):
    whole, blank = path.read_bytes(), values(fresh())
    damaged = [b"", b"{}", whole[:-9], whole[:-9] + b"x" * 9, whole.replace(b'\\"x\\"', b'\\"q\\"')]
    for content in damaged:
        path.write_bytes(content)
        arbiter = fresh()
        (warning,) = state.resume(path, arbiter.config, arbiter.arrays())
        assert "set aside" in warning
        assert values(arbiter) == blank
    assert [file.read_bytes() for file in sorted(path.parent.iterdir())] == damaged


def test_any_changed_byte_is_noticed_or_harmless(path):
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    original = state.read_state(path)
    refused = 0
    for place in rng.integers(0, 8 + int.from_bytes(whole[:8], "little"), 300):
        path.write_bytes(whole[:place] + rng.bytes(1) + whole[place + 1 :])
        try:
            read = state.read_state(path)
        except InputError:
            refused += 1
        else:
            assert all(
                (read.arrays[n].values == a.values).all() for n, a in original.arrays.items()
            )
    assert refused > 250


@pytest.mark.parametrize("values", [np.ones(3), np.ones((2, 3)), np.full((3, 3), 1e300)])
def test_a_wrong_array_under_a_right_checksum_is_damage(path, values):
    arrays = {"credit": Learned(values, ("source", "other"))}
    state.save_state(path, state.Snapshot(tuple("abc"), tuple("xyz"), arrays))
    with pytest.raises(state.DamagedStateError, match="wrong shape or number"):
        state.read_state(path)


def test_an_array_of_another_size_is_left_out_with_a_word():
    arbiter, arrays = fresh(), {"credit": Learned(np.ones((3, 9)), ("source", "other"))}
    saved = state.Snapshot(tuple("abc"), tuple("xyz"), arrays)
    (note,) = state.restore(saved, arbiter.config, arbiter.arrays())
    assert "of no use" in note
    assert values(arbiter) == values(fresh())


def test_newer_format_is_refused_and_left_alone(path):
    path.write_bytes(path.read_bytes().replace(b'version\\":2', b'version\\":3'))
    with pytest.raises(InputError, match="format version 3"):
        state.resume(path, fresh().config, fresh().arrays())
    assert path.exists()


def test_state_loads_after_a_kill_while_saving(path):
    script = (
        "import sys, pathlib; from mpdf_ros.storage import state; path = pathlib.Path(sys.argv[1]);"
        "saved = state.read_state(path); print(flush=True)\n"
        "while True: state.save_state(path, saved)"
    )
    for attempt in range(3):
        command, root = [sys.executable, "-c", script, path], Path(__file__).parents[2]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=root) as saver:
            assert saver.stdout.readline()
            time.sleep(0.01 * attempt)
            saver.kill()
        assert state.read_state(path).sources == ("a", "b", "c")


@pytest.mark.parametrize("names", [("xyz", "de"), ("uvw", "abc")], ids=["sources", "labels"])
def test_state_of_another_question_backs_nothing(path, names):
    arbiter = fresh(*names)
    (warning,) = state.resume(path, arbiter.config, arbiter.arrays())
    assert "not used" in warning
    assert values(arbiter) == values(fresh(*names))
