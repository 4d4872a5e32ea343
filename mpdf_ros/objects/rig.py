"""Where the sensors stand on the robot, and how the camera draws what is before it."""

import numpy as np
from scipy.spatial.transform import Rotation

from mpdf_ros.config.objects import ObjectsConfig
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import CameraModel, StaticTransform

MOST_FRAMES = 1000


class Camera:
    def __init__(self, model: CameraModel) -> None:
        self.model = model
        self.frame = model.frame
        self.projection = np.array(model.projection).reshape(3, 4)
        self.limits = np.array([model.width, model.height] * 2, float)
        self.focal = self.projection.diagonal()[:2]
        self.centre = self.projection[:2, 2]

    def rays(self, pixels: Floats) -> Floats:
        """(..., 3) The point at a depth of 1 m behind each (..., 2) pixel."""
        across = (pixels - self.centre) / self.focal
        return np.concatenate((across, np.ones_like(across[..., :1])), -1)


class Rig:
    def __init__(self, config: ObjectsConfig) -> None:
        self.camera: Camera | None = None
        self.frame = (config.frame or (config.zone.frame if config.zone else "")).lstrip("/")
        """That of every pose. Empty until it is known."""
        self.has_image = bool(config.camera_info)
        """Whether there is a camera, with or without its model."""
        self.image_frame = ""
        self._config = config
        self._parents: dict[str, tuple[str, Floats]] = {}
        self._found: dict[tuple[str, str], Floats | None] = {}
        self._turns: dict[tuple[str, str], Floats] = {}
        for child, given in config.transforms.items():
            turn = Rotation.from_euler("xyz", given.rpy_deg, degrees=True)
            self._parents[child.lstrip("/")] = given.parent.lstrip("/"), _matrix(given.xyz, turn)
        self._configured = set(self._parents)

    @property
    def limits(self) -> Floats | None:
        return self.camera.limits if self.camera else None

    def set_camera(self, model: CameraModel) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        if self.camera and model == self.camera.model:
            return ""
        numbers = np.array(model.projection)
        if numbers.shape != (12,) or not (np.abs(numbers) < 1e9).all():
            return "its matrix is not finite"
        if min(*numbers[[0, 5, 10]], model.width, model.height) <= 0:
            return "the camera is not calibrated: it has no focal length, or no image size"
        self.camera, self.image_frame = Camera(model), model.frame
        return ""

    def note_image(self, frame: str) -> None:
        """A detector has spoken of an image in this frame."""
        self.has_image, self.image_frame = True, self.image_frame or frame

    def set_transform(self, given: StaticTransform) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        numbers = np.abs([*given.translation, *given.rotation])
        if not ((numbers < 1e9).all() and numbers[3:].max() > 1e-6):
            return f"the transform of '{given.child:.60}' is not finite, or has no rotation"
        if given.child not in self._parents and len(self._parents) >= MOST_FRAMES:
            return f"there are more than {MOST_FRAMES} frames"
        reversed_in_config = (
            given.parent in self._configured and self._parents[given.parent][0] == given.child
        )
        if given.child not in self._configured and not reversed_in_config:
            turn = Rotation.from_quat(given.rotation)
            self._parents[given.child] = given.parent, _matrix(given.translation, turn)
            self._found, self._turns = {}, {}
        return ""

    def between(self, frame: str, other: str) -> Floats | None:
        """(4, 4) What takes points from `frame` to `other`, if the two are linked."""
        if (frame, other) not in self._found:
            if len(self._found) > MOST_FRAMES:
                self._found, self._turns = {}, {}
            mine, theirs = self._ancestors(frame), self._ancestors(other)
            shared = next((name for name in mine if name in theirs), None)
            self._found[frame, other] = (
                None
                if shared is None
                else np.linalg.solve(theirs[shared], mine[shared]).astype(float)
            )
        return self._found[frame, other]

    def turn_between(self, frame: str, other: str) -> Floats:
        """(4,) The rotation of `between` two frames that are linked, as a quaternion."""
        if (frame, other) not in self._turns:
            transform = self.between(frame, other)
            assert transform is not None
            self._turns[frame, other] = Rotation.from_matrix(transform[:3, :3]).as_quat()
        return self._turns[frame, other]

    def missing(self, frame: str, other: str) -> str:
        return (
            f"there is no transform from '{frame:.60}' to '{other:.60}'; publish it on "
            f"{self._config.tf_static or '/tf_static'}, or give it in objects.transforms"
        )

    def _ancestors(self, frame: str) -> dict[str, Floats]:
        """The transform to the frame itself and to each above it, nearest first."""
        found = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame][0] not in found:
            parent, step = self._parents[frame]
            found[parent], frame = step @ found[frame], parent
        return found


def _matrix(translation: tuple[float, ...], turn: Rotation) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn.as_matrix(), translation
    return matrix
