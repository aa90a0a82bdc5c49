"""Load and faults against the real node. Every scenario is bounded, and fails by an assertion."""

import argparse
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import rclpy
from rig import NODE, Rig, header_at
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger
from vision_msgs.msg import BoundingBox2D, Detection2DArray

from kcf_ros import Box
from kcf_ros.core.settings.presets import TUNED
from kcf_ros.footage.scene import builtin_scene
from kcf_ros.messages.boxes import to_box
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.images import to_compressed, to_message
from kcf_ros.ros.messages import box_message, detection_message

SCENE = builtin_scene(320, 240)
FIRST, BOX = next(SCENE.frames()), SCENE.first_label()[1]


def tracking(
    rig: Rig, parameters: dict[str, object] | None = None, image: Any = FIRST, box: Box = BOX
) -> Rig:
    rig.launch(parameters).connect().pick(box)
    assert rig.show(image).detections
    return rig


def follows(answer: Detection2DArray, box: Box = BOX) -> bool:
    return len(answer.detections) == 1 and to_box(answer.detections[0].bbox).iou(box) > 0.7


def soak(is_short: bool) -> str:
    """Every 100 frames bring a restart on another size, a loss, and a change of parameters."""
    count, chance = 6000 if is_short else 200_000, random.Random(0)
    messages = [to_message(image, header_at(0)) for image in itertools.islice(SCENE.frames(), 70)]
    messages += [to_message(np.flip(FIRST[:, 160:], 0).repeat(2, 1), header_at(0))] * 30
    memory, losses = [], 0
    with Rig() as rig:
        tracking(rig)
        for _ in range(count // 100):
            assert rig.set(
                {"preset": chance.choice(TUNED), "colour.weight": chance.uniform(0.2, 0.4)}
            ).successful
            rig.show(messages[0])
            rig.pick(BOX.resized(chance.uniform(0.6, 1.6), chance.uniform(0.6, 1.6)))
            losses += not [rig.show(message) for message in messages[1:]][-1].detections
            memory.append(rig.process.memory_info().rss / 1e6)
    warm = memory[len(memory) // (2 if is_short else 10) :]
    assert losses > len(memory) / 2 and max(warm) < 1.05 * warm[0], (losses, warm[0], max(warm))
    return (
        f"{count} frames, {len(memory)} restarts, {losses} losses: {warm[0]:.1f} MB when warm, "
        f"at most {max(warm):.1f} MB after"
    )


def flood(is_short: bool) -> str:
    """The tracker is made slow, and its camera is at least ten times as fast."""
    duration, latencies, calls = 3 if is_short else 20, [], []
    with Rig() as rig:
        tracking(rig, {"preset": "bacf", "scale.count": 33})
        camera, message = rig.publisher("image", Image), to_message(FIRST, header_at(0))
        sent = itertools.count()

        def send() -> None:
            message.header = header_at(time.monotonic())
            camera.publish(message)
            next(sent)

        rig.node.create_subscription(
            Detection2DArray,
            "kcf_tracker/detections",
            lambda answer: latencies.append(time.monotonic() - seconds(answer.header)),
            10,
        )
        rig.node.create_timer(0.001, send)
        for _ in range(duration):
            rig.spin(1)
            started = time.monotonic()
            rig.get("preset")
            calls.append(time.monotonic() - started)
        assert rig.call("~/reset", Trigger).success
    ratio, last = next(sent) / len(latencies), np.median(latencies[-20:])
    assert ratio >= 10 and last < 3 * np.median(latencies[:20]), (ratio, last)
    return (
        f"1 frame in {ratio:.0f} answered: latency {np.median(latencies) * 1e3:.0f} ms, at most "
        f"{max(latencies) * 1e3:.0f} ms; services within {max(calls) * 1e3:.0f} ms"
    )


def serve(role: str) -> None:
    """Run a `camera`, `detector` or reliable `viewer` in a process that can be killed or frozen."""
    rclpy.init()
    node = rclpy.create_node(role)
    if role == "viewer":
        for name, kind in (
            ("debug/image", Image),
            ("debug/response", Image),
            ("detections", Detection2DArray),
        ):
            node.create_subscription(kind, f"kcf_tracker/{name}", lambda _: None, 5)
    elif role == "camera":
        camera = node.create_publisher(Image, "image", 1)
        node.create_timer(1 / 30, lambda: camera.publish(to_message(FIRST, header_at(time.time()))))
    else:
        detector = node.create_publisher(Detection2DArray, "kcf_tracker/detector", 1)
        found = Detection2DArray(detections=[detection_message(header_at(0), BOX, 1, "face")])
        node.create_timer(0.2, lambda: detector.publish(found))
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=1)


def helper(rig: Rig, role: str) -> Any:
    return rig.spawn(
        [sys.executable, __file__, "--serve", role, "--ros-args", "-r", f"__ns:={rig.namespace}"]
    )


def restarts(is_short: bool) -> str:
    delays = []
    with Rig() as rig:
        rig.launch({"detector.confirm_timeout": 1}).connect()
        running = {role: helper(rig, role) for role in ("camera", "detector")}
        rig.wait(lambda: rig.answers and follows(rig.answers[-1]), "a target")
        ids = {rig.answers[-1].detections[0].id}
        for _ in range(1 if is_short else 3):
            running["camera"].kill()
            rig.wait(lambda: not rig.answers[-1].detections, "no target without a camera")
            started, running["camera"] = time.monotonic(), helper(rig, "camera")
            rig.wait(lambda: follows(rig.answers[-1]), "the target with a new camera")
            delays.append(time.monotonic() - started)
            # Silence is no denial: the tracker goes on alone, well past confirm_timeout.
            running["detector"].kill()
            rig.answers.clear()
            rig.spin(4)
            assert rig.answers and all(map(follows, rig.answers)), rig.log
            ids |= {answer.detections[0].id for answer in rig.answers}
            assert len(ids) == 1, rig.log
            running["detector"] = helper(rig, "detector")
        assert rig.call("~/reset", Trigger).success
        rig.wait(
            lambda: follows(rig.answers[-1]) and rig.answers[-1].detections[0].id not in ids,
            "the new detector to start a target",
        )
    return (
        f"{2 * len(delays)} kills: the target outlasts its detector; without a camera it is "
        f"withdrawn, and back within {max(delays):.1f} s of the restart"
    )


def frozen_viewer(is_short: bool) -> str:
    image = to_message(next(builtin_scene().frames()), header_at(0))

    def latencies(count: int) -> np.ndarray:
        times = []
        for _ in range(count):
            started = time.monotonic()
            assert rig.show(image).detections
            times.append(time.monotonic() - started)
            rig.spin(1 / 30)
        return np.percentile(times, (50, 100)) * 1e3

    with Rig() as rig:
        tracking(rig, None, image, BOX.zoomed(2, 2))
        viewer = helper(rig, "viewer")
        rig.wait(lambda: rig.node.count_subscribers("kcf_tracker/debug/image"), "the viewer")
        before = latencies(60)
        viewer.suspend()
        after = latencies(150 if is_short else 900)
        viewer.kill()
    assert after[0] < 2 * before[0] + 5 and after[1] < before[1] + 500, (before, after)
    return (
        f"latency {before[0]:.1f} ms (at most {before[1]:.0f}) before, {after[0]:.1f} ms (at "
        f"most {after[1]:.0f}) while frozen"
    )


def signals(is_short: bool) -> str:
    count = 8 if is_short else 60
    for index in range(count):
        with Rig() as rig:
            camera, message = (
                rig.node.create_publisher(Image, "image", 1),
                to_message(FIRST, header_at(0)),
            )
            picks = rig.node.create_publisher(BoundingBox2D, "kcf_tracker/init_bbox", 1)
            rig.node.create_timer(
                0.005, lambda camera=camera, message=message: camera.publish(message)
            )
            rig.node.create_timer(0.1, lambda picks=picks: picks.publish(box_message(BOX)))
            rig.launch()
            # Before our first line runs, a signal is the interpreter's to handle.
            rig.wait(
                lambda rig=rig: any("numpy" in part.path for part in rig.process.memory_maps()),
                "imports",
            )
            rig.spin(1.2 * index / count)
            number = (signal.SIGINT, signal.SIGTERM)[index % 2]
            rig.process.send_signal(number)
            rig.spin(0.05 * (index % 5))
            status = rig.stop(number) if rig.process.poll() is None else rig.process.returncode
            assert status == 0 and "Traceback" not in rig.log, (index, status, rig.log)
    return f"{count} double signals, from the imports to full load: status 0 and no traceback"


def four_cameras(is_short: bool) -> str:
    count = 60 if is_short else 600
    with ExitStack() as stack:
        views = [(np.roll(FIRST, 60 * index, 1), BOX.moved(60 * index, 0)) for index in range(4)]
        rigs = [tracking(stack.enter_context(Rig()), None, *view) for view in views]
        for _, (rig, (image, box)) in itertools.product(
            range(count), zip(rigs, views, strict=True)
        ):
            assert follows(rig.show(image), box)
            assert sum(bool(answer.detections) for answer in rig.answers) == 1
        rigs[0].call("~/reset", Trigger)
        assert [
            bool(rig.show(image).detections) for rig, (image, _) in zip(rigs, views, strict=True)
        ] == [False, True, True, True]
    return f"{4 * count} frames: each answered once, by its own tracker; a reset reaches only one"


def two_hosts(is_short: bool) -> str:
    """The hosts are two network namespaces, which are joined only to each other."""
    if os.geteuid() or not (shutil.which("ip") and shutil.which("nft")):
        return "SKIPPED: needs root, iproute2 and nftables"
    camera, tracker = (f"kcf-{name}-{os.getpid()}" for name in ("camera", "tracker"))
    with ExitStack() as stack:
        for host in (camera, tracker):
            shell(f"ip netns add {host}")
            stack.callback(shell, f"ip netns delete {host}")
        shell(f"ip link add wire netns {camera} type veth peer name wire netns {tracker}")
        for number, host in enumerate((camera, tracker), 1):
            shell(f"ip -n {host} address add 192.0.2.{number}/24 dev wire")
            shell(f"ip -n {host} link set wire up")
            shell(f"ip -n {host} link set lo up")
            # ROS's advice for lossy links: or orphaned fragments block all others for 30 s.
            shell(f"ip netns exec {host} sysctl -q net.ipv4.ipfrag_time=3")
            shell(f"ip -n {host} route add 224.0.0.0/4 dev wire")
            shell(f"ip netns exec {host} nft add table netdev faults")
            shell(
                f"ip netns exec {host} nft add chain netdev faults in "
                f"{{ type filter hook ingress device wire priority 0 ; }}"
            )
        command = [
            "ip",
            "netns",
            "exec",
            camera,
            sys.executable,
            __file__,
            "--across",
            camera,
            tracker,
        ]
        return subprocess.check_output(
            command + ["--short"] * is_short, text=True, timeout=300
        ).strip()


def shell(command: str) -> None:
    subprocess.run(command.split(), check=True)


def across(hosts: list[str], is_short: bool) -> str:
    """Run the camera's side of `two_hosts`."""

    def play(duration: float) -> float:
        rig.answers.clear()
        rig.spin(duration)
        return sum(map(follows, rig.answers)) / (30 * duration)

    # Without shared memory, which both namespaces would see.
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="SUBNET", FASTDDS_BUILTIN_TRANSPORTS="UDPv4")
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    rclpy.init(args=[])
    with Rig() as rig:
        rig.launch(
            {"image_transport": "compressed"}, program=["ip", "netns", "exec", hosts[1], *NODE]
        )
        rig.connect().pick(BOX)
        camera = rig.publisher("image/compressed", CompressedImage)
        rig.node.create_timer(
            1 / 30, lambda: camera.publish(to_compressed(FIRST, header_at(time.time())))
        )
        rig.wait(lambda: any(map(follows, rig.answers)), "tracking to start")
        clean = play(4)
        for host in hosts:
            shell(
                f"ip netns exec {host} nft add rule netdev faults in numgen random mod 100 < 5 drop"
            )
        lossy, cut = play(15 if is_short else 30), 3 if is_short else 30
        shell(f"ip -n {hosts[0]} link set wire down")
        rig.spin(0.5)
        assert play(cut) == 0, "the link must be the only path"
        shell(f"ip -n {hosts[0]} link set wire up")
        shell(f"ip -n {hosts[0]} route add 224.0.0.0/4 dev wire")
        started = time.monotonic()
        rig.wait(
            lambda: any(
                follows(answer) and time.time() - seconds(answer.header) < 1
                for answer in rig.answers
            ),
            "tracking to resume",
            60,
        )
        resumed = time.monotonic() - started
    assert clean > 0.9 and lossy > 0.1, (clean, lossy)
    return (
        f"{clean:.0%} of frames answered, {lossy:.0%} with 5% packet loss; tracking again "
        f"{resumed:.1f} s after a cut of {cut} s"
    )


SCENARIOS: dict[str, Callable[[bool], str]] = {
    scenario.__name__: scenario
    for scenario in (soak, flood, restarts, frozen_viewer, signals, four_cameras, two_hosts)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="the form that CI runs")
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    parser.add_argument("--across", nargs=2, help=argparse.SUPPRESS)
    arguments, _ = parser.parse_known_args()
    if arguments.serve:
        serve(arguments.serve)
    elif arguments.across:
        print(across(arguments.across, arguments.short))
    else:
        for name in arguments.only:
            print(f"{name}: {SCENARIOS[name](arguments.short)}", flush=True)


if __name__ == "__main__":
    main()
