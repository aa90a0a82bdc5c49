"""The debug views, for the node and the command line alike."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import Result, State, Target

Colour = tuple[int, int, int]

STATE_COLOURS = {
    State.TRACKING: (80, 220, 60),
    State.UNCERTAIN: (0, 200, 255),
    State.LOST: (80, 80, 255),
}
_DETECTOR, _WHITE = (255, 200, 80), (255, 255, 255)
_PEAK = (0, 0, 255)  # stands out on every colour of the map
_BYSTANDER_OPACITY = 0.5
_MIN_SIDE = 320
_RESPONSE_SIDE = 176


def view_zoom(frame: Frame, max_side: int) -> float:
    """Debug image pixels for each frame pixel. Tiny frames are enlarged to fit the text."""
    side = max(frame.width, frame.height)
    return min(max(side, _MIN_SIDE), max_side) / side


def draw_targets(
    frame: Frame,
    targets: Sequence[Target],
    detections: Sequence[Detection],
    max_side: int,
    bystanders: Sequence[Box] = (),
) -> np.ndarray:
    zoom = view_zoom(frame, max_side)
    size = max(round(frame.width * zoom), 1), max(round(frame.height * zoom), 1)
    image = frame.sample(frame.bounds, *size)
    unit = max(max(size) / 640, 0.75)

    def outline(box: Box, colour: Colour, thickness: float) -> tuple[int, int]:
        x, y, width, height = (round(value * zoom) for value in box)
        cv2.rectangle(
            image, (x, y), (x + width, y + height), colour, max(round(thickness * unit), 1)
        )
        return x, y

    if bystanders:
        plain = image.copy()
        for box in bystanders:
            outline(box, _WHITE, 1)
        cv2.addWeighted(image, _BYSTANDER_OPACITY, plain, 1 - _BYSTANDER_OPACITY, 0, image)
    for detection in detections:
        outline(detection.box, _DETECTOR, 1)
    for target in targets:
        result, colour = target.result, STATE_COLOURS[target.result.state]
        if result.state is State.LOST:
            # No box: there is no target to put one on.
            x, y = outline(result.search_region, colour, 1) if result.search_region else (0, 0)
            _label(image, f"{target.id:.12} searching", x, max(y, round(44 * unit)), colour, unit)
            continue
        if len(target.trail) > 1:
            trail = np.round(np.array(target.trail) * zoom).astype(np.int32)
            cv2.polylines(image, [trail], False, colour, round(unit), cv2.LINE_AA)
        x, y = outline(result.box, colour, 2)
        name = f"{target.id:.12} {target.class_id:.16}".strip()
        _label(image, f"{name}: {result.confidence:.2f}", x, y, colour, unit)
    if targets:
        first = targets[0].result
        _label(
            image,
            f"{first.state.name}  PSR {first.psr:.1f}",
            0,
            0,
            STATE_COLOURS[first.state],
            unit,
        )
    else:
        _label(image, "IDLE", 0, 0, _WHITE, unit)
    return image


def draw_response(result: Result | None) -> np.ndarray:
    """The response on a fixed colour scale, so that a weak peak looks weak."""
    side = _RESPONSE_SIDE
    if result is None:
        image: np.ndarray = np.zeros((side, side, 3), np.uint8)
        _label(image, "IDLE", 0, 0, _WHITE, 1)
        return image
    response = result.response
    rows, columns = response.shape
    # Zero shift is the middle sample, which on an even side is half a sample off centre.
    region = Box.around(columns // 2 + 0.5, rows // 2 + 0.5, columns, rows)
    levels = np.clip(response * (255 / max(float(response.max()), 0.6)), 0, 255).astype(np.uint8)
    image = cv2.applyColorMap(Frame(levels).sample(region, side, side), cv2.COLORMAP_VIRIDIS)
    row, column = divmod(int(response.argmax()), columns)
    peak = (
        round(side / 2 + (column - columns // 2) * side / columns),
        round(side / 2 + (row - rows // 2) * side / rows),
    )
    cv2.drawMarker(image, (side // 2, side // 2), _WHITE, cv2.MARKER_CROSS, 8)
    cv2.circle(image, peak, 10, _PEAK, 1, cv2.LINE_AA)
    _label(image, f"peak {response.max():.2f}  PSR {result.psr:.1f}", 0, 0, _WHITE, 0.8)
    return image


def side_by_side(view: np.ndarray, response: np.ndarray) -> np.ndarray:
    return np.hstack((view, cv2.resize(response, (len(view), len(view)))))


def _label(image: np.ndarray, text: str, x: int, y: int, colour: Colour, unit: float) -> None:
    """Black text on a coloured plate above a point, moved into the image if need be."""
    font, scale, thickness, margin = (
        cv2.FONT_HERSHEY_SIMPLEX,
        0.5 * unit,
        round(unit),
        round(4 * unit),
    )
    text = text.encode("ascii", "replace").decode()  # all that OpenCV 4's font has
    (width, height), _ = cv2.getTextSize(text, font, scale, thickness)
    width, height = width + 2 * margin, height + 2 * margin
    x, y = max(min(x, image.shape[1] - width), 0), min(max(y, height), image.shape[0])
    cv2.rectangle(image, (x, y - height), (x + width, y), colour, cv2.FILLED)
    cv2.putText(
        image, text, (x + margin, y - margin), font, scale, (0, 0, 0), thickness, cv2.LINE_AA
    )
