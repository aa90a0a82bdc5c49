"""The tracker node, and optionally its viewers."""

import os
import sys
from pathlib import Path

from ament_index_python.packages import (
    PackageNotFoundError,
    get_package_prefix,
    get_package_share_directory,
)
from launch.actions import DeclareLaunchArgument, GroupAction, LogInfo, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from launch import Action, LaunchContext, LaunchDescription

CONFIG = Path(get_package_share_directory("kcf_ros"), "config")
# An empty default means "not given", which leaves the parameter file's value alone.
ARGUMENTS = {
    "image_topic": ("image", "The camera's images; the base topic if they are compressed."),
    "camera_info_topic": ("", "The calibration. By default, `camera_info` beside the images."),
    "depth_topic": ("depth", "Depth images, aligned with the camera's."),
    "init_bbox_topic": ("~/init_bbox", "Boxes that pick a target."),
    "detector_topic": ("~/detector", "A detector's output."),
    "tf_topic": ("/tf", "Where the target's TF frame goes."),
    "params_file": (str(CONFIG / "tracker.yaml"), "A ROS parameter file."),
    "preset": ("", "kcf, fast, robust or a classic tracker. By default, the file's."),
    "namespace": ("", "The node's namespace."),
    "use_sim_time": ("", "Follow /clock. By default, as the file says."),
    "picker": ("false", "Open a window in which a drag or a click picks the target."),
    "rviz": ("false", "Show the debug images in rviz2."),
    "rqt": ("false", "Show the debug image in rqt_image_view, where a click picks a target."),
}


def viewer(package: str, namespace: str | None, arguments: list[str]) -> Action:
    """The viewers are no dependencies, since a robot has no screen."""
    try:
        get_package_prefix(package)
    except PackageNotFoundError:
        debian = f"ros-$ROS_DISTRO-{package.replace('_', '-')}"
        return LogInfo(msg=f"{package} is not installed: sudo apt install {debian}")
    return Node(package=package, executable=package, namespace=namespace, arguments=arguments)


def picker(namespace: str | None, image_topic: str) -> Action:
    """Without a display it would exit at once, and launch would report that as a crash."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        return LogInfo(
            msg="the picker needs a display: `ros2 run kcf_ros picker` where there is one"
        )
    return Node(
        package="kcf_ros",
        executable="picker",
        namespace=namespace,
        output="screen",
        remappings=[("image", image_topic)],
    )


def nodes(context: LaunchContext) -> list[Action]:
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and run on the defaults
        raise RuntimeError(f"params_file {params_file} is not a file")
    overrides = [f"--preset={given['preset']}"] if given["preset"] else []
    if given["use_sim_time"]:
        is_simulated = IfCondition(given["use_sim_time"]).evaluate(context)
        overrides.append("--use-sim-time" if is_simulated else "--no-use-sim-time")
    folder, slash, _ = given["image_topic"].rpartition("/")
    namespace = given["namespace"] or None
    actions: list[Action] = [
        Node(
            package="kcf_ros",
            executable="tracker_node",
            name="kcf_tracker",
            namespace=namespace,
            output="screen",
            arguments=overrides,
            parameters=[str(params_file)],
            remappings=[
                ("image", given["image_topic"]),
                ("camera_info", given["camera_info_topic"] or f"{folder}{slash}camera_info"),
                ("depth", given["depth_topic"]),
                ("~/init_bbox", given["init_bbox_topic"]),
                ("~/detector", given["detector_topic"]),
                ("/tf", given["tf_topic"]),
            ],
        ),
    ]
    if IfCondition(given["picker"]).evaluate(context):
        actions.append(picker(namespace, given["image_topic"]))
    if IfCondition(given["rviz"]).evaluate(context):
        actions.append(viewer("rviz2", namespace, ["-d", str(CONFIG / "tracker.rviz")]))
    if IfCondition(given["rqt"]).evaluate(context):
        pushed = context.launch_configurations.get("ros_namespace")  # by a file that includes this
        topic = prefix_namespace(prefix_namespace(pushed, namespace), "kcf_tracker/debug/image")
        actions.append(viewer("rqt_image_view", namespace, [make_namespace_absolute(topic)]))
    return actions


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    # Includes share their arguments. Without the group, the next one would get our defaults.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=nodes)])])
