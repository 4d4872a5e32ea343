"""From detections to the core's events: each source's opinion of the zone, and its outcomes."""

from dataclasses import replace

import numpy as np

from mpdf_ros.config import Config
from mpdf_ros.config.objects import CLEAR, OCCUPIED
from mpdf_ros.core import events
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.effects import Effect
from mpdf_ros.core.status import Watch
from mpdf_ros.kernels.boxes import SCORE
from mpdf_ros.objects.fusion import Fusion
from mpdf_ros.objects.late import take_late
from mpdf_ros.objects.learning import FrameLearner, Labels
from mpdf_ros.objects.remarks import Remarks
from mpdf_ros.objects.screening import MOST_DETECTIONS, best, screened
from mpdf_ros.objects.sightings import Sightings, labels_of

_NOTHING_NEW = events.Tick()


class Intake:
    def __init__(self, config: Config, fusion: Fusion, learner: FrameLearner) -> None:
        self.remarks = Remarks(fusion, bool(config.objects and config.objects.rectified))
        self._fusion, self._learner, self._has_zone = fusion, learner, bool(config.safe_label)

    def take(self, event: events.Event, watch: Watch) -> tuple[events.Event, list[Effect]]:
        """What the core is told, and what the user is."""
        match event:
            case events.Detections():
                return self._take(event, watch)
            case events.CameraModel() if problem := self._fusion.rig.set_camera(event):
                return events.Malformed("objects.camera_info", problem), []
            case events.StaticTransform() if problem := self._fusion.rig.set_transform(event):
                moves = isinstance(event, events.MovingTransform)
                return events.Malformed("objects.tf" if moves else "objects.tf_static", problem), []
        return event, []

    def _take(self, given: events.Detections, watch: Watch) -> tuple[events.Event, list[Effect]]:
        fusion, key = self._fusion, given.key
        event = screened(given, len(fusion.labels)) if key in fusion.detectors else None
        if event is None:
            known = key if key in fusion.detectors else "sources"
            return events.Malformed(known, "its fields disagree"), []
        effects: list[Effect] = []
        told: events.Event = _NOTHING_NEW
        if len(event.scores) > MOST_DETECTIONS:
            text = f"{key}: a message had {len(event.scores)} detections; the best 1,000 are used"
            effects += watch.once(f"{key} flood", text)
            event = best(event)
        if key in fusion.channels:
            told = self._hold(fusion.channels[key], event)
        # An object whose box was left out would be learned as a false alarm.
        elif (seen := fusion.detectors[key].place(event)) and len(event.scores) == len(
            given.scores
        ):
            labels = Labels(event.stamp_ns, (), origin=key, seen=seen)
            self._learner.lessons.append(labels)
            told = self._zone_outcome(labels)
            if problem := self._learner.frames.too_late(labels):
                effects += watch.once("late labels", f"{key}: {problem}")
        return told, effects + self.remarks.on(event, watch)

    def _hold(self, channel: int, event: events.Detections) -> events.Opinion | events.Refinement:
        """Keep what a detector saw, and give its opinion of the zone."""
        fusion, opinion = self._fusion, None
        detector, name = fusion.detectors[event.key], fusion.names[channel % fusion.count]
        if event.boxes is not None:
            fusion.rig.note_image(detector.image, event.frame)
        alignments = enumerate(fusion.scenery.alignments[channel])
        seen = detector.place(event, [image for image, each in alignments if not each.in_line])
        if seen and event.solids is None and fusion.scenery.store.gave_poses(channel):
            seen = replace(seen, details=())  # yolo's 3D boxes show only while it sees something
        doubt = event.stale or next((problem for problem, _ in event.skipped), "")
        doubt = doubt or detector.trouble * detector.lost
        if seen:
            fusion.shapes.correct(channel, seen.views)
            opinion = self._zone_opinion(seen)
            # Bad, old or lost detections prove no absence: in the zone, or else of any object.
            found = opinion[1] >= 0.5 if self._has_zone else event.scores and not event.stale
            if doubt and not found:
                opinion = None
            else:
                fusion.scenery.store.add(channel, event.stamp_ns, seen)
        if channel >= fusion.count:
            if seen and opinion is not None:
                take_late(fusion, channel, seen)
            return events.Refinement(name, event.stamp_ns, opinion)
        return events.Opinion(name, event.stamp_ns, opinion, doubt if opinion is None else "")

    def _zone_outcome(self, labels: Labels) -> events.Event:
        knows = self._fusion.detectors[labels.origin].knows[self._fusion.zone.counted].all()
        if not (self._has_zone and labels.origin == "outcomes" and knows):
            return _NOTHING_NEW
        answer = OCCUPIED if self._zone_opinion(labels.seen)[1] else CLEAR
        return events.Outcome(labels.start_ns, (answer,))

    def _zone_opinion(self, seen: Sightings) -> Floats:
        zone, rows = self._fusion.zone, seen.rows
        if self._has_zone:
            rows = rows[zone.counted[labels_of(rows)]]
            rows = rows[zone.holds(rows, seen.stamp_ns)]
        chance = max(rows[:, SCORE].tolist(), default=0.0)
        return np.array((1 - chance, chance))
