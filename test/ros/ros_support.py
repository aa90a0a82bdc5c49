"""Messages as cameras and detectors make them."""

import cv2
import numpy as np
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rig import header_at
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from kcf_ros.messages.boxes import to_box
from kcf_ros.ros.messages import detection_message
from support import HOME, scene

# A test's camera pauses whenever the test waits, and on a busy machine that would be a stall.
PATIENT = {"stall_timeout": 3600}
PINHOLE = CameraInfo(width=320, height=240, k=[300.0, 0.0, 160.0, 0.0, 300.0, 120.0, 0.0, 0.0, 1.0])
PATTERNS = ("rggb", "bggr", "gbrg", "grbg")
COLOUR = [
    *(f"{name}{bits}" for name in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)),
    *(f"bayer_{pattern}{bits}" for pattern in PATTERNS for bits in (8, 16)),
    *("8UC3", "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"),
]
GREY = ["mono8", "mono16", "8UC1", "16UC1", "32FC1"]


def encode(image, encoding, padding=0, big_endian=False):
    """A BGR array in any encoding. Deep ones use only a small part of their range."""
    height, width = image.shape[:2]
    blue, green, red = image.transpose(2, 0, 1).astype(float)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    y, u, v = 16 + grey * 219 / 255, 128 + (blue - grey) * 0.4957, 128 + (red - grey) * 0.6266
    colours = {"r": red, "g": green, "b": blue, "a": np.full_like(red, 255)}
    if encoding in GREY:
        planes = [{"mono8": grey, "8UC1": grey, "32FC1": grey / 255}.get(encoding, grey + 29000)]
    elif encoding.startswith("bayer"):
        planes = [np.zeros_like(red)]
        for index, letter in enumerate(encoding[6:10]):
            planes[0][index // 2 :: 2, index % 2 :: 2] = colours[letter][
                index // 2 :: 2, index % 2 :: 2
            ]
    elif encoding.startswith("nv"):
        step = 1 if encoding == "nv24" else 2
        planes = [y, np.dstack((v, u) if encoding == "nv21" else (u, v))[::step, ::step]]
    elif "yu" in encoding or encoding == "uyvy":
        chroma = np.dstack((u[:, ::2], v[:, ::2])).reshape(height, width)
        planes = [np.dstack((chroma, y) if encoding in ("yuv422", "uyvy") else (y, chroma))]
    else:
        planes = [
            np.dstack([colours[letter] for letter in encoding.replace("8UC3", "bgr").rstrip("168")])
        ]
    kind = "f4" if encoding == "32FC1" else "u2" if "16" in encoding else "u1"
    gain = 4 if kind == "u2" and encoding not in GREY else 1
    message = Image(height=height, width=width, encoding=encoding, is_bigendian=int(big_endian))
    for index, plane in enumerate(planes):
        values = plane if kind == "f4" else np.round(plane * gain)
        rows = (
            values.astype((">" if big_endian else "<") + kind)
            .reshape(len(plane), -1)
            .view(np.uint8)
        )
        rows = np.pad(rows, ((0, 0), (0, padding * (2 if index and encoding == "nv24" else 1))))
        message.step = message.step or rows.shape[1]
        message.data.frombytes(rows.tobytes())
    return message


def compress(image, suffix=".jpg"):
    message = CompressedImage(format=f"rgb8; {suffix[1:]} compressed bgr8")
    message.data.frombytes(cv2.imencode(suffix, image)[1].tobytes())
    return message


def detections(stamp, *boxes, class_id="face", score=0.9):
    header = header_at(stamp)
    return Detection2DArray(
        header=header, detections=[detection_message(header, box, score, class_id) for box in boxes]
    )


def depth_image(stamp, box, millimetres, rows=240):
    """Something in a box, before a wall."""
    depth = np.full((rows, 320), 8000, np.uint16)
    x, y, width, height = map(round, box)
    depth[y : y + height, x : x + width] = millimetres
    message = Image(header=header_at(stamp), height=rows, width=320, step=640, encoding="16UC1")
    message.data.frombytes(depth.tobytes())
    return message


def start(rig, image=None, box=HOME, topic="image"):
    """Pick a target, and return the first answer with it."""
    image = scene(box) if image is None else image
    rig.show(image, topic=topic)
    rig.pick(box)
    return rig.wait(lambda: rig.show(image, topic=topic).detections, "the target")[0]


def health(rig, reports, condition):
    """The node's next entry in /diagnostics that meets a condition."""

    def ours():
        entries = (entry for report in reports for entry in report.status)
        name = f"{rig.namespace}/kcf_tracker"
        return next((one for one in entries if one.hardware_id == name and condition(one)), None)

    reports.clear()
    return rig.wait(ours, "diagnostics")


def values(entry):
    return {pair.key: pair.value for pair in entry.values}


def change(rig, *transitions):
    for transition in transitions:
        assert rig.call("~/change_state", ChangeState, transition=Transition(id=transition)).success


def overlap(answer, box):
    (detection,) = answer.detections
    return to_box(detection.bbox).iou(box)
