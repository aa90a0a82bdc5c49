"""Where the programs start: set the process up, then import the rest."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import io
import os
import re
import signal
import sys
from types import ModuleType
from typing import Any

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Ctrl-C, `kill` and a terminal that closes. Windows lacks the last.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def on_stop(handler: Any) -> None:
    """Handle each signal that asks a program to end, but for a hang-up that `nohup` ignores."""
    for number in STOP_SIGNALS:
        if number.name != "SIGHUP" or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)


def prepare_process() -> None:
    """Call before NumPy is imported. On arrays this small, threads cost more than they save."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report failures ourselves
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # By default glibc hands each frame's memory back to the kernel, and faults it in again.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
    _import("cv2").setNumThreads(1)


def _import(module: str) -> ModuleType:
    """A library that is missing, or was built for another NumPy, ends in one line."""
    said = io.StringIO()
    try:
        with contextlib.redirect_stderr(said):  # NumPy prints a page before the import fails
            imported = importlib.import_module(module)
    except (ImportError, ValueError) as error:
        cause = " ".join(str(error).split())
        if re.search("multiarray failed to import|numpy.dtype size changed", cause):
            version = importlib.import_module("numpy").__version__
            library = "OpenCV" if module == "cv2" else "a library"
            cure = "'numpy<2'" if int(version.split(".")[0]) > 1 else "--upgrade numpy"
            sys.exit(
                f"error: {library} was built for another NumPy than {version}; "
                f"run `{sys.executable} -m pip install {cure}`"
            )
        if module == "cv2":
            sys.exit(f"error: OpenCV can't be loaded ({cause}); install opencv-python-headless")
        raise
    sys.stderr.write(said.getvalue())
    return imported


def _run(module: str) -> int:
    """Bad input and a failing disk end in one line; anything else is a fault, with a traceback."""
    try:
        return int(_import(module).main())
    except BrokenPipeError:  # as under `| head`; Python's last flush must not fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    except (MemoryError, sys.modules["cv2"].error) as error:
        if not isinstance(error, MemoryError) and not re.search(
            "Insufficient|bad_alloc", str(error)
        ):
            raise
        sys.exit("error: out of memory")


def _run_node(module: str) -> int:
    # Until the node exists there is nothing to tidy up, and an exception could land in any import.
    on_stop(lambda *_: os._exit(0))
    prepare_process()
    try:
        importlib.import_module("rclpy")
    except ImportError as error:
        sys.exit(f"ROS 2 is needed ({error}): source its setup.bash, or run `make setup`.")
    return _run(f"kcf_ros.ros.{module}")


def tracker_node() -> int:
    return _run_node("tracker_node")


def demo_camera() -> int:
    return _run_node("demo_camera")


def demo_robot() -> int:
    return _run_node("demo_robot")


def picker() -> int:
    return _run_node("picker.node")


def follower_example() -> int:
    return _run_node("follower_example")


def gimbal_example() -> int:
    return _run_node("gimbal_example")


def demo() -> int:
    return _run_node("demo")


def _interrupt(*_: object) -> None:
    """Unwind, so that scratch files are removed."""
    for number in set(STOP_SIGNALS) - {signal.SIGINT}:
        signal.signal(number, signal.SIG_IGN)  # a closing terminal signals twice
    raise KeyboardInterrupt


def kcf() -> int:
    on_stop(_interrupt)
    try:
        prepare_process()
        return _run("kcf_ros.offline.cli")
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    nodes = tracker_node, picker, follower_example, gimbal_example, demo_camera, demo_robot
    programs = {program.__name__: program for program in (*nodes, demo, kcf)}
    sys.exit(programs[sys.argv.pop(1)]())
