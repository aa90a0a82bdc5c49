import dataclasses
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcf_ros import PRESETS, Box, State, Tracker, TrackerConfig, preset_config
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.settings.presets import TUNED
from kcf_ros.footage.staging import Clip, still
from kcf_ros.offline.runs import Contender
from kcf_ros.offline.staged import play
from support import HOME, scene, walk

tuned = pytest.mark.parametrize("preset", TUNED)


def follow(config, boxes, convert=lambda image: image, size=(320, 240)):
    tracker = Tracker(config)
    tracker.init(convert(scene(boxes[0], size=size)), boxes[0])
    return tracker, [tracker.update(convert(scene(box, size=size))) for box in boxes[1:]]


def assert_sane(result):
    assert np.isfinite([*result.box, result.psr]).all() and np.isfinite(result.response).all()
    assert 0 <= result.confidence <= 1 and min(result.box[2:]) > 0


def grey(image):
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def test_the_package_imports_no_heavy_library():
    code = "import sys; from kcf_ros import *; Tracker(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "cv2" in loaded and not {"rclpy", "matplotlib", "skimage", "scipy"} & set(loaded)


@pytest.mark.parametrize("convert", [np.asarray, grey])
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_follows_with_a_confidence_and_a_response(preset, convert):
    boxes = walk(12)
    last = follow(preset, boxes, convert)[1][-1]
    assert last.state is State.TRACKING and last.box.iou(boxes[-1]) > 0.55
    assert last.confidence > 0.5 and last.response.ndim == 2
    assert_sane(last)


@tuned
def test_a_still_target_stays_put_and_peaks_in_the_middle(preset):
    last = follow(preset, [HOME] * 60)[1][-1]
    assert last.box.iou(HOME) > (0.85 if preset == "fast" else 0.93)  # fast's cells are 7 px here
    assert np.unravel_index(last.response.argmax(), last.response.shape) == tuple(
        side // 2 for side in last.response.shape
    )


@pytest.mark.parametrize(("preset", "least"), [("kcf", 0.95), ("robust", 0.95), ("fast", 0.9)])
@pytest.mark.parametrize("noise", [0, 3])
def test_a_box_whose_colours_lie_off_centre_does_not_creep(preset, least, noise):
    box = Box(92, 84, 60, 66)
    shots = still(Clip([scene(HOME)], np.array([box]), 30), 30, 30, noise)
    (take,) = play(shots, [Contender(preset, PRESETS[preset])])
    assert take.scores()["iou_at_end"] > least


@tuned
def test_very_slow_motion_is_followed(preset):
    boxes = [HOME.moved(index / 50, 0).resized(*[1.0004**index] * 2) for index in range(600)]
    assert follow(preset, boxes)[1][-1].box.iou(boxes[-1]) > 0.85


@tuned
@pytest.mark.parametrize("rate", [1.008, 1 / 1.008])
def test_follows_growing_and_shrinking(preset, rate):
    boxes = [Box.around(160, 120, 60 * rate**index, 70 * rate**index) for index in range(70)]
    assert follow(preset, boxes)[1][-1].box.side == pytest.approx(boxes[-1].side, rel=0.1)


def test_robust_follows_a_change_of_aspect():
    boxes = [HOME.resized(1.005**index, 1.005**-index) for index in range(60)]
    box = follow("robust", boxes)[1][-1].box
    assert box.width / box.height > 1.15 * HOME.width / HOME.height and box.iou(boxes[-1]) > 0.7


@tuned
@pytest.mark.parametrize(("side", "size"), [(16, (320, 240)), (800, (3840, 2160))])
def test_tiny_and_huge_targets(preset, side, size):
    boxes = walk(8, (side / 16, side / 30), Box(size[0] / 3, size[1] / 4, side, side))
    assert follow(preset, boxes, size=size)[1][-1].box.iou(boxes[-1]) > 0.85


def test_stripes_as_fine_as_the_sampling_step_do_not_alias():
    stripes = np.uint8(128 + 100 * np.sin(np.arange(1000) * 2 * np.pi / 10.3))
    for image in (np.tile(stripes, (1000, 1)), np.tile(stripes, (1000, 1)).T):
        patch = Frame(image).sample(Box(0, 0, 1000, 1000), 100, 100)
        assert patch.std() < 0.2 * cv2.resize(image, (100, 100)).std()


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: grey(image)[..., None],
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image.astype(np.uint16) * 4,
        lambda image: grey(image).astype(np.uint16) + 30000,
        lambda image: (grey(image).astype(np.uint16) * 200).astype(">u2"),
        lambda image: image / 255,
        lambda image: image.astype(np.float16),
        lambda image: grey(image).astype(np.float32) / 100 - 40,
        lambda image: image[..., ::-1],
        np.asfortranarray,
    ],
)
def test_image_types_are_read_and_never_written(convert):
    def read_only(image):
        image = convert(image)
        image.flags.writeable = False
        return image

    assert follow("kcf", walk(10), read_only)[1][-1].box.iou(walk(10)[-1]) > 0.85


@tuned
@pytest.mark.parametrize("convert", [np.asarray, grey])
def test_nan_and_infinite_pixels(preset, convert):
    def spoil(image):
        image = convert(image).astype(np.float32)
        image[::17, ::13], image[100, 120] = np.nan, np.inf
        return image

    tracker, results = follow(preset, walk(10), spoil)
    assert results[-1].box.iou(walk(10)[-1]) > 0.7
    assert_sane(tracker.update(np.full((240, 320), np.nan)))


@pytest.mark.parametrize("convert", [np.asarray, grey])
@pytest.mark.parametrize("value", [1e6, -1e6, 1e30])
def test_a_few_wild_pixels_do_not_set_the_gain(convert, value):
    def spoil(image):
        image = convert(image).astype(np.float32) / 255
        image[0, 0] = image[105, 126] = image[70, 91] = value
        return image

    _, results = follow("kcf", walk(15), spoil)
    assert {result.state for result in results} == {State.TRACKING}
    assert results[-1].box.iou(walk(15)[-1]) > 0.85


def test_results_are_immutable_and_repeatable():
    boxes = [*walk(10), *[Box(-99, -99, 9, 9)] * 8, *walk(6)]
    first, second = (follow("kcf", boxes)[1] for _ in range(2))
    assert first == second
    with pytest.raises(dataclasses.FrozenInstanceError):
        first[0].psr = 1
    with pytest.raises(ValueError, match="read-only"):
        first[0].response[0, 0] = 1


@pytest.mark.parametrize(
    ("box", "named"),
    [
        ((10, 10, 0, 20), "10, 10, 0, 20"),
        ((10, 10, -5, 20), "-5"),
        ((10, np.nan, 5, 20), "nan"),
        ((10, 10, np.inf, 20), "inf"),
        ((400, 10, 20, 20), "400"),
        ((319.5, 10, 20, 20), "319.5"),
        ((1, 2, 3), "four numbers"),
        ("1234", "four numbers"),
        (None, "four numbers"),
    ],
)
def test_a_bad_box_is_named_and_the_target_kept(box, named):
    tracker, _ = follow("kcf", walk(3))
    with pytest.raises(ValueError, match=named):
        tracker.init(scene(HOME), box)
    assert tracker.update(scene(HOME)).box.iou(HOME) > 0.85


@pytest.mark.parametrize(
    ("image", "named"),
    [
        (None, "NoneType"),
        (np.zeros((0, 0), np.uint8), "0x0"),
        (np.zeros((9, 9, 2), np.uint8), "9, 9, 2"),
        (np.zeros(9, np.uint8), "9,"),
        (np.zeros((9, 9), np.int64), "int64"),
        (np.zeros((1, 20000), np.uint8), "16384"),
    ],
)
def test_a_bad_image_is_named_and_the_target_kept(image, named):
    tracker, _ = follow("kcf", walk(3))
    for call in (tracker.update, lambda image: tracker.init(image, HOME)):
        with pytest.raises(ValueError, match=named):
            call(image)
    assert tracker.update(scene(HOME)).box.iou(HOME) > 0.85


def test_update_needs_init():
    with pytest.raises(RuntimeError, match="init"):
        Tracker().update(scene())


@tuned
@pytest.mark.parametrize(
    "box",
    [
        (60, 200, 500, 10),
        (300, 60, 8, 300),
        (300, 200, 4, 4),
        (0, 0, 640, 480),
        (200.3, 150.7, 40.5, 50.2),
        (-30, 200, 150, 80),
    ],
)
def test_odd_boxes_follow_a_panning_picture(preset, box):
    random = np.random.default_rng(0)
    layers = [random.uniform(0, 255, (side, side * 7 // 5, 3)) for side in (5, 20, 100)]
    texture = np.uint8(sum(cv2.resize(layer, (700, 500)) for layer in layers) / 3)
    tracker = Tracker(preset)
    tracker.init(texture[10:490, 10:650], box)
    for shift in range(1, 7):
        result = tracker.update(texture[10 - shift :, 10 - shift :][:480, :640])
    assert result.state is State.TRACKING
    assert result.box.iou(Box(*box).moved(6, 6)) > 0.5


@tuned
@pytest.mark.parametrize("level", [0, 128])
def test_a_flat_picture_is_lost(preset, level):
    tracker, flat = Tracker(preset), np.full((240, 320, 3), level, np.uint8)
    tracker.init(flat, HOME)
    results = [tracker.update(flat) for _ in range(30)]
    assert all(result.state is State.LOST for result in results[5:])
    assert_sane(results[-1])


@tuned
@pytest.mark.parametrize("colour", [(0, 0, 0), (0, 0, 255)])
def test_a_plain_target_is_followed_by_its_outline(preset, colour):
    def draw(box):
        return cv2.rectangle(scene(), tuple(map(round, box)), colour, -1)

    tracker, boxes = Tracker(preset), walk(30)
    tracker.init(draw(HOME), HOME)
    results = [tracker.update(draw(box)) for box in boxes[1:]]
    assert results[-1].state is State.TRACKING and results[-1].box.iou(boxes[-1]) > 0.7


@tuned
def test_a_restart_with_another_size_on_every_frame(preset):
    tracker = Tracker(preset)
    for index in range(25):
        box = Box(50, 40, 12 + 7 * index, 170 - 6 * index)
        tracker.init(scene(box), box)
        assert tracker.update(scene(box)).box.iou(box) > 0.85


def test_a_change_of_resolution_rescales_the_track():
    tracker, _ = follow("kcf", [HOME] * 4)
    result = tracker.update(cv2.resize(scene(HOME), (960, 480)))
    assert result.state is State.TRACKING and result.box.iou(HOME.zoomed(3, 2)) > 0.85


def test_new_settings_keep_the_target():
    tracker, results = follow("kcf", walk(5))
    tracker.configure(preset_config("robust"))
    later = [tracker.update(scene(box)) for box in walk(10)[5:]]
    assert later[-1].box.iou(walk(10)[-1]) > 0.85
    assert later[-1].response.shape != results[-1].response.shape


@given(
    st.sampled_from(TUNED),
    st.tuples(*[st.one_of(st.floats(-20, 120), st.floats(1, 60), st.floats())] * 4),
    st.lists(st.tuples(st.integers(1, 130), st.integers(1, 130)), min_size=1, max_size=3),
    st.sampled_from([np.uint8, np.uint16, np.float32, np.float64]),
    st.sampled_from([(), (1,), (3,), (4,)]),
)
def test_any_box_and_image_gives_a_sane_result_or_a_refusal(preset, box, sizes, kind, channels):
    random = np.random.default_rng(0)
    tracker = Tracker(preset)
    tracker.init(scene(HOME), HOME)
    try:
        tracker.init(random.integers(0, 255, (*sizes[0], *channels)).astype(kind), box)
    except ValueError as error:
        assert "box" in str(error)
    for size in sizes * 3:
        assert_sane(tracker.update(random.integers(0, 255, (*size, *channels)).astype(kind)))


def any_setting():
    def values(default, rule):
        if rule.limits:
            kind = type(default)
            return st.sampled_from([*map(kind, rule.limits), kind(sum(rule.limits) / 2)])
        return st.sampled_from(rule.choices or (False, True))

    return st.one_of(
        [
            st.tuples(st.just(name), values(value, rule))
            for name, value, rule in TrackerConfig().walk()
        ]
    )


@given(
    st.sampled_from([name for name in PRESETS if name != "kcf_hog9"]),
    st.lists(any_setting(), max_size=4),
)
def test_any_accepted_settings_run(preset, changes):
    try:
        config = preset_config(preset, dict(changes))
    except ValueError as error:
        assert any(name.split(".")[0] in str(error) for name, _ in changes)
        return
    for result in follow(config, [*walk(4), Box(-99, -99, 9, 9), HOME])[1]:
        assert_sane(result)
