"""Counts the detections that were skipped, and names once what keeps a source from its place."""

from collections import Counter

from mpdf_ros.core.effects import Effect
from mpdf_ros.core.events import Detections
from mpdf_ros.core.status import Watch
from mpdf_ros.objects.fusion import Fusion

GRACE = 5
"""Messages that may come before their transform does, unremarked."""
BEHIND = "a box is behind the camera; 'objects.all_around' keeps those"
DISTORTED = 0.01
RAW = (
    "the camera's lens distorts, and boxes are taken to be in the rectified image; run the "
    "detector on that image, and set 'objects.rectified: true'"
)


class Remarks:
    def __init__(self, fusion: Fusion, rectified: bool) -> None:
        self._fusion, self._may_be_raw = fusion, not rectified
        self._troubled: Counter[str] = Counter()

    def on(self, event: Detections, watch: Watch) -> list[Effect]:
        """Call once the event has been placed."""
        fusion, key = self._fusion, event.key
        notices: list[Effect] = []
        for problem, count in event.skipped:
            notices += watch.skip(key, problem, "a detection", count)
        if behind := fusion.detectors[key].behind:
            notices += watch.skip(key, BEHIND, "a detection", behind)
        if trouble := self._trouble(key):
            notices += self._in_time(key, *trouble, watch)
        if fusion.zone.trouble:
            reason = f"{fusion.zone.trouble}; until then any object in the image is in the zone"
            notices += self._in_time("objects.zone", "unplaced", reason, watch)
        number = fusion.detectors[key].image
        camera = fusion.rig.cameras[number]
        if camera and camera.model.distortion > DISTORTED and self._may_be_raw and event.boxes:
            notices += watch.once("distorted", f"{key}: {RAW}")
        image = fusion.rig.images[number].frame
        if event.boxes is not None and image and event.frame not in ("", image):
            reason = (
                f"its boxes are in '{event.frame:.60}', and are taken to be in the image of "
                f"'{image:.60}'; if that is another camera, set its 'camera_info'"
            )
            notices += self._in_time(key, "elsewhere", reason, watch)
        return notices

    def trouble(self, name: str) -> tuple[str, str] | None:
        """The state of a source that is not in its place, or whose refinement is not, and why."""
        keys = f"sources.{name}", f"sources.{name}.refine"
        return next(
            filter(None, (self._trouble(k) for k in keys if k in self._fusion.detectors)), None
        )

    def _trouble(self, key: str) -> tuple[str, str] | None:
        fusion = self._fusion
        if trouble := fusion.detectors[key].trouble:
            return "unplaced", trouble
        if (channel := fusion.channels.get(key)) is None:
            return None
        if channel in fusion.adrift:
            return "unplaced", fusion.adrift[channel]
        for image, each in zip(fusion.rig.images, fusion.scenery.alignments[channel], strict=True):
            if not each.in_line:
                return "misaligned", f"in '{image.frame:.60}', " * (
                    len(fusion.rig.images) > 1
                ) + each.reason
        return None

    def _in_time(self, key: str, state: str, reason: str, watch: Watch) -> list[Effect]:
        kind = f"{key} {state}"
        self._troubled[kind] += 1
        return watch.once(kind, f"{key}: {reason}") if self._troubled[kind] >= GRACE else []
