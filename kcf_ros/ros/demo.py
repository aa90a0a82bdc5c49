"""`make demo`: the nodes and a camera or a simulated robot, as processes that meet over DDS."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from kcf_ros.entry import on_stop

_CONFIG = Path(__file__).resolve().parents[2] / "config"  # in a checkout
_PROFILE = _CONFIG / "fastdds_large_images.xml"


def _node(name: str, *parameters: str) -> list[str]:
    return [name, "--ros-args", *(part for each in parameters for part in ("-p", each))]


_TRACKER = "tracker_node", "debug.rate:=1000", "debug.max_side:=640"
# Each scene has its commands, of which the last one plays it.
_SCENES = {
    "face": [_node(*_TRACKER), ["demo_camera"]],
    "follow": [
        [
            # A stall is measured in wall time, of which the simulation takes what it needs.
            *_node(*_TRACKER, "use_sim_time:=true", "stall_timeout:=60"),
            *("--params-file", str(_CONFIG / "follow_person.yaml")),
        ],
        _node("follower_example", "use_sim_time:=true", "distance:=2.0", "max_speed:=1.0"),
        ["demo_robot"],
    ],
}


def private_network() -> dict[str, str]:
    """Return variables that keep DDS on loopback, in a domain that no robot should be in."""
    settings = {
        "ROS_DOMAIN_ID": str(20 + os.getpid() % 80),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
    }
    if os.environ.get("ROS_DISTRO") == "humble":
        settings["ROS_LOCALHOST_ONLY"] = "1"
    return {**settings, "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}


def large_images_on_loopback(folder: str) -> dict[str, str]:
    """Copy the shipped profile with its UDP confined, and return the variables that name it."""
    udp, path = "<type>UDPv4</type>", Path(folder, _PROFILE.name)
    loopback = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
    path.write_text(_PROFILE.read_text().replace(udp, udp + loopback))
    return {f"{name}_DEFAULT_PROFILES_FILE": str(path) for name in ("FASTRTPS", "FASTDDS")}


def main() -> int:
    parser = argparse.ArgumentParser(
        "demo", description=__doc__, epilog="Other options go to demo_camera or demo_robot."
    )
    parser.add_argument("--scene", choices=_SCENES, default="face", help="what to play")
    parser.add_argument("--video", default="demo.mp4", help="a video, or a .webp animation")
    arguments, others = parser.parse_known_args()
    *nodes, player = _SCENES[arguments.scene]
    # Without the profile, a frame that overflows the shared memory waits seconds for its repair.
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, **private_network(), **large_images_on_loopback(folder)}
        return _play(nodes, [*player, f"--video={arguments.video}", *others], environment)


def _play(nodes: list[list[str]], player: list[str], environment: dict[str, str]) -> int:
    """Run the nodes until the player ends."""
    *served, playing = (
        subprocess.Popen([sys.executable, "-m", "kcf_ros.entry", *command], env=environment)
        for command in (*nodes, player)
    )
    on_stop(lambda *_: playing.terminate())
    status = playing.wait()
    for process in served:
        process.terminate()
    statuses = [process.wait() for process in served]
    return next(filter(None, statuses), status)
