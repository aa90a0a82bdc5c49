"""The tracking loop for one target: locate, judge, rescale, learn."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kcf_ros.core.clock import MAX_MODEL_STEP, Clock, Tick
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.camera_motion import scene_shift
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.features import preload
from kcf_ros.core.model.glance import Glance
from kcf_ros.core.model.model import Model
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence.identity import Identity
from kcf_ros.core.presence.judge import Judge, Verdict
from kcf_ros.core.presence.phases import Doubting, Following, Gliding, Lost, Phase, Searching, Step
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.search import Search
from kcf_ros.core.result import Result, State
from kcf_ros.core.settings.presets import preset_config
from kcf_ros.core.settings.tracker import TrackerConfig


class _Lesson(NamedTuple):
    """A frame that has been answered, and is yet to be learnt."""

    step: Step
    verdict: Verdict
    model: Model
    is_changing: bool  # in size, shape or angle


class Tracker:
    """Follows one target. A bad box, image or stamp raises ValueError and changes nothing.

    A caller that has a `Clock` gives its ticks as stamps, so that no second clock follows it.
    """

    # Set by `init`.
    _clock: Clock
    _tick: Tick  # of the latest frame; all times here are model time
    _speed: float  # of model time when the target was last seen
    _frame: Frame  # the latest
    _examined: Frame  # the latest on which a search didn't rest
    _looked_at: float  # when the last full look was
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
        self._lessons: list[_Lesson] = []

    @property
    def config(self) -> TrackerConfig:
        return self._config

    def configure(self, config: TrackerConfig) -> None:
        """Change settings and keep the target. Stages are rebuilt once it is in plain view."""
        preload(config.features)
        self._config = config
        if isinstance(phase := getattr(self, "_phase", None), Gliding):
            self._phase = Following(phase.model)  # so that they hold from the next frame

    def init(
        self, image: np.ndarray | Frame, box: Iterable[float], stamp: float | Tick | None = None
    ) -> Result:
        """Start, or start again, on `box`: x, y, width and height."""
        frame, clock = Frame.of(image), Clock()
        start = frame.admit(Box.checked(box))
        self._tick, self._clock = _tick_of(stamp, clock), clock
        self._lessons.clear()
        self._start(frame, start)
        return self._result

    def update(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        """`stamp` is seconds on any clock. Without stamps, frames come 30 times a second."""
        result = self.answer(image, stamp)
        self.learn()
        return result

    def answer(self, image: np.ndarray | Frame, stamp: float | Tick | None = None) -> Result:
        """The first half of `update`. The image must stay as it is until `learn`."""
        self.learn()
        step = self._begin(Frame.of(image), stamp)
        if isinstance(self._phase, Searching) and self._phase.is_resting(step):
            return self._result
        before, self._examined = self._examined, self._frame
        if isinstance(self._phase, Gliding) and (box := self._phase.follow(step)):
            return self._glide(box)
        if isinstance(self._phase, Following):
            verdict = self._look(step)
        if not isinstance(self._phase, Following):  # so a poor frame gets a second look at once
            self._motion = self._motion.swung(*scene_shift(before, self._frame))
            step = step._replace(motion=self._motion)
            verdict = self._look(step)
        if isinstance(self._phase, Following):
            fit = self._phase.model.rescale(step.frame, verdict.location, step.seconds)
            box = fit.box.centred_within(step.frame.bounds)
            self._motion = step.motion.moved_to(box, step.now, fit.turn)
            self._speed = self._tick.speed
            self._lessons.append(_Lesson(step, verdict, self._phase.model, fit.is_changing))
        self._result = self._report(verdict)
        return self._result

    def learn(self) -> None:
        """The second half of `update`, which can wait until the answer has been sent."""
        if not self._lessons:
            return
        step, verdict, model, is_changing = self._lessons.pop()
        box, angle = self._motion.box, self._motion.angle
        model.learn(step.frame, verdict.location, box, step.seconds, step.belief(verdict))
        self._judge.learn(step.frame, verdict, model, step.now, step.seconds)
        if verdict.chance < RULES.sure or is_changing:
            return
        if self._config is not self._built_for:
            self._rebuild()
        elif (until := step.next_look(self._tick.period)) > step.now + self._tick.period:
            self._phase = Gliding(model, Glance(self._frame.turned(angle), box), until)

    def recognise(self, identity: Identity) -> None:
        """Judge by these views too: a detector has vouched for them."""
        self._judge.memory.recognise(identity)

    def give_up(self, reason: str) -> None:
        """Something else knows that the box isn't on the target: go back, and search."""
        self._lessons.clear()
        memory, now = self._judge.memory, self._tick.now
        self._phase = Searching(Search(memory, self._motion, reason), now)
        self._result = self._result.lost(reason)

    def _start(self, frame: Frame, box: Box) -> None:
        model, now = Model(self._config, frame, box), self._tick.now
        self._phase, self._judge = Following(model), Judge(frame, box, model, now)
        self._frame = self._examined = frame
        self._looked_at, self._motion, self._speed = now, Motion.starting(box, now), 1.0
        self._built_for = self._config
        self._result = Result(box, State.TRACKING, 1.0, 0.0, np.zeros((1, 1), np.float32))

    def _rebuild(self) -> None:
        if dataclasses.replace(self._built_for, loss=self._config.loss) != self._config:
            self._start(self._frame, self._motion.box.turned(self._motion.angle))
        self._built_for = self._config

    def _begin(self, frame: Frame, stamp: float | Tick | None) -> Step:
        if not hasattr(self, "_frame"):
            raise RuntimeError("call init() with a box before update()")
        last, self._tick = self._tick, _tick_of(stamp, self._clock)
        # The target moved during dropped frames, but they are no samples to learn from.
        self._looked_at += max(self._tick.now - last.now - MAX_MODEL_STEP, 0.0)
        before, self._frame, now = self._frame, frame, self._tick.now
        if frame.bounds != before.bounds:
            zoom = frame.width / before.width, frame.height / before.height
            self._motion = self._motion.zoomed(*zoom)
            self._result = dataclasses.replace(self._result, box=self._result.box.zoomed(*zoom))
            if not isinstance(self._phase, Following):
                self._phase.search.zoom(*zoom)
        if isinstance(self._phase, Lost):
            guise = self._phase.search.guise
            box = Box.around(
                *self._motion.box.centre, guise.size[0] * frame.width, guise.size[1] * frame.height
            )
            self._motion = self._motion._replace(box=box, angle=guise.angle)
        turned, memory = frame.turned(self._motion.angle), self._judge.memory
        return Step(turned, now, now - self._looked_at, self._motion, memory, self._config)

    def _glide(self, box: Box) -> Result:
        self._motion = motion = self._motion.moved_to(box, self._tick.now)
        self._speed = self._tick.speed
        last, upright = self._result, box.turned(motion.angle)
        self._result = Result(
            upright,
            last.state,
            last.confidence,
            last.psr,
            last.response,
            None,
            "",
            self._velocity(),
            motion.angle,
        )
        return self._result

    def _velocity(self) -> tuple[float, float]:
        """In pixels a real second."""
        across, down = self._motion.velocity
        return across * self._speed, down * self._speed

    def _look(self, step: Step) -> Verdict:
        """Locate and judge where the phase says, and go on to the next phase."""
        phase = self._phase
        locations = [phase.model.locate(step.frame, box) for box in phase.places(step)]
        clutter = None if isinstance(phase, Following) else phase.search.clutter
        verdicts = [
            self._judge.assess(step.frame, each, step.motion, step.now, clutter)
            for each in locations
        ]
        verdicts.sort(key=lambda verdict: -verdict.odds)
        self._phase, self._looked_at = phase.after(step, verdicts), step.now
        return verdicts[0]

    def _report(self, verdict: Verdict) -> Result:
        phase, motion, response = self._phase, self._motion, verdict.location.response
        response.flags.writeable = False

        def result(
            box: Box, confidence: float, region: Box | None = None, reason: str = ""
        ) -> Result:
            upright, moves = box.turned(motion.angle), (self._velocity(), motion.angle)
            return Result(
                upright, phase.state, confidence, verdict.psr, response, region, reason, *moves
            )

        if isinstance(phase, Following):
            return result(motion.box, verdict.chance)
        search = phase.search
        if isinstance(phase, Doubting):
            # The peak may have leapt to anything, and a robot must not leap after it.
            doubtful = result(motion.expected(self._tick.now)[0], verdict.chance, search.region)
            return doubtful.doubted(self._config.loss.min_confidence, search.cause)
        return result(search.lead, 0.0, search.region, search.cause)


def _tick_of(stamp: float | Tick | None, clock: Clock) -> Tick:
    if isinstance(stamp, Tick):
        return stamp
    clock.tick(stamp)
    return clock.latest
