"""One object, whether it is a target or a bystander, and its state machine."""

from __future__ import annotations

import enum
import math
from collections import Counter
from typing import TYPE_CHECKING

from kcf_ros.core.fusion.descriptor import Descriptor, describe
from kcf_ros.core.fusion.detections import Observation, Shape
from kcf_ros.core.fusion.events import Cause
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.reliability import Reliability
from kcf_ros.core.fusion.trajectory import CUT_DETECTION_NOISE, DETECTION_NOISE, Trajectory
from kcf_ros.core.imaging.boxes import Box

if TYPE_CHECKING:
    from kcf_ros.core.fusion.target_tracker import TargetTracker

_CROWD_SECONDS = 2.0  # An object is in a crowd for this long after others were detected with it.
_HIDDEN_SECONDS = 1.5  # After misses for this long, position alone no longer finds an object.


class Phase(enum.Enum):
    SEEN = enum.auto()  # The latest answer had it, or it was just picked.
    CONTESTED = enum.auto()  # Its detection could as well be another track's.
    MISSED = enum.auto()  # Its tracker goes on without the detector.
    UNCONFIRMED = enum.auto()  # Its tracker goes on, but the box is withheld.
    HIDDEN = enum.auto()  # Nothing follows it, but a detection nearby may still match.
    LOST = enum.auto()  # Only re-identification brings it back.


class Track:
    """Its boxes are in the history's reference pixels, and its times are seconds of footage."""

    def __init__(self, first: Observation, time: float) -> None:
        self.phase, self.cause = Phase.SEEN, Cause.HIDDEN  # The cause is that of a withheld box.
        self.target: TargetTracker | None = None  # A track that has one is a target.
        self.former_id = ""  # It last had this id as a target.
        self.first_box, self.born_at = first.box, time
        self.appeared_at = time  # This is its birth, or its latest return.
        self.trajectory = Trajectory(first.box, time)
        self.descriptor = Descriptor(first.colours, time, first.clear)
        self.reliability = Reliability(time)
        self.seen_at = self.sized_at = time  # Any detection sets one, a whole box both.
        self.located_at = time  # Whatever was detected elsewhere until then is another object.
        self.crowded_at = -math.inf  # Others were last detected together with it at this time.
        self.overlap = 1 - first.clear  # Others covered this share of it when it was last seen.
        self._votes: Counter[str] = Counter()

    @classmethod
    def detected(cls, first: Observation, stamped: StampedFrame) -> Track:
        track = cls(first._replace(box=first.measured), stamped.clock)
        if first.shape is Shape.CHANGED:
            track._reshape(first, stamped)
        track.reliability.note_hit(stamped.clock, was_in_view=False)
        track.vote(first.detection.class_id)
        return track

    @property
    def class_id(self) -> str:
        """Return the class that it has most often been given."""
        return max(self._votes, key=self._votes.__getitem__, default="")

    @property
    def is_picked(self) -> bool:
        return self.target is not None and self.target.is_picked

    @property
    def is_withheld(self) -> bool:
        return self.phase in (Phase.UNCONFIRMED, Phase.HIDDEN, Phase.LOST)

    @property
    def is_followed(self) -> bool:
        """Tell whether its tracker, if it has one, should run."""
        return self.phase not in (Phase.HIDDEN, Phase.LOST)

    def tracked_box(self, stamped: StampedFrame) -> Box | None:
        """Return where its tracker had it on a frame, if that was sure."""
        return self.target.box_on(stamped) if self.target and self.is_followed else None

    def was_in_crowd(self, time: float) -> bool:
        return time - self.crowded_at < _CROWD_SECONDS

    def vote(self, class_id: str) -> None:
        if class_id:
            self._votes[class_id] += 1

    def see(self, seen: Observation, stamped: StampedFrame, similarity: float) -> None:
        """Take in its detection, which has this similarity to its mean."""
        time, tracked = stamped.clock, self.tracked_box(stamped)
        if seen.shape is Shape.CHANGED:
            self._reshape(seen, stamped)
        else:
            noise = CUT_DETECTION_NOISE if seen.shape is Shape.CUT else DETECTION_NOISE
            self.trajectory.add_detection(seen.box, time, noise)
            self.descriptor.add(seen.colours, time, seen.clear, similarity)
        self.vote(seen.detection.class_id)
        if time >= self.seen_at or not self.reliability.hits:
            self.reliability.note_hit(time, was_in_view=tracked is not None)
            self.phase, self.overlap = Phase.SEEN, 1 - seen.clear
            self.seen_at = self.located_at = max(time, self.seen_at)
            self.sized_at = self.sized_at if seen.shape is Shape.CUT else self.seen_at

    def mark_missed(self, *, is_contested: bool = False) -> None:
        """It has no sure detection, but its tracker's box is still published."""
        self.phase = Phase.CONTESTED if is_contested else Phase.MISSED

    def release_from_detector(self) -> None:
        """The detector has fallen silent, so its tracker goes on alone."""
        self.reliability.clear_gap()
        self.phase = Phase.MISSED

    def mark_unconfirmed(self) -> None:
        """Its tracker may be right, but the detector should have confirmed that by now."""
        self.phase, self.cause = Phase.UNCONFIRMED, Cause.UNCONFIRMED

    def hide(self, cause: Cause) -> None:
        """Nothing has it in view, and whatever its tracker has lately held may be another."""
        if self.is_followed:
            self.cause = cause
            if self.target:
                self.target.give_up(cause)
                self.trajectory.retract(self.located_at)
        self.phase = Phase.LOST if self.reliability.missed_for > _HIDDEN_SECONDS else Phase.HIDDEN

    def adopt(self, picked: Track) -> None:
        """Go on as a picked track, which the operator has seen to be this object."""
        self.phase, self.located_at = Phase.SEEN, max(self.located_at, picked.born_at)
        self.reliability.clear_gap()
        if picked.class_id:
            self._votes = picked._votes

    def merge(self, younger: Track) -> None:
        """Go on as a track that has turned out to be the same object."""
        self.phase, self.trajectory = Phase.SEEN, younger.trajectory
        self.seen_at, self.located_at = younger.seen_at, younger.located_at
        self.sized_at, self.overlap = younger.sized_at, younger.overlap
        self.appeared_at = younger.appeared_at
        self.descriptor.merge(younger.descriptor)
        self.reliability.note_hit(younger.seen_at, was_in_view=False)
        self._votes += younger._votes

    def _reshape(self, seen: Observation, stamped: StampedFrame) -> None:
        """Its old boxes and colours were of another extent, so both start afresh."""
        self.trajectory = Trajectory(seen.measured, stamped.clock)
        self.descriptor = Descriptor(
            describe(stamped, [seen.measured])[0], stamped.clock, seen.clear
        )
