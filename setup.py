from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

package = ElementTree.parse("package.xml")

setup(
    name="kcf_ros",
    version=package.findtext("version"),
    description=package.findtext("description"),
    maintainer=package.findtext("maintainer"),
    maintainer_email=package.find("maintainer").get("email"),
    license=package.findtext("license"),
    packages=find_packages(include=["kcf_ros", "kcf_ros.*"]),
    package_data={"kcf_ros": ["py.typed", "core/appearance/weights.npz"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/kcf_ros"]),
        ("share/kcf_ros", ["package.xml"]),
        ("share/kcf_ros/launch", glob("launch/*.launch.py")),
        ("share/kcf_ros/config", glob("config/*")),
        # colcon puts the entry points in lib/kcf_ros, for `ros2 run`, and only bin on the path.
        ("bin", ["resource/kcf"]),
    ],
    # For pip. A robot gets the same libraries from the rosdep keys in package.xml.
    install_requires=[
        "matplotlib",
        "numpy",
        "opencv-python-headless",
        "pillow",
        "PyYAML",
        "scikit-image",
        "scipy",
        "tqdm",
    ],
    extras_require={
        "bags": ["rosbags>=0.11,<0.12"],
        "peers": ["opencv-contrib-python-headless", "trackers>=2.6"],
        "test": ["hypothesis", "psutil", "pytest"],
    },
    entry_points={
        "console_scripts": [
            "demo_camera = kcf_ros.entry:demo_camera",
            "follower_example = kcf_ros.entry:follower_example",
            "gimbal_example = kcf_ros.entry:gimbal_example",
            "kcf = kcf_ros.entry:kcf",
            "picker = kcf_ros.entry:picker",
            "tracker_node = kcf_ros.entry:tracker_node",
        ]
    },
)
