"""The field map and the locator's hypotheses, for RViz. They cost nothing until subscribed."""

from __future__ import annotations

from array import array
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Pose as PoseField
from geometry_msgs.msg import PoseArray
from nav_msgs.msg import OccupancyGrid
from rclpy.node import Node

from magloc_ros.locators.locator import Insight
from magloc_ros.nodes.geometry import set_numbers, set_planar, to_header
from magloc_ros.nodes.topics import latched
from magloc_ros.samples import Pose, Status
from magloc_ros.site.field_map import BX, BZ
from magloc_ros.site.site import Site

MOST_CELLS = 2048  # a side
UNKNOWN = -1


class Views:
    def __init__(self, node: Node, site: Site, frame: str, insight: Callable[[], Insight]) -> None:
        self._site, self._frame, self._insight = site, frame, insight
        self._field = node.create_publisher(OccupancyGrid, "magloc/field", latched())
        self._particles = node.create_publisher(PoseArray, "magloc/particles", 1)
        self._shown: int | None = None

    def publish(self, status: Status | Pose | None, floor: str) -> None:
        """`floor` is shown until there is a status."""
        number = self._site.floors_named(status.floor if status else floor)[0]
        if number != self._shown and self._field.get_subscription_count():
            self._shown = number
            self._field.publish(field_grid(self._site, number, self._frame))
        if self._particles.get_subscription_count():
            rows = self._insight().hypotheses
            # A stamp of zero stands for the latest transform.
            cloud = PoseArray(header=to_header(0.0, self._frame))
            for x, y, yaw in [] if rows is None else rows.tolist():
                cloud.poses.append(pose := PoseField())
                set_planar(pose, x, y, yaw)
            self._particles.publish(cloud)

    def details(self) -> dict[str, object]:
        offset = self._insight().offset_ut
        return {"offset (uT)": ", ".join(f"{axis:.1f}" for axis in offset)} if offset else {}


def field_grid(site: Site, floor: int, frame: str) -> OccupancyGrid:
    """The field's strength, from 1 for the floor's weakest to 98 for its strongest.

    RViz's costmap scheme gives 0, 99 and 100 other meanings.
    """
    grid, field = OccupancyGrid(header=to_header(0.0, frame)), site.field
    nodes, floors = field.surveyed()
    nodes = nodes[floors == floor]
    if not len(nodes):
        return grid
    strength = np.linalg.norm(field.at(nodes, floor)[:, BX : BZ + 1], axis=1)
    corner = complex(nodes.real.min(), nodes.imag.min())
    cells = np.rint(np.array([(nodes - corner).imag, (nodes - corner).real]) / field.cell_m)
    merged = int(cells.max()) // MOST_CELLS + 1
    row, column = cells.astype(int) // merged
    values = np.full((row.max() + 1, column.max() + 1), UNKNOWN, np.int8)
    values[row, column] = np.interp(strength, np.percentile(strength, [2, 98]), [1, 98])
    grid.info.resolution = float(field.cell_m * merged)
    grid.info.height, grid.info.width = values.shape
    half = field.cell_m / 2
    set_numbers(grid.info.origin.position, corner.real - half, corner.imag - half)
    grid.data = array("b", values.tobytes())
    return grid
