"""QoS, transports, silence and health."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from rig import header_at
from ros_support import PINHOLE, compress, detections, encode, health, overlap, start, values
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import BoundingBox2D, Detection2DArray

from kcf_ros.ros.images import to_message
from support import HOME, scene


def test_auto_follows_a_camera_that_restarts_with_other_qos(rig):
    rig.launch().connect()

    def subscribed():
        found = rig.node.get_subscriptions_info_by_topic(f"{rig.namespace}/image")
        return [info.qos_profile.reliability for info in found]

    for qos in (qos_profile_sensor_data, 5, qos_profile_sensor_data):
        wanted = ReliabilityPolicy.RELIABLE if qos == 5 else ReliabilityPolicy.BEST_EFFORT
        rig.publisher("image", Image, qos)
        rig.wait(lambda wanted=wanted: subscribed() == [wanted], f"a {wanted.name} subscription")
        rig.meet()
        assert rig.show(scene(size=(160, 120))).header == header_at(rig.stamp)
        rig.unpublish("image")


def test_a_best_effort_detector_is_heard(rig):
    rig.launch().connect().show(scene(HOME))
    rig.publisher("~/detector", Detection2DArray, qos_profile_sensor_data)
    rig.tell("~/detector", detections(0, HOME))
    assert overlap(rig.show(scene(HOME)), HOME) > 0.9


def test_silence_is_explained_with_the_topic_and_its_publishers(rig):
    rig.node.create_publisher(Image, "front", qos_profile_sensor_data)
    rig.node.create_publisher(Image, "depth", qos_profile_sensor_data)
    rig.launch({"image_reliability": "reliable", "stall_timeout": 1}, ["-r", "image:=front"])
    rig.wait(lambda: "BEST_EFFORT" in rig.log, "a warning that names the publisher")
    rig.wait(lambda: "depth is published best effort" in rig.log, "a warning about the depth")
    assert "no usable frame" in rig.log
    assert f"{rig.namespace}/front (subscribed RELIABLE)" in rig.log
    assert f"{rig.namespace}/rig (sensor_msgs/msg/Image, BEST_EFFORT" in rig.log


def test_a_publisher_of_another_type_is_named_on_any_input(rig):
    topics = ["kcf_tracker/detector", "kcf_tracker/init_detection", "depth", "camera_info"]
    for topic in topics:
        rig.node.create_publisher(BoundingBox2D, topic, 1)
    reports = rig.launch().listen("/diagnostics", DiagnosticArray)
    for topic in topics:
        text = f"{topic} is published as vision_msgs/msg/BoundingBox2D, but must be "
        rig.wait(lambda text=text: text in rig.log, f"a warning about {topic}")
    assert "but must be vision_msgs/msg/Detection2DArray" in rig.log
    entry = health(rig, reports, lambda entry: entry.level == DiagnosticStatus.WARN)
    assert "is published as" in entry.message
    assert entry.name == f"kcf_tracker: {rig.namespace[1:]} tracking"


def test_a_stalled_camera_withdraws_the_target_until_frames_return(rig):
    rig.launch({"stall_timeout": 0.5}).connect()
    reports = rig.listen("/diagnostics", DiagnosticArray)
    first = start(rig)
    rig.wait(lambda: not rig.answers[-1].detections, "an empty answer")
    assert (
        "no usable frame"
        in health(rig, reports, lambda entry: entry.level == DiagnosticStatus.ERROR).message
    )
    assert rig.show(scene(HOME)).detections[0].id == first.id


def test_diagnostics_count_skipped_frames_by_reason(rig):
    rig.launch().connect()
    reports = rig.listen("/diagnostics", DiagnosticArray)
    start(rig)
    for _ in range(5):
        rig.show(scene(HOME))
    rig.show(scene(HOME), rig.stamp + 4 / 30)
    rig.tell("image", Image(encoding="bgr8"))
    entry = health(rig, reports, lambda entry: values(entry)["skipped frames: unreadable"] == "1")
    assert values(entry)["skipped frames: missed"] == "3"
    assert {"rate (Hz)", "frame age (ms)", "processing time (ms)"} < set(values(entry))


def test_it_works_on_the_newest_frame_and_never_queues(rig):
    rig.launch().connect().show(scene())
    publisher, message = rig.publisher("image", Image), encode(scene(size=(64, 48)), "bgr8")
    rig.answers.clear()
    rig.process.suspend()
    for stamp in range(200, 208):
        message.header = header_at(stamp)
        publisher.publish(message)
    rig.process.resume()
    rig.wait(lambda: rig.answers and rig.answers[-1].header.stamp.sec == 207, "the newest frame")
    assert len(rig.answers) < 5


def test_the_frame_that_a_busy_node_takes_finds_its_depth_among_newer_ones(rig):
    poses = rig.launch().connect().listen("~/pose", PoseStamped)
    rig.tell("camera_info", PINHOLE)
    start(rig)
    depths, frames = rig.publisher("depth", Image), rig.publisher("image", Image)
    frame = encode(scene(HOME), "mono8")
    frame.header = header_at(rig.stamp + 1 / 30)
    rig.process.suspend()
    frames.publish(frame)
    for index in range(1, 6):
        depth = to_message(np.full((24, 32), 3000, np.uint16), header_at(rig.stamp + index / 30))
        depth.encoding = "16UC1"
        depths.publish(depth)
    rig.process.resume()
    assert rig.wait(lambda: poses, "a pose")[0].header == frame.header


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_transport_follows_a_remapped_base_topic(rig, suffix):
    rig.launch({"image_transport": "compressed"}, ["-r", "image:=front"]).connect()
    topic, moved = "front/compressed", HOME.moved(5, 3)
    start(rig, compress(scene(HOME), suffix), topic=topic)
    rig.tell(topic, CompressedImage(data=bytes(compress(scene(), suffix).data)[:900]))
    assert overlap(rig.show(compress(scene(moved), suffix), topic=topic), moved) > 0.85
    assert "corrupt or cut off" in rig.log
