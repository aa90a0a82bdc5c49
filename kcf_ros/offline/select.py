"""Choosing the first box with the mouse."""

from __future__ import annotations

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.widgets import RectangleSelector

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame


def select_box(image: np.ndarray) -> Box:
    """Uses matplotlib, because OpenCV's window aborts the process where there is no display."""
    figure, axes = plt.subplots()
    if not figure.canvas.required_interactive_framework:
        raise ValueError("--select needs a display and Tk or Qt for Python; give --box instead")
    frame = Frame(image)
    boxes: list[Box] = []
    picture = frame.sample(frame.bounds, frame.width, frame.height)[..., ::-1]
    axes.imshow(picture, extent=(0, frame.width, frame.height, 0))
    axes.set_title("Drag a box around the target")

    def finish(*_: Any) -> None:
        left, right, top, bottom = selector.extents
        if min(right - left, bottom - top) >= 2:
            boxes.append(Box.checked((left, top, right - left, bottom - top)))
            plt.close(figure)

    selector = RectangleSelector(axes, finish)
    plt.show()
    if not boxes:
        raise ValueError("the window was closed with no box chosen")
    return boxes[0]
