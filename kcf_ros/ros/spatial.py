"""Bearing, pose and markers, from the targets, `camera_info` and `depth`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from kcf_ros.core.fusion.history import Moment
from kcf_ros.core.geometry.depth import Depth
from kcf_ros.core.geometry.following import Following
from kcf_ros.core.geometry.locator import Fix, Locator, View
from kcf_ros.core.result import Target
from kcf_ros.drawing import STATE_COLOURS
from kcf_ros.messages.calibration import is_calibrated, to_camera
from kcf_ros.messages.stamps import seconds
from kcf_ros.parameters import Parameters
from kcf_ros.ros.health import Health
from kcf_ros.ros.images import to_array
from kcf_ros.ros.messages import set_vector
from kcf_ros.ros.outputs import Output

_METRES = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0}
_DISCOVERY_CHECKS = 3  # camera_info may be found seconds after the frames


class Spatial:
    """`cover` is called with the id of each target that has something nearer in its box."""

    def __init__(
        self, node: Node, health: Health, parameters: Parameters, cover: Callable[[str], None]
    ) -> None:
        self._health, self._cover = health, cover
        self._bearing = Output(node, health, Vector3Stamped, "bearing")
        self._pose = Output(node, health, PoseStamped, "pose")
        self._markers = Output(node, health, MarkerArray, "markers")
        self._following = Following()
        self._locator = Locator(parameters.node.depth_max_age)
        self._lack = "no camera_info has come"
        self._checks_in_lack = 0
        self.configure(parameters)

    def configure(self, parameters: Parameters) -> None:
        self._locator.pairing.max_gap = parameters.node.depth_max_age
        self._silence = parameters.fusion.detector.patience

    def set_camera(self, info: CameraInfo, is_rectified: bool) -> None:
        self._locator.camera = None  # a stale calibration would give wrong bearings
        self._lack = "camera_info is not usable"
        if is_calibrated(info, is_rectified):
            self._locator.camera = to_camera(info, is_rectified)
        else:
            self._lack = "camera_info says that the camera is not calibrated"

    def locate(self, header: Header, moment: Moment, targets: Sequence[Target]) -> Fix:
        followed = self._following.choose(targets, moment.clock, self._silence)
        bounds = moment.frame.bounds
        fix = self._locator.add_view(
            View(header, moment.stamp, moment.clock, bounds, targets, followed)
        )
        self._report_covers(fix)
        return fix

    def publish(self, fix: Fix) -> None:
        """A new frame's bearing, and its positions if the depth image came first."""
        view = fix.view
        if followed := view.followed:
            self._bearing.offer(
                lambda: _bearing(view.header, self._locator.ray(followed, view.bounds))
            )
        if fix.has_depth:
            self._publish_positions(fix)

    def add_depth(self, message: Image) -> None:
        if message.encoding not in _METRES:
            raise ValueError(f"encoding {message.encoding!r:.40} must be 16UC1 (mm) or 32FC1 (m)")
        depth = Depth(to_array(message), _METRES[message.encoding])
        if fix := self._locator.add_depth(seconds(message.header), depth):
            self._report_covers(fix)
            self._publish_positions(fix)

    def forget(self, id: str) -> None:
        self._locator.forget(id)

    def interrupt(self) -> None:
        """The frames so far no longer hold, so a late depth image must not bring them a pose."""
        self._locator.pairing.clear()

    def withdraw(self, header: Header) -> None:
        self._markers.offer(lambda: _markers(header, [], {}))

    def check(self) -> None:
        """Once a second while frames come: say why there is no bearing or pose."""
        self._checks_in_lack = 0 if self._locator.camera else self._checks_in_lack + 1
        is_wanted = self._bearing.is_wanted or self._pose.is_wanted
        if is_wanted and self._checks_in_lack >= _DISCOVERY_CHECKS:
            self._health.warn(f"no bearing or pose: {self._lack}")
        if self._locator.pairing.is_failing:
            self._health.warn(
                "no pose: no depth image has a stamp within "
                f"{self._locator.pairing.tolerance * 1e3:.0f} ms of a frame's; synchronise the two "
                "streams, or raise depth_max_age"
            )
            self.interrupt()  # count anew, so that the warning ends with the depth stream

    def _report_covers(self, fix: Fix) -> None:
        for id in fix.covered:
            self._cover(id)

    def _publish_positions(self, fix: Fix) -> None:
        view, positions = fix.view, fix.positions
        if view.followed and (position := positions.get(view.followed.id)) is not None:
            self._pose.offer(lambda: _pose(view.header, position))
        self._markers.offer(lambda: _markers(view.header, view.targets, positions))


def _bearing(header: Header, ray: np.ndarray | None) -> Vector3Stamped | None:
    if ray is None:
        return None
    bearing = Vector3Stamped(header=header)
    set_vector(bearing.vector, ray)
    return bearing


def _pose(header: Header, position: np.ndarray) -> PoseStamped:
    pose = PoseStamped(header=header)
    set_vector(pose.pose.position, position)
    return pose


def _markers(
    header: Header, targets: Sequence[Target], positions: Mapping[str, np.ndarray]
) -> MarkerArray:
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for number, target in enumerate(targets):
        if target.id not in positions:
            continue
        for name, kind, lift in (
            ("target", Marker.SPHERE, 0),
            ("id", Marker.TEXT_VIEW_FACING, 0.25),
        ):
            marker = Marker(header=header, ns=name, id=number, type=kind, text=target.id)
            set_vector(marker.pose.position, positions[target.id] - (0, lift, 0))
            set_vector(marker.scale, np.full(3, 0.2))
            colour = marker.color
            colour.b, colour.g, colour.r = (
                part / 255 for part in STATE_COLOURS[target.result.state]
            )
            colour.a = 1.0
            marker.lifetime.sec = 1  # so that they go if the node is killed
            markers.append(marker)
    return MarkerArray(markers=markers)
