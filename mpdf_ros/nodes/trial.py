"""A new config on trial: it hears all that the old one hears, and publishes nothing.

A core that starts cold has not heard the slow source that says "blocked", and could say "clear".
So the old one goes on deciding until the new one has listened for as long as an opinion holds.
Meanwhile the new one holds no rounds, so refiners and agents serve only the old one.
"""

import time
from collections import deque
from collections.abc import Callable
from operator import attrgetter

import numpy as np

from mpdf_ros.config import Config, with_changes
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.driving import Driven
from mpdf_ros.core.effects import Decision, Notice
from mpdf_ros.core.events import Event, Malformed, Opinion, Opinions, Retune, Tick
from mpdf_ros.core.gathering import LONGEST_DEFAULT_HOLD_NS
from mpdf_ros.core.stream import KEPT
from mpdf_ros.core.subject import MOST_SUBJECTS
from mpdf_ros.errors import InputError
from mpdf_ros.nodes.deciding import Deciding, Standing
from mpdf_ros.nodes.driver import Driver
from mpdf_ros.nodes.managed import ManagedNode
from mpdf_ros.nodes.reader import Reader
from mpdf_ros.nodes.reloading import Steps
from mpdf_ros.objects import make_arbiter, make_inputs
from mpdf_ros.storage.state import Snapshot, restore

REST_NS = 1_000_000_000
"""How much longer to wait for a moment at which neither config has a case open."""
STILL_S = 3
ROUNDS = "deliberation.rounds"
FIXED = (
    *("state.path", "node.journal", "node.journal_mb"),
    *("deliberation.policy", "deliberation.execution"),  # loading a model holds Python's lock
)


class Trial:
    def __init__(self, node: ManagedNode, config: Config, old: Driven, learned: Snapshot) -> None:
        """This is the slow part, and any thread may do it."""
        _check_fixed(old.config, config)
        Deciding.check(node, config)
        self._config, self._old_config, self._failure = config, old.config, ""
        core = make_arbiter(with_changes(config, {ROUNDS: 0}), old.agents.policy)
        self.notes = restore(learned, config, core.arrays()) + _for_others(old.config, config)
        self.driver = Driver(core, node.now_ns, None)
        self.reader = Reader(node, config, make_inputs(config, node.warn), self._feed)
        self.reader.check(node, old.config)
        self._decisions: deque[Decision] = deque(maxlen=KEPT + MOST_SUBJECTS)
        self._malformed: dict[str, str] = {}
        self._seeing: set[str] = set()
        self.driver.on(Decision, self._decisions.append)
        self.driver.on(Notice, lambda notice: node.warn(f"with the new config: {notice.text}"))

    def run(self, old: Deciding) -> Steps[None]:
        """Steps until it is ready to take over, which it must then do at once."""
        began_ns, now_ns, moved_s = 0, 0, time.monotonic()
        while not self._failure:
            before_ns, now_ns = now_ns, self.driver.now_ns()
            moved_s = time.monotonic() if now_ns != before_ns else moved_s
            if time.monotonic() - moved_s > STILL_S:
                raise InputError("the clock stands still, so it cannot be tried; let /clock run")
            began_ns = min(began_ns or now_ns, now_ns)  # the clock may start late, or go back
            self._feed(Tick(), now_ns)
            is_busy = self.driver.core.busy or old.driver.core.busy
            if now_ns - began_ns >= LONGEST_DEFAULT_HOLD_NS + (REST_NS if is_busy else 0):
                break
            yield
        now_ns = self.driver.now_ns()
        for event in (*old.standing.told, Retune({ROUNDS: self._config.deliberation.rounds})):
            self._feed(event, now_ns)
        if self._failure:
            raise InputError(f"the new one failed on trial: {self._failure}")
        self._check_readable(old)
        for label in (answer.label for answer in old.standing.answers_at(now_ns)):
            if label not in self._config.labels:
                raise InputError(f"the operator's answer '{label}' is in force, and is no label")

    def end(self) -> None:
        self.reader.feed = self.driver.feed

    def undecided(self, old: Deciding) -> list[Decision]:
        """Its decisions of the instants that the old config still has open."""
        latest, now_ns = old.standing.latest, self.driver.now_ns()
        if not (latest and old.driver.core.busy):
            return []
        return [
            decision
            for decision in self._decisions
            if decision.stamp_ns > latest.stamp_ns and decision.valid_until_ns > now_ns
        ]

    def in_order(
        self, publish: Callable[[Decision], None], latest: Decision | None
    ) -> Callable[[Decision], None]:
        """`publish`, but not for the open cases that the old config has decided already."""
        if not (latest and self.driver.core.busy):
            return publish
        now_ns, fallback = self.driver.now_ns(), self._config.fallback
        closing_ns = range(now_ns, now_ns + nanoseconds(self._config.deadline_ms))

        def publish_if_new(decision: Decision) -> None:
            is_old = decision.stamp_ns <= latest.stamp_ns and decision.decided_ns in closing_ns
            if not is_old or decision.label == fallback:
                publish(decision)

        return publish_if_new

    def in_force(self, standing: Standing) -> list[Event]:
        """The operator's answer, and a veto that came of a refinement, which it never asked for."""
        events: list[Event] = [*standing.answers_at(self.driver.now_ns())]
        labels, own = self._config.labels, {d.subject: d for d in self._decisions}
        for subject, latest in standing.vetoed.items():
            if latest.label not in labels or bool(subject) != self._config.has_subjects:
                continue
            ours = own.get(subject)
            shared = _vetoing(ours) if ours and ours.label == latest.label else []
            certain = np.array([float(label == latest.label) for label in labels])
            for name in (name for name in _vetoing(latest) if name not in shared):
                before, source = self._old_config.sources.get(name), self._config.sources.get(name)
                if before and before.refine and source and source.veto:
                    named = Opinions(name, latest.stamp_ns, (subject,), certain[None])
                    events.append(named if subject else Opinion(name, latest.stamp_ns, certain))
        return events

    def _check_readable(self, old: Deciding) -> None:
        """A misspelt field, say, shows only once messages come."""
        blind = {status.name for status in old.driver.core.status() if status.state == "blind"}
        for name in self._config.sources.keys() - self._seeing - blind:
            if problem := self._malformed.get(f"sources.{name}"):
                raise InputError(f"sources.{name}: {problem}")

    def _feed(self, event: Event, now_ns: int) -> None:
        if type(event) is Malformed:
            self._malformed[event.key] = event.problem
        elif isinstance(event, Opinion | Opinions) and event.probabilities is not None:
            self._seeing.add(event.source)
        try:
            self.driver.feed(event, now_ns)
        except Exception as error:  # it must not take the old config down with it
            self._failure = self._failure or repr(error)


def _vetoing(decision: Decision) -> list[str]:
    word, _, names = decision.reason.partition(": ")
    return names.split(", ") if word == "veto" else []


def _check_fixed(old: Config, new: Config) -> None:
    changed = [key for key in FIXED if attrgetter(key)(old) != attrgetter(key)(new)]
    if (old.objects and old.objects.output) != (new.objects and new.objects.output):
        changed.append("objects.output" if old.objects and new.objects else "objects")
    if bool(old.lights) != bool(new.lights):
        changed.append("lights")
    if changed:
        raise InputError(f"{changed[0]} changes only with a restart")


def _for_others(old: Config, new: Config) -> list[str]:
    """What has changed that other nodes read from the file themselves."""
    notes = []
    if old.node.brake != new.node.brake:
        notes.append("node.brake has changed, so call the brake's load_config too")
    for name, source in new.sources.items():
        before = old.sources.get(name)
        if source.perception and (source != before or new.labels != old.labels):
            notes.append(f"sources.{name} has changed, so restart its agent")
    return notes
