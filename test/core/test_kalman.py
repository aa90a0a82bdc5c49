"""The scalar Kalman filter, against the textbook's matrices."""

import math

import numpy as np
import pytest

from kcf_ros import Box
from kcf_ros.core.kalman import Kalman, MeasurementNoise, ProcessNoise

PROCESS, MEASURED = ProcessNoise(0.8, 0.1, 0.2), MeasurementNoise(0.05, 0.1)
START = Kalman.starting(Box.around(0, 0, 20, 20), 0.0, MEASURED, 2.0)


def test_it_equals_the_matrix_form():
    random, estimate = np.random.default_rng(0), START
    state, covariance = np.zeros(2), np.diag([0.05**2, 2.0**2])
    for step in random.uniform(0.01, 0.5, 30):
        x = 40 * (estimate.time + step) + random.normal()
        estimate = estimate.predicted(estimate.time + step, PROCESS)
        estimate = estimate.updated(Box.around(x, 0, 20, 20), MEASURED)
        move = np.array([[1, step], [0, 1]])
        noise = 0.8**2 * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        covariance = move @ covariance @ move.T + noise + np.diag([0.1**2 * step, 0])
        gain = covariance[0] / (covariance[0, 0] + 0.05**2)
        state = move @ state + gain * (x - (move @ state)[0])
        covariance = covariance - np.outer(gain, covariance[0])
    assert (estimate.box.centre[0], estimate.velocity[0]) == pytest.approx(state)
    assert estimate.position_variance == pytest.approx(covariance[0, 0])
    assert estimate.velocity_variance == pytest.approx(covariance[1, 1])


def test_what_was_not_measured_stays():
    box = Box.around(10, 0, 80, 80)
    assert START.updated(box, MeasurementNoise(0.05, math.inf)).box == Box.around(5, 0, 20, 20)
    assert START.updated(box, MeasurementNoise(math.inf, 0.1)).box == Box.around(0, 0, 40, 40)
