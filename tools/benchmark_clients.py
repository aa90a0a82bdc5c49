"""What the picker costs the tracker, and how long the follower takes from a pose to a command.

A reliable camera sends the built-in scene at 30 Hz, raw and as JPEG. The tracker reads the raw
frames, and the picker shows either kind on a virtual screen. It needs Xvfb.
"""

import argparse
import itertools
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from kcf_ros.entry import prepare_process

prepare_process()
sys.path.append(str(Path(__file__).resolve().parent.parent / "test"))

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist
from rig import Rig, header_at
from screen import virtual_screen
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from kcf_ros.footage.scene import builtin_scene
from kcf_ros.ros.demo import large_images_on_loopback
from kcf_ros.ros.images import to_compressed, to_message
from kcf_ros.ros.picker.node import Picker
from kcf_ros.ros.runner import run

SIZES = {"VGA": (640, 480), "1080p": (1920, 1080)}
PERIOD = 1 / 30
CLIP = 20  # frames, played back and forth


def serve_picker() -> None:
    """Run the picker, and print when it shows a new picture."""
    shown = [None]

    def note(picker: Picker) -> bool:
        if picker.shown and picker.shown.received is not shown[0]:
            shown[0] = picker.shown.received
            print(f"shown {time.time()}", flush=True)
        return False

    run(Picker, note)


def measure_picker(size: str, count: int, screen: dict[str, str], extra: list[str]) -> None:
    scene = builtin_scene(*SIZES[size])
    clip = [
        (to_message(image, Header()), to_compressed(image, Header()))
        for image in itertools.islice(scene.frames(), CLIP)
    ]
    frames = itertools.cycle(clip + clip[-2:0:-1])
    with Rig() as rig:
        rig.launch().connect()
        tracker, packed = (
            rig.process,
            rig.node.create_publisher(CompressedImage, "image/compressed", 1),
        )
        rig.show(next(frames)[0], time.time())
        rig.pick(scene.first_label()[1])

        def play() -> float:
            raw, jpeg = next(frames)
            started = time.perf_counter()
            jpeg.header = rig.show(raw, time.time()).header
            latency = time.perf_counter() - started
            packed.publish(jpeg)
            rig.spin(PERIOD - latency)
            return latency

        for transport in (None, "raw", "compressed"):
            picker, seen = None, len(rig.log)
            if transport:
                program = sys.executable, __file__, "--serve"
                picker = rig.launch({"image_transport": transport}, extra, program, screen).process
                rig.wait(lambda seen=seen: play() and "shown" in rig.log[seen:], "a picture", 60)
            watched = [tracker, picker or tracker]
            before = np.array([sum(each.cpu_times()[:2]) for each in watched])
            seen, started = len(rig.log), time.monotonic()
            latencies = [play() * 1e3 for _ in range(count)]
            elapsed = time.monotonic() - started
            cpu = np.array([sum(each.cpu_times()[:2]) for each in watched]) - before
            row = [
                size,
                transport or "none",
                *(f"{each:.1f}" for each in np.percentile(latencies, (50, 95))),
            ]
            row.append(f"{cpu[0] / count * 1e3:.1f}")
            if picker:
                pictures = len(re.findall("shown", rig.log[seen:])) / elapsed
                row += [
                    f"{pictures:.0f}",
                    f"{cpu[1] / elapsed:.0%}",
                    f"{picker.memory_info().rss / 1e6:.0f}",
                ]
                rig.stop()
            print("|", " | ".join(row), "|", flush=True)


def measure_follower(count: int) -> None:
    with Rig() as rig:
        poses, commands = rig.node.create_publisher(PoseStamped, "kcf_tracker/pose", 1), []
        rig.node.create_subscription(Twist, "cmd_vel", commands.append, 1)
        rig.launch(program=(sys.executable, "-m", "kcf_ros.entry", "follower_example"))

        def send() -> None:
            pose = PoseStamped(header=header_at(time.time()))
            pose.pose.position.z = 3.0
            poses.publish(pose)

        rig.wait(lambda: send() or commands, "the follower")
        latencies, before = [], rig.cpu_seconds()
        for _ in range(count):
            rig.spin(PERIOD)
            commands.clear()
            started = time.perf_counter()
            send()
            rig.wait(lambda: commands, "a command")
            latencies.append((time.perf_counter() - started) * 1e3)
        median, p95 = np.percentile(latencies, (50, 95))
        cpu = (rig.cpu_seconds() - before) / count * 1e3
        print(f"\nfollower: median {median:.1f} ms, p95 {p95:.1f} ms, {cpu:.1f} ms of CPU a pose")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=150, help="for each row")
    parser.add_argument("--profile", action="store_true", help="use the large-image profile")
    parser.add_argument("--reliability", help="the picker's image_reliability")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    arguments = parser.parse_args()
    extra = ["-p", f"image_reliability:={arguments.reliability}"] if arguments.reliability else []
    print(
        "| size | picker | median ms | p95 ms | tracker's CPU ms | pictures a second | CPU | MB |"
    )
    with tempfile.TemporaryDirectory() as folder, virtual_screen() as screen:
        if arguments.profile:
            os.environ.update(large_images_on_loopback(folder))
        for size in arguments.sizes:
            measure_picker(
                size, arguments.frames, {"DISPLAY": screen.environment["DISPLAY"]}, extra
            )
        measure_follower(arguments.frames)


if __name__ == "__main__":
    serve_picker() if "--serve" in sys.argv else main()
