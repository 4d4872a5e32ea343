"""Where the sensors stand on the robot, and how the camera draws what is before it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mpdf_ros.config.objects import ObjectsConfig
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import CameraModel, StaticTransform
from mpdf_ros.core.frames import OPTICAL, Frames, has_body_axes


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


@dataclass(frozen=True)
class Mounting:
    """What messages have told a rig."""

    model: CameraModel | None
    parents: dict[str, tuple[str, Floats]]
    frame: str
    has_image: bool
    image_frame: str


class Rig:
    def __init__(self, config: ObjectsConfig) -> None:
        self.camera: Camera | None = None
        """None until it is known, and while its frame is not optical."""
        self.camera_trouble = ""
        """Why a camera that is known cannot be used."""
        self.frame = (config.frame or (config.zone.frame if config.zone else "")).lstrip("/")
        """That of every pose. Empty until it is known."""
        self.has_image = bool(config.camera_info)
        """Whether there is a camera, with or without its model."""
        self.image_frame = ""
        self._config = config
        self._upright = self.frame if "optical" not in self.frame else ""
        self._model: CameraModel | None = None
        self._frames = Frames()
        self._turns: dict[tuple[str, str], Floats] = {}
        for child, given in config.transforms.items():
            turn = Rotation.from_euler("xyz", given.rpy_deg, degrees=True).as_quat()
            parent, (x, y, z) = given.parent.lstrip("/"), given.xyz
            self._frames.add(StaticTransform(parent, child.lstrip("/"), (x, y, z), tuple(turn)))
        self._configured = set(self._frames.parents)

    @property
    def limits(self) -> Floats | None:
        return self.camera.limits if self.camera else None

    def mounting(self) -> Mounting:
        names = self.frame, self.has_image, self.image_frame
        return Mounting(self._model, self._frames.parents, *names)

    def resume(self, mounting: Mounting) -> None:
        self._model, self._frames.parents = mounting.model, mounting.parents
        self.frame, self.has_image = mounting.frame, mounting.has_image
        self.image_frame = mounting.image_frame
        self._mount_camera()

    def set_camera(self, model: CameraModel) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        if model == self._model:
            return ""
        numbers = np.array(model.projection)
        if numbers.shape != (12,) or not (np.abs(numbers) < 1e9).all():
            return "its matrix is not finite"
        if min(*numbers[[0, 5, 10]], model.width, model.height) <= 0:
            return "the camera is not calibrated: it has no focal length, or no image size"
        self._model, self.image_frame = model, model.frame
        self._mount_camera()
        return ""

    def note_image(self, frame: str) -> None:
        """A detector has spoken of an image in this frame."""
        self.has_image, self.image_frame = True, self.image_frame or frame

    def set_transform(self, given: StaticTransform) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        reversed_in_config = (
            given.parent in self._configured
            and self._frames.parents[given.parent][0] == given.child
        )
        if given.child in self._configured or reversed_in_config:
            return ""
        problem = self._frames.add(given)
        self._mount_camera()
        return problem

    def between(self, frame: str, other: str) -> Floats | None:
        """(4, 4) What takes points from `frame` to `other`, if the two are linked."""
        return self._frames.between(frame, other)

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

    def _mount_camera(self) -> None:
        self._turns, self.camera_trouble = {}, ""
        if (model := self._model) is None:
            return
        self.camera = Camera(model)
        if self._config.camera_axes == "body":
            self.camera.frame = f"{model.frame} (optical)"
            self._frames.place(self.camera.frame, model.frame, OPTICAL)
            return
        upright = self._upright or self._frames.base_of(model.frame)
        transform = self.between(model.frame, upright) if upright else None
        if transform is not None and has_body_axes(transform):
            self.camera = None
            self.camera_trouble = (
                f"the camera's frame '{model.frame:.60}' is not optical, as its z points up; "
                "set 'objects.camera_axes: body'"
            )
