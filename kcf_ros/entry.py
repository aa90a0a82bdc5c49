"""Where the programs start: set the process up, then import the rest."""

from __future__ import annotations

import ctypes
import importlib
import os
import signal
import sys

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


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
    importlib.import_module("cv2").setNumThreads(1)


def _run(module: str) -> int:
    """Bad input and a failing disk end in one line; anything else is a fault, with a traceback."""
    try:
        return int(importlib.import_module(module).main())
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")


def _run_node(module: str) -> int:
    # Until the node exists there is nothing to tidy up, and an exception could land in any import.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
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


def demo() -> int:
    return _run_node("demo")


def kcf() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    try:
        prepare_process()
        return _run("kcf_ros.offline.cli")
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    programs = {program.__name__: program for program in (tracker_node, demo_camera, demo, kcf)}
    sys.exit(programs[sys.argv.pop(1)]())
