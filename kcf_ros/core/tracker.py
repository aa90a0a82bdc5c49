"""The tracking loop for one target."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

import numpy as np

from kcf_ros.core.clock import Clock
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.camera_motion import scene_shift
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
    _frame: Frame  # the latest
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
        self._lessons: list[tuple[Verdict, Step, Model]] = []  # the frame that is yet to be learnt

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
        self._lessons.clear()
        self._start(frame, start)
        return self._result

    def update(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        """`stamp` is seconds on any clock. Without stamps, frames come 30 times a second."""
        result = self.answer(image, stamp)
        self.learn()
        return result

    def answer(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        """The first half of `update`: locate, judge and rescale. The image must outlast `learn`."""
        self.learn()
        frame = Frame.of(image)
        seconds = self._begin(frame, stamp)
        before, was_following = self._frame, isinstance(self._phase, Following)
        self._frame = frame
        verdict = self._find(seconds) if was_following else None
        if not isinstance(self._phase, Following):
            # A poor frame gets a wider second look at once.
            self._motion = self._motion.swung(*scene_shift(before, frame))
            verdict = self._find(seconds)
        if not verdict:  # a long search rests on most frames
            return self._result
        if isinstance(self._phase, Following):
            step, model = self._step(seconds), self._phase.model
            fit = model.rescale(step.frame, verdict.location, seconds)
            moved = step.motion.moved_to(fit.box.centred_within(frame.bounds), step.now)
            self._motion = moved._replace(angle=moved.angle + fit.turn)
            self._lessons.append((verdict, step, model))
        self._result = self._report(verdict)
        return self._result

    def learn(self) -> None:
        """The second half of `update`, which can wait until the answer has been sent."""
        if not self._lessons:
            return
        verdict, step, model = self._lessons.pop()
        frame, now, seconds, *_ = step
        model.learn(frame, verdict.location, self._motion.box, seconds, step.belief(verdict))
        self._judge.learn(frame, verdict, model, now, seconds)
        if self._config is not self._built_for and verdict.chance >= RULES.sure:
            self._rebuild(self._frame)

    def _step(self, seconds: float) -> Step:
        frame, memory = self._frame.turned(self._motion.angle), self._judge.memory
        return Step(frame, self._clock.now, seconds, self._motion, memory, self._config)

    def _find(self, seconds: float) -> Verdict | None:
        """Locate and judge where the phase says, and go on to the next phase."""
        step, phase = self._step(seconds), self._phase
        clutter = None if isinstance(phase, Following) else phase.search.clutter
        locations = [phase.model.locate(step.frame, box) for box in phase.places(step)]
        verdicts = [
            self._judge.assess(step.frame, each, step.motion, step.now, clutter)
            for each in locations
        ]
        if not verdicts:
            return None
        verdicts.sort(key=lambda verdict: -verdict.odds)
        self._phase = phase.after(step, verdicts)
        return verdicts[0]

    def recognise(self, identity: Identity) -> None:
        """Judge by these views too: a detector has vouched for them."""
        self._judge.memory.recognise(identity)

    def give_up(self, reason: str) -> None:
        """Something else knows that the box isn't on the target: go back, and search."""
        self._lessons.clear()
        memory, now = self._judge.memory, self._clock.now
        search = Search(memory, self._motion, reason)
        self._phase = Searching(memory.trusted.model, search, now, now)

    def _start(self, frame: Frame, box: Box) -> None:
        model, now = Model(self._config, frame, box), self._clock.now
        self._phase = Following(model)
        self._judge = Judge(frame, box, model, now)
        self._frame, self._motion = frame, Motion(box, now)
        self._built_for = self._config
        self._result = Result(box, State.TRACKING, 1.0, 0.0, np.zeros((1, 1), np.float32))

    def _begin(self, frame: Frame, stamp: float | None) -> float:
        if not hasattr(self, "_frame"):
            raise RuntimeError("call init() with a box before update()")
        seconds = self._clock.tick(stamp)
        if frame.bounds != self._frame.bounds:
            zoom = frame.width / self._frame.width, frame.height / self._frame.height
            self._motion = self._motion.zoomed(*zoom)
            if not isinstance(self._phase, Following):
                self._phase.search.zoom(*zoom)
        return seconds

    def _rebuild(self, frame: Frame) -> None:
        if dataclasses.replace(self._built_for, loss=self._config.loss) != self._config:
            self._start(frame, self._motion.box.turned(self._motion.angle))
        self._built_for = self._config

    def _report(self, verdict: Verdict) -> Result:
        phase, motion, response = self._phase, self._motion, verdict.location.response
        response.flags.writeable = False

        def result(
            box: Box, confidence: float, region: Box | None = None, reason: str = ""
        ) -> Result:
            upright, velocity = box.turned(motion.angle), motion.velocity
            return Result(
                upright,
                phase.state,
                confidence,
                verdict.psr,
                response,
                region,
                reason,
                velocity,
                motion.angle,
            )

        if isinstance(phase, Following):
            return result(motion.box, verdict.chance)
        search = phase.search
        if isinstance(phase, Doubting):
            # The peak may have leapt to anything, and a robot must not leap after it.
            doubtful = result(motion.expected(self._clock.now)[0], verdict.chance, search.region)
            return doubtful.doubted(self._config.loss.min_confidence, search.cause)
        return result(search.lead, 0.0, search.region, search.cause)
