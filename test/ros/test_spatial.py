"""Bearing and pose against known geometry."""

import cv2
import numpy as np
import pytest
from depth_support import compress_depth
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rig import header_at
from ros_support import health, start
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState, RegionOfInterest
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from kcf_ros import Box
from support import HOME, scene

POINT = np.array([0.7, -0.3, 2.0])
MATRIX, DISTORTION = (
    np.array([[600.0, 0, 470], [0, 600, 350], [0, 0, 1]]),
    [-0.25, 0.07, 0.0, 0.0, 0.0],
)
INFO = CameraInfo(
    width=960,
    height=720,
    k=MATRIX.ravel().tolist(),
    d=DISTORTION,
    distortion_model="plumb_bob",
    binning_x=2,
    binning_y=2,
    roi=RegionOfInterest(x_offset=200, y_offset=100, width=640, height=480),
)
PIXEL = cv2.projectPoints(POINT[None], np.zeros(3), np.zeros(3), MATRIX, np.array(DISTORTION))[0][
    0, 0
]
BOX = Box.around(*((PIXEL + 0.5 - (200, 100)) / 2).tolist(), 48, 56)


def depth_message(stamp, encoding, metres):
    """At half the camera's resolution, with a wall behind and holes in the target."""
    depth = np.full((120, 160), 6.0)
    x, y, width, height = map(round, BOX.zoomed(0.5, 0.5))
    depth[y : y + height, x + 4 : x + width - 4] = metres
    depth[::3] = 0
    values = (
        np.uint16(depth * 1000)
        if encoding == "16UC1"
        else np.float32(np.where(depth, depth, np.nan))
    )
    return Image(
        header=header_at(stamp),
        height=120,
        width=160,
        step=values.strides[0],
        encoding=encoding,
        data=values.tobytes(),
    )


def array(vector):
    return np.array([vector.x, vector.y, vector.z])


@pytest.mark.parametrize(
    ("encoding", "qos"),
    [
        ("16UC1", qos_profile_sensor_data),
        ("32FC1", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)),
    ],
)
def test_bearing_pose_and_markers(rig, encoding, qos):
    calibration = rig.node.create_publisher(CameraInfo, "camera_info", qos)
    calibration.publish(INFO)  # the latched one is never sent again
    rig.launch().connect()
    rig.publisher("depth", Image, qos)
    bearings, poses = rig.listen("~/bearing", Vector3Stamped), rig.listen("~/pose", PoseStamped)
    markers, frames = rig.listen("~/markers", MarkerArray), rig.listen("/tf", TFMessage)
    if encoding == "16UC1":
        rig.node.create_timer(0.05, lambda: calibration.publish(INFO))
    image = scene(BOX)
    start(rig, image, BOX)
    rig.wait(lambda: rig.show(image) and bearings, "a bearing")
    assert array(bearings[-1].vector) == pytest.approx(POINT / np.linalg.norm(POINT), abs=0.003)
    assert not poses, "no depth yet"

    rig.tell("depth", depth_message(rig.stamp + 1 / 30, encoding, 2.0))
    answer = rig.show(image)
    rig.wait(lambda: poses and markers and markers[-1].markers[0].header == answer.header, "a pose")
    assert poses[-1].header == answer.header and poses[-1].pose.orientation.w == 1
    assert array(poses[-1].pose.position) == pytest.approx(POINT, abs=0.01)
    assert answer.detections[0].results[0].pose.pose == poses[-1].pose
    assert [marker.pose for marker in markers[-1].markers if marker.type == Marker.SPHERE] == [
        poses[-1].pose
    ]

    (frame,) = rig.wait(lambda: frames, "a TF frame")[0].transforms
    assert frame.child_frame_id == f"{rig.namespace[1:]}/kcf_tracker/target"
    assert frame.header == answer.header and frame.transform.rotation.w == 1
    assert (array(frame.transform.translation) == array(poses[-1].pose.position)).all()
    assert rig.set({"publish_tf": False}).successful
    rig.tell("depth", depth_message(rig.stamp + 1 / 30, encoding, 2.0))
    answer = rig.show(image)
    rig.wait(lambda: poses[-1].header == answer.header, "a pose without a TF frame")

    poses.clear()
    rig.show(image, rig.stamp + 1)  # the depth is stale
    rig.tell("depth", depth_message(rig.stamp + 1 / 30, encoding, 0))  # only the wall is valid
    answer = rig.show(image)
    assert answer.detections[0].results[0].pose.pose.position.z == 0
    rig.wait(lambda: markers[-1].markers[0].header == answer.header, "the markers")
    rig.spin(0.2)
    assert len(frames) == 1
    assert not poses and [marker.action for marker in markers[-1].markers] == [Marker.DELETEALL]


def test_a_topic_named_rectified_is_not_undistorted_again(rig):
    rig.launch(arguments=["-r", "image:=image_rectified"]).connect()
    bearings = rig.listen("~/bearing", Vector3Stamped)
    rig.tell("camera_info", INFO)
    box = Box.around(*(((MATRIX @ POINT / POINT[2])[:2] + 0.5 - (200, 100)) / 2).tolist(), 48, 56)
    start(rig, scene(box), box, "image_rectified")
    rig.wait(lambda: rig.show(scene(box), topic="image_rectified") and bearings, "a bearing")
    assert array(bearings[-1].vector) == pytest.approx(POINT / np.linalg.norm(POINT), abs=0.003)


def test_an_uncalibrated_camera_is_fine_until_someone_wants_a_bearing(rig):
    reports = rig.launch().connect().listen("/diagnostics", DiagnosticArray)
    rig.tell("camera_info", CameraInfo(width=320, height=240))
    start(rig)
    for _ in range(3):
        assert health(rig, reports, lambda _: True).level == DiagnosticStatus.OK
    assert "calibrated" not in rig.log
    rig.listen("~/bearing", Vector3Stamped)
    warning = health(rig, reports, lambda entry: entry.level == DiagnosticStatus.WARN)
    assert "not calibrated" in warning.message and "set field_of_view" in warning.message


def test_field_of_view_stands_in_until_a_calibration_comes(rig):
    rig.launch({"field_of_view": 90}).connect()
    angles = rig.listen("~/angles", JointState)
    start(rig)

    def assert_focal_length(pixels, image):
        answer = rig.show(image)
        rig.wait(lambda: angles and angles[-1].header == answer.header, "the angles")
        left = image.shape[1] / 2 - answer.detections[0].bbox.center.position.x
        assert angles[-1].position[0] == pytest.approx(np.arctan(left / pixels))

    assert_focal_length(160, scene(HOME))
    assert_focal_length(320, cv2.resize(scene(HOME), (640, 480)))
    assert rig.set({"field_of_view": 60}).successful
    assert not rig.set({"field_of_view": 180.0}).successful
    assert_focal_length(160 * 3**0.5, scene(HOME))
    lens = [500.0, 0.0, 159.5, 0.0, 500.0, 119.5, 0.0, 0.0, 1.0]
    rig.tell("camera_info", CameraInfo(width=320, height=240, k=lens))
    assert_focal_length(500, scene(HOME))
    rig.tell("camera_info", CameraInfo(width=320, height=240))
    assert_focal_length(160 * 3**0.5, scene(HOME))


def test_compressed_depth_gives_a_pose(rig):
    rig.node.create_publisher(CompressedImage, "depth", 10)  # The node chooses its type by this.
    rig.launch({"field_of_view": 60}).connect()
    poses, form = rig.listen("~/pose", PoseStamped), "32FC1; compressedDepth rvl"
    data = compress_depth(np.full((24, 32), 2000, np.uint16), form).tobytes()
    start(rig)

    def has_pose():
        rig.tell("depth", CompressedImage(header=header_at(rig.stamp), format=form, data=data))
        return rig.show(scene(HOME)) and poses

    assert rig.wait(has_pose, "a pose")[0].pose.position.z == pytest.approx(2, abs=0.002)
