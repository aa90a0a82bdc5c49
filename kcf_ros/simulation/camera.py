"""The robot's RGB-D camera, which casts rays into the room, and a detector of what it sees."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from skimage import data

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.simulation import figures
from kcf_ros.simulation.world import PERSON, ROOM, STRANGER, Base

WIDTH, HEIGHT, FOCAL_LENGTH = 400, 300, 260.0  # in pixels; the view is 75 degrees across
_MOUNT_HEIGHT = 0.9  # in metres
_NEAREST = 0.2  # metres ahead of the camera, within which a person isn't drawn
_TEXTURE_SCALE = 32  # pixels a metre
_WALL_HEIGHT = 8  # in metres
_COLOUR_NOISE = 2.0  # in grey levels
_DEPTH_NOISE = 0.01  # as a share of the depth
_BOX_NOISE = 0.02  # as a share of the box's size
_MIN_VISIBLE = 0.5  # the share of a person that the detector needs to see


class Shot(NamedTuple):
    colour: np.ndarray
    depth: np.ndarray  # in millimetres
    detections: dict[str, Box]  # by the walker's name


class Camera:
    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._right = (np.arange(WIDTH, dtype=np.float32) + 0.5 - WIDTH / 2) / FOCAL_LENGTH
        self._down = (np.arange(HEIGHT, dtype=np.float32) + 0.5 - HEIGHT / 2) / FOCAL_LENGTH
        self._floor, self._wall = _floor_texture(), _wall_texture()
        # Drawing each frame's noise afresh would take longer than all the rest.
        self._noise = self._random.standard_normal((2 * HEIGHT, WIDTH, 3), np.float32)

    def shoot(self, base: Base, time: float) -> Shot:
        colour, depth = self._room(base)
        places = {
            each: base.axes @ (each.position(time) - base.position) for each in (PERSON, STRANGER)
        }
        drawn = []
        for walker, (ahead, right) in sorted(places.items(), key=lambda item: -item[1][0]):
            if ahead > _NEAREST:
                figure = figures.draw_figure(figures.OUTFITS[walker.name], time, walker.speed(time))
                box = _project(ahead, right)
                drawn.append((walker.name, box, np.float32(ahead), _paste(colour, figure, box)))
                depth[drawn[-1][-1]] = ahead
        detections = {
            name: self._detect(box)
            for name, box, ahead, mask in drawn
            if mask.any() and np.mean(depth[mask] == ahead) >= _MIN_VISIBLE
        }
        noise = self._noise[self._random.integers(HEIGHT) :][:HEIGHT]
        colour = cv2.addWeighted(colour, 1, noise, _COLOUR_NOISE, 0, dtype=cv2.CV_8U)
        depth *= 1000 * (1 + _DEPTH_NOISE * noise[..., 0])
        return Shot(colour, depth.astype(np.uint16), detections)

    def _room(self, base: Base) -> tuple[np.ndarray, np.ndarray]:
        """Return the empty room's colours, and its depth in metres."""
        rays = base.axes[0] + self._right[:, None] * base.axes[1]  # one for each column
        with np.errstate(divide="ignore"):
            to_walls = np.abs((np.where(rays > 0, ROOM[1], ROOM[0]) - base.position) / rays)
        to_wall = to_walls.min(axis=1).astype(np.float32)
        along = (base.position + to_wall[:, None] * rays).sum(axis=1).astype(np.float32)
        below_top = _WALL_HEIGHT - _MOUNT_HEIGHT + self._down[:, None] * to_wall
        colour = _look_up(self._wall, np.tile(along, (HEIGHT, 1)), below_top)
        depth = np.tile(to_wall, (HEIGHT, 1))

        lower = slice(HEIGHT // 2, None)
        to_floor = _MOUNT_HEIGHT / self._down[lower, None]
        x, y = (base.position[axis] + to_floor * rays[:, axis] for axis in (0, 1))
        is_floor = (to_floor < to_wall).astype(np.uint8)
        cv2.copyTo(_look_up(self._floor, x, y), is_floor, colour[lower])
        depth[lower] = np.minimum(to_floor, to_wall)
        return colour, depth

    def _detect(self, box: Box) -> Box:
        error = self._random.normal(0, _BOX_NOISE, 4) * (
            box.width,
            box.height,
            box.width,
            box.height,
        )
        return Box(*(box + error).tolist()).intersection(Box(0, 0, WIDTH, HEIGHT))


def _project(ahead: float, right: float) -> Box:
    scale = FOCAL_LENGTH / ahead
    x, y = WIDTH / 2 + scale * right, HEIGHT / 2 + scale * (_MOUNT_HEIGHT - figures.HEIGHT / 2)
    return Box.around(x, y, scale * figures.WIDTH, scale * figures.HEIGHT)


def _paste(image: np.ndarray, figure: np.ndarray, box: Box) -> np.ndarray:
    """Stretch a BGRA figure over a box of the image, and return the mask of its pixels."""
    zoom = box.height / len(figure)
    placement = np.array([[zoom, 0, box.x], [0, zoom, box.y]])
    layer = cv2.warpAffine(figure, placement, (WIDTH, HEIGHT))
    mask = layer[..., 3] > 127
    image[mask] = layer[mask, :3]
    return mask


def _look_up(texture: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """Return the colours of a repeating texture, at places in metres."""
    columns, rows = ((each * _TEXTURE_SCALE).astype(np.float32) for each in (across, down))
    return cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def _floor_texture() -> np.ndarray:
    """Draw four tiles, each a metre wide."""
    side = 2 * _TEXTURE_SCALE
    grain = cv2.resize(data.gravel(), (side, side), interpolation=cv2.INTER_AREA)
    tiles = np.kron([[150, 120], [120, 150]], np.ones((_TEXTURE_SCALE, _TEXTURE_SCALE)))
    return ((tiles + 0.2 * grain)[..., None] * (0.95, 1, 1)).astype(np.uint8)


def _wall_texture() -> np.ndarray:
    """Draw bricks, with a photograph every four metres."""
    scale = _TEXTURE_SCALE
    bricks = cv2.resize(data.brick().T, (4 * scale, 4 * scale), interpolation=cv2.INTER_AREA)
    wall = (130 + 0.5 * np.tile(bricks, (_WALL_HEIGHT // 4, 3)))[..., None] * (0.92, 0.98, 1)
    for index, photograph in enumerate((data.rocket(), data.coffee(), data.chelsea())):
        poster = cv2.resize(photograph, (3 * scale, 2 * scale), interpolation=cv2.INTER_AREA)
        wall[-3 * scale : -scale, 4 * index * scale :][:, : 3 * scale] = poster[..., ::-1]
    return wall.astype(np.uint8)
