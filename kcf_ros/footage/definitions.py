"""Message definitions for bags that hold none, as those of Humble don't."""

_BOX = "Pose2D center\n"
_POINT = "float64 x\nfloat64 y"
_POSE = "Point2D position\nfloat64 theta"

DEFINITIONS = {
    "vision_msgs/msg/Point2D": _POINT,
    "vision_msgs/msg/Pose2D": _POSE,
    "vision_msgs/msg/BoundingBox2D": _BOX + "float64 size_x\nfloat64 size_y",
    "vision_msgs/msg/ObjectHypothesis": "string class_id\nfloat64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "vision_msgs/msg/Detection2D": (
        "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id"
    ),
    "vision_msgs/msg/Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
    "yolo_msgs/msg/Point2D": _POINT,
    "yolo_msgs/msg/Vector2": _POINT,
    "yolo_msgs/msg/Pose2D": _POSE,
    "yolo_msgs/msg/BoundingBox2D": _BOX + "Vector2 size",
    "yolo_msgs/msg/BoundingBox3D": (
        "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size\nstring frame_id"
    ),
    "yolo_msgs/msg/Mask": "int32 height\nint32 width\nPoint2D[] data",
    "yolo_msgs/msg/KeyPoint2D": "int32 id\nPoint2D point\nfloat64 score",
    "yolo_msgs/msg/KeyPoint2DArray": "KeyPoint2D[] data",
    "yolo_msgs/msg/KeyPoint3D": "int32 id\ngeometry_msgs/Point point\nfloat64 score",
    "yolo_msgs/msg/KeyPoint3DArray": "KeyPoint3D[] data\nstring frame_id",
    "yolo_msgs/msg/Detection": (
        "int32 class_id\nstring class_name\nfloat64 score\nstring id\nBoundingBox2D bbox\n"
        "BoundingBox3D bbox3d\nMask mask\nKeyPoint2DArray keypoints\nKeyPoint3DArray keypoints3d"
    ),
    "yolo_msgs/msg/DetectionArray": "std_msgs/Header header\nDetection[] detections",
}
