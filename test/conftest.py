import importlib.util
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kcf_ros.entry import prepare_process

prepare_process()

ROOT = Path(__file__).resolve().parent.parent
sys.path += [str(ROOT / "tools"), str(ROOT / "tools/training")]
# For the programs that tests start.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

HAS_ROS = importlib.util.find_spec("rclpy") is not None
collect_ignore = [] if HAS_ROS else ["ros"]


def pytest_terminal_summary(terminalreporter):
    if not HAS_ROS:
        terminalreporter.write_line("SKIPPED test/ros: rclpy is not installed; use `make test`")


@pytest.fixture(scope="session")
def sequences():
    """Open a real sequence by name."""
    from kcf_ros.footage.sequence import open_sequence

    return lambda name: open_sequence(str(footage_folder("KCF_SEQUENCES", name)))


@pytest.fixture(scope="session")
def crowds():
    """Open a real sequence in MOTChallenge's layout by name."""
    from kcf_ros.footage.crowd import open_crowds

    return lambda name: open_crowds(footage_folder("KCF_CROWDS", name))[0]


def footage_folder(variable, name):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a folder of annotated sequences")
    if not (folder := Path(os.environ[variable], name)).is_dir():
        pytest.skip(f"{variable} has no {name}")
    return folder
