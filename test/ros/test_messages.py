import io
import json
import math
import struct
import tracemalloc
import zlib
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from ament_index_python.packages import get_package_share_directory
from hypothesis import given
from hypothesis import strategies as st
from ros_support import COLOUR, GREY, compress, encode
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from kcf_ros import Box, Tracker
from kcf_ros.core.result import Target
from kcf_ros.messages.boxes import to_box
from kcf_ros.messages.calibration import to_camera
from kcf_ros.messages.images import to_frame
from kcf_ros.ros.messages import TargetsMessage, box_message
from support import HOME, scene

HASHES = {
    "Point2D": "eab0e83f44ab4de92ceaf76dd7d0e7638f2bdd1d16ffbe16c7a136c48e407247",
    "Pose2D": "b0b5d1d7b4c20dd4fcde3ed1d4b289a919290572007d67a97043814db25d3648",
    "BoundingBox2D": "008eacbb0cf8f26e83795547bed013eec3675485ef386ec056d80eaaf1c1ce2f",
    "ObjectHypothesis": "51da43cec11c01957a64d1e05a24acd18aae7745ec30b74348ad5f6d634f7f90",
    "ObjectHypothesisWithPose": "41c12344c0396c48b81df12467c192d99b2a0eb1463c5c37194e4223251c80bc",
    "Detection2D": "0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea",
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
}


@pytest.mark.parametrize("name", HASHES)
def test_vision_msgs_are_the_real_ones_on_the_wire(name):
    path = Path(get_package_share_directory("vision_msgs"), "msg", f"{name}.json")
    if not path.exists():
        pytest.skip("this ROS distribution has no type hashes")
    hashes = {
        entry["type_name"]: entry["hash_string"]
        for entry in json.loads(path.read_text())["type_hashes"]
    }
    assert hashes[f"vision_msgs/msg/{name}"] == f"RIHS01_{HASHES[name]}"


@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (5, False), (3, True)])
@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_every_encoding_reads_as_the_picture(encoding, padding, big_endian):
    image = cv2.GaussianBlur(scene(HOME), (0, 0), 1.5)
    image[:20, :20] = 255  # deep colour is scaled to the brightest pixel
    patch = to_frame(encode(image, encoding, padding, big_endian)).sample(
        Box(91, 71, 70, 70), 70, 70
    )
    expected = image[71:141, 91:161]
    if encoding in GREY:
        grey = cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY)
        assert (
            np.corrcoef(patch[..., 0].flat, grey.flat)[0, 1] > 0.999
            and patch.std() > 0.95 * grey.std()
        )
    else:
        assert np.abs(patch.astype(int) - expected).mean() < 2


@pytest.mark.parametrize("angle", [0, 0.6, -2.0])
@pytest.mark.parametrize("size", [(72, 48), (18, 12)], ids=["dense", "sparse"])
@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_every_encoding_reads_turned(encoding, size, angle):
    image = cv2.GaussianBlur(scene(HOME), (0, 0), 3)
    image[:20, :20] = 255
    region = Box.around(124, 108, 72, 48)
    upright = cv2.warpAffine(
        image, cv2.getRotationMatrix2D((123.5, 107.5), math.degrees(angle), 1), (320, 240)
    )
    expected = cv2.resize(upright[84:132, 88:160], size, interpolation=cv2.INTER_AREA)
    patch = to_frame(encode(image, encoding, padding=2)).turned(angle).sample(region, *size)
    if encoding in GREY:
        grey = cv2.cvtColor(expected, cv2.COLOR_BGR2GRAY)
        assert np.corrcoef(patch[..., 0].flat, grey.flat)[0, 1] > 0.99
    else:
        assert np.abs(patch.astype(int) - expected).mean() < 4


@pytest.mark.parametrize("size", [(1920, 1080), (1919, 1079)])
def test_a_thumbnail_of_a_bayer_frame_does_not_demosaic_it(size):
    image = scene(size=size)
    frame = to_frame(encode(image, "bayer_grbg8"))
    tracemalloc.start()
    thumbnail, light = frame.sample(frame.bounds, 96, 64), frame.light
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < frame.nbytes / 8
    assert light.level == pytest.approx(image.mean(), abs=3) and not light.is_grey
    assert thumbnail.mean(axis=(0, 1)) == pytest.approx(image.mean(axis=(0, 1)), abs=1)


def test_nv12_with_the_chroma_counted_in_its_step():
    message = encode(scene(HOME), "nv12")
    expected = to_frame(message).sample(HOME, 32, 32)
    message.step = 480
    assert (to_frame(message).sample(HOME, 32, 32) == expected).all()


@pytest.mark.parametrize("side", [9000, 60000])
def test_a_huge_compressed_frame_is_refused_from_its_header(side):
    message = compress(np.zeros((8, 8), np.uint8), ".png")
    data = bytearray(message.data)
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(ValueError, match="40000000 pixels"):
        to_frame(CompressedImage(data=bytes(data)))


@pytest.mark.parametrize(
    ("stored", "is_mosaic"),
    [
        ("jpeg compressed mono8", False),
        ("jpeg compressed ", True),
        ("png compressed ", True),
        ("png compressed bayer_rggb8", True),
    ],
)
def test_a_bayer_camera_s_frame_is_demosaiced_only_if_it_was_stored_raw(stored, is_mosaic):
    pixels = np.zeros((16, 16), np.uint8)
    pixels[::2, ::2] = 200
    message = compress(pixels, ".png")
    message.format = f"bayer_rggb8; {stored}"
    patch = to_frame(message).sample(Box(4, 4, 8, 8), 8, 8)
    assert (patch == ((0, 0, 200) if is_mosaic else pixels[4:12, 4:12, None])).all()


def test_a_camera_s_exif_rotation_is_ignored():
    exif, data = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (64, 32)).save(data, "JPEG", exif=exif)
    frame = to_frame(CompressedImage(format="jpeg", data=data.getvalue()))
    assert (frame.width, frame.height) == (64, 32)


def test_8k_is_within_the_limits():
    assert to_frame(compress(np.zeros((4320, 7680), np.uint8))).width == 7680


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@given(st.floats(0, 0.95))
def test_a_cut_off_compressed_frame_is_refused(suffix, share):
    data = bytes(compress(scene(HOME), suffix).data)
    with pytest.raises(ValueError, match=r"JPEG|PNG"):
        to_frame(CompressedImage(data=data[: int(len(data) * share)]))


@given(
    st.sampled_from([*COLOUR, *GREY, "", "rgb565"]),
    st.integers(0, 12),
    st.integers(0, 12),
    st.integers(0, 100),
    st.sampled_from([0, 100, 700, 4000]),
    st.booleans(),
)
def test_any_image_message_is_tracked_or_refused(encoding, width, height, step, size, big_endian):
    data = np.random.default_rng(size).bytes(size)
    message = Image(
        encoding=encoding,
        width=width,
        height=height,
        step=step,
        data=data,
        is_bigendian=int(big_endian),
    )
    try:
        frame = to_frame(message)
    except ValueError:
        return
    tracker = Tracker()
    tracker.init(scene(HOME), HOME)
    assert np.isfinite(tracker.update(frame).box).all()


def test_a_detection_keeps_nothing_of_the_frame_before():
    first, second = (Tracker().init(scene(HOME), box) for box in (HOME, HOME.moved(30, 0)))
    message, targets = TargetsMessage(), [Target("a", "cat", first), Target("b", "", second)]
    both = message.of(Header(frame_id="old"), targets, {"a": np.array([1.0, 2.0, 3.0])})
    assert [each.results[0].pose.pose.position.z for each in both.detections] == [3, 0]
    later = Header(frame_id="new"), [Target("a", "cat", first.lost("gone")), targets[1]], {}
    assert message.of(*later) == TargetsMessage().of(*later)
    assert [each.id for each in message.of(*later).detections] == ["b"]


def test_a_rotated_box_becomes_the_upright_one_around_it():
    message = box_message(Box.around(100, 100, 60, 20))
    message.center.theta = math.pi / 2
    assert tuple(to_box(message)) == pytest.approx(tuple(Box.around(100, 100, 20, 60)))
    message.center.theta = math.nan
    with pytest.raises(ValueError, match="theta"):
        to_box(message)


def test_a_rectified_image_uses_the_projection_matrix():
    info = CameraInfo(
        width=640, height=480, d=[-0.3, 0.0, 0.0, 0.0, 0.0], distortion_model="plumb_bob"
    )
    with pytest.raises(ValueError, match="not calibrated"):
        to_camera(info, False)
    info.k = [500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0]
    info.p = [400.0, 0.0, 300.0, 0.0, 0.0, 400.0, 240.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    ray = to_camera(info, True).ray(500.5, 240.5, Box(0, 0, 640, 480))
    assert ray / ray[2] == pytest.approx([0.5, 0, 1])
