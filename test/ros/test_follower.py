"""The examples' limits, stops and live settings, and the follower in a closed loop."""

import csv
import math
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from geometry_msgs.msg import PoseStamped, TwistStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rig import Rig, header_at
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from kcf_ros.footage.animation import recording
from kcf_ros.simulation.world import DETECTOR_DEATH, DURATION, PERSON, STRANGER

PROGRAM = sys.executable, "-m", "kcf_ros.entry"
STEP = 0.1  # seconds


class Bench:
    """An example alone, on the test's clock. It takes the tracker's name, which the rig calls."""

    def __init__(self, rig, name, parameters, topic, kind):
        self.rig, self.time = rig, 100.0
        rig.launch(
            {"use_sim_time": True, **parameters}, ["-r", "__node:=kcf_tracker"], (*PROGRAM, name)
        )
        self.commands = rig.listen(topic, kind)

    def set(self, **values):
        parameters = [
            Parameter(name, value=each).to_parameter_msg() for name, each in values.items()
        ]
        return self.rig.call("~/set_parameters", SetParameters, parameters=parameters).results[-1]

    def tick(self, seconds=STEP):
        self.time += seconds
        self._tell("/clock", Clock(clock=header_at(self.time).stamp))

    def _tell(self, topic, message):
        """The example has one thread, so its reply shows that it has had a turn at the message."""
        self.rig.publisher(topic, type(message)).publish(message)
        self.rig.spin(0.005)
        self.rig.get("gain")

    def send(self, topic, message, age=0.0):
        """Return the newest command once the example has had the message."""
        self.tick()
        message.header = header_at(self.time - age)
        self._tell(topic, message)
        self.rig.get("gain")
        return self.commands[-1] if self.commands else None


@pytest.fixture(scope="module")
def follower():
    with Rig() as rig:
        yield Bench(rig, "follower_example", {"stamped": True}, "cmd_vel", TwistStamped)


def see(bench, ahead, right=0.0, times=1, age=0.0):
    """The speeds forwards and to the left, after this many poses."""
    pose = PoseStamped()
    pose.pose.position.x, pose.pose.position.z = right, ahead
    for _ in range(times):
        command = bench.send("~/pose", pose, age)
    return command.twist.linear.x, command.twist.angular.z


def test_the_follower_keeps_to_its_limits_which_change_while_it_runs(follower):
    assert see(follower, 4.0, 4.0, times=8) == pytest.approx((0.5 * math.cos(math.pi / 4), -1.0))
    assert follower.commands[-1].header.frame_id == "base_link"
    assert follower.set(max_speed=0.8).successful
    assert see(follower, 5.0, times=7) == pytest.approx((0.8, 0.0))
    assert see(follower, 1.0, times=10) == (0.0, 0.0), "it doesn't reverse"
    assert follower.set(distance=0.5, gain=1).successful
    assert see(follower, 1.0, times=7) == pytest.approx((0.5, 0.0))
    # A stop is no ramp, and one may come at any time on a machine that stalls.
    rows = [
        (
            each.header.stamp.sec + each.header.stamp.nanosec / 1e9,
            each.twist.linear.x,
            each.twist.angular.z,
        )
        for each in follower.commands
    ]
    changes = np.abs(np.diff(rows, axis=0))[np.any(np.array(rows)[1:, 1:], axis=1)]
    assert (changes[:, 1:] <= changes[:, :1] * (1.0, 3.0) + 1e-6).all()
    for name, value in {
        "max_speed": -1,
        "distance": math.nan,
        "gain": "high",
        "stamped": False,
    }.items():
        result = follower.set(**{name: value})
        assert not result.successful and name in result.reason
    assert follower.rig.get("max_speed") == 0.8


@pytest.mark.parametrize("fault", ["silence", "stale", "not a number", "stopped clock", "exit"])
def test_the_follower_stops(follower, fault):
    assert see(follower, 5.0, times=3)[0] > 0
    if fault == "silence":
        follower.tick(0.3)
        assert see(follower, 5.0) == (0, 0), "it has stopped, and starts again from rest"
    elif fault == "stale":
        assert see(follower, 5.0, times=4, age=0.5) == (0, 0)
    elif fault == "not a number":
        assert see(follower, math.nan, times=4) == (0, 0)
    elif fault == "exit":
        assert follower.rig.stop() == 0
    follower.rig.wait(lambda: follower.commands[-1].twist.linear.x == 0, "the stop")


def test_a_bad_setting_ends_the_follower_with_one_line(rig):
    assert (
        rig.launch({"max_speed": -1}, program=(*PROGRAM, "follower_example")).process.wait(60) == 1
    )
    assert rig.log == "error: max_speed must be a number from 0 to 10, got -1\n"


def test_the_gimbal_stays_within_its_travel_with_and_without_feedback():
    with Rig() as rig:
        bench = Bench(rig, "gimbal_example", {"max_pan": 0.5}, "~/speeds", JointState)

        def aim(pan, tilt):
            angles = JointState(name=["pan", "tilt"], position=[pan, tilt], velocity=[0.0, 0.0])
            return tuple(bench.send("~/angles", angles).velocity)

        pans, tilts = np.cumsum([aim(1.0, -1.0) for _ in range(12)], axis=0).T * STEP
        assert 0.45 < pans[-1] <= 0.52 and tilts[-1] < -3, "only pan is limited"
        assert bench.set(min_tilt=-0.4, gain=2).successful
        bench.send(
            "joint_states", JointState(name=["wheel", "tilt", "pan"], position=[9.0, -0.5, 0.6])
        )
        assert aim(1.0, -1.0) == (0, 0)
        assert aim(-0.5, 0.5) == (-1, 1), "the way back is free"
        assert not bench.set(max_pan=-0.1).successful


def test_a_robot_follows_a_person_past_a_stranger_and_stops_when_the_detector_dies(tmp_path):
    command = [*PROGRAM, "demo", "--scene", "follow", "--table", "run.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0 and (tmp_path / "demo.mp4").stat().st_size, done.stderr
    rows = list(csv.DictReader((tmp_path / "run.csv").read_text().splitlines()))

    def column(*names):
        return np.array([[float(row[name]) for name in names] for row in rows]).squeeze()

    time, robot, poses = column("time"), column("x", "y"), column("pose_x", "pose_y")
    person, stranger = (np.array([*map(each.position, time)]) for each in (PERSON, STRANGER))
    distance = np.linalg.norm(person - robot, axis=1)
    has_pose = ~np.isnan(poses[:, 0])
    assert time[-1] > DURATION - 0.2
    detour = np.linalg.norm(stranger - robot, axis=1) + np.linalg.norm(stranger - person, axis=1)
    assert (detour - distance).min() < 0.02, "the stranger passes between them"
    # The stranger is never nearer to the person than this, so no pose is the stranger's.
    assert np.linalg.norm(stranger - person, axis=1).min() > 0.5
    assert np.linalg.norm(poses - person, axis=1)[has_pose].max() < 0.3
    assert has_pose[(time > 8) & (time < DETECTOR_DEATH)].mean() > 0.8, "found again, and kept"
    assert distance.min() > 1.8 and distance[time < DETECTOR_DEATH].max() < 4.5
    assert distance[(time > 13) & (time < 13.5)] == pytest.approx(2.0, abs=0.2), "at rest"
    # A detector is silent after 2 s. The follower waits 0.25 s, and the base brakes for 0.5 s.
    speeds = column("speed", "turn_speed")
    assert speeds[(time > DETECTOR_DEATH - 0.5) & (time < DETECTOR_DEATH), 0].max() > 0.3
    assert not speeds[time > DETECTOR_DEATH + 3.2].any()


def test_an_animation_is_thinned_and_keeps_its_pace(tmp_path):
    for _ in range(2):  # The second replaces the first.
        with recording(tmp_path / "run.webp", 30) as append:
            for index in range(30):
                append(np.full((300, 800, 3), (8 * index, 0, 255), np.uint8))
    with PIL.Image.open(tmp_path / "run.webp") as animation:
        assert animation.n_frames == 10 and animation.size == (680, 255)
        assert animation.convert("RGB").getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=8)
        assert animation.info["duration"] == 100
