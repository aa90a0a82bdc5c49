"""One target: a tracker on every frame, and what the detector says of its box."""

from __future__ import annotations

import enum
import math
from collections import deque

from kcf_ros.core.fusion.history import History, Moment
from kcf_ros.core.fusion.rules import RULES
from kcf_ros.core.fusion.runner import Runner
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import Result, State, Target
from kcf_ros.core.settings.tracker import TrackerConfig

_TRAIL = 20  # centres that are kept for drawing
# The reason of a target whose tracker holds a box that depth refuses.
COVERED = "something nearer is in front"


class Standing(enum.Enum):
    """A target's, with the detector. The values are the reasons that a user reads."""

    ALONE = "the detector doesn't know it, or is silent"
    AGREED = "the detector sees it"
    CONTESTED = "it can't be told from a bystander"
    AWAITING = "waiting for the detector to agree"
    HIDDEN = "the detector lost it behind something, or at the border"
    MISTAKEN = "the box looks more like a bystander"
    DENIED = "the detector doesn't see it in the box"
    UNCHECKED = "the detector is required, and has been silent"


_VOUCHED = Standing.AGREED, Standing.CONTESTED
# Only a detection ends these.
_VETOED = Standing.HIDDEN, Standing.MISTAKEN, Standing.DENIED, Standing.UNCHECKED


class Pursuit:
    """A large correction starts a successor on the detection's frame.

    It catches up over the next frames while the old tracker still answers, and then takes over.
    """

    def __init__(
        self,
        id: str,
        track: Track,
        config: TrackerConfig,
        moment: Moment,
        box: Box,
        *,
        is_picked: bool,
        is_detected: bool,
    ) -> None:
        self.id, self.track, self.is_picked = id, track, is_picked
        self.standing = Standing.AGREED if is_detected else Standing.ALONE
        self.state = State.TRACKING  # as last reported
        self.seen_at = moment.clock  # when it was last reported
        self._config = config
        self._runners = [Runner(config, moment, box)]  # the one that answers, and its successor
        self._has_answered = False
        self._misses = 0
        self._lost_at = -math.inf
        self._is_covered = False
        self._trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL)

    @property
    def is_catching_up(self) -> bool:
        return len(self._runners) > 1 or not self._has_answered

    @property
    def is_vouched_for(self) -> bool:
        return self.standing in _VOUCHED

    @property
    def is_withheld(self) -> bool:
        """Whether it was last reported LOST, though its tracker held a box."""
        is_held = self.standing not in _VETOED and self._runners[0].result.state is not State.LOST
        return is_held and self.state is State.LOST

    def configure(self, config: TrackerConfig) -> None:
        self._config = config
        for runner in self._runners:
            runner.tracker.configure(config)

    def sighting(self, moment: Moment) -> Box | None:
        """Where its tracker had it on a frame, if that can be believed."""
        return None if self.standing in _VETOED else self._runners[-1].sighting(moment)

    def place(self, moment: Moment) -> Box | None:
        """As `sighting`, but a frame from before its tracker started gets the first box."""
        if self.standing in _VETOED:
            return None
        return self.sighting(moment) or self._runners[-1].start_after(moment)

    def confirm(self, moment: Moment, box: Box) -> None:
        """Take in a detection of this target."""
        self._misses = 0
        if not self.is_catching_up:
            (runner,) = self._runners
            is_gone = self.standing in _VETOED or runner.result.state is State.LOST
            if start := box if is_gone else runner.correct(moment, box):
                self._runners.append(Runner(self._config, moment, start))
            elif moment.clock >= self._lost_at:
                self.standing = Standing.AGREED
        if self.standing in (Standing.ALONE, Standing.CONTESTED):
            self.standing = Standing.AGREED

    def miss(self, moment: Moment, *, is_contested: bool, is_hidden: bool) -> None:
        """An answer has no sure detection of it. `is_hidden` says that the answer shows why."""
        if self.standing is Standing.ALONE or self.standing in _VETOED:
            return
        self._misses += 1
        is_overdue = self._misses > 1 and self.track.unseen(moment.clock) > RULES.grace
        if is_hidden or is_overdue:
            is_denied = self.sighting(moment) and not (is_hidden or is_contested)
            self.veto(Standing.DENIED if is_denied else Standing.HIDDEN)
        elif is_contested and self.standing is Standing.AGREED:
            self.standing = Standing.CONTESTED

    def veto(self, standing: Standing) -> None:
        del self._runners[1:]
        self._runners[0].tracker.give_up(standing.value)
        self.standing, self._has_answered = standing, True

    def go_alone(self) -> None:
        """The detector has fallen silent."""
        self.standing, self._misses = Standing.ALONE, 0

    def cover(self) -> None:
        """The depth shows something clearly nearer in the box."""
        if not self._is_covered:
            self._runners[0].tracker.give_up("something nearer came in front")
        self._is_covered = True

    def uncover(self) -> None:
        self._is_covered = False

    def advance(self, history: History, steps: int) -> bool:
        """Follow the target into the newest frame. True if a successor took over."""
        runner, *successors = self._runners
        if not self._has_answered:
            self._has_answered = runner.catch_up(history, steps)
        elif self.standing not in _VETOED:
            runner.step(history.newest, history)
        return any(each.catch_up(history, steps) and self._hand_over() for each in successors)

    def learn(self) -> None:
        for runner in self._runners:
            runner.tracker.learn()

    def report(self, clock: float) -> Target | None:
        """None while a new target is still catching up."""
        if not self._has_answered:
            return None
        result = self._overrule(self._runners[0].result, clock)
        self.state = result.state
        if result.state is State.LOST:
            self._trail.clear()
        else:
            self.seen_at = clock
            self._trail.append(result.box.centre)
        return Target(self.id, self.track.class_id, result, tuple(self._trail))

    def _hand_over(self) -> bool:
        old, new = self._runners
        if new.result.state is State.LOST and self.standing not in _VETOED:
            self._runners = [old]  # it knows the target better
            return False
        if self.state is not State.LOST:
            new.ease_from(old.result.box)
        self._runners = [new]
        if self.standing is not Standing.ALONE:
            self.standing = Standing.AGREED
        return True

    def _overrule(self, result: Result, clock: float) -> Result:
        if self.standing in _VETOED:
            return result.lost(self.standing.value)
        if result.state is State.LOST:
            if self.is_vouched_for:
                self.standing, self._lost_at = Standing.AWAITING, clock
            return result
        if self.standing is Standing.AWAITING:
            return result.lost(self.standing.value)
        if self._is_covered:
            return result.lost(COVERED)
        if self.standing is Standing.CONTESTED:
            return result.doubted(self._config.loss.min_confidence, self.standing.value)
        return result
