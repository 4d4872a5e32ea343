"""Routes the topics of detectors, the cameras' models and the transforms."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mpdf_ros.adapters import Inputs
from mpdf_ros.adapters.inputs import WRONG_LAYOUT, Route, problem_of
from mpdf_ros.adapters.mounts import camera_model, moving_transforms, static_transforms
from mpdf_ros.adapters.reading import BadMessage
from mpdf_ros.config import Config
from mpdf_ros.core.events import Event, Malformed, Opinion, Refinement
from mpdf_ros.errors import InputError, located
from mpdf_ros.objects.kinds import has_preset
from mpdf_ros.objects.messages import DetectionReader


class _RigTopic(NamedTuple):
    key: str
    type_name: str
    field: str
    """One that shows a type of another name to have this layout."""
    read: Callable[[Any, str], Sequence[Event]]


_CAMERA = _RigTopic(
    "objects.camera_info",
    "CameraInfo",
    "roi",
    lambda info, topic: [replace(camera_model(info), topic=topic)],
)
_STATIC = _RigTopic(
    "objects.tf_static", "TFMessage", "transforms", lambda m, _: static_transforms(m)
)
_MOVING = _RigTopic("objects.tf", "TFMessage", "transforms", lambda m, _: moving_transforms(m))


class ObjectInputs(Inputs):
    def __init__(self, config: Config, warn: Callable[[str], None] | None = None) -> None:
        assert config.objects
        objects = config.objects
        super().__init__(
            config.model_copy(update={"labels": objects.labels, "safe_label": None, "order": ()}),
            warn,
        )
        self._object_labels, self._sections = objects.labels, dict(config.inputs())
        self._readers: dict[tuple[str, str], DetectionReader] = {}
        self._rig = dict.fromkeys(config.camera_topics, _CAMERA)
        self._rig |= {objects.tf: _MOVING, objects.tf_static: _STATIC}
        self._rig.pop("", None)
        self.topics = (*reversed(self._rig), *self.topics)

    def check(self, topic: str, type_name: str, fields: Collection[str] = ()) -> None:
        def has(field: str, ending: str) -> bool:
            return field in fields if fields else type_name.endswith(ending)

        if (part := self._rig.get(topic)) and not has(part.field, part.type_name):
            needed = f"a {part.type_name} is needed here"
            raise InputError(f"{part.key}: {topic} is a {type_name}, and {needed}")
        for route in self.routes(topic):
            by_paths = self._sections[route.key].list_field
            if not (by_paths or has_preset(type_name) or has("detections", "Array")):
                raise InputError(
                    f"{route.key}: {topic} is a {type_name}, and a detection array is needed here; "
                    "or set 'list_field', and the paths to each object's class and place"
                )
            with located(route.key):
                self._reader(route.key, type_name)

    def events(self, topic: str, type_name: str, message: Any, received_ns: int) -> list[Event]:
        if (part := self._rig.get(topic)) is None:
            return super().events(topic, type_name, message, received_ns)
        try:
            return [*part.read(message, topic)]
        except (BadMessage, *WRONG_LAYOUT) as error:
            return [Malformed(part.key, problem_of(error, type_name))]

    def read(
        self, route: Route, topic: str, type_name: str, message: Any, stamp_ns: int, stale: str = ""
    ) -> list[Event]:
        events: list[Event] = []
        try:
            if detections := self._reader(route.key, type_name).read(message, stamp_ns):
                return [replace(detections, stale=stale) if stale else detections]
        except (BadMessage, InputError, *WRONG_LAYOUT) as error:
            events.append(Malformed(route.key, problem_of(error, type_name)))
        if route.is_refinement:
            events.append(Refinement(route.name, stamp_ns, None))
        elif route.is_source:
            events.append(Opinion(route.name, stamp_ns, None))
        return events

    def _reader(self, key: str, type_name: str) -> DetectionReader:
        if (key, type_name) not in self._readers:
            reader = DetectionReader(key, self._sections[key], self._object_labels, type_name)
            self._readers[key, type_name] = reader
        return self._readers[key, type_name]
