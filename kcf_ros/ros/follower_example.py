"""An example to copy: drives a wheeled base after the tracker's pose. It avoids no obstacles.

The camera must be fixed to the base, level, and facing forwards.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped

from kcf_ros.core.settings.fields import setting
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.controller import Controller, ControllerSettings
from kcf_ros.ros.runner import run

_STOP_MESSAGES = 3  # Then it is silent, so that a joystick or a multiplexer can take over.


@dataclass(frozen=True)
class FollowerSettings(ControllerSettings):
    distance: float = setting(1.5, "Metres to keep between camera and target.", (0.2, 100))
    gain: float = setting(1.5, "Metres a second for each metre beyond that.", (0, 10))
    turn_gain: float = setting(2.0, "Radians a second for each radian of bearing.", (0, 10))
    max_speed: float = setting(0.5, "In metres a second.", (0, 10))
    max_turn_speed: float = setting(1.0, "In radians a second.", (0, 10))
    max_acceleration: float = setting(1.0, "In metres a second squared.", (0.01, 100))
    max_turn_acceleration: float = setting(3.0, "In radians a second squared.", (0.01, 100))
    stamped: bool = setting(False, "Send TwistStamped in place of Twist.")
    frame_id: str = setting("base_link", "The frame of a TwistStamped.")


class FollowerExample(Controller[FollowerSettings]):
    """It never reverses, since the camera can't see what is behind."""

    def __init__(self) -> None:
        super().__init__("follower_example", FollowerSettings(), read_only=("stamped",))
        self._speeds: np.ndarray = np.zeros(2)  # forwards, and turning to the left
        self._steered_at: float | None = None
        self._stops_due = 0
        kind = TwistStamped if self.settings.stamped else Twist
        self._commands = self.create_publisher(kind, "cmd_vel", 10)
        self.create_subscription(PoseStamped, "kcf_tracker/pose", self._steer, 1)

    def stop(self) -> None:
        """A stop isn't ramped: the base brakes as hard as its own limits allow."""
        self._speeds, self._steered_at = np.zeros(2), None
        if self._stops_due:
            self._stops_due -= 1
            self._send()

    def _steer(self, pose: PoseStamped) -> None:
        ahead, left = pose.pose.position.z, -pose.pose.position.x  # The frame is an optical one.
        if not (0 < ahead < math.inf and math.isfinite(left)):
            self.get_logger().warning(
                "ignored: a pose must be finite, and ahead of the camera on its z axis",
                throttle_duration_sec=10,
            )
            return
        if not self.accept(pose.header):
            return
        settings, now = self.settings, seconds(self.now())
        gap, bearing = max(math.hypot(ahead, left) - settings.distance, 0), math.atan2(left, ahead)
        # From this speed it can brake in half the gap, which leaves the other half for delays.
        safe_speed = math.sqrt(settings.max_acceleration * gap)
        speed = min(settings.gain * gap, safe_speed, settings.max_speed) * math.cos(bearing)
        turn = np.clip(
            settings.turn_gain * bearing, -settings.max_turn_speed, settings.max_turn_speed
        )
        elapsed = 0 if self._steered_at is None else now - self._steered_at
        limits = np.array([settings.max_acceleration, settings.max_turn_acceleration])
        step = limits * np.clip(elapsed, 0, settings.timeout)
        self._speeds = np.clip((speed, turn), self._speeds - step, self._speeds + step)
        self._steered_at, self._stops_due = now, _STOP_MESSAGES
        self._send()

    def _send(self) -> None:
        command = TwistStamped(header=self.now())
        command.header.frame_id = self.settings.frame_id
        command.twist.linear.x, command.twist.angular.z = self._speeds.tolist()
        self._commands.publish(command if self.settings.stamped else command.twist)


def main() -> int:
    run(FollowerExample)
    return 0
