"""An example to copy: turns the tracker's angles into the speeds of a pan-tilt head."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from kcf_ros.core.settings.fields import setting
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.controller import Controller, ControllerSettings
from kcf_ros.ros.runner import run

_JOINTS = ["pan", "tilt"]


@dataclass(frozen=True)
class GimbalSettings(ControllerSettings):
    gain: float = setting(5.0, "Radians a second for each radian of error.", (0, 100))
    lead: float = setting(0.06, "Seconds to aim ahead: half the delay.", (0, 100))
    max_speed: float = setting(3.0, "In radians a second.", (0, 100))
    min_pan: float = setting(-math.inf, "Travel to the right, in radians.", (-math.inf, 0))
    max_pan: float = setting(math.inf, "Travel to the left, in radians.", (0, math.inf))
    min_tilt: float = setting(-math.inf, "Travel upwards, in radians.", (-math.inf, 0))
    max_tilt: float = setting(math.inf, "Travel downwards, in radians.", (0, math.inf))


class GimbalExample(Controller[GimbalSettings]):
    """It has no integral term, so nothing winds up while the target is hidden."""

    def __init__(self) -> None:
        super().__init__("gimbal_example", GimbalSettings())
        self._position = np.zeros(2)
        self._speeds: np.ndarray = np.zeros(2)
        self._position_at = seconds(self.now())
        self._commands = self.create_publisher(JointState, "~/speeds", 10)
        self.create_subscription(JointState, "kcf_tracker/angles", self._steer, 1)
        self.create_subscription(JointState, "joint_states", self._measure, qos_profile_sensor_data)

    def stop(self) -> None:
        self._send(self.now(), np.zeros(2))

    def _steer(self, angles: JointState) -> None:
        values = [*angles.position, *angles.velocity]
        if angles.name != _JOINTS or len(values) != 4 or not all(map(math.isfinite, values)):
            self.get_logger().warning(
                "ignored: angles need a finite position and velocity for pan and tilt",
                throttle_duration_sec=10,
            )
        elif self.accept(angles.header):
            settings = self.settings
            ahead = np.array(values[:2]) + settings.lead * np.array(values[2:])
            speeds = np.clip(settings.gain * ahead, -settings.max_speed, settings.max_speed)
            self._send(angles.header, speeds)

    def _send(self, header: Header, speeds: np.ndarray) -> None:
        self._dead_reckon()
        settings = self.settings
        # A speed may hold until the timeout and the delay have passed, and must not overrun then.
        horizon = settings.timeout + 2 * settings.lead
        lowest = np.minimum((settings.min_pan, settings.min_tilt) - self._position, 0) / horizon
        highest = np.maximum((settings.max_pan, settings.max_tilt) - self._position, 0) / horizon
        self._speeds = np.clip(speeds, lowest, highest)
        velocity = self._speeds.tolist()
        self._commands.publish(JointState(header=header, name=_JOINTS, velocity=velocity))

    def _measure(self, joints: JointState) -> None:
        self._dead_reckon()
        for name, position in zip(joints.name, joints.position, strict=False):
            if name in _JOINTS and math.isfinite(position):
                self._position[_JOINTS.index(name)] = position

    def _dead_reckon(self) -> None:
        """Between measurements, and without any, the head is taken to move as it was told."""
        now = seconds(self.now())
        # The bound keeps a step of the clock from counting as travel.
        self._position += self._speeds * np.clip(
            now - self._position_at, 0, 2 * self.settings.timeout
        )
        self._position_at = now


def main() -> int:
    run(GimbalExample)
    return 0
