"""Broken installs are real folders of packages, put ahead of the sound ones."""

import os
import sys

import numpy
import pytest

from mpdf_ros.doctor import install
from mpdf_ros.doctor.install import Host


@pytest.fixture
def add_package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def add_package(name, code=None, version="1.0"):
        (tmp_path / f"{name}-1.0.dist-info").mkdir()
        (tmp_path / f"{name}-1.0.dist-info" / "METADATA").write_text(
            f"Name: {name}\nVersion: {version}\n"
        )
        if code is not None:
            (tmp_path / f"{name}.py").write_text(code)

    return add_package


def test_the_distributions_pydantic_is_too_old(add_package):
    add_package("pydantic", "VERSION = '1.8.2'")
    found = install.check_package("pydantic", Host("jazzy").reinstall)
    assert found.level == "FAIL"
    assert "older than 2.7" in found.text and "-c requirements/jazzy.txt" in found.text


def test_a_package_that_kills_python_is_named(add_package):
    add_package("scipy", "import os; os.kill(os.getpid(), 9)")
    assert "crashed Python with signal 9" in install.check_package("scipy", "").text


@pytest.mark.parametrize(
    ("host", "level"),
    [
        (Host("humble", system_numpy="1.21.5"), "FAIL"),
        (Host(jetson=True, system_numpy="1.26.4"), "FAIL"),
        (Host("rolling", system_numpy="2.2.4"), "ok"),
        (Host(system_numpy="1.26.4"), "ok"),
    ],
)
def test_numpy_2_is_a_fault_only_over_a_robots_numpy_1(add_package, host, level):
    add_package("numpy", "__version__ = '2.2.6'")
    assert install.check_numpy(host).level == level


def test_the_systems_own_numpy_is_sound():
    assert install.check_numpy(Host("humble", system_numpy=numpy.__version__)).level == "ok"


def test_two_builds_of_onnxruntime_clash(add_package):
    add_package("onnxruntime")
    add_package("onnxruntime_gpu")
    found = install.check_onnxruntime(Host(jetson=True))
    assert found.level == "FAIL"
    assert "both installed" in found.text and "NVIDIA's onnxruntime-gpu" in found.text


def test_the_remains_of_removing_one_of_two_builds_are_noticed(add_package):
    add_package("onnxruntime", "")
    assert "pip uninstall onnxruntime onnxruntime-gpu" in install.check_onnxruntime(Host()).text


def test_the_cpu_build_is_a_waste_only_on_a_jetson():
    assert install.check_onnxruntime(Host()).level == "ok"
    assert install.check_onnxruntime(Host(jetson=True)).level == "warn"


@pytest.mark.parametrize(
    ("code", "level"),
    [("__version__ = '1.22.0'", "warn"), ("import os; os.kill(os.getpid(), 9)", "FAIL")],
)
def test_a_release_that_crashes_on_a_jetson_is_named_there(add_package, code, level):
    add_package("onnxruntime", code, version="1.22.0")
    found = install.check_onnxruntime(Host(jetson=True))
    assert (found.level, "power mode" in found.text) == (level, True)
    assert "power mode" not in install.check_onnxruntime(Host()).text


def test_python_must_be_that_of_the_distribution():
    for distro, python in (("humble", (3, 10)), ("jazzy", (3, 12)), ("kilted", (3, 12))):
        assert (install.check_python(Host(distro)).level == "ok") == (
            sys.version_info[:2] == python
        )


def test_a_core_that_was_not_compiled_gets_the_way_to_compile_it(monkeypatch):
    monkeypatch.setattr("mpdf_ros.kernels.WHY_NOT", "")
    assert install.check_core(Host()).level == "ok"
    monkeypatch.setattr("mpdf_ros.kernels.WHY_NOT", "it was not compiled at install")
    found = install.check_core(Host("jazzy"))
    assert found.level == "warn"
    assert all(word in found.text for word in ("not compiled", "g++", "jazzy.txt", "colcon build"))


def test_missing_ros_is_a_fault_only_once_it_is_sourced(add_package):
    add_package("rclpy", "raise ImportError('no _rclpy_pybind11')")
    assert [found.level for found in install.check_ros(Host())] == ["note"]
    (found,) = install.check_ros(Host("humble"))
    assert found.level == "FAIL" and "no _rclpy_pybind11" in found.text


@pytest.mark.ros
def test_unbuilt_messages_give_the_build_command(add_package):
    pytest.importorskip("rclpy")
    add_package("mpdf_msgs", "")
    rclpy, messages = install.check_ros(Host())
    assert (rclpy.level, messages.level) == ("ok", "FAIL")
    assert "colcon build" in messages.text
