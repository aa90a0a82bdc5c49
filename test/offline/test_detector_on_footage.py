"""A detector's ordinary failings, on real footage."""

import itertools

import cv2
import numpy as np
import pytest

from kcf_ros import Box, Detection, FusionConfig, MultiTracker, State

RATE, INTERVAL, DELAY = 30, 10, 6  # frames: a second, between answers, and by which they are late


def play(tracker, sequence, count, detect):
    """Return for each frame the boxes that are reported, by id."""
    due, answers = {}, []
    for index, image in enumerate(itertools.islice(sequence.frames(), count)):
        stamp = (index + 1) / RATE
        if index % INTERVAL == 0:
            due[index + DELAY] = detect(index, image), stamp
        if index in due:
            tracker.detect(*due.pop(index))
        targets = tracker.update(image, stamp)
        answers.append(
            {each.id: each.result.box for each in targets if each.result.state is not State.LOST}
        )
    return answers


def held(answers, labels):
    return np.mean(
        [
            any(box.iou(Box(*label)) > 0.3 for box in boxes.values())
            for boxes, label in zip(answers, labels, strict=False)
        ]
    )


@pytest.mark.parametrize("name", ["Basketball", "Girl"])
def test_a_pick_of_someone_whom_the_detector_already_sees_is_held(sequences, name):
    person = sequences(name)
    tracker = MultiTracker(fusion=FusionConfig().override({"detector.start": False}))

    def detect(index, _):
        if index == 20:
            tracker.pick(person.labels[index], (index + 1) / RATE)
        return [Detection(person.labels[index])]

    assert held(play(tracker, person, 90, detect)[20:], person.labels[20:]) > 0.95


def test_one_weak_detection_does_not_cost_the_picked_dog(sequences):
    dog, tracker = sequences("Dog1"), MultiTracker()
    tracker.pick(dog.labels[0])
    answers = play(tracker, dog, 150, lambda n, _: [Detection(dog.labels[n], 0.31)] * (n == 20))
    assert held(answers, dog.labels) > 0.95


def test_a_car_that_is_sometimes_called_a_truck_keeps_its_id(sequences):
    car = sequences("Car4")

    def detect(index, _):
        return [Detection(car.labels[index], 0.9, ("car", "truck")[index // (3 * RATE) % 2])]

    answers = play(MultiTracker(), car, 12 * RATE, detect)
    assert {id for boxes in answers for id in boxes} == {"1"}
    held = [
        "1" in boxes and boxes["1"].iou(Box(*label)) > 0.5
        for boxes, label in zip(answers, car.labels, strict=False)
    ]
    assert np.mean(held[RATE:]) > 0.95


@pytest.mark.skipif(not hasattr(cv2, "HOGDescriptor"), reason="this OpenCV has no people detector")
def test_a_picked_jogger_is_not_left_on_the_lamp_post(sequences):
    jogger, people = sequences("Jogging-1"), cv2.HOGDescriptor()
    people.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())

    def detect(_, image):
        # The joggers are smaller than its window, which also has a margin around the person.
        boxes, weights = people.detectMultiScale(cv2.resize(image, None, fx=1.5, fy=1.5), scale=1.1)
        return [
            Detection(
                Box(*box).zoomed(1 / 1.5, 1 / 1.5).resized(0.5, 0.8), min(weight, 1), "person"
            )
            for box, weight in zip(boxes, np.ravel(weights), strict=True)
        ]

    tracker = MultiTracker()
    tracker.pick(jogger.labels[0])
    answers = play(tracker, jogger, 150, detect)
    overlaps = [
        max((box.iou(Box(*label)) for box in boxes.values()), default=np.nan)
        for boxes, label in zip(answers, jogger.labels, strict=False)
    ]
    wrong = sum(overlap < 0.1 for overlap in overlaps)
    assert wrong <= 0.5 * RATE + DELAY
    assert overlaps[-1] > 0.3, "she is found again"
