"""`make demo`: the node and the demo camera as two processes that meet over DDS."""

from __future__ import annotations

import os
import signal
import subprocess
import sys


def private_network() -> dict[str, str]:
    """Environment variables that keep DDS on loopback, in a domain that no robot should be in."""
    settings = {
        "ROS_DOMAIN_ID": str(20 + os.getpid() % 80),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    }
    if os.environ.get("ROS_DISTRO") == "humble":
        settings["ROS_LOCALHOST_ONLY"] = "1"
    return {**settings, "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}


def main() -> int:
    environment = {**os.environ, **private_network()}
    program = [sys.executable, "-m", "kcf_ros.entry"]
    node = subprocess.Popen(
        [
            *program,
            "tracker_node",
            "--ros-args",
            "-p",
            "debug.rate:=1000",
            "-p",
            "debug.max_side:=640",
        ],
        env=environment,
    )
    camera = subprocess.Popen(
        [*program, "demo_camera", "--video", "demo.mp4", *sys.argv[1:]], env=environment
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: camera.terminate())
    status = camera.wait()
    node.terminate()
    return node.wait() or status
