"""The cameras and the fixed transforms in a checkpoint, as the events that once told of them.

They are published only once, so a segment that begins in mid-drive has no entry for them.
"""

from typing import Any

from mpdf_ros.config.objects import ObjectsConfig
from mpdf_ros.core.events import CameraModel, Event, StaticTransform
from mpdf_ros.storage.journal.tagged import Untagged


def mounts_in(stored: Any, config: ObjectsConfig) -> list[Event]:
    """Without those of the config, which another config may no longer have."""
    from scipy.spatial.transform import Rotation  # slow to load, and only objects need it

    if isinstance(stored, dict):
        rig = Untagged(stored["objects"]).objects["mpdf_ros.objects.rig:Rig"]
        parents, images = rig["_parents"], [rig["camera"]] if rig["camera"] else []
    else:
        parents, images = stored[1]["mounting"]["parents"], stored[1]["mounting"]["images"]
    configured = {child.lstrip("/") for child in config.transforms}
    events: list[Event] = []
    for child, (parent, matrix) in parents.items():
        if child not in configured:
            rotation = Rotation.from_matrix(matrix[:3, :3]).as_quat().tolist()
            translation = matrix[:3, 3].tolist()
            events.append(StaticTransform(parent, child, tuple(translation), tuple(rotation)))
    for model in filter(None, (image["model"] for image in images)):
        events.append(CameraModel(**model | {"projection": tuple(model["projection"])}))
    return events
