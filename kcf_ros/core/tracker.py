"""The tracking loop for one target."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

import numpy as np

from kcf_ros.core.clock import Clock
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Model
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence.identity import Identity
from kcf_ros.core.presence.judge import Judge, Verdict
from kcf_ros.core.presence.phases import Doubting, Following, Phase, Searching, Step
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.search import Search
from kcf_ros.core.result import Result, State
from kcf_ros.core.settings.presets import preset_config
from kcf_ros.core.settings.tracker import TrackerConfig


class Tracker:
    """Follows one target. A bad box or image raises ValueError and changes nothing."""

    # Set by `init`.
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

    def init(
        self, image: np.ndarray | Frame, box: Iterable[float], stamp: float | None = None
    ) -> Result:
        """Start, or start again, on `box`: x, y, width and height."""
        frame = Frame.of(image)
        start = frame.admit(Box.checked(box))
        clock = Clock()
        clock.tick(stamp)
        self._clock = clock
        self._start(frame, start)
        return self._result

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

    def recognise(self, identity: Identity) -> None:
        """Judge by these views too: a detector has vouched for them."""
        self._judge.memory.recognise(identity)

    def give_up(self, reason: str) -> None:
        """Something else knows that the box isn't on the target: go back, and search."""
        memory, now = self._judge.memory, self._clock.now
        search = Search(memory, self._motion, self._motion.box, reason)
        self._phase = Searching(memory.trusted.model, search, now, now)

    def _start(self, frame: Frame, box: Box) -> None:
        model, now = Model(self._config, frame, box), self._clock.now
        self._phase = Following(model)
        self._judge = Judge(frame, box, model, now)
        self._bounds, self._motion = frame.bounds, Motion(box, now)
        self._built_for = self._config
        self._result = Result(box, State.TRACKING, 1.0, 0.0, np.zeros((1, 1), np.float32))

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
        search = phase.search
        if isinstance(phase, Doubting):
            # The peak may have leapt to anything, and a robot must not leap after it.
            result = Result(
                self._motion.box, phase.state, verdict.chance, verdict.psr, response, search.region
            )
            return result.doubted(self._config.loss.min_confidence, search.cause)
        return Result(
            search.lead, phase.state, 0.0, verdict.psr, response, search.region, search.cause
        )
