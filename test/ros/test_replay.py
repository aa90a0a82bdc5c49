"""A run of the real node is recorded from its topics, and replays to the same boxes."""

import csv
import subprocess
import sys
import time

import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseStamped
from rcl_interfaces.msg import Log
from rig import header_at
from ros_support import detections, encode
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_srvs.srv import Trigger
from vision_msgs.msg import BoundingBox2D, Detection2D, Detection2DArray

from kcf_ros.messages.boxes import to_box
from kcf_ros.ros.images import to_message
from kcf_ros.ros.messages import box_message, detection_message
from support import scene, walk

pytest.importorskip("rosbags", reason="replay needs the `bags` extra")
from bag_support import Recorder

TOPICS = {
    "image": Image,
    "depth": Image,
    "camera_info": CameraInfo,
    "detector": Detection2DArray,
    "kcf_tracker/init_bbox": BoundingBox2D,
    "kcf_tracker/init_detection": Detection2D,
    "kcf_tracker/debug/image_mouse_left": Point,
    "kcf_tracker/detections": Detection2DArray,
    "/rosout": Log,
}


def record(rig, bag, heard):
    """As `ros2 bag record` does: each message's own bytes, at the time that it came."""

    def subscribe(topic, kind):
        def write(data):
            kind_name = f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"
            bag.write_bytes(rig.node.resolve_topic_name(topic), kind_name, time.monotonic(), data)
            heard.append((topic, data))

        return rig.node.create_subscription(kind, topic, write, 100, raw=True)

    for topic, kind in TOPICS.items():
        if topic not in ("kcf_tracker/detections", "/rosout"):
            rig.publisher(topic, kind)  # first, so that it waits for the tracker and not for us
    subscriptions = [subscribe(*pair) for pair in TOPICS.items()]
    rig.meet()
    return subscriptions


def stamp_of(message):
    return f"{message.header.stamp.sec}.{message.header.stamp.nanosec:09}"


def test_a_recorded_run_replays_to_the_same_boxes(rig, tmp_path):
    parameters = tmp_path / "robot.yaml"
    parameters.write_text("/**:\n  ros__parameters: {max_targets: 2, stall_timeout: 3600.0}\n")
    arguments = ["--params-file", parameters, "-r", "~/detector:=detector"]
    rig.launch(arguments=arguments).connect()
    angles, poses = rig.listen("~/angles", JointState), rig.listen("~/pose", PoseStamped)
    boxes, stamps, live, heard = walk(60, (2, 1)), [], [], []

    def await_recorder(topic, part=b""):
        """So that the bag has the order in which the node got its messages."""
        rig.wait(lambda: any(name == topic and part in data for name, data in heard), topic)
        heard.clear()

    def tell(topic, message):
        rig.tell(topic, message)
        await_recorder(topic)

    with Recorder(tmp_path / "run") as bag:
        subscriptions = record(rig, bag, heard)
        lens = [300.0, 0.0, 160.0, 0.0, 300.0, 120.0, 0.0, 0.0, 1.0]
        tell("camera_info", CameraInfo(width=320, height=240, k=lens))
        for index, box in enumerate(boxes):
            answer = rig.show(encode(scene() if 14 <= index < 24 else scene(box), "yuyv"))
            await_recorder("image")
            stamps.append(rig.stamp)
            stamp = stamp_of(answer)
            live += [
                [stamp, each.id, *(f"{value:.2f}" for value in to_box(each.bbox))]
                for each in answer.detections
            ]
            if index in (3, 6, 9, 30):
                tell("detector", detections(stamps[-3], boxes[index - 2]))
            elif index in (34, 42, 50):
                assert rig.call("~/reset", Trigger).success
                await_recorder("/rosout", b"\0reset\0")  # the whole line, after its length
            elif index == 36:
                tell("kcf_tracker/init_bbox", box_message(box))
            elif index == 38:
                depth = to_message(np.full((24, 32), 2000, np.uint16), answer.header)
                depth.encoding = "16UC1"
                tell("depth", depth)
            elif index == 45:
                pick = detection_message(header_at(stamps[-2]), boxes[index - 1], 1.0, "face", "me")
                tell("kcf_tracker/init_detection", pick)
            elif index == 53:
                x, y = box.centre
                tell("kcf_tracker/debug/image_mouse_left", Point(x=x, y=y))
        for subscription in subscriptions:
            rig.node.destroy_subscription(subscription)

    command = [sys.executable, "-m", "kcf_ros.entry", "kcf", "replay", bag.path]
    options = ["--params", parameters, "--node", f"{rig.namespace}/kcf_tracker"]
    done = subprocess.run(command + options, capture_output=True, text=True, check=True)
    rows = [*csv.DictReader(done.stdout.splitlines())]
    shown = [row for row in rows if row["state"] != "LOST"]
    assert [[row[key] for key in ("stamp", "id", *"xywh")] for row in shown] == live
    assert len({row["id"] for row in shown}) >= 4 and len(shown) < len(rows)
    rig.wait(lambda: poses and angles[-1].header == answer.header, "the last angles")
    assert [[row["stamp"], row["pan"], row["tilt"]] for row in rows if row["pan"] != "NaN"] == [
        [stamp_of(each), *(f"{angle:.5f}" for angle in each.position)] for each in angles
    ]
    placed = [row for row in rows if row["position_z"] != "NaN"]
    assert [[row["stamp"], *(row[f"position_{axis}"] for axis in "xyz")] for row in placed] == [
        [stamp_of(each), *(f"{getattr(each.pose.position, axis):.3f}" for axis in "xyz")]
        for each in poses
    ]
    events = [line for line in done.stderr.splitlines() if not line.startswith("note:")]
    assert events and all(line in rig.log for line in events)
