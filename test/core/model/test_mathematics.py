"""Each fast path against the slow, direct solution of the same problem."""

import cv2
import numpy as np
import pytest

from kcf_ros import Box, preset_config
from kcf_ros.core.imaging.colour_names import PROTOTYPES_RGB, colour_names
from kcf_ros.core.imaging.fourier import Fourier
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.imaging.hog import fhog, hog9
from kcf_ros.core.model.colour import BINS, ColourModel, colour_bins
from kcf_ros.core.model.constrained import ConstrainedFilter
from kcf_ros.core.model.cues import Template
from kcf_ros.core.model.features import Features, enhance, extract
from kcf_ros.core.model.filters import KernelFilter, LinearFilter
from kcf_ros.core.model.mean_shift import MeanShift
from kcf_ros.core.model.response import find_peak, peak_to_sidelobe
from kcf_ros.core.model.scale import ScaleFilter, ScalePool
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import (
    ColourConfig,
    ConstraintConfig,
    FeatureConfig,
    KernelConfig,
    WindowConfig,
)
from support import HOME, photograph, scene

ROWS, COLUMNS = 9, 11
FOURIER = Fourier(ROWS, COLUMNS)
LABEL_F = FOURIER.gaussian(1.0)
LABEL = FOURIER.inverse(LABEL_F).ravel()


def noise(seed, channels=3, shape=(ROWS, COLUMNS)):
    values = np.random.default_rng(seed).normal(size=(channels, *shape)).astype(np.float32)
    return values / np.linalg.norm(values)


def shifts(sample):
    """One row for each cyclic shift, in the order of a centred response."""
    rows, columns = sample.shape[1:]
    return np.array(
        [
            np.roll(sample, (rows // 2 - row, columns // 2 - column), (1, 2)).ravel()
            for row in range(rows)
            for column in range(columns)
        ],
        float,
    )


def response(tested, sample, fourier=FOURIER):
    return fourier.inverse(tested.respond(fourier.forward(sample))).ravel()


def test_transform_is_the_centred_dft():
    sample = noise(0)
    expected = np.fft.fftshift(np.fft.rfft2(np.fft.ifftshift(sample, (1, 2))), 1)
    sample_f = FOURIER.forward(sample)
    assert sample_f.dtype == np.complex64
    np.testing.assert_allclose(sample_f, expected, atol=1e-5)
    np.testing.assert_allclose(FOURIER.inverse(sample_f), sample, atol=1e-6)
    assert FOURIER.energy(sample_f) == pytest.approx(1, abs=1e-5)


def test_recentring_rolls_and_upsampling_interpolates():
    sample = noise(0)
    sample_f = FOURIER.forward(sample)
    rolled = FOURIER.inverse(FOURIER.recentre(sample_f, 3, -2))
    np.testing.assert_allclose(rolled, np.roll(sample, (2, -3), (1, 2)), atol=1e-6)
    fine = Fourier(ROWS, COLUMNS, density=2).inverse(sample_f)
    np.testing.assert_allclose(fine[:, 1::2, 1::2], sample, atol=1e-6)


def gaussian(left, right):
    return np.exp(-((left[:, None] - right) ** 2).sum(axis=2) / 1.2**2)


def polynomial(left, right):
    return (1 + left @ right.T / 1.2**2) ** 3


@pytest.mark.parametrize("average_ratio", [False, True])
@pytest.mark.parametrize(
    ("kind", "kernel"),
    [
        ("gaussian", gaussian),
        ("polynomial", polynomial),
        ("linear", lambda left, right: left @ right.T),
        ("sum", lambda left, right: 0.3 * gaussian(left, right) + 0.7 * polynomial(left, right)),
    ],
)
def test_kernel_filter_is_ridge_regression_over_all_shifts(kind, kernel, average_ratio):
    config = KernelConfig(kind, 1.2, 3, 0.3, average_ratio)
    tested = KernelFilter(config, FOURIER, LABEL_F, 0.01)
    tested.learn(FOURIER.forward(noise(0)), 1.0)
    train, test = shifts(noise(0)), shifts(noise(1))
    alpha = np.linalg.solve(kernel(train, train) + 0.01 * np.eye(len(train)), LABEL)
    np.testing.assert_allclose(response(tested, noise(1)), kernel(test, train) @ alpha, atol=2e-4)


def test_linear_filter_is_weighted_ridge_regression_over_its_samples():
    tested = LinearFilter(LABEL_F, 0.01)
    first, second, test = (noise(seed, 1) for seed in range(3))
    tested.learn(FOURIER.forward(first), 1.0)
    tested.learn(FOURIER.forward(second), 0.25)
    old, new = shifts(first), shifts(second)
    gram = 0.75 * old.T @ old + 0.25 * new.T @ new + 0.01 * np.eye(len(old))
    weights = np.linalg.solve(gram, (0.75 * old + 0.25 * new).T @ LABEL)
    np.testing.assert_allclose(response(tested, test), shifts(test) @ weights, atol=1e-4)


@pytest.mark.parametrize(
    ("support", "temporal"), [("box", 0.0), ("box", 2.0), ("smooth", 0.0), ("segmentation", 0.0)]
)
def test_admm_reaches_the_constrained_least_squares_solution(support, temporal):
    window = Window(WindowConfig(extent=3, cells=15), Box(0, 0, 50, 50))  # a target of 5x5 cells
    fourier, shape = window.fourier, (15, 15)
    config = ConstraintConfig(support, 1.0, 0.3, 1.0, 20, temporal)
    tested = ConstrainedFilter(config, window, fourier.gaussian(1.0))
    distance = np.abs(np.arange(15) - 7)
    allowed, cost = np.maximum.outer(distance, distance) <= 2, np.zeros(shape)
    if support == "smooth":
        allowed = np.maximum.outer(distance, distance) <= 6
        cost = (0.01 + 0.29 * np.add.outer(distance**2, distance**2) * (2 / 5) ** 2) ** 2
    if support == "segmentation":
        foreground = np.zeros(shape, bool)
        foreground[:8, 6:] = True  # lopsided, so that a mirrored mask would show
        tested.restrict(foreground)
        allowed &= foreground
    allowed, cost = np.tile(allowed.ravel(), 2), np.tile(cost.ravel(), 2)
    label = fourier.inverse(fourier.gaussian(1.0)).ravel()
    weights = np.zeros(allowed.sum())
    for seed, pull in ((0, 0.0), (1, temporal)):
        tested.learn(fourier.forward(noise(seed, 2, shape)), 1.0)
        data = shifts(noise(seed, 2, shape))[:, allowed]
        gram = data.T @ data + np.diag(cost[allowed] + pull)
        weights = np.linalg.solve(gram, data.T @ label + pull * weights)
    expected = shifts(noise(2, 2, shape))[:, allowed] @ weights
    found = response(tested, noise(2, 2, shape), fourier)
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


def test_channel_weights_are_each_channels_own_training_peak():
    window = Window(WindowConfig(extent=3, cells=15), Box(0, 0, 50, 50))
    fourier, sample = window.fourier, noise(0, 2, (15, 15)) * np.float32([1, 0.3])[:, None, None]
    plain, weighted = (
        ConstrainedFilter(ConstraintConfig(channel_weights=flag), window, fourier.gaussian(1.0))
        for flag in (False, True)
    )
    for tested in (plain, weighted):
        tested.learn(fourier.forward(sample), 1.0)
    alone = np.array(
        [
            response(plain, sample * mask[:, None, None], fourier)
            for mask in np.eye(2, dtype=np.float32)
        ]
    )
    peaks = alone.max(axis=1)
    np.testing.assert_allclose(
        response(weighted, sample, fourier), np.sqrt(peaks / peaks.mean()) @ alone, atol=1e-5
    )


def test_fhog_matches_a_loop_over_pixels():
    image = cv2.resize(cv2.cvtColor(photograph("face"), cv2.COLOR_BGR2GRAY), (32, 28))
    pixels, votes = image.astype(float), np.zeros((18, 7, 8))
    share = {-2: 1 / 16, -1: 4 / 16, 0: 6 / 16, 1: 4 / 16, 2: 1 / 16}
    for y, x in np.ndindex(26, 30):
        across, down = (
            pixels[y + 1, x + 2] - pixels[y + 1, x],
            pixels[y + 2, x + 1] - pixels[y, x + 1],
        )
        direction = round(np.arctan2(down, across) / (2 * np.pi) * 18) % 18
        for row, column in np.ndindex(7, 8):
            weight = share.get(y // 2 - 2 * row, 0) * share.get(x // 2 - 2 * column, 0)
            votes[direction, row, column] += weight * np.hypot(across, down)
    unsigned = votes[:9] + votes[9:]
    energy = cv2.blur((unsigned**2).sum(axis=0), (3, 3))
    expected = np.minimum(np.concatenate((votes, unsigned)) * 0.5 / np.sqrt(energy + 1), 0.2)
    found = fhog(image[None], 4)[:, 0]
    # A gradient exactly between two directions may go to either.
    assert np.abs(found - expected)[:, 1:-1, 1:-2].mean() < 0.003


def test_fhog_of_a_stack_keeps_the_images_apart():
    images = np.random.default_rng(0).integers(0, 255, (3, 24, 24), np.uint8)
    np.testing.assert_allclose(
        fhog(images, 4)[:, 1, 1:-2], fhog(images[1:2], 4)[:, 0, 1:-2], atol=1e-6
    )


def test_hog9_puts_a_ramp_in_its_direction():
    ramp = np.add.outer(np.arange(32), np.arange(32)).astype(np.uint8)
    assert (hog9(ramp, 4)[:, 1:-1, 1:-2].argmax(axis=0) == 45 // 20).all()


def test_colour_names_name_their_colours():
    samples = {
        "red": (200, 20, 25),
        "green": (30, 150, 40),
        "blue": (20, 50, 220),
        "white": (250,) * 3,
    }
    names = colour_names(np.array([[rgb[::-1] for rgb in samples.values()]], np.uint8))[0]
    assert [list(PROTOTYPES_RGB)[index] for index in names.argmax(axis=1)] == list(samples)
    np.testing.assert_allclose(names.sum(axis=1), 1, atol=1e-5)


def test_running_compression_converges_on_the_principal_subspace():
    window = Window(WindowConfig(), HOME)
    config = FeatureConfig(gradient="none", colour="names", compression=2, compression_rate=1.0)
    old, new = (window.sample(Frame(scene(HOME, kinds=[kind])), HOME) for kind in ("face", "cup"))
    features = Features(config, window, old)
    for _ in range(60):
        features.learn(new)
    channels = extract(new, 4, config).reshape(12, -1)
    taper = window.taper.ravel()
    channels = (channels - np.average(channels, 1, taper)[:, None]) * taper
    _, values, patterns = np.linalg.svd(channels, full_matrices=False)
    found = window.fourier.inverse(features.describe(new)).reshape(2, -1)
    np.testing.assert_allclose(
        np.linalg.norm(found @ patterns[:2].T, axis=0),
        values[:2] / np.linalg.norm(values[:2]),
        atol=1e-3,
    )


def test_enhancement_lifts_a_dark_patch():
    dark = scene(HOME)[60:160, 80:180] // 12
    assert enhance(dark).std() > 2 * dark.std()


def colour_model(kind, bins):
    window = Window(WindowConfig(extent=5, cells=25, cell_size=1), Box(0, 0, 50, 50))
    config = ColourConfig(kind=kind, inner=1.0, surround=3.0)
    model = ColourModel(config, window, np.zeros((25, 25, 3), np.uint8))
    model.learn(None, bins, (0, 0), 1.0)
    return model


def test_colour_response_is_the_box_mean_of_the_foreground_probability():
    bins = np.random.default_rng(0).integers(0, 6, (25, 25)) + BINS // 2
    bins[10:15, 10:15] //= 2
    bins[10:15, 10:15] += BINS // 4
    inner = np.bincount(bins[10:15, 10:15].ravel(), minlength=BINS)
    ring = np.bincount(bins[5:20, 5:20].ravel(), minlength=BINS) - inner
    probability = (inner / 25 / (inner / 25 + ring / 200 + 1e-4))[bins]
    expected = cv2.blur(probability, (5, 5), borderType=cv2.BORDER_CONSTANT)
    np.testing.assert_allclose(colour_model("histogram", bins).respond(bins), expected, atol=1e-3)


def test_a_distractor_marks_down_the_colour_that_it_shares():
    bins = np.zeros((25, 25), int)
    bins[10:15, 10:15], bins[10:12, 10:15], bins[0:5, 19:24] = 1, 2, 1
    plain, aware = (
        colour_model(kind, bins).respond(bins) for kind in ("histogram", "distractor_aware")
    )
    assert plain[2, 21] == pytest.approx(1, abs=0.01)
    assert aware[2, 21] == pytest.approx((1 + 0.6 / 1.6) / 2, abs=0.03)
    assert aware[12, 12] > aware[2, 21] + 0.1


def test_colour_bins_tell_hues_apart():
    assert (
        len(
            set(
                colour_bins(np.uint8([[(0, 0, 200), (0, 100, 0), (255, 50, 0), (60, 60, 60)]])).flat
            )
        )
        == 4
    )


@pytest.mark.parametrize("factor", [0.92, 1.0, 1.09])
def test_scale_filter_measures_a_known_zoom(factor):
    estimator = ScaleFilter(preset_config("dsst").scale, Frame(scene(HOME)), HOME)
    frame = Frame(scene(HOME.resized(factor, factor)))
    box = estimator.estimate(frame, HOME, lambda *change: 1, True).box  # so that it can't leap
    assert box.width / HOME.width == pytest.approx(factor, abs=0.025)


def test_scale_pool_takes_the_best_scale_and_penalises_change():
    config = preset_config(
        "kcf", {"scale.count": 7, "scale.step": 1.05, "scale.penalty": 1, "scale.aspect": 0}
    ).scale
    box = (
        ScalePool(config)
        .estimate(None, HOME, lambda x, y, turn: 1 - np.log(x / 1.08) ** 2, True)
        .box
    )
    assert box.width / HOME.width == pytest.approx(1.08)
    penalised = ScalePool(config.override({"penalty": 0.9}))
    assert penalised.estimate(
        None, HOME, lambda x, y, turn: 1 + 1e-4 * x, True
    ).box == pytest.approx(HOME, abs=0.01)


@pytest.mark.parametrize("step", [1, -1])
def test_mean_shift_finds_a_disc_and_follows_its_size(step):
    def disc(x, radius):
        return Frame(
            cv2.circle(np.full((240, 320, 3), 90, np.uint8), (x, 120), radius, (0, 0, 220), -1)
        )

    box = Box.around(160.5, 120.5, 76, 76)
    estimator = MeanShift(disc(160, 30), box)
    for radius in range(30, 30 + 11 * step, step):
        for _ in range(3):
            box = estimator.estimate(disc(170, radius), box, None, True).box
    assert box.centre == pytest.approx((170.5, 120.5), abs=2.5)
    assert 0.1 < (box.width / 76 - 1) * step < 0.45, "the disc changed by a third; ASMS is damped"


def test_peak_is_found_between_samples():
    down, across = np.mgrid[-8:8, -10:10]
    hill = np.exp(-((across - 3.3) ** 2 + (down + 1.6) ** 2) / 8).astype(np.float32)
    assert find_peak(hill) == pytest.approx((3.3, -1.6), abs=0.03)
    assert find_peak(np.zeros((9, 9), np.float32)) == (0, 0)


def test_psr_wraps_around_the_border():
    values = np.random.default_rng(0).normal(0, 0.02, (24, 24)).astype(np.float32)
    values[11:14, 11:14], values[12, 12] = 0.6, 1
    sidelobe = np.ones(values.shape, bool)
    sidelobe[9:16, 9:16] = False
    expected = (1 - values[sidelobe].mean()) / values[sidelobe].std()
    for moved in (values, np.roll(values, (12, 11), (0, 1))):
        assert peak_to_sidelobe(moved) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("factor", [0.85, 1.15])
def test_a_zoomed_description_is_near_that_of_a_zoomed_window(factor):
    config, frame = preset_config("kcf"), Frame(scene(HOME))
    window = Window(config.window, HOME)
    patch, other = (window.sample(frame, box) for box in (HOME, HOME.resized(factor, factor)))
    template = Template(config, window, patch)
    own, direct = template.describe(patch), template.describe(other)
    before, after = (
        window.fourier.energy(each - direct) for each in (own, template.zoomed(own, factor))
    )
    assert after < before / 2
