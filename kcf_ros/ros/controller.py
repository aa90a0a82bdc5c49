"""What both example controllers need: live settings, and a stop whenever the input fails."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Generic, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header

from kcf_ros.core.settings.fields import Group, setting
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.live_settings import LiveSettings
from kcf_ros.ros.runner import DELIVERY_SECONDS

_WAKE_SECONDS = 0.2  # Python sees a signal only when the executor wakes.
_CLOCK_STALL_SECONDS = 1.0  # of wall time beyond `timeout`, in case simulated time stands still


@dataclass(frozen=True)
class ControllerSettings(Group):
    timeout: float = setting(0.25, "Seconds without usable input before it stops.", (0.01, 100))
    max_age: float = setting(0.3, "Seconds that the input may be old; 0 is any.", (0, 100))


Settings = TypeVar("Settings", bound=ControllerSettings)


class Controller(Node, Generic[Settings]):
    """A subclass steers by each message that `accept` lets through, and implements `stop`.

    `stop` is called once for each `timeout` without such a message, and as the node exits.
    """

    def __init__(self, name: str, defaults: Settings, read_only: tuple[str, ...] = ()) -> None:
        super().__init__(name)
        self._settings = LiveSettings(self, defaults, read_only)
        self._fed_at = time.monotonic()
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        clock = self.get_clock() if self.get_parameter("use_sim_time").value else steady
        self._watchdog = self.create_timer(self.settings.timeout, self._time_out, clock=clock)
        self.create_timer(_WAKE_SECONDS, self._wake, clock=steady)

    @property
    def settings(self) -> Settings:
        return self._settings.current

    def stop(self) -> None:
        raise NotImplementedError

    def now(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg())

    def accept(self, header: Header) -> bool:
        """Tell whether a message is fresh enough to steer by, and if so restart the timeout."""
        # Steering by old input overshoots, and the swings grow. A zero stamp tells no age.
        stamp, max_age = seconds(header), self.settings.max_age
        age = seconds(self.now()) - stamp
        if stamp and 0 < max_age < abs(age):
            self.get_logger().warning(
                f"ignored: the input is {age:.2f} s old, but max_age is {max_age}; "
                "check the camera's delay, the clocks and use_sim_time",
                throttle_duration_sec=10,
            )
            return False
        self._restart_watchdog()
        return True

    def destroy_node(self) -> None:
        if any(self.timers):  # Kilted comes here after a refused setting too.
            self.stop()
            time.sleep(DELIVERY_SECONDS)
        super().destroy_node()

    def _restart_watchdog(self) -> None:
        self._fed_at = time.monotonic()
        self._watchdog.timer_period_ns = round(self.settings.timeout * 1e9)
        self._watchdog.reset()

    def _time_out(self) -> None:
        self.stop()
        self._restart_watchdog()

    def _wake(self) -> None:
        if time.monotonic() - self._fed_at > self.settings.timeout + _CLOCK_STALL_SECONDS:
            self._time_out()
