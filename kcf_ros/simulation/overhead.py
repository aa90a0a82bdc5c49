"""The run so far, seen from above."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from kcf_ros.core.result import State
from kcf_ros.drawing import STATE_COLOURS, Colour
from kcf_ros.simulation.camera import FOCAL_LENGTH, HEIGHT, WIDTH
from kcf_ros.simulation.figures import OUTFITS
from kcf_ros.simulation.trace import Step
from kcf_ros.simulation.world import DETECTOR_DEATH, PERSON, STRANGER, Base

_SCALE = 30  # pixels a metre
_TOP_LEFT = np.array([-1.0, 6.0])  # in the room's frame
_VIEW_METRES = 3.5  # how far the camera's view is drawn
_PAPER, _GRID, _VIEW, _INK = (250, 250, 250), (228, 228, 228), (250, 235, 215), (60, 60, 60)


def draw_overhead(steps: Sequence[Step]) -> np.ndarray:
    """Draw a picture of the camera's size, with a grid of metres."""
    image, now = np.full((HEIGHT, WIDTH, 3), _PAPER[0], np.uint8), steps[-1]
    base = Base(now.x, now.y, now.heading)
    edges = np.array([[0, 0], [1, -WIDTH / 2 / FOCAL_LENGTH], [1, WIDTH / 2 / FOCAL_LENGTH]])
    cv2.fillConvexPoly(image, _pixels(base.position + _VIEW_METRES * edges @ base.axes), _VIEW)
    image[::_SCALE] = image[:, ::_SCALE] = _GRID
    for walker in (PERSON, STRANGER):
        path = [walker.position(time) for time, _, _ in walker.waypoints if time < now.time]
        _draw_path(
            image, [*path, walker.position(now.time)], walker.name, OUTFITS[walker.name].jacket
        )
    _draw_path(image, [(step.x, step.y) for step in steps], "robot", _INK)
    if not math.isnan(now.pose_x):
        centre = _pixels((now.pose_x, now.pose_y)).tolist()
        cv2.circle(image, centre, 11, STATE_COLOURS[State.TRACKING], 2, cv2.LINE_AA)
    _write(
        image, f"{now.time:4.1f} s   {now.speed:.1f} m/s   {now.distance:.1f} m away", (8, 20), _INK
    )
    if now.time >= DETECTOR_DEATH:
        _write(image, "the detector has died", (8, 40), STATE_COLOURS[State.LOST])
    return image


def _pixels(places: ArrayLike) -> np.ndarray:
    return ((np.asarray(places) - _TOP_LEFT) * (_SCALE, -_SCALE)).round().astype(np.int32)


def _draw_path(image: np.ndarray, path: ArrayLike, name: str, colour: Colour) -> None:
    pixels = _pixels(path)
    x, y = pixels[-1].tolist()
    cv2.polylines(image, [pixels], False, colour, 1, cv2.LINE_AA)
    cv2.circle(image, (x, y), 7, colour, cv2.FILLED, cv2.LINE_AA)
    # The stranger's name stays on the side that is away from the others' path.
    is_above = name == STRANGER.name and y <= _pixels((0, 0))[1]
    _write(image, name, (x - 22, y - 14 if is_above else y + 26), colour)


def _write(image: np.ndarray, text: str, place: tuple[int, int], colour: Colour) -> None:
    cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)
