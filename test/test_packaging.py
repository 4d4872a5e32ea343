"""The package as pip installs it, run outside the checkout.

Each environment is new and gets only our package. It sees the dependencies of this one.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from mpdf_ros.demo import CONFIG
from mpdf_ros.demo.recording import record
from mpdf_ros.demo.world import World
from support.paths import ROOT


def run(*command, folder):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files that a commit of the working tree would hold, committed."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", folder=ROOT).splitlines():
        if os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    author = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for arguments in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
        run("git", *arguments, folder=copy)
    return copy


def as_wheel(repository, folder):
    """Built from the source distribution, so that one is whole too."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, folder=repository)
    return next(folder.glob("*.whl"))


def as_git_url(repository, _folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize(("form", "has_compiler"), [(as_wheel, True), (as_git_url, False)])
def test_once_installed_it_replays_with_the_shipped_policy(
    repository, tmp_path, monkeypatch, form, has_compiler
):
    for compiler in () if has_compiler else ("CC", "CXX"):
        monkeypatch.setenv(compiler, str(tmp_path / "none"))
    prefix = tmp_path / "environment"
    venv.create(prefix, symlinks=True)
    packages = next(prefix.glob("lib/python*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    options = "--no-deps", "--no-build-isolation", "--no-compile", "--ignore-installed"
    source = form(repository, tmp_path)
    run(prefix / "bin" / "python", "-m", "pip", "install", *options, source, folder=tmp_path)

    record(World(seconds=3), tmp_path / "bag")
    config = prefix / "share" / "mpdf_ros" / "config" / "demo.yaml"
    run(
        prefix / "bin" / "mpdf",
        "replay",
        "bag",
        "--config",
        config,
        "--out",
        "out",
        folder=tmp_path,
    )
    assert len((tmp_path / "out").read_text().splitlines()) >= 25
    ask = "from mpdf_ros.kernels import WHY_NOT; print(WHY_NOT, end='')"
    cause = run(prefix / "bin" / "python", "-c", ask, folder=tmp_path)
    assert cause == ("" if has_compiler else "it was not compiled at install")
    assert config.read_bytes() == CONFIG.read_bytes()
    assert (prefix / "share" / "mpdf_ros" / "launch" / "arbiter.launch.xml").is_file()
    listed = run("git", "ls-files", "mpdf_ros", folder=repository).splitlines()
    assert [name for name in listed if not (packages / name).exists()] == []
