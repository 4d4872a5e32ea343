"""The text of a first config, with what was measured as comments."""

import json
import math
import re
from collections.abc import Iterator, Sequence

from mpdf_ros.adapters.stamps import LEAST_DELAY_MS, UNSET
from mpdf_ros.core.timeline import SKEW_NS
from mpdf_ros.escaping import printable
from mpdf_ros.replay.bags import Bag
from mpdf_ros.replay.starter.objects import Setup
from mpdf_ros.replay.starter.rangers import Ranger
from mpdf_ros.replay.starter.roles import Roles, words
from mpdf_ros.replay.starter.survey import Survey

DEADLINE_STEP_MS = 50
LEAST_DEADLINE_MS = 100
LONGEST_DEADLINE_MS = 2000

_GENERIC_WORDS = {
    *("opinion", "opinions", "classification", "class", "label", "result", "results"),
    *("detections", "detection", "output", "out", "range", "data"),
}
_PRESET_WORDS = re.compile(r"/perception/object_recognition(?=/)|(?<=\w)/objects$")
_READ_AS_ANOTHER_TYPE = {"true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf"}

TEMPLATE = """\
labels: [first_label, second_label]
sources:
  my_sensor:
    topic: /its/topic
    # field: path.to.its.class
"""


def timing(survey: Survey) -> str:
    if survey.fault:
        return f"{survey.rate_hz:.3g} Hz, its stamp {survey.fault}"
    delay = f"{survey.delay_ms():.0f} ms late" if survey.stamped else "no stamp"
    return f"{survey.rate_hz:.3g} Hz, {delay}"


class Draft:
    def __init__(self, bag: Bag, roles: Roles, rangers: list[Ranger]) -> None:
        self._bag = bag
        self._roles = roles
        self._rangers = rangers
        self._setup = Setup(bag, roles) if roles.objects else None
        self._sources: list[tuple[Survey, Ranger | None]] = []
        for survey in roles.sources:
            found = self._rangers_of(survey)
            self._sources += [(survey, ranger) for ranger in found if ranger.surveys[0] is survey]
            self._sources += [] if found else [(survey, None)]
        topics = [[s.name for s in (r.surveys if r else [first])] for first, r in self._sources]
        self._names = _source_names(
            [
                _PRESET_WORDS.sub("", s.name) if s.preset else _common(names)
                for (s, _), names in zip(self._sources, topics, strict=True)
            ]
        )
        self.names = {
            topic: name for name, names in zip(self._names, topics, strict=True) for topic in names
        }
        """Of the source that reads each topic."""
        delays = [survey.delay_ms() for survey in roles.sources]
        # Stamps on a simulator's clock are good, as long as every source has them.
        self._one_clock = all(s.stamped and s.fault != UNSET for s in roles.sources) and (
            max(delays, default=0) - min(delays, default=0) < SKEW_NS / 1e6
        )
        for topic in self._mount_topics():
            roles.left_out.pop(topic, None)

    def _mount_topics(self) -> Iterator[str]:
        """Those that the config reads for how the sensors are mounted."""
        if self._setup:
            yield from (*self._setup.transforms.values(), *self._setup.cameras.values())
        for scan in (ranger.scan for _, ranger in self._sources if ranger):
            yield scan.get("camera_info", "")
            yield scan.get("tf_static", "/tf_static") if "frame" in scan else ""

    def text(self) -> str:
        body = self._body() if self._roles.sources else TEMPLATE.splitlines()
        lines = [
            f"# Written by `mpdf init` from {self._bag.path}, {self._bag.count} messages.",
            "/**:",
            "  ros__parameters:",
            *_indented(_indented(list(body))),
        ]
        if self._roles.left_out:
            lines += ["", "# Left out:"]
            lines += [f"#   {name}: {why}" for name, why in sorted(self._roles.left_out.items())]
        return "".join(f"{printable(line).rstrip()}\n" for line in lines)

    def _body(self) -> Iterator[str]:
        roles = self._roles
        yield "# The possible answers: every class that the topics below name."
        yield f"labels: {listed(roles.labels)}"
        if self._setup:
            yield "# Each detected object is a question of its own."
            yield "objects:"
            for key, value, comment in self._setup.section():
                yield f"  {key}: {scalar(value) if isinstance(value, str) else 'true'}  # {comment}"
        else:
            yield "# The answer that is safe to act on when wrong. It is also the fallback."
            near = roles.safe_label
            yield f"safe_label: {scalar(near)}" if near else "# safe_label: LABEL"
            if roles.order:
                yield f"order: {listed(roles.order)}  # from least to most cautious"
        yield "# From an instant's first opinion to its decision. Gathering may take half of it."
        yield f"deadline_ms: {self._deadline_ms()}"
        yield "sources:"
        for name, (survey, ranger) in zip(self._names, self._sources, strict=True):
            lines = list(self._section(survey, ranger))
            if ranger:
                lines.append("veto: true  # the others cannot outvote it, nor go on without it")
            if roles.safe_label and 2 * self._deadline_ms() > LEAST_DELAY_MS:
                lines.append(f"max_delay_ms: {LEAST_DELAY_MS}  # any later than usual, it is stale")
            if refined := roles.refined.get(survey.name):
                lines += ["refine:", *_indented(list(self._section(refined)))]
            yield from _indented([f"{scalar(name)}:", *_indented(lines)])
        yield "# The truth, stamped with the instant that it is about. It teaches whom to trust."
        yield "outcomes:"
        yield from _indented(
            list(self._section(roles.outcomes)) if roles.outcomes else ['topic: ""']
        )
        if roles.refined:
            yield "deliberation:"
            yield "  refine_budget: 0.25  # most refinements per opinion: 0 is never, 1 is no limit"
        yield "# abstention:"
        yield "#   max_error: 0.05  # abstain as often as it takes to keep errors this rare"

    def _rangers_of(self, survey: Survey) -> list[Ranger]:
        return [ranger for ranger in self._rangers if survey in ranger.surveys]

    def _section(self, survey: Survey, ranger: Ranger | None = None) -> Iterator[str]:
        roles, ranger = self._roles, ranger or next(iter(self._rangers_of(survey)), None)
        ring = ranger.surveys if ranger and survey in roles.sources else [survey]
        topics = [member.name for member in ring]
        where = f"topics: {listed(topics)}" if ring[1:] else f"topic: {scalar(survey.name)}"
        yield f"{where}  # {survey.topic.type_name}, {timing(survey)}"
        if ranger and any(len(member.ranges) > 1 for member in ring) and survey in roles.sources:
            yield from [f"parts: {listed(ranger.parts)}  # by frame_id"] * all(ranger.parts)
        if any(self._by_receipt(member) and member.stamped for member in ring):
            yield "stamp: receive"
        if (setup := self._setup) and setup.cameras.get(survey.name) not in (
            None,
            setup.main_camera,
        ):
            yield f"camera_info: {scalar(setup.cameras[survey.name])}  # its boxes are in this one"
        if survey.class_field:
            yield f"field: {survey.class_field}"
        if survey.score_field:
            yield f"score_field: {survey.score_field}"
        if survey.scale != "probability" and not survey.preset:
            yield f"score: {survey.scale}  # judged by the range of its scores"
        meanings = {name: roles.label_of(name) or "ignore" for name in survey.classes}
        if renamed := {name: label for name, label in meanings.items() if name != label}:
            pairs = ", ".join(f"{scalar(name)}: {scalar(to)}" for name, to in renamed.items())
            yield f"label_map: {{{pairs}}}"
        said = [label for label in roles.labels if label in meanings.values()]
        if ranger:
            yield from self._distance(ranger)
        elif said != roles.labels and roles.objects and survey is not roles.outcomes:
            yield f"labels: {listed(said)}  # it reported no others, so it gets no say about them"
        elif said != roles.labels:
            yield f"# labels: {listed(said)}  # it reported no others; set this if it never can"
            if len(said) == 1 and survey in roles.sources:
                yield "# silence: LABEL  # what it means when it publishes nothing"

    def _distance(self, ranger: Ranger) -> Iterator[str]:
        near, far = (self._roles.label_of(name) or name for name in self._roles.obstacle or ())
        at = [f"{metres:.3f}" for metres in (ranger.at, ranger.drop_at) if metres is not None]
        labels = [near] * (ranger.at is not None) + [far] + [near] * (ranger.drop_at is not None)
        edges = f"[{', '.join(at)}]" if at[1:] else at[0]
        what = "a guess" if ranger.drop_at is None else "it looks at the floor, so far is a drop"
        yield f"threshold: {{at: {edges}, labels: {listed(labels)}}}  # {what}: set yours, in m"
        if ranger.scan:
            values = {k: scalar(v) if isinstance(v, str) else v for k, v in ranger.scan.items()}
            pairs = ", ".join(f"{key}: {value}" for key, value in values.items())
            yield f"scan: {{{pairs}}}  # the sizes are guesses: set your robot's"
        if ranger.remark:
            yield f"# Note: {ranger.remark}"

    def _by_receipt(self, survey: Survey) -> bool:
        if survey.fault == UNSET:
            return True
        if self._one_clock:
            sound = self._roles.sources[0].fault is None
            return sound and survey.fault is not None
        lagging = survey in self._roles.sources and survey.delay_ms() > SKEW_NS / 1e6
        return survey.fault is not None or lagging

    def _deadline_ms(self) -> int:
        """Long enough for the slowest source, and then for the slowest refinement."""

        def delay_ms(survey: Survey, percentile: float) -> float:
            return 0 if self._by_receipt(survey) else survey.delay_ms(percentile)

        first = min(delay_ms(survey, 50) for survey in self._roles.sources)
        needs = [2 * (delay_ms(survey, 95) - first) for survey in self._roles.sources]
        needs += [1.25 * (delay_ms(survey, 95) - first) for survey in self._roles.refined.values()]
        steps = math.ceil(min(max(needs), LONGEST_DEADLINE_MS) / DEADLINE_STEP_MS)
        return max(LEAST_DEADLINE_MS, steps * DEADLINE_STEP_MS)


def _common(topics: Sequence[str]) -> str:
    """What to name a source after: its topic, or the words that those of a ring share."""
    shared = [word for word in words(topics[0]) if all(word in words(t) for t in topics)]
    return topics[0] if len(topics) == 1 else "/".join(shared) or "ring"


def _source_names(topics: Sequence[str]) -> list[str]:
    """What is left of each topic without the words that say nothing, or that all share."""
    shared = set.intersection(*(set(words(topic)) for topic in topics)) if topics[1:] else set()
    names: list[str] = []
    for topic in topics:
        telling = [word for word in words(topic) if word not in _GENERIC_WORDS | shared]
        name = stem = "_".join(telling or words(topic))[:60] or "source"
        number = 1
        while name in names:
            number += 1
            name = f"{stem}_{number}"
        names.append(name)
    return names


def scalar(text: str) -> str:
    """Quoted, unless both YAML and rcl read it as this very text."""
    if re.fullmatch(r"[A-Za-z/][\w/]*", text, re.A) and text.lower() not in _READ_AS_ANOTHER_TYPE:
        return text
    escaped = (
        c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False)
    )
    return "".join(escaped)


def listed(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
