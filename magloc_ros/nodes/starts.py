"""The ways to tell the locator where to start: AMCL's three, and a handover after a restart."""

from __future__ import annotations

from collections.abc import Callable

from geometry_msgs.msg import PoseWithCovarianceStamped as PoseMessage
from rclpy.node import Node
from std_srvs.srv import Empty

from magloc_ros.errors import MaglocError
from magloc_ros.nodes.handover import HANDOVER, read_handover
from magloc_ros.nodes.messages import read_start
from magloc_ros.nodes.runtime import steady_clock
from magloc_ros.nodes.topics import best_effort, latched
from magloc_ros.samples import Search, Start
from magloc_ros.settings import Settings
from magloc_ros.site.site import Site

OFF_MAP_M = 5.0  # from any surveyed ground, beyond three of the start's own sigmas
HANDOVER_WAIT_S = 5.0  # then there is no fusion node to ask


class Starts:
    def __init__(
        self,
        node: Node,
        site: Site,
        settings: Settings,
        give: Callable[[Start | Search], None],
        fault: Callable[[str, str], None],
    ) -> None:
        self._node, self._site, self._settings = node, site, settings
        self._give, self._fault = give, fault
        self._initial: Start | None = None
        self._told = False
        if settings.set_initial_pose:
            yaw = settings.initial_yaw if settings.initial_yaw_known else None
            self._initial = Start(settings.initial_x, settings.initial_y, yaw)
            if self._off_the_map(self._initial):
                raise MaglocError(f"initial_pose is over {OFF_MAP_M:g} m from any surveyed ground")
        node.create_subscription(PoseMessage, "initialpose", self._on_initial_pose, best_effort(10))
        node.create_service(Empty, "reinitialize_global_localization", self._on_search)

    def begin(self) -> None:
        if self._initial and not self._told:
            self._tell(self._initial)

    def begin_after_handover(self) -> None:
        """A locator that was restarted is no longer at the initial pose."""
        node, steady = self._node, steady_clock()
        self._handed_over = False
        node.create_subscription(PoseMessage, HANDOVER, self._on_handover, latched())
        self._timer = node.create_timer(HANDOVER_WAIT_S, self._on_no_handover, clock=steady)

    def _on_no_handover(self) -> None:
        self._timer.cancel()
        if not self._handed_over:
            self.begin()

    def _on_handover(self, message: PoseMessage) -> None:
        first, self._handed_over = not self._handed_over, True
        if not first or self._told:
            return
        if not message.header.frame_id:
            return self.begin()
        try:
            start = read_handover(message, self._settings)
        except MaglocError as error:
            return self._fault(HANDOVER, str(error))
        if start:
            self._tell(start)

    def _on_initial_pose(self, message: PoseMessage) -> None:
        try:
            start = read_start(message, self._settings)
            if self._off_the_map(start):
                raise MaglocError(f"it is over {OFF_MAP_M:g} m from any surveyed ground")
        except MaglocError as error:
            self._fault("initialpose", f"ignoring it: {error}")
        else:
            self._tell(start)

    def _on_search(self, _: Empty.Request, response: Empty.Response) -> Empty.Response:
        self._told = True
        self._give(Search())
        return response

    def _tell(self, start: Start) -> None:
        self._told = True
        self._give(start)
        self._node.get_logger().info(f"starting at x {start.x:.2f}, y {start.y:.2f}")

    def _off_the_map(self, start: Start) -> bool:
        nearest_m = self._site.field.distance_to_survey(complex(start.x, start.y))
        return nearest_m > OFF_MAP_M + 3 * (start.position_sigma or 0.0)
