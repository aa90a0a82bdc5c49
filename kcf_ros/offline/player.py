"""A bag's records into the node's own pipeline, with the warnings that the node would give."""

from __future__ import annotations

import traceback
from collections import Counter
from collections.abc import Callable

from kcf_ros.core.fusion.events import Event
from kcf_ros.core.geometry.locator import Fix
from kcf_ros.footage.bag import Record, Topic
from kcf_ros.messages.input_warnings import input_warnings
from kcf_ros.messages.pipeline import Answer, Pipeline
from kcf_ros.messages.watchdog import Watchdog
from kcf_ros.offline.console import say
from kcf_ros.offline.topics import ResetLog
from kcf_ros.parameters import Parameters
from kcf_ros.text import without_values

_SHOWN_WARNINGS = 3  # So many warnings of each kind are shown.


class Player:
    """It feeds records to a `Pipeline`. The recorder's clock stands in for the node's."""

    def __init__(
        self,
        parameters: Parameters,
        methods: dict[Topic, str],
        resets: ResetLog,
        on_event: Callable[[float, Event], None],
        on_late_fix: Callable[[Fix], None],
    ) -> None:
        self._methods, self._resets, self._camera = methods, resets, next(iter(methods))
        self._time = 0.0
        self._watchdog = Watchdog(lambda: self._time)
        self._counts: Counter[str] = Counter()
        self._input_faults: set[str] = set()  # These kinds of warning held on the last frame.
        self.pipeline = Pipeline(
            parameters,
            warn=self._warn,
            on_fault=self._note_fault,
            on_event=lambda event: on_event(self._time, event),
            on_late_fix=on_late_fix,
        )

    def feed(self, record: Record) -> Answer | None:
        """Return the answer, if the record was a readable frame."""
        topic, self._time, message = record
        pipeline, method = self.pipeline, self._methods[topic]
        if self._watchdog.is_stalled(pipeline.parameters.node.stall_timeout):
            pipeline.interrupt()
        if method == "reset":
            if self._resets.is_reset(record):
                pipeline.reset()
            return None
        with pipeline.reading(topic.name):
            if method == "image":
                answer = pipeline.image(message)
                self._watchdog.feed()
                self._check_inputs()
                return answer
            if method == "camera_info":
                pipeline.camera_info(message, self._camera.name)
            else:
                getattr(pipeline, method)(message)
        return None

    def sum_up(self) -> None:
        if left_out := sum(max(count - _SHOWN_WARNINGS, 0) for count in self._counts.values()):
            say(f"warning: {left_out} more like those above")

    def _check_inputs(self) -> None:
        """Give the warnings of the node's diagnostics, each as it begins to hold."""
        warnings = {without_values(text): text for text in input_warnings(self.pipeline)}
        for kind, text in warnings.items():
            if kind not in self._input_faults:
                self._warn(text)
        self._input_faults = set(warnings)

    def _warn(self, text: str) -> None:
        kind = without_values(text)
        self._counts[kind] += 1
        if self._counts[kind] <= _SHOWN_WARNINGS:
            say(f"warning: {self._time:.2f} s into the bag, {text}")

    def _note_fault(self, part: str, error: Exception) -> None:
        """Report an unexpected error and go on, as the node does."""
        if isinstance(error, OSError):  # One of the replay's own outputs has failed.
            raise error
        if not self._counts[part]:
            traceback.print_exception(error)
        self._counts[part] = 1
        self._warn(f"unexpected error in {part}: {type(error).__name__}")
