"""Whether Python, the packages and ROS fit together.

Each package is imported in a child process, because one built for another numpy may crash.
"""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from mpdf_ros.doctor import Finding
from mpdf_ros.nodes.main import BUILD_COMMAND

ROS_PYTHON = {"humble": "3.10", "jazzy": "3.12", "kilted": "3.12"}
SYSTEM_PACKAGES = "/usr/lib/python3/dist-packages"
LEAST = {"numpy": "1.21", "scipy": "1.8", "pydantic": "2.7", "PIL": "9.1", "onnxruntime": "1.16"}
_COMPILED_PART = {"scipy": "scipy.special", "PIL": "PIL.Image"}
PATIENCE_S = 120
CRASHES_ON_JETSON = ((1, 21), (1, 22))
"""Releases of ONNX Runtime that index past their table of cores when some are switched off."""


@dataclass(frozen=True)
class Host:
    distro: str = ""
    """The ROS distribution that is sourced."""
    jetson: bool = False
    system_numpy: str = ""
    """The version that apt's compiled modules are built for, if this Python is apt's."""

    @classmethod
    def here(cls) -> "Host":
        found = metadata.distributions(name="numpy", path=[SYSTEM_PACKAGES])
        return cls(
            os.environ.get("ROS_DISTRO", ""),
            "tegra" in platform.release() or Path("/etc/nv_tegra_release").exists(),
            next((numpy.version for numpy in found), "") if sys.base_prefix == "/usr" else "",
        )

    @property
    def reinstall(self) -> str:
        pinned = f" -c requirements/{self.distro}.txt" if self.distro in ROS_PYTHON else ""
        return f"in the project's folder, run: pip install{pinned} ."


def check_packages(host: Host) -> Iterator[Finding]:
    yield check_python(host)
    yield check_numpy(host)
    for module in ("scipy", "pydantic", "PIL"):
        yield check_package(module, host.reinstall)
    yield check_onnxruntime(host)


def check_python(host: Host) -> Finding:
    version, wanted = platform.python_version(), ROS_PYTHON.get(host.distro)
    if wanted and _numbers(version)[:2] != _numbers(wanted):
        text = f"{version}, and {host.distro}'s packages are built for {wanted}"
        return Finding("warn", "python", f"{text}; make the venv with /usr/bin/python3")
    return Finding("ok", "python", f"{version} ({sys.executable})")


def check_numpy(host: Host) -> Finding:
    found, system = check_package("numpy", host.reinstall), host.system_numpy
    if found.level != "ok" or not system or not (host.distro or host.jetson):
        return found
    if _numbers(found.text)[0] > _numbers(system)[0]:
        text = f"{found.text} hides the system's {system}, which its compiled modules need"
        return Finding("FAIL", "numpy", f"{text}; run: pip uninstall numpy; then, {host.reinstall}")
    return Finding("ok", "numpy", f"{found.text} (the system's is {system})")


def check_onnxruntime(host: Host) -> Finding:
    # Of two copies of a package, the first on the path is the one in use.
    versions = {_name(package): package.version for package in [*metadata.distributions()][::-1]}
    builds = [name for name in ("onnxruntime", "onnxruntime-gpu") if name in versions]
    wanted = "NVIDIA's onnxruntime-gpu for this JetPack" if host.jetson else "just one of them"
    mend = f"run: pip uninstall onnxruntime onnxruntime-gpu; then install {wanted}"
    if len(builds) > 1:
        text = "onnxruntime and onnxruntime-gpu are both installed, and one hides the other"
        return Finding("FAIL", "onnxruntime", f"{text}; {mend}")
    found = check_package("onnxruntime", mend if builds or host.jetson else host.reinstall)
    if host.jetson and builds and _numbers(versions[builds[0]])[:2] in CRASHES_ON_JETSON:
        risk = "releases 1.21 and 1.22 can crash when the power mode switches cores off"
        text = f"{found.text}; {risk}, so install another, or choose a mode with every core"
        return Finding("warn" if found.level == "ok" else "FAIL", "onnxruntime", text)
    if found.level == "ok" and host.jetson and builds == ["onnxruntime"]:
        return Finding("warn", "onnxruntime", f"{found.text} cannot use this Jetson's GPU; {mend}")
    return found


def check_package(module: str, advice: str) -> Finding:
    """If all is well, the text is the version."""
    subject = module.replace("PIL", "pillow")
    version = "pydantic.VERSION" if module == "pydantic" else f"{module}.__version__"
    worked, text = _python(f"import {_COMPILED_PART.get(module, module)}; print({version})")
    if not worked:
        return Finding("FAIL", subject, f"cannot be imported ({text}); {advice}")
    if _numbers(text) < _numbers(LEAST[module]):
        return Finding("FAIL", subject, f"{text} is older than {LEAST[module]}; {advice}")
    return Finding("ok", subject, text)


def check_core(host: Host) -> Finding:
    """In this process, because a child might find another copy. So numpy must be sound."""
    from mpdf_ros.kernels import WHY_NOT

    if not WHY_NOT:
        return Finding("ok", "core", "compiled")
    advice = f"install g++ and python3-dev; then, {host.reinstall}"
    if host.distro:
        advice += f"; then, in your workspace: {BUILD_COMMAND}"
    text = f"runs in numpy, several times slower, as {WHY_NOT}"
    return Finding("warn", "core", text if "MPDF_NUMPY_ONLY" in WHY_NOT else f"{text}; {advice}")


def check_ros(host: Host) -> Iterator[Finding]:
    worked, text = _python("import rclpy.node, rclpy.lifecycle")
    if not worked and host.distro:
        advice = "the venv needs --system-site-packages and the distribution's Python"
        yield Finding("FAIL", "rclpy", f"cannot be imported ({text}); {advice}")
    elif not worked:
        yield Finding("note", "rclpy", "no ROS is sourced: only the nodes need it")
    else:
        yield Finding("ok", "rclpy", host.distro or "of no named distribution")
        yield _check_messages()


def _check_messages() -> Finding:
    worked, text = _python(
        "from mpdf_msgs.msg import Decision; from rclpy.serialization import serialize_message;"
        "serialize_message(Decision())"
    )
    if worked:
        return Finding("ok", "mpdf_msgs", "built")
    advice = f"in your workspace, run: {BUILD_COMMAND} && source install/setup.bash"
    return Finding("FAIL", "mpdf_msgs", f"is not built, or not sourced ({text}); {advice}")


def _python(code: str) -> tuple[bool, str]:
    """Whether the code ran, and its last line of output or of error."""
    environment = {"ORT_DISABLE_TELEMETRY": "1", **os.environ}
    try:
        done = subprocess.run(
            [sys.executable, "-c", code],
            env=environment,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE_S,
        )
    except subprocess.TimeoutExpired:
        return False, f"it hung for {PATIENCE_S} s"
    lines = (done.stderr if done.returncode else done.stdout).strip().splitlines()
    if done.returncode < 0:
        return False, f"it crashed Python with signal {-done.returncode}"
    return not done.returncode, lines[-1][:160] if lines else ""


def _name(package: metadata.Distribution) -> str:
    return (package.metadata["Name"] or "").lower().replace("_", "-")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:3])
