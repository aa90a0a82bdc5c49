"""Which tracks are targets: picking, starting, correcting and dropping them."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kcf_ros.core.fusion.detections import Detection, DetectorStatus, DetectorWatch, is_wanted
from kcf_ros.core.fusion.history import History, Moment
from kcf_ros.core.fusion.pursuit import Pursuit, Standing
from kcf_ros.core.fusion.roster import Roll, Roster
from kcf_ros.core.fusion.rules import RULES
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State, Target
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.tracker import TrackerConfig

_CATCH_UP_STEPS = 8  # old frames worked through with each new one, shared between the targets


class Event(NamedTuple):
    """A turn in a target's life."""

    stamp: float  # of the newest frame
    id: str
    kind: str  # picked, started, lost, recovered, corrected or dropped
    cause: str


class Lineup:
    def __init__(
        self,
        history: History,
        on_fault: Callable[[str, Exception], None],
        on_event: Callable[[Event], None],
    ) -> None:
        self._history, self._on_fault, self._on_event = history, on_fault, on_event
        self._tracker_config, self._config = TrackerConfig(), FusionConfig()
        self._pursuits: list[Pursuit] = []  # the oldest first
        self._roster = Roster()
        self._numbers = itertools.count(1)
        self._former_ids: WeakKeyDictionary[Track, str] = WeakKeyDictionary()
        self._apart_at: WeakKeyDictionary[Pursuit, float] = WeakKeyDictionary()
        self._watch = DetectorWatch()
        self.is_locked = False  # after a pick, the detector starts no targets

    def configure(self, tracker: TrackerConfig, fusion: FusionConfig) -> None:
        self._tracker_config, self._config = tracker, fusion
        for pursuit in self._pursuits[fusion.max_targets :]:
            self._drop(pursuit, "max_targets was lowered")
        for pursuit in self._pursuits:
            pursuit.configure(tracker)

    def reset(self) -> None:
        for pursuit in [*self._pursuits]:
            self._drop(pursuit, "reset")
        self._roster, self.is_locked = Roster(), False

    @property
    def detector_status(self) -> DetectorStatus:
        return self._watch.status(self._history.clock, self._history.period)

    def find(self, id: str) -> Pursuit | None:
        return next((pursuit for pursuit in self._pursuits if pursuit.id == id), None)

    def bystanders(self) -> list[Box]:
        targets = {pursuit.track for pursuit in self._pursuits}
        present = self._roster.present(self._history.newest)
        return [box for track, box in present.items() if track not in targets]

    def advance(self) -> list[Target]:
        """Follow all targets into the newest frame."""
        history, detector = self._history, self._config.detector
        is_silent = self.detector_status is not DetectorStatus.ANSWERING
        waited = history.clock - (self._watch.answered_at or 0.0) - history.period
        behind = sum(pursuit.is_catching_up for pursuit in self._pursuits)
        steps = max(2, _CATCH_UP_STEPS // max(behind, 1))
        targets: list[Target] = []
        for pursuit in [*self._pursuits]:
            with self._contained(pursuit):
                is_unchecked = pursuit.standing is Standing.UNCHECKED
                if detector.required:
                    if is_silent and not is_unchecked:
                        pursuit.veto(Standing.UNCHECKED)
                elif is_unchecked or (is_silent and waited > detector.confirm_timeout):
                    pursuit.go_alone()
                if not (target := self._step(pursuit, steps)):
                    continue
                if cause := self._expiry(pursuit, target, targets):
                    self._drop(pursuit, cause)
                else:
                    targets.append(target)
        return targets

    def learn(self) -> None:
        for pursuit in [*self._pursuits]:
            with self._contained(pursuit):
                pursuit.learn()

    def pick(self, moment: Moment, box: Box, class_id: str, id: str) -> None:
        box = moment.frame.admit(box)
        for old in [*self._pursuits]:
            place = old.place(moment)
            if old.id == id or (place and place.iou(box) > 1 - RULES.slack):
                self._drop(old, "it was picked again")
        if len(self._pursuits) >= self._config.max_targets:
            spare = min(
                self._pursuits, key=lambda old: (old.state is not State.LOST, old.is_picked)
            )
            self._drop(spare, "a pick took its place")
        track = self._roster.enrol(moment, box, class_id, [each.track for each in self._pursuits])
        self._start(track, moment, box, id, is_picked=True)
        self.is_locked = True

    def detect(self, moment: Moment, detections: Sequence[Detection]) -> None:
        self._watch.note_answer(self._history.clock)
        sightings = {pursuit.track: pursuit.sighting(moment) for pursuit in self._pursuits}
        roll = self._roster.call(moment, detections, sightings)
        for pursuit in [*self._pursuits]:
            with self._contained(pursuit):
                self._inform(pursuit, moment, roll, sightings[pursuit.track])
        if self._config.detector.start and not self.is_locked:
            self._start_detected(moment, roll, sightings)

    def _start_detected(self, moment: Moment, roll: Roll, targets: Collection[Track]) -> None:
        for track, detection in roll.seen.items():
            if track in targets or not is_wanted(detection, self._config.detector):
                continue
            if not self._make_room():
                return
            self._start(
                track, moment, detection.box, self._former_ids.get(track, ""), is_picked=False
            )

    def _step(self, pursuit: Pursuit, steps: int) -> Target | None:
        moment, was_lost = self._history.newest, pursuit.state is State.LOST
        is_restarted = pursuit.advance(self._history, steps)
        box = pursuit.sighting(moment) if pursuit.is_vouched_for else None
        if box and self._roster.is_another(pursuit.track, box, moment):
            pursuit.veto(Standing.MISTAKEN)
        target = pursuit.report(moment.clock)
        is_lost = pursuit.state is State.LOST
        if target and is_lost and not was_lost:
            self._note(pursuit, "lost", target.result.reason)
        elif was_lost and not is_lost:
            self._note(
                pursuit,
                "recovered",
                "by the detector" if pursuit.is_vouched_for else "by the search",
            )
        elif is_restarted and not is_lost:
            self._note(pursuit, "corrected", "the box was off the detection")
        return target

    def _inform(self, pursuit: Pursuit, moment: Moment, roll: Roll, sighting: Box | None) -> None:
        track = pursuit.track
        if track in roll.absorbed:
            self._drop(pursuit, "it turned out to be an older target")
        elif detection := roll.seen.get(track):
            pursuit.confirm(moment, detection.box)
        elif pursuit.standing is Standing.ALONE and sighting:
            track.see(sighting, "", moment.clock)  # so that a loss is looked for in the right place
        else:
            box, is_contested = sighting or track.expected(moment.clock), track in roll.contested
            is_behind = any(
                2 * box.intersection(each.box).area > box.area for each in roll.seen.values()
            )
            is_hidden = not is_contested and (is_behind or not moment.frame.bounds.contains(box))
            pursuit.miss(moment, is_contested=is_contested, is_hidden=is_hidden)

    def _expiry(self, pursuit: Pursuit, target: Target, older: Sequence[Target]) -> str:
        """Why a target must be given up, if it must."""
        clock, config, box = self._history.clock, self._config, target.result.box
        if pursuit.state is State.LOST and 0 < config.lost_timeout < clock - pursuit.seen_at:
            return "lost for longer than lost_timeout"
        is_denied = pursuit.standing is Standing.DENIED and not pursuit.is_picked
        if is_denied and 0 < config.detector.confirm_timeout < pursuit.track.unseen(clock):
            return "not detected for detector.confirm_timeout"
        now = self._history.newest.tick.now  # In model time, one frame of a crossing is too few.
        if pursuit.state is State.LOST or not any(
            other.result.state is not State.LOST and other.result.box.iou(box) > 1 - RULES.slack
            for other in older
        ):
            self._apart_at[pursuit] = now
        is_double = now - self._apart_at.setdefault(pursuit, now) > RULES.grace
        return "it sits on an older target" if is_double else ""

    def _make_room(self) -> bool:
        if len(self._pursuits) < self._config.max_targets:
            return True

        def may_go(pursuit: Pursuit) -> bool:
            # In company, the first to take a lost target's place would be a mere neighbour.
            had_company = pursuit.seen_at - pursuit.track.company_at < RULES.silence
            is_due = (
                self._history.clock - pursuit.seen_at
                >= self._config.detector.patience * had_company
            )
            return is_due and pursuit.state is State.LOST and not pursuit.is_catching_up

        if spare := [*filter(may_go, self._pursuits)]:
            self._drop(min(spare, key=lambda each: each.seen_at), "a detection took its place")
        return bool(spare)

    def _start(self, track: Track, moment: Moment, box: Box, id: str, *, is_picked: bool) -> None:
        used = {pursuit.id for pursuit in self._pursuits}
        id = next(
            name
            for name in itertools.chain([id], map(str, self._numbers))
            if name and name not in used
        )
        config, is_detected = self._tracker_config, self._config.detector.required or not is_picked
        pursuit = Pursuit(
            id, track, config, moment, box, is_picked=is_picked, is_detected=is_detected
        )
        self._pursuits.append(pursuit)
        origin = "" if is_picked else f"a detection of {track.class_id or 'no class'!r} "
        self._note(pursuit, "picked" if is_picked else "started", f"{origin}at {box}")

    def _drop(self, pursuit: Pursuit, cause: str) -> None:
        """It goes on as a bystander, and keeps its id in case the detector starts it again."""
        self._pursuits.remove(pursuit)
        self._former_ids[pursuit.track] = pursuit.id
        self._note(pursuit, "dropped", cause)

    def _note(self, pursuit: Pursuit, kind: str, cause: str) -> None:
        stamp = self._history.newest.stamp if self._history else 0.0
        self._on_event(Event(stamp, pursuit.id, kind, cause))

    @contextlib.contextmanager
    def _contained(self, pursuit: Pursuit) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if pursuit in self._pursuits:
                self._drop(pursuit, "an unexpected error")
            self._on_fault(f"target {pursuit.id}", error)
