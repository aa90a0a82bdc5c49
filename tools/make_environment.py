"""Build a virtual environment for a machine without ROS: make_environment.py NAME FOLDER.

NAME is a file of tools/requirements. `jazzy` and `kilted` get real rclpy and Fast DDS from wheels,
and message packages generated from tools/interfaces. Nothing here is installed on a robot.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
MANIFEST = """<package format="3">
  <name>{name}</name><version>0.0.0</version><description>For tests.</description>
  <maintainer email="nobody@example.com">kcf_ros</maintainer><license>Apache-2.0</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def check_machine() -> None:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("The ROS wheels are for Linux x86-64 only. Source a ROS 2 installation instead.")
    if not (3, 10) <= sys.version_info[:2] <= (3, 12):
        sys.exit(
            f"The ROS wheels need Python 3.10 to 3.12, not {platform.python_version()}. "
            "Name one: make setup PYTHON=python3.12"
        )
    if not shutil.which(os.environ.get("CXX", "c++")):
        sys.exit("No C++ compiler to build vision_msgs with. On Ubuntu: apt install g++")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit("No Python headers to build vision_msgs with. On Ubuntu: apt install python3-dev")


def run(folder: Path, *command: object) -> None:
    """Run a program of the environment, and show its output only if it fails."""
    # The wheels mark a prepared process in the environment; another prefix must not inherit that.
    foreign = ("_ROS_WHEELS_BOOTSTRAP_COMPLETE", "LD_LIBRARY_PATH", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in foreign}
    environment["PATH"] = f"{folder / 'bin'}{os.pathsep}{environment['PATH']}"
    environment["AMENT_PREFIX_PATH"] = str(folder)
    arguments = [str(part) for part in command]
    done = subprocess.run(arguments, env=environment, text=True, capture_output=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nFailed: {' '.join(arguments)}")


def prepare_prefix(folder: Path) -> None:
    """Make the environment a ROS prefix that CMake and rclpy accept."""
    packages = next(folder.glob("lib/python3*/site-packages"))
    # The wheels' CMake files name include folders of the host that built them.
    for export in folder.glob("share/*/cmake/*Export.cmake"):
        text = export.read_text()
        text = re.sub(r'/opt/python/[^";]*/numpy/[^";]*', f"{packages}/numpy/core/include", text)
        text = re.sub(r'/opt/python/[^";]*', sysconfig.get_path("include"), text)
        export.write_text(text)
    (packages / "ament_prefix.pth").write_text(
        'import os, sys; os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)\n'
    )


def build_messages(folder: Path, name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source, build = Path(scratch, name), Path(scratch, "build")
        shutil.copytree(TOOLS / "interfaces" / name, source)
        shutil.copy(TOOLS / "interfaces/CMakeLists.txt", source)
        (source / "package.xml").write_text(MANIFEST.format(name=name))
        definitions = {
            "PACKAGE": name,
            "BUILD_TESTING": "OFF",
            "CMAKE_INSTALL_PREFIX": folder,
            "CMAKE_PREFIX_PATH": folder,
            "Python3_EXECUTABLE": folder / "bin/python",
        }
        options = [f"-D{key}={value}" for key, value in definitions.items()]
        run(folder, "cmake", "-G", "Ninja", "-S", source, "-B", build, *options)
        run(folder, "cmake", "--build", build, "--target", "install")


def main() -> None:
    name, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    has_ros = name in ("jazzy", "kilted")
    if has_ros:
        check_machine()
    print(f"Installing the {name} packages into {folder}", flush=True)
    venv.create(folder, clear=(folder / "pyvenv.cfg").exists(), with_pip=True, symlinks=True)
    (folder / "COLCON_IGNORE").touch()
    run(folder, "pip", "install", "-r", TOOLS / "requirements" / f"{name}.txt")
    if has_ros:
        prepare_prefix(folder)
        for package in ("tf2_msgs", "vision_msgs", "yolo_msgs"):
            print(f"Generating {package}", flush=True)
            build_messages(folder, package)
        editable = ["--no-deps", "--no-build-isolation", "--use-pep517", "-e", TOOLS.parent]
        run(folder, "pip", "install", *editable)


if __name__ == "__main__":
    main()
