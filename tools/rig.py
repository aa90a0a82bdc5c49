"""A tracker node in a process of its own, and a node of ours that talks to it over DDS.

Shared by the tests, the node benchmark and the stress script.
"""

import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2DArray

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.ros.demo import private_network
from kcf_ros.ros.images import to_message
from kcf_ros.ros.messages import box_message

NODE = (sys.executable, "-m", "kcf_ros.entry", "tracker_node")
_NUMBERS = itertools.count()


def start_ros() -> None:
    if not rclpy.ok():
        os.environ.update(private_network())
        rclpy.init(args=[])


def header_at(seconds: float) -> Header:
    header = Header(frame_id="camera")
    header.stamp.sec, header.stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
    return header


class Rig:
    """Topic names are relative to its namespace; `~/` stands for the tracker's."""

    def __init__(
        self, namespace: str | None = None, defaults: Mapping[str, object] | None = None
    ) -> None:
        start_ros()
        self._defaults = defaults or {}  # parameters of every tracker that it launches
        self.namespace = namespace or f"/rig_{os.getpid()}_{next(_NUMBERS)}"
        self.node = rclpy.create_node("rig", namespace=self.namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.stamp = 100.0
        self._processes: list[psutil.Popen] = []
        self._publishers: dict[str, Any] = {}
        self._clients: dict[str, Any] = {}
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._log.touch()

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            if process.poll() is None:
                process.send_signal(signal.SIGINT)  # a launcher then ends its children
                process.resume()
                psutil.wait_procs([process], 5)
            if process.poll() is None:
                process.kill()
                process.wait()
        self.executor.shutdown()
        self.node.destroy_node()
        self._folder.cleanup()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def spawn(
        self, command: Sequence[object], environment: Mapping[str, str] | None = None
    ) -> psutil.Popen:
        """Start a process that ends with the rig, at the latest."""
        with self._log.open("a") as log:
            merged = {**os.environ, "ROS_LOG_DIR": self._folder.name, **(environment or {})}
            process = psutil.Popen(
                [*map(str, command)], env=merged, stdout=log, stderr=subprocess.STDOUT
            )
        self._processes.append(process)
        return process

    def launch(
        self,
        parameters: Mapping[str, object] | None = None,
        arguments: Sequence[object] = (),
        program: Sequence[object] = NODE,
        environment: Mapping[str, str] | None = None,
    ) -> "Rig":
        values = [
            part
            for name, value in {**self._defaults, **(parameters or {})}.items()
            for part in ("-p", f"{name}:={value}")
        ]
        command = [*program, "--ros-args", "-r", f"__ns:={self.namespace}", *arguments, *values]
        self.process = self.spawn(command, environment)
        return self

    def connect(self) -> "Rig":
        self.answers = self.listen("~/detections", Detection2DArray)
        return self

    def stop(self, number: int = signal.SIGINT) -> int:
        self.process.send_signal(number)
        return self.process.wait(20)

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def wait(self, condition: Callable[[], Any], what: str, timeout: float = 20) -> Any:
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {timeout} s for {what}. The log:\n{self.log}")
            self.executor.spin_once(timeout_sec=0.01)
        return value

    def spin(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.executor.spin_once(timeout_sec=left)

    def meet(self) -> None:
        """Wait until the tracker has matched all that we have made; DDS drops what it sends before.

        Our endpoints are announced in order, so an answer to a newer client is the proof.
        """
        client = self.node.create_client(GetParameters, _name("~/get_parameters"))
        self.wait(client.service_is_ready, "the tracker's services")
        asked = [client.call_async(GetParameters.Request())]
        again = self.node.create_timer(
            0.25, lambda: asked.append(client.call_async(GetParameters.Request()))
        )
        self.wait(lambda: any(future.done() for future in asked), "the tracker to discover us")
        self.node.destroy_timer(again)
        self.node.destroy_client(client)

    def listen(self, topic: str, kind: type, qos: Any = 200) -> list[Any]:
        """Return a list that grows by the topic's messages."""
        messages: list[Any] = []
        subscription = self.node.create_subscription(kind, _name(topic), messages.append, qos)
        self.wait(lambda: self.node.count_publishers(subscription.topic_name), f"{topic} to appear")
        self.meet()
        return messages

    def publisher(self, topic: str, kind: type, qos: Any = 10) -> Any:
        if topic not in self._publishers:
            publisher = self._publishers[topic] = self.node.create_publisher(
                kind, _name(topic), qos
            )
            self.wait(publisher.get_subscription_count, f"a subscriber to {topic}")
            self.meet()
        return self._publishers[topic]

    def unpublish(self, topic: str) -> None:
        self.node.destroy_publisher(self._publishers.pop(topic))

    def tell(self, topic: str, message: Any) -> None:
        """Publish, and give the tracker time to take it in before what is sent next."""
        self.publisher(topic, type(message)).publish(message)
        self.spin(0.01)
        self.get("preset")

    def pick(self, box: Sequence[float]) -> None:
        message: BoundingBox2D = box_message(Box(*box))
        self.tell("~/init_bbox", message)

    def show(self, image: Any, stamp: float | None = None, topic: str = "image") -> Any:
        """Send an array or an image message as the next frame, and return the answer to it."""
        self.stamp = self.stamp + 1 / 30 if stamp is None else stamp
        message: Image = to_message(image, Header()) if isinstance(image, np.ndarray) else image
        message.header = header_at(self.stamp)
        publisher = self.publisher(topic, type(message))
        self.answers.clear()
        publisher.publish(message)
        return self.wait(
            lambda: next(
                (answer for answer in self.answers if answer.header == message.header), None
            ),
            "the answer to a frame",
        )

    def call(self, service: str, kind: Any, **fields: object) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, _name(service))
            self.wait(self._clients[service].service_is_ready, service)
            self.meet()
        future = self._clients[service].call_async(kind.Request(**fields))
        self.wait(future.done, f"an answer from {service}")
        return future.result()

    def get(self, name: str) -> Any:
        return parameter_value_to_python(
            self.call("~/get_parameters", GetParameters, names=[name]).values[0]
        )

    def set(self, values: Mapping[str, object]) -> Any:
        parameters = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        answer = self.call(
            "~/set_parameters_atomically", SetParametersAtomically, parameters=parameters
        )
        self.get("preset")
        return answer.result


def _name(topic: str) -> str:
    return topic.replace("~/", "kcf_tracker/")
