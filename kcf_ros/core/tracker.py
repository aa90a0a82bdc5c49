"""The tracking loop for one target."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Model
from kcf_ros.core.presence.confidence import Judge, Verdict, in_view
from kcf_ros.core.presence.origin import Origin
from kcf_ros.core.presence.recovery import Recovery, Trusted
from kcf_ros.core.settings.presets import preset_config
from kcf_ros.core.settings.tracker import TrackerConfig

_TRUST_CONFIDENCE = 0.75  # a frame this sure may become the one to go back to
_TRUST_INTERVAL = 8
_SLIDE_FRAMES = 45  # about how long a slide takes to show
_RECENT_RATE = 0.08  # of the running mean of confidence
_WHOLE = 0.8  # a doubtful box with less of it in the image than this is leaving
_REJOIN_MARGIN = 0.13  # asked on top of the usual confidence, to end a doubt without a search
_LEAP, _LEAP_COST = 0.5, 0.55  # in target sides, and confidence for each side beyond that
# Learning slows from full speed at the trusted confidence to this share at the lower one.
_NO_BELIEF, _LEAST_BELIEF = 0.3, 0.2


class State(enum.Enum):
    TRACKING = "tracking"
    UNCERTAIN = "uncertain"
    LOST = "lost"


@dataclasses.dataclass(frozen=True)
class Result:
    box: Box  # the best estimate, also when lost
    state: State
    confidence: float  # 0..1
    psr: float
    response: np.ndarray = dataclasses.field(repr=False, compare=False)  # zero shift in the middle
    search_region: Box | None = None  # where this frame was searched, while in doubt


class Tracker:
    """Follows one target. A bad box or image raises ValueError and changes nothing."""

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
        self._recovery: Recovery | None = None  # while in doubt
        self._probation: Recovery | None = None  # for a while after a doubt has ended
        self._velocity = (0.0, 0.0)
        self._trusted: Trusted

    @property
    def config(self) -> TrackerConfig:
        return self._config

    def configure(self, config: TrackerConfig) -> None:
        """Change settings and keep the target. Stages are rebuilt once it is in plain view."""
        self._config = config

    @property
    def expected_box(self) -> Box:
        """Where motion alone puts the target."""
        return self._recovery.expected if self._recovery else self._box

    def init(
        self, image: np.ndarray | Frame, box: Iterable[float], stamp: float | None = None
    ) -> None:
        """Start, or start again, on `box`: x, y, width and height."""
        frame, start = Frame.of(image), Box.checked(box)
        shown = start.intersection(frame.bounds)
        if min(shown.width, shown.height) < 2:
            size = f"{frame.width}x{frame.height}"
            raise ValueError(f"box {start} must cover at least 2x2 px of the {size} image")
        self._start(frame, start if shown.area > 0.75 * start.area else shown)

    def update(self, image: np.ndarray | Frame, stamp: float | None = None) -> Result:
        frame = Frame.of(image)
        if self._bounds is None:
            raise RuntimeError("call init() with a box before update()")
        if frame.bounds != self._bounds:
            self._change_resolution(frame, self._bounds)
        loss, recovery = self._config.loss, self._recovery
        if recovery is None or recovery.frames <= loss.uncertain_frames or not loss.enabled:
            expected = self._predict()
            verdict = self._judge.assess(frame, self._model.locate(frame, expected), not recovery)
            if not loss.enabled or self._is_convincing(verdict, expected):
                if loss.enabled and self._origin.is_abandoned(
                    frame, self._box, self._model.separation, self._trusted.surroundings
                ):
                    return self._doubt(frame, verdict, self._start_over())
                if self._probation and loss.enabled:
                    verdict = self._second_guess(frame, verdict, self._probation)
                return self._follow(frame, verdict)
            self._move(frame, verdict.location.box)
            self._velocity = (0.0, 0.0)
            if recovery is None:
                # Setting a search up is a frame's work, and many doubts last no longer.
                self._recovery = Recovery(self._trusted, expected)
                return self._doubt(frame, verdict, self._recovery)
        verdict, is_found = recovery.search(frame, self._box, loss)
        if not is_found:
            return self._doubt(frame, verdict, recovery)
        self._resume(recovery, verdict)
        return self._follow(frame, verdict)

    def _start(self, frame: Frame, box: Box) -> None:
        model = Model(self._config, frame, box)
        self._model, self._judge = model, Judge(frame, box, model.locate(frame, box))
        self._bounds, self._box, self._velocity = frame.bounds, box, (0.0, 0.0)
        self._recovery = self._probation = None
        self._recent_confidence = _TRUST_CONFIDENCE
        self._built_for = self._config
        self._trust(frame)
        self._origin = Origin(self._trusted)

    def _predict(self) -> Box:
        momentum = self._config.window.momentum
        return self._box.moved(self._velocity[0] * momentum, self._velocity[1] * momentum)

    def _is_convincing(self, verdict: Verdict, expected: Box) -> bool:
        loss, box = self._config.loss, verdict.location.box
        # When the target vanishes, the peak leaps to whatever is most like it.
        leap = max(box.distance(expected) / box.side - _LEAP, 0)
        # A turn wears confidence down, and an occluder cuts it.
        needed = loss.min_confidence * self._recent_confidence + _LEAP_COST * leap
        if self._recovery:
            if self._recovery.is_stranger(box):
                return False
            needed += _REJOIN_MARGIN
        return verdict.confidence >= min(needed, 1) and verdict.signs.psr >= loss.min_psr

    def _follow(self, frame: Frame, verdict: Verdict) -> Result:
        """The target is found: rescale, and learn as far as the frame can be believed."""
        location, loss = verdict.location, self._config.loss
        self._recovery = None
        self._move(frame, self._model.rescale(frame, location, 1/30))
        belief = (verdict.confidence - _NO_BELIEF) / (_TRUST_CONFIDENCE - _NO_BELIEF)
        belief = min(max(belief, _LEAST_BELIEF), 1.0) if loss.enabled else 1.0
        self._model.learn(frame, location, self._box, 1/30, belief)
        self._judge.learn(verdict, belief)
        self._recent_confidence += _RECENT_RATE * (verdict.confidence - self._recent_confidence)
        self._untrusted_frames += 1
        if verdict.confidence >= _TRUST_CONFIDENCE:
            if self._config is not self._built_for:
                self._rebuild(frame)
            if self._untrusted_frames >= _TRUST_INTERVAL and loss.enabled:
                self._trust(frame)
        return _result(self._box, State.TRACKING, verdict.confidence, verdict)

    def _doubt(self, frame: Frame, verdict: Verdict, recovery: Recovery) -> Result:
        loss, expected = self._config.loss, recovery.expected
        is_whole = in_view(frame, expected, _WHOLE)
        if recovery.frames <= loss.uncertain_frames and is_whole:
            # The peak may have leapt to anything, and a robot must not leap after it.
            confidence = min(verdict.confidence, loss.min_confidence)
            return _result(expected, State.UNCERTAIN, confidence, verdict, recovery.region)
        self._move(frame, recovery.estimate)
        self._velocity = (0.0, 0.0)
        return _result(self._box, State.LOST, 0.0, verdict, recovery.region)

    def _resume(self, recovery: Recovery, verdict: Verdict) -> None:
        """Go back to the trusted model: whatever was learnt since may show the occluder."""
        self._model, self._judge = recovery.model.snapshot(), recovery.judge.snapshot()
        self._box, self._velocity = verdict.location.box, (0.0, 0.0)
        self._untrusted_frames, self._probation = 0, recovery
        self._recent_confidence = verdict.confidence

    def _start_over(self) -> Recovery:
        """Only the first view is still good, and the target has been gone for a while."""
        self._trusted, self._probation = self._origin.trusted, None
        self._origin = Origin(self._trusted)
        size = self._trusted.surroundings.target[2:]
        frames = max(_SLIDE_FRAMES, self._config.loss.uncertain_frames + 1)
        self._recovery = Recovery(self._trusted, Box.around(*self._box.centre, *size), frames)
        return self._recovery

    def _second_guess(self, frame: Frame, verdict: Verdict, recovery: Recovery) -> Verdict:
        if recovery.is_settled:
            self._probation = None
        elif better := recovery.challenge(frame, verdict.location.box, self._config.loss):
            self._resume(recovery, better)
            return better
        return verdict

    def _move(self, frame: Frame, box: Box) -> None:
        (x, y), (old_x, old_y) = box.centre, self._box.centre
        x, y = min(max(x, 0), frame.width), min(max(y, 0), frame.height)
        self._velocity = (self._velocity[0] + x - old_x) / 2, (self._velocity[1] + y - old_y) / 2
        self._box = Box.around(x, y, box.width, box.height)

    def _trust(self, frame: Frame) -> None:
        self._trusted = Trusted.take(self._model, self._judge, frame, self._box, self._config.loss)
        self._untrusted_frames = 0

    def _rebuild(self, frame: Frame) -> None:
        if dataclasses.replace(self._built_for, loss=self._config.loss) != self._config:
            self._start(frame, self._box)
        self._built_for = self._config

    def _change_resolution(self, frame: Frame, old: Box) -> None:
        zoom = frame.width / old.width, frame.height / old.height
        self._bounds, self._box, self._velocity = frame.bounds, self._box.zoomed(*zoom), (0.0, 0.0)
        self._trusted = self._trusted.zoomed(*zoom)
        self._origin = Origin(self._origin.trusted.zoomed(*zoom))
        self._probation = None
        if self._recovery:
            self._recovery.zoom(*zoom)


def _result(
    box: Box, state: State, confidence: float, verdict: Verdict, region: Box | None = None
) -> Result:
    response = verdict.location.response
    response.flags.writeable = False
    return Result(box, state, confidence, verdict.signs.psr, response, region)
