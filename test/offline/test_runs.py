import errno
import tracemalloc

import numpy as np
import pytest

from kcf_ros import Box, State
from kcf_ros.core.result import Result
from kcf_ros.footage.sequence import Sequence
from kcf_ros.offline import bench, spool

HOME, AWAY = Box(10, 10, 20, 20), Box(60, 60, 20, 20)


class Scripted:
    """A contender that answers by the number in each frame, and logs what each tracker saw."""

    name = "scripted"

    def __init__(self, answer=lambda number: (HOME, State.TRACKING)):
        self.answer, self.logs = answer, []

    def create(self, admits_loss=False):
        assert admits_loss
        self.logs.append([])
        return Logger(self.answer, self.logs[-1])


class Logger:
    def __init__(self, answer, log):
        self.answer, self.log = answer, log

    def init(self, image, box, stamp):
        assert box == HOME
        self.update(image, stamp)

    def update(self, image, stamp):
        self.log.append((int(image[0, 0]), stamp))
        return Result(*self.answer(int(image[0, 0])), 1.0, 0.0, np.zeros((1, 1)))


def footage(count, absent=(), side=100):
    labels = np.tile(np.array(HOME, float), (count, 1))
    labels[list(absent)] = np.nan

    def read():
        return (np.full((side, side), number, np.uint16) for number in range(count))

    return Sequence("numbers", read, count, labels=labels)


def play(sequence, contender, **options):
    report = bench.benchmark([sequence], [contender], ["runs"], **options)
    return report["protocols"]["runs"]["scripted"]


def seen(contender):
    return [[number for number, _ in log] for log in contender.logs]


def test_each_run_starts_on_an_outermost_label_and_ends_after_300_frames():
    contender = Scripted()
    play(footage(700, absent=(0, 1, 699)), contender)
    assert seen(contender) == [list(range(2, 302)), list(range(698, 398, -1))]


def test_the_options_cut_the_sequence_first_and_stamps_always_rise():
    contender = Scripted()
    play(footage(40).at_rate(10).part(0.5, 2), contender, max_frames=3)
    assert contender.logs == [[(20, 0.2), (22, 0.4), (24, 0.6)], [(24, 0.2), (22, 0.4), (20, 0.6)]]


def test_auc_counts_the_estimate_while_lost_and_wrong_counts_absent_frames():
    answers = {
        2: (HOME, State.LOST),
        3: (AWAY, State.LOST),
        4: (AWAY, State.UNCERTAIN),
        6: (HOME, State.LOST),
    }
    contender = Scripted(lambda number: answers.get(number, (HOME, State.TRACKING)))
    scores = play(footage(10, absent=(5, 6)), contender)
    assert scores["auc"] == pytest.approx(6 / 8 * 20 / 21)
    assert (scores["missed"], scores["wrong"]) == (2 / 8, 2 / 10)


def test_the_backward_run_skips_last_labels_that_have_left_the_frame():
    sequence, contender = footage(5, absent=[3]), Scripted()
    sequence.labels[4] = 99.5, 10, 20, 20
    scores = play(sequence, contender)
    assert seen(contender) == [[0, 1, 2, 3, 4], [2, 1, 0]]
    assert scores["wrong"] == 2 / 8


def test_memory_holds_a_few_frames_of_a_backward_run(monkeypatch):
    frame_bytes = 2 * 300**2
    monkeypatch.setattr(bench, "_BATCH_BYTES", 2 * frame_bytes)
    contender = Scripted()
    tracemalloc.start()
    try:
        play(footage(200, side=300), contender)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert seen(contender)[1] == list(range(199, -1, -1))
    assert peak < 20 * frame_bytes


def test_a_full_disk_is_reported_with_the_cure(monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool.pickle, "dump", fail)
    with pytest.raises(OSError, match=r"No space left on device.*set TMPDIR"):
        play(footage(3), Scripted())
