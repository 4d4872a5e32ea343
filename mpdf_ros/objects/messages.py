"""Lists of detections as events."""

from collections import Counter
from typing import Any

from mpdf_ros.adapters.classes import ClassMap, probability
from mpdf_ros.adapters.detections import scored
from mpdf_ros.adapters.mounts import frame_of
from mpdf_ros.adapters.reading import BadMessage, Signal
from mpdf_ros.config.objects import SeeingConfig
from mpdf_ros.core.events import Detail, Detections
from mpdf_ros.objects.kinds import Place, kind_for
from mpdf_ros.objects.screening import FAINTEST, NO_SOLID


class DetectionReader:
    """Reads one type of message for one section of the config."""

    def __init__(
        self, key: str, section: SeeingConfig, labels: tuple[str, ...], type_name: str
    ) -> None:
        self._key, self._kind = key, kind_for(section, type_name)
        self._section = self._kind.section
        self._classes = ClassMap(self._section, labels)
        self._known = {labels.index(label) for label in section.labels or labels}
        self._is_truth = key.startswith("outcomes")

    def read(self, message: Any, stamp_ns: int) -> Detections | None:
        """None if the detector says that it cannot see."""
        kind, labels, scores = self._kind, [], []
        places: list[Place] = []
        frame = frame_of(message)
        skipped: Counter[str] = Counter()
        for detection in kind.objects(message):
            try:
                if not isinstance(found := self._label(detection), Signal):
                    places.append(kind.place(detection))
                    scores.append(max(found[0], FAINTEST))
                    labels.append(found[1])
                    frame = frame or frame_of(detection)
                elif found is Signal.CANNOT_SEE:
                    return None
            except BadMessage as error:
                skipped[str(error)] += 1
        boxes, solids, details, frames = zip(*places, strict=True) if places else ((),) * 4
        solid_frame = next(filter(None, frames), "")
        if kind.has_boxes and kind.header_is_the_solids:
            frame, solid_frame = "", frame
        has_solids = any(solids) or not kind.has_boxes or kind.header_is_the_solids
        return Detections(
            self._key,
            stamp_ns,
            tuple(labels),
            tuple(scores),
            boxes if kind.has_boxes else None,
            tuple(solid or NO_SOLID for solid in solids) if has_solids else None,
            frame,
            tuple(skipped.items()),
            solid_frame,
            details=tuple(detail or Detail() for detail in details) if any(details) else (),
        )

    def _label(self, detection: Any) -> tuple[float, int] | Signal:
        """The score and the label of its best hypothesis."""
        said = self._kind.hypotheses(detection, self._classes)
        if not said:
            raise BadMessage("a detection has no class")
        class_id, score = max(scored(said, self._classes, self._section), key=lambda each: each[1])
        meaning = self._classes.meaning(class_id)
        if isinstance(meaning, Signal):
            return meaning
        # Labelling tools often leave the score unset.
        unset = self._is_truth and score == probability(0, self._section.score)
        value = 1.0 if unset else score
        known = [label for label in meaning if label in self._known]
        if value < self._section.min_score or not known:
            return Signal.IGNORE
        return value / len(known), known[0]
