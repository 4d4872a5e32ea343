"""How each source is doing, for diagnostics and summaries."""

import re
import traceback
from collections import Counter
from dataclasses import dataclass

from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.effects import Effect, Notice
from mpdf_ros.core.model import Health
from mpdf_ros.core.refinements import Refinements
from mpdf_ros.core.stream import Stream
from mpdf_ros.core.subject import LONGEST_KEY

IN_A_ROW = 20
"""A source that keeps speaking, yet is in none of this many cases in a row, is `late`."""
WASTED = 3
"""A source is `unused` once so many of its refinements in a row have been."""
SETTLING = 200
"""Cases. Before so many, the world may yet be found to persist."""
MOST_NOTICES = 200
BLINK_NS = 300_000_000
"""A shorter blindness gets no warning: at the start, parts and transforms are still to come."""
_ABOUT = re.compile(r"""^subject (['"])(?:\\.|(?!\1).)*\1: """)


@dataclass(frozen=True)
class SourceStatus:
    name: str
    state: str
    """`ok`, or what is wrong: `dead`, `off_clock`, `late`, `blind`, `unused`, or what `Model`
    found."""
    reason: str
    rate_hz: float
    opinions: int
    malformed: int
    refined: int
    refinements_failed: int
    conceded: int
    graded: int
    own_credit: float
    """The mean over its graded decisions, as is `team_credit`."""
    team_credit: float


@dataclass(init=False)
class Watch:
    """Counts what the sources do, and says each kind of trouble once."""

    names: tuple[str, ...]
    opinions: list[int]
    conceded: Counter[str]
    malformed: Counter[str]
    """By section of the config, such as `sources.lidar` or `outcomes`."""
    off_clock_ns: list[int | None]
    missed: list[int]
    why_blind: list[str]
    blind_since_ns: dict[int, int]
    said: set[str]
    failure: tuple[int, str] | None
    """When the arbiter itself last failed, and how."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names, count = names, len(names)
        self.opinions, self.missed, self.why_blind = [0] * count, [0] * count, [""] * count
        self.off_clock_ns = [None] * count
        self.conceded, self.malformed = Counter(), Counter()
        self.blind_since_ns, self.said, self.failure = {}, set(), None

    def skip(self, key: str, problem: str, what: str = "a message", count: int = 1) -> list[Effect]:
        self.malformed[key] += count
        skipped = problem if _ABOUT.match(problem) else f"{what}: {problem}"
        return self.once(key + _kind(problem), f"{key}: skipped {skipped}")

    def blind(self, source: int, why: str, now_ns: int) -> list[Effect]:
        """The source cannot see. A malformed message has had its warning already."""
        self.why_blind[source], key = why, f"sources.{self.names[source]}"
        if not why or now_ns - self.blind_since_ns.setdefault(source, now_ns) < BLINK_NS:
            return []
        return self.once(key + _kind(why), f"{key} cannot see: {why}")

    def fail(self, error: Exception, now_ns: int) -> tuple[str, list[Effect]]:
        """The reason for the fallback, and a notice that says where the code failed."""
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{frame.filename.rpartition('/')[2]}:{frame.lineno}"
        reason = f"error: {type(error).__name__} in {where}: {error!s:.200}"
        self.failure = now_ns, reason
        text = f"the arbiter failed, and gave the fallback; please report this {reason}"
        return reason, self.once(where, text)

    def hear(self, source: int, on_clock: bool, offset_ns: int) -> list[Effect]:
        """`offset_ns` is how far its stamp is ahead of the timeline."""
        repeated = self.off_clock_ns[source] is not None
        self.opinions[source] += 1
        self.off_clock_ns[source] = None if on_clock else offset_ns
        if on_clock or not repeated:  # once is a stray message, or a bag starting over
            return []
        name = self.names[source]
        return self.once(f"{name} clock", f"sources.{name}: {self._clock_fault(source)}")

    def attend(
        self, heard: list[bool], streams: list[Stream], now_ns: int, patience_ns: int
    ) -> list[Effect]:
        """Note who is in a batch."""
        notices: list[Effect] = []
        for source, (name, stream) in enumerate(zip(self.names, streams, strict=True)):
            if heard[source] or not stream.is_speaking(now_ns, patience_ns):
                self.missed[source] = 0
                continue
            self.missed[source] += 1
            if self.missed[source] == IN_A_ROW:
                notices += self.once(f"{name} late", f"sources.{name}: {_LATE}")
        return notices

    def name_unused(self, refinements: Refinements) -> list[Effect]:
        notices: list[Effect] = []
        for name, refiner in zip(self.names, refinements.of, strict=False):  # objects add one
            if refiner.wasted >= WASTED and refinements.serial > SETTLING:
                notices += self.once(f"{name} unused", f"sources.{name}: {_UNUSED}")
        return notices

    def status(
        self,
        source: int,
        stream: Stream,
        live: bool,
        learned: Health,
        refinements: Refinements,
        credit: Floats,
    ) -> SourceStatus:
        name, health = self.names[source], self._health(source, stream, live, learned)
        refiner = refinements.of[source]
        if health.state == "ok" and refiner.wasted >= WASTED:
            health = Health("unused", _UNUSED)
        graded, own, team = credit.tolist()
        return SourceStatus(
            name=name,
            state=health.state,
            reason=health.reason,
            rate_hz=1e9 / stream.period_ns if live and stream.period_ns else 0.0,
            opinions=self.opinions[source],
            malformed=self.malformed[f"sources.{name}"] + self.malformed[f"sources.{name}.refine"],
            refined=refiner.asked,
            refinements_failed=refiner.failed,
            conceded=self.conceded[name],
            graded=int(graded),
            own_credit=own / max(graded, 1),
            team_credit=team / max(graded, 1),
        )

    def _health(self, source: int, stream: Stream, live: bool, learned: Health) -> Health:
        if self.off_clock_ns[source] is not None and not live:
            return Health("off_clock", self._clock_fault(source))
        if not live:
            return Health(
                "dead", "it has gone silent" if stream.arrived_ns else "it has not spoken"
            )
        if stream.is_blind:
            return Health("blind", self.why_blind[source] or "it says that it cannot see")
        return Health("late", _LATE) if self.missed[source] >= IN_A_ROW else learned

    def _clock_fault(self, source: int) -> str:
        offset_ns = self.off_clock_ns[source] or 0
        way = "ahead of" if offset_ns > 0 else "behind"
        return (
            f"its stamps are {abs(offset_ns) / 1e9:.2f} s {way} those of the other sources, "
            "so it is left out; mend its clock, or set 'stamp: receive'"
        )

    def once(self, kind: str, text: str) -> list[Effect]:
        if kind in self.said or len(self.said) >= MOST_NOTICES:
            return []
        self.said.add(kind)
        return [Notice(text)]


def about(subject: str, problem: str) -> str:
    """A problem with one subject. Only the first subject to have it gets a warning."""
    return f"subject {subject[:LONGEST_KEY]!r}: {problem}"


def _kind(problem: str) -> str:
    return "".join(letter for letter in _ABOUT.sub("", problem) if not letter.isdigit())


_UNUSED = (
    "its refinements are paid for and not used, so it is seldom asked: they fail, or come after "
    "'deadline_ms' in a world that is not found to persist"
)
_LATE = "its opinions come too late to be used; raise 'deadline_ms' or its 'max_age_ms'"
