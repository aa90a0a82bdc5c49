"""What a pick may start on, and what happens when the detector stops. Public calls only."""

import pytest

from kcf_ros import Box, Detection, FusionConfig, MultiTracker, State, TrackerConfig
from kcf_ros.core.fusion.detections import DetectorStatus
from support import HOME, scene, walk

IMAGE = scene(HOME)
BESIDE = HOME.x + HOME.width + 6, HOME.centre[1]


class Rig:
    """It has a camera at 10 fps, and a detector that starts nothing by itself."""

    def __init__(self, required=True, **settings):
        self.warnings, self.stamp = [], 50.0
        values = {"start": False, "required": required, **settings}
        self.fusion = FusionConfig().override({f"detector.{k}": v for k, v in values.items()})
        self.tracker = MultiTracker(fusion=self.fusion, warn=self.warnings.append)

    def show(self, count=1, image=IMAGE, detected=None):
        """Return the boxes that the last frame reports. Each frame is answered with `detected`."""
        for _ in range(count):
            self.stamp += 0.1
            targets = self.tracker.update(image, self.stamp)
            if detected is not None:
                self.tracker.detect([Detection(box, 0.9, "person") for box in detected], self.stamp)
        return {each.id: each.result.box for each in targets if each.result.state is not State.LOST}


@pytest.mark.parametrize("required", [False, True])
def test_a_click_hits_a_walker_who_has_left_the_late_box(required):
    rig, path = Rig(required), walk(18, (13, 0), Box(5, 80, 48, 56))
    for index, box in enumerate(path[:-1]):
        rig.show(image=scene(box))
        if index >= 4:
            rig.tracker.detect([Detection(path[index - 4])], rig.stamp - 0.4)
    assert not path[-6].iou(box)
    if required:
        with pytest.raises(ValueError, match="detected there"):
            rig.tracker.pick_at(*path[-6].centre, 20)
    rig.tracker.pick_at(*box.centre, 20)
    assert rig.show(image=scene(path[-1]))["1"].iou(path[-1]) > 0.8


@pytest.mark.parametrize("factors", [(1, 1), (0.8, 0.35), (1.5, 1.3)])
@pytest.mark.parametrize(("detected", "picked"), [(0, 5), (5, 0)])
def test_a_box_finds_its_walker_in_a_first_answer_for_another_frame(factors, detected, picked):
    rig, path = Rig(), walk(7, (13, 0))
    for box in path[:-1]:
        rig.show(image=scene(box))
    rig.tracker.detect([Detection(path[detected], 0.9, "person")], 50.1 + detected / 10)
    rig.tracker.pick(path[picked].resized(*factors), 50.1 + picked / 10, id="ada")
    assert rig.show(3, scene(path[-1]), [path[-1]])["ada"].iou(path[-1]) > 0.8


def test_a_click_picks_the_smallest_detection_under_it():
    rig = Rig()
    rig.show(3, detected=[HOME.resized(2, 2), HOME])
    rig.tracker.pick_at(*HOME.centre, 40)
    assert rig.show()["1"].iou(HOME) > 0.9


def test_a_pick_on_nobody_is_refused_and_keeps_the_target():
    rig = Rig()
    rig.show(3, detected=[HOME])
    rig.tracker.pick(HOME.moved(3, 2))
    with pytest.raises(ValueError, match=r"point .* detector\.required"):
        rig.tracker.pick_at(*BESIDE, 40)
    with pytest.raises(ValueError, match=r"box .* detector\.required"):
        rig.tracker.pick(HOME.moved(45, 0))
    assert rig.show(10, detected=[HOME])["1"].iou(HOME) > 0.8


def test_without_required_a_click_on_nobody_picks_a_square():
    rig = Rig(required=False)
    rig.show(3, detected=[HOME])
    rig.tracker.pick_at(*BESIDE, 40)
    assert rig.show()["1"].iou(Box.around(*BESIDE, 40, 40)) > 0.9


def test_a_pick_on_an_unwanted_class_is_refused():
    rig = Rig(classes="dog")
    rig.show(3, detected=[HOME])
    with pytest.raises(ValueError, match="detected there"):
        rig.tracker.pick_at(*HOME.centre, 40)


def test_a_pick_before_the_first_answer_is_refused_also_if_it_had_to_wait():
    rig = Rig()
    rig.tracker.pick(HOME)
    rig.tracker.pick_at(*HOME.centre, 40)
    assert not rig.show(2) and not rig.tracker.is_locked
    assert ["never answered" in warning for warning in rig.warnings] == [True, True]
    with pytest.raises(ValueError, match="never answered"):
        rig.tracker.pick_at(*HOME.centre, 40)


@pytest.mark.parametrize("confirm_timeout", [0, 2, 3600])
@pytest.mark.parametrize("required", [False, True])
def test_a_detector_that_dies_and_comes_back(required, confirm_timeout):
    rig = Rig(required, confirm_timeout=confirm_timeout)
    rig.show(30)
    assert rig.tracker.detector_status is DetectorStatus.NEVER_HEARD
    rig.show(3, detected=[HOME])
    rig.tracker.pick_at(*HOME.centre, 40)
    for outage in (150, 3):  # The first outage must not excuse the second.
        assert rig.show(5, detected=[HOME])["1"].iou(HOME) > 0.85
        assert rig.show(19) and rig.tracker.detector_status is DetectorStatus.ANSWERING
        assert bool(rig.show(outage)) != required
        assert rig.tracker.detector_status is DetectorStatus.SILENT


def test_after_a_silence_a_required_detector_must_see_the_target_again():
    rig = Rig()
    rig.show(3, detected=[HOME])
    rig.tracker.pick(HOME)
    assert not rig.show(25)
    with pytest.raises(ValueError, match="silent"):
        rig.tracker.pick(HOME)
    assert not rig.show(5, detected=[])
    assert rig.tracker.detector_status is DetectorStatus.ANSWERING
    assert list(rig.show(3, detected=[HOME])) == ["1"]


def test_a_target_goes_on_alone_once_the_detector_is_no_longer_required():
    rig = Rig()
    rig.show(3, detected=[HOME])
    rig.tracker.pick(HOME)
    assert not rig.show(25)
    rig.tracker.configure(TrackerConfig(), rig.fusion.override({"detector.required": False}))
    assert rig.show(5)["1"].iou(HOME) > 0.85


def test_a_slow_but_regular_detector_is_not_silent():
    rig = Rig()
    for _ in range(2):
        rig.show(39)
        rig.show(detected=[HOME])
    rig.tracker.pick(HOME)
    for _ in range(3):
        assert rig.show(39) and rig.tracker.detector_status is DetectorStatus.ANSWERING
        rig.show(detected=[HOME])
    assert not rig.show(85) and rig.tracker.detector_status is DetectorStatus.SILENT


@pytest.mark.parametrize("call", ["reset", "interrupt"])
def test_a_click_never_picks_a_detection_from_before(call):
    rig = Rig(required=False)
    rig.show(3, detected=[HOME])
    getattr(rig.tracker, call)()
    assert not rig.tracker.detections
    rig.tracker.pick_at(*HOME.centre, 20)
    assert rig.show()["1"].iou(Box.around(*HOME.centre, 20, 20)) > 0.9


@pytest.mark.parametrize("resumed", [0, 2])
def test_a_stamped_pick_finds_the_frame_that_a_stall_froze(resumed):
    rig, moved = Rig(required=False), HOME.moved(10, 0)
    rig.show(8)
    frozen = rig.stamp
    rig.tracker.interrupt()
    rig.stamp += 20
    for _ in range(resumed):
        rig.show(image=scene(moved))
    rig.tracker.pick(HOME, frozen)
    assert rig.show(2, scene(moved))["1"].iou(moved) > 0.85 and not rig.warnings
