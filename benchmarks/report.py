"""The report on an eight-hour run, beside the report on a three-minute one, in Chromium.

The long run is made of stretches of the short one, drawn at random and with noise on every
confidence, so that the page cannot compress it away. Times are CPU time: of this process for
writing the page, and of the page's main thread in the browser.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.targets import Targets
from mpdf_ros import demo
from mpdf_ros.analysis import odometer
from mpdf_ros.analysis.playback import Playback
from mpdf_ros.analysis.report.page import Origin, write_page
from mpdf_ros.analysis.report.sweep import Sweep
from mpdf_ros.config import load_config
from mpdf_ros.demo.recording import record
from mpdf_ros.demo.world import World
from mpdf_ros.replay.recording import Recording
from support.browser import PAINTED, Report, chromium

HZ, HOURS, STRETCH = 10, 8, 20
REPEATS = 3


def lengthen(history, count):
    rng = np.random.default_rng(0)
    starts = rng.integers(len(history) - STRETCH, size=count // STRETCH)
    rows = history.rows[(starts[:, None] + np.arange(STRETCH)).ravel()]
    jitter_ns = rng.integers(10**6, size=count)
    rows["stamp_ns"] = history.rows["stamp_ns"][0] + np.arange(count) * 10**9 // HZ + jitter_ns
    rows["elapsed_ns"] = odometer.elapsed(rows["stamp_ns"])
    for field in ("confidence", "stated", "worth", "round_confidence", "simple_confidence"):
        rows[field] *= rng.uniform(0.97, 1, rows[field].shape)
    return replace(history, rows=rows)


def timed(job):
    start = time.process_time()
    return job(), time.process_time() - start


def browse(browser, path):
    """Seconds to open the page, to zoom, and to show a clicked decision."""
    report = Report(browser, path, timed=True)
    seconds = {"open": [report.busy_s()], "zoom": [], "click": []}
    _, end = report.span()

    def measure(name, act):
        before = report.busy_s()
        act()
        report.page.evaluate(PAINTED)
        seconds[name].append(report.busy_s() - before)

    for repeat in range(REPEATS):
        measure("click", lambda at=end * (repeat + 1) / 5: report.click(at))
        report.zoom(0.4 * end, 0.5 * end)
        measure("zoom", lambda: report.page.dispatch_event("#zoom-all", "click"))
    assert report.problems == []
    report.page.close()
    return {name: median(values) for name, values in seconds.items()}


def main():
    targets = Targets("The report: eight hours at 10 Hz, beside three minutes")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record(World(180), folder / "bag")
        playback = Playback(Recording(folder / "bag"), load_config(demo.CONFIG))
        short, replay_s = timed(playback.history)
        long = lengthen(short, HOURS * 3600 * HZ)
        origin, pages = Origin("bag", "", "", []), (folder / "short.html", folder / "long.html")
        write_page(pages[0], short, origin, Sweep())
        _, write_s = timed(lambda: write_page(pages[1], long, origin, Sweep()))
        megabytes = [page.stat().st_size / 1e6 for page in pages]
        with chromium() as browser:
            brief, eight_hours = (browse(browser, page) for page in pages)

    replay_s *= len(long) / len(short)
    targets.note("decisions", f"{len(long):,}")
    targets.note("replaying them, extrapolated, s", replay_s)
    targets.note("writing the page, s", write_s)
    targets.at_most("writing, % of replaying", 100 * write_s / replay_s, 5)
    targets.note("table in memory, MB", long.rows.nbytes / 1e6)
    targets.note("page, MB: short, long", "{:.1f}, {:.1f}".format(*megabytes))
    targets.at_most("page size, times the short run's", megabytes[1] / megabytes[0], 3)
    for act, seconds in eight_hours.items():
        targets.note(f"{act}, s: short, long", f"{brief[act]:.2f}, {seconds:.2f}")
        targets.at_most(f"{act}, times the short run's", seconds / brief[act], 2)
    targets.finish()


if __name__ == "__main__":
    main()
