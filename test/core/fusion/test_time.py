"""Stamps jitter, repeat, pause and step; none of that may cost a target its id."""

import contextlib
from functools import cache

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from kcf_ros import Box, Detection, FusionConfig, MultiTracker, State, Tracker, preset_config
from kcf_ros.core.clock import Clock
from kcf_ros.core.settings.presets import TUNED
from support import HOME, scene, walk

FAR = Box(230, 150, 48, 56)
FRAME = 1 / 30


@cache
def view(zoom=1.0):
    size = round(320 * zoom), round(240 * zoom)
    return scene(HOME.zoomed(zoom, zoom), FAR.zoomed(zoom, zoom), size=size, kinds=["face", "cup"])


def shown(targets):
    return {each.id: each.result.box for each in targets if each.result.state is State.TRACKING}


def test_the_clock_counts_dropped_frames_but_not_pauses_or_steps():
    clock = Clock()
    steps = [clock.tick(stamp) for stamp in (5, 5.1, 5.2, 5.3, 5.4, 5.7, 9, 9, 2, 1e9, 1e9 + 0.1)]
    assert steps[1:] == pytest.approx([0.1] * 4 + [0.3] + [0.1] * 5, abs=1e-6)


def test_the_clock_learns_a_slow_cameras_rhythm():
    clock = Clock()
    assert [clock.tick(2.5 * index) for index in range(1, 8)][-1] == 2.5


@pytest.mark.parametrize(("gap", "zoom"), [(2, 1), (0, 1), (-40, 1), (1e6, 1), (FRAME, 2)])
def test_a_late_start_survives_whatever_frame_comes_next(gap, zoom):
    tracker = MultiTracker()
    for index in range(4):
        tracker.update(view(), 50 + index * FRAME)
    tracker.detect([Detection(HOME)], 50)
    boxes = shown(tracker.update(view(zoom), 50 + 3 * FRAME + gap))
    assert boxes["1"].iou(HOME.zoomed(zoom, zoom)) > 0.8


@pytest.mark.parametrize("gap", [3, 1e6, -30])
@pytest.mark.parametrize("hidden", [0, 30])
def test_a_gap_is_no_evidence_against_a_target(gap, hidden):
    tracker = MultiTracker()
    tracker.update(view(), 50)
    tracker.detect([Detection(HOME)])
    for index in range(1, 10 + hidden):
        tracker.update(view() if index < 10 else scene(), 50 + index * FRAME)
    later = [tracker.update(view(), 51.5 + gap + index * FRAME) for index in range(8)]
    tracker.detect([Detection(HOME)])
    later.append(tracker.update(view(), 51.5 + gap + 8 * FRAME))
    assert all(later) and list(shown(later[-1])) == ["1"]


@pytest.mark.parametrize("slip", [0.002, 0])
def test_stamps_that_slip_back_leave_the_late_detector_working(slip):
    tracker, boxes, stamps, answers = MultiTracker(), walk(90, (1, 0.5)), [], []
    for index, box in enumerate(boxes):
        stamps.append(stamps[-1] - slip if index % 10 == 3 else 50 + index * FRAME)
        if index % 10 == 6:
            tracker.detect([Detection(boxes[index - 6])], stamps[index - 6])
        answers.append(shown(tracker.update(scene(box), stamps[-1])))
    assert all(
        answer["1"].iou(box) > 0.8 for answer, box in zip(answers[8:], boxes[8:], strict=True)
    )


def test_a_camera_slower_than_the_timeouts_keeps_a_confirmed_target():
    tracker = MultiTracker()
    for index in range(1, 15):
        targets = tracker.update(view(), 2.5 * index)
        if index > 1:
            tracker.detect([Detection(HOME)], 2.5 * (index - 1))
    assert list(shown(targets)) == ["1"]


def test_a_picked_target_that_is_away_for_twenty_seconds_is_found_again():
    tracker, empty = MultiTracker(), scene()
    tracker.pick(HOME)
    for index in range(1, 230):
        targets = tracker.update(empty if 10 < index < 210 else view(), index / 10)
    assert shown(targets)["1"].iou(HOME) > 0.7


def test_a_busy_detector_does_not_push_out_a_waiting_pick():
    tracker = MultiTracker()
    tracker.pick(HOME)
    for _ in range(130):
        tracker.detect([Detection(FAR)])
    assert shown(tracker.update(view(), 50))["1"].iou(HOME) > 0.9


def test_after_an_interruption_a_pick_waits_for_a_new_frame():
    tracker = MultiTracker()
    tracker.update(scene(), 50)
    tracker.interrupt()
    tracker.pick(HOME)
    answers = [shown(tracker.update(view(), 60 + index * FRAME)) for index in range(9)]
    assert all(answer["1"].iou(HOME) > 0.9 for answer in answers)


def test_a_fault_in_one_target_is_reported_and_spares_the_others(monkeypatch):
    faults, update = [], Tracker.answer

    def fail_on_the_right(tracker, *arguments, **options):
        result = update(tracker, *arguments, **options)
        return result if result.box.x < 200 else [][0]

    monkeypatch.setattr(Tracker, "answer", fail_on_the_right)
    fusion = FusionConfig(max_targets=2)
    plain = MultiTracker(fusion=fusion)
    guarded = MultiTracker(fusion=fusion, on_fault=lambda *fault: faults.append(fault))
    for tracker in (plain, guarded):
        tracker.pick(FAR)
        tracker.pick(HOME)
        tracker.update(view(), 0.9)
    assert [list(shown(guarded.update(view(), stamp))) for stamp in (1, 1.1)] == [["2"], ["2"]]
    assert [(where, type(error)) for where, error in faults] == [("target 1", IndexError)]
    with pytest.raises(IndexError):
        plain.update(view(), 1)


class AnyOrder(RuleBasedStateMachine):
    """The face is always in plain view. Once it is followed, only the user may end that."""

    def __init__(self):
        super().__init__()
        self.tracker = MultiTracker(warn=lambda text: None)
        self.frames = []  # stamp and zoom
        self.followed = None
        self.is_sound = True  # since the last reset, only the face was picked or detected

    @initialize(
        rate=st.sampled_from([30, 30, 0.5, 1, 5, 10, 120]),
        number=st.sampled_from([float, np.float64, np.float32, np.array]),
        whole=st.sampled_from([int, np.uint8, np.int64, np.array]),
        box=st.sampled_from([tuple, np.array, np.float32, np.int32]),
    )
    def a_caller_has_its_camera_and_its_types(self, rate, number, whole, box):
        self.period, self.number, self.whole, self.box = 1 / rate, number, whole, box

    def detection(self, box):
        return Detection(self.box(box), self.number(0.9), self.whole(0))

    @rule(
        gap=st.sampled_from(["period", "period", 0.001, 0.2, 0, -0.002, -5, 2, 3, 1e6, None]),
        zoom=st.sampled_from([1.0, 1.0, 1.0, 0.75, 2.0]),
        count=st.integers(1, 4),
        is_answer_first=st.sampled_from([False, False, False, True]),
    )
    def frames_come(self, gap, zoom, count, is_answer_first):
        gap = self.period if gap == "period" else gap
        stamp = (self.frames[-1][0] if self.frames else 50) + (gap or 0)
        for index in range(count):
            now = self.number(0.0 if gap is None else stamp + index * self.period)
            face = HOME.zoomed(zoom, zoom)
            if is_answer_first:
                with self.refusals():
                    # A stamp that repeats may name an older frame, which has other pixels.
                    older = self.tracker.history.find(float(now))
                    if older is None or older.frame.width == view(zoom).shape[1]:
                        self.tracker.detect([self.detection(face)], now)
            self.frames.append((float(now), zoom))
            targets = self.tracker.update(view(zoom), now)
            for result in (target.result for target in targets):
                assert {*map(type, (*result.box, *result.velocity, result.confidence))} == {float}
            on_face = [id for id, box in shown(targets).items() if box.iou(face) > 0.5]
            assert self.followed in (None, *on_face)
            # A pick that still waits for its frame will end the present target.
            if on_face and self.is_sound and not self.tracker._picks:
                self.followed = on_face[0]
                self.tracker.detect([self.detection(face)])  # or it would rightly time out

    @precondition(lambda self: self.frames)
    @rule(late=st.integers(0, 12), with_cup=st.booleans(), is_pick=st.booleans())
    def the_face_is_named_on_an_old_frame(self, late, with_cup, is_pick):
        stamp = self.frames[max(-1 - late, -len(self.frames))][0]
        zooms = {zoom for known, zoom in self.frames if abs(known - stamp) < 0.11 or not known}
        if not stamp:  # It names the newest frame.
            zooms.add(self.frames[-1][1])
        if len(zooms) > 1:
            return  # the stamp would not say in which pixels the box is
        boxes = [box.zoomed(*[max(zooms)] * 2) for box in (HOME, FAR)[: 1 + with_cup]]
        with self.refusals():
            if is_pick:
                self.tracker.pick(self.box(boxes[0]), self.number(stamp))
                self.followed = None
            else:
                self.tracker.detect([*map(self.detection, boxes)], self.number(stamp))

    @rule(
        box=st.tuples(*[st.one_of(st.floats(-50, 400), st.floats())] * 4),
        stamp=st.one_of(st.just(0.0), st.floats(49, 53), st.floats()),
        is_pick=st.booleans(),
    )
    def anything_is_named(self, box, stamp, is_pick):
        with self.refusals():
            self.tracker.pick(box, stamp) if is_pick else self.tracker.detect(
                [Detection(box)], stamp
            )
            self.followed, self.is_sound = None, False

    @rule()
    def reset(self):
        self.tracker.reset()
        self.followed, self.is_sound = None, True

    @rule()
    def interrupt(self):
        self.tracker.interrupt()

    @rule(
        preset=st.sampled_from(TUNED),
        most=st.integers(1, 3),
        seconds=st.sampled_from([0, 0.1, 1.5]),
        megabytes=st.sampled_from([0, 1, 256]),
    )
    def settings_change(self, preset, most, seconds, megabytes):
        values = {"history.seconds": self.number(seconds), "history.megabytes": np.int16(megabytes)}
        fusion = FusionConfig(max_targets=self.whole(most)).override(values)
        self.tracker.configure(preset_config(preset), fusion)
        if most < 3:
            self.followed = None if self.followed != "1" else "1"  # newer ones may have to go

    @contextlib.contextmanager
    def refusals(self):
        try:
            yield
        except ValueError as error:
            assert str(error).startswith(("box", "stamp", "its stamp"))


TestAnyOrder = AnyOrder.TestCase
TestAnyOrder.settings = settings(max_examples=200, stateful_step_count=50)
