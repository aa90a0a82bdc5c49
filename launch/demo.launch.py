"""The tracker and a demo camera that plays in a loop. Takes tracker.launch.py's arguments too."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    tracker = Path(__file__).with_name("tracker.launch.py")
    camera = Node(
        package="kcf_ros",
        executable="demo_camera",
        namespace=LaunchConfiguration("namespace", default=""),
        output="screen",
        arguments=[
            "--loop",
            ["--source=", LaunchConfiguration("source")],
            ["--box=", LaunchConfiguration("box")],
        ],
        remappings=[("image", LaunchConfiguration("image_topic", default="image"))],
        on_exit=Shutdown(),
    )
    actions = [
        DeclareLaunchArgument(
            "source", default_value="", description="Footage. By default, the built-in scene."
        ),
        DeclareLaunchArgument(
            "box",
            default_value="",
            description="x,y,w,h of the target, if there are no labels.",
        ),
        IncludeLaunchDescription(PythonLaunchDescriptionSource(str(tracker))),
        camera,
    ]
    return LaunchDescription([GroupAction(actions)])  # The group keeps our defaults in.
