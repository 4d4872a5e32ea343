"""The config of one arbiter. Docstrings here become the config reference."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator, model_validator

from mpdf_ros.config.lights import RED, LightsConfig, ask_about_lights
from mpdf_ros.config.objects import (
    CLEAR,
    MAX_DETECTORS,
    MEMORY,
    NOTHING,
    ObjectsConfig,
    SeeingConfig,
    ask_about_zone,
)
from mpdf_ros.config.perception import ExecutionConfig, PerceptionConfig
from mpdf_ros.config.robot import NodeConfig
from mpdf_ros.config.section import (
    DAY_MS,
    Fraction,
    Label,
    Milliseconds,
    Section,
    check_label,
    suggest,
)

MAX_SOURCES = 64
MAX_LABELS = 1000
MAX_ORDERED = 16
NOT_FOR_OBJECTS = (
    *("empty", "key_topic", "lag_ms", "next_frame", "one_sided"),
    *("remote", "scan", "threshold", "window_ms"),
    *("confirm", "elements", "part_field", "parts", "subject_field"),
)

Cost = Annotated[float, Field(gt=0, le=1e6)]


class RefineConfig(SeeingConfig):
    """A better look. With only `topic`, it streams anyway and is held back until asked for."""

    request_topic: str = ""
    """The arbiter asks by publishing a `std_msgs/Header` here. You reply on `topic`, with the same
    stamp."""
    service: str = ""
    """The arbiter asks by calling this service, and reads its reply."""
    next_frame: bool = False
    """Nothing is asked: the source's next opinion serves as the refinement."""
    cost: Cost = 1.0
    """What one refinement costs, in the units of `deliberation.cost_budget`."""
    max_in_flight: int = Field(4, ge=1, le=64)
    """Most requests that may be unanswered at once."""
    timeout_ms: float = Field(10_000, ge=0, le=DAY_MS)
    """A request is given up this long after its case's deadline. Until then, a late answer can
    still help later decisions."""


class SourceConfig(SeeingConfig):
    """One sensor's interpretation."""

    refine: RefineConfig | None = None
    """How to ask this source for a better look, such as a larger model's. Unset, it is never
    asked."""
    max_age_ms: Milliseconds | None = None
    """How much older than the instant being decided an opinion may be, by their stamps, and still
    vote. Unset, it is two of the source's periods, plus the time by which its messages arrive later
    than the least delayed source's: a 10 Hz lidar that arrives 20 ms after the camera gets
    2 x 100 + 20 = 220 ms. If all sources carry the same stamps, it is 0.9 periods, so that an old
    frame never stands in for a missing one. The default is at most 2 s.
    [More](decisions.md#how-long-an-opinion-holds)."""
    silence: Label | None = None
    """The label that this source votes for while it publishes nothing. Set it to `clear` for a
    detector that publishes only when it finds something. Unset, a silent source does not vote."""
    confirm: int = Field(1, ge=1, le=10)
    """How many messages must have a warning, or "cannot see", before it counts. With 2, it takes
    two of the last four: one ghost echo is dropped, and a real obstacle is reported one message
    later."""
    required: bool = False
    """If true, the arbiter abstains whenever this source has no opinion."""
    veto: bool = False
    """If true, the decision is never less cautious than this source's opinion: its `blocked` stops
    the robot whatever the others say. The arbiter also abstains whenever it has no opinion."""
    one_sided: bool = False
    """Set it for a sensor that can miss things, as a lidar misses glass. Its `blocked` counts in
    full, and its `clear` only weakly."""
    remote: bool = False
    """Its agent runs in an `agent` node, not in the arbiter."""
    perception: PerceptionConfig | None = None
    """Lets its `agent` node run classifiers or ask a language model about a camera's images."""


class HindsightConfig(SeeingConfig):
    """A trusted topic that speaks later, such as a bumper or a close look."""

    window_ms: Milliseconds = 1000
    """One message grades all decisions in a window this long. With 1500, a bump says that the way
    was blocked for the last 1.5 s."""
    lag_ms: Milliseconds = 0
    """That window ends this long before the message's stamp."""


class OutcomesConfig(SeeingConfig):
    """The truth about past instants. An empty `topic` means none."""

    tolerance_ms: Milliseconds = 50
    """An outcome grades the decision nearest to its stamp, if that is no further than this."""
    hindsight: dict[Label, HindsightConfig] = {}
    """Trusted topics that grade the decisions before them, by name."""
    max_pending: int = Field(2000, ge=1, le=100_000)
    """Only this many of the latest decisions can still be graded. At 10 Hz, 2000 lets an outcome
    come 200 s late."""


class GatherConfig(Section):
    """When the arbiter makes a decision."""

    trigger: Literal["instant", "lead", "rate"] = "instant"
    """`instant` decides at each new stamp of any source, `lead` at each opinion of the source
    `gather.lead`, and `rate` at a fixed `gather.rate_hz`."""
    lead: Label | None = None
    """With `trigger: lead`, the source that sets the pace. While it is silent, the others do."""
    rate_hz: float | None = Field(None, ge=0.001, le=1000)
    """With `trigger: rate`, the decisions per second."""
    tolerance_ms: Milliseconds = 4
    """Stamps no further apart than this are the same instant."""


class VoteConfig(Section):
    """How opinions become probabilities."""

    method: Literal["learned", "margin", "majority", "max_confidence", "dempster_shafer"] = (
        "learned"
    )
    """The vote. The simple ones are there for comparison."""
    memory: bool = True
    """If true, the last vote counts in the next one, the more so the more rarely the label changes.
    Only the learned vote has memory. With `lights` the default is false."""


class DeliberationConfig(Section):
    """What the arbiter may do when the vote is in doubt: refine an opinion, or leave one out."""

    policy: str = ""
    """What chooses who refines: `shipped`, an ONNX file of your own, or the rule `gate`, `cascade`,
    `periodic` or `always`. Empty means `shipped`, or `cascade` if a source has `refine` and no
    `topic` and there are no `objects`. [More](deliberation.md#policies)."""
    refine_budget: Fraction = 0.25
    """The share of opinions that may be refined, in the long run. With 0.25, a 10 Hz camera gets
    2.5 refinements a second. 0 is never, and 1 is no limit. If you set `cost_budget`, the default
    is 1."""
    cost_budget: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """What refinements may cost for each case, on average. With 0.2, one whose `refine.cost` is 1
    can be bought in one case of five."""
    concede: bool = True
    """If true, a source that seems to be failing may leave the vote. A warning never leaves it."""
    rounds: int = Field(3, ge=0, le=3)
    """How many times, at most, the sources of one case may refine or concede and then vote
    again."""
    execution: ExecutionConfig = ExecutionConfig()
    """Where an ONNX policy runs."""

    @model_validator(mode="before")
    @classmethod
    def _cost_alone_is_the_only_limit(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("cost_budget") is None:
            return given
        return given if given.get("refine_budget") is not None else {**given, "refine_budget": 1}


class AbstentionConfig(Section):
    """When the arbiter is too unsure to decide, and publishes the fallback."""

    max_error: Fraction | None = None
    """The share of decisions that may be wrong, such as 0.05. The arbiter abstains on its least
    sure cases to keep to that. Until it has enough outcomes, it abstains below a confidence of 1
    minus this. [More](decisions.md#abstention)."""
    min_confidence: Fraction = 0
    """Abstain below this confidence."""
    fallback: Label | None = None
    """The label to act on when abstaining. Unset, it is the safe label, if there is one."""


class StateConfig(Section):
    """Where what was learned survives a restart."""

    path: str = ""
    """The file that the node loads and saves. Empty means that nothing is kept."""
    save_every_ms: float = Field(60_000, ge=10, le=DAY_MS)
    """How often the node saves."""


class Config(Section):
    """One question, and the sources that answer it."""

    version: Literal[1] = 1
    """The version of this format."""
    labels: tuple[Label, ...] = Field(min_length=2, max_length=MAX_LABELS)
    """The possible answers."""
    safe_label: Label | None = None
    """The answer that is safe to act on when wrong, such as `blocked`."""
    order: tuple[Label, ...] = Field((), max_length=MAX_ORDERED)
    """All the labels, from least to most cautious, such as `[clear, slow, blocked]`. The last is
    the safe label."""
    costs: dict[Label, Cost | dict[Label, Cost]] = {}
    """What each mistake costs, if not 1. `{blocked: 3}` makes a missed `blocked` cost 3, so the
    robot stops from a probability of 1 in 4. `{person: {clear: 50}}` prices only taking a person
    for `clear`."""
    deadline_ms: float = Field(100, ge=1, le=DAY_MS)
    """A decision goes out at most this long after the first opinion about its instant arrived."""
    valid_ms: Annotated[float, Field(ge=1, le=DAY_MS)] | None = None
    """How long a decision may be acted on. Unset, it is the deadline plus twice the time between
    decisions: 100 + 2 x 100 = 300 ms at 10 Hz."""
    sources: dict[Label, SourceConfig] = Field(min_length=1, max_length=MAX_SOURCES)
    """The sources, by name."""
    outcomes: OutcomesConfig = OutcomesConfig()
    gather: GatherConfig = GatherConfig()
    vote: VoteConfig = VoteConfig()
    deliberation: DeliberationConfig = DeliberationConfig()
    abstention: AbstentionConfig = AbstentionConfig()
    state: StateConfig = StateConfig()
    node: NodeConfig = NodeConfig()
    objects: ObjectsConfig | None = None
    """With this section the sources are detectors, and each object is decided. `labels` then lists
    the kinds of object, and `~/decision` says `clear` or `occupied` about the zone."""
    lights: LightsConfig | None = None
    """With this section the sources report [Autoware's traffic lights](lights.md). Leave out
    `labels`, `order` and `subject_field`, which it sets."""

    @property
    def has_subjects(self) -> bool:
        return any(section.subject_field for _, section in self.inputs())

    @property
    def fallback(self) -> str | None:
        return self.abstention.fallback or self.safe_label

    @property
    def safe_index(self) -> int | None:
        return None if self.safe_label is None else self.labels.index(self.safe_label)

    @property
    def policy(self) -> str:
        """Among experts on call, `cascade` was measured to beat the shipped policy."""
        return self.deliberation.policy or ("cascade" if self.on_call and not self.objects else "")

    @property
    def prices(self) -> list[float]:
        """What refining each source costs, or 0 if it cannot refine."""
        return [source.refine.cost if source.refine else 0 for source in self.sources.values()]

    @property
    def is_priced(self) -> bool:
        """Whether what refinements cost says more than how many there are."""
        return self.deliberation.cost_budget is not None or bool(set(self.prices) - {0, 1})

    @property
    def on_call(self) -> frozenset[int]:
        """The places of the sources that speak only when asked."""
        return frozenset(
            place
            for place, source in enumerate(self.sources.values())
            if source.refine and not source.all_topics
            if source.refine.all_topics or source.refine.service
        )

    @property
    def camera_topics(self) -> tuple[str, ...]:
        """The `CameraInfo` topic of each camera that objects are seen in, the main one first."""
        sections = (self.objects, *(section for _, section in self.inputs()))
        return tuple({each.camera_info: 0 for each in sections if each and each.camera_info})

    @property
    def learned_labels(self) -> tuple[str, ...]:
        """The labels that the learned arrays run over."""
        return (*self.objects.labels, NOTHING) if self.objects else self.labels

    @property
    def learned_sources(self) -> tuple[str, ...]:
        """The sources that the learned arrays run over."""
        return (*self.sources, MEMORY) if self.objects else tuple(self.sources)

    def inputs(self) -> Iterator[tuple[str, SeeingConfig]]:
        """Every section that can read a topic, with its key."""
        for name, source in self.sources.items():
            yield f"sources.{name}", source
            if source.refine:
                yield f"sources.{name}.refine", source.refine
        yield "outcomes", self.outcomes
        for name, hindsight in self.outcomes.hindsight.items():
            yield f"outcomes.hindsight.{name}", hindsight

    def _labels_used(self) -> Iterator[tuple[str, str | None]]:
        yield "safe_label", self.safe_label
        yield from (("order", label) for label in self.order)
        yield "abstention.fallback", self.abstention.fallback
        for truth, cost in self.costs.items():
            yield "costs", truth
            if isinstance(cost, dict):
                yield from ((f"costs.{truth}", said) for said in cost)
        yield from ((f"sources.{name}.silence", s.silence) for name, s in self.sources.items())

    def _labels_reported(self) -> Iterator[tuple[str, str]]:
        for key, section in self.inputs():
            yield from ((f"{key}.labels", label) for label in section.labels)
        if self.objects and self.objects.zone:
            yield from (("objects.zone.labels", label) for label in self.objects.zone.labels)

    @model_validator(mode="before")
    @classmethod
    def _objects_take_the_labels(cls, given: Any) -> Any:
        has_objects = isinstance(given, dict) and given.get("objects") is not None
        return ask_about_zone(given) if has_objects else given

    @model_validator(mode="before")
    @classmethod
    def _lights_give_the_question(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("lights") is None:
            return given
        if given.get("objects") is not None:
            raise ValueError("give 'lights' or 'objects', not both; run an arbiter for each")
        return ask_about_lights(given)

    @model_validator(mode="before")
    @classmethod
    def _order_gives_the_safe_label(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("safe_label") is not None:
            return given
        order = given.get("order")
        implied = isinstance(order, list | tuple) and order and given.get("objects") is None
        return {**given, "safe_label": order[-1]} if implied and order else given

    @field_validator("costs", mode="before")
    @classmethod
    def _split_pairs(cls, given: Any, info: ValidationInfo) -> Any:
        """A dotted key is one label, or else the true label and the one acted on."""
        if not isinstance(given, dict):
            return given
        labels, costs = info.data.get("labels", ()), dict[Any, Any]()
        for key, cost in given.items():
            if key in labels or not isinstance(key, str) or "." not in key:
                costs[key] = cost
                continue
            truths = (label for label in labels if key.startswith(f"{label}."))
            truth = max(truths, key=len, default=key.partition(".")[0])
            row = costs.get(truth)
            costs[truth] = (row if isinstance(row, dict) else {}) | {key[len(truth) + 1 :]: cost}
        return costs

    @model_validator(mode="after")
    def _labels_agree(self) -> "Config":
        label, count = Counter(self.learned_labels).most_common(1)[0]
        if count > 1:
            raise ValueError(f"labels: '{label}' is listed {count} times")
        reported = self.objects.labels if self.objects else self.labels
        for known, uses in (self.labels, self._labels_used()), (reported, self._labels_reported()):
            for key, used in uses:
                if used is not None:
                    check_label(used, known, key)
        if self.order and sorted(self.order) != sorted(self.labels):
            raise ValueError(f"order must list each label once: {', '.join(self.labels)}")
        if self.order and self.order[-1] != self.safe_label:
            raise ValueError("order goes from least to most cautious, so it ends in 'safe_label'")
        return self

    @model_validator(mode="after")
    def _keys_suit_the_question(self) -> "Config":
        if self.objects and (len(self.sources) > MAX_DETECTORS or MEMORY in self.sources):
            raise ValueError(f"sources: objects take at most {MAX_DETECTORS}, none named {MEMORY}")
        for name, source in self.sources.items() if self.objects else ():
            if source.veto and not (self.safe_label and source.all_topics):
                raise ValueError(f"sources.{name}.veto needs objects.zone, and a 'topic'")
            if source.silence not in (None, CLEAR):
                raise ValueError(f"sources.{name}.silence: a detector's can only be '{CLEAR}'")
        for key, section in self.inputs():
            for name in () if self.objects else ("view", "camera_info", "list_field"):
                if getattr(section, name) != SeeingConfig.model_fields[name].default:
                    raise ValueError(f"{key}.{name} has no effect without an 'objects' section")
            if self.objects and (section.field or section.score_field) and not section.list_field:
                raise ValueError(f"{key}: with objects, a path needs a 'list_field'")
            if section.image_size and not self.camera_topics:
                raise ValueError(f"{key}.image_size has no effect without objects.camera_info")
            is_source = isinstance(section, SourceConfig)
            if section.all_topics[1:] and not (
                section.threshold or (is_source and not self.objects)
            ):
                raise ValueError(f"{key}: several topics need a 'threshold' here")
            if not is_source and (section.parts or section.max_delay_ms is not None):
                raise ValueError(f"{key}: 'parts' and 'max_delay_ms' apply only to a source")
            for name in NOT_FOR_OBJECTS if self.objects else ():
                field = type(section).model_fields.get(name)
                if field and getattr(section, name) != field.default:
                    raise ValueError(f"{key}.{name} does not apply to objects")
        return self

    @model_validator(mode="after")
    def _subjects_agree(self) -> "Config":
        if not self.has_subjects:
            return self
        for key, section in self.inputs():
            reads = section.all_topics or (isinstance(section, RefineConfig) and section.service)
            if reads and not section.subject_field:
                raise ValueError(f"{key}: set 'subject_field', as another topic has one")
            if getattr(section, "confirm", 1) > 1:
                raise ValueError(f"{key}.confirm does not apply with 'subject_field'")
        return self

    @model_validator(mode="after")
    def _lights_agree(self) -> "Config":
        for name in self.lights.roadside if self.lights else ():
            if name not in self.sources:
                hint = suggest(name, [*self.sources])
                raise ValueError(f"lights.roadside: '{name}' is no source; {hint}")
        if self.lights and self.fallback != RED:
            raise ValueError("abstention.fallback: an undecided light is always a stop")
        return self

    @model_validator(mode="after")
    def _sources_agree(self) -> "Config":
        for name, source in self.sources.items():
            if (source.veto or source.one_sided) and self.safe_label is None:
                raise ValueError(f"sources.{name}: 'veto' and 'one_sided' need a 'safe_label'")
            if source.perception and source.perception.small and not source.remote:
                raise ValueError(f"sources.{name}: 'perception.small' needs 'remote: true'")
        lead = self.gather.lead or ""
        if self.gather.trigger == "lead" and lead not in self.sources:
            raise ValueError(f"gather.lead must name a source; {suggest(lead, [*self.sources])}")
        if self.gather.trigger == "rate" and self.gather.rate_hz is None:
            raise ValueError("gather.trigger is 'rate', so gather.rate_hz must be set")
        for key, trigger in (("lead", "lead"), ("rate_hz", "rate")):
            if getattr(self.gather, key) is not None and self.gather.trigger != trigger:
                raise ValueError(f"gather.{key} has no effect unless gather.trigger is '{trigger}'")
        return self
