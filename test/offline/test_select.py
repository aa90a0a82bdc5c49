"""`kcf track --select` in a real window."""

import os
import subprocess
import sys
import time

import cv2
import pytest
from screen import virtual_screen

from support import HOME, scene


@pytest.fixture
def command(tmp_path):
    image = scene(HOME, size=(480, 270))
    image[:8, :8] = 0, 0, 255
    for index in range(2):
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    return [sys.executable, "-m", "kcf_ros.entry", "kcf", "track", tmp_path, "--select"]


def test_a_dragged_box_is_the_first(command):
    with virtual_screen() as screen:
        process = subprocess.Popen(
            command, env=screen.environment, stdout=subprocess.PIPE, text=True
        )
        try:
            deadline = time.monotonic() + 60
            while not screen.find((0, 0, 255)):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            screen.drag((10, 10, 100, 1))  # It is too thin, and so the window stays.
            screen.drag(HOME.zoomed(2, 2))
            table = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert tuple(map(float, table.splitlines()[0].split(","))) == HOME


def test_without_a_display_it_names_the_alternative(command):
    done = subprocess.run(
        command, env={**os.environ, "DISPLAY": ""}, capture_output=True, text=True
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "--select needs" in line and "--box" in line
