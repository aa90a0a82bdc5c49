"""Every number in `presence` that was set by hand. The judge's weights are fitted."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    # Looks
    cells: float = 6.5  # cells along the target's side
    context: float = 1.1  # box sides; with no margin, a plain target would have no outline
    flat: float = 1e-3  # gradient energy below which a box shows nothing at all
    floor: float = 0.03  # added to a sign or a distance before its logarithm is taken
    views: int = 12  # older looks that are kept
    # Memory
    check_interval: float = 0.19  # seconds between two looks back, if the response is steady
    keep_interval: float = 0.38  # seconds between two keepsakes
    lags: tuple[int, ...] = (1, 2, 4, 8)  # keepsakes back from the newest
    tile: tuple[int, int] = (5, 3)  # box widths and heights; things mostly pass sideways
    on: float = 0.25  # box sides within which a match is on the remembered target
    off: float = 0.6  # box sides beyond which it is on something else
    habit: float = 1.0  # seconds for which clutter, unrest and a guise are kept up
    # Judging
    sure: float = 0.9  # chance from which a frame is remembered
    unease: float = 1.0  # fall in log odds that calls for a look back at once
    least_shown: float = 0.4  # share of a box that must be in the image
    # Moving
    spread: float = 0.7  # box sides by which the expected place is off at once
    speed: float = 3.0  # box sides a second by which that grows
    # Searching
    proposals: int = 4  # places of a tile that get a closer look
    zoom: float = 1.25  # ratio between the sizes that are searched
    far_cost: float = 0.1  # merit that a proposal loses for being far
    promising: float = 0.03  # chance from which a candidate is followed up
    double: float = 0.6  # match from which something beside the target is its double
    same: float = 0.25  # IoU from which two boxes hold one thing
    rests: tuple[float, float] = (0.055, 0.095)  # least seconds between searches; once weary
    patience: float = 3.0  # seconds over which signs become usual, and a search weary


RULES = Rules()
