"""The `arbiter` node: the core, between the user's topics and a typed decision."""

import sys
import time
from contextlib import ExitStack
from pathlib import Path

from mpdf_ros.config import Config
from mpdf_ros.core.effects import Decision
from mpdf_ros.core.events import NewSubject
from mpdf_ros.kernels import WHY_NOT
from mpdf_ros.nodes.deciding import Deciding
from mpdf_ros.nodes.decisions import DecisionPublisher
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.garbage import Collector
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.reader import Reader
from mpdf_ros.nodes.reloading import Reloading, Steps, in_background
from mpdf_ros.nodes.saving import Saver
from mpdf_ros.nodes.settings import Settings
from mpdf_ros.nodes.subscriptions import Subscriptions
from mpdf_ros.nodes.transport import has_large_inputs, prefer_udp
from mpdf_ros.nodes.trial import Trial
from mpdf_ros.nodes.tuning import Tuning
from mpdf_ros.nodes.wiring import Wiring
from mpdf_ros.objects import make_arbiter, make_inputs
from mpdf_ros.policy import load_policy
from mpdf_ros.storage.journal import JournalWriter
from mpdf_ros.storage.state import snapshot

CHORES_NS = 100_000_000
"""How often to look for new topics. This is wall time, so it passes without a `/clock`."""
CHORES_PER_REPORT = 10
REPORTS_WITHOUT_CLOCK = 2
NO_CLOCK = "use_sim_time is set, and nothing has come on /clock, so nothing is decided"


class ArbiterNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("arbiter")
        self._collector = Collector()
        self._just_decided = False
        self._chores = self._chores_due_ns = self._reports_without_clock = 0

    def configure(self) -> None:
        self._file = Settings(self)
        config = self._file.load(Config, self._file.path)
        Deciding.check(self, config)
        core = make_arbiter(config, load_policy(config.policy, config.deliberation.execution))
        core.status()  # the first report makes numpy import more of itself, which takes a deadline
        if WHY_NOT:
            self.warn(f"the core runs in numpy, as {WHY_NOT}; `mpdf doctor` gives the remedy")
        with ExitStack() as opened:
            self._journal = self._open_journal(config, opened)
            self._driver = Driver(core, self.now_ns, self._journal)
            self._connect(config)
            self._saver = Saver(self, core)
            opened.callback(self._saver.close)
            self._tuning = Tuning(self, self._driver)
            opened.callback(self._tuning.close)
            self._opened = opened.pop_all()

    def activate(self) -> None:
        self._collector.start()
        self.get_logger().info(f"deciding on {self.resolve_topic_name('~/decision')}")

    def deactivate(self) -> None:
        self._reloading.abort()
        self._collector.stop()
        self._topics.close()
        self._driver.feed(NewSubject())  # what it holds would be stale when it resumes
        self._decisions.withdraw(self._driver.core.config, self.now_ns())
        if self._deciding.lights:
            self._deciding.lights.withdraw(self.now_ns())

    def cleanup(self) -> None:
        self._opened.close()

    def keep_time(self) -> int:
        """Chores wait a while for the moment after a decision, when the next is furthest away."""
        just_decided, self._just_decided = self._just_decided, False
        if just_decided:
            self._collector.collect_young()
            self._reloading.advance()
        tick_ns = self._driver.tick_if_due()
        chores_ns = self._chores_due_ns - time.monotonic_ns()
        if chores_ns <= (0 if just_decided and not self._just_decided else -CHORES_NS):
            self._do_chores()
            return 0
        if self._just_decided:
            return 0
        if tick_ns is None or (tick_ns > 0 and self.get_clock().ros_time_is_active):
            return chores_ns + CHORES_NS  # simulated time moves with a message, which ends a sleep
        return min(tick_ns, chores_ns + CHORES_NS)

    def _connect(self, config: Config) -> None:
        inputs = make_inputs(config, self.warn)
        self._decisions = DecisionPublisher(self, config)
        self._topics = Subscriptions(self, Reader(self, config, inputs, self._driver.feed))
        self._wiring = Wiring(self)
        self._deciding = Deciding(self._wiring, self._driver, inputs, self._topics, self._publish)
        self._reloading = Reloading(self, self._file, self._replace)

    def _replace(self, path: str) -> Steps[list[str]]:
        config = yield from in_background(lambda: self._file.load(Config, path))
        old, core = self._deciding, self._driver.core
        learned = snapshot(core.config, core.arrays())
        old.standing.told.clear()
        trial = yield from in_background(lambda: Trial(self, config, core, learned))
        try:
            yield from self._topics.begin_trial(trial.reader)
            yield from trial.run(old)
            self._take_over(trial, old)
        finally:
            self._topics.end_trial(passed=self._driver is trial.driver)
            trial.end()
        return trial.notes

    def _take_over(self, trial: Trial, old: Deciding) -> None:
        """All in one step, so that no message falls between the two."""
        self._driver = driver = trial.driver
        self._decisions.relabel(driver.core.config)
        for decision in trial.undecided(old):
            self._publish(decision)
        publish = trial.in_order(self._publish, old.standing.latest)
        old.driver.hand_over(driver)
        self._deciding = Deciding(self._wiring, driver, trial.reader.inputs, self._topics, publish)
        self._deciding.links.inherit(old.links)
        self._deciding.refiners.discover()
        self._saver.core = driver.core
        for event in trial.in_force(old.standing):
            driver.feed(event)
        self._tuning.follow(driver)
        self._collector.discard(old)

    def _open_journal(self, config: Config, opened: ExitStack) -> JournalWriter | None:
        if not config.node.journal:
            return None
        folder = Path(config.node.journal).expanduser()
        journal = JournalWriter(folder, round(config.node.journal_mb * 1e6), self.warn)
        opened.callback(journal.close)
        return journal

    def _publish(self, decision: Decision) -> None:
        if self.active:
            self._decisions.publish(decision)
            self._just_decided = True

    def _do_chores(self) -> None:
        self._chores += 1
        self._chores_due_ns = max(self._chores_due_ns + CHORES_NS, time.monotonic_ns())
        reporting = self._chores % CHORES_PER_REPORT == 0
        self._topics.discover(again=reporting)
        self._saver.save_if_due()
        self._reloading.advance()
        self._deciding.watching.refresh()
        if reporting:
            self._collector.collect_if_grown()
            self._deciding.refiners.discover()
            problems = [self._clock_problem(), self._saver.problem]
            if self._journal and self._journal.problem:
                problems.append(f"the journal is losing entries: {self._journal.problem}")
            self._deciding.diagnostics.publish([problem for problem in problems if problem])

    def _clock_problem(self) -> str:
        if self.now_ns():
            return ""
        self._reports_without_clock += 1
        if self._reports_without_clock == REPORTS_WITHOUT_CLOCK:
            self.warn(NO_CLOCK)
        return NO_CLOCK


def create_node() -> ArbiterNode:
    if not has_large_inputs(sys.argv):
        prefer_udp()
    return ArbiterNode()
