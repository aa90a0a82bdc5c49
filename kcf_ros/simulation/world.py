"""The script of the run, and the base. Metres, seconds and radians, with axes as in REP 103."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

ROOM = np.array([[-2.0, -4.0], [13.0, 9.0]])  # its lowest and highest x and y
PICK_TIME, WALK_TIME, DETECTOR_DEATH, DURATION = 0.8, 1.0, 15.5, 19.5
_BASE_ACCELERATION = np.array([2.0, 6.0])  # the motors' limits, forwards and turning


class Walker(NamedTuple):
    name: str
    waypoints: tuple[tuple[float, float, float], ...]  # time, x and y

    def position(self, time: float) -> np.ndarray:
        times, xs, ys = zip(*self.waypoints, strict=True)
        return np.array([np.interp(time, times, xs), np.interp(time, times, ys)])

    def speed(self, time: float) -> float:
        """Average over the last half second, so that the legs start and stop gently."""
        return 2 * math.dist(self.position(time), self.position(time - 0.5))


# The person walks ahead, turns left, stands for three seconds, and walks off to the right.
PERSON = Walker(
    "person",
    (
        (WALK_TIME, 2.4, 0.0),
        (6.5, 6.2, 0.0),
        (7.7, 6.9, 0.4),
        (8.9, 7.3, 1.1),
        (10.5, 7.4, 2.2),
        (13.5, 7.4, 2.2),
        (15.5, 8.4, 3.2),
        (DURATION, 11.1, 3.9),
    ),
)
# The stranger crosses close behind the walking person, and hides them from the robot.
STRANGER = Walker("stranger", ((1.5, 4.2, 2.7), (4.5, 4.0, 0.0), (7.5, 4.6, -2.7)))


@dataclass
class Base:
    """This differential drive obeys its last command for ever: only the follower can stop it."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    speed: float = 0.0
    turn_speed: float = 0.0

    @property
    def position(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @property
    def axes(self) -> np.ndarray:
        """Return the unit vectors ahead and to the right, as rows."""
        cosine, sine = math.cos(self.heading), math.sin(self.heading)
        return np.array([[cosine, sine], [sine, -cosine]])

    def drive(self, command: tuple[float, float], seconds: float) -> None:
        speeds, step = np.array([self.speed, self.turn_speed]), _BASE_ACCELERATION * seconds
        self.speed, self.turn_speed = np.clip(command, speeds - step, speeds + step).tolist()
        self.heading += self.turn_speed * seconds
        self.x, self.y = (self.position + self.axes[0] * self.speed * seconds).tolist()
