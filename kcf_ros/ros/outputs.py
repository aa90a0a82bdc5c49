"""What the node publishes for each frame."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rclpy.node import Node, PublisherEventCallbacks
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float32, Header
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import Marker, MarkerArray

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.fusion.track import Target
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.drawing import STATE_COLOURS, draw_response, draw_targets
from kcf_ros.parameters import DebugConfig
from kcf_ros.ros.images import to_compressed, to_message
from kcf_ros.ros.messages import set_vector, status_message, targets_message
from kcf_ros.ros.spatial import Spatial


class Outputs:
    """All reliable. Everything but the detections is built only while someone subscribes."""

    def __init__(self, node: Node) -> None:
        def publisher(kind: type, name: str, depth: int = 10) -> Any:
            # Each default event handler would be polled on every wake of the executor.
            events = PublisherEventCallbacks(use_default_callbacks=False)
            return node.create_publisher(kind, f"~/{name}", depth, event_callbacks=events)

        self._detections = publisher(Detection2DArray, "detections")
        self._status = publisher(DiagnosticArray, "status")
        self._psr = publisher(Float32, "psr")
        self._bearing = publisher(Vector3Stamped, "bearing")
        self._pose = publisher(PoseStamped, "pose")
        self._markers = publisher(MarkerArray, "markers")
        self._views = {
            name: (publisher(Image, name, 1), publisher(CompressedImage, f"{name}/compressed", 1))
            for name in ("debug/image", "debug/response")
        }
        self._debug_due = 0.0
        self.has_target = False

    def publish_targets(
        self, header: Header, targets: Sequence[Target], positions: Mapping[str, np.ndarray]
    ) -> None:
        message = targets_message(header, targets, positions)
        self._detections.publish(message)
        self.has_target = bool(message.detections)
        if self._status.get_subscription_count():
            self._status.publish(status_message(header, targets))
        if targets and self._psr.get_subscription_count():
            self._psr.publish(Float32(data=targets[0].result.psr))
        # Only ever the first target: a controller must not be handed another while it is lost.
        if targets and targets[0].id in positions and self._pose.get_subscription_count():
            pose = PoseStamped(header=header)
            set_vector(pose.pose.position, positions[targets[0].id])
            self._pose.publish(pose)
        if self._markers.get_subscription_count():
            self._markers.publish(_markers(header, targets, positions))

    def publish_bearing(
        self, header: Header, target: Target, bounds: Box, spatial: Spatial
    ) -> None:
        if (
            self._bearing.get_subscription_count()
            and (ray := spatial.ray(target, bounds)) is not None
        ):
            bearing = Vector3Stamped(header=header)
            set_vector(bearing.vector, ray)
            self._bearing.publish(bearing)

    def publish_debug(
        self,
        header: Header,
        frame: Frame,
        targets: Sequence[Target],
        detections: Sequence[Detection],
        config: DebugConfig,
    ) -> None:
        now = time.monotonic()
        if now < self._debug_due:
            return
        views: dict[str, Callable[[], np.ndarray]] = {
            "debug/image": lambda: draw_targets(frame, targets, detections, config.max_side),
            "debug/response": lambda: draw_response(targets[0].result if targets else None),
        }
        for name, draw in views.items():
            image = None
            for publisher, pack in zip(self._views[name], (to_message, to_compressed), strict=True):
                if publisher.get_subscription_count():
                    image = draw() if image is None else image
                    publisher.publish(pack(image, header))
                    # A little early, or jitter would push it to the frame after.
                    self._debug_due = now + 0.95 / config.rate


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
