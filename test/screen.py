"""A virtual screen, with a mouse and a keyboard that xdotool works."""

import contextlib
import importlib.util
import os
import shutil
import subprocess

import numpy as np
import PIL.ImageGrab
import pytest

PICTURE = 960, 540  # the size of a new window's picture, which starts at its top left corner


class Screen:
    def __init__(self, display):
        self.environment = {**os.environ, "DISPLAY": display}

    def do(self, *commands):
        words = " ".join(commands).split()
        subprocess.run(["xdotool", *words], env=self.environment, check=True, timeout=20)

    def move(self, x, y):
        self.do(f"mousemove {round(x)} {round(y)}")

    def click(self, x, y):
        self.do(f"mousemove {round(x)} {round(y)} click 1")

    def drag(self, box, meanwhile=lambda: None, button=1):
        """From a box's top left corner to its bottom right one. No window manager moves windows."""
        x, y, width, height = box
        self.do(f"mousemove {round(x)} {round(y)} mousedown {button}")
        self.move(x + width, y + height)
        meanwhile()
        self.do(f"mouseup {button}")

    def grab(self):
        """The screen as BGR."""
        picture = PIL.ImageGrab.grab(xdisplay=self.environment["DISPLAY"])
        return np.asarray(picture.convert("RGB"))[..., ::-1]

    def find(self, colour):
        """The box around the picture's pixels of a BGR colour, or None."""
        picture = self.grab()[: PICTURE[1], : PICTURE[0]]
        rows, columns = np.nonzero((picture == colour).all(axis=2))
        if not rows.size:
            return None
        return columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1


@contextlib.contextmanager
def virtual_screen():
    if not (
        shutil.which("Xvfb") and shutil.which("xdotool") and importlib.util.find_spec("_tkinter")
    ):
        pytest.skip("needs Xvfb, xdotool and Tk for Python: apt install xvfb xdotool python3-tk")
    options = "-displayfd 1 -screen 0 1024x720x24 -nolisten tcp -noreset"
    with subprocess.Popen(["Xvfb", *options.split()], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Screen(f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
