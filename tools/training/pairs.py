"""Training examples: a keyframe, and a later view with the faults that a tracker meets."""

import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from augment import Camera
from sprites import MIDDLE, Sprite, paste
from tiles import BOX_PIXELS, TILE_PIXELS, Tile, Video

from kcf_ros import Box
from kcf_ros.core.appearance.crop import Crop, normalised
from kcf_ros.core.appearance.network import BOX_CELLS, CELL, CROP_CELLS

CHECKS = 2  # crops that are compared with each keyframe
SEARCH_CELLS = 26
_PLACES = np.arange(SEARCH_CELLS - BOX_CELLS + 1, dtype=np.float32) - (SEARCH_CELLS - BOX_CELLS) / 2
_UNIT = Box(-0.5, -0.5, 1, 1)
_CROWD_WEIGHT = 2.5  # a video of many people counts as so many of one target


class Batch(NamedTuple):
    keyframes: np.ndarray
    checks: np.ndarray  # `CHECKS` in a row for each keyframe, as are the next three
    colours: np.ndarray
    foreground: np.ndarray
    labels: np.ndarray  # four edges, two shears, the IoU and the visible share
    searches: np.ndarray  # for the first half of the keyframes, since they cost the most
    places: np.ndarray  # the chance of each place in a search; what is missing is "nowhere"

    def echoed(self) -> "Batch":
        """Mirrored and with its colours exchanged, it serves again for far less than a new one."""
        keyframes, checks, colours, foreground, labels, searches, places = map(np.asarray, self)
        keyframes, checks, searches = (
            each[:, :, ::-1].take((1, 2, 0), 3) for each in (keyframes, checks, searches)
        )
        grid = len(checks), CROP_CELLS, CROP_CELLS, -1
        return Batch(
            keyframes,
            checks,
            colours.reshape(grid)[:, :, ::-1].take((1, 0, 3, 2, 4), 3),
            foreground.reshape(grid)[:, :, ::-1].reshape(len(checks), -1),
            labels[:, (2, 1, 0, 3, 4, 5, 6, 7)] * np.float32((-1, 1, -1, 1, -1, -1, 1, 1)),
            searches,
            places[:, :, ::-1].copy(),
        )


class Pose(NamedTuple):
    """A pose is a crop's box in a tile, in sides of the tile's own box."""

    x: float = 0.0
    y: float = 0.0
    width: float = 1.0
    height: float = 1.0
    angle: float = 0.0

    def matrix(self, aspect: float) -> np.ndarray:
        """Map the crop to the tile. Tiles are stretched, so a turn is a pair of shears."""
        cosine, sine = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cosine, -sine / aspect], [sine * aspect, cosine]]) * self[2:4]


class Pairs:
    """Each batch has its own seed, so that a run repeats with any count of workers."""

    def __init__(self, videos: list[Video], size: int, seed: int, made_up: float = 0.4) -> None:
        self._videos = [video for video in videos if video.targets]
        self._weights = [min(len(video.targets), _CROWD_WEIGHT) for video in self._videos]
        self._size, self._seed, self._made_up = size, seed, made_up

    def __getitem__(self, number: int) -> Batch:
        self._random = Random(f"{self._seed} {number}")
        examples = [self._example(2 * index < self._size) for index in range(self._size)]
        return Batch(
            *(np.concatenate(column, dtype=np.float32) for column in zip(*examples, strict=True))
        )

    def _example(self, has_search: bool) -> Batch:
        random = self._random
        video = random.choices(self._videos, self._weights)[0]
        target = random.choice(video.targets)
        is_made_up = random.random() < self._made_up
        first, later, is_there = self._invent() if is_made_up else self._choose(video, target)
        shown = np.full((TILE_PIXELS, TILE_PIXELS), is_there, np.float32)
        cover = None
        if is_there and random.random() < 0.4:
            first, later, cover = self._occlude(first, later, shown, video, target)
        # Users draw boxes that are loose, or that hold only a part. Later boxes should do the same.
        style = Pose()
        if random.random() < 0.2:
            zoom = 2 ** random.uniform(-0.4, 0.9)
            style = self._jitter(Pose(0, 0, zoom, zoom), 0.08, 0.0, 0.1)
        own = _warp(shown, Pose(), 1, BOX_CELLS, 1).mean()
        flips = np.diag(random.choices((1, -1), (3, 1), k=2))
        view = flips[::-1] if random.random() < 0.25 else flips * (random.choice((1, -1)), 1)
        camera = Camera(random)

        def shoot(tile: Tile, pose: Pose, cells: int) -> tuple[np.ndarray, float]:
            return camera.shoot(_warp(tile.image, pose, tile.aspect, cells, CELL, view), tile.level)

        error = random.random() < 0.2  # only the first keyframe is exact
        keyframe = Crop.of(
            *shoot(first, self._jitter(style, 0.04 * error, 0.06 * error, 0.04 * error), CROP_CELLS)
        )
        posteriors = keyframe.posteriors()[None]
        mask = np.zeros_like(shown)
        inside = _slices(style)
        mask[inside] = shown[inside]
        checks = []
        for _ in range(CHECKS):
            pose = self._mistake(style, cover, later.aspect)
            crop = Crop.of(*shoot(later, pose, CROP_CELLS))
            box, shears = _seen_from(pose, style, later.aspect, view)
            edges = box.x + 0.5, box.y + 0.5, box.x + box.width - 0.5, box.y + box.height - 0.5
            foreground = _warp(mask, pose, later.aspect, CROP_CELLS, 1, view).ravel()
            labels = *edges, *shears, box.iou(_UNIT), own
            checks.append((crop.pixels, crop.colour_maps(posteriors)[0], foreground, labels))
        pose = self._jitter(style, 0.0, 0.17, 0.1)
        pose = pose._replace(
            x=pose.x + random.uniform(-0.9, 0.9) * pose.width,
            y=pose.y + random.uniform(-0.9, 0.9) * pose.height,
        )
        x, y = _seen_from(pose, style, later.aspect, view)[0].centre
        places = np.outer(*(np.exp(-0.8 * (_PLACES - at * BOX_CELLS) ** 2) for at in (y, x)))
        places *= in_view(own) / places.sum()
        searches = np.zeros((0, SEARCH_CELLS * CELL, SEARCH_CELLS * CELL, 3))
        if has_search:
            searches = normalised(*shoot(later, pose, SEARCH_CELLS))[None]
        return Batch(
            keyframe.pixels[None],
            *map(np.array, zip(*checks, strict=True)),
            searches,
            places[None][: len(searches)],
        )

    def _choose(self, video: Video, target: list[Tile]) -> tuple[Tile, Tile, bool]:
        """Choose two views of a real target. Now and then the second is of another."""
        random = self._random
        first = random.choice(target)
        if random.random() < 0.07:
            return first, self._stranger(video, target), False
        gap = random.choices((0.05, 1, 4, 15), (0.08, 0.32, 0.33, 0.27))[0]
        later = random.choice([each for each in target if abs(each.stamp - first.stamp) < gap])
        if random.random() < 0.08:  # as if it had turned round
            later = later._replace(image=cv2.flip(later.image, 1))
        return first, later, True

    def _invent(self) -> tuple[Tile, Tile, bool]:
        """Draw two views of a sprite before a moving background, or of a piece of background."""
        random, ground = self._random, self._background()
        if random.random() < 0.12:
            return ground, ground, True
        sprite = Sprite(random, self._texture(), self._texture() if random.random() < 0.4 else None)
        change, is_there = random.uniform(0, 1.3), random.random() > 0.12
        drift = random.choice((0, 0.2, 0.6, 1))
        shift = [round(random.gauss(0, drift * BOX_PIXELS)) for _ in range(2)]
        behind = (
            ground
            if random.random() < 0.75
            else self._background()._replace(level=ground.level, aspect=ground.aspect)
        )
        matrix = np.array([[1, 0, shift[0]], [0, 1, shift[1]]], float)
        moved = cv2.warpAffine(
            behind.image, matrix, (TILE_PIXELS,) * 2, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT
        )
        images = ground.image.copy(), moved
        for image in images[: 1 + is_there]:
            picture = sprite.draw(change)
            if random.random() < 0.06:  # it has tumbled
                picture = cv2.rotate(picture, random.randrange(3))
            paste(image, picture, MIDDLE)
        if random.random() < 0.15:  # a look-alike beside it
            twin = Sprite(random, self._texture())
            paste(moved, twin.draw(change), self._beside(MIDDLE, 1.1, 1.8))
        return ground._replace(image=images[0]), behind._replace(image=moved), is_there

    def _occlude(
        self, first: Tile, later: Tile, shown: np.ndarray, video: Video, target: list[Tile]
    ) -> tuple[Tile, Tile, Pose]:
        """Something slides over the target. The keyframe may show it arriving."""
        random = self._random
        texture = self._stranger(video, target).image
        if random.random() < 0.3:  # a piece of the same scene, as a tree or a wall is
            texture = random.choice(video.backgrounds).image
        sprite, size = Sprite(random, texture), random.uniform(0.9, 2.1)
        place = MIDDLE.resized(size * 1.15 ** random.gauss(0, 1), size * 1.15 ** random.gauss(0, 1))
        touching = (1 + size) / 2
        if random.random() < 0.35:
            first = first._replace(image=first.image.copy())
            paste(
                first.image, sprite.draw(0.3), self._beside(place, touching - 0.4, touching + 0.2)
            )
        place = self._beside(place, 0, random.choice((0.2, touching, touching)))
        later = later._replace(image=later.image.copy())
        paste(later.image, sprite.draw(0.3), place, shown)
        x, y = ((at - TILE_PIXELS / 2) / BOX_PIXELS for at in place.centre)
        return first, later, Pose(x, y)

    def _beside(self, box: Box, least: float, most: float) -> Box:
        random = self._random
        along, aside = random.uniform(least, most) * random.choice((1, -1)), random.gauss(0, 0.15)
        x, y = (along, aside) if random.random() < 0.65 else (aside, along)
        return box.moved(x * BOX_PIXELS, y * BOX_PIXELS)

    def _mistake(self, style: Pose, cover: Pose | None, aspect: float) -> Pose:
        """Return where a tracker might have put its box."""
        random, kind = self._random, self._random.random()
        if kind < 0.15:
            pose = self._jitter(style, 0.03, 0.04, 0.03)
        elif kind < 0.62:
            pose = self._jitter(style, 0.09, 0.14, 0.1)
        elif kind < 0.84:
            pose = self._jitter(style, 0.22, 0.28, 0.16)
        elif cover and kind < 0.92:
            pose = self._jitter(style._replace(x=cover.x, y=cover.y), 0.15, 0.15, 0.1)
        else:
            angle, reach = random.uniform(0, math.tau), random.uniform(0.6, 1.6)
            pose = self._jitter(
                style._replace(x=reach * math.cos(angle), y=reach * math.sin(angle)), 0, 0.2, 0.1
            )
        spread = random.choice((0.03, 0.1, 0.2, 0.35)) / max(aspect, 1 / aspect) ** 0.5
        return pose._replace(angle=random.gauss(0, spread))

    def _jitter(self, pose: Pose, shift: float, size: float, stretch: float) -> Pose:
        gauss, zoom = self._random.gauss, self._random.gauss(0, size)
        return Pose(
            pose.x + gauss(0, shift) * pose.width,
            pose.y + gauss(0, shift) * pose.height,
            pose.width * math.exp(zoom + gauss(0, stretch)),
            pose.height * math.exp(zoom + gauss(0, stretch)),
        )

    def _stranger(self, video: Video, target: list[Tile]) -> Tile:
        """Choose a bystander of the same video if it has any, since those are the hardest."""
        random = self._random
        while True:
            other = random.choice(
                (video if len(video.targets) > 1 else random.choice(self._videos)).targets
            )
            if other is not target:
                return random.choice(other)

    def _background(self) -> Tile:
        return self._random.choice(self._random.choice(self._videos).backgrounds)

    def _texture(self) -> np.ndarray:
        random = self._random
        tile = (
            self._background()
            if random.random() < 0.5
            else random.choice(random.choice(random.choice(self._videos).targets))
        )
        return cv2.flip(tile.image, random.choice((-1, 0, 1)))


def in_view(visible: np.ndarray) -> np.ndarray:
    """Return how far a target counts as present, by the share of it that shows."""
    return ((visible - 0.2) / 0.4).clip(0, 1)


def _warp(
    image: np.ndarray,
    pose: Pose,
    aspect: float,
    cells: int,
    density: int,
    view: np.ndarray | None = None,
) -> np.ndarray:
    """Cut cells of `density` pixels around a pose. `view` flips or transposes them."""
    side = cells * density
    linear = pose.matrix(aspect) * (BOX_PIXELS / BOX_CELLS / density)
    linear = linear if view is None else linear @ view
    origin = (
        np.multiply(pose[:2], BOX_PIXELS)
        + (TILE_PIXELS - 1) / 2
        - linear.sum(axis=1) * (side - 1) / 2
    )
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpAffine(
        image, np.column_stack((linear, origin)), (side, side), None, flags, cv2.BORDER_REPLICATE
    )


def _seen_from(
    pose: Pose, truth: Pose, aspect: float, view: np.ndarray
) -> tuple[Box, tuple[float, float]]:
    """Return the true box in a crop's box sides, and the shears by which it has turned there."""
    to_crop = view.T @ np.linalg.inv(pose.matrix(aspect))
    x, y = (to_crop @ (truth.x - pose.x, truth.y - pose.y)).tolist()
    width, height = (abs(view.T) @ (truth.width / pose.width, truth.height / pose.height)).tolist()
    turn = to_crop @ np.diag(pose[2:4]) @ view
    return Box.around(x, y, width, height), (turn[0, 1], turn[1, 0])


def _slices(pose: Pose) -> tuple[slice, slice]:
    x, y, width, height = map(
        round,
        MIDDLE.moved(pose.x * BOX_PIXELS, pose.y * BOX_PIXELS).resized(pose.width, pose.height),
    )
    return np.s_[y : y + height, x : x + width]
