"""Which topics answer one question, which refine them, and which tell the truth."""

import fnmatch
import re
from dataclasses import dataclass, field

from mpdf_ros.config.schema import MAX_LABELS, MAX_SOURCES
from mpdf_ros.errors import InputError
from mpdf_ros.replay.starter.survey import DISTANCES, NAMING, Survey

LONGEST_LABEL = 60
LATE_MS = 250
"""A topic that is always certain, and later than the quickest by this much, is the truth."""
CLEAR_WORDS = ("clear", "free", "empty", "go")
BLOCKED_WORDS = ("blocked", "obstacle", "occupied", "stop")
SLOW_WORDS = ("slow", "caution", "warning")

_VAGUE_CLASSES = {"unknown", "none", "other", "ok", "error"}
TRUTH_WORDS = {"truth", "groundtruth", "gt", "outcome", "outcomes", "annotation", "annotations"}
_REFINED_WORDS = {"refine", "refined", "refinement", "refinements"}
_MERGED = re.compile(r"object_recognition/(detection|tracking)/objects$|merge[dr]")
"""Where Autoware publishes what it has made of its detectors."""


@dataclass
class Roles:
    sources: list[Survey] = field(default_factory=list)
    refined: dict[str, Survey] = field(default_factory=dict)
    """By the topic of their source."""
    outcomes: Survey | None = None
    labels: list[str] = field(default_factory=list)
    obstacle: tuple[str, str] | None = None
    """The labels for near and far, where distances are among the sources."""
    left_out: dict[str, str] = field(default_factory=dict)

    @property
    def objects(self) -> bool:
        return bool(self.sources) and all(s.kind == "detections" for s in self.sources)

    @property
    def safe_label(self) -> str | None:
        """The label that means an obstacle, if the question is about one."""
        near = [label for label in self.labels if label.casefold() in BLOCKED_WORDS]
        is_obstacle = self.obstacle or any(map(self.label_of, CLEAR_WORDS))
        return near[0] if is_obstacle and len(near) == 1 else None

    @property
    def order(self) -> list[str]:
        """Of three labels whose names tell."""
        kinds = CLEAR_WORDS, SLOW_WORDS, BLOCKED_WORDS
        order = [label for kind in kinds for label in self.labels if label.casefold() in kind]
        is_ladder = len(order) == len(self.labels) == 3 and order[1].casefold() in SLOW_WORDS
        return order if is_ladder and order[-1] == self.safe_label else []

    def label_of(self, name: str) -> str | None:
        """Sources may spell one label in several cases."""
        same = (label for label in self.labels if label.casefold() == name.casefold())
        return name if name in self.labels else next(same, None)


def words(topic: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", topic.lower())


def assign_roles(surveys: list[Survey], outcomes: str | None, refined: str | None) -> Roles:
    """`outcomes` is a topic or empty for none, `refined` is a glob, and None lets names decide."""
    roles = Roles()
    truths = [s for s in surveys if s.name == outcomes or _is_truth(s, surveys)]
    rest = [survey for survey in surveys if survey not in truths]
    refinements = [survey for survey in rest if _is_refined(survey.name, refined)]
    if refined and not refinements:
        raise InputError(f"--refined {refined}: no topic with opinions matches it")
    rest = [survey for survey in rest if survey not in refinements]
    merged = [survey for survey in rest if survey.preset and _MERGED.search(survey.name)]
    if any(survey.kind == "detections" and survey not in merged for survey in rest):
        rest = [survey for survey in rest if survey not in merged]
        roles.left_out |= {s.name: "a merger's output, which repeats the sources" for s in merged}
    _choose_question(roles, rest, _choose_truth(truths, outcomes))
    _pair(roles, refinements)
    for survey in truths:
        if survey is not roles.outcomes:
            roles.left_out[survey.name] = "looks like the truth, so it is no source"
    for survey in rest:
        if survey not in roles.sources:
            roles.left_out[survey.name] = _why_not(survey)
    _name_labels(roles)
    return roles


def _is_truth(survey: Survey, surveys: list[Survey]) -> bool:
    if survey.kind not in NAMING:
        return False
    quickest = min((s.delay_ms() for s in surveys if s.fault == survey.fault), default=0)
    late = survey.stamped and survey.delay_ms() > quickest + LATE_MS
    return bool(TRUTH_WORDS.intersection(words(survey.name))) or (survey.certain and late)


def _is_refined(topic: str, glob: str | None) -> bool:
    if glob is None:
        return bool(_REFINED_WORDS.intersection(words(topic)))
    return fnmatch.fnmatchcase(topic, glob) or fnmatch.fnmatchcase(topic[1:], glob)


def _choose_truth(truths: list[Survey], named: str | None) -> list[Survey]:
    """Those that may serve, best first."""
    if named is None:
        return sorted(filter(_names_labels, truths), key=lambda survey: -survey.topic.count)
    chosen = [survey for survey in truths if survey.name == named and survey.classes]
    if named and not chosen:
        raise InputError(f"--outcomes {named}: its messages name no labels that we can find")
    return chosen


def _names_labels(survey: Survey) -> bool:
    """Chatter seldom repeats itself, and a description is long."""
    names = survey.classes
    if not names or len(names) > MAX_LABELS or max(map(len, names)) > LONGEST_LABEL:
        return False
    return survey.kind != "class" or 2 * len(names) <= max(survey.topic.count, 4)


def _vocabulary(surveys: list[Survey]) -> set[str]:
    return {name.casefold() for survey in surveys for name in survey.classes}


def _known(surveys: list[Survey]) -> set[str]:
    """With the classes that their types define, whether or not the bag has them."""
    return _vocabulary(surveys).union(*(s.preset.section.classes for s in surveys if s.preset))


def _groups(surveys: list[Survey]) -> list[list[Survey]]:
    """Topics that share classes are about the same question, unless the classes are vague."""
    groups: list[list[Survey]] = []
    for survey in surveys:
        joined = [
            group
            for group in groups
            if (_known(group) & _known([survey])) - _VAGUE_CLASSES
            and (group[0].kind == "detections") == (survey.kind == "detections")
        ]
        groups = [group for group in groups if group not in joined]
        groups.append([*(member for group in joined for member in group), survey])
    return groups


def _choose_question(roles: Roles, surveys: list[Survey], truths: list[Survey]) -> None:
    """The one with a truth, or else with most sources. Distances answer "is it blocked?"."""
    distances = [survey for survey in surveys if survey.kind in DISTANCES]
    groups = _groups([survey for survey in surveys if _names_labels(survey)])
    questions = []
    for group in [*groups, []]:
        known = _vocabulary(group) if group else _vocabulary(truths[:1])
        obstacle = _obstacle_labels(known) if distances else None
        if not group and distances and obstacle is None:
            obstacle, known = (BLOCKED_WORDS[0], CLEAR_WORDS[0]), set()
        if group and group[0].kind == "detections":
            obstacle = None
        truth = next((t for t in truths if _can_grade(t, group, known)), None)
        members = group + (distances if obstacle else [])
        enough = obstacle or len(known | _vocabulary([truth] if truth else [])) > 1
        if members and (enough or members[0].kind == "detections"):
            scored = sum(survey.kind != "class" or bool(survey.score_field) for survey in members)
            guards = any(survey.kind in ("range", "scan") for survey in members)
            merit = truth is not None, len(members) + scored, guards
            questions.append((merit, members, truth, obstacle))
    if questions:
        _, members, roles.outcomes, roles.obstacle = max(questions, key=lambda q: q[0])
        roles.sources = sorted(members, key=lambda survey: survey.name)[:MAX_SOURCES]


def _can_grade(truth: Survey, group: list[Survey], known: set[str]) -> bool:
    about_objects = bool(group) and group[0].kind == "detections"
    return bool(known & _vocabulary([truth])) and about_objects == (truth.kind == "detections")


def _obstacle_labels(known: set[str]) -> tuple[str, str] | None:
    near = next((word for word in BLOCKED_WORDS if word in known), BLOCKED_WORDS[0])
    far = next((word for word in CLEAR_WORDS if word in known), CLEAR_WORDS[0])
    return (near, far) if known and (known <= {near, far} or known >= {near, far}) else None


def _pair(roles: Roles, refinements: list[Survey]) -> None:
    """Each refined topic goes to the one source whose name has most words in common with it."""
    for survey in refinements:
        own = set(words(survey.name))
        shared = [len(own & set(words(source.name))) for source in roles.sources]
        best = [s for s, count in zip(roles.sources, shared, strict=True) if count == max(shared)]
        fits = survey.kind in DISTANCES if roles.obstacle and not survey.classes else False
        fits = fits or _can_grade(
            survey, best, _vocabulary(roles.sources) | set(roles.obstacle or ())
        )
        if len(best) == 1 and fits and best[0].name not in roles.refined:
            roles.refined[best[0].name] = survey
        else:
            roles.left_out[survey.name] = "a refinement, but of which source? Set its refine.topic"


def _name_labels(roles: Roles) -> None:
    surveys = [*filter(None, [roles.outcomes]), *roles.sources, *roles.refined.values()]
    for survey in surveys:  # one topic that uses both "a" and "A" means two things by them
        roles.labels += [name for name in survey.classes if roles.label_of(name) is None]
    roles.labels += [name for name in roles.obstacle or () if roles.label_of(name) is None]
    roles.labels = sorted(roles.labels[:MAX_LABELS], key=lambda name: (name.casefold(), name))


def _why_not(survey: Survey) -> str:
    if survey.kind == "scores":
        return "an array of scores; list its 'classes' in order"
    if survey.kind in DISTANCES:
        return "distances, which answer another question; give it a 'threshold' to use them"
    if survey.kind not in NAMING:
        return "a number; give it a 'threshold'"
    if survey.kind == "detections" and not survey.classes:
        return "it detects nothing in this bag; if it is a source, add it"
    if not _names_labels(survey):
        return "does not look like labels"
    some = ", ".join(name for name, _ in survey.classes.most_common(5))
    return f"says {some}; if that is about this question, give it a 'label_map' or 'classes'"
