"""The outline on the ground of the space that a scan, a cloud or a depth image watches."""

import math

import numpy as np

from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.core.arrays import Floats

STEP_DEG = 10


def outlines(section: InputConfig) -> list[Floats]:
    """Each is (n, 2) corners, in the frame of the space: its polygon, and each threshold's area."""
    scan = section.scan
    found = [np.reshape(scan.polygon, (-1, 2))] if scan.polygon else []
    cos, sin = (
        math.cos(math.radians(scan.direction_deg)),
        math.sin(math.radians(scan.direction_deg)),
    )
    for metres in section.threshold.at if section.threshold else ():
        if scan.corridor_m:
            half = scan.corridor_m / 2
            corners = np.array([(0, -half), (metres, -half), (metres, half), (0, half)])
        else:
            half = math.radians(scan.sector_deg / 2)
            angles = np.linspace(-half, half, math.ceil(scan.sector_deg / STEP_DEG) + 1)
            corners = metres * np.c_[np.cos(angles), np.sin(angles)]
            corners = np.r_[corners, [(0, 0)]] if scan.sector_deg < 360 else corners
        found.append(corners @ np.array([(cos, sin), (-sin, cos)]))
    return found
