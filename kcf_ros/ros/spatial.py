"""Angles, bearing, pose, TF frame and markers, from the targets, `camera_info` and `depth`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped, Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from kcf_ros.core.geometry.aim import Aim
from kcf_ros.core.geometry.locator import Fix, Locator
from kcf_ros.core.result import Target
from kcf_ros.drawing import STATE_COLOURS
from kcf_ros.ros.health import Health
from kcf_ros.ros.messages import set_vector
from kcf_ros.ros.outputs import Output

_DISCOVERY_CHECKS = 3  # camera_info may be found seconds after the frames.


class Spatial:
    def __init__(self, node: Node, health: Health, publish_tf: bool) -> None:
        self._health, self.publish_tf = health, publish_tf
        self._target_frame = f"{node.get_fully_qualified_name().lstrip('/')}/target"
        # tf2_ros' broadcaster has the same depth.
        self._tf = Output(node, health, TFMessage, "/tf", 100)
        self._angles = Output(node, health, JointState, "angles")
        self._bearing = Output(node, health, Vector3Stamped, "bearing")
        self._pose = Output(node, health, PoseStamped, "pose")
        self._markers = Output(node, health, MarkerArray, "markers")
        self._uncalibrated_checks = 0

    def publish(self, fix: Fix, locator: Locator) -> None:
        """Publish a frame's angles and bearing, and its positions if the depth image came first."""
        view = fix.view
        if followed := view.followed:
            self._angles.offer(lambda: _angles(view.header, locator.aim(followed, view)))
            self._bearing.offer(lambda: _bearing(view.header, locator.ray(followed, view)))
        if fix.has_depth:
            self.publish_positions(fix)

    def withdraw(self, header: Header) -> None:
        self._markers.offer(lambda: _markers(header, [], {}))

    def check(self, missing_calibration: str | None) -> None:
        """Warn if a calibration is wanted and missing.

        It is called once a second while frames come.
        """
        self._uncalibrated_checks = self._uncalibrated_checks + 1 if missing_calibration else 0
        is_wanted = any(output.is_wanted for output in (self._angles, self._bearing, self._pose))
        if is_wanted and self._uncalibrated_checks >= _DISCOVERY_CHECKS:
            self._health.warn(f"no angles, bearing or pose: {missing_calibration}")

    def publish_positions(self, fix: Fix) -> None:
        view, positions = fix.view, fix.positions
        if view.followed and (position := positions.get(view.followed.id)) is not None:
            self._pose.offer(lambda: _pose(view.header, position))
            if self.publish_tf:
                self._tf.offer(lambda: self._transform(view.header, position))
        self._markers.offer(lambda: _markers(view.header, view.targets, positions))

    def _transform(self, header: Header, position: np.ndarray) -> TFMessage | None:
        if not header.frame_id:  # Every listener would log an error for each frame.
            self._health.warn("no TF frame for the target: the images have no frame_id")
            return None
        transform = TransformStamped(header=header, child_frame_id=self._target_frame)
        set_vector(transform.transform.translation, position)
        return TFMessage(transforms=[transform])


def _angles(header: Header, aim: Aim | None) -> JointState | None:
    if aim is None:
        return None
    return JointState(header=header, name=["pan", "tilt"], position=aim.angles, velocity=aim.rates)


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
            marker.lifetime.sec = 1  # The markers must go if the node is killed.
            markers.append(marker)
    return MarkerArray(markers=markers)
