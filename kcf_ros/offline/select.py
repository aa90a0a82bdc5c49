"""Choosing the first box with the mouse."""

from __future__ import annotations

import time

import numpy as np

from kcf_ros.box_window import BoxWindow, NoWindowError
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame

_POLL_SECONDS = 0.01


def select_box(image: np.ndarray) -> Box:
    frame = Frame(image)
    boxes: list[Box] = []

    def take(box: Box) -> None:
        try:
            boxes.append(frame.admit(box))
        except ValueError as error:
            window.say(f"Refused: {error}")

    try:
        window = BoxWindow("kcf track", "Drag a box around the target.", take)
    except NoWindowError as error:
        raise ValueError(f"--select needs {error}; or give --box instead") from None
    window.show(frame)
    # Unlike Tk's own loop, this one lets Ctrl-C through at once.
    while not boxes and not window.is_closed:
        window.handle_input()
        window.draw()
        time.sleep(_POLL_SECONDS)
    window.destroy()
    if not boxes:
        raise ValueError("the window was closed with no box chosen")
    return boxes[0]
