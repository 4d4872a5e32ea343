"""What a first config for detectors says of the rig: cameras, frames, and the type to publish."""

from collections.abc import Iterator

from mpdf_ros.adapters.mounts import frame_of
from mpdf_ros.core.frames import BASES
from mpdf_ros.objects.kinds import has_preset
from mpdf_ros.objects.outputs import AUTOWARE, FLAT, SOLID
from mpdf_ros.replay.bags import Bag
from mpdf_ros.replay.starter.roles import Roles, words
from mpdf_ros.replay.starter.survey import Survey


class Setup:
    def __init__(self, bag: Bag, roles: Roles) -> None:
        self._sources = roles.sources
        surveys = [*roles.sources, *roles.refined.values(), *filter(None, [roles.outcomes])]
        self.cameras = _cameras(bag, [survey for survey in surveys if survey.has_boxes])
        """The `CameraInfo` topic for each topic of 2D boxes."""
        self.main_camera = next(iter(self.cameras.values()), "")
        self.transforms = {
            key: min((name for name in bag.topics if name.endswith(f"/{key}")), key=len, default="")
            for key in ("tf_static", "tf")
        }

    def section(self) -> Iterator[tuple[str, str | bool, str]]:
        """The keys of `objects`, each with its value and a comment."""
        yield "camera_info", self.main_camera, "of the image that the 2D boxes are in"
        for key, topic in self.transforms.items():
            if topic not in ("", f"/{key}"):
                yield key, topic, "as the bag names it"
        solid = [survey for survey in self._sources if not survey.has_boxes]
        if base := next((s.frame for s in solid if s.frame.endswith(BASES)), ""):
            yield "frame", base, "of the poses"
        types = [survey.topic.type_name for survey in self._sources]
        if solid and self.cameras and (AUTOWARE in types or len({*self.cameras.values()}) > 1):
            yield "all_around", True, "keep the objects that are behind the cameras"
        if any(map(has_preset, types)):
            posed = any(survey.has_poses for survey in self._sources)
            output = AUTOWARE if AUTOWARE in types else SOLID if posed else FLAT
            yield "output", output, "the type of ~/objects"


def _cameras(bag: Bag, surveys: list[Survey]) -> dict[str, str]:
    """Detectors with one frame share a camera: that of the frame, or else the one named alike."""
    infos = [t.name for t in bag.topics.values() if t.type_name.endswith("/CameraInfo")]
    frames = {message.topic: frame_of(message.content) for message in bag.messages(infos, 1)}

    def nearest(frame: str) -> str:
        named = {word for s in surveys if s.frame == frame for word in words(s.name)}

        def likeness(info: str) -> tuple[bool, int, int]:
            theirs = frames.get(info, "")
            shared = set(words(frame)) & set(words(theirs))
            return bool(frame) and frame == theirs, len(shared), len(named & set(words(info)))

        return max(infos, key=likeness)

    # Labels often name no frame. They are then in the first camera.
    first = next((survey.frame for survey in surveys if survey.frame), "")
    return {survey.name: nearest(survey.frame or first) for survey in surveys if infos}
