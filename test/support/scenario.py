"""Write a scene for the real arbiter in milliseconds, and read what it did."""

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.loader import validate
from mpdf_ros.core.arbiter import Arbiter
from mpdf_ros.core.credit import Graded
from mpdf_ros.core.effects import Decision, Notice
from mpdf_ros.core.events import Opinion, Outcome, Refinement, Tick
from mpdf_ros.core.record import Record
from mpdf_ros.policy import load_policy

MS = 1_000_000
CLEAR, BLOCKED = (0.9, 0.1), (0.1, 0.9)


def obstacle_config(settings=None, sources=("camera", "lidar", "sonar")):
    """Labels `clear` and `blocked`, and the `cascade` rule. `settings` has dotted keys."""
    parameters = {"labels": ["clear", "blocked"], "deliberation.policy": "cascade"}
    parameters |= {f"sources.{name}.topic": f"/{name}" for name in sources}
    return validate(Config, parameters | (settings or {}), "the test")


class Scene:
    def __init__(self, settings=None, sources=("camera", "lidar", "sonar"), policy=None):
        self.config = obstacle_config(settings, sources)
        self.arbiter = Arbiter(self.config, policy or load_policy(self.config.policy))
        self.happened = []

    def until(self, ms):
        while (wake_ns := self.arbiter.wake_ns) is not None and wake_ns < round(ms * MS):
            self._handle(Tick(), wake_ns)
        return self

    def send(self, ms, event):
        self.until(ms)._handle(event, round(ms * MS))

    def say(self, ms, stamp=None, kind=Opinion, **opinions):
        for source, opinion in opinions.items():
            stamp_ns = round((ms if stamp is None else stamp) * MS)
            self.send(ms, kind(source, stamp_ns, None if opinion is None else np.array(opinion)))

    def refine(self, ms, stamp, **opinions):
        self.say(ms, stamp, Refinement, **opinions)

    def agree(self, start, stop, opinion=CLEAR, sources=None):
        """Every source says much the same, ten times a second."""
        for ms in range(start, stop, 100):
            for place, name in enumerate(sources or self.config.sources):
                wobble = 0.01 * np.sin(ms * (place + 1.3))
                self.say(ms, **{name: (opinion[0] + wobble, opinion[1] - wobble)})

    def truth(self, ms, stamp, *labels, end=None, origin=""):
        self.send(ms, Outcome(stamp * MS, labels, None if end is None else end * MS, origin))

    def all(self, kind):
        return [happening for happening in self.happened if isinstance(happening, kind)]

    def at(self, stamp):
        (decision,) = (d for d in self.decisions if d.stamp_ns == stamp * MS)
        return decision

    def record(self, stamp):
        (record,) = (r for r in self.all(Record) if r.case.stamp_ns == stamp * MS)
        return record

    def state(self, source):
        return next(status for status in self.arbiter.status() if status.name == source)

    @property
    def decisions(self):
        return self.all(Decision)

    @property
    def graded(self):
        return [graded.record.case.stamp_ns // MS for graded in self.all(Graded)]

    @property
    def notices(self):
        return [notice.text for notice in self.all(Notice)]

    def _handle(self, event, now_ns):
        self.happened += self.arbiter.handle(event, now_ns)
        self.happened += self.arbiter.reflect()
