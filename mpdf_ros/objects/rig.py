"""Where the sensors stand on the robot, and how each camera draws what is before it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from mpdf_ros.config import Config
from mpdf_ros.config.section import nanoseconds
from mpdf_ros.core.arrays import Floats
from mpdf_ros.core.events import CameraModel, MovingTransform, StaticTransform
from mpdf_ros.core.frames import BASES, OPTICAL, has_body_axes
from mpdf_ros.kernels.boxes import BOX, sides
from mpdf_ros.objects.sightings import labels_of
from mpdf_ros.objects.transforms import Link, Transforms, inverse

NO_LIMITS = (-np.inf, np.inf)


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

    def depths(self, rows: Floats, heights_m: Floats) -> Floats:
        """(K,) How far away the object in each box is, if it has its label's usual height."""
        pixels = np.maximum(sides(rows[:, BOX])[:, 1], 1)
        return np.asarray(self.focal[1] * heights_m[labels_of(rows)] / pixels)


@dataclass
class Image:
    """One camera's picture. With no `topic`, its model is never known."""

    topic: str
    frame: str = ""
    model: CameraModel | None = None


@dataclass(frozen=True)
class Mounting:
    """What messages have told a rig."""

    images: list[Image]
    parents: dict[str, tuple[str, Floats]]
    moving: dict[str, Link]
    frame: str
    has_image: bool


class Rig:
    def __init__(self, whole: Config) -> None:
        assert whole.objects
        self._config = config = whole.objects
        self.images = [Image(topic) for topic in whole.camera_topics or ("",)]
        self.cameras: list[Camera | None] = [None] * len(self.images)
        """None until it is known, and while its frame is not optical."""
        self.limits = np.zeros((len(self.images), 2, 4)) + np.array(NO_LIMITS)[:, None]
        """The least and the most that each edge of a box can be, in each image."""
        self.frame = (config.frame or (config.zone.frame if config.zone else "")).lstrip("/")
        """That of every pose. Empty until it is known."""
        self._is_frame_given = bool(self.frame)
        self.has_image = bool(whole.camera_topics)
        """Whether there is a camera, with or without its model."""
        self.transforms = Transforms(nanoseconds(config.max_transform_age_ms))
        self.between = self.transforms.between
        self._upright = self.frame if "optical" not in self.frame else ""
        static = self.transforms.static
        for child, given in config.transforms.items():
            turn = Rotation.from_euler("xyz", given.rpy_deg, degrees=True).as_quat()
            parent, (x, y, z) = given.parent.lstrip("/"), given.xyz
            static.add(StaticTransform(parent, child.lstrip("/"), (x, y, z), tuple(turn)))
        self._configured = {child: parent for child, (parent, _) in static.parents.items()}

    def image_of(self, topic: str) -> int:
        """The number of the camera with this `CameraInfo` topic. An empty one means the first."""
        return next((n for n, image in enumerate(self.images) if image.topic == topic), 0)

    def mounting(self) -> Mounting:
        links = self.transforms.static.parents, self.transforms.moving
        return Mounting(self.images, *links, self.frame, self.has_image)

    def resume(self, mounting: Mounting) -> None:
        self.images, self.frame = mounting.images, mounting.frame
        self.transforms.static.parents, self.transforms.moving = mounting.parents, mounting.moving
        self.has_image = mounting.has_image
        self._mount_cameras()

    def set_camera(self, model: CameraModel) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        image = self.images[self.image_of(model.topic)]
        if model == image.model:
            return ""
        numbers = np.array(model.projection)
        if numbers.shape != (12,) or not (np.abs(numbers) < 1e9).all():
            return "its matrix is not finite"
        if min(*numbers[[0, 5, 10]], model.width, model.height) <= 0:
            return "the camera is not calibrated: it has no focal length, or no image size"
        image.model, image.frame = model, model.frame
        self._mount_cameras()
        return ""

    def note_image(self, number: int, frame: str) -> None:
        """A detector has spoken of an image in this frame."""
        self.has_image, self.images[number].frame = True, self.images[number].frame or frame

    def note_poses(self, frame: str) -> None:
        """A detector has given poses in this frame. An optical one has no ground to match on."""
        self.frame = self.frame or frame
        if "optical" in self.frame and not self._is_frame_given:  # its mount may come later
            above = self.transforms.chain(self.frame)
            self.frame = next((name for name in above if name.endswith(BASES)), self.frame)

    def set_transform(self, given: StaticTransform) -> str:
        """Returns what is wrong with it, if it cannot be used."""
        if given.child in self._configured or self._configured.get(given.parent) == given.child:
            return ""
        if isinstance(given, MovingTransform):
            return self.transforms.add(given)
        problem = self.transforms.static.add(given)
        self._mount_cameras()
        return problem

    def motion(self, frame: str, from_ns: int, to_ns: int) -> Floats | None:
        """(4, 4) What takes a point that stands still from this frame as it was to as it is."""
        world = self.world_of(frame)
        then, now = self.between(frame, world, from_ns), self.between(frame, world, to_ns)
        return None if then is None or now is None else inverse(now) @ then

    def world_of(self, frame: str) -> str:
        return self._config.fixed_frame.lstrip("/") or self.transforms.world_of(frame)

    @property
    def moves(self) -> bool:
        return bool(self.transforms.moving or self._config.fixed_frame)

    def missing(self, frame: str, other: str, stamp_ns: int) -> str:
        """Why two frames are not linked."""
        config = self._config
        if child := self.transforms.stale_link(frame, other, stamp_ns):
            return (
                f"the transform of '{child:.60}' on {config.tf} is stale: none is within "
                f"{config.max_transform_age_ms:g} ms of the detections, which is "
                "objects.max_transform_age_ms"
            )
        return (
            f"there is no transform from '{frame:.60}' to '{other:.60}'; publish it on "
            f"{config.tf_static or '/tf_static'} or {config.tf or '/tf'}, or give it in "
            "objects.transforms"
        )

    def camera_trouble(self, number: int) -> str:
        """Why a camera that has a topic cannot be used."""
        image = self.images[number]
        if image.model is None:
            return image.topic and f"no usable CameraInfo has come on {image.topic}"
        return (
            f"the camera's frame '{image.frame:.60}' is not optical, as its z points up; "
            "set 'objects.camera_axes: body'"
        )

    def _mount_cameras(self) -> None:
        self.cameras = [self._mounted(image.model) for image in self.images]
        for limits, camera in zip(self.limits, self.cameras, strict=True):
            limits[0], limits[1] = (0, camera.limits) if camera else NO_LIMITS
        self.transforms.changed()

    def _mounted(self, model: CameraModel | None) -> Camera | None:
        if model is None:
            return None
        camera, static = Camera(model), self.transforms.static
        if self._config.camera_axes == "body":
            camera.frame = f"{model.frame} (optical)"
            static.place(camera.frame, model.frame, OPTICAL)
            return camera
        upright = self._upright or static.base_of(model.frame)
        transform = static.between(model.frame, upright) if upright else None
        return None if transform is not None and has_body_axes(transform) else camera
