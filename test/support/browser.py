"""A real Chromium, driven by Playwright, for the report's tests and benchmark."""

import shlex
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support.bags.planted_robot import mpdf

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PATIENCE_MS, POLL_MS = 120_000, 20
DOUBLE_CLICK_MS = 350
"""Plotly takes a press within 300 ms of the last for a double click, which resets the zoom."""
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
RESIZED = """[...document.querySelectorAll("#timeline, .chart")]
  .every(plot => plot.layout.width === plot.clientWidth)"""
GO = """fragment => location.hash === fragment || new Promise(done => {
  addEventListener("hashchange", () => setTimeout(done), { once: true });
  location.hash = fragment;
})"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


def overlap(one, other):
    """Whether two of `Report.boxes` share more than a pixel each way."""
    return all(
        min(one[at] + one[size], other[at] + other[size]) - max(one[at], other[at]) > 1
        for at, size in (("x", "width"), ("y", "height"))
    )


class Report:
    """An open report. `problems` has every script error, dialog and request that it made."""

    def __init__(self, browser, path, width=1400, height=900, fragment="", timed=False):
        self.problems = []
        self.page = page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", self.problems.append)
        page.on("dialog", lambda dialog: (self.problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: said.type == "error" and self.problems.append(said.text))
        page.on("request", lambda r: r.url.startswith("http") and self.problems.append(r.url))
        if timed:
            self._devtools = page.context.new_cdp_session(page)
            self._devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(path.resolve().as_uri() + fragment)
        page.wait_for_selector("body[data-ready]")

    def busy_s(self):
        """The CPU time of the page's main thread so far."""
        metrics = self._devtools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def text(self, selector):
        return self.page.inner_text(selector)

    def boxes(self, selector):
        return self.page.locator(selector).evaluate_all(
            "all => all.map(one => one.getBoundingClientRect())"
            ".map(({ x, y, width, height }) => ({ x, y, width, height }))"
        )

    def timeline(self, path):
        """A part of what plotly was given."""
        return self.page.evaluate(f"document.getElementById('timeline').{path}")

    def lanes(self):
        return self.page.locator("#timeline .ytick").all_text_contents()

    def charts(self):
        return self.page.evaluate("[...document.querySelectorAll('.chart')].map(one => one.data)")

    def explained(self):
        """What the command that the page shows has to say."""
        return mpdf(*shlex.split(self.page.text_content("#decision code"))[1:]).stdout

    def go(self, fragment):
        self.page.evaluate(GO, fragment)

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": self.page.viewport_size["height"]})
        self.until(RESIZED)
        self.page.evaluate(PAINTED)

    def span(self):
        """The seconds that the timeline shows."""
        return self.timeline("layout.xaxis.range")

    def point(self, seconds):
        """Where that time is on the timeline's first lane."""
        self.page.locator("#timeline").scroll_into_view_if_needed()
        box = self.page.locator("#timeline .nsewdrag").first.bounding_box()
        start, end = self.span()
        return box["x"] + box["width"] * (seconds - start) / (end - start), box["y"] + 10

    def click(self, seconds):
        before = self.text("#when")
        self._hover(seconds)
        self.page.mouse.down()
        self.page.mouse.up()
        self.wait_for_change("#when", before)

    def double_click(self, seconds):
        self._hover(seconds)
        with self._new_span():
            self.page.mouse.dblclick(*self.point(seconds))

    def zoom(self, start, end):
        """Drag from one time to another."""
        self._hover(start)
        with self._new_span():
            self.page.mouse.down()
            self.page.mouse.move(*self.point(end), steps=2)
            self.page.mouse.up()

    def _hover(self, seconds):
        self.page.mouse.move(*self.point(seconds))
        self.page.wait_for_selector("#timeline .hovertext")
        self.page.wait_for_timeout(DOUBLE_CLICK_MS)

    @contextmanager
    def _new_span(self):
        span = "location.hash.match(/from.*to=[0-9.]+/)?.[0]"
        before = self.page.evaluate(span)
        yield
        self.until(f"before => ({span} ?? null) !== before", before)

    def until(self, script, argument=None):
        """The page's content security policy forbids Playwright's own way of polling."""
        for _ in range(PATIENCE_MS // POLL_MS):
            if self.page.evaluate(script, argument):
                return
            self.page.wait_for_timeout(POLL_MS)
        raise TimeoutError(script)

    def wait_for_change(self, selector, before):
        self.page.locator(selector).filter(has_not_text=before).wait_for()
