"""A first config for a bag with Autoware's traffic lights."""

import math
from array import array
from collections.abc import Iterator

import numpy as np

from mpdf_ros.adapters.stamps import UNSET
from mpdf_ros.config.lights import KEY, LIST
from mpdf_ros.config.schema import MAX_SOURCES
from mpdf_ros.core.gathering import LONGEST_DEFAULT_HOLD_NS
from mpdf_ros.core.timeline import SKEW_NS
from mpdf_ros.errors import InputError
from mpdf_ros.replay.bags import Bag
from mpdf_ros.replay.starter.draft import Draft, listed, scalar, timing
from mpdf_ros.replay.starter.roles import TRUTH_WORDS, Roles, words
from mpdf_ros.replay.starter.survey import Survey

ROADSIDE_WORDS = {"external", "roadside", "rsu", "v2x", "v2i", "v2n", "spat", "radio"}
MERGED_WORDS = {"judged", "arbiter"}
PLANNERS_TOPIC = "traffic_light_recognition/traffic_signals"
PROMPT = 10
"""The percentile of a topic's delays that shows it when it is not stale."""
SLACK_MS, STEP_MS, DEADLINE_MS = 100, 50, 100


def light_roles(lights: list[Survey], outcomes: str | None) -> Roles:
    """An Autoware bag also has what its own arbiter made of the sources."""
    roles = Roles()
    if outcomes and outcomes not in [survey.name for survey in lights]:
        raise InputError(f"--outcomes {outcomes}: it has no traffic lights")
    for survey in sorted(lights, key=lambda survey: survey.name):
        named = set(words(survey.name))
        if survey.name == outcomes or named & TRUTH_WORDS:
            roles.left_out[survey.name] = "looks like the truth, so it is no source"
            if outcomes == survey.name or (outcomes is None and roles.outcomes is None):
                roles.outcomes = survey
                del roles.left_out[survey.name]
        elif lights[1:] and (named & MERGED_WORDS or survey.name.endswith(PLANNERS_TOPIC)):
            roles.left_out[survey.name] = "an arbiter's output, which repeats the sources"
        else:
            roles.sources.append(survey)
    del roles.sources[MAX_SOURCES:]
    return roles


class LightsDraft(Draft):
    def __init__(self, bag: Bag, roles: Roles) -> None:
        super().__init__(bag, roles, [])

    def _body(self) -> Iterator[str]:
        sources = self._roles.sources
        roadside = [self.names[s.name] for s in sources if ROADSIDE_WORDS & set(words(s.name))]
        yield "# Each traffic light is decided by itself: green, arrow, amber or red."
        yield "lights:"
        yield "  # The sources that pass on the controller's state, judged by their topics' names."
        yield f"  roadside: {listed(roadside)}"
        yield f"deadline_ms: {DEADLINE_MS}"
        yield "sources:"
        quickest_ms = min(map(self._delay_ms, sources))
        for survey in sources:
            hold_ms = 1.5 * self._period_ms(survey) + self._delay_ms(survey) - quickest_ms
            hold_ms = min(hold_ms + SLACK_MS, LONGEST_DEFAULT_HOLD_NS / 1e6)
            yield f"  {scalar(self.names[survey.name])}:"
            yield from (f"    {line}" for line in self._where(survey))
            yield f"    max_age_ms: {math.ceil(hold_ms / STEP_MS) * STEP_MS}  # then it is stale"
        if self._roles.outcomes:
            yield "outcomes:"
            yield from (f"  {line}" for line in self._where(self._roles.outcomes))

    def _where(self, survey: Survey) -> Iterator[str]:
        yield f"topic: {scalar(survey.name)}  # {timing(survey)}"
        if self._by_receipt(survey):
            yield "stamp: receive  # its stamps are of no use, so they cannot show it to be stale"

    def _by_receipt(self, survey: Survey) -> bool:
        """Not for being late at times: that is what the stamps are to show."""
        if survey.fault == UNSET:
            return True
        delays = [s.delay_ms(PROMPT) for s in self._roles.sources if s.fault != UNSET]
        usual_ms = min(delays, key=abs) if len(delays) == len(self._roles.sources) else 0
        delay_ms = survey.delay_ms(PROMPT)
        is_ahead = delay_ms < -DEADLINE_MS <= usual_ms <= SKEW_NS / 1e6  # the arbiter would drop it
        is_off = is_ahead or abs(delay_ms - usual_ms) > SKEW_NS / 1e6
        return is_off and (survey in self._roles.sources or survey.fault is not None)

    def _delay_ms(self, survey: Survey) -> float:
        return 0 if self._by_receipt(survey) else survey.delay_ms(PROMPT)

    def _period_ms(self, survey: Survey) -> float:
        """Of one light, as several units may share a topic."""
        last_ns: dict[int, int] = {}
        gaps = array("d")
        for message in self._bag.messages([survey.name], 1000):
            for group in getattr(message.content, LIST, ()):
                if (key := getattr(group, KEY)) in last_ns:
                    gaps.append((message.received_ns - last_ns[key]) / 1e6)
                last_ns[key] = message.received_ns
        return float(np.median(gaps)) if gaps else SLACK_MS
