"""The debug views, for the node and the command line alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import Result, State, Target
from kcf_ros.messages.debug_view import view_zoom
from kcf_ros.messages.stamps import seconds

if TYPE_CHECKING:
    from kcf_ros.core.fusion.multi_tracker import MultiTracker
    from kcf_ros.messages.pipeline import Answer

Colour = tuple[int, int, int]

STATE_COLOURS = {
    State.TRACKING: (80, 220, 60),
    State.UNCERTAIN: (0, 200, 255),
    State.LOST: (80, 80, 255),
}
DETECTOR_COLOUR = (255, 200, 80)
_WHITE = (255, 255, 255)
_PEAK = (0, 0, 255)  # Red stands out on every colour of the map.
_BYSTANDER = (200, 200, 200)
_CORNER_SHARE = 0.2  # Each corner of a bystander spans this share of its shorter side.
_TINT_OPACITY = 0.25  # The fill marks a detection as something to click.
_DASH = 5  # pixels
_RESPONSE_SIDE = 176  # pixels


def draw_answer(answer: Answer, tracker: MultiTracker, max_side: int) -> np.ndarray:
    """Draw the debug image of the frame that a pipeline has just answered."""
    return draw_targets(
        answer.frame,
        answer.targets,
        tracker.detections,
        max_side,
        tracker.bystanders,
        stamp=seconds(answer.header),
        detections_age=tracker.detections_age,
        ranges=answer.ranges,
    )


def draw_targets(
    frame: Frame,
    targets: Sequence[Target],
    detections: Sequence[Detection],
    max_side: int,
    bystanders: Sequence[Box] = (),
    *,
    stamp: float | None = None,
    detections_age: float = 0.0,
    ranges: Mapping[str, float] | None = None,
) -> np.ndarray:
    """Draw the targets on a frame, with the detections that a click picks and the bystanders.

    `detections_age` is the seconds by which the detections' frame is older than this one, and
    `ranges` has the targets' distances in metres, by id.
    """
    zoom = view_zoom(frame, max_side)
    size = max(round(frame.width * zoom), 1), max(round(frame.height * zoom), 1)
    image = frame.sample(frame.bounds, *size)
    unit = max(max(size) / 640, 0.75)

    def outline(box: Box, colour: Colour, thickness: float) -> None:
        x, y, width, height = (round(value * zoom) for value in box)
        cv2.rectangle(
            image, (x, y), (x + width, y + height), colour, max(round(thickness * unit), 1)
        )

    for box in bystanders:
        _draw_corners(image, box.zoomed(zoom, zoom), round(unit))
    for detection in detections:
        box = detection.box.zoomed(zoom, zoom)
        _draw_detection(image, box, round(2 * unit), is_dashed=detections_age > 0)
    taken, names = [], []
    for target in targets:
        result, colour = target.result, STATE_COLOURS[target.result.state]
        if result.state is State.LOST:
            # No box: there is no target to put one on.
            if region := result.search_region:
                outline(region, colour, 1)
            names.append((f"{target.id:.12} searching", colour, region or frame.bounds))
            continue
        if len(target.trail) > 1:
            trail = np.round(np.array(target.trail) * zoom).astype(np.int32)
            cv2.polylines(image, [trail], False, colour, round(unit), cv2.LINE_AA)
        outline(result.box, colour, 2)
        taken.append(result.box.zoomed(zoom, zoom))
        name = f"{target.id:.12} {target.class_id:.16}".strip()
        text = f"{name}: {result.confidence:.2f}"
        if ranges and target.id in ranges and result.state is State.TRACKING:
            text += f" at {ranges[target.id]:.2f} m"
        names.append((text, colour, result.box))
    notes = [("IDLE", _WHITE)]
    if targets:
        first = targets[0].result
        detail = first.reason or f"PSR {first.psr:.1f}"
        notes = [(f"{first.state.name}  {detail}", STATE_COLOURS[first.state])]
    if stamp is not None:
        notes.append((f"{stamp:.3f}", _WHITE))
    if detections and detections_age > 0:
        notes.append((f"detected {detections_age:.2f} s ago", DETECTOR_COLOUR))
    for text, colour in notes:
        taken.append(_label(image, text, colour, unit, avoid=taken))
    for text, colour, box in names:
        taken.append(_label(image, text, colour, unit, box.zoomed(zoom, zoom), taken))
    return image


def draw_response(result: Result | None) -> np.ndarray:
    """Draw the response on a fixed colour scale, so that a weak peak looks weak."""
    side = _RESPONSE_SIDE
    if result is None:
        image: np.ndarray = np.zeros((side, side, 3), np.uint8)
        _label(image, "IDLE", _WHITE, 1)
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
    _label(image, f"peak {response.max():.2f}  PSR {result.psr:.1f}", _WHITE, 0.8)
    return image


def side_by_side(view: np.ndarray, response: np.ndarray) -> np.ndarray:
    return np.hstack((view, cv2.resize(response, (len(view), len(view)))))


def _draw_corners(image: np.ndarray, box: Box, thickness: int) -> None:
    arm = _CORNER_SHARE * min(box.width, box.height)
    corners = [
        [(x + across, y), (x, y), (x, y + down)]
        for x, across in ((box.x, arm), (box.x + box.width, -arm))
        for y, down in ((box.y, arm), (box.y + box.height, -arm))
    ]
    cv2.polylines(image, [*np.round(corners).astype(np.int32)], False, _BYSTANDER, thickness)


def _draw_detection(image: np.ndarray, box: Box, thickness: int, *, is_dashed: bool) -> None:
    x, y, width, height = map(round, box.intersection(Box(0, 0, image.shape[1], image.shape[0])))
    part = image[y : y + height, x : x + width]
    if (inside := part[thickness:-thickness, thickness:-thickness]).size:
        tint = np.column_stack(
            (np.eye(3) * (1 - _TINT_OPACITY), np.multiply(DETECTOR_COLOUR, _TINT_OPACITY))
        )
        inside[:] = cv2.transform(inside, tint)
    # The second view has the columns as its rows.
    for lines in (part, part[thickness:-thickness].swapaxes(0, 1)):
        is_drawn = np.arange(lines.shape[1]) % (2 * _DASH) < (_DASH if is_dashed else 2 * _DASH)
        lines[:thickness, is_drawn] = lines[-thickness:, is_drawn] = DETECTOR_COLOUR


def _label(
    image: np.ndarray,
    text: str,
    colour: Colour,
    unit: float,
    beside: Box | None = None,
    avoid: Sequence[Box] = (),
) -> Box:
    """Write black text on a plate, beside a box or else in a corner, where it hides the least."""
    font, scale, thickness, margin = (
        cv2.FONT_HERSHEY_SIMPLEX,
        0.5 * unit,
        round(unit),
        round(4 * unit),
    )
    text = text.encode("ascii", "replace").decode()  # OpenCV 4's font has only ASCII.
    (width, _), _ = cv2.getTextSize(text, font, scale, thickness)
    scale *= min(max(image.shape[1] - 2 * margin, width / 2) / width, 1)  # A long reason must fit.
    (width, height), _ = cv2.getTextSize(text, font, scale, thickness)
    width, height = width + 2 * margin, height + 2 * margin
    right, bottom = max(image.shape[1] - width, 0), max(image.shape[0] - height, 0)
    places = [(0, 0), (right, 0), (0, bottom), (right, bottom)]
    if beside:
        x, y, across, down = map(round, beside)
        places = [(x, y - height - 1), (x, y + down + 2), (x + across + 2, y), (x - width - 2, y)]
        # This place is inside a search area that fills the image.
        places.append((x, max(y, 0) + height + 1))
    plates = [Box(min(max(x, 0), right), min(max(y, 0), bottom), width, height) for x, y in places]
    plate = min(plates, key=lambda plate: sum(plate.intersection(box).area for box in avoid))
    x, y = round(plate.x), round(plate.y) + height
    cv2.rectangle(image, (x, y - height), (x + width, y), colour, cv2.FILLED)
    cv2.putText(
        image, text, (x + margin, y - margin), font, scale, (0, 0, 0), thickness, cv2.LINE_AA
    )
    return plate
