import pytest

from support.bags import planted_robot, planted_site

MARKUP_LABELS = ("<img src=x onerror=alert(1)>", "=1+1", "</script>[bold]\x1b[31m&amp;")
MARKUP_SOURCES = ("<b>camera</b>", "@SUM(A1) %{x}", "[/red]{{ 7*7 }}")


@pytest.fixture(scope="session")
def robot(tmp_path_factory):
    return planted_robot.record(tmp_path_factory.mktemp("robot"), 600)


@pytest.fixture(scope="session")
def history(robot):
    return robot.playback().history()


@pytest.fixture(scope="session")
def brief_robot(tmp_path_factory):
    return planted_robot.record(tmp_path_factory.mktemp("brief"), 40)


@pytest.fixture(scope="session")
def patrol(tmp_path_factory):
    return planted_site.patrol(tmp_path_factory.mktemp("patrol"))


@pytest.fixture(scope="session")
def junction(tmp_path_factory):
    return planted_site.junction(tmp_path_factory.mktemp("junction"))


@pytest.fixture(scope="session")
def markup_robot(tmp_path_factory):
    """Its labels, sources and folder are named in HTML, formulas and terminal codes."""
    folder = tmp_path_factory.mktemp("markup") / "<i>it's $(a bag)"
    return planted_robot.record(folder, 80, MARKUP_LABELS, MARKUP_SOURCES)
