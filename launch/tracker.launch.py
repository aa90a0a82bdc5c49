"""The tracker node, and optionally its viewers."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription

CONFIG = Path(get_package_share_directory("kcf_ros"), "config")
# An empty default means "not given", which leaves the parameter file's value alone.
ARGUMENTS = {
    "image_topic": ("image", "The camera's images; the base topic if they are compressed."),
    "camera_info_topic": ("", "The calibration. By default, `camera_info` beside the images."),
    "depth_topic": ("depth", "Depth images, aligned with the camera's."),
    "init_bbox_topic": ("~/init_bbox", "Boxes that pick a target."),
    "detector_topic": ("~/detector", "A detector's output."),
    "params_file": (str(CONFIG / "tracker.yaml"), "A ROS parameter file."),
    "preset": ("", "kcf, fast, robust or a classic tracker. By default, the file's."),
    "namespace": ("", "The node's namespace."),
    "use_sim_time": ("", "Follow /clock. By default, as the file says."),
    "rviz": ("false", "Show the debug images in rviz2."),
    "rqt": ("false", "Show the debug image in rqt_image_view, where a click picks a target."),
}


def nodes(context: LaunchContext) -> list[Action]:
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and run on the defaults
        raise RuntimeError(f"params_file {params_file} is not a file")
    overrides: dict[str, object] = {}
    if given["preset"]:
        overrides["preset"] = given["preset"]
    if given["use_sim_time"]:
        overrides["use_sim_time"] = IfCondition(given["use_sim_time"]).evaluate(context)
    folder, slash, _ = given["image_topic"].rpartition("/")
    namespace = given["namespace"] or None
    return [
        Node(
            package="kcf_ros",
            executable="tracker_node",
            name="kcf_tracker",
            namespace=namespace,
            output="screen",
            parameters=[str(params_file), *([overrides] if overrides else [])],
            remappings=[
                ("image", given["image_topic"]),
                ("camera_info", given["camera_info_topic"] or f"{folder}{slash}camera_info"),
                ("depth", given["depth_topic"]),
                ("~/init_bbox", given["init_bbox_topic"]),
                ("~/detector", given["detector_topic"]),
            ],
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["-d", str(CONFIG / "tracker.rviz")],
            condition=IfCondition(given["rviz"]),
        ),
        Node(
            package="rqt_image_view",
            executable="rqt_image_view",
            namespace=namespace,
            arguments=[
                "/".join(
                    ["", *filter(None, given["namespace"].split("/")), "kcf_tracker/debug/image"]
                )
            ],
            condition=IfCondition(given["rqt"]),
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=nodes)])
