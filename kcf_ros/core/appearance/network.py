"""A small Siamese network that compares a crop with a keyframe. docs/network.md describes it.

Arrays are (batch, rows, columns, channels), and a batch of one broadcasts. The training script
runs this same class on PyTorch's tensors, so all but `layer` and `exp` keep to what both
libraries share.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

Array = Any  # NumPy's or PyTorch's

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
CELL = 4  # pixels along a cell's side
BOX_CELLS = 8  # along each side of the box, whatever its aspect ratio
CROP_CELLS = 16  # along each side of a keyframe, and of a crop that is compared with one
_INNER = slice((CROP_CELLS - BOX_CELLS) // 2, (CROP_CELLS + BOX_CELLS) // 2)
_KEY_CHANNELS = 16
_BIAS_REPEATS = 64
_SHARPNESS = 12.0  # factor on the cosines in the attention


class Layer(NamedTuple):
    size: int  # of the kernel, along a side
    stride: int
    inputs: int
    outputs: int
    has_relu: bool = True


LAYERS = {
    "stem1": Layer(4, 2, 3, 16),
    "stem2": Layer(4, 2, 16, 32),
    "block1": Layer(3, 1, 32, 32),
    "block2": Layer(3, 1, 32, 32),
    "keys": Layer(1, 1, 32, _KEY_CHANNELS + 11, has_relu=False),
    "parts": Layer(1, 1, 32, 16, has_relu=False),
    "halves": Layer(1, 1, 32, 48),
    "head1": Layer(3, 1, 24, 32),
    "head2": Layer(3, 2, 32, 48),
    "head3": Layer(3, 1, 48, 48),
    "votes": Layer(1, 1, 48, 12, has_relu=False),
    "head4": Layer(3, 2, 48, 32),
    "dense": Layer(1, 1, 512, 64),
    "output": Layer(1, 1, 64, 3, has_relu=False),
}


class Descriptors(NamedTuple):
    """They are unit vectors at each place of a picture, in the fields of a `Template`."""

    parts: Array
    halves: Array


class Template(NamedTuple):
    """A template is a box as a search sees it. The score is linear in both fields."""

    parts: Array  # a unit vector for each of 4x4 parts
    halves: Array  # one for the upper half and one for the lower, in which the layout is free


class Comparison(NamedTuple):
    """Each field has a row for each keyframe. Lengths are in sides of the crop's box."""

    edges: Array  # by how much the left, top, right and bottom edge should move
    shears: Array  # a turn since the keyframe, as x's slope over y and y's over x
    presence: Array  # log odds that the box is on the target, and that this is in view
    visibility: Array  # logit of the share of the target that nothing covers
    edge_error: Array  # logarithm of the edges' expected error
    foreground: Array  # log odds that each cell lies in the target's box
    places: Array  # and where in it, from -1 to 1


class Network:
    def __init__(self, weights: Mapping[str, Array], library: Any = np) -> None:
        self.weights, self._library = weights, library
        channels = LAYERS["halves"].outputs
        self._ones = library.ones((channels, 1), dtype=library.float32)
        self._centring = library.eye(channels, dtype=library.float32) - 1 / channels
        steps = (np.arange(CROP_CELLS, dtype=np.float32) + 0.5 - CROP_CELLS / 2) * 2 / BOX_CELLS
        x, y = np.meshgrid(steps, steps)
        inside = ((abs(x) < 1) & (abs(y) < 1)).astype(np.float32)
        values = np.stack((inside, 1 - inside, x * inside, y * inside), axis=-1)
        self._values = library.asarray(values.reshape(-1, 4))
        self._grid = library.asarray(np.stack((x, y), axis=-1).reshape(-1, 2) / 2)
        # What a vote of zero says: that the edge runs through the voter, and that nothing turned.
        x, y = ((each[::2, ::2] + each[1::2, 1::2]).ravel() / 4 for each in (x, y))
        origins = np.stack((x + 0.5, y + 0.5, x - 0.5, y - 0.5, 0 * x, 0 * y), axis=-1)
        self._origins = library.asarray(origins)
        self._prior = library.asarray(-4 * origins**2 - (x**2 + y**2)[:, None])

    def features(self, pixels: Array) -> Array:
        cells = self.layer("stem2", self.layer("stem1", pixels))
        cells = cells + self.layer("block1", cells)
        return cells + self.layer("block2", cells)

    def keys(self, features: Array) -> Array:
        """Return what `compare` needs of a keyframe."""
        return self._project(features)[0]

    def compare(self, features: Array, keys: Array, colours: Array) -> Comparison:
        """Each cell of a crop attends to a keyframe's cells, and a head reads the result."""
        library, count = self._library, len(keys)
        queries, own = self._project(features)
        sums = self.exp((queries * _SHARPNESS) @ keys.swapaxes(1, 2)) @ self._values
        logarithms = library.log(sums[..., :2])
        places = sums[..., 2:] / sums[..., :1]
        inside = sums[..., :1] / (sums[..., :1] + sums[..., 1:2])
        maps = [
            # These are soft maxima of the cosines, in and out of the box.
            logarithms * (2 / _SHARPNESS) - 1.5,
            inside,
            inside * (places - 2 * self._grid),  # how far the target's parts have moved
            self._dot(queries, keys),
            colours.reshape(count, CROP_CELLS**2, -1),
            library.broadcast_to(own, (count, *own.shape[1:])),
            library.broadcast_to(self._grid, (count, *self._grid.shape)),
        ]
        hidden = library.concatenate(maps, axis=-1).reshape(count, CROP_CELLS, CROP_CELLS, -1)
        hidden = self.layer("head2", self.layer("head1", hidden))
        hidden = hidden + self.layer("head3", hidden)
        # Each cell votes on each edge and shear, with a weight of its own.
        votes = self.layer("votes", hidden).reshape(count, -1, 12)
        weights = library.exp(votes[..., :6].clip(-20, 20) + self._prior)
        moves = (weights * (votes[..., 6:] / 4 + self._origins)).sum(axis=1) / weights.sum(axis=1)
        hidden = self.layer("dense", self.layer("head4", hidden).reshape(count, -1))
        presence, visibility, edge_error = self.layer("output", hidden).T
        foreground = logarithms[..., 0] - logarithms[..., 1]
        return Comparison(
            moves[:, :4], moves[:, 4:], presence, visibility, edge_error - 2.5, foreground, places
        )

    def describe(self, features: Array) -> Descriptors:
        """Describe a part and a half of a box at each place."""
        parts = self.layer("parts", _pooled(features, (1,), (1,)) / 4)
        halves = self._library.sqrt(
            _pooled(self.layer("halves", features), (1, 2), (1, 2, 4)) + 0.1
        )
        return Descriptors(self._unit(parts), self._unit(halves @ self._centring))

    def template(self, features: Array) -> Template:
        """Return the template of the box in the middle of a crop."""
        parts, halves = self.describe(features[:, _INNER, _INNER])
        return Template(parts[:, ::2, ::2].reshape(len(parts), 16, -1), halves[:, ::4, 0])

    def match(self, descriptors: Descriptors, template: Template) -> Array:
        """Return the log odds that the template's box lies at each place, in steps of one cell."""
        parts, halves = descriptors
        rows, columns = halves.shape[1] - BOX_CELLS // 2, halves.shape[2]
        weights = self.weights["match"]
        by_part = _products(parts, template.parts * weights[:16, None])
        by_row: Array = sum(
            by_part[:, 2 * n : 2 * n + rows, :, 4 * n : 4 * n + 4] for n in range(4)
        )
        scores = sum(by_row[:, :, 2 * n : 2 * n + columns, n] for n in range(4))
        by_half = _products(halves, template.halves * weights[16:18, None])
        return scores + by_half[:, :rows, :, 0] + by_half[:, 4:, :, 1] + weights[18]

    def layer(self, name: str, values: Array) -> Array:
        """Convolve with one cell of zeros all round, as one matrix product."""
        size, stride, inputs, outputs, has_relu = LAYERS[name]
        if size > 1:
            count, rows, columns, _ = values.shape
            padded = np.zeros((count, rows + 2, columns + 2, inputs), np.float32)
            padded[:, 1:-1, 1:-1] = values
            image, row, column, _ = padded.strides
            shape = count, rows // stride, columns // stride, size
            strides = image, row * stride, column * stride, row
            # Each row of a kernel's window is one opaque item, which NumPy copies at one go.
            windows: np.ndarray = np.ndarray(shape, f"V{size * column}", padded, 0, strides)
            values = windows.copy().view(np.float32)
        result = values.reshape(-1, values.shape[-1]) @ self.weights[name]
        # NumPy is slow to broadcast over few channels, so the bias is added to long rows.
        bias = self._long_biases[name][: math.gcd(len(result), _BIAS_REPEATS) * outputs]
        result = result.reshape(-1, len(bias))
        result += bias
        if has_relu:
            cv2.threshold(result, 0, 0, cv2.THRESH_TOZERO, result)
        return result.reshape(*values.shape[:-1], outputs)

    def exp(self, values: Array) -> Array:
        """Work in place. Without AVX-512, OpenCV is five times as fast at this as NumPy."""
        rows = values.reshape(len(values), -1)
        return cv2.exp(rows, rows).reshape(values.shape)

    @cached_property
    def _long_biases(self) -> dict[str, np.ndarray]:
        return {name: np.tile(self.weights[f"{name}_bias"], _BIAS_REPEATS) for name in LAYERS}

    def _project(self, features: Array) -> tuple[Array, Array]:
        cells = self.layer("keys", features.reshape(len(features), CROP_CELLS**2, -1))
        return self._unit(cells[..., :_KEY_CHANNELS]), cells[..., _KEY_CHANNELS:]

    def _dot(self, first: Array, second: Array) -> Array:
        """Reduce over the channels by a product, which is several times faster than a sum."""
        return (first * second) @ self._ones[: first.shape[-1]]

    def _unit(self, vectors: Array) -> Array:
        return vectors * (1 / self._library.sqrt(self._dot(vectors, vectors) + 1e-4))


@cache
def load_network() -> Network:
    with np.load(WEIGHTS_FILE) as stored:
        return Network({name: stored[name].astype(np.float32) for name in stored})


def _pooled(cells: Array, down: tuple[int, ...], across: tuple[int, ...]) -> Array:
    """Return sliding sums. Each step adds the cells that lie so far on, and doubles the window."""
    for step in down:
        cells = cells[:, :-step] + cells[:, step:]
    for step in across:
        cells = cells[:, :, :-step] + cells[:, :, step:]
    return cells


def _products(cells: Array, vectors: Array) -> Array:
    """Return the dot product of each cell with each vector."""
    count, rows, columns, channels = cells.shape
    products = cells.reshape(count, -1, channels) @ vectors.swapaxes(1, 2)
    return products.reshape(len(products), rows, columns, -1)
