"""The tracking loop for one target."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from kcf_ros.core.clock import Clock
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Model
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence.judge import Judge, Verdict
from kcf_ros.core.presence.phases import Doubting, Following, Phase, Step
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.result import Result
from kcf_ros.core.settings.presets import preset_config
from kcf_ros.core.settings.tracker import TrackerConfig


class Tracker:
    """Follows one target. A bad box or image raises ValueError and changes nothing."""

    # Set by `init`, and the last by `update`.
    _clock: Clock
    _phase: Phase
    _judge: Judge
    _motion: Motion
    _built_for: TrackerConfig
    _result: Result

    def __init__(
        self, config: TrackerConfig | str | None = None, *, preset: str | None = None
    ) -> None:
        if config is not None and preset is not None:
            raise ValueError("give a config or a preset; to vary a preset, use preset_config()")
        choice = config if preset is None else preset
        if not isinstance(choice, TrackerConfig):
            choice = preset_config("kcf" if choice is None else choice)
        self._config = choice
        self._bounds: Box | None = None

    @property
    def config(self) -> TrackerConfig:
        return self._config

    def configure(self, config: TrackerConfig) -> None:
        """Change settings and keep the target. Stages are rebuilt once it is in plain view."""
        self._config = config

    @property
    def expected_box(self) -> Box:
        """Where motion alone puts the target."""
        return self._motion.box

    def init(
        self, image: np.ndarray | Frame, box: Iterable[float], stamp: float | None = None
    ) -> None:
        """Start, or start again, on `box`: x, y, width and height."""
        frame, start = Frame.of(image), Box.checked(box)
        shown = start.intersection(frame.bounds)
        if min(shown.width, shown.height) < 2:
            size = f"{frame.width}x{frame.height}"
            raise ValueError(f"box {start} must cover at least 2x2 px of the {size} image")
        clock = Clock()
        clock.tick(stamp)
        self._clock = clock
        self._start(frame, start if shown.area > 0.75 * start.area else shown)

    def update(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        """`stamp` is seconds on any clock. Without stamps, frames come 30 times a second."""
        step = self._begin(Frame.of(image), stamp)
        frame, now, seconds, motion, _, config = step
        before = self._phase

        locations = [before.model.locate(frame, box) for box in before.places(step)]
        if not locations:  # a long search rests on most frames
            return self._result

        clutter = None if isinstance(before, Following) else before.search.clutter
        verdicts = [self._judge.assess(frame, each, motion, now, clutter) for each in locations]
        verdicts.sort(key=lambda verdict: -verdict.odds)
        self._phase, best = before.after(step, verdicts), verdicts[0]

        if isinstance(self._phase, Following):
            model = self._phase.model
            box = model.rescale(frame, best.location, seconds).centred_within(frame.bounds)
            self._motion = motion.moved_to(box, now) if self._phase is before else Motion(box, now)

            belief = step.belief(best)
            model.learn(frame, best.location, box, seconds, belief)
            self._judge.learn(frame, best, model, now, seconds)
            if config is not self._built_for and best.chance >= RULES.sure:
                self._rebuild(frame)
        self._result = self._report(best)
        return self._result

    def _start(self, frame: Frame, box: Box) -> None:
        model, now = Model(self._config, frame, box), self._clock.now
        self._phase = Following(model)
        self._judge = Judge(frame, box, model, now)
        self._bounds, self._motion = frame.bounds, Motion(box, now)
        self._built_for = self._config

    def _begin(self, frame: Frame, stamp: float | None) -> Step:
        if self._bounds is None:
            raise RuntimeError("call init() with a box before update()")
        seconds = self._clock.tick(stamp)
        if frame.bounds != self._bounds:
            zoom = frame.width / self._bounds.width, frame.height / self._bounds.height
            self._bounds, self._motion = frame.bounds, self._motion.zoomed(*zoom)
            if not isinstance(self._phase, Following):
                self._phase.search.zoom(*zoom)
        return Step(frame, self._clock.now, seconds, self._motion, self._judge.memory, self._config)

    def _rebuild(self, frame: Frame) -> None:
        if dataclasses.replace(self._built_for, loss=self._config.loss) != self._config:
            self._start(frame, self._motion.box)
        self._built_for = self._config

    def _report(self, verdict: Verdict) -> Result:
        phase, response = self._phase, verdict.location.response
        response.flags.writeable = False
        if isinstance(phase, Following):
            return Result(self._motion.box, phase.state, verdict.chance, verdict.psr, response)
        box, confidence = phase.search.lead, 0.0
        if isinstance(phase, Doubting):
            # The peak may have leapt to anything, and a robot must not leap after it.
            box = self._motion.box
            confidence = min(verdict.chance, math.nextafter(self._config.loss.min_confidence, 0))
        return Result(box, phase.state, confidence, verdict.psr, response, phase.search.region)
