"""Labelled footage as small pictures around each target, which fit in memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from random import Random
from typing import NamedTuple

import numpy as np

from kcf_ros import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.footage.crowd import Crowd
from kcf_ros.footage.sequence import Sequence

BOX_PIXELS = 44  # along each side of the box in a tile, whatever its aspect ratio
TILE_BOXES = 5
TILE_PIXELS = BOX_PIXELS * TILE_BOXES
_MOST_TILES = 130  # of one target
_INTERVAL = 0.1  # least seconds between two tiles
_BACKGROUNDS = 40  # of each video
_VISIBLE = 0.7  # share of a person in a crowd that must show


class Tile(NamedTuple):
    image: np.ndarray  # with the box in its middle
    level: float  # the frame's mean grey level
    aspect: float  # the box's width over its height
    stamp: float


class Video(NamedTuple):
    name: str
    targets: list[list[Tile]]  # each in the order of time
    backgrounds: list[Tile]  # around random boxes


def read_video(source: Sequence | Crowd) -> Video:
    if isinstance(source, Crowd):
        labels = defaultdict(dict)
        for row in source.people[source.people["visible"] > _VISIBLE]:
            labels[row["id"]][int(row["frame"])] = row["box"]
        return _cut(source.footage, labels.values())
    return _cut(source, [{n: box for n, box in enumerate(source.labels) if not np.isnan(box[0])}])


def _cut(footage: Sequence, targets: Iterable[Mapping[int, np.ndarray]]) -> Video:
    """`targets` holds each one's boxes by frame."""
    random, wanted = Random(footage.name), defaultdict(list)
    tiles = []
    for boxes in targets:
        step = max(round(_INTERVAL * footage.rate), -(-len(boxes) // _MOST_TILES), 1)
        tiles.append([])
        for number in sorted(boxes)[::step]:
            wanted[number].append((tiles[-1], Box(*boxes[number].tolist())))
    backgrounds, elsewhere = [], random.choices(sorted(wanted), k=_BACKGROUNDS)
    for number, image in enumerate(footage.frames()):
        if number not in wanted:
            continue
        frame, stamp = Frame(image), number / footage.rate
        for own, box in wanted[number]:
            if box.intersection(frame.bounds).area > _VISIBLE * box.area:
                own.append(_tile(frame, box, stamp))
        for _ in range(elsewhere.count(number)):
            side, stretch = (
                frame.bounds.side * 2 ** random.uniform(-5, -2.3),
                1.4 ** random.gauss(0, 1),
            )
            x, y = (
                frame.width * random.uniform(0.15, 0.85),
                frame.height * random.uniform(0.15, 0.85),
            )
            backgrounds.append(
                _tile(frame, Box.around(x, y, side * stretch, side / stretch), stamp)
            )
    return Video(footage.name, [own for own in tiles if len(own) > 4], backgrounds)


def _tile(frame: Frame, box: Box, stamp: float) -> Tile:
    image = frame.sample(box.resized(TILE_BOXES, TILE_BOXES), TILE_PIXELS, TILE_PIXELS)
    return Tile(image, frame.light.level, box.width / box.height, stamp)
