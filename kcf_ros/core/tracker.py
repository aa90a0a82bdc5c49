"""The tracking loop for one target: locate, assess, resize, learn."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.keyframes import Check
from kcf_ros.core.appearance.network import load_network
from kcf_ros.core.clock import MAX_MODEL_STEP, NOMINAL_RATE, Clock, Tick
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.camera_motion import scene_shift
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.features import preload
from kcf_ros.core.model.model import Model
from kcf_ros.core.model.template_match import TemplateMatch
from kcf_ros.core.motion import Growth, Motion
from kcf_ros.core.presence.assessor import Assessor
from kcf_ros.core.presence.confidence import Assessment, Step
from kcf_ros.core.presence.phases import Cause, Doubt, Phase
from kcf_ros.core.presence.search import Search
from kcf_ros.core.result import Result, State
from kcf_ros.core.settings.presets import preset_config
from kcf_ros.core.settings.tracker import TrackerConfig

_LARGE_CORRECTION = 0.5  # box sides, summed over the edges, that call for another check at once
_LARGE_TURN = 0.2  # radians that do the same
_CLEAR_TURN = 0.06  # radians from which the scale stage measures the turn too
_MOVED = 0.1  # box sides of movement and growth from which a slight correction is applied too
_TURNED = 0.02  # radians of a measured turn that do the same
_FAST_PATH_CHANCE = 0.9  # from which the next frames may take the fast path
_SAME_PLACE = 0.8  # IoU from which the template match and the filter differ only by their errors
_SNAPSHOTS = 2  # of the filter, taken with the memory's entries; a loss goes back to the oldest


class _Snapshot(NamedTuple):
    model: Model
    shape: Box  # the box, in shares of the frame
    angle: float


class _PendingUpdate(NamedTuple):
    """It holds a frame that has been answered, and is yet to be learnt."""

    step: Step
    assessment: Assessment
    is_changing: bool  # fast, in size, shape or angle


class Tracker:
    """It follows one target. A bad box, image or stamp raises ValueError and changes nothing.

    A caller that has a `Clock` gives its ticks as stamps, so that no second clock follows it.
    """

    # Set by `init`.
    _clock: Clock
    _tick: Tick  # of the latest frame; all times here are model time
    _speed: float  # of model time when the target was last seen
    _frame: Frame  # the latest
    _examined: Frame  # the latest on which a search didn't rest
    _located_at: float  # when the filter last ran
    _model: Model
    _snapshots: deque[_Snapshot]
    _assessor: Assessor
    _motion: Motion
    _corrected: Box  # as the network last left it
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
        load_network()
        self._config = choice
        self._pending: _PendingUpdate | None = None
        self._fast_path: TemplateMatch | None = None
        self._doubt: Doubt | None = None

    @property
    def config(self) -> TrackerConfig:
        return self._config

    def configure(self, config: TrackerConfig) -> None:
        """Change settings and keep the target. Stages are rebuilt once it is in plain view."""
        preload(config.features)
        self._config, self._fast_path = config, None

    def init(
        self, image: np.ndarray | Frame, box: Iterable[float], stamp: float | Tick | None = None
    ) -> Result:
        """Start, or start again, on `box`: x, y, width and height."""
        frame, clock = Frame.of(image), Clock()
        start = frame.admit(Box.checked(box))
        self._tick, self._clock = _tick_of(stamp, clock), clock
        self._pending = self._fast_path = self._doubt = None
        self._frame = self._examined = frame
        self._located_at = now = self._tick.now
        self._motion, self._speed = Motion.starting(start, now), 1.0
        self._assessor, self._corrected = Assessor(frame, start, now), start
        self._build(frame)
        self._result = Result(start, State.TRACKING, 1.0, 0.0, np.zeros((1, 1), np.float32))
        return self._result

    def update(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        """`stamp` is seconds on any clock. Without stamps, frames come 30 times a second."""
        result = self.answer(image, stamp)
        self.learn()
        return result

    def answer(self, image: np.ndarray | Frame, stamp: float | Tick | None = None) -> Result:
        """Do the first half of `update`. The image must stay as it is until `learn`."""
        self.learn()
        step = self._begin(Frame.of(image), stamp)
        if self._doubt and self._doubt.is_resting(step):
            return self._result
        before, self._examined = self._examined, self._frame
        matched = self._match_template(step)
        if matched and step.seconds < self._fast_path_seconds:
            return self._repeat(matched)
        self._located_at = step.now
        if not self._doubt:
            start = matched or step.motion.predict(step.now, self._config.window.momentum)
            assessment = self._assessor.assess(step, self._model.locate(step.frame, start))
            if step.passes(assessment):
                return self._follow(step, assessment, matched)
            self._doubt = self._open_doubt(Cause.of(step, assessment).value, Phase.DOUBTING)
        # Only now is the camera's motion worth its cost.
        self._motion = self._motion.shifted(*scene_shift(before, self._frame))
        return self._search(step._replace(motion=self._motion), self._doubt)

    def learn(self) -> None:
        """Do the second half of `update`, which can wait until the answer has been sent."""
        if hasattr(self, "_frame"):
            self._assessor.memory.catch_up(self._tick.now)
        if not self._pending:
            return
        (step, assessment, is_changing), self._pending = self._pending, None
        box, chance = self._motion.box, assessment.chance
        frame, least = self._frame.turned(self._motion.angle), step.loss.min_confidence
        # A frame is not learnt at all at the least confidence, and fully at certainty.
        belief = max(chance - least, 0) / (1 - least) if step.loss.enabled and least < 1 else 1.0
        self._model.learn(frame, assessment.location, box, step.seconds, belief)
        if self._assessor.learn(step, assessment):
            self._snapshots.append(self._snapshot())
        if chance < _FAST_PATH_CHANCE or is_changing:
            self._fast_path = None
        elif self._config is not self._built_for:
            if dataclasses.replace(self._built_for, loss=self._config.loss) != self._config:
                self._build(frame)
            self._built_for = self._config
        elif not self._fast_path and self._fast_path_seconds > self._tick.period:
            self._fast_path = TemplateMatch(frame, box)

    def expect(self, box: Box, gate: float) -> None:
        """Something else knows where an unseen target is, to within about `gate` pixels."""
        if self._doubt:
            self._motion = self._motion._replace(prior=(box, gate))

    def give_up(self, reason: str) -> None:
        """Something else knows that the box isn't on the target: go back, and search."""
        self._pending = None
        self._doubt = self._open_doubt(reason, Phase.SEARCHING)
        self._go_back()
        self._result = self._result.lost(reason)

    def _build(self, frame: Frame) -> None:
        self._model, self._built_for = Model(self._config, frame, self._motion.box), self._config
        self._snapshots = deque([self._snapshot()], _SNAPSHOTS)

    def _snapshot(self) -> _Snapshot:
        shape = self._motion.box.zoomed(1 / self._frame.width, 1 / self._frame.height)
        return _Snapshot(self._model.snapshot(), shape, self._motion.angle)

    def _begin(self, frame: Frame, stamp: float | Tick | None) -> Step:
        if not hasattr(self, "_frame"):
            raise RuntimeError("call init() with a box before update()")
        last, self._tick = self._tick, _tick_of(stamp, self._clock)
        # The target moved during dropped frames, but they are no samples to learn from.
        self._located_at += max(self._tick.now - last.now - MAX_MODEL_STEP, 0.0)
        before, self._frame, now = self._frame, frame, self._tick.now
        if frame.bounds != before.bounds:
            zoom = frame.width / before.width, frame.height / before.height
            self._motion = self._motion.zoomed(*zoom)
            self._result = dataclasses.replace(self._result, box=self._result.box.zoomed(*zoom))
            if self._doubt:
                self._doubt.zoom(*zoom)
        turned = frame.turned(self._motion.angle)
        return Step(turned, now, now - self._located_at, self._motion, self._config)

    @property
    def _fast_path_seconds(self) -> float:
        """Half a period is taken off, so that the filter's next run falls on the nearest frame."""
        return self._config.window.interval / NOMINAL_RATE - self._tick.period / 2

    def _match_template(self, step: Step) -> Box | None:
        if not self._fast_path:
            return None
        # When the filter is due, the match only gives the velocity, and needn't be a close one.
        is_due = step.seconds >= self._fast_path_seconds
        age = 0.0 if is_due else step.seconds * NOMINAL_RATE / self._config.window.interval
        box = self._fast_path.find(step.frame, step.motion.predict(step.now, 1), age)
        return box and box.centred_within(step.frame.bounds)

    def _follow(self, step: Step, assessment: Assessment, matched: Box | None) -> Result:
        """Resize a box that has passed, correct its edges, and leave the frame to be learnt."""
        location, check = assessment.location, assessment.check
        is_checked = check.time == step.now
        if is_checked and abs(check.turn) > _CLEAR_TURN:
            self._model.expect_turn()
        # An occluder's edge would pass for a change of size, so no time counts while there is one.
        seconds = 0.0 if check.is_covered else step.seconds
        fit = self._model.rescale(step.frame, location, seconds)
        box = fit.box.centred_within(step.frame.bounds)
        # Where the filter only corrects the template's drift, the template has the velocity.
        is_confirmed = matched and matched.iou(location.box) > _SAME_PLACE
        self._move(matched if matched and is_confirmed else box, fit.turn)
        # The filter's own error would walk the box off a target at rest, so the template stays.
        is_at_rest = is_confirmed and location.is_still and fit.box[2:] == location.box[2:]
        is_corrected = is_checked and self._needs_correction(box, check)
        if is_corrected or fit.turn or not is_at_rest:
            self._motion, self._fast_path = self._motion._replace(box=box), None
        is_changing = (is_corrected and self._correct(step.frame, assessment)) or fit.is_changing
        if check.is_covered:
            self._motion = self._motion._replace(growth=Growth())
        elif fit.is_measured:
            self._motion = self._motion.with_size_measured()
        self._pending = _PendingUpdate(step, assessment, is_changing)
        return self._report(self._motion.box, State.TRACKING, assessment.chance, assessment)

    def _needs_correction(self, box: Box, check: Check) -> bool:
        """A slight correction of a box at rest is mostly the network's own error."""
        change = box.distance(self._corrected) + abs(box.side - self._corrected.side)
        return change > _MOVED * box.side or abs(check.turn) > _TURNED or not check.is_slight

    def _correct(self, frame: Frame, assessment: Assessment) -> bool:
        """Apply the network's edges and turn, as no velocity. Return True if they are far off."""
        scale, check, motion = self._config.scale, assessment.check, self._motion
        if not scale.edges or scale.kind == "none":
            return False
        gain = scale.edges * check.reliability
        box = check.corrected(assessment.box, frame.angle, gain, scale.aspect)
        # The scale stage has measured the same change, and gets the rest of the weight.
        zoom = (motion.box.side / assessment.box.side) ** (1 - gain)
        box = box.resized(zoom, zoom).centred_within(frame.bounds)
        if not self._model.allows(frame, motion.box, box):
            return False
        turn = check.turn * scale.rotation
        angle = max(motion.angle - frame.angle, turn, key=abs) + frame.angle
        self._motion, self._corrected = motion._replace(box=box, angle=angle), box
        if is_far := check.correction > _LARGE_CORRECTION or abs(turn) > _LARGE_TURN:
            self._assessor.forget()
        return is_far

    def _open_doubt(self, reason: str, phase: Phase) -> Doubt:
        self._motion, self._fast_path = self._motion._replace(growth=Growth()), None
        box, assessor = self._motion.box, self._assessor
        search = Search(
            assessor.keyframes, box, assessor.memory.distractors(box, self._motion.angle)
        )
        return Doubt(search, reason, self._tick.now, phase)

    def _search(self, step: Step, doubt: Doubt) -> Result:
        was_lost = doubt.phase is not Phase.DOUBTING
        if not (places := doubt.places(step, self._tick.period)):
            box, region = doubt.search.estimate.turned(step.motion.angle), doubt.search.region
            self._result = dataclasses.replace(self._result, box=box, search_region=region)
            return self._result
        candidates = [self._assessor.examine(step, box, self._model) for box in places]
        candidates.sort(key=lambda each: -each.odds)
        doubt.advance(step, candidates)
        best = candidates[0]
        if doubt.phase is Phase.RECOVERED:
            return self._recover(step, best, was_lost)
        if doubt.phase is Phase.DOUBTING:
            # The peak may have leapt to anything, and a robot must not leap after it.
            expected = step.motion.expected(step.now)[0]
            result = self._report(expected, State.UNCERTAIN, best.chance, best)
            self._result = result.doubted(step.loss.min_confidence, doubt.reason)
            return self._result
        if not was_lost:
            self._go_back()
        return self._report(doubt.search.estimate, State.LOST, 0.0, best)

    def _go_back(self) -> None:
        """Whatever the filter has lately learnt may be an occluder, so it is left behind."""
        model, shape, angle = self._snapshots[0]
        size = shape.zoomed(self._frame.width, self._frame.height)[2:]
        self._model = model.snapshot()
        self._snapshots = deque([self._snapshots[0]], _SNAPSHOTS)
        self._motion = self._motion._replace(
            box=Box.around(*self._motion.box.centre, *size), angle=angle
        )

    def _recover(self, step: Step, found: Assessment, was_lost: bool) -> Result:
        self._doubt = None
        self._assessor.forget()
        self._move(found.box)
        if was_lost:
            self._motion = self._motion._replace(velocity=(0.0, 0.0))
        if not found.location.agrees_with(found.box):
            self._model = Model(self._built_for, step.frame, found.box)
        elif not was_lost:
            # Otherwise a target that has changed would be doubted and found again on every frame.
            self._pending = _PendingUpdate(step, found, is_changing=True)
        return self._report(found.box, State.TRACKING, found.chance, found)

    def _move(self, box: Box, turn: float = 0.0) -> None:
        self._motion = self._motion.moved_to(box, self._tick.now, turn)
        self._speed = self._tick.speed

    def _repeat(self, box: Box) -> Result:
        """Return the last result at a new place."""
        self._move(box)
        last, angle = self._result, self._motion.angle
        self._result = Result(
            box.turned(angle),
            last.state,
            last.confidence,
            last.psr,
            last.response,
            None,
            "",
            self._velocity(),
            angle,
        )
        return self._result

    def _report(self, box: Box, state: State, confidence: float, assessment: Assessment) -> Result:
        response, angle, doubt = assessment.location.response, self._motion.angle, self._doubt
        response.flags.writeable = False
        region, reason = (doubt.search.region, doubt.reason) if doubt else (None, "")
        self._result = Result(
            box.turned(angle),
            state,
            confidence,
            assessment.psr,
            response,
            region,
            reason,
            self._velocity(),
            angle,
        )
        return self._result

    def _velocity(self) -> tuple[float, float]:
        """Return the velocity in pixels a real second."""
        across, down = self._motion.velocity
        return across * self._speed, down * self._speed


def _tick_of(stamp: float | Tick | None, clock: Clock) -> Tick:
    if isinstance(stamp, Tick):
        return stamp
    clock.tick(stamp)
    return clock.latest
