"""The tracker node: wires topics to a `Pipeline`."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Sequence
from typing import Any

from geometry_msgs.msg import Point
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from vision_msgs.msg import BoundingBox2D, Detection2D

from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.faults import contained
from kcf_ros.messages.input_warnings import input_warnings
from kcf_ros.messages.pipeline import Answer, Pipeline
from kcf_ros.messages.repeats import RepeatedFrameError
from kcf_ros.messages.watchdog import Watchdog
from kcf_ros.parameters import NODE_NAME, Parameters
from kcf_ros.ros.event_log import EventLog
from kcf_ros.ros.health import Health
from kcf_ros.ros.inputs import Input, detector_types
from kcf_ros.ros.outputs import Outputs
from kcf_ros.ros.parameter_server import NodeWithOverrides, ParameterServer
from kcf_ros.ros.runner import DELIVERY_SECONDS, run
from kcf_ros.ros.services import refuse_impossible_transitions
from kcf_ros.ros.spatial import Spatial

_WATCH_PERIOD = 0.2  # seconds
_REPORT_PERIOD = 1.0  # seconds
_SMALL_FRAME_BYTES = 256_000  # Best effort delivers so much between processes of one host.
_SILENCE_WARNING = 3.0  # seconds; discovery alone may take one or two
_DEPTH_QUEUE = 10  # images; the newest alone is often not that of the frame in hand


class TrackerNode(NodeWithOverrides):
    def __init__(self, overrides: Sequence[Parameter] = (), **options: Any) -> None:
        super().__init__(NODE_NAME, overrides, **options)
        # These come first: Kilted calls destroy_node even if a bad parameter ends this constructor.
        self._health = health = Health(self)
        self._outputs = Outputs(self, health)
        reconfigure = contained("a setting", health.note_error)(self._reconfigure)
        parameters = ParameterServer(self, reconfigure).current
        self._config = parameters.node
        self._spatial = Spatial(self, health, parameters.node.publish_tf)
        self._events = EventLog(self.get_logger().info)
        self._pipeline = Pipeline(
            parameters,
            warn=health.warn,
            on_fault=health.note_error,
            on_event=self._events.add,
            on_answer=self._publish,
            on_late_fix=self._spatial.publish_positions,
        )
        self._watchdog = Watchdog()
        # It is empty unless the node is active. The camera comes first.
        self._inputs: list[Input] = []
        self._refusal = ""  # It says why the newest frame was not usable.
        self._frames_are_small = False
        self._activity = "IDLE"
        self.create_service(Trigger, "~/reset", self._on_reset)
        refuse_impossible_transitions(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # Simulated time stops with its camera.
        for period, part, callback in (
            (_WATCH_PERIOD, "the watchdog", self._watch),
            (_REPORT_PERIOD, "/diagnostics", self._report),
        ):
            self.create_timer(period, contained(part, health.note_error)(callback), clock=steady)
        if self._config.autostart:
            self.trigger_configure()
            self.trigger_activate()

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._subscribe()
        except Exception as error:  # rclpy would swallow it without a word.
            self.get_logger().error(f"can't activate: {error}")
            self._pause()
            return TransitionCallbackReturn.FAILURE
        self.get_logger().info(f"preset {self._config.preset} on {self._inputs[0].topic}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pause()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pause()
        self._pipeline.clean_up()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def destroy_node(self) -> None:
        if self._outputs.has_target:
            self._withdraw(NoPose.INACTIVE)
            time.sleep(DELIVERY_SECONDS)
        super().destroy_node()

    def _subscribe(self) -> None:
        def add(topic: str, types: list[type], handle: Callable[[Any], None], **qos: Any) -> None:
            def guarded(message: Any) -> None:
                with self._pipeline.reading(topic):
                    handle(message)

            self._inputs.append(Input(self, topic, types, guarded, **qos))

        reliability = self._config.image_reliability
        if self._config.image_transport == "compressed":
            # It is resolved first, so that a remapping of `image` applies, as in image_transport.
            topic = f"{self.resolve_topic_name('image')}/compressed"
            add(topic, [CompressedImage], self._on_image, reliability=reliability)
        else:
            add("image", [Image], self._on_image, reliability=reliability)
        add(
            "depth",
            [Image, CompressedImage],
            self._pipeline.depth,
            reliability=reliability,
            depth=_DEPTH_QUEUE,
            drains=True,
        )
        add("camera_info", [CameraInfo], self._on_camera_info, may_be_latched=True)
        add("~/init_bbox", [BoundingBox2D], self._pipeline.init_bbox, depth=100)
        add("~/init_detection", [Detection2D], self._pipeline.init_detection, depth=100)
        for view in ("~/debug/image", "~/debug/image/compressed"):
            add(f"{view}_mouse_left", [Point], self._pipeline.click)
        add("~/detector", detector_types(), self._pipeline.detector)
        self._health.restart()
        self._watchdog = Watchdog()

    def _unsubscribe(self) -> None:
        while self._inputs:
            self._inputs.pop().close()

    def _pause(self) -> None:
        with contained("pausing", self._health.note_error):  # rclpy would swallow the error.
            self._unsubscribe()
            self._withdraw(NoPose.INACTIVE)

    def _withdraw(self, cause: NoPose) -> None:
        """Tell consumers that the last box no longer holds. The target itself is kept."""
        self._pipeline.interrupt()
        if self._outputs.has_target:
            header = self._present_header()
            self._outputs.publish_targets(header, [], {}, self._pipeline.tracker.is_locked, cause)
            self._spatial.withdraw(header)

    def _present_header(self) -> Header:
        sensor = self._pipeline.sensor
        frame_id = sensor.frame_id if sensor else ""
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=frame_id)

    def _reconfigure(self, parameters: Parameters) -> None:
        old, new = self._config, parameters.node
        self._config = new
        self._pipeline.configure(parameters)
        self._spatial.publish_tf = new.publish_tf
        inputs = ("image_transport", "image_reliability", "image_geometry")
        if self._inputs and any(getattr(old, name) != getattr(new, name) for name in inputs):
            self._unsubscribe()
            self._subscribe()

    def _on_image(self, message: Image | CompressedImage) -> None:
        started, header = time.perf_counter(), message.header
        try:
            answer = self._pipeline.image(message)
        except ValueError as error:
            is_repeat = isinstance(error, RepeatedFrameError)
            self._health.skip_frame(header, "repeated" if is_repeat else "unreadable")
            # Frames that arrive show that the link is not to blame for a stall.
            self._refusal, self._frames_are_small = str(error), False
            raise
        self._watchdog.feed()
        self._health.count_frame(header, time.perf_counter() - started)
        self._refusal = ""
        self._frames_are_small = (
            isinstance(message, CompressedImage) and len(message.data) < _SMALL_FRAME_BYTES
        )
        self._activity = answer.targets[0].result.state.name if answer.targets else "IDLE"
        self._outputs.publish_debug(answer, self._pipeline.tracker, self._config.debug)

    def _publish(self, answer: Answer) -> None:
        header, _, targets, fix, no_pose, _ = answer
        positions = fix.positions if fix else {}
        is_locked = self._pipeline.tracker.is_locked
        self._outputs.publish_targets(header, targets, positions, is_locked, no_pose)
        if fix:
            self._spatial.publish(fix, self._pipeline.locator)

    def _on_camera_info(self, message: CameraInfo) -> None:
        self._pipeline.camera_info(message, self._inputs[0].topic)

    def _on_reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._pipeline.reset()
        self.get_logger().info("reset")  # A bag holds no service calls, so a replay reads this.
        response.success, response.message = True, "all targets dropped"
        return response

    @property
    def _is_stalled(self) -> bool:
        return bool(self._inputs) and self._watchdog.is_stalled(self._config.stall_timeout)

    def _watch(self) -> None:
        if self._is_stalled:
            self._withdraw(NoPose.NO_FRAMES)
            # On a lossy link a reliable stream stands still for seconds, waiting for a repair.
            self._inputs[0].is_lossy |= self._frames_are_small
        for subscription in self._inputs:
            subscription.refresh()

    def _report(self) -> None:
        self._events.tick(time.monotonic())
        for subscription in self._inputs:
            if mismatch := subscription.mismatch():
                self._health.warn(mismatch)
        pipeline, silence, stall = self._pipeline, self._watchdog.silence, None
        if self._is_stalled:
            stall = f"no usable frame for {silence:.0f} s on {self._inputs[0].describe()}"
            stall += f"; the last was refused: {self._refusal}" if self._refusal else ""
            if silence > _SILENCE_WARNING:
                self._health.warn(stall)
            is_locked = pipeline.tracker.is_locked
            self._outputs.publish_silence(self._present_header(), is_locked, NoPose.NO_FRAMES)
        elif self._inputs:
            self._health.check_age()
            self._spatial.check(pipeline.missing_calibration)
            for warning in input_warnings(pipeline):
                self._health.warn(warning)
        shares = {
            "frames with depth (%)": pipeline.depth_monitor.paired.percent,
            "tracked frames with a pose (%)": pipeline.posed.percent,
        }
        self._health.report(self._activity if self._inputs else "INACTIVE", stall, shares)


def main() -> int:
    # The launch file gives these. As ROS arguments they would merge into a section of the
    # parameter file, and lose to any section after it.
    parser = argparse.ArgumentParser(prog="tracker_node", allow_abbrev=False)
    parser.add_argument("--preset", help="beats any parameter file")
    parser.add_argument("--use-sim-time", action=argparse.BooleanOptionalAction, help="likewise")
    given = vars(parser.parse_known_args()[0])
    overrides = [Parameter(name, value=value) for name, value in given.items() if value is not None]
    run(lambda: TrackerNode(overrides))
    return 0
