"""The node beside an echo node (the transport's floor) and a wrapper of OpenCV's KCF.

A reliable camera sends the built-in scene at 30 Hz. Latency runs from publishing a frame to
receiving its answer. All but the plain wrapper get the node's allocator and thread settings.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from typing import Any

from kcf_ros.entry import prepare_process

if "plain wrapper" not in sys.argv:
    prepare_process()

import numpy as np
import rclpy
from rig import NODE, Rig, header_at
from sensor_msgs.msg import Image
from vision_msgs.msg import BoundingBox2D, Detection2DArray

from kcf_ros import Box, Tracker
from kcf_ros.footage.scene import builtin_scene
from kcf_ros.messages.boxes import to_box
from kcf_ros.messages.images import to_array
from kcf_ros.messages.stamps import seconds
from kcf_ros.offline.peers import REFERENCE, Peer
from kcf_ros.ros.demo import large_images_on_loopback
from kcf_ros.ros.images import to_message
from kcf_ros.ros.messages import detection_message

SIZES = {"VGA": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080)}
PERIOD = 1 / 30
ROLES = "echo", "plain wrapper", "tuned wrapper", "node", "node, watched"
CLIP = 60  # frames with the target in plain view, played back and forth


def serve(role: str) -> None:
    """Run one of the other processes: `echo`, a wrapper, or a `viewer` of both debug images."""
    rclpy.init()
    node = rclpy.create_node("viewer" if role == "viewer" else "kcf_tracker")
    peer, picks, started = Peer(REFERENCE, admits_loss=False), [], []

    def answer(message: Image) -> None:
        found = []
        if "wrapper" in role and picks:
            peer.init(to_array(message), to_box(picks.pop()))
            started.append(True)
        elif started:
            found = [detection_message(message.header, peer.update(to_array(message)).box, 1, "")]
        publisher.publish(Detection2DArray(header=message.header, detections=found))

    if role == "viewer":
        for name in ("image", "response"):
            node.create_subscription(Image, f"kcf_tracker/debug/{name}", lambda _: None, 1)
    else:
        publisher = node.create_publisher(Detection2DArray, "~/detections", 10)
        node.create_subscription(Image, "image", answer, 1)
        node.create_subscription(BoundingBox2D, "~/init_bbox", picks.append, 1)
    try:
        rclpy.spin(node)
    except KeyboardInterrupt:
        return


def back_and_forth(items: list[Any], count: int) -> list[Any]:
    return list(itertools.islice(itertools.cycle(items + items[-2:0:-1]), count))


def tracker_time(images: list[np.ndarray], box: Box, count: int, pause: float) -> np.ndarray:
    """Return `Tracker.update`'s median and mean time. The caches go cold in a `pause`."""
    tracker, times = Tracker(), []
    tracker.init(images[0], box)
    for image in back_and_forth(images, count):
        if pause:
            time.sleep(pause)
        started = time.perf_counter()
        tracker.update(image)
        times.append(time.perf_counter() - started)
    return np.array([np.median(times), np.mean(times)]) * 1e3


def measure(role: str, messages: list[Image], box: Box, count: int) -> tuple[float, str]:
    """Return the median latency, and the table's cells."""
    with Rig() as rig:
        is_ours = role.startswith("node")
        rig.launch(program=NODE if is_ours else [sys.executable, __file__, "--serve", role])
        if role == "node, watched":
            rig.spawn(
                [
                    sys.executable,
                    __file__,
                    "--serve",
                    "viewer",
                    "--ros-args",
                    "-r",
                    f"__ns:={rig.namespace}",
                ]
            )
            rig.wait(lambda: rig.node.count_subscribers("kcf_tracker/debug/response"), "the viewer")
        rig.connect().show(messages[0])
        rig.publisher("~/init_bbox", BoundingBox2D).publish(
            detection_message(header_at(0), box, 1, "").bbox
        )
        rig.spin(0.2)
        rig.show(messages[0])
        sent, latencies = {}, []
        rig.node.destroy_subscription(next(iter(rig.node.subscriptions)))
        rig.node.create_subscription(
            Detection2DArray,
            "kcf_tracker/detections",
            lambda answer: latencies.append(time.perf_counter() - sent[seconds(answer.header)]),
            10,
        )
        rig.meet()
        camera, before, due = rig.publisher("image", Image), rig.cpu_seconds(), time.perf_counter()
        for index, message in enumerate(back_and_forth(messages, count)):
            message.header = header_at(200 + index * PERIOD)
            sent[seconds(message.header)] = time.perf_counter()
            camera.publish(message)
            due += PERIOD
            rig.spin(due - time.perf_counter())
        cpu = (rig.cpu_seconds() - before) / count
        rig.spin(0.3)
        median, worst = np.percentile(latencies, (50, 99)) * 1e3
        memory = rig.process.memory_info().rss / 1e6
        return median, (
            f"{len(latencies) / count:.1%} | {median:.2f} | {worst:.2f} | {cpu * 1e3:.2f} | "
            f"{memory:.0f}"
        )


def footprint(message: Image, box: Box) -> str:
    with Rig() as rig:
        answers: list[Any] = []
        rig.node.create_subscription(Detection2DArray, "kcf_tracker/detections", answers.append, 1)
        camera = rig.node.create_publisher(Image, "image", 1)
        timer = rig.node.create_timer(PERIOD, lambda: camera.publish(message))
        started = time.perf_counter()
        rig.launch({"history.seconds": 0}).wait(lambda: answers, "the first answer")
        first = time.perf_counter() - started
        rig.pick(box)
        rig.spin(3)
        timer.cancel()
        memory, before = rig.process.memory_info().rss / 1e6, rig.cpu_seconds()
        rig.spin(10)
        idle = (rig.cpu_seconds() - before) / 10
    return f"first answer {first:.2f} s, {memory:.0f} MB without a history, idle CPU {idle:.1%}"


def report(sizes: list[str], count: int, is_short: bool) -> None:
    notes = []
    print("| size | process | answered | median ms | p99 ms | CPU ms | MB |\n" + "|---" * 7 + "|")
    for name in sizes:
        scene = builtin_scene(*SIZES[name])
        images, box = list(itertools.islice(scene.frames(), CLIP)), scene.first_label()[1]
        messages = [to_message(image, header_at(0)) for image in images]
        medians = {}
        for role in ("echo", "node") if is_short else ROLES:
            medians[role], cells = measure(role, messages, box, count)
            print(f"| {name} | {role} | {cells} |", flush=True)
        hot, paced = (tracker_time(images, box, 2 * CLIP, pause) for pause in (0, PERIOD))
        ratios = medians["node"] / (medians["echo"] + hot)
        notes.append(
            f"{name}, by the tracker's median and mean: {hot.round(2)} ms back to back, and "
            f"{paced.round(2)} at 30 Hz; the node takes {ratios.round(2)} times echo plus the first"
        )
        if not is_short:
            notes.append(f"{name}: {footprint(messages[0], box)}")
    print("", *notes, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300)
    parser.add_argument("--sizes", nargs="+", choices=SIZES)
    parser.add_argument("--profile", action="store_true", help="use the large-image profile")
    parser.add_argument("--short", action="store_true", help="echo and node, at VGA and 1080p")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    arguments, _ = parser.parse_known_args()
    if arguments.serve:
        return serve(arguments.serve)
    sizes = arguments.sizes or (["VGA", "1080p"] if arguments.short else [*SIZES])
    with tempfile.TemporaryDirectory() as folder:
        if arguments.profile:
            os.environ.update(large_images_on_loopback(folder))
        report(sizes, arguments.frames, arguments.short)


if __name__ == "__main__":
    main()
