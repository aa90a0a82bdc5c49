"""Bags as recorders write them, made without ROS."""

import contextlib
import sqlite3
import struct

import cv2
import numpy as np
from depth_support import compress_depth
from rosbags import rosbag1, rosbag2, typesys

from kcf_ros import Box
from kcf_ros.footage.definitions import DEFINITIONS

ROS1_DEFINITIONS = {
    "BoundingBox2D": "geometry_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "ObjectHypothesisWithPose": "int64 id\nfloat64 score\ngeometry_msgs/PoseWithCovariance pose",
    "Detection2D": "Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\n"
    "sensor_msgs/Image source_img",
    "Detection2DArray": "Header header\nDetection2D[] detections",
}


class Recorder:
    """`storage` is mcap, sqlite3, ros1, or humble for SQLite without definitions."""

    def __init__(self, path, storage="mcap", compression="NONE"):
        self.is_ros1, self._storage, self._connections = storage == "ros1", storage, {}
        stores, definitions = typesys.Stores, DEFINITIONS
        self.store = typesys.get_typestore(
            stores.ROS1_NOETIC if self.is_ros1 else stores.ROS2_JAZZY
        )
        if self.is_ros1:
            definitions = {f"vision_msgs/msg/{k}": text for k, text in ROS1_DEFINITIONS.items()}
            self.path = path.with_suffix(".bag")
            self._writer = rosbag1.Writer(self.path)
        else:
            plugin = rosbag2.StoragePlugin["MCAP" if storage == "mcap" else "SQLITE3"]
            self.path, self._writer = path, rosbag2.Writer(path, version=8, storage_plugin=plugin)
            mode = rosbag2.CompressionMode[compression]
            self._writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        for kind, text in definitions.items():
            self.define(kind, text)

    def define(self, kind, text):
        self.store.register(typesys.get_types_from_msg(text, kind))

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()
        if self._storage == "humble":
            with contextlib.closing(sqlite3.connect(next(self.path.glob("*.db3")))) as database:
                database.executescript(
                    "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3"
                )

    def write_bytes(self, topic, kind, time, data):
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self.store
            )
        self._writer.write(self._connections[topic], round(time * 1e9), data)

    def write(self, topic, kind, time, **fields):
        """Fields are nested dictionaries, and those that are left out are zero."""
        kind = kind.replace("/", "/msg/")
        seconds, nanoseconds = divmod(round(fields.pop("stamp", time) * 1e9), 10**9)
        fields["stamp"] = {"sec": seconds, "nanosec": nanoseconds}  # a log line has no header
        fields["header"] = {"stamp": fields["stamp"], "frame_id": fields.pop("frame_id", "")}
        serialize = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr
        self.write_bytes(topic, kind, time, serialize(self._message(kind, fields), kind))

    def image(self, time, image, topic="/camera/image_raw", encoding="bgr8", **header):
        if topic.endswith("compressed"):
            data = cv2.imencode(".jpg", image)[1].ravel()
            self.write(
                topic, "sensor_msgs/CompressedImage", time, format="jpeg", data=data, **header
            )
        else:
            shape = {"height": len(image), "width": image.shape[1], "step": image[0].nbytes}
            data = image.ravel().view(np.uint8)
            fields = {"encoding": encoding, "data": data, **shape, **header}
            self.write(topic, "sensor_msgs/Image", time, **fields)

    def depth(self, time, millimetres, form="raw", topic="/depth/image", **header):
        """`form` is `raw`, or the `format` of a compressed image."""
        if form == "raw":
            self.image(time, millimetres, topic, "16UC1", **header)
        else:
            fields = {"format": form, "data": compress_depth(millimetres, form), **header}
            topic += "/compressedDepth" if "compressedDepth" in form else "/compressed"
            self.write(topic, "sensor_msgs/CompressedImage", time, **fields)

    def detection(self, time, stamp, box, name="7", topic="/detections", package="vision_msgs"):
        guess = {"class_id": name, "score": 0.9}
        result = {"id": 7, "score": 0.9, "hypothesis": guess}
        entry = {"bbox": box_fields(box), "results": [result], "class_name": name, "score": 0.9}
        kind = "Detection2DArray" if package == "vision_msgs" else "DetectionArray"
        self.write(topic, f"{package}/{kind}", time, stamp=stamp, detections=[entry])

    def _message(self, kind, fields):
        names = self.store.fielddefs[kind][1]
        return self.store.types[kind](*(self._value(*what, fields.get(n)) for n, what in names))

    def _value(self, node, detail, given):
        if node.name == "NAME":
            return self._message(detail, given or {})
        if node.name == "BASE":
            return given or ("" if detail[0] == "string" else 0)
        (inner, item), length = detail
        if inner.name == "NAME":
            return [self._message(item, each) for each in given or ()]
        return np.zeros(length, item[0]) if given is None else np.asarray(given, item[0])


def write_mcap(path, messages, profile="ros2", encoding="ros2msg", is_chunked=True):
    """Images as pairs of time and CDR, with none of MCAP's optional indexes and statistics."""

    def sized(data, width="<I"):
        return struct.pack(width, len(data)) + data

    def record(opcode, *parts):
        return bytes([opcode]) + sized(b"".join(parts), "<Q")

    def texts(*values):
        return b"".join(sized(value.encode()) for value in values)

    magic, kind = b"\x89MCAP0\r\n", "sensor_msgs/msg/Image"
    definition = typesys.get_typestore(typesys.Stores.ROS2_JAZZY).generate_msgdef(
        kind, ros_version=2
    )[0]
    start = magic + record(1, texts(profile, ""))
    schema = record(3, b"\1\0", texts(kind, encoding, definition))
    summary = record(4, b"\1\0\1\0", texts("/camera/image_raw", "cdr", ""))
    rows = (record(5, struct.pack("<HIQQ", 1, 0, time, time), cdr) for time, cdr in messages)
    data = schema + summary + b"".join(rows)
    if is_chunked:
        span, size = (messages[0][0], messages[-1][0]), len(data)
        data = record(6, struct.pack("<QQQII", *span, size, 0, 0), sized(data, "<Q"))
        index = struct.pack("<QQQQIQIQQ", *span, len(start), len(data), 0, 0, 0, size, size)
        summary += record(8, index)
    body = start + data + record(15, bytes(4))
    path.write_bytes(body + summary + record(2, struct.pack("<QQI", len(body), 0, 0)) + magic)
    return path


def box_fields(box):
    """For ROS 1, ROS 2 and yolo_msgs at once."""
    centre = dict(zip("xy", Box(*box).centre, strict=True))
    size = {"size_x": box[2], "size_y": box[3], "size": {"x": box[2], "y": box[3]}}
    return {"center": {"position": centre, **centre}, **size}
