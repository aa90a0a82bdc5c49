"""Which tracks are targets: picking, starting, following, reporting and dropping them."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager

from kcf_ros.core.fusion.detections import (
    Detection,
    DetectorStatus,
    DetectorWatch,
    Observation,
    Shape,
    detector_view,
    is_wanted,
)
from kcf_ros.core.fusion.events import Cause, Drop, Event
from kcf_ros.core.fusion.history import History, StampedFrame
from kcf_ros.core.fusion.parts import is_part, is_whole, may_belong
from kcf_ros.core.fusion.target_tracker import TargetTracker
from kcf_ros.core.fusion.track import Phase, Track
from kcf_ros.core.fusion.track_table import TrackTable
from kcf_ros.core.fusion.tracklet import absolute
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import Result, State, Target
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.faults import OnFault, contained

_FRAME_STEPS = 10  # One frame can afford so many tracker steps. Catching up gets the spare ones.
_MIN_CATCH_UP_STEPS = 4  # It gets at least these, however many targets there are.
_STRIDE_SECONDS = 0.1  # If steps are few, a tracker catches up on frames that are this far apart.
_SAME_IOU = 0.74  # Two targets hold one object above this.
_DUPLICATE_SECONDS = 0.5  # Less model time than this on an older target is only a crossing.
_ADOPTION_SECONDS = 1.0  # A detection may show what was picked for this long after the pick.


class Targets:
    """Each frame calls `step`, then any `pick` and `detect`, then `report`, and later `learn`."""

    def __init__(
        self,
        history: History,
        on_fault: OnFault,
        on_event: Callable[[Event], None],
    ) -> None:
        self._history, self._on_fault, self._on_event = history, on_fault, on_event
        self._tracker_config, self._config = TrackerConfig(), FusionConfig()
        self._targets: dict[Track, TargetTracker] = {}  # The oldest comes first.
        self._numbers = itertools.count(1)
        self._watch = DetectorWatch()
        self.table = TrackTable()
        self.is_locked = False  # After a pick, the detector starts no targets.

    def configure(self, tracker: TrackerConfig, fusion: FusionConfig) -> None:
        self._tracker_config, self._config = tracker, fusion
        for track in [*self._targets][fusion.max_targets :]:
            self._drop(track, Drop.FEWER)
        for target in self._targets.values():
            target.configure(tracker)
            target.needs_detector = fusion.detector.required or not target.is_picked

    def reset(self) -> None:
        for track in [*self._targets]:
            self._drop(track, Drop.RESET)
        self.table, self.is_locked = TrackTable(), False

    @property
    def detector_status(self) -> DetectorStatus:
        return self._watch.status(self._history.clock, self._history.period)

    def find(self, id: str) -> Track | None:
        return next((track for track, each in self._targets.items() if each.id == id), None)

    def step(self) -> None:
        """Follow all targets into the newest frame."""
        history = self._history
        for track, target in [*self._targets.items()]:
            with self._contained(track):
                self._handle_silence(track)
                if track.is_followed:
                    target.step(history, track.trajectory, is_gated=track.reliability.hits > 0)
                track.trajectory.forget(history.oldest.clock)

    def pick(self, stamped: StampedFrame, box: Box, class_id: str, id: str) -> None:
        box = stamped.to_reference(stamped.frame.admit(box))
        for old, target in [*self._targets.items()]:
            place = old.trajectory.at(stamped.clock).box
            if target.id == id or (old.is_followed and place.iou(box) > _SAME_IOU):
                self._drop(old, Drop.PICKED_AGAIN)
        if len(self._targets) >= self._config.max_targets:
            spare, _ = min(
                self._targets.items(),
                key=lambda each: (each[1].state is not State.LOST, each[1].is_picked),
            )
            self._drop(spare, Drop.FOR_PICK)
        track = self.table.add_pick(stamped, box)
        track.vote(class_id)
        self._start(track, stamped, box, id, is_picked=True)
        self._adopt(track, stamped.clock)
        self.is_locked = True

    def detect(self, stamped: StampedFrame, detections: Sequence[Detection]) -> None:
        """Update the tracks by an answer, correct the targets' trackers, and start new ones."""
        self._watch.note_answer(self._history.clock)
        view = stamped.to_reference(detector_view(self._config.detector, stamped.frame.bounds))
        seen, merged, doubtful = self.table.update(stamped, detections, view)
        for young, old in merged.items():
            self._join(young, old)
        self._review_picks(stamped, seen)
        self._correct(stamped, seen)
        if self._config.detector.start and not self.is_locked:
            sure = {track: each for track, each in seen.items() if track not in doubtful}
            self._start_detected(stamped, sure)

    def report(self) -> list[Target]:
        """Let the trackers that are behind catch up, and say where all targets are."""
        restarted = self._catch_up()
        reports: list[Target] = []
        for track, target in [*self._targets.items()]:
            with self._contained(track):
                if not (result := self._result(track, target)):
                    continue
                self._note_result(track, target, result, is_restarted=track in restarted)
                if cause := self._expiry(track, target, result, reports):
                    self._drop(track, cause)
                else:
                    reports.append(Target(target.id, track.class_id, result, (*target.trail,)))
        return reports

    def learn(self) -> None:
        for track, target in [*self._targets.items()]:
            with self._contained(track):
                target.learn()

    def _handle_silence(self, track: Track) -> None:
        """A silent detector hides a target if it is required, and otherwise in time releases it."""
        history, detector = self._history, self._config.detector
        is_silent = self.detector_status is not DetectorStatus.ANSWERING
        if detector.required:
            if is_silent:
                track.hide(Cause.SILENT)
            return
        waited = history.clock - (self._watch.answered_at or 0.0) - history.period
        was_required = track.is_withheld and track.cause is Cause.SILENT
        if was_required or (is_silent and waited > detector.confirm_timeout):
            track.release_from_detector()

    def _review_picks(self, stamped: StampedFrame, seen: Mapping[Track, Observation]) -> None:
        """An answer may show which object a pick is, or that it is no part of another."""
        for track, target in [*self._targets.items()]:
            if target.part:
                self._review_part(track, stamped, seen)
            elif not track.reliability.hits and stamped.clock < track.born_at + _ADOPTION_SECONDS:
                self._adopt(track, max(stamped.clock, track.born_at))

    def _correct(self, stamped: StampedFrame, seen: Mapping[Track, Observation]) -> None:
        for track, each in seen.items():
            track.trajectory.forget(self._history.oldest.clock)
            if track.target:
                with self._contained(track):
                    is_cut = each.shape is Shape.CUT
                    track.target.correct(stamped, each.measured, track.trajectory, is_cut=is_cut)

    def _join(self, young: Track, old: Track) -> None:
        """The older track goes on for both. Its id stays, unless the younger one was picked."""
        if young.is_picked and old.target:
            self._drop(old, Drop.PICKED_AGAIN)
        if young.target and old.target:
            self._drop(young, Drop.REIDENTIFIED)
        elif young.target:
            self._transfer(young, old)

    def _adopt(self, picked: Track, time: float) -> None:
        """Move a picked target onto the bystander that it is, or is a part of, if there is one."""
        box = picked.trajectory.at(time).box
        places = {
            track: place
            for track, place in self.table.bystanders(time).items()
            if track.phase is not Phase.LOST and may_belong(box, place)
        }
        if places:
            track = max(places, key=lambda each: places[each].iou(box))
            if is_part(box, places[track]):
                self._targets[picked].take_as_part(box, places[track])
            track.adopt(picked)
            self.table.tracks.remove(picked)
            self._transfer(picked, track)

    def _review_part(
        self, whole: Track, stamped: StampedFrame, seen: Mapping[Track, Observation]
    ) -> None:
        """What was taken for a part is an object of its own if it has a detection of its own."""
        target = self._targets[whole]
        if target.part and (tracked := whole.tracked_box(stamped)):
            part = absolute(target.part, tracked)
            for track, each in seen.items():
                if not track.target and is_whole(part, each.box):
                    target.take_as_whole()
                    self._transfer(whole, track)
                    return

    def _transfer(self, source: Track, track: Track) -> None:
        track.target, source.target = source.target, None
        self._targets = {
            track if each is source else each: target for each, target in self._targets.items()
        }

    def _start_detected(self, stamped: StampedFrame, seen: Mapping[Track, Observation]) -> None:
        for track, observation in seen.items():
            if track.target or not is_wanted(observation.detection, self._config.detector):
                continue
            if not self._make_room():
                return
            self._start(track, stamped, observation.measured, track.former_id, is_picked=False)

    def _make_room(self) -> bool:
        if len(self._targets) < self._config.max_targets:
            return True

        def may_go(track: Track) -> bool:
            target = self._targets[track]
            # In a crowd, the first to take a lost target's place would be a mere neighbour.
            was_in_crowd = track.was_in_crowd(target.reported_at)
            waited = self._history.clock - target.reported_at
            is_due = waited >= self._config.detector.patience * was_in_crowd
            return is_due and target.state is State.LOST and not target.is_catching_up

        if spare := [*filter(may_go, self._targets)]:
            oldest = min(spare, key=lambda track: self._targets[track].reported_at)
            self._drop(oldest, Drop.FOR_DETECTION)
        return bool(spare)

    def _start(
        self, track: Track, stamped: StampedFrame, box: Box, id: str, *, is_picked: bool
    ) -> None:
        used = {target.id for target in self._targets.values()}
        names = itertools.chain([id], map(str, self._numbers))
        track.target = self._targets[track] = TargetTracker(
            next(name for name in names if name and name not in used),
            self._tracker_config,
            stamped,
            box,
            is_picked=is_picked,
            needs_detector=self._config.detector.required or not is_picked,
        )
        origin = "" if is_picked else f"a detection of {track.class_id or 'no class'!r} "
        place = stamped.to_pixels(box)
        self._note(track.target, "picked" if is_picked else "started", f"{origin}at {place}")

    def _catch_up(self) -> set[Track]:
        """Spend the frame's spare steps, and return the tracks whose tracker was replaced."""
        history, targets, restarted = self._history, self._targets, set()
        behind = [track for track, target in targets.items() if target.is_catching_up]
        busy = sum(track.is_followed and each.has_started for track, each in targets.items())
        steps = max(_FRAME_STEPS - busy, _MIN_CATCH_UP_STEPS)
        skips_frames = len(behind) > 1 or steps == _MIN_CATCH_UP_STEPS
        stride = max(round(_STRIDE_SECONDS / history.period), 1) if skips_frames else 1
        # A target without a box gains most.
        for track in sorted(behind, key=lambda each: targets[each].has_box):
            with self._contained(track):
                if steps > 0:
                    steps = targets[track].catch_up(history, steps, stride)
                if targets[track].hand_over(history, track.trajectory):
                    restarted.add(track)
        return restarted

    def _result(self, track: Track, target: TargetTracker) -> Result | None:
        if not (result := target.result(self._history.period)):
            return None
        if track.is_withheld:
            return result.lost(track.cause.value)
        if result.state is State.LOST:
            return result
        if target.is_covered:
            return result.lost(Cause.COVERED.value)
        if self._history.is_steady:  # Otherwise the tracker's own, shorter average is better.
            velocity = self._history.newest.velocity_in_pixels(track.trajectory.latest.velocity)
            result = dataclasses.replace(result, velocity=velocity)
        if track.phase is Phase.CONTESTED:
            return result.doubted(self._tracker_config.loss.min_confidence, Cause.CONTESTED.value)
        return result

    def _note_result(
        self, track: Track, target: TargetTracker, result: Result, *, is_restarted: bool
    ) -> None:
        was_lost, is_lost = target.state is State.LOST, result.state is State.LOST
        target.state = result.state
        if is_lost:
            target.trail.clear()
        else:
            target.reported_at = self._history.clock
            target.trail.append(result.box.centre)
        if is_lost and not was_lost:
            self._note(target, "lost", result.reason)
        elif was_lost and not is_lost:
            is_detected = is_restarted or track.seen_at > target.lost_at
            self._note(target, "recovered", f"by the {'detector' if is_detected else 'search'}")
        elif is_restarted and not is_lost:
            self._note(target, "corrected", "the box was off the detection")
        if not was_lost:
            target.lost_at = self._history.clock

    def _expiry(
        self, track: Track, target: TargetTracker, result: Result, older: Sequence[Target]
    ) -> Drop | None:
        """Return why a target must be given up, if it must."""
        clock, config = self._history.clock, self._config
        if result.state is State.LOST and 0 < config.lost_timeout < clock - target.reported_at:
            return Drop.LOST
        is_unconfirmed = track.is_withheld and track.cause is Cause.UNCONFIRMED
        is_overdue = 0 < config.detector.confirm_timeout < clock - track.seen_at
        if is_unconfirmed and is_overdue and not target.is_picked:
            return Drop.UNCONFIRMED
        now = self._history.newest.tick.now  # In model time, one frame of a crossing is too few.
        if result.state is State.LOST or not any(
            other.result.state is not State.LOST and other.result.box.iou(result.box) > _SAME_IOU
            for other in older
        ):
            target.apart_at = now
        return Drop.DUPLICATE if now - target.apart_at > _DUPLICATE_SECONDS else None

    def _drop(self, track: Track, cause: Drop) -> None:
        """The track goes on as a bystander, and keeps its id in case it is started again."""
        target = self._targets.pop(track)
        track.target, track.former_id = None, target.id
        self._note(target, "dropped", cause.value)

    def _note(self, target: TargetTracker, kind: str, cause: str) -> None:
        stamp = self._history.newest.stamp if self._history else 0.0
        self._on_event(Event(stamp, target.id, kind, cause))

    def _contained(self, track: Track) -> AbstractContextManager[None]:
        def on_fault(part: str, error: Exception) -> None:
            if track in self._targets:
                self._drop(track, Drop.FAULT)
            self._on_fault(part, error)

        return contained(f"target {self._targets[track].id}", on_fault)
