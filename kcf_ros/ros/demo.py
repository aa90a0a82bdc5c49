"""`make demo`: the node and the demo camera as two processes that meet over DDS."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from kcf_ros.entry import on_stop

_PROFILE = Path(__file__).resolve().parents[2] / "config/fastdds_large_images.xml"  # in a checkout


def private_network() -> dict[str, str]:
    """Environment variables that keep DDS on loopback, in a domain that no robot should be in."""
    settings = {
        "ROS_DOMAIN_ID": str(20 + os.getpid() % 80),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    }
    if os.environ.get("ROS_DISTRO") == "humble":
        settings["ROS_LOCALHOST_ONLY"] = "1"
    return {**settings, "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}


def large_images_on_loopback(folder: str) -> dict[str, str]:
    """Environment variables for the shipped profile, copied to a folder with its UDP confined."""
    udp, path = "<type>UDPv4</type>", Path(folder, _PROFILE.name)
    loopback = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
    path.write_text(_PROFILE.read_text().replace(udp, udp + loopback))
    return {f"{name}_DEFAULT_PROFILES_FILE": str(path) for name in ("FASTRTPS", "FASTDDS")}


def main() -> int:
    # Without the profile, a frame that overflows the shared memory waits seconds for its repair.
    with tempfile.TemporaryDirectory() as folder:
        return _play({**os.environ, **private_network(), **large_images_on_loopback(folder)})


def _play(environment: dict[str, str]) -> int:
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
    on_stop(lambda *_: camera.terminate())
    status = camera.wait()
    node.terminate()
    return node.wait() or status
