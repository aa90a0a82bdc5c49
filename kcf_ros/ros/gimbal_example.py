"""An example to copy: turns the tracker's angles into the speeds of a pan-tilt head."""

from __future__ import annotations

import math
import time

import numpy as np
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from kcf_ros.ros.runner import run

_JOINTS = ["pan", "tilt"]
_MAX_SETTING = 100.0


class GimbalExample(Node):
    """It has no integral term, so nothing winds up while the target is hidden."""

    def __init__(self) -> None:
        super().__init__("gimbal_example")
        self._gain = self._setting("gain", 5.0, 0.0, "Radians a second for each radian of error.")
        self._lead = self._setting("lead", 0.06, 0.0, "Seconds to aim ahead: half the delay.")
        self._max_speed = self._setting("max_speed", 3.0, 0.0, "In radians a second.")
        timeout = self._setting("timeout", 0.25, 0.01, "Seconds without angles before it stops.")
        self._max_age = self._setting(
            "max_age", 0.3, 0.0, "Seconds that angles may be old; 0 is any."
        )
        self._speeds = self.create_publisher(JointState, "~/speeds", 10)
        self.create_subscription(JointState, "kcf_tracker/angles", self._steer, 1)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._silence = self.create_timer(timeout, self._stop, clock=steady)
        self.create_timer(0.2, lambda: None, clock=steady)  # Python sees a signal only when awake

    def destroy_node(self) -> None:
        if any(self.timers):  # Kilted comes here after a refused setting too
            self._stop()
            time.sleep(0.05)  # for DDS to deliver it
        super().destroy_node()

    def _setting(self, name: str, default: float, least: float, description: str) -> float:
        # Dynamic typing lets `3` in where `3.0` is meant.
        descriptor = ParameterDescriptor(
            description=description,
            floating_point_range=[FloatingPointRange(from_value=least, to_value=_MAX_SETTING)],
            read_only=True,
            dynamic_typing=True,
        )
        try:
            value = self.declare_parameter(name, default, descriptor).value
        except ParameterException:
            value = None
        if type(value) not in (int, float) or not least <= value <= _MAX_SETTING:
            raise ValueError(f"{name} must be a number from {least:g} to {_MAX_SETTING:g}")
        return float(value)

    def _steer(self, angles: JointState) -> None:
        values = [*angles.position, *angles.velocity]
        if angles.name != _JOINTS or len(values) != 4 or not all(map(math.isfinite, values)):
            self.get_logger().warning(
                "ignored: angles need a finite position and velocity for pan and tilt",
                throttle_duration_sec=10,
            )
            return
        # Steering by old angles overshoots, and the swings grow. A zero stamp tells no age.
        stamp = Time.from_msg(angles.header.stamp).nanoseconds
        age = (self.get_clock().now().nanoseconds - stamp) * 1e-9
        if stamp and 0 < self._max_age < abs(age):
            self.get_logger().warning(
                f"ignored: angles are {age:.2f} s old, but max_age is {self._max_age}; "
                "check the camera's delay, the clocks and use_sim_time",
                throttle_duration_sec=10,
            )
            return
        ahead = np.array(values[:2]) + self._lead * np.array(values[2:])
        speeds = np.clip(self._gain * ahead, -self._max_speed, self._max_speed).tolist()
        self._speeds.publish(JointState(header=angles.header, name=_JOINTS, velocity=speeds))
        self._silence.reset()

    def _stop(self) -> None:
        header = Header(stamp=self.get_clock().now().to_msg())
        self._speeds.publish(JointState(header=header, name=_JOINTS, velocity=[0.0, 0.0]))


def main() -> int:
    run(GimbalExample)
    return 0
