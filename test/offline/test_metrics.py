"""The protocols, on trackers whose answers are known."""

import numpy as np
import pytest

from kcf_ros import Box, Result, State
from kcf_ros.footage import staging
from kcf_ros.footage.sequence import Sequence
from kcf_ros.footage.staging import Clip
from kcf_ros.offline import metrics
from kcf_ros.offline.protocols import PROTOCOLS
from kcf_ros.offline.runs import cover
from kcf_ros.offline.staged import SceneRecord

LABELS = np.tile([20.0, 20, 40, 40], (100, 1))


class Scripted:
    """Stands for both a contender and its tracker. A frame's pixels hold its number."""

    def __init__(self, answer):
        self.answer = answer

    def create(self, admits_loss=False):
        return Scripted(self.answer)

    def init(self, image, box, stamp):
        self.box = box

    def update(self, image, stamp):
        box, state = self.answer(int(image[0, 0]), self.box)
        return Result(box, state, 1.0, 0.0, np.zeros((1, 1)))


def score(name, answer, labels=LABELS):
    protocol = PROTOCOLS[name]
    runs = protocol.plan(Scripted(answer), Sequence("", list, labels=labels), labels)
    for number in range(len(labels)):
        for run in runs:
            run.feed(number, np.full((100, 100), number, np.uint8), 30)
    return protocol.score([runs]), runs


def hold(number, box):
    return box, State.TRACKING


def test_a_perfect_tracker_scores_20_of_21_and_absent_frames_do_not_count():
    labels = LABELS.copy()
    labels[:3], labels[50:60] = np.nan, np.nan
    scores, _ = score("ope", hold, labels)
    assert (scores["auc"], scores["precision_20px"], scores["mean_iou"]) == pytest.approx(
        (20 / 21, 1, 1)
    )


def test_temporal_and_spatial_starts():
    _, runs = score("tre", hold)
    assert (len(runs), runs[0].start, runs[-1].start) == (20, 0, 80)
    scores, runs = score("sre", hold)
    assert len(runs) == 12
    assert scores["mean_iou"] == pytest.approx((4 * 0.9 / 1.1 + 4 / 1.21 + 4) / 12)


def test_reset_counts_failures_and_skips_the_burn_in():
    scores, (run,) = score(
        "reset", lambda number, box: (box.moved(99 if number == 30 else 10, 0), State.TRACKING)
    )
    assert scores == {"accuracy": pytest.approx(0.6), "failures": 1}
    assert np.flatnonzero(run.scored).tolist() == [*range(10, 30), *range(45, 100)]


@pytest.mark.parametrize(("back", "recovery"), [(74, 1), (75, 0)])
def test_cover_rates(back, recovery):
    scores, _ = score(
        "cover",
        lambda number, box: (
            box,
            State.LOST if number in (5, 6, 7) or 40 <= number < back else State.TRACKING,
        ),
    )
    assert scores == pytest.approx(
        {"dropout": 0.1, "phantom": 0.2, "recovery": recovery, "episodes": 1}
    )


def test_the_cover_is_the_rolled_frame():
    image = np.random.default_rng(0).integers(0, 255, (61, 83), np.uint8)
    expected = image.copy()
    expected[5:35, :25] = np.roll(image, (30, 41), (0, 1))[5:35, :25]
    assert (cover(image, Box(0, 10, 20, 20)) == expected).all()


def test_long_term_f_score_takes_the_best_threshold():
    overlap, confidence = np.array([0.8, 0.6, 0, 0]), np.array([0.9, 0.7, 0.2, 0.1])
    assert metrics.long_term_f_score([(overlap, confidence, 4)]) == pytest.approx(
        2 * 0.7 * 0.35 / 1.05
    )


def test_curves_agree_with_got10k():
    reason = "got10k is only in the `newest` environment"
    otb = pytest.importorskip("got10k.experiments.otb", reason=reason).ExperimentOTB
    random = np.random.default_rng(0)
    labels = random.uniform(20, 90, (500, 4))
    boxes = labels + random.normal(0, 6, labels.shape).clip(-15, 15)
    peer = otb.__new__(otb)  # its constructor downloads the data set
    peer.nbins_iou, peer.nbins_ce = 21, 51
    overlaps, errors = peer._calc_metrics(boxes, labels)
    success, precision = peer._calc_curves(overlaps, errors)
    np.testing.assert_allclose(metrics.overlaps(boxes, labels), overlaps, atol=1e-9)
    np.testing.assert_allclose(metrics.centre_errors(boxes, labels), errors, atol=1e-9)
    np.testing.assert_allclose(metrics.success_curve(boxes, labels), success)
    np.testing.assert_allclose(metrics.precision_curve(boxes, labels), precision)


def test_staged_scores_of_a_worked_example():
    stamps = np.arange(1, 31) / 10
    shown = np.where((stamps > 1.05) & (stamps < 2.05), 0.0, 1.0)  # hidden for ten frames
    reported = (stamps < 1.45) | (stamps > 2.45)  # four frames late, both ways
    overlaps = np.where(stamps < 0.25, 0.05, 0.8)
    scores = SceneRecord(stamps, shown, reported, overlaps).scores()
    expected = {"phantom": 2 / 8, "wrong": 2 / 20, "held": 14 / 20, "held_at_end": 6 / 8}
    assert scores == pytest.approx({**expected, "iou_at_end": 0.6})


def test_staged_scenes_show_what_their_labels_say():
    image = np.zeros((100, 200, 3), np.uint8)
    image[20:60, 20:60] = 255
    clip, other = Clip([image], LABELS[:1], 30), Clip([image * 0 + 9], LABELS[:1], 30)
    for shots in (staging.passer(clip, other, 1, 0.5, 10), staging.away(clip, other, 1, 0.5, 10)):
        shots = list(shots)
        assert len(shots) == 60 and shots[0].shown == shots[-1].shown == 1 > shots[32].shown == 0
        for shot in shots:
            assert (shot.image[..., 0] > 127).sum() / 1600 == pytest.approx(shot.shown, abs=0.03)
